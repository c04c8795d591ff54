//! Pretrained word embeddings: from a word2vec or GloVe text file, or gistr's own.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use gistr_text::{fold, stable_hash};
use rustc_hash::FxHashMap;

use crate::{Error, pca};

/// The name that stands for the built-in vectors, in place of a file.
const BUILT_IN: &str = "builtin";

/// Pretrained word embeddings, keyed by the lowercased word.
#[derive(Default)]
pub struct Vectors {
    /// The dimension of each vector.
    size: usize,
    /// The built-in vectors are computed from a word's pieces, so they are not listed here.
    is_built_in: bool,
    starts: FxHashMap<String, usize>,
    values: Vec<f32>,
}

impl Vectors {
    /// Reads the vectors of the words for which `is_wanted` is true. The file may be gzipped. If words differ only in
    /// case, the first is kept. The path `builtin` names the built-in vectors, unless a file has that name.
    pub fn read(path: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Self, Error> {
        if path == Path::new(BUILT_IN) && !path.is_file() {
            return Ok(Self { is_built_in: true, ..Self::default() });
        }
        let unreadable = |error| Error::file(path, error);
        let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
        let lines: Box<dyn BufRead> = match file.fill_buf().map_err(unreadable)? {
            [0x1F, 0x8B, ..] => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(file))),
            _ => Box::new(file),
        };
        let mut vectors = Self::default();
        for (number, line) in (1..).zip(lines.split(b'\n')) {
            let line = line.map_err(unreadable)?;
            let line = String::from_utf8_lossy(&line);
            let fields: Vec<&str> = line.trim_start_matches('\u{FEFF}').split_ascii_whitespace().collect();
            let is_header =
                number == 1 && fields.len() == 2 && fields.iter().all(|field| field.parse::<u64>().is_ok());
            if !is_header && !fields.is_empty() && vectors.add(&fields, &is_wanted).is_none() {
                let numbers =
                    if vectors.values.is_empty() { "its".to_owned() } else { vectors.size.to_string() };
                let remedy = "give a word2vec or GloVe file in text form, not a binary one";
                return Err(Error::file(
                    path,
                    format_args!("line {number} is not a word and {numbers} numbers; {remedy}"),
                ));
            }
        }
        if vectors.values.is_empty() {
            return Err(Error::file(
                path,
                "it has none of the data's words; give vectors of the same language",
            ));
        }
        Ok(vectors)
    }

    fn add(&mut self, fields: &[&str], is_wanted: &impl Fn(&str) -> bool) -> Option<()> {
        let parse = |field: &&str| field.parse::<f32>().ok().filter(|value| value.is_finite());
        if self.size == 0 {
            self.size = fields[1..].iter().rev().map_while(parse).count();
        }
        // A few of GloVe's words have spaces in them.
        let (word, numbers) =
            fields.split_at(fields.len().checked_sub(self.size).filter(|&at| at > 0 && self.size > 0)?);
        if word.len() > 1 {
            return word.last().and_then(parse).is_none().then_some(());
        }
        let key = fold(word[0]);
        if is_wanted(&key) && !self.starts.contains_key(&key) {
            self.starts.insert(key, self.values.len());
            self.values.extend(numbers.iter().map(parse).collect::<Option<Vec<_>>>()?);
        }
        Some(())
    }

    pub(crate) fn get(&self, key: &str) -> Option<Cow<'_, [f32]>> {
        if self.is_built_in {
            return gistr_embeddings::word_vector(key).map(|vector| vector.to_vec().into());
        }
        self.starts.get(key).map(|&start| self.values[start..][..self.size].into())
    }

    /// Returns the size that a model's embeddings must have. The built-in vectors suit any size.
    pub(crate) fn required_size(&self) -> Option<usize> {
        (!self.is_built_in).then_some(self.size)
    }

    /// Sets the row of `embeddings` of each of `words` that has a vector, and returns their number. Vectors that are
    /// longer than a row are reduced to their first principal components.
    pub(crate) fn init_embeddings(&self, embeddings: &mut [f32], words: &[String]) -> usize {
        let size = embeddings.len() / words.len();
        let (rows, mut vectors): (Vec<_>, Vec<_>) = embeddings
            .chunks_mut(size)
            .zip(words)
            .filter_map(|(row, word)| Some((row, self.get(word)?.into_owned())))
            .unzip();
        if vectors.first().is_some_and(|vector| vector.len() > size) {
            vectors = pca::project(vectors, size);
        }
        rows.into_iter().zip(&vectors).for_each(|(row, vector)| row[..vector.len()].copy_from_slice(vector));
        vectors.len()
    }

    /// A hash of all the vectors.
    pub fn digest(&self) -> u64 {
        let built_in = self.get("gistr").filter(|_| self.is_built_in).unwrap_or_default();
        stable_hash(self.values.iter().chain(&*built_in).flat_map(|value| value.to_le_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Vectors, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Vectors::read(file.path(), |word| word != "skipped")
    }

    #[test]
    fn the_built_in_vectors_keep_related_words_near_at_a_smaller_size() {
        let words = ["ferry", "boat", "ship", "monday", "tuesday", "friday", "red", "blue", "green"]
            .map(str::to_owned);
        let mut embeddings = [0.0; 9 * 2];
        let vectors = Vectors::read(Path::new(BUILT_IN), |_| true).unwrap();
        assert_eq!(vectors.init_embeddings(&mut embeddings, &words), 9);
        let distance = |a: usize, b: usize| {
            (embeddings[2 * a] - embeddings[2 * b]).hypot(embeddings[2 * a + 1] - embeddings[2 * b + 1])
        };
        for (word, text) in words.iter().enumerate() {
            let nearest = (0..9)
                .filter(|&other| other != word)
                .min_by(|&a, &b| distance(word, a).total_cmp(&distance(word, b)));
            assert_eq!(nearest.unwrap() / 3, word / 3, "{text}");
        }
    }

    #[test]
    fn both_forms_are_read_and_a_bad_line_is_named() {
        for text in [
            "Dam 1 -2.5\ndam 3 4\n. . . 0 0\nskipped 5 6\n",
            "\u{FEFF}2 2\r\ndam 1 -2.5 \r\n\r\n1990 7 8\r\n",
        ] {
            let vectors = read(text.as_bytes()).unwrap();
            assert_eq!((vectors.get("dam"), vectors.get("skipped")), (Some(vec![1.0, -2.5].into()), None));
        }
        for bytes in [
            &b"dam 1 2\nroad 1\n"[..],
            b"dam 1 2\nroad 1 2 3\n",
            b"dam 1 2\nroad 1 nan\n",
            b"1 2\ndam \x00\x9a\xff\x3f\n",
        ] {
            assert!(read(bytes).err().unwrap().to_string().contains("line 2"));
        }
    }
}
