//! The measures of Komatsuzaki 2018, for a model of lines.

use gistr_autograd::Tape;
use gistr_trainable::architectures::language::Line;
use gistr_trainable::architectures::latent::{Kind, Unit};
use gistr_trainable::lines::{Aid, LineModel, Spread};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Architecture, Folder};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Measurement, USUAL_FACTOR};
use gistr_train::data::lines;
use gistr_train::files::open_model;
use gistr_train::tasks::give_plans;
use gistr_train::{Error, Event, Tell};

/// Lines are scored this many at a time, for the sake of progress.
const STRIDE: usize = 1024;

/// All losses are in nats.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OfLines {
    /// The mean loss of a token: the paper's adjusted log-perplexity.
    pub log_ppl: f64,
    /// Its exponential.
    pub ppl: f64,
    /// Half of its 95% interval, with the lines as the sample.
    pub margin: f64,
    /// The same loss over lines that are padded to `padded_length`, with padding that costs nothing.
    pub unadjusted_log_ppl: f64,
    /// The tokens of the longest line, here or in training.
    pub padded_length: usize,
    /// The tokens that were predicted: words, marks, and but for `bi-lm` the end of each line.
    pub tokens: usize,
    /// The lines.
    pub rows: usize,
    /// The share of the tokens that are outside the vocabulary.
    pub unknown: f64,
    /// For a model with a latent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latent: Option<LatentUse>,
    /// For one that is measured against a baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dsae: Option<Dsae>,
    /// From a plain language model: this one, or the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead: Option<Lead>,
    /// The mean loss of each line's first token, second token, and so on.
    pub by_position: Vec<f64>,
    /// The number of lines that each of those is over.
    pub rows_by_position: Vec<usize>,
}

/// What the lines' symbols were.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatentUse {
    /// Where they come from.
    pub name: Kind,
    /// Its K.
    pub factor: usize,
    /// Their mean number in a line.
    pub symbols: f64,
    /// How many there are to choose from: the words, or the codes.
    pub size: usize,
    /// How many of those were used, and how evenly.
    #[serde(flatten)]
    pub spread: Spread,
    /// The prior's loss on them, over the tokens of the text. With `log_ppl`, it is the whole cost of a token.
    pub prior_log_ppl: Option<f64>,
}

/// Discrete sequence autoencoding efficiency (Kaiser & Bengio 2018): `K (baseline - log_ppl) / ln(size)`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dsae {
    /// The baseline's log-perplexity.
    pub baseline_log_ppl: f64,
    /// With the model's own K, which is of padded lines, as published.
    pub padded: f64,
    /// With K as the tokens over the symbols.
    pub true_length: f64,
}

/// What a model that is told the first tokens of each line would score.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lead {
    /// How many it is told.
    pub symbols: usize,
    /// If they cost what the mean token does, as in the paper's appendix.
    pub bound: f64,
    /// With what they did cost.
    pub estimate: f64,
}

impl OfLines {
    pub fn dsae_against(&self, baseline_log_ppl: f64) -> Option<Dsae> {
        let latent = self.latent.as_ref()?;
        let gain = (baseline_log_ppl - self.log_ppl) / (latent.size as f64).ln();
        let true_length = gain * self.tokens as f64 / self.rows as f64 / latent.symbols;
        Some(Dsae { baseline_log_ppl, padded: gain * latent.factor as f64, true_length })
    }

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

    /// From the loss of each token of each line, of which there is at least one.
    fn new(losses: &[Vec<f32>], least_padding: usize, unknown: usize) -> Self {
        let longest = losses.iter().map(Vec::len).max().unwrap_or(0);
        let (mut sums, mut rows_by_position) = (vec![0.0; longest], vec![0; longest]);
        for (at, &loss) in losses.iter().flat_map(|line| line.iter().enumerate()) {
            sums[at] += f64::from(loss);
            rows_by_position[at] += 1;
        }
        let (total, tokens): (f64, usize) = (sums.iter().sum(), rows_by_position.iter().sum());
        let (log_ppl, padded_length) = (total / tokens as f64, longest.max(least_padding));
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

pub fn load(folder: &Folder) -> Result<LineModel, Error> {
    LineModel::load(folder).map_err(|error| Error::model(folder.path.display(), error))
}

fn is_plain(model: &LineModel) -> bool {
    model.latent().is_none() && model.architecture != Architecture::BiLm
}

impl Measurement {
    pub(super) fn of_lines(&self, folder: &Folder, tell: Tell<'_>) -> Result<OfLines, Error> {
        let model = load(folder)?;
        let baseline = self.baseline.as_deref().map(|path| open_baseline(path, &model)).transpose()?;
        if self.factor.is_some() && !is_plain(&model) {
            return Err(Error::Usage(
                "--factor is for the LEAD bound of a left-to-right model without a latent".to_owned(),
            ));
        }
        let lines = lines::read(&[&self.data], &self.reading, usize::MAX, tell)?;
        let mut result = score(folder, &model, &lines, tell)?;
        if is_plain(&model) {
            result.lead =
                Some(result.lead_with(model.config.longest.div_ceil(self.factor.unwrap_or(USUAL_FACTOR))));
        }
        if let Some(((folder, baseline), latent)) = baseline.zip(model.latent()) {
            let plain = score(&folder, &baseline, &lines, tell)?;
            result.dsae = result.dsae_against(plain.log_ppl);
            result.lead = (latent.config.unit == Unit::Word).then(|| plain.lead_with(latent.config.symbols));
        }
        Ok(result)
    }
}

fn open_baseline(path: &std::path::Path, model: &LineModel) -> Result<(Folder, LineModel), Error> {
    let refused = |cause: &str| Err(Error::Usage(format!("--baseline {}: {cause}", path.display())));
    if model.latent().is_none() {
        return refused("DSAE is what a latent gains, and --model has none");
    }
    let folder = open_model(path, "transformer-lm")?;
    match folder.architecture.reads_lines().then(|| load(&folder)).transpose()?.filter(is_plain) {
        None => refused(
            "it must read from left to right and have no latent, as `gistr train transformer-lm` makes it",
        ),
        Some(baseline) if baseline.vocabulary.words != model.vocabulary.words => refused(
            "its vocabulary is not the model's, so their losses do not compare; train both on the same lines",
        ),
        Some(baseline) => Ok((folder, baseline)),
    }
}

/// `model` is that of `folder`.
pub fn score(folder: &Folder, model: &LineModel, texts: &[String], tell: Tell<'_>) -> Result<OfLines, Error> {
    let (failed, has_end) =
        (|error| Error::model(folder.path.display(), error), model.architecture != Architecture::BiLm);
    let line = |ids: Vec<u32>| if has_end { Line::ended(&ids) } else { Line { ids, plan: Vec::new() } };
    let mut lines: Vec<Line> = texts.iter().map(|text| line(model.vocabulary.encode(text))).collect();
    if let Some(latent) = model.latent() {
        let aid = Aid::load(&folder.path, &latent.config).map_err(failed)?;
        give_plans(&latent.config, &model.vocabulary, aid, &mut [&mut lines], tell).map_err(failed)?;
    }
    tell(Event::Doing(&format!("scoring {}", folder.path.display())));
    let (mut losses, mut prior_loss, total) = (Vec::new(), 0.0, lines.len());
    for some in lines.chunks_mut(STRIDE) {
        for batch in some.par_chunks_mut(16).map(|batch| score_batch(model, batch)).collect::<Vec<_>>() {
            let (own, of_prior) = batch.map_err(failed)?;
            losses.extend(own);
            prior_loss += of_prior;
        }
        tell(Event::Scored { done: losses.len(), total });
    }
    let unknown = lines.iter().flat_map(|line| &line.ids).filter(|&&id| id == Vocabulary::UNKNOWN).count();
    let mut result = OfLines::new(&losses, model.config.longest + usize::from(has_end), unknown);
    let symbols = lines.iter().flat_map(|line| &line.plan).copied();
    result.latent = model.latent().map(|latent| LatentUse {
        name: latent.config.latent,
        factor: latent.config.factor,
        symbols: symbols.clone().count() as f64 / total as f64,
        size: if latent.config.latent.is_code() {
            1 << latent.config.bits
        } else {
            model.vocabulary.words.len()
        },
        spread: Spread::of(symbols),
        prior_log_ppl: latent.prior.as_ref().map(|_| prior_loss / result.tokens as f64),
    });
    Ok(result)
}

/// Each token's loss, and the sum of the prior's. A learned latent's plans are left in `batch`.
fn score_batch(
    model: &LineModel,
    batch: &mut [Line],
) -> Result<(Vec<Vec<f32>>, f64), gistr_trainable::Error> {
    let mut prior_loss = 0.0;
    if let Some(latent) = model.latent() {
        let plans = latent.plans(&Tape::reading(&model.parameters), &Vec::from_iter(&*batch));
        if let Some(prior) = &latent.prior {
            let losses = model.losses(prior, &Vec::from_iter(plans.iter().map(|plan| Line::ended(plan))))?;
            prior_loss = losses.into_iter().flatten().map(f64::from).sum();
        }
        batch.iter_mut().zip(plans).for_each(|(line, plan)| line.plan = plan);
    }
    Ok((model.losses(model.predictor(), batch)?, prior_loss))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(values: [f64; 3]) -> [f64; 3] {
        values.map(|value| (value * 100.0).round() / 100.0)
    }

    #[test]
    fn the_papers_own_sums_come_out() {
        let wmt = OfLines::new(&[vec![3.84; 27]], 51, 0);
        assert_eq!(
            rounded([wmt.log_ppl, wmt.unadjusted_log_ppl, wmt.lead_with(7).bound]),
            [3.84, 2.03, 2.84]
        );
        let bound = OfLines::new(&[vec![3.59; 27]], 50, 0).lead_with(7).bound;
        let mut lead = OfLines::new(&[vec![bound as f32; 27]], 50, 0);
        let spread = Spread::of([]);
        lead.latent = Some(LatentUse {
            name: Kind::Lead,
            factor: 8,
            symbols: 7.0,
            size: 32_000,
            spread,
            prior_log_ppl: None,
        });
        let dsae = lead.dsae_against(3.59).unwrap();
        assert_eq!(rounded([bound, dsae.padded, dsae.true_length]), [2.66, 0.72, 0.35]);
    }

    #[test]
    fn a_position_has_the_mean_of_the_lines_that_reach_it() {
        let result = OfLines::new(&[vec![6.0, 2.0, 1.0], vec![4.0, 2.0]], 0, 0);
        assert_eq!(
            (&result.by_position[..], &result.rows_by_position[..]),
            (&[5.0, 2.0, 1.0][..], &[2, 2, 1][..])
        );
        let lead = result.lead_with(1);
        assert_eq!(rounded([lead.bound, lead.estimate, result.unadjusted_log_ppl]), [1.8, 1.0, 2.5]);
    }
}
