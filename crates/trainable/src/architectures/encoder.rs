//! A pretrained encoder, fine-tuned as a sentence extractor.
//!
//! It reads the sentences that `auto` likes best, and corrects `auto`'s log-odds that each word and word pair is in the
//! summary; sentences are then chosen by those. So it starts level with `auto`, reads a short window of any length of
//! text, and has hundreds of labels in a document where sentence labels would give it a few.
//!
//! ```text
//! x        [subwords, width]   the frozen layers, plus auto's hints, and then the trained layers
//! words    [words, width]      x at each word's first subword
//! change   [words, 2]          W words + Ws (their sentence's mean) + Wh hints: for its term, and the pair that it ends
//! logits   [grams, 1]          auto's, plus the mean change over the places of that term or pair
//! ```

use gistr_autograd::{Matrix, Parameter, Parameters, Tape, Var};
use gistr_extract::salience::Shortlist;
use gistr_pretrained::{EncoderSizes, Vocabulary};
use serde::{Deserialize, Serialize};

use super::{Objective, Target, numbers, within};
use crate::layers::{Block, Linear, Norm};
use crate::{Builder, Error, Folder, Result};

/// The name of the tokenizer in its folder.
pub const TOKENIZER_FILE: &str = "tokenizer.json";
/// The subfolder with the model of `auto` that it corrects. The built-in one may change from release to release.
pub const AUTO_FOLDER: &str = "auto";

const HINTS: usize = 7;
/// The weights that start at 0 learn this many times as fast as the pretrained ones.
const NEW_PACE: f32 = 4.0;

/// Its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The pretrained model's shape.
    pub pretrained: EncoderSizes,
    /// The most words that it reads at once.
    pub words: usize,
    /// How many of the top layers learn. The embeddings never do.
    pub trained_layers: usize,
    /// The share that is dropped in those.
    pub dropout: f64,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        let sizes = &self.pretrained;
        within("words", self.words, 8..=4096)?;
        within("trained_layers", self.trained_layers, 1..=1000)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("the model's positions", sizes.positions, 8..=1 << 20)?;
        [sizes.subwords, sizes.width, sizes.inner, sizes.layers]
            .into_iter()
            .try_for_each(|size| within("a size", size, 1..=1 << 20))?;
        if !sizes.width.is_multiple_of(sizes.heads) {
            return Err(Error::Setting(format!(
                "{} heads do not divide a width of {}",
                sizes.heads, sizes.width
            )));
        }
        Ok(())
    }
}

/// A shortlist as the encoder reads it.
#[derive(Clone, Default)]
pub struct Example {
    /// Its subwords.
    pub ids: Vec<u32>,
    /// For each word: its first subword, its sentence, its term and its pair.
    pub words: Vec<[u32; 4]>,
    /// For each word, what `auto` says of it and where it stands.
    pub hints: Vec<[f32; HINTS]>,
    /// `auto`'s logit for each term and pair.
    pub logits: Vec<f32>,
    /// For training: whether the summary has each.
    pub targets: Vec<f32>,
}

/// The layers that give the change for one of term and pair.
struct Head {
    of_word: Linear,
    of_sentence: Linear,
    of_hints: Linear,
}

/// The fine-tuned encoder.
pub struct Encoder {
    /// Its settings.
    pub config: Config,
    vocabulary: Vocabulary,
    subwords: Parameter,
    positions: Parameter,
    norm: Norm,
    frozen: Vec<Block>,
    hints: Linear,
    trained: Vec<Block>,
    heads: [Head; 2],
}

impl Encoder {
    /// With the weights that `builder` gives. Those that it does not have start at 0.
    pub fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let sizes = &config.pretrained;
        let first_trained = sizes.layers.saturating_sub(config.trained_layers);
        let blocks = |builder: &mut Builder<'_>, layers: std::ops::Range<usize>| {
            layers
                .map(|layer| Block::new(builder, &format!("layers.{layer}"), sizes))
                .collect::<Result<Vec<_>>>()
        };
        let head = |builder: &mut Builder<'_>, name: &str| -> Result<Head> {
            Ok(Head {
                of_word: Linear::new(builder, &format!("{name}.word"), sizes.width, 1)?,
                of_sentence: Linear::without_bias(builder, &format!("{name}.sentence"), sizes.width, 1)?,
                of_hints: Linear::without_bias(builder, &format!("{name}.hints"), HINTS, 1)?,
            })
        };
        builder.pace = 0.0;
        let subwords = builder.weight("subwords", sizes.subwords, sizes.width)?;
        let positions = builder.weight("positions", sizes.positions, sizes.width)?;
        let (norm, frozen) = (Norm::new(builder, "norm", sizes)?, blocks(builder, 0..first_trained)?);
        builder.pace = 1.0;
        let trained = blocks(builder, first_trained..sizes.layers)?;
        builder.pace = NEW_PACE;
        let hints = Linear::without_bias(builder, "hints", HINTS, sizes.width)?;
        let heads = [head(builder, "terms")?, head(builder, "pairs")?];
        Ok(Self { config, vocabulary, subwords, positions, norm, frozen, hints, trained, heads })
    }

    /// From a trained one's folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| {
            Self::new(config, Vocabulary::open(&folder.path.join(TOKENIZER_FILE))?, builder)
        })
    }

    /// `None` if the tokenizer makes nothing of its text. Words past the model's window are left out.
    pub fn example(&self, shortlist: &Shortlist, targets: &[bool]) -> Result<Option<Example>> {
        let (sizes, [before, after]) = (&self.config.pretrained, self.vocabulary.around());
        let mut tokens = self.vocabulary.tokens(&shortlist.text)?;
        tokens.ids.truncate(sizes.positions.saturating_sub(before.len() + after.len()));
        let mut example = Example {
            ids: [&before[..], &tokens.ids, after].concat(),
            logits: shortlist.logits.clone(),
            targets: targets.iter().map(|&is_used| f32::from(is_used)).collect(),
            ..Example::default()
        };
        if example.ids.iter().any(|&id| id as usize >= sizes.subwords) {
            return Err(Error::File {
                name: TOKENIZER_FILE,
                problem: "has more subwords than the weights".to_owned(),
            });
        }
        for (at, word) in shortlist.words.iter().enumerate() {
            let subword = tokens.ends.partition_point(|&end| end <= word.start);
            if subword >= tokens.ids.len() {
                break;
            }
            example.words.push([
                (before.len() + subword) as u32,
                word.sentence,
                word.grams[0],
                word.grams[1],
            ]);
            let [term, pair] = word
                .grams
                .map(|gram| shortlist.logits.get(gram as usize).map(|logit| logit.clamp(-8.0, 4.0)));
            let (place, is_first) =
                (word.place as f32, at == 0 || shortlist.words[at - 1].sentence != word.sentence);
            example.hints.push([
                term.map_or(0.0, |logit| (logit + 1.0) / 1.5),
                pair.map_or(0.0, |logit| (logit + 3.0) / 1.5),
                f32::from(pair.is_none()),
                f32::from(is_first),
                f32::from(word.place == 0),
                place.min(100.0).ln_1p() - 1.5,
                (word.sentence % 2) as f32 - 0.5,
            ]);
        }
        Ok((!example.words.is_empty()).then_some(example))
    }

    /// What to add to each of the logits of `shortlist`.
    pub fn correct(&self, parameters: &Parameters, shortlist: &Shortlist) -> Result<Vec<f32>> {
        let Some(example) = self.example(shortlist, &[])? else { return Ok(Vec::new()) };
        Ok(numbers(&self.changes(&Tape::reading(parameters), &[&example]))?)
    }

    /// `[grams, 1]`
    fn changes(&self, tape: &Tape<'_>, batch: &[&Example]) -> Var {
        let lengths: Vec<usize> = batch.iter().map(|example| example.ids.len()).collect();
        // Each word's subword, sentence, term and pair, numbered through the batch.
        let (mut columns, mut totals): ([Vec<u32>; 4], [u32; 4]) = Default::default();
        for example in batch {
            let sentences = example.words.last().map_or(0, |word| word[1] + 1);
            let sizes = [
                example.ids.len() as u32,
                sentences,
                example.logits.len() as u32,
                example.logits.len() as u32,
            ];
            for (at, (column, total)) in columns.iter_mut().zip(&mut totals).enumerate() {
                column.extend(example.words.iter().map(|word| word[at].saturating_add(*total)));
                *total += sizes[at];
            }
        }
        let [subwords, sentences, terms, pairs] = columns;
        let hints: Vec<f32> =
            batch.iter().flat_map(|example| example.hints.as_flattened()).copied().collect();
        let hints = Var::from(Matrix::new(&hints, HINTS));

        let ids: Vec<u32> = batch.iter().flat_map(|example| &example.ids).copied().collect();
        let positions: Vec<u32> = lengths.iter().flat_map(|&length| 0..length as u32).collect();
        let x = tape.add(&tape.look_up(self.subwords, &ids), &tape.look_up(self.positions, &positions));
        let x = self
            .frozen
            .iter()
            .fold(self.norm.forward(tape, &x), |x, block| block.forward(tape, &x, &lengths, 0.0));
        let x = tape.add(&x, &self.hints.forward(tape, &tape.mean_by(&hints, &subwords, ids.len())));
        let x = self
            .trained
            .iter()
            .fold(x, |x, block| block.forward(tape, &x, &lengths, self.config.dropout as f32));

        let words = tape.pick(&x, &subwords);
        let means = tape.mean_by(&words, &sentences, totals[1] as usize);
        let changes = self.heads.each_ref().map(|head| {
            let own = tape.add(&head.of_word.forward(tape, &words), &head.of_hints.forward(tape, &hints));
            tape.add(&own, &tape.pick(&head.of_sentence.forward(tape, &means), &sentences))
        });
        tape.mean_by(&tape.stack(&changes), &[terms, pairs].concat(), totals[2] as usize)
    }
}

impl Objective for Encoder {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let logits: Vec<f32> = batch.iter().flat_map(|example| &example.logits).copied().collect();
        let targets: Vec<f32> = batch.iter().flat_map(|example| &example.targets).copied().collect();
        tape.binary_loss(&tape.add(&Matrix::new(&logits, 1).into(), &self.changes(tape, batch)), &targets)
    }
}

impl Target for Example {
    fn length(&self) -> usize {
        self.ids.len()
    }

    fn predictions(&self) -> usize {
        self.logits.len()
    }
}
