//! NN-SE (Cheng & Lapata 2016): labels the sentences in order, conditioning each label on the probability
//! that it gave the previous sentence.
//!
//! ```text
//! s, h   from the reader
//! g(t)   [documents, document_size]   LSTM(p(t-1) s(t-1), g(t-1)), from the reader's last state
//! p(t)   [documents, 1]               sigmoid(MLP(g(t) : h(t)))
//! ```
//!
//! Training starts with teacher forcing, which feeds the true label as p(t-1), and anneals linearly to the
//! model's own prediction. The paper specifies neither that schedule nor the MLP, which here has one tanh
//! layer. The first step's input is zero.

use gistr_autograd::{Function, Matrix, Parameters, Tape, Var};
use serde::{Deserialize, Serialize};

use super::reader::{self, Document, Reader};
use super::{Objective, TrainingExample, check_range, probabilities};
use crate::layers::{Linear, Lstm};
use crate::text::{TokenizedDocument, Vocabulary};
use crate::{Builder, Folder, Result};

/// The hyperparameters of NN-SE.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The reader's hyperparameters.
    #[serde(flatten)]
    pub reader: reader::Config,
    /// The size of the MLP's hidden layer.
    pub hidden_size: usize,
    /// Training documents are truncated to this many sentences. Inference reads all of them.
    #[serde(rename = "most_sentences")]
    pub max_sentences: usize,
    /// The fraction of the training run over which teacher forcing is annealed to 0.
    pub curriculum: f64,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.reader.check()?;
        check_range("hidden_size", self.hidden_size, 1..=4096)?;
        check_range("most_sentences", self.max_sentences, 1..=10_000)?;
        check_range("curriculum", self.curriculum, 0.0..=1.0)
    }
}

/// A document, and whether each sentence belongs in its summary.
#[derive(Serialize, Deserialize)]
pub struct Example {
    /// The source document.
    pub document: Document,
    /// One label per sentence: 1 if it belongs in the summary, and 0 otherwise.
    pub labels: Vec<f32>,
}

/// The sentence extractor.
pub struct NnSe {
    /// The document reader.
    pub reader: Reader,
    config: Config,
    extractor: Lstm,
    /// The MLP's first layer, split into the half that multiplies g and the half that multiplies h.
    hidden: [Linear; 2],
    output: Linear,
}

impl NnSe {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let (size, hidden) = (config.reader.document_size, config.hidden_size);
        Ok(Self {
            reader: Reader::new(config.reader.clone(), vocabulary, builder)?,
            extractor: Lstm::new(builder, "extractor", config.reader.sentence_size, size)?,
            hidden: [
                Linear::without_bias(builder, "hidden.extractor", size, hidden)?,
                Linear::new(builder, "hidden.encoder", size, hidden)?,
            ],
            output: Linear::new(builder, "output", hidden, 1)?,
            config,
        })
    }

    /// Loads a trained model from its folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| Self::new(config, Vocabulary::load(&folder.path)?, builder))
    }

    /// Builds a training example. `sentences` must not be empty, and `labels` has one entry per sentence.
    pub fn example(&self, sentences: &[String], labels: &[bool]) -> Example {
        let count = sentences.len().min(self.config.max_sentences);
        let tokenized = TokenizedDocument::new(sentences, self.config.reader.anonymize);
        let labels = labels[..count].iter().map(|&label| f32::from(label)).collect();
        Example { document: self.reader.to_ids(&tokenized.sentences[..count]), labels }
    }

    /// Returns the probability that each sentence belongs in the summary. `sentences` must not be empty.
    pub fn probabilities(&self, parameters: &Parameters, sentences: &[String]) -> Result<Vec<f32>> {
        let document =
            self.reader.to_ids(&TokenizedDocument::new(sentences, self.config.reader.anonymize).sentences);
        let tape = Tape::inference(parameters);
        probabilities(&tape, &self.logits(&tape, &[&document], &[], 0.0))
    }

    /// Returns `[sentences, 1]` logits. Each step feeds back
    /// `teacher_forcing * label + (1 - teacher_forcing) * p`.
    fn logits(&self, tape: &Tape<'_>, documents: &[&Document], labels: &[f32], teacher_forcing: f32) -> Var {
        let encoded = self.reader.forward(tape, documents.iter().copied());
        let projected =
            tape.linear(&self.reader.dropout(tape, &encoded.sentences), self.extractor.input, None);
        let reader_term = self.hidden[1].forward(tape, &self.reader.dropout(tape, &encoded.hidden_states));
        let mut state = encoded.final_state.gather(tape, &encoded.packed.order);
        let (mut feedback, mut logits) =
            (Var::from(Matrix::zeros(documents.len(), projected.columns)), Vec::new());
        for rows in &encoded.packed.steps {
            state = self.extractor.step(tape, &tape.first_rows(&feedback, rows.len()), &state);
            let extractor_term = self.hidden[0].forward(tape, &self.reader.dropout(tape, &state.hidden));
            let hidden =
                tape.apply(Function::Tanh, &tape.add(&extractor_term, &tape.gather(&reader_term, rows)));
            let logit = self.output.forward(tape, &hidden);
            let mut probability = tape.apply(Function::Sigmoid, &logit);
            if teacher_forcing > 0.0 {
                let forced: Vec<f32> =
                    rows.iter().map(|&row| teacher_forcing * labels[row as usize]).collect();
                probability = tape
                    .add(&tape.scale(&probability, 1.0 - teacher_forcing), &Matrix::new(&forced, 1).into());
            }
            feedback = tape.scale_rows(&tape.gather(&projected, rows), &probability);
            logits.push(logit);
        }
        encoded.packed.unpack(tape, &logits)
    }
}

impl Objective for NnSe {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], progress: f32) -> Var {
        let documents: Vec<_> = batch.iter().map(|example| &example.document).collect();
        let labels: Vec<f32> = batch.iter().flat_map(|example| &example.labels).copied().collect();
        let curriculum = self.config.curriculum as f32;
        let teacher_forcing = if progress < curriculum { 1.0 - progress / curriculum } else { 0.0 };
        tape.bce_with_logits(&self.logits(tape, &documents, &labels, teacher_forcing), &labels)
    }
}

impl TrainingExample for Example {
    fn length(&self) -> usize {
        self.labels.len()
    }

    fn num_predictions(&self) -> usize {
        self.labels.len()
    }
}
