//! A pretrained encoder, fine-tuned as a sentence extractor.
//!
//! It reads the shortlist of sentences that `auto` ranks highest, and corrects `auto`'s logit that each term
//! (unigram) and pair (bigram) is in the summary. Sentences are then selected by the corrected logits. So it
//! starts as good as `auto`, reads only a short window however long the text is, and gets hundreds of labels
//! per document where sentence labels would give a few.
//!
//! ```text
//! x        [subwords, width]   the frozen layers, plus auto's features, and then the trained layers
//! words    [words, width]      x at each word's first subword
//! delta    [words, 2]          W words + Ws (sentence mean) + Wf features, for a word's term and pair
//! logits   [n-grams, 1]        auto's logit, plus the mean delta over the n-gram's occurrences
//! ```

use gistr_autograd::{Matrix, Parameter, Parameters, Tape, Var};
use gistr_extract::salience::Shortlist;
use gistr_pretrained::{EncoderSizes, ModelTokenizer};
use serde::{Deserialize, Serialize};

use super::{Objective, TrainingExample, check_range, finite_values};
use crate::layers::{LayerNorm, Linear, TransformerBlock};
use crate::{Builder, Error, Folder, Result};

/// The name of the tokenizer's file in a model's folder.
pub const TOKENIZER_FILE: &str = "tokenizer.json";
/// The subfolder with a copy of the `auto` model that is corrected, since the built-in one can change between
/// releases.
pub const AUTO_FOLDER: &str = "auto";

const NUM_FEATURES: usize = 7;
/// The learning-rate multiplier of the zero-initialized layers, relative to the pretrained ones.
const NEW_LAYER_LR_SCALE: f32 = 4.0;

/// The hyperparameters of fine-tuning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The dimensions of the pretrained model.
    pub pretrained: EncoderSizes,
    /// The maximum number of words in the shortlist.
    #[serde(rename = "words")]
    pub max_words: usize,
    /// The number of top layers that are fine-tuned. The embeddings are always frozen.
    pub trained_layers: usize,
    /// The dropout probability in the fine-tuned layers.
    pub dropout: f64,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        let sizes = &self.pretrained;
        check_range("words", self.max_words, 8..=4096)?;
        check_range("trained_layers", self.trained_layers, 1..=1000)?;
        check_range("dropout", self.dropout, 0.0..=0.9)?;
        check_range("the model's positions", sizes.max_positions, 8..=1 << 20)?;
        [sizes.vocab_size, sizes.hidden_size, sizes.intermediate_size, sizes.num_layers]
            .into_iter()
            .try_for_each(|size| check_range("a size", size, 1..=1 << 20))?;
        if !sizes.hidden_size.is_multiple_of(sizes.num_heads) {
            return Err(Error::Setting(format!(
                "{} heads do not divide a width of {}",
                sizes.num_heads, sizes.hidden_size
            )));
        }
        Ok(())
    }
}

/// A shortlist, tokenized for the encoder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Example {
    /// The subword ids, including the special tokens.
    pub ids: Vec<u32>,
    /// For each word, the indices of its first subword, its sentence, its term and the pair that it ends.
    pub words: Vec<[u32; 4]>,
    /// For each word, features of `auto`'s logits and of its position.
    pub features: Vec<[f32; NUM_FEATURES]>,
    /// `auto`'s logit for each term and pair.
    pub logits: Vec<f32>,
    /// The training labels: 1 for each term or pair that is in the summary, and 0 otherwise.
    pub targets: Vec<f32>,
}

/// An output head, which predicts the correction for either terms or pairs.
struct Head {
    word_proj: Linear,
    sentence_proj: Linear,
    feature_proj: Linear,
}

/// The fine-tuned encoder.
pub struct Encoder {
    /// The model's hyperparameters.
    pub config: Config,
    vocabulary: ModelTokenizer,
    token_embeddings: Parameter,
    position_embeddings: Parameter,
    norm: LayerNorm,
    frozen: Vec<TransformerBlock>,
    feature_embedding: Linear,
    trained: Vec<TransformerBlock>,
    heads: [Head; 2],
}

impl Encoder {
    /// Builds the model with parameters from `builder`. Those that it cannot load are initialized to 0.
    pub fn new(config: Config, vocabulary: ModelTokenizer, builder: &mut Builder<'_>) -> Result<Self> {
        let sizes = &config.pretrained;
        let first_trained = sizes.num_layers.saturating_sub(config.trained_layers);
        let blocks = |builder: &mut Builder<'_>, layers: std::ops::Range<usize>| {
            layers
                .map(|layer| TransformerBlock::new(builder, &format!("layers.{layer}"), sizes))
                .collect::<Result<Vec<_>>>()
        };
        let head = |builder: &mut Builder<'_>, name: &str| -> Result<Head> {
            Ok(Head {
                word_proj: Linear::new(builder, &format!("{name}.word"), sizes.hidden_size, 1)?,
                sentence_proj: Linear::without_bias(
                    builder,
                    &format!("{name}.sentence"),
                    sizes.hidden_size,
                    1,
                )?,
                feature_proj: Linear::without_bias(builder, &format!("{name}.hints"), NUM_FEATURES, 1)?,
            })
        };
        builder.lr_scale = 0.0;
        let token_embeddings = builder.weight("subwords", sizes.vocab_size, sizes.hidden_size)?;
        let position_embeddings = builder.weight("positions", sizes.max_positions, sizes.hidden_size)?;
        let (norm, frozen) =
            (LayerNorm::pretrained(builder, "norm", sizes)?, blocks(builder, 0..first_trained)?);
        builder.lr_scale = 1.0;
        let trained = blocks(builder, first_trained..sizes.num_layers)?;
        builder.lr_scale = NEW_LAYER_LR_SCALE;
        let feature_embedding = Linear::without_bias(builder, "hints", NUM_FEATURES, sizes.hidden_size)?;
        let heads = [head(builder, "terms")?, head(builder, "pairs")?];
        Ok(Self {
            config,
            vocabulary,
            token_embeddings,
            position_embeddings,
            norm,
            frozen,
            feature_embedding,
            trained,
            heads,
        })
    }

    /// Loads a trained model from its folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| {
            Self::new(config, ModelTokenizer::open(&folder.path.join(TOKENIZER_FILE))?, builder)
        })
    }

    /// Tokenizes `shortlist`, dropping the words beyond the model's context window. Returns `None` if no word
    /// is left.
    pub fn example(&self, shortlist: &Shortlist, targets: &[bool]) -> Result<Option<Example>> {
        let (sizes, [before, after]) = (&self.config.pretrained, self.vocabulary.special_tokens());
        let mut tokens = self.vocabulary.tokenize(&shortlist.text)?;
        tokens.ids.truncate(sizes.max_positions.saturating_sub(before.len() + after.len()));
        let mut example = Example {
            ids: [&before[..], &tokens.ids, after].concat(),
            logits: shortlist.logits.clone(),
            targets: targets.iter().map(|&is_used| f32::from(is_used)).collect(),
            ..Example::default()
        };
        if example.ids.iter().any(|&id| id as usize >= sizes.vocab_size) {
            return Err(Error::File {
                name: TOKENIZER_FILE,
                problem: "has more subwords than the weights".to_owned(),
            });
        }
        for (index, word) in shortlist.words.iter().enumerate() {
            let subword = tokens.end_offsets.partition_point(|&end| end <= word.start);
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
            let (position, is_first) =
                (word.position as f32, index == 0 || shortlist.words[index - 1].sentence != word.sentence);
            example.features.push([
                term.map_or(0.0, |logit| (logit + 1.0) / 1.5),
                pair.map_or(0.0, |logit| (logit + 3.0) / 1.5),
                f32::from(pair.is_none()),
                f32::from(is_first),
                f32::from(word.position == 0),
                position.min(100.0).ln_1p() - 1.5,
                (word.sentence % 2) as f32 - 0.5,
            ]);
        }
        Ok((!example.words.is_empty()).then_some(example))
    }

    /// Returns the correction to add to each logit of `shortlist`.
    pub fn logit_corrections(&self, parameters: &Parameters, shortlist: &Shortlist) -> Result<Vec<f32>> {
        let Some(example) = self.example(shortlist, &[])? else { return Ok(Vec::new()) };
        Ok(finite_values(&self.corrections(&Tape::inference(parameters), &[&example]))?)
    }

    /// Runs the forward pass and returns the corrections, `[n-grams, 1]`.
    fn corrections(&self, tape: &Tape<'_>, batch: &[&Example]) -> Var {
        let lengths: Vec<usize> = batch.iter().map(|example| example.ids.len()).collect();
        // Offset each word's subword, sentence, term and pair index, so that they are unique in the batch.
        let (mut columns, mut totals): ([Vec<u32>; 4], [u32; 4]) = Default::default();
        for example in batch {
            let sentences = example.words.last().map_or(0, |word| word[1] + 1);
            let sizes = [
                example.ids.len() as u32,
                sentences,
                example.logits.len() as u32,
                example.logits.len() as u32,
            ];
            for (index, (column, total)) in columns.iter_mut().zip(&mut totals).enumerate() {
                column.extend(example.words.iter().map(|word| word[index].saturating_add(*total)));
                *total += sizes[index];
            }
        }
        let [subwords, sentences, terms, pairs] = columns;
        let features: Vec<f32> =
            batch.iter().flat_map(|example| example.features.as_flattened()).copied().collect();
        let features = Var::from(Matrix::new(&features, NUM_FEATURES));

        let ids: Vec<u32> = batch.iter().flat_map(|example| &example.ids).copied().collect();
        let positions: Vec<u32> = lengths.iter().flat_map(|&length| 0..length as u32).collect();
        let x = tape.add(
            &tape.embedding(self.token_embeddings, &ids),
            &tape.embedding(self.position_embeddings, &positions),
        );
        let x = self
            .frozen
            .iter()
            .fold(self.norm.forward(tape, &x), |x, block| block.forward(tape, &x, &lengths, 0.0));
        let x = tape.add(
            &x,
            &self.feature_embedding.forward(tape, &tape.segment_mean(&features, &subwords, ids.len())),
        );
        let x = self
            .trained
            .iter()
            .fold(x, |x, block| block.forward(tape, &x, &lengths, self.config.dropout as f32));

        let words = tape.gather(&x, &subwords);
        let means = tape.segment_mean(&words, &sentences, totals[1] as usize);
        let corrections = self.heads.each_ref().map(|head| {
            let word_term =
                tape.add(&head.word_proj.forward(tape, &words), &head.feature_proj.forward(tape, &features));
            tape.add(&word_term, &tape.gather(&head.sentence_proj.forward(tape, &means), &sentences))
        });
        tape.segment_mean(&tape.concat_rows(&corrections), &[terms, pairs].concat(), totals[2] as usize)
    }
}

impl Objective for Encoder {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let logits: Vec<f32> = batch.iter().flat_map(|example| &example.logits).copied().collect();
        let targets: Vec<f32> = batch.iter().flat_map(|example| &example.targets).copied().collect();
        tape.bce_with_logits(
            &tape.add(&Matrix::new(&logits, 1).into(), &self.corrections(tape, batch)),
            &targets,
        )
    }
}

impl TrainingExample for Example {
    fn length(&self) -> usize {
        self.ids.len()
    }

    fn num_predictions(&self) -> usize {
        self.logits.len()
    }
}
