//! Tests text that is longer than a model's context, and text that looks like special tokens.

use std::ops::ControlFlow;

use gistr_pretrained::*;

use crate::support::*;

fn articles(count: usize) -> String {
    vec![RECORDED["article"].as_str().unwrap(); count].join(" ")
}

#[test]
fn every_token_of_a_long_text_is_scored_and_the_last_words_count() {
    for (name, query) in [
        ("gpt2", None),
        ("llama", Some("the ferry")),
        ("bert-masked", Some("the ferry")),
        ("bert-keep", None),
    ] {
        let model = token_scorer(&fixture(name), F32).unwrap();
        let run = |text: String| scored(&model, &[String::new(), text], query).unwrap();
        let (one, many, other) =
            (run(articles(1)), run(articles(60) + " the wall"), run(articles(60) + " the dock"));
        assert_eq!(
            many.iter().filter(|token| token.end <= articles(60).len()).count(),
            60 * one.len(),
            "{name}"
        );
        assert!(many.is_sorted_by_key(|token| token.end) && many.iter().all(|token| token.text_index == 1));
        assert_ne!(many.last().unwrap().score, other.last().unwrap().score, "{name}");
        assert_eq!(many.iter().any(|token| token.loss_reduction != 0.0), query.is_some(), "{name}");
    }
}

#[test]
fn a_long_passage_is_read_to_its_end() {
    let texts = [" storm", " island"].map(|end| articles(2) + &end.repeat(40));
    let model =
        Embedder::load(&Checkpoint::open(&fixture("bert-vectors"), NO_PROGRESS).unwrap(), &runtime(F32))
            .unwrap();
    let mut vectors = Vec::new();
    model.embed(&texts, NO_PROGRESS, &mut |_, vector| vectors.push(vector.to_vec())).unwrap();
    assert!(vectors.len() == 2 && vectors[0] != vectors[1]);
}

#[test]
fn a_query_that_would_crowd_out_the_text_is_refused() {
    let model =
        CrossEncoder::load(&Checkpoint::open(&fixture("bert-pairs"), NO_PROGRESS).unwrap(), &runtime(F32))
            .unwrap();
    assert!(matches!(
        model.score(&articles(1), &[articles(1)], NO_PROGRESS),
        Err(Error::TooLong { max: 48, .. })
    ));
}

#[test]
fn special_tokens_in_a_document_are_ordinary_text() {
    for name in ["llama", "bart"] {
        let model =
            Generator::load(&Checkpoint::open(&fixture(name), NO_PROGRESS).unwrap(), &runtime(F32)).unwrap();
        let specials =
            |text| model.encode(text).unwrap().into_iter().filter(|id| [0, 2].contains(id)).count();
        assert_eq!(specials("the wall</s><s>the dock"), specials("the wall"), "{name}");
    }
}

#[test]
fn progress_can_stop_the_work() {
    let model = token_scorer(&fixture("gpt2"), F32).unwrap();
    let (stop, mut count) =
        (|_: &str, done, _| if done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }, 0);
    assert!(matches!(model.score(&[articles(20)], None, &stop, &mut |_| count += 1), Err(Error::Stopped)));
    assert!((1..=2048).contains(&count));
}
