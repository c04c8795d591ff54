//! Draws new lines: a plan from the prior, if the model has one, and then the words.

use fastrand::Rng;
use gistr_autograd::Tape;
use gistr_text::{Language, scan_terms};

use super::{LineModel, Sampler};
use crate::Result;
use crate::architectures::language::{Line, Predictor};
use crate::architectures::latent::{Config, FIRST_CODE, Kind, Unit};
use crate::text::Vocabulary;

/// Draws lines from a model that reads from left to right.
pub struct Writer<'a> {
    /// The model.
    pub model: &'a LineModel,
    /// Which words it draws from.
    pub sampler: Sampler,
    /// The most words of a line.
    pub most_words: usize,
}

impl Writer<'_> {
    /// A line for each seed, which alone decides it. Each plan starts with `given`, and the prior adds what that lacks
    /// of the length that the model was trained on.
    pub fn write(&self, given: &[u32], seeds: &[u64]) -> Result<Vec<Line>> {
        let mut randoms: Vec<Rng> = seeds.iter().map(|&seed| Rng::with_seed(seed)).collect();
        let plans = self.plans(given, &mut randoms)?;
        let mut lines: Vec<Line> = plans.into_iter().map(|plan| Line { ids: Vec::new(), plan }).collect();
        // An unknown word is written only for one of the user's.
        let unknown = |ids: &[u32]| ids.iter().filter(|&&id| id == Vocabulary::UNKNOWN).count();
        let restrict = |line: &Line, chances: &mut [f32]| {
            chances[Vocabulary::UNKNOWN as usize] *= f32::from(unknown(&line.ids) < unknown(given));
        };
        self.extend(
            self.model.predictor(),
            &mut lines,
            &mut randoms,
            |line| line.ids.len() >= self.most_words,
            restrict,
        )?;
        Ok(lines)
    }

    fn plans(&self, given: &[u32], randoms: &mut [Rng]) -> Result<Vec<Vec<u32>>> {
        let mut plans = vec![Line { ids: given.to_vec(), plan: Vec::new() }; randoms.len()];
        if let Some((config, Some(prior))) = self.model.latent().map(|latent| (&latent.config, &latent.prior))
        {
            let is_full = |plan: &Line| match config.unit {
                Unit::Word => plan.ids.len() >= config.symbols,
                Unit::Sentence => !given.is_empty() || plan.ids.len() >= config.shape.longest,
            };
            let dull = self.dull_words(config);
            let restrict = |plan: &Line, chances: &mut [f32]| {
                chances[Vocabulary::UNKNOWN as usize] = 0.0;
                chances[Vocabulary::LINE as usize] *=
                    f32::from(config.unit == Unit::Sentence && config.symbols > 1);
                chances[Vocabulary::END as usize] *= f32::from(!config.latent.is_code());
                // Nearly barred, so that a model with no other words still has some to draw.
                dull.iter()
                    .flat_map(|dull| dull.iter().chain(&plan.ids))
                    .for_each(|&id| chances[id as usize] *= 1e-9);
            };
            self.extend(prior, &mut plans, randoms, is_full, restrict)?;
        }
        Ok(plans.into_iter().map(|plan| plan.ids).collect())
    }

    /// For a plan of keywords: the function words and marks. These and repeats are a small part of real plans, but each is
    /// likelier than any one rare word, so a sampler would keep little else.
    fn dull_words(&self, config: &Config) -> Option<Vec<u32>> {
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

    /// Adds words until each line ends or is full. `restrict` lowers the chances of a line's next word.
    fn extend(
        &self,
        predictor: &dyn Predictor,
        lines: &mut [Line],
        randoms: &mut [Rng],
        is_full: impl Fn(&Line) -> bool,
        restrict: impl Fn(&Line, &mut [f32]),
    ) -> Result<()> {
        let (tape, output) = (Tape::reading(&self.model.parameters), predictor.output());
        let mut open: Vec<usize> = (0..lines.len()).filter(|&at| !is_full(&lines[at])).collect();
        while !open.is_empty() {
            let asked = Vec::from_iter(
                open.iter().map(|&at| Line { plan: lines[at].plan.clone(), ..Line::ended(&lines[at].ids) }),
            );
            let lasts = asked.iter().scan(0, |end, line| {
                *end += line.ids.len() as u32;
                Some(*end - 1)
            });
            let states = tape.pick(&predictor.states(&tape, &Vec::from_iter(&asked)), &Vec::from_iter(lasts));
            let (mut going, mut has_failed) = (Vec::new(), false);
            tape.each_chances(&states, output.weight, output.bias, |row, chances| {
                let line = &mut lines[open[row]];
                let follows_word = line.ids.last().is_some_and(|&id| id != Vocabulary::LINE);
                chances[Vocabulary::START as usize] = 0.0;
                [Vocabulary::LINE, Vocabulary::END]
                    .into_iter()
                    .for_each(|id| chances[id as usize] *= f32::from(follows_word));
                restrict(line, chances);
                match self.sampler.choose(chances, randoms[open[row]].f32()) {
                    None => has_failed = true,
                    Some(Vocabulary::END) => {}
                    Some(id) => {
                        line.ids.push(id);
                        going.extend((!is_full(line)).then_some(open[row]));
                    }
                }
            });
            if has_failed {
                return Err(gistr_pretrained::Error::NotFinite.into());
            }
            open = going;
        }
        Ok(())
    }
}
