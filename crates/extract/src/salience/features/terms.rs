//! The features of a term.

use gistr_sync::parallel;
use gistr_text::{Kind, fold};

use super::{Features, SentenceStats, log_count, ratio};
use crate::input::{Input, NONE, SENTENCES_PER_THREAD};
use crate::salience::model::{TERM_FEATURES, UNKNOWN};
use crate::terms::Terms;

/// The size of the windows, in tokens, within which repeats of a pair are found.
pub(super) const WINDOW: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
pub(crate) struct TermStats {
    pub count: u32,
    /// The numbers of sentences and sources that have it.
    pub sentences: u32,
    pub sources: u32,
    pub first_sentence: u32,
    pub last_sentence: u32,
    /// The position of its first occurrence within its sentence.
    first_position: u32,
    /// The smallest `prose_before` of any sentence that has it.
    earliest: u32,
    capitals: u32,
    in_headings: u32,
    as_speaker: u32,
    /// The number of its occurrences in a pair that also occurs elsewhere.
    repeated: u32,
}

/// Computes the statistics of each term, and counts each sentence's kinds of token in the same pass.
pub(super) fn count(
    input: &Input<'_>,
    terms: &Terms,
    repeats: &[bool],
    sentence_stats: &mut [SentenceStats],
) -> Vec<TermStats> {
    // Each part has a table of all terms, which bounds how many are worth their memory.
    let parts =
        (sentence_stats.len() / SENTENCES_PER_THREAD).min(2 + terms.tokens.len() / (8 * terms.len()).max(1));
    let threads = parallel::threads_for(parts);
    let length = sentence_stats.len().div_ceil(threads).max(1);
    let parts = (0..).step_by(length).zip(sentence_stats.chunks_mut(length)).collect();
    let parts = parallel::map(threads, parts, |(first, part)| count_part(input, terms, repeats, first, part));
    let joined = parts.into_iter().reduce(|mut all, next| {
        all.iter_mut()
            .zip(&next)
            .filter(|(_, later)| later.count > 0)
            .for_each(|(stats, later)| stats.add(later, input));
        all
    });
    joined.unwrap_or_default()
}

impl TermStats {
    /// Adds the statistics of `later` sentences, in which the term occurs.
    fn add(&mut self, later: &Self, input: &Input<'_>) {
        if self.count == 0 {
            return *self = *later;
        }
        let source = |sentence: u32| input.sentences[sentence as usize].source;
        *self = Self {
            count: self.count + later.count,
            sentences: self.sentences + later.sentences,
            sources: self.sources + later.sources
                - u32::from(source(self.last_sentence) == source(later.first_sentence)),
            last_sentence: later.last_sentence,
            earliest: self.earliest.min(later.earliest),
            capitals: self.capitals + later.capitals,
            in_headings: self.in_headings + later.in_headings,
            as_speaker: self.as_speaker + later.as_speaker,
            repeated: self.repeated + later.repeated,
            ..*self
        };
    }
}

/// [`count`] for the sentences of `sentence_stats`, which start at `first`.
fn count_part(
    input: &Input<'_>,
    terms: &Terms,
    repeats: &[bool],
    first: u32,
    sentence_stats: &mut [SentenceStats],
) -> Vec<TermStats> {
    let mut all =
        vec![
            TermStats { first_sentence: NONE, last_sentence: NONE, earliest: NONE, ..TermStats::default() };
            terms.len()
        ];
    let mut source_start = first;
    for (index, (sentence, this_sentence)) in
        (first..).zip(input.sentences[first as usize..].iter().zip(sentence_stats))
    {
        if input.sentences[source_start as usize].source != sentence.source {
            source_start = index;
        }
        let text = input.document_of(sentence).text();
        let speech_start = input.span_without_speaker(sentence).start;
        let range = terms.sentence_range(index as usize);
        let mut run = 0;
        for (position, token) in (0..).zip(range) {
            let (id, start) = (terms.tokens[token], terms.starts[token]);
            let stats = &mut all[id as usize];
            let byte = text.as_bytes()[start as usize];
            let is_capital = (position > 0)
                & if byte.is_ascii() {
                    byte.is_ascii_uppercase()
                } else {
                    text[start as usize..].starts_with(char::is_uppercase)
                };
            // This is branchless, because whether a term is new is unpredictable.
            stats.first_position += position * u32::from(stats.count == 0);
            stats.first_sentence = stats.first_sentence.min(index);
            stats.count += 1;
            stats.sentences += u32::from(stats.last_sentence != index);
            stats.sources += u32::from((stats.last_sentence == NONE) | (stats.last_sentence < source_start));
            stats.last_sentence = index;
            stats.earliest = stats.earliest.min(this_sentence.prose_before);
            stats.capitals += u32::from(is_capital);
            stats.in_headings += u32::from(sentence.kind == Kind::Heading);
            stats.as_speaker += u32::from(start < speech_start);
            stats.repeated += u32::from(repeats[token] | repeats[token + 1]);
            run = (run + 1) * u32::from(repeats[token]);
            this_sentence.repeats += u32::from(repeats[token]);
            this_sentence.longest_repeat = this_sentence.longest_repeat.max(run);
            this_sentence.capitals += u32::from(is_capital);
            this_sentence.numbers += u32::from(byte.is_ascii_digit());
            this_sentence.stop_words += u32::from(terms.is_stop_word(id));
        }
    }
    all
}

/// For each token, and one past the last, says whether the pair that it ends also occurs nearby. Pairs are counted by
/// hash, a window at a time, so that the counts stay in the CPU cache.
pub(super) fn repeats(terms: &Terms) -> Vec<bool> {
    let bits = (terms.tokens.len().clamp(64, WINDOW) * 16).ilog2();
    let slot = |pair: &[u32]| {
        ((u64::from(pair[0]) << 32 | u64::from(pair[1])).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits))
            as usize
    };
    let mut repeats = Vec::with_capacity(terms.tokens.len() + 1);
    let mut counts = vec![0u8; 1 << bits];
    for window in terms.tokens.chunks(WINDOW) {
        counts.fill(0);
        window.windows(2).map(slot).for_each(|slot| counts[slot] = counts[slot].saturating_add(1));
        repeats.push(false);
        repeats.extend(window.windows(2).map(|pair| counts[slot(pair)] > 1));
    }
    repeats.push(false);
    repeats
}

/// A word's first byte and its length in bytes, the same whether its accents are composed or not.
#[inline]
fn composed_shape(word: &str) -> (u8, usize) {
    let shape = |word: &str| (word.bytes().next().unwrap_or(0), word.len());
    let has_loose_accent = !word.is_ascii() && word.contains(|c| ('\u{300}'..='\u{36F}').contains(&c));
    if has_loose_accent { shape(&fold(word)) } else { shape(word) }
}

impl Features<'_> {
    #[inline]
    pub(in crate::salience) fn of_term(&self, id: usize) -> [f32; TERM_FEATURES] {
        let (stats, info) = (&self.term_stats[id], &self.terms.info[id]);
        let sentences = self.sentence_stats.len() as u32;
        let (source, span) = info.first;
        let text = self.input.documents[source as usize].text().as_bytes();
        let (first_byte, length) = composed_shape(self.input.documents[source as usize].slice(span));
        let (ids, position) =
            (self.terms.of_sentence(stats.first_sentence as usize), stats.first_position as usize);
        // How common, and how well matched, the content word beside its first occurrence is.
        let neighbour = |position: usize| {
            ids.get(position).map_or(0.0, |&id| {
                let (is_content, id) = (f32::from(!self.terms.is_stop_word(id)), id as usize);
                is_content
                    * (log_count(self.term_stats[id].count)
                        + self.query.in_query(id)
                        + self.query.in_title(id))
            })
        };
        let closes = |step: usize| {
            text.get(span.end as usize + step).is_some_and(|&byte| (byte == b')') | (byte == b':'))
        };
        let term_idf = self.idfs[id] / 8.0;
        [
            log_count(stats.count),
            f32::from(stats.count == 1),
            ratio(stats.sentences, sentences).sqrt(),
            log_count(stats.count) - self.global[0],
            ratio(stats.count, self.top_count).min(4.0).sqrt(),
            ratio(stats.sources, self.input.documents.len() as u32),
            log_count(stats.sources.min(30) - 1),
            log_count(stats.earliest),
            ratio(stats.first_sentence, sentences),
            ratio(stats.last_sentence, sentences),
            log_count(stats.first_position),
            log_count((ids.len() - 1 - position) as u32),
            neighbour(position.wrapping_sub(1)),
            neighbour(position + 1),
            f32::from(closes(0) | closes(1)),
            ratio(stats.repeated, stats.count),
            f32::from(info.is_stop_word),
            ratio(stats.capitals, stats.count),
            f32::from(first_byte.is_ascii_digit()),
            if first_byte.is_ascii() { length.min(14) as f32 / 8.0 } else { 0.75 },
            term_idf,
            f32::from(self.rows[id] == UNKNOWN),
            term_idf * log_count(stats.count),
            log_count(stats.in_headings.min(8)) * 2.0,
            ratio(stats.as_speaker, stats.count),
            self.query.in_query(id),
            self.query.in_title(id),
        ]
    }
}
