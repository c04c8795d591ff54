//! How well a trained writer predicts reference summaries.

use gistr_autograd::Parameters;
use gistr_train::data::rows::Row;
use gistr_train::labels::Labeller;
use gistr_train::trainer::total_loss;
use gistr_train::{Error, Event, OnEvent};
use gistr_trainable::architectures::nn_abs::NnAbs;
use gistr_trainable::architectures::nn_we::NnWe;
use gistr_trainable::{Architecture, Folder, Objective};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The number of rows that are scored between progress events.
const CHUNK_SIZE: usize = 256;

/// The perplexity of a writer on reference summaries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SummaryPerplexity {
    /// The mean loss of a token, in nats.
    pub log_ppl: f64,
    /// The perplexity, `exp(log_ppl)`.
    pub ppl: f64,
    /// The number of predicted tokens: words, punctuation, and the ends of lines and of summaries.
    pub tokens: usize,
    /// The number of rows that were scored.
    pub rows: usize,
    /// The number of rows that were skipped, because the model could write none of their words.
    pub skipped: usize,
}

/// Scores the model in `folder`, which must be `nn-we` or `nn-abs`, on `rows`.
pub fn score(folder: &Folder, rows: &[Row], on_event: OnEvent<'_>) -> Result<SummaryPerplexity, Error> {
    let failed = |error| Error::model(folder.path.display(), error);
    let result = if folder.architecture == Architecture::NnWe {
        let example = |model: &NnWe, row: &Row, sentences: &[String]| {
            model.example(sentences, &Labeller::default().word_summary(row, sentences)?)
        };
        score_with(NnWe::load(folder).map_err(failed)?, example, rows, on_event)
    } else {
        let example =
            |model: &NnAbs, row: &Row, sentences: &[String]| model.example(sentences, row.summaries.first()?);
        score_with(NnAbs::load(folder).map_err(failed)?, example, rows, on_event)
    };
    if result.log_ppl.is_finite() {
        Ok(result)
    } else {
        Err(failed(gistr_pretrained::Error::NotFinite.into()))
    }
}

fn score_with<M: Objective>(
    (model, parameters): (M, Parameters),
    example: fn(&M, &Row, &[String]) -> Option<M::Example>,
    rows: &[Row],
    on_event: OnEvent<'_>,
) -> SummaryPerplexity {
    let (mut result, mut loss) = (SummaryPerplexity::default(), 0.0);
    for chunk in rows.chunks(CHUNK_SIZE) {
        let examples: Vec<_> =
            chunk.par_iter().filter_map(|row| example(&model, row, &row.sentences())).collect();
        let (sum, tokens) = total_loss(&model, &parameters, &examples);
        loss += sum;
        result.tokens += tokens;
        result.rows += examples.len();
        result.skipped += chunk.len() - examples.len();
        on_event(Event::Scored { done: result.rows + result.skipped, total: rows.len() });
    }
    let log_ppl = loss / result.tokens.max(1) as f64;
    SummaryPerplexity { log_ppl, ppl: log_ppl.exp(), ..result }
}
