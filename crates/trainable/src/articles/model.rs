//! Any of the four architectures with its table of subwords: its loss, its experts' load, and its writing.

use std::ops::ControlFlow;

use gistr_autograd::{Parameters, Tape, Var};
use gistr_pretrained::{Decoding, Ending, Steps};
use serde::{Deserialize, Serialize};

use super::Subwords;
use crate::architectures::language::Output;
use crate::architectures::numbers;
use crate::architectures::transducer::{self, Advance, Config, Example, Transducer};
use crate::layers::Embedding;
use crate::{Architecture, Builder, Folder, Objective, Result, Target};

/// As published.
const LENGTH_PENALTY: f32 = 0.6;

/// A model of Liu et al. 2018, on ids.
pub struct Article {
    /// Which one.
    pub architecture: Architecture,
    /// Its settings.
    pub config: Config,
    words: Embedding,
    network: Box<dyn Transducer>,
    output: Output,
}

/// How many tokens went to each expert.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Load(pub Vec<u64>);

impl Load {
    /// Adds another's.
    pub fn add(&mut self, other: &Self) {
        self.0.resize(other.0.len(), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(sum, count)| *sum += count);
    }

    /// Each expert's, as a multiple of the mean.
    pub fn multiples(&self) -> Vec<f64> {
        let mean = self.0.iter().sum::<u64>().max(1) as f64 / self.0.len() as f64;
        self.0.iter().map(|&count| count as f64 / mean).collect()
    }
}

impl Article {
    /// For this many `subwords`, with the weights that `builder` gives.
    pub fn new(
        architecture: Architecture,
        config: Config,
        subwords: usize,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        config.check_for(architecture)?;
        let mut words = Embedding::new(builder, "subwords", subwords, config.width)?;
        words.apart = if config.is_primed(architecture) { config.width / config.heads } else { 0 };
        builder.parameters[words.table].pace = config.subword_pace as f32;
        let output = Output::new(builder, "subwords", words.table)?;
        Ok(Self {
            network: transducer::build(architecture, &config, builder)?,
            architecture,
            config,
            words,
            output,
        })
    }

    /// Whether it is trained to predict its source too.
    pub fn predicts_source(&self) -> bool {
        matches!(self.architecture, Architecture::TD | Architecture::TDmca)
    }

    /// The loss of each prediction, in nats, and where the tokens went.
    pub fn score(&self, parameters: &Parameters, example: &Example) -> (Vec<f32>, Load) {
        let tape = Tape::reading(parameters);
        let ((states, routing), mut load) =
            (self.network.states(&tape, &self.words, &[example]), vec![0; self.config.experts]);
        routing.iter().flat_map(|routing| &routing.experts).for_each(|&expert| load[expert as usize] += 1);
        let targets = Vec::from_iter(example.predicted());
        (tape.row_losses(&states, self.output.weight, self.output.bias, &targets), Load(load))
    }

    /// Reads a source. The first token to go on with is the separator.
    pub fn begin<'a>(&'a self, tape: &'a Tape<'_>, source: &[u32]) -> impl Steps {
        Beams { tape, output: self.output, advance: self.network.begin(tape, &self.words, source) }
    }

    /// Its own way to decode.
    pub fn decoding(&self) -> Decoding {
        let mut decoding =
            Decoding::ending_with(Subwords::END, self.config.shortest_target, self.config.longest_target);
        decoding.length_penalty = LENGTH_PENALTY;
        decoding
    }
}

impl Objective for Article {
    type Example = Example;

    /// The output layer starts at how often each subword is predicted, which would take a short run many of its steps.
    fn start_from(&self, parameters: &mut Parameters, examples: &[Example]) {
        if self.config.is_primed(self.architecture) {
            self.network.prime(parameters);
        }
        let biases = parameters[self.output.bias].values_mut();
        let mut counts = vec![1u64; biases.len()];
        examples.iter().flat_map(Example::predicted).for_each(|id| counts[id as usize] += 1);
        let mean = counts.iter().sum::<u64>() as f32 / counts.len() as f32;
        biases.iter_mut().zip(counts).for_each(|(bias, count)| *bias = (count as f32 / mean).ln());
    }

    /// An LSTM is quicker with many sequences side by side, and a Transformer with what fits the cache.
    fn most_at_once(&self) -> usize {
        if self.architecture == Architecture::Seq2seqAtt { 12_000 } else { 1000 }
    }

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let (states, routing) = self.network.states(tape, &self.words, batch);
        let targets = Vec::from_iter(batch.iter().flat_map(|example| example.predicted()));
        let loss = tape.vocabulary_loss(&states, self.output.weight, self.output.bias, &targets);
        let Some(imbalance) = routing.and_then(|routing| routing.imbalance) else { return loss };
        tape.add(&loss, &tape.scale(&imbalance, self.config.balance as f32 * targets.len() as f32))
    }

    fn gauges(&self, parameters: &Parameters, examples: &[Example]) -> Vec<(&'static str, f32)> {
        const ENOUGH_TOKENS: usize = 30_000;
        if self.config.experts == 0 {
            return Vec::new();
        }
        let mut load = Load::default();
        let some = examples.iter().take(ENOUGH_TOKENS.div_ceil(examples.first().map_or(1, Target::length)));
        some.for_each(|example| load.add(&self.score(parameters, example).1));
        let percents = load.multiples().into_iter().map(|multiple| 100.0 * multiple as f32);
        vec![
            ("least_load_percent", percents.clone().fold(f32::MAX, f32::min)),
            ("most_load_percent", percents.fold(0.0, f32::max)),
        ]
    }
}

struct Beams<'a, 't> {
    tape: &'a Tape<'t>,
    output: Output,
    advance: Advance<'a>,
}

impl Steps for Beams<'_, '_> {
    fn advance(&mut self, next: &[(usize, u32)]) -> std::result::Result<Vec<f32>, gistr_pretrained::Error> {
        let (parents, ids): (Vec<_>, Vec<_>) = next.iter().map(|&(parent, id)| (parent as u32, id)).unzip();
        numbers(&self.tape.linear(
            &(self.advance)(&parents, &ids),
            self.output.weight,
            Some(self.output.bias),
        ))
    }
}

/// A trained one.
pub struct ArticleModel {
    /// Its layers.
    pub article: Article,
    /// Its weights.
    pub parameters: Parameters,
    /// Its vocabulary.
    pub subwords: Subwords,
}

impl ArticleModel {
    /// From its folder.
    pub fn load(folder: &Folder) -> Result<Self> {
        let subwords = Subwords::load(&folder.path)?;
        let (article, parameters) = folder
            .load(|config, builder| Article::new(folder.architecture, config, subwords.count(), builder))?;
        Ok(Self { article, parameters, subwords })
    }

    /// Gives `take` each token that is certain, until it breaks.
    pub fn write(
        &self,
        source: &[u32],
        decoding: &Decoding,
        take: &mut dyn FnMut(u32) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let tape = Tape::reading(&self.parameters);
        Ok(gistr_pretrained::decode(
            &mut self.article.begin(&tape, source),
            Subwords::SEPARATOR,
            &[],
            decoding,
            take,
        )?)
    }
}
