//! The metrics of Komatsuzaki 2018, for language models and latent models.

use gistr_autograd::Tape;
use gistr_train::data::lines;
use gistr_train::files::open_model;
use gistr_train::tasks::extract_latents;
use gistr_train::{Error, Event, OnEvent};
use gistr_trainable::architectures::language::Line;
use gistr_trainable::architectures::latent::{Kind, Unit};
use gistr_trainable::lines::{ExtractorResource, LineModel, SymbolUsage};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Architecture, Folder};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{DEFAULT_FACTOR, Measurement};

/// The number of lines that are scored between progress events.
const CHUNK_SIZE: usize = 1024;

/// The perplexity of a language model or a latent model on lines of text. All losses are in nats.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinePerplexity {
    /// The mean loss of a token: the paper's adjusted log-perplexity.
    pub log_ppl: f64,
    /// The perplexity, `exp(log_ppl)`.
    pub ppl: f64,
    /// Half of the 95% interval of `log_ppl`, with the lines as the sample.
    pub margin: f64,
    /// The same loss over lines that are padded to `padded_length`, with padding that costs nothing.
    pub unadjusted_log_ppl: f64,
    /// The number of tokens in the longest line, here or in training.
    pub padded_length: usize,
    /// The number of predicted tokens: words, punctuation and, except for `bi-lm`, the end of each line.
    pub tokens: usize,
    /// The number of lines.
    pub rows: usize,
    /// The share of the tokens that are outside the vocabulary.
    pub unknown: f64,
    /// Statistics of the latent, if the model has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latent: Option<LatentStats>,
    /// The latent's efficiency, if a baseline was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dsae: Option<Dsae>,
    /// The LEAD bound, from a left-to-right model without a latent: this one, or the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead: Option<Lead>,
    /// The mean loss of each line's first token, second token, and so on.
    pub by_position: Vec<f64>,
    /// The number of lines that reach each position.
    pub rows_by_position: Vec<usize>,
}

/// Statistics of the latent symbols of the scored lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatentStats {
    /// The kind of latent.
    pub name: Kind,
    /// The compression factor K.
    pub factor: usize,
    /// The mean number of symbols in a line.
    pub symbols: f64,
    /// The size of the symbol set: the vocabulary, or the codebook.
    pub size: usize,
    /// How many distinct symbols were used, and how evenly.
    #[serde(flatten)]
    pub usage: SymbolUsage,
    /// The prior's loss on the symbols, per token of text. Added to `log_ppl`, it gives the full cost of a token.
    pub prior_log_ppl: Option<f64>,
}

/// Discrete sequence autoencoding efficiency (Kaiser & Bengio 2018): `K (baseline - log_ppl) / ln(size)`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dsae {
    /// The baseline's log-perplexity.
    pub baseline_log_ppl: f64,
    /// The DSAE with the model's own K, which refers to padded lines, as published.
    pub padded: f64,
    /// The DSAE with K as the true ratio of tokens to symbols.
    pub true_length: f64,
}

/// The log-perplexity that a model would reach if it were given the first tokens of each line.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lead {
    /// The number of tokens that are given.
    pub symbols: usize,
    /// The log-perplexity if each given token saves the mean loss, as in the paper's appendix.
    pub bound: f64,
    /// The log-perplexity if each given token saves its measured loss.
    pub estimate: f64,
}

impl LinePerplexity {
    /// Computes the DSAE against a model without a latent. Returns `None` if this model has no latent.
    pub fn dsae_against(&self, baseline_log_ppl: f64) -> Option<Dsae> {
        let latent = self.latent.as_ref()?;
        let gain = (baseline_log_ppl - self.log_ppl) / (latent.size as f64).ln();
        let true_length = gain * self.tokens as f64 / self.rows as f64 / latent.symbols;
        Some(Dsae { baseline_log_ppl, padded: gain * latent.factor as f64, true_length })
    }

    /// Computes the LEAD bound for the first `symbols` tokens of each line.
    pub fn lead_with(&self, symbols: usize) -> Lead {
        let rest = self.by_position.iter().zip(&self.rows_by_position).skip(symbols);
        let (loss, tokens) =
            rest.fold((0.0, 0), |(loss, tokens), (mean, &rows)| (loss + mean * rows as f64, tokens + rows));
        Lead {
            symbols,
            bound: self.log_ppl * tokens as f64 / self.tokens as f64,
            estimate: loss / self.tokens as f64,
        }
    }

    /// Aggregates the loss of each token of each line. There must be at least one token.
    fn new(losses: &[Vec<f32>], min_padded_length: usize, unknown: usize) -> Self {
        let longest = losses.iter().map(Vec::len).max().unwrap_or(0);
        let (mut sums, mut rows_by_position) = (vec![0.0; longest], vec![0; longest]);
        for (index, &loss) in losses.iter().flat_map(|line| line.iter().enumerate()) {
            sums[index] += f64::from(loss);
            rows_by_position[index] += 1;
        }
        let (total, tokens): (f64, usize) = (sums.iter().sum(), rows_by_position.iter().sum());
        let (log_ppl, padded_length) = (total / tokens as f64, longest.max(min_padded_length));
        let excess = |line: &Vec<f32>| line.iter().map(|&loss| f64::from(loss) - log_ppl).sum::<f64>();
        Self {
            log_ppl,
            ppl: log_ppl.exp(),
            margin: 1.96 * losses.iter().map(|line| excess(line).powi(2)).sum::<f64>().sqrt() / tokens as f64,
            unadjusted_log_ppl: total / (losses.len() * padded_length) as f64,
            padded_length,
            tokens,
            rows: losses.len(),
            unknown: unknown as f64 / tokens as f64,
            latent: None,
            dsae: None,
            lead: None,
            by_position: sums.iter().zip(&rows_by_position).map(|(sum, &rows)| sum / rows as f64).collect(),
            rows_by_position,
        }
    }
}

/// Loads a language model or a latent model.
pub fn load(folder: &Folder) -> Result<LineModel, Error> {
    LineModel::load(folder).map_err(|error| Error::model(folder.path.display(), error))
}

fn is_causal_lm(model: &LineModel) -> bool {
    model.latent().is_none() && model.architecture != Architecture::BiLm
}

impl Measurement {
    pub(super) fn score_lines(
        &self,
        folder: &Folder,
        on_event: OnEvent<'_>,
    ) -> Result<LinePerplexity, Error> {
        let model = load(folder)?;
        let baseline = self.baseline.as_deref().map(|path| open_baseline(path, &model)).transpose()?;
        if self.factor.is_some() && !is_causal_lm(&model) {
            return Err(Error::usage(
                "--factor is for the LEAD bound of a left-to-right model without a latent".to_owned(),
            ));
        }
        let lines = lines::read(&[&self.data], &self.read_options, usize::MAX, on_event)?;
        let mut result = score(folder, &model, &lines, on_event)?;
        if is_causal_lm(&model) {
            result.lead = Some(
                result.lead_with(model.config.max_length.div_ceil(self.factor.unwrap_or(DEFAULT_FACTOR))),
            );
        }
        if let Some(((folder, baseline), latent)) = baseline.zip(model.latent()) {
            let baseline_result = score(&folder, &baseline, &lines, on_event)?;
            result.dsae = result.dsae_against(baseline_result.log_ppl);
            result.lead = (latent.config.unit == Unit::Word)
                .then(|| baseline_result.lead_with(latent.config.num_symbols));
        }
        Ok(result)
    }
}

fn open_baseline(path: &std::path::Path, model: &LineModel) -> Result<(Folder, LineModel), Error> {
    let refused = |cause: &str| Err(Error::usage(format!("--baseline {}: {cause}", path.display())));
    if model.latent().is_none() {
        return refused("DSAE is what a latent gains, and --model has none");
    }
    let folder = open_model(path, "transformer-lm")?.on(model.parameters.device());
    match folder.architecture.is_language_model().then(|| load(&folder)).transpose()?.filter(is_causal_lm) {
        None => refused(
            "it must read from left to right and have no latent, as `gistr train transformer-lm` makes it",
        ),
        Some(baseline) if baseline.vocabulary.words != model.vocabulary.words => refused(
            "its vocabulary is not the model's, so their losses do not compare; train both on the same lines",
        ),
        Some(baseline) => Ok((folder, baseline)),
    }
}

/// Scores `texts` with `model`, which must have been loaded from `folder`.
pub fn score(
    folder: &Folder,
    model: &LineModel,
    texts: &[String],
    on_event: OnEvent<'_>,
) -> Result<LinePerplexity, Error> {
    let (failed, has_end) =
        (|error| Error::model(folder.path.display(), error), model.architecture != Architecture::BiLm);
    let line = |ids: Vec<u32>| if has_end { Line::with_end(&ids) } else { Line { ids, plan: Vec::new() } };
    let mut lines: Vec<Line> = texts.iter().map(|text| line(model.vocabulary.encode(text))).collect();
    if let Some(latent) = model.latent() {
        let resource = ExtractorResource::load(folder, &latent.config).map_err(failed)?;
        extract_latents(&latent.config, &model.vocabulary, resource, &mut [&mut lines], on_event)
            .map_err(failed)?;
    }
    on_event(Event::Status(&format!("scoring {}", folder.path.display())));
    let (mut losses, mut prior_loss, total) = (Vec::new(), 0.0, lines.len());
    for chunk in lines.chunks_mut(CHUNK_SIZE) {
        for batch in chunk
            .par_chunks_mut(model.parameters.scale_batch(16))
            .map(|batch| score_batch(model, batch))
            .collect::<Vec<_>>()
        {
            let (batch_losses, batch_prior_loss) = batch.map_err(failed)?;
            losses.extend(batch_losses);
            prior_loss += batch_prior_loss;
        }
        on_event(Event::Scored { done: losses.len(), total });
    }
    let unknown = lines.iter().flat_map(|line| &line.ids).filter(|&&id| id == Vocabulary::UNKNOWN).count();
    let mut result = LinePerplexity::new(&losses, model.config.max_length + usize::from(has_end), unknown);
    let symbols = lines.iter().flat_map(|line| &line.plan).copied();
    result.latent = model.latent().map(|latent| LatentStats {
        name: latent.config.latent,
        factor: latent.config.compression_factor,
        symbols: symbols.clone().count() as f64 / total as f64,
        size: if latent.config.latent.is_code() {
            1 << latent.config.bits
        } else {
            model.vocabulary.words.len()
        },
        usage: SymbolUsage::from_symbols(symbols),
        prior_log_ppl: latent.prior.as_ref().map(|_| prior_loss / result.tokens as f64),
    });
    Ok(result)
}

/// Returns each token's loss and the prior's total loss. A learned latent's plans are stored in `batch`.
fn score_batch(
    model: &LineModel,
    batch: &mut [Line],
) -> Result<(Vec<Vec<f32>>, f64), gistr_trainable::Error> {
    let mut prior_loss = 0.0;
    if let Some(latent) = model.latent() {
        let plans = latent.plans(&Tape::inference(&model.parameters), &Vec::from_iter(&*batch));
        if let Some(prior) = &latent.prior {
            let losses =
                model.losses(prior, &Vec::from_iter(plans.iter().map(|plan| Line::with_end(plan))))?;
            prior_loss = losses.into_iter().flatten().map(f64::from).sum();
        }
        batch.iter_mut().zip(plans).for_each(|(line, plan)| line.plan = plan);
    }
    Ok((model.losses(model.language_model(), batch)?, prior_loss))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(values: [f64; 3]) -> [f64; 3] {
        values.map(|value| (value * 100.0).round() / 100.0)
    }

    #[test]
    fn matches_the_papers_worked_figures() {
        let wmt = LinePerplexity::new(&[vec![3.84; 27]], 51, 0);
        assert_eq!(
            rounded([wmt.log_ppl, wmt.unadjusted_log_ppl, wmt.lead_with(7).bound]),
            [3.84, 2.03, 2.84]
        );
        let bound = LinePerplexity::new(&[vec![3.59; 27]], 50, 0).lead_with(7).bound;
        let mut lead = LinePerplexity::new(&[vec![bound as f32; 27]], 50, 0);
        let usage = SymbolUsage::from_symbols([]);
        lead.latent = Some(LatentStats {
            name: Kind::Lead,
            factor: 8,
            symbols: 7.0,
            size: 32_000,
            usage,
            prior_log_ppl: None,
        });
        let dsae = lead.dsae_against(3.59).unwrap();
        assert_eq!(rounded([bound, dsae.padded, dsae.true_length]), [2.66, 0.72, 0.35]);
    }

    #[test]
    fn a_position_has_the_mean_of_the_lines_that_reach_it() {
        let result = LinePerplexity::new(&[vec![6.0, 2.0, 1.0], vec![4.0, 2.0]], 0, 0);
        assert_eq!(
            (&result.by_position[..], &result.rows_by_position[..]),
            (&[5.0, 2.0, 1.0][..], &[2, 2, 1][..])
        );
        let lead = result.lead_with(1);
        assert_eq!(rounded([lead.bound, lead.estimate, result.unadjusted_log_ppl]), [1.8, 1.0, 2.5]);
    }
}
