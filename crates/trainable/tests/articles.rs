//! The models of Liu et al. 2018: none sees its future, decoding equals the full pass, and gradients are right.

use gistr_autograd::{Parameters, Tape, gradient_faults};
use gistr_pretrained::Steps;
use gistr_text::{Document, Layout};
use gistr_trainable::Architecture::{self, Seq2seqAtt, TD, TDmca, TEd};
use gistr_trainable::architectures::transducer::{Config, Example};
use gistr_trainable::articles::{Article, Extraction, Prompt, Subwords};
use gistr_trainable::{Builder, Objective};
use serde::Deserialize;
use serde_json::{Value, json};

const SUBWORDS: usize = 20;
/// Each with its number of experts.
const ALL: [(Architecture, usize); 6] =
    [(Seq2seqAtt, 0), (TEd, 0), (TEd, 3), (TD, 0), (TDmca, 0), (TDmca, 3)];

fn config(changes: Value) -> Config {
    let mut settings = json!({
        "extractor": "tfidf", "input_tokens": 10, "corpus": "combined", "passage_words": 12, "subwords": 300,
        "width": 12, "inner": 10, "layers": 3, "heads": 2, "dropout": 0.0, "longest_target": 50, "primed": true, "subword_pace": 1.0,
        "chosen": 2, "balance": 0.1, "block": 4, "stride": 3,
    });
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Config::deserialize(settings).unwrap()
}

/// With every weight moved, since some start at 0 or alike.
fn build(architecture: Architecture, changes: Value) -> (Article, Parameters) {
    let (mut builder, mut random) = (Builder::fresh(0), fastrand::Rng::with_seed(1));
    let model = Article::new(architecture, config(changes), SUBWORDS, &mut builder).unwrap();
    let values = builder.parameters.tensors.iter_mut().flat_map(|tensor| tensor.values_mut());
    values.for_each(|value| *value += 0.4 * (random.f32() - 0.5));
    (model, builder.parameters)
}

fn example(source: usize, target: usize) -> Example {
    let mut random = fastrand::Rng::with_seed((source * 100 + target) as u64);
    let mut ids = |count| Vec::from_iter((0..count).map(|_| random.u32(3..SUBWORDS as u32 - 1)));
    Example { source: ids(source), target: ids(target), predicts_source: false }
}

/// For each token of source and target, the predictions whose loss changes with it.
fn reach(model: &Article, parameters: &Parameters, example: &Example) -> Vec<Vec<usize>> {
    let before = model.score(parameters, example).0;
    let changed = |at: usize| {
        let mut other = example.clone();
        *other.source.iter_mut().chain(&mut other.target).nth(at).unwrap() = SUBWORDS as u32 - 1;
        let after = model.score(parameters, &other).0;
        (0..before.len()).filter(|&row| before[row] != after[row]).collect()
    };
    (0..example.source.len() + example.target.len()).map(changed).collect()
}

#[test]
fn no_position_sees_its_future() {
    for (architecture, experts) in ALL {
        let (model, parameters) = build(architecture, json!({ "experts": experts }));
        // Each place in a window of the convolution, and in a block.
        for source in 1..=7 {
            let example = Example { predicts_source: model.predicts_source(), ..example(source, 9) };
            for (at, rows) in reach(&model, &parameters, &example).iter().enumerate() {
                // The row that predicts the token itself is the first that may change, and it must.
                let own = match (model.predicts_source(), at < source) {
                    (true, true) => at.saturating_sub(1),
                    (true, false) => at,
                    (false, _) => at.saturating_sub(source),
                };
                assert_eq!(
                    rows.first(),
                    Some(&own),
                    "{architecture:?}, {experts}: token {at} after a source of {source}"
                );
            }
        }
    }
}

#[test]
fn a_local_layer_sees_its_block_and_a_compressed_one_each_window_once_it_is_over() {
    // The positions that see position 4 or 5 of the source. The one before predicts it.
    let seen_from = |changes: Value, at: usize| {
        let (model, parameters) = build(TDmca, changes);
        reach(&model, &parameters, &Example { predicts_source: true, ..example(10, 2) })[at].split_off(1)
    };
    assert_eq!(seen_from(json!({ "layers": 1 }), 5), [5, 6, 7]);
    assert_eq!(seen_from(json!({ "layers": 2, "block": 1 }), 4), [4, 6, 7, 8, 9, 10, 11]);
    assert_eq!(seen_from(json!({ "layers": 2, "block": 1 }), 6), [6, 9, 10, 11]);
}

#[test]
fn cached_decoding_equals_the_full_pass_while_beams_change_places() {
    for (architecture, experts) in ALL {
        let (model, parameters) = build(architecture, json!({ "experts": experts }));
        for source in [1, 2, 3, 60] {
            let first = example(source, 14);
            let mut second = Example { target: example(0, 14).target, ..first.clone() };
            second.target[..4].copy_from_slice(&first.target[..4]);
            let examples = [first, second];
            let expected = examples.each_ref().map(|example| model.score(&parameters, example).0);
            let tape = Tape::reading(&parameters);
            let mut steps = model.begin(&tape, &examples[0].source);
            // Which example each beam follows.
            let mut beams = vec![0];
            for at in 0..14 {
                let now = if at < 5 { vec![0] } else { vec![at % 2, 1 - at % 2] };
                let next = |&own: &usize| {
                    let before = if at == 0 { Subwords::SEPARATOR } else { examples[own].target[at - 1] };
                    (beams.iter().position(|&beam| beam == own).unwrap_or(0), before)
                };
                let logits = steps.advance(&Vec::from_iter(now.iter().map(next))).unwrap();
                for (logits, &own) in logits.chunks(SUBWORDS).zip(&now) {
                    let loss = logits.iter().map(|x| x.exp()).sum::<f32>().ln()
                        - logits[examples[own].target[at] as usize];
                    assert!(
                        (loss - expected[own][at]).abs() < 1e-3,
                        "{architecture:?}, {experts}, {source}: {at}"
                    );
                }
                beams = now;
            }
        }
    }
}

#[test]
fn a_batchs_loss_is_that_of_its_examples_alone() {
    for (architecture, experts) in ALL {
        let (model, parameters) = build(architecture, json!({ "experts": experts }));
        let examples = [example(5, 7), example(1, 1), example(11, 3)];
        let alone: f32 = examples.iter().flat_map(|example| model.score(&parameters, example).0).sum();
        let together = model.loss(&Tape::reading(&parameters), &examples.each_ref(), 1.0)[0];
        assert!((alone - together).abs() < 1e-3, "{architecture:?}, {experts}: {alone} and {together}");
    }
}

#[test]
fn every_weight_gets_the_right_gradient() {
    for (architecture, experts) in ALL {
        let (model, mut parameters) = build(architecture, json!({ "experts": experts, "dropout": 0.05 }));
        let examples = [example(5, 4), example(2, 3)]
            .map(|own| Example { predicts_source: model.predicts_source(), ..own });
        let faults = gradient_faults(&mut parameters, |tape| model.loss(tape, &examples.each_ref(), 1.0));
        assert_eq!(faults, [""; 0], "{architecture:?}, {experts}");
    }
}

#[test]
fn only_the_chosen_experts_are_computed() {
    let ((model, mut parameters), example) = (build(TDmca, json!({ "experts": 16 })), example(2, 2));
    let (losses, load) = model.score(&parameters, &example);
    assert_eq!(load.0.iter().sum::<u64>(), 2 * 4);
    let mut spoil = |is_chosen: bool| {
        for (expert, _) in load.0.iter().enumerate().filter(|(_, count)| (**count > 0) == is_chosen) {
            let own = parameters
                .tensors
                .iter_mut()
                .filter(|tensor| tensor.name.contains(&format!("experts.{expert}.")));
            own.for_each(|tensor| tensor.values_mut().fill(f32::NAN));
        }
        // Even a gate of 0 would pass these on.
        let tape = Tape::reading(&parameters);
        model.loss(&tape, &[&example], 1.0)[0]
    };
    assert!((spoil(false) - losses.iter().sum::<f32>()).abs() < 1e-4);
    assert!(spoil(true).is_nan());
}

#[test]
fn a_primed_transformer_goes_on_with_a_phrase_of_its_source_before_any_step() {
    const MANY: usize = 300;
    let mut source = Vec::from_iter(3..MANY as u32);
    fastrand::Rng::with_seed(0).shuffle(&mut source);
    let [copied, shuffled] = [1, 2].map(|step| {
        let target = source[10..].iter().step_by(step).take(30).copied().collect();
        Example { source: source[..80].to_vec(), target, predicts_source: false }
    });
    for architecture in [TEd, TD] {
        let gain = |primed: bool| {
            let (mut builder, changes) =
                (Builder::fresh(0), json!({ "width": 96, "heads": 3, "layers": 2, "primed": primed }));
            let model = Article::new(architecture, config(changes), MANY, &mut builder).unwrap();
            model.start_from(&mut builder.parameters, &[]);
            let mean = |example| model.score(&builder.parameters, example).0.iter().sum::<f32>() / 30.0;
            mean(&shuffled) - mean(&copied)
        };
        assert!(
            gain(true) > gain(false).max(0.0) + 0.5,
            "{architecture:?}: {} and {}",
            gain(true),
            gain(false)
        );
    }
}

const TEXT: &str = "The ferry left the quay at noon. The ferry came back at dusk.";

fn subwords() -> Subwords {
    Subwords::train([TEXT; 3].into_iter(), 300).unwrap()
}

#[test]
fn subwords_spell_any_text_and_take_no_marks_from_it() {
    let subwords = subwords();
    let text = "Phà rời bến lúc 12 giờ. 渡轮 🚢\n\nThe <end> of the <separator> ferry.";
    let ids = subwords.target(text, 500).unwrap();
    let (end, rest) = ids.split_last().unwrap();
    assert!(*end == Subwords::END && !rest.contains(&Subwords::END) && !rest.contains(&Subwords::SEPARATOR));
    assert_eq!(subwords.spell(rest).unwrap(), text);
    assert_eq!(subwords.target(text, 9).unwrap(), ids[..9]);
    assert_eq!(subwords.target("The ferry", 9).unwrap().len(), 3);
}

#[test]
fn a_prompt_is_the_title_and_then_exactly_l_tokens() {
    let subwords = subwords();
    let prompt =
        |most| Prompt::new(&subwords, Some("The ferry"), ["The quay", TEXT, "The dusk"], most).unwrap();
    let cut = prompt(6);
    assert_eq!(subwords.spell(&cut.ids).unwrap(), "The ferry\nThe quay\nThe ferry left");
    assert!(cut.ids.len() == 3 + 6 && cut.taken == [8, "The ferry left".len()]);
    assert_eq!(prompt(1000).taken, [8, TEXT.len(), 8]);
}

#[test]
fn a_paragraph_that_is_too_long_is_ranked_as_runs_of_its_sentences() {
    let text = "Rain fell all day. Wind rose at night. Nobody went out. The lighthouse was built of granite. It still stands.";
    let document = Document::new(format!("{text}\n\nGulls nest there."), &Layout::Plain, None).unwrap();
    let rank = |extractor: &str| {
        let extraction = Extraction { extractor: extractor.to_owned(), ..config(json!({})).extraction };
        extraction
            .rank(&[&document], gistr_extract::Context { title: Some("Lighthouse"), ..Default::default() })
            .unwrap()
    };
    let (first, second) = text.split_at(text.find(" The light").unwrap());
    assert_eq!(rank("identity"), [first, second.trim(), "Gulls nest there."]);
    assert_eq!(rank("tfidf")[0], second.trim());
    assert_eq!(rank("sumbasic").len(), 6);
}
