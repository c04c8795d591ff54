//! How well a trained writer predicts reference summaries.

use std::path::Path;

use gistr_rows::ReadOptions;
use gistr_systems::architectures::nn_abs::NnAbs;
use gistr_systems::architectures::nn_we::NnWe;
use gistr_systems::{Architecture, Folder, Objective};
use gistr_tape::Parameters;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::corpus::{self, Row};
use crate::files::CHECKPOINT_FILE;
use crate::labels::Labeller;
use crate::run::on_threads;
use crate::trainer::total_loss;
use crate::{Error, Event, Tell};

/// Rows are scored this many at a time, for the sake of progress.
const STRIDE: usize = 256;

/// The result of [`perplexity`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Perplexity {
    /// The mean loss of a token, in nats.
    pub log_ppl: f64,
    /// Its exponential.
    pub ppl: f64,
    /// The tokens that were predicted: words, marks, and the ends of lines and of summaries.
    pub tokens: usize,
    /// The rows that they are from.
    pub rows: usize,
    /// The rows with no word that the model could write.
    pub skipped: usize,
}

/// Scores the first summary of each row of `data`. For `nn-we` it is first put in the document's words.
pub fn perplexity(
    model: &Path,
    data: &Path,
    reading: &ReadOptions,
    threads: usize,
    tell: Tell<'_>,
) -> Result<Perplexity, Error> {
    let not_ours = |what: &str| {
        Error::Usage(format!(
            "{} {what}; give a folder that `gistr train nn-we` or `nn-abs` made",
            model.display()
        ))
    };
    let folder = match Folder::open(model) {
        Err(_) if !model.is_dir() => return Err(not_ours("is not a folder")),
        Err(gistr_systems::Error::Other) => return Err(not_ours("has another kind of model")),
        Err(_) if model.join(CHECKPOINT_FILE).exists() => {
            return Err(Error::model(
                model.display(),
                "its training is not finished; repeat that command with --resume",
            ));
        }
        folder => folder.map_err(|error| Error::model(model.display(), error))?,
    };
    if !folder.architecture.writes() {
        return Err(not_ours("chooses sentences, and predicts no words"));
    }
    let (reading, architecture) =
        (ReadOptions { reads_labels: true, ..reading.clone() }, folder.architecture);
    let result = on_threads(threads, || {
        let rows = corpus::read(data, &reading, usize::MAX, &|row| row.fault_for(architecture), tell)?;
        of_rows(&folder, &rows, tell)
    })?;
    if result.tokens == 0 { Err(Error::NoExamples(data.to_owned())) } else { Ok(result) }
}

/// `folder` has a model that writes.
pub(crate) fn of_rows(folder: &Folder, rows: &[Row], tell: Tell<'_>) -> Result<Perplexity, Error> {
    let failed = |error| Error::model(folder.path.display(), error);
    let result = if folder.architecture == Architecture::NnWe {
        let example = |model: &NnWe, row: &Row, sentences: &[String]| {
            model.example(sentences, &Labeller::default().word_summary(row, sentences)?)
        };
        score(NnWe::load(folder).map_err(failed)?, example, rows, tell)
    } else {
        let example =
            |model: &NnAbs, row: &Row, sentences: &[String]| model.example(sentences, row.summaries.first()?);
        score(NnAbs::load(folder).map_err(failed)?, example, rows, tell)
    };
    if result.log_ppl.is_finite() { Ok(result) } else { Err(failed(gistr_models::Error::NotFinite.into())) }
}

fn score<M: Objective>(
    (model, parameters): (M, Parameters),
    example: fn(&M, &Row, &[String]) -> Option<M::Example>,
    rows: &[Row],
    tell: Tell<'_>,
) -> Perplexity {
    let (mut result, mut loss) = (Perplexity::default(), 0.0);
    for some in rows.chunks(STRIDE) {
        let examples: Vec<_> =
            some.par_iter().filter_map(|row| example(&model, row, &row.sentences())).collect();
        let (sum, tokens) = total_loss(&model, &parameters, &examples);
        loss += sum;
        result.tokens += tokens;
        result.rows += examples.len();
        result.skipped += some.len() - examples.len();
        tell(Event::Scored { done: result.rows + result.skipped, total: rows.len() });
    }
    let log_ppl = loss / result.tokens.max(1) as f64;
    Perplexity { log_ppl, ppl: log_ppl.exp(), ..result }
}
