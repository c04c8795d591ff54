//! What the options mean for the extractor and for decoding.

use gistr_extract::{Budget, Measure};
use gistr_pretrained::{Decoding, Search};

use crate::{Error, Options, Unit};

const MOST_BEAMS: usize = 64;

pub(super) fn check(options: &Options) -> Result<(), Error> {
    let counts = [("input-tokens", options.input_tokens), ("beams", options.beams), ("top-k", options.top_k)];
    if let Some((name, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
        return Err(Error::usage(format_args!("--{name} is 0; it must be at least 1")));
    }
    let faults = [
        (
            options.method.is_some() && options.extractor.is_some(),
            "--method is another name for --extractor; give one",
        ),
        (
            options.gap.is_some() || options.cite,
            "--gap and --cite are not for written text; its JSON has each sentence's sources",
        ),
        (options.beams.is_some_and(|beams| beams > MOST_BEAMS), "--beams is at most 64"),
        (
            options.top_k.is_some() && options.beams.is_some_and(|beams| beams > 1),
            "--top-k samples and --beams searches; give one",
        ),
        (
            options.length_penalty.is_some_and(|penalty| !(-10.0..=10.0).contains(&penalty)),
            "--length-penalty is from -10 to 10",
        ),
    ];
    faults.iter().find(|(is_wrong, _)| *is_wrong).map_or(Ok(()), |(_, message)| Err(Error::usage(message)))
}

/// The budget stays only so that it is checked and its tokenizer loaded. A model is given what it had in training, by
/// the method that is its `own`, unless something else is asked for.
pub(super) fn for_extractor(options: &Options, own: Option<&str>) -> Options {
    let own = own.filter(|_| options.extract_model.is_none() && options.query.is_none());
    Options {
        method: options.extractor.clone().or_else(|| options.method.clone()).or(own.map(str::to_owned)),
        model: options.extract_model.clone(),
        unit: options.unit.or(Some(Unit::Sentence)),
        ..options.clone()
    }
}

/// The model's own way to decode, but for what the options and the budget say.
pub(super) fn decoding(
    options: &Options,
    mut decoding: Decoding,
    most_tokens: usize,
    budget: &Budget<'_>,
) -> Decoding {
    /// Few and many of a model's tokens, for one of each measure.
    const RATES: [(Measure, f32, f32); 5] = [
        (Measure::Sentences, 20.0, 80.0),
        (Measure::Paragraphs, 60.0, 300.0),
        (Measure::Words, 1.0, 2.0),
        (Measure::Chars, 0.16, 1.0),
        (Measure::Tokens, 0.75, 1.5),
    ];
    /// Enough to see the sentence after the last one begin.
    const SLACK: usize = 16;
    decoding.most_tokens = most_tokens;
    for (measure, few, many) in RATES {
        let Some(limit) = budget.limit(measure) else { continue };
        decoding.least_tokens = decoding.least_tokens.min((limit as f32 * few) as usize);
        decoding.most_tokens =
            decoding.most_tokens.min(((limit as f32 * many) as usize).saturating_add(SLACK));
    }
    let sampling = options.top_k.map(|k| Search::TopK { k, seed: options.seed });
    decoding.search = sampling.or(options.beams.map(Search::Beams)).unwrap_or(decoding.search);
    decoding.length_penalty = options.length_penalty.unwrap_or(decoding.length_penalty);
    decoding.no_repeat_ngram = options.no_repeat_ngram.unwrap_or(decoding.no_repeat_ngram);
    decoding
}
