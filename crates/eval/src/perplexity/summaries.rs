//! How well a trained writer predicts reference summaries.

use gistr_autograd::Parameters;
use gistr_trainable::architectures::nn_abs::NnAbs;
use gistr_trainable::architectures::nn_we::NnWe;
use gistr_trainable::{Architecture, Folder, Objective};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use gistr_train::data::rows::Row;
use gistr_train::labels::Labeller;
use gistr_train::trainer::total_loss;
use gistr_train::{Error, Event, Tell};

/// Rows are scored this many at a time, for the sake of progress.
const STRIDE: usize = 256;

/// Of a writer, on reference summaries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OfSummaries {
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

/// `folder` has a model that writes.
pub fn of_rows(folder: &Folder, rows: &[Row], tell: Tell<'_>) -> Result<OfSummaries, Error> {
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
    if result.log_ppl.is_finite() {
        Ok(result)
    } else {
        Err(failed(gistr_pretrained::Error::NotFinite.into()))
    }
}

fn score<M: Objective>(
    (model, parameters): (M, Parameters),
    example: fn(&M, &Row, &[String]) -> Option<M::Example>,
    rows: &[Row],
    tell: Tell<'_>,
) -> OfSummaries {
    let (mut result, mut loss) = (OfSummaries::default(), 0.0);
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
    OfSummaries { log_ppl, ppl: log_ppl.exp(), ..result }
}
