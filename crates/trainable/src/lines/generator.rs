//! Generates lines by sampling: first a plan from the prior, if the model has one, and then the words.

use fastrand::Rng;
use gistr_autograd::Tape;
use gistr_pretrained::Sampler;
use gistr_text::{Language, scan_terms};

use super::LineModel;
use crate::architectures::language::{LanguageModel, Line};
use crate::architectures::latent::{Config, FIRST_CODE, Kind, Unit};
use crate::text::Vocabulary;
use crate::{Error, Result};

/// Samples lines from a left-to-right language model.
pub struct LineGenerator<'a> {
    /// The model to sample from.
    pub model: &'a LineModel,
    /// The top-k, top-p and min-p limits.
    pub sampler: Sampler,
    /// The maximum number of words in a line.
    pub max_words: usize,
}

impl LineGenerator<'_> {
    /// Generates one line per seed. A line does not depend on the other seeds. Each plan starts with
    /// `plan_prefix`, and the prior extends it to the length that the model was trained on.
    pub fn generate(&self, plan_prefix: &[u32], seeds: &[u64]) -> Result<Vec<Line>> {
        let mut rngs: Vec<Rng> = seeds.iter().map(|&seed| Rng::with_seed(seed)).collect();
        let plans = self.sample_plans(plan_prefix, &mut rngs)?;
        let mut lines: Vec<Line> = plans.into_iter().map(|plan| Line { ids: Vec::new(), plan }).collect();
        // A line may have only as many unknown words as the user's prefix has.
        let count_unknown = |ids: &[u32]| ids.iter().filter(|&&id| id == Vocabulary::UNKNOWN).count();
        let constrain = |line: &Line, probabilities: &mut [f32]| {
            probabilities[Vocabulary::UNKNOWN as usize] *=
                f32::from(count_unknown(&line.ids) < count_unknown(plan_prefix));
        };
        self.sample_tokens(
            self.model.language_model(),
            &mut lines,
            &mut rngs,
            |line| line.ids.len() >= self.max_words,
            constrain,
        )?;
        Ok(lines)
    }

    fn sample_plans(&self, plan_prefix: &[u32], rngs: &mut [Rng]) -> Result<Vec<Vec<u32>>> {
        let mut plans = vec![Line { ids: plan_prefix.to_vec(), plan: Vec::new() }; rngs.len()];
        if let Some((config, Some(prior))) = self.model.latent().map(|latent| (&latent.config, &latent.prior))
        {
            let is_full = |plan: &Line| match config.unit {
                Unit::Word => plan.ids.len() >= config.num_symbols,
                Unit::Sentence => !plan_prefix.is_empty() || plan.ids.len() >= config.transformer.max_length,
            };
            let stop_ids = self.stop_word_ids(config);
            let constrain = |plan: &Line, probabilities: &mut [f32]| {
                probabilities[Vocabulary::UNKNOWN as usize] = 0.0;
                probabilities[Vocabulary::LINE as usize] *=
                    f32::from(config.unit == Unit::Sentence && config.num_symbols > 1);
                probabilities[Vocabulary::END as usize] *= f32::from(!config.latent.is_code());
                // These are made very unlikely but not impossible, so that a model with no other words can
                // still sample.
                stop_ids
                    .iter()
                    .flat_map(|stop_ids| stop_ids.iter().chain(&plan.ids))
                    .for_each(|&id| probabilities[id as usize] *= 1e-9);
            };
            self.sample_tokens(prior, &mut plans, rngs, is_full, constrain)?;
        }
        Ok(plans.into_iter().map(|plan| plan.ids).collect())
    }

    /// For a plan of keywords, returns the ids of stop words and punctuation. These and repeated words are a
    /// small part of real plans, but each is likelier than any one rare word, so a truncating sampler would
    /// keep little else.
    fn stop_word_ids(&self, config: &Config) -> Option<Vec<u32>> {
        let is_keywords =
            matches!(config.latent, Kind::Tfidf | Kind::Lm | Kind::BiLm | Kind::Auto | Kind::Rl);
        let language: Language =
            config.language.parse().ok().filter(|_| is_keywords && config.unit == Unit::Word)?;
        let has_content = |word: &str| {
            let mut found = false;
            scan_terms(word, language, |term| found |= !term.is_stop_word && word[term.range].len() > 2);
            found
        };
        let words = (0..).zip(&self.model.vocabulary.words).skip(FIRST_CODE as usize);
        Some(words.filter(|(_, word)| !has_content(word)).map(|(id, _)| id).collect())
    }

    /// Samples tokens until every line has ended or is full. `constrain` can lower the probabilities of a
    /// line's next token.
    fn sample_tokens(
        &self,
        language_model: &dyn LanguageModel,
        lines: &mut [Line],
        rngs: &mut [Rng],
        is_full: impl Fn(&Line) -> bool,
        constrain: impl Fn(&Line, &mut [f32]),
    ) -> Result<()> {
        let (tape, lm_head) = (Tape::inference(&self.model.parameters), language_model.lm_head());
        let mut active: Vec<usize> = (0..lines.len()).filter(|&index| !is_full(&lines[index])).collect();
        if active.is_empty() {
            return Ok(());
        }
        let step =
            language_model.start_decoding(&tape, &Vec::from_iter(active.iter().map(|&index| &lines[index])));
        let mut step =
            step.ok_or_else(|| Error::Setting("it does not read from left to right".to_owned()))?;
        let mut parents = Vec::from_iter(0..active.len() as u32);
        // All lines start with the same tokens. The last of them is fed by the loop.
        for &id in [Vocabulary::START].iter().chain(&lines[active[0]].ids).take(lines[active[0]].ids.len()) {
            step(&parents, &vec![id; active.len()]);
        }
        while !active.is_empty() {
            let last_id = |&index: &usize| lines[index].ids.last().copied().unwrap_or(Vocabulary::START);
            let hidden = step(&std::mem::take(&mut parents), &Vec::from_iter(active.iter().map(last_id)));
            let mut has_failed = false;
            tape.for_each_probs(&hidden, lm_head.weight, lm_head.bias, |row, probabilities| {
                let line = &mut lines[active[row]];
                let follows_word = line.ids.last().is_some_and(|&id| id != Vocabulary::LINE);
                probabilities[Vocabulary::START as usize] = 0.0;
                [Vocabulary::LINE, Vocabulary::END]
                    .into_iter()
                    .for_each(|id| probabilities[id as usize] *= f32::from(follows_word));
                constrain(line, probabilities);
                match self.sampler.sample(probabilities, rngs[active[row]].f32()) {
                    None => has_failed = true,
                    Some(Vocabulary::END) => {}
                    Some(id) => {
                        line.ids.push(id);
                        parents.extend((!is_full(line)).then_some(row as u32));
                    }
                }
            });
            if has_failed {
                return Err(gistr_pretrained::Error::NotFinite.into());
            }
            active = parents.iter().map(|&row| active[row as usize]).collect();
        }
        Ok(())
    }
}
