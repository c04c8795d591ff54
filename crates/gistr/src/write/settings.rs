//! Derives the extractor's options and the generation config from a writer's options.

use gistr_extract::{Budget, Measure};
use gistr_message::{Message, message};
use gistr_pretrained::{GenerationConfig, Sampler, Search};

use crate::{Error, Options, Unit};

const MAX_BEAMS: usize = 64;

pub(super) fn check(options: &Options) -> Result<(), Error> {
    let counts = [("input_tokens", options.input_tokens), ("beams", options.beams), ("top_k", options.top_k)];
    if let Some((key, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
        return Err(Error::usage(message!((Message::option(key)) " is 0; it must be at least 1")));
    }
    for (key, share) in [("top_p", options.top_p), ("min_p", options.min_p)] {
        if let Some(share) = share.filter(|&share| !(share > 0.0 && share <= 1.0)) {
            let key = Message::option(key);
            return Err(Error::usage(message!((key) " is {share}; give a number over 0 and up to 1")));
        }
    }
    let sampling = [
        ("top_k", options.top_k.is_some()),
        ("top_p", options.top_p.is_some()),
        ("min_p", options.min_p.is_some()),
    ];
    let sampling = sampling.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| Message::option(key));
    let cause = if options.method.is_some() && options.extractor.is_some() {
        message!([method] " is another name for " [extractor] "; give one")
    } else if options.gap.is_some() || options.cite {
        message!([gap] " and " [cite] " are not for written text; its JSON has each sentence's sources")
    } else if options.each {
        message!([each] " is not for written text; write from each source in turn")
    } else if options.beams.is_some_and(|beams| beams > MAX_BEAMS) {
        message!([beams] " is at most {MAX_BEAMS}")
    } else if let Some(sampling) = sampling.filter(|_| options.beams.is_some_and(|beams| beams > 1)) {
        message!((sampling) " samples and " [beams] " searches; give one")
    } else if options.length_penalty.is_some_and(|penalty| !(-10.0..=10.0).contains(&penalty)) {
        message!([length_penalty] " is from -10 to 10")
    } else {
        return Ok(());
    };
    Err(Error::usage(cause))
}

/// Returns the extractor's options. `default_method` is the method that the model was trained with, which is used
/// unless the options ask for something else. The budget is kept only so that it is validated and its tokenizer is
/// loaded.
pub(super) fn for_extractor(options: &Options, default_method: Option<&str>) -> Options {
    let default_method = default_method
        .filter(|_| options.extract_model.is_none() && options.query.is_none() && options.scorer.is_none());
    Options {
        method: options
            .extractor
            .clone()
            .or_else(|| options.method.clone())
            .or(default_method.map(str::to_owned)),
        model: options.extract_model.clone(),
        unit: options.unit.or(Some(Unit::Sentence)),
        ..options.clone()
    }
}

/// Applies the options and the budget to the model's default generation config.
pub(super) fn decoding(
    options: &Options,
    mut decoding: GenerationConfig,
    max_tokens: usize,
    budget: &Budget<'_>,
) -> GenerationConfig {
    /// A low and a high estimate of a model's tokens per unit of each measure.
    const TOKENS_PER_UNIT: [(Measure, f32, f32); 5] = [
        (Measure::Sentences, 20.0, 80.0),
        (Measure::Paragraphs, 60.0, 300.0),
        (Measure::Words, 1.0, 2.0),
        (Measure::Chars, 0.16, 1.0),
        (Measure::Tokens, 0.75, 1.5),
    ];
    /// Enough extra tokens to see the next sentence begin, which shows that the last one has ended.
    const SLACK: usize = 16;
    decoding.max_new_tokens = max_tokens;
    for (measure, low, high) in TOKENS_PER_UNIT {
        let Some(limit) = budget.limit(measure) else { continue };
        decoding.min_new_tokens = decoding.min_new_tokens.min((limit as f32 * low) as usize);
        decoding.max_new_tokens =
            decoding.max_new_tokens.min(((limit as f32 * high) as usize).saturating_add(SLACK));
    }
    let sampler = Sampler { top_k: options.top_k, top_p: options.top_p, min_p: options.min_p };
    let sampling = (sampler != Sampler::default()).then_some(Search::Sample { sampler, seed: options.seed });
    decoding.search = sampling.or(options.beams.map(Search::Beams)).unwrap_or(decoding.search);
    decoding.length_penalty = options.length_penalty.unwrap_or(decoding.length_penalty);
    decoding.no_repeat_ngram_size = options.no_repeat_ngram.unwrap_or(decoding.no_repeat_ngram_size);
    decoding
}
