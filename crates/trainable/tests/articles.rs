//! The article models of Liu et al. 2018: they are causal, cached decoding equals the full forward pass, and
//! their gradients are right.

use gistr_autograd::{Parameters, Tape, gradcheck};
use gistr_pretrained::IncrementalDecoder;
use gistr_text::{Document, Layout};
use gistr_trainable::Architecture::{self, Seq2seqAtt, TD, TDmca, TEd};
use gistr_trainable::architectures::seq2seq::{Config, Example};
use gistr_trainable::articles::{ArticleNetwork, Extraction, Prompt, SubwordTokenizer};
use gistr_trainable::{Builder, Objective};
use serde::Deserialize;
use serde_json::{Value, json};

const VOCAB_SIZE: usize = 20;
/// Each architecture to test, with its number of experts.
const ALL: [(Architecture, usize); 6] =
    [(Seq2seqAtt, 0), (TEd, 0), (TEd, 3), (TD, 0), (TDmca, 0), (TDmca, 3)];

fn config(overrides: Value) -> Config {
    let mut settings = json!({
        "extractor": "tfidf", "input_tokens": 10, "corpus": "combined", "passage_words": 12, "subwords": 300,
        "width": 12, "inner": 10, "layers": 3, "heads": 2, "dropout": 0.0, "longest_target": 50, "primed": true, "subword_pace": 1.0,
        "chosen": 2, "balance": 0.1, "block": 4, "stride": 3,
    });
    settings.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    Config::deserialize(settings).unwrap()
}

/// Builds a model and adds noise to every parameter, because some are initialized to 0 or to equal values.
fn build(architecture: Architecture, overrides: Value) -> (ArticleNetwork, Parameters) {
    let (mut builder, mut rng) = (Builder::from_seed(0), fastrand::Rng::with_seed(1));
    let model = ArticleNetwork::new(architecture, config(overrides), VOCAB_SIZE, &mut builder).unwrap();
    let values = builder.parameters.tensors.iter_mut().flat_map(|tensor| tensor.values_mut());
    values.for_each(|value| *value += 0.4 * (rng.f32() - 0.5));
    (model, builder.parameters)
}

fn example(source: usize, target: usize) -> Example {
    let mut rng = fastrand::Rng::with_seed((source * 100 + target) as u64);
    let mut ids = |count| Vec::from_iter((0..count).map(|_| rng.u32(3..VOCAB_SIZE as u32 - 1)));
    Example { source: ids(source), target: ids(target), predicts_source: false }
}

/// For each source and target token, returns the predictions whose loss changes when that token does.
fn affected_predictions(
    model: &ArticleNetwork,
    parameters: &Parameters,
    example: &Example,
) -> Vec<Vec<usize>> {
    let before = model.score(parameters, example).0;
    let changed = |position: usize| {
        let mut other = example.clone();
        *other.source.iter_mut().chain(&mut other.target).nth(position).unwrap() = VOCAB_SIZE as u32 - 1;
        let after = model.score(parameters, &other).0;
        (0..before.len()).filter(|&row| before[row] != after[row]).collect()
    };
    (0..example.source.len() + example.target.len()).map(changed).collect()
}

#[test]
fn every_model_is_causal() {
    for (architecture, experts) in ALL {
        let (model, parameters) = build(architecture, json!({ "experts": experts }));
        // These lengths cover every offset within a convolution window and within a block.
        for source in 1..=7 {
            let example = Example { predicts_source: model.predicts_source(), ..example(source, 9) };
            for (position, rows) in affected_predictions(&model, &parameters, &example).iter().enumerate() {
                // The first loss to change must be the one that predicts the token itself.
                let first_affected = match (model.predicts_source(), position < source) {
                    (true, true) => position.saturating_sub(1),
                    (true, false) => position,
                    (false, _) => position.saturating_sub(source),
                };
                assert_eq!(
                    rows.first(),
                    Some(&first_affected),
                    "{architecture:?}, {experts}: token {position} after a source of {source}"
                );
            }
        }
    }
}

#[test]
fn local_attention_sees_its_block_and_compressed_attention_sees_completed_windows() {
    // Returns the positions that attend to a source position. The first affected row only predicts it, so it
    // is dropped.
    let visible_from = |overrides: Value, position: usize| {
        let (model, parameters) = build(TDmca, overrides);
        affected_predictions(&model, &parameters, &Example { predicts_source: true, ..example(10, 2) })
            [position]
            .split_off(1)
    };
    assert_eq!(visible_from(json!({ "layers": 1 }), 5), [5, 6, 7]);
    assert_eq!(visible_from(json!({ "layers": 2, "block": 1 }), 4), [4, 6, 7, 8, 9, 10, 11]);
    assert_eq!(visible_from(json!({ "layers": 2, "block": 1 }), 6), [6, 9, 10, 11]);
}

#[test]
fn cached_decoding_equals_the_full_forward_pass_while_beams_are_reordered() {
    for (architecture, experts) in ALL {
        let (model, parameters) = build(architecture, json!({ "experts": experts }));
        for source in [1, 2, 3, 60] {
            let first = example(source, 14);
            let mut second = Example { target: example(0, 14).target, ..first.clone() };
            second.target[..4].copy_from_slice(&first.target[..4]);
            let examples = [first, second];
            let expected = examples.each_ref().map(|example| model.score(&parameters, example).0);
            let tape = Tape::inference(&parameters);
            let mut steps = model.prefill(&tape, &examples[0].source);
            // This holds the index of the example that each beam follows.
            let mut beams = vec![0];
            for position in 0..14 {
                let next_beams = if position < 5 { vec![0] } else { vec![position % 2, 1 - position % 2] };
                let next = |&followed: &usize| {
                    let before = if position == 0 {
                        SubwordTokenizer::SEPARATOR
                    } else {
                        examples[followed].target[position - 1]
                    };
                    (beams.iter().position(|&beam| beam == followed).unwrap_or(0), before)
                };
                let logits = steps.step(&Vec::from_iter(next_beams.iter().map(next))).unwrap();
                for (logits, &followed) in logits.chunks(VOCAB_SIZE).zip(&next_beams) {
                    let loss = logits.iter().map(|x| x.exp()).sum::<f32>().ln()
                        - logits[examples[followed].target[position] as usize];
                    assert!(
                        (loss - expected[followed][position]).abs() < 1e-3,
                        "{architecture:?}, {experts}, {source}: {position}"
                    );
                }
                beams = next_beams;
            }
        }
    }
}

#[test]
fn batching_does_not_change_the_loss() {
    for (architecture, experts) in ALL {
        let (model, parameters) = build(architecture, json!({ "experts": experts }));
        let examples = [example(5, 7), example(1, 1), example(11, 3)];
        let unbatched: f32 = examples.iter().flat_map(|example| model.score(&parameters, example).0).sum();
        let batched = model.loss(&Tape::inference(&parameters), &examples.each_ref(), 1.0)[0];
        assert!((unbatched - batched).abs() < 1e-3, "{architecture:?}, {experts}: {unbatched} and {batched}");
    }
}

#[test]
fn every_weight_gets_the_right_gradient() {
    for (architecture, experts) in ALL {
        let (model, mut parameters) = build(architecture, json!({ "experts": experts, "dropout": 0.05 }));
        let examples = [example(5, 4), example(2, 3)]
            .map(|example| Example { predicts_source: model.predicts_source(), ..example });
        let faults = gradcheck(&mut parameters, |tape| model.loss(tape, &examples.each_ref(), 1.0));
        assert_eq!(faults, [""; 0], "{architecture:?}, {experts}");
    }
}

#[test]
fn only_the_chosen_experts_are_computed() {
    let ((model, mut parameters), example) = (build(TDmca, json!({ "experts": 16 })), example(2, 2));
    let (losses, load) = model.score(&parameters, &example);
    assert_eq!(load.0.iter().sum::<u64>(), 2 * 4);
    let mut poison_experts = |is_chosen: bool| {
        for (expert, _) in load.0.iter().enumerate().filter(|(_, count)| (**count > 0) == is_chosen) {
            let tensors = parameters
                .tensors
                .iter_mut()
                .filter(|tensor| tensor.name.contains(&format!("experts.{expert}.")));
            tensors.for_each(|tensor| tensor.values_mut().fill(f32::NAN));
        }
        // A computed expert would propagate the NaN even with a gate of 0.
        let tape = Tape::inference(&parameters);
        model.loss(&tape, &[&example], 1.0)[0]
    };
    assert!((poison_experts(false) - losses.iter().sum::<f32>()).abs() < 1e-4);
    assert!(poison_experts(true).is_nan());
}

#[test]
fn induction_init_continues_a_phrase_of_the_source_before_any_training() {
    const LARGE_VOCAB_SIZE: usize = 300;
    let mut source = Vec::from_iter(3..LARGE_VOCAB_SIZE as u32);
    fastrand::Rng::with_seed(0).shuffle(&mut source);
    let [copied, shuffled] = [1, 2].map(|step| {
        let target = source[10..].iter().step_by(step).take(30).copied().collect();
        Example { source: source[..80].to_vec(), target, predicts_source: false }
    });
    for architecture in [TEd, TD] {
        let gain = |primed: bool| {
            let (mut builder, overrides) =
                (Builder::from_seed(0), json!({ "width": 96, "heads": 3, "layers": 2, "primed": primed }));
            let model =
                ArticleNetwork::new(architecture, config(overrides), LARGE_VOCAB_SIZE, &mut builder).unwrap();
            model.init_parameters(&mut builder.parameters, &mut std::iter::empty());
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

fn tokenizer() -> SubwordTokenizer {
    SubwordTokenizer::train([TEXT; 3].into_iter(), 300).unwrap()
}

#[test]
fn the_tokenizer_round_trips_any_text_and_ignores_special_tokens_in_it() {
    let tokenizer = tokenizer();
    let text = "Phà rời bến lúc 12 giờ. 渡轮 🚢\n\nThe <end> of the <separator> ferry.";
    let ids = tokenizer.encode_target(text, 500).unwrap();
    let (end, rest) = ids.split_last().unwrap();
    assert!(
        *end == SubwordTokenizer::END
            && !rest.contains(&SubwordTokenizer::END)
            && !rest.contains(&SubwordTokenizer::SEPARATOR)
    );
    assert_eq!(tokenizer.decode(rest).unwrap(), text);
    assert_eq!(tokenizer.encode_target(text, 9).unwrap(), ids[..9]);
    assert_eq!(tokenizer.encode_target("The ferry", 9).unwrap().len(), 3);
}

#[test]
fn a_prompt_is_the_title_and_then_exactly_l_tokens() {
    let tokenizer = tokenizer();
    let prompt = |max_tokens| {
        Prompt::new(&tokenizer, Some("The ferry"), ["The quay", TEXT, "The dusk"], max_tokens).unwrap()
    };
    let truncated = prompt(6);
    assert_eq!(tokenizer.decode(&truncated.ids).unwrap(), "The ferry\nThe quay\nThe ferry left");
    assert!(truncated.ids.len() == 3 + 6 && truncated.passage_bytes == [8, "The ferry left".len()]);
    assert_eq!(prompt(1000).passage_bytes, [8, TEXT.len(), 8]);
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
