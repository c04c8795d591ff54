//! Scores, against `rouge-score`'s frozen outputs and against examples worked out on paper.

use gistr_rouge::{Config, Limit, Metric, Score, Scorer};
use serde::Deserialize;

/// A line of the fixture that `scripts/rouge_fixture.py` writes.
#[derive(Deserialize)]
struct Case {
    candidate: String,
    references: Vec<String>,
    stem: bool,
    tokens: String,
    scores: std::collections::BTreeMap<String, [f64; 3]>,
}

fn score(metric: Metric, candidate: &str, reference: &str) -> Score {
    Scorer::new(Config { metrics: vec![metric], ..Config::default() }).score(candidate, &[reference])[0]
}

#[test]
fn scores_and_tokens_equal_rouge_scores() {
    for line in include_str!("fixtures/rouge_score.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let all_ascii = case.candidate.is_ascii() && case.references.iter().all(|text| text.is_ascii());
        for ascii in [true, !all_ascii] {
            let metrics = case.scores.keys().map(|name| name.parse().unwrap()).collect();
            let scorer = Scorer::new(Config { stem: case.stem, ascii, metrics, ..Config::default() });
            assert_eq!(scorer.tokens(&case.candidate).join(" "), case.tokens);
            for (ours, (name, theirs)) in
                scorer.score(&case.candidate, &case.references).iter().zip(&case.scores)
            {
                for (ours, theirs) in [ours.precision, ours.recall, ours.f1].iter().zip(theirs) {
                    assert!(
                        (ours - theirs).abs() < 1e-6,
                        "{name}: {ours} for {theirs} on {:?}",
                        case.candidate
                    );
                }
            }
        }
    }
}

#[test]
fn swapping_lines_halves_l_and_leaves_lsum() {
    let (text, swapped) = ("red fox ran\nblue owl slept", "blue owl slept\nred fox ran");
    assert_eq!(score(Metric::L, text, swapped).f1, 0.5);
    assert_eq!(score(Metric::Lsum, text, swapped).f1, 1.0);
}

#[test]
fn text_in_any_script_matches_itself() {
    for text in ["Η γάτα κοιμάται", "кошка спит", "القطة نائمة", "猫在睡觉", "แมวนอนหลับ", "बिल्ली सोती है"]
    {
        assert!(Scorer::default().score(text, &[text]).iter().all(|score| score.f1 == 1.0), "{text}");
    }
    assert_eq!(score(Metric::N(1), "má", "mà").f1, 0.0);
}

#[test]
fn su4_pairs_tokens_with_at_most_four_between_them() {
    // Seven tokens make 7 unigrams and 20 pairs: all 21 but the first with the last.
    let near = score(Metric::Su4, "a f", "a b c d e f g");
    assert_eq!((near.precision, near.recall), (1.0, 3.0 / 27.0));
    let far = score(Metric::Su4, "a g", "a b c d e f g");
    assert_eq!((far.precision, far.recall), (2.0 / 3.0, 2.0 / 27.0));
}

#[test]
fn a_limit_cuts_the_candidate_only() {
    let recall = |limit, text| {
        Scorer::new(Config { limit: Some(limit), ..Config::default() }).score(text, &["café au lait chaud"])
            [0]
        .recall
    };
    assert_eq!(recall(Limit::Words(3), "café au lait chaud"), 0.75);
    assert_eq!(recall(Limit::Bytes(8), "café au lait chaud"), 0.5);
    assert_eq!(recall(Limit::Bytes(8), "cafe\u{301} au lait chaud"), 0.5);
}

#[test]
fn nothing_to_compare_scores_zero() {
    assert_eq!(Scorer::default().score("kite", &[""; 0]), [Score::default(); 4]);
    for metric in [Metric::N(0), Metric::N(usize::MAX)] {
        assert_eq!(score(metric, "kite", "kite"), Score::default());
    }
}

#[test]
fn the_signature_names_every_setting_that_moves_a_score() {
    let config = Config { stem: true, ascii: true, limit: Some(Limit::Bytes(75)), ..Config::default() };
    assert_eq!(Scorer::new(config).signature(), "gistr-rouge:1|tok:ascii|stem:porter|limit:75b|refs:best-f1");
    assert_eq!(Scorer::default().signature(), "gistr-rouge:1|tok:unicode|stem:no|limit:no|refs:best-f1");
}

/// The fixture is from `scripts/rouge_perl_fixture.py`.
#[test]
fn the_perl_mode_equals_the_perl_script_at_each_limit() {
    for line in include_str!("fixtures/perl.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let size = |unit: &str| case[unit].as_u64().map(|size| size as usize);
        let limit = size("bytes").map(Limit::Bytes).or(size("words").map(Limit::Words));
        let references = Vec::<String>::deserialize(&case["references"]).unwrap();
        for name in ["1", "2", "L", "SU4"] {
            let scorer = Scorer::new(Config {
                perl: true,
                limit,
                metrics: vec![name.parse().unwrap()],
                ..Config::default()
            });
            let ours = scorer.score(case["candidate"].as_str().unwrap(), &references)[0];
            let theirs = <[f64; 3]>::deserialize(&case["scores"][name]).unwrap();
            let is_equal =
                [ours.precision, ours.recall, ours.f1].iter().zip(theirs).all(|(a, b)| (a - b).abs() < 2e-5);
            assert!(is_equal, "{name}: {ours:?} for {line}");
        }
    }
}

#[test]
fn a_limit_cuts_the_references_only_if_asked() {
    for (limit_references, recall, signature) in
        [(false, 0.5, "2w|refs:best-f1"), (true, 1.0, "2w|refs:limited,best-f1")]
    {
        let scorer =
            Scorer::new(Config { limit: Some(Limit::Words(2)), limit_references, ..Config::default() });
        assert_eq!(scorer.score("red fox slept", &["red fox ran off"])[0].recall, recall);
        assert!(scorer.signature().ends_with(signature));
    }
}
