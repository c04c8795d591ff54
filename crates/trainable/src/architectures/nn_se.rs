//! NN-SE (Cheng & Lapata 2016): labels each sentence in turn, knowing how much it believed in the one before.
//!
//! ```text
//! s, h   from the reader
//! g(t)   [documents, document_size]   LSTM(p(t-1) s(t-1), g(t-1)), from the reader's last state
//! p(t)   [documents, 1]               sigmoid(MLP(g(t) : h(t)))
//! ```
//!
//! The curriculum feeds the true label for p(t-1) at first, and moves in a straight line to the model's own. The paper
//! gives neither that schedule nor the MLP, which here has one tanh layer. The first step has no input.

use gistr_autograd::{Function, Matrix, Parameters, Tape, Var};
use serde::{Deserialize, Serialize};

use super::reader::{self, Document, Reader};
use super::{Objective, Target, chances, within};
use crate::layers::{Linear, Lstm};
use crate::text::{Article, Vocabulary};
use crate::{Builder, Folder, Result};

/// Its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The reader's.
    #[serde(flatten)]
    pub reader: reader::Config,
    /// The width of the MLP's layer.
    pub hidden_size: usize,
    /// It is trained on this many of a document's sentences. In use it reads all.
    pub most_sentences: usize,
    /// The share of the run that the curriculum takes.
    pub curriculum: f64,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.reader.check()?;
        within("hidden_size", self.hidden_size, 1..=4096)?;
        within("most_sentences", self.most_sentences, 1..=10_000)?;
        within("curriculum", self.curriculum, 0.0..=1.0)
    }
}

/// A document, and whether each sentence belongs in its summary.
pub struct Example {
    /// The document.
    pub document: Document,
    /// 1 or 0 for each sentence.
    pub labels: Vec<f32>,
}

/// The sentence extractor.
pub struct NnSe {
    /// Its reader.
    pub reader: Reader,
    config: Config,
    extractor: Lstm,
    /// The MLP's first layer, in its halves for g and for h.
    hidden: [Linear; 2],
    output: Linear,
}

impl NnSe {
    /// With the weights that `builder` gives.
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

    /// From a trained one's folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| Self::new(config, Vocabulary::load(&folder.path)?, builder))
    }

    /// `sentences` is not empty, and has a label each.
    pub fn example(&self, sentences: &[String], labels: &[bool]) -> Example {
        let count = sentences.len().min(self.config.most_sentences);
        let article = Article::new(sentences, self.config.reader.anonymize);
        let labels = labels[..count].iter().map(|&label| f32::from(label)).collect();
        Example { document: self.reader.document(&article.sentences[..count]), labels }
    }

    /// Each sentence's p. There is at least one.
    pub fn chances(&self, parameters: &Parameters, sentences: &[String]) -> Result<Vec<f32>> {
        let document = self.reader.document(&Article::new(sentences, self.config.reader.anonymize).sentences);
        let tape = Tape::reading(parameters);
        chances(&tape, &self.logits(&tape, &[&document], &[], 0.0))
    }

    /// `[sentences, 1]`. What is fed back is `guidance` of the label and the rest of p.
    fn logits(&self, tape: &Tape<'_>, documents: &[&Document], labels: &[f32], guidance: f32) -> Var {
        let reading = self.reader.read(tape, documents.iter().copied());
        let entered = tape.linear(&self.reader.drop(tape, &reading.sentences), self.extractor.input, None);
        let of_reader = self.hidden[1].forward(tape, &self.reader.drop(tape, &reading.states));
        let mut state = reading.last.pick(tape, &reading.timetable.order);
        let (mut fed, mut logits) = (Var::from(Matrix::zeros(documents.len(), entered.columns)), Vec::new());
        for rows in &reading.timetable.steps {
            state = self.extractor.step(tape, &tape.first_rows(&fed, rows.len()), &state);
            let of_extractor = self.hidden[0].forward(tape, &self.reader.drop(tape, &state.output));
            let hidden = tape.apply(Function::Tanh, &tape.add(&of_extractor, &tape.pick(&of_reader, rows)));
            let logit = self.output.forward(tape, &hidden);
            let mut belief = tape.apply(Function::Sigmoid, &logit);
            if guidance > 0.0 {
                let truth: Vec<f32> = rows.iter().map(|&row| guidance * labels[row as usize]).collect();
                belief = tape.add(&tape.scale(&belief, 1.0 - guidance), &Matrix::new(&truth, 1).into());
            }
            fed = tape.scale_rows(&tape.pick(&entered, rows), &belief);
            logits.push(logit);
        }
        reading.timetable.in_order(tape, &logits)
    }
}

impl Objective for NnSe {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], progress: f32) -> Var {
        let documents: Vec<_> = batch.iter().map(|example| &example.document).collect();
        let labels: Vec<f32> = batch.iter().flat_map(|example| &example.labels).copied().collect();
        let curriculum = self.config.curriculum as f32;
        let guidance = if progress < curriculum { 1.0 - progress / curriculum } else { 0.0 };
        tape.binary_loss(&self.logits(tape, &documents, &labels, guidance), &labels)
    }
}

impl Target for Example {
    fn length(&self) -> usize {
        self.labels.len()
    }

    fn predictions(&self) -> usize {
        self.labels.len()
    }
}
