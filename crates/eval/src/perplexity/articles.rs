//! The perplexity of an article model of Liu et al. 2018. Only target tokens count, so that the architectures are
//! comparable.

use gistr_rouge::stats::ratio_interval;
use gistr_train::data::rows::Row;
use gistr_train::settings::Settings;
use gistr_train::tasks::articles::{Inputs, examples};
use gistr_train::{Error, Event, OnEvent, Overrides};
use gistr_trainable::Folder;
use gistr_trainable::articles::{ArticleModel, ExpertLoad, Extraction};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The number of rows that are scored between progress events.
const CHUNK_SIZE: usize = 32;

/// The perplexity of a model that writes an article from ranked passages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArticlePerplexity {
    /// The mean loss of a target's token, in nats.
    pub log_ppl: f64,
    /// Half of the 95% bootstrap interval of `log_ppl`, over the rows.
    pub margin: f64,
    /// The perplexity, `exp(log_ppl)`.
    pub ppl: f64,
    /// The number of predicted tokens: subwords, line breaks and end tokens.
    pub tokens: usize,
    /// The number of rows that were scored.
    pub rows: usize,
    /// The settings that chose the model's input.
    #[serde(flatten)]
    pub extraction: Extraction,
    /// The mean number of input tokens, including the title.
    pub source_tokens: f64,
    /// The tokens that went to each expert, as a multiple of the mean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expert_load: Vec<f64>,
}

/// Each row's summed loss, and its number of tokens.
pub type RowLosses = Vec<(f64, f64)>;

/// Scores the model in `folder` on `rows`. `overrides` may replace the extraction settings that it was trained with.
pub fn score(
    folder: &Folder,
    overrides: &Overrides,
    rows: &[Row],
    on_event: OnEvent<'_>,
) -> Result<(ArticlePerplexity, RowLosses), Error> {
    let failed = |error| Error::model(folder.path.display(), error);
    let ArticleModel { network, parameters, tokenizer } = ArticleModel::load(folder).map_err(failed)?;
    let extraction: Extraction = Settings::of(&network.config.extraction).with(overrides).typed()?;
    extraction.check().map_err(|error| Error::usage(error.to_string()))?;
    let mut inputs = Inputs::new(extraction.corpus);
    rows.iter().for_each(|row| inputs.add(&row.title, &row.corpora));
    inputs.check()?;
    inputs.warn(on_event);
    let (mut row_losses, mut load, mut source_tokens) = (RowLosses::new(), ExpertLoad::default(), 0);
    for (index, chunk) in rows.chunks(CHUNK_SIZE).enumerate() {
        let examples = examples(chunk, &tokenizer, &extraction, network.config.max_target_tokens, on_event);
        for (losses, row_load) in
            examples.par_iter().map(|example| network.score(&parameters, example)).collect::<Vec<_>>()
        {
            row_losses.push((losses.iter().copied().map(f64::from).sum(), losses.len() as f64));
            load.add(&row_load);
        }
        source_tokens += examples.iter().map(|example| example.source.len()).sum::<usize>();
        on_event(Event::Scored { done: index * CHUNK_SIZE + chunk.len(), total: rows.len() });
    }
    let (loss, tokens) = row_losses.iter().fold((0.0, 0.0), |sums, row| (sums.0 + row.0, sums.1 + row.1));
    let (log_ppl, (low, high)) = (loss / f64::max(tokens, 1.0), ratio_interval(&row_losses, 0));
    if !log_ppl.is_finite() {
        return Err(failed(gistr_pretrained::Error::NotFinite.into()));
    }
    let result = ArticlePerplexity {
        log_ppl,
        margin: (high - low) / 2.0,
        ppl: log_ppl.exp(),
        tokens: tokens as usize,
        rows: row_losses.len(),
        extraction,
        source_tokens: source_tokens as f64 / row_losses.len().max(1) as f64,
        expert_load: load.relative_to_mean(),
    };
    Ok((result, row_losses))
}
