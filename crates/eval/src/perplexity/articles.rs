//! How well a model of Liu et al. 2018 predicts targets. Only their tokens count, so the architectures compare.

use gistr_rouge::stats::ratio_interval;
use gistr_trainable::Folder;
use gistr_trainable::articles::{ArticleModel, Extraction, Load};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use gistr_train::data::rows::Row;
use gistr_train::settings::Settings;
use gistr_train::tasks::articles::{check_corpus, examples, note_gaps};
use gistr_train::{Error, Event, Overrides, Tell};

/// Rows are scored this many at a time, for the sake of progress.
const STRIDE: usize = 32;

/// Of a model that writes from ranked passages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OfArticles {
    /// The mean loss of a target's token, in nats.
    pub log_ppl: f64,
    /// Half of its 95% bootstrap interval over the rows.
    pub margin: f64,
    /// Its exponential.
    pub ppl: f64,
    /// The tokens that were predicted: subwords, line breaks and ends.
    pub tokens: usize,
    /// The rows that they are from.
    pub rows: usize,
    /// What the model read.
    #[serde(flatten)]
    pub extraction: Extraction,
    /// The mean length of that, with the title.
    pub source_tokens: f64,
    /// The tokens that went to each expert, as a multiple of the mean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expert_load: Vec<f64>,
}

/// Each row's summed loss, and its number of tokens.
pub type RowLosses = Vec<(f64, f64)>;

/// `changes` may replace the settings of the model's own extraction.
pub fn of_rows(
    folder: &Folder,
    changes: &Overrides,
    rows: &[Row],
    tell: Tell<'_>,
) -> Result<(OfArticles, RowLosses), Error> {
    let failed = |error| Error::model(folder.path.display(), error);
    let ArticleModel { article, parameters, subwords } = ArticleModel::load(folder).map_err(failed)?;
    let extraction: Extraction = Settings::of(&article.config.extraction).with(changes).typed()?;
    extraction.check().map_err(|error| Error::Usage(error.to_string()))?;
    check_corpus(rows, extraction.corpus)?;
    note_gaps(rows.iter(), extraction.corpus, tell);
    let (mut each, mut load, mut read) = (RowLosses::new(), Load::default(), 0);
    for (at, some) in rows.chunks(STRIDE).enumerate() {
        let examples = examples(some, &subwords, &extraction, article.config.longest_target, tell);
        for (losses, own) in
            examples.par_iter().map(|example| article.score(&parameters, example)).collect::<Vec<_>>()
        {
            each.push((losses.iter().copied().map(f64::from).sum(), losses.len() as f64));
            load.add(&own);
        }
        read += examples.iter().map(|example| example.source.len()).sum::<usize>();
        tell(Event::Scored { done: at * STRIDE + some.len(), total: rows.len() });
    }
    let (loss, tokens) = each.iter().fold((0.0, 0.0), |sums, row| (sums.0 + row.0, sums.1 + row.1));
    let (log_ppl, (low, high)) = (loss / f64::max(tokens, 1.0), ratio_interval(&each, 0));
    if !log_ppl.is_finite() {
        return Err(failed(gistr_pretrained::Error::NotFinite.into()));
    }
    let result = OfArticles {
        log_ppl,
        margin: (high - low) / 2.0,
        ppl: log_ppl.exp(),
        tokens: tokens as usize,
        rows: each.len(),
        extraction,
        source_tokens: read as f64 / each.len().max(1) as f64,
        expert_load: load.multiples(),
    };
    Ok((result, each))
}
