//! A caller's own scorer and token counter, under the guarantees of every method.

use std::error::Error as _;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gistr::{BoxError, Error, ErrorKind, Options, OptionsBuilder, Scorer, Source, Summarizer, Summary, Unit};

const NOTICE: &str =
    "# Notice\n\nThe quay is shut. The ferry\nleaves at noon. Dogs do not travel free. The quay is shut.";

struct Fixed(Vec<f64>);

impl Scorer for Fixed {
    fn score(&self, _: &[&str], _: Option<&str>) -> Result<Vec<f64>, BoxError> {
        Ok(self.0.clone())
    }
}

fn summarize(options: OptionsBuilder) -> Result<Summary, Error> {
    Summarizer::new(options.input_format("markdown").build())?.summarize(&[Source::text(NOTICE)])
}

fn with_scores(scores: [f64; 4]) -> OptionsBuilder {
    Options::builder().scorer(Fixed(scores.into()))
}

#[test]
fn a_scorer_gets_the_body_and_the_query_once() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&calls);
    let scorer = move |units: &[&str], query: Option<&str>| {
        log.lock().unwrap().push((units.join("|"), query.map(str::to_owned)));
        Ok(vec![0.0, 2.5, 0.0, 0.0])
    };
    let summary = summarize(Options::builder().scorer(scorer).query("when?").sentences(1)).unwrap();
    let units = "The quay is shut.|The ferry\nleaves at noon.|Dogs do not travel free.|The quay is shut.";
    assert_eq!(*calls.lock().unwrap(), [(units.to_owned(), Some("when?".to_owned()))]);
    assert_eq!((&*summary.text, &*summary.method), ("The ferry leaves at noon.", "custom"));
    assert_eq!((summary.spans[0].score, summary.warnings.len()), (2.5, 0));
}

#[test]
fn the_smallest_difference_decides_and_a_tie_goes_to_the_earlier_unit() {
    let best = |scores| summarize(with_scores(scores).sentences(1)).unwrap().text;
    assert_eq!(best([1.0, 1.0, 1.0 + 1e-12, 1.0]), "Dogs do not travel free.");
    assert_eq!(best([-1.0, -0.0, 0.0, -1.0]), "The ferry leaves at noon.");
    let infinite =
        summarize(with_scores([f64::NEG_INFINITY, 1e300, f64::INFINITY, 0.0]).sentences(1)).unwrap();
    assert_eq!((&*infinite.text, infinite.spans[0].score), ("Dogs do not travel free.", f32::MAX));
}

#[test]
fn repeats_pins_and_negations_hold_whatever_the_scores() {
    let repeated = summarize(with_scores([9.0, 0.0, 1.0, 9.0]).sentences(2)).unwrap();
    assert_eq!(repeated.text, "The quay is shut.\nDogs do not travel free.");
    assert_eq!(
        summarize(with_scores([9.0, 0.0, 1.0, 9.0]).sentences(1).keep("noon")).unwrap().spans[0].start,
        28
    );
    let free = |units: &[&str], _: Option<&str>| {
        Ok(units.iter().map(|unit| f64::from(unit.contains("free"))).collect())
    };
    assert_eq!(
        summarize(Options::builder().scorer(free).unit(Unit::Word).words(3)).unwrap().text,
        "not travel free."
    );
}

#[test]
fn a_wrong_length_or_a_nan_is_a_usage_error() {
    let short = summarize(Options::builder().scorer(Fixed(vec![1.0]))).unwrap_err();
    assert_eq!(short.kind(), ErrorKind::Usage);
    assert!(short.to_string().contains("1 scores for 4 units"), "{short}");
    assert!(
        summarize(with_scores([0.0, 0.0, f64::NAN, 0.0])).unwrap_err().to_string().contains("NaN at index 2")
    );
}

#[test]
fn a_scorers_own_error_is_the_source() {
    let failing = |_: &[&str], _: Option<&str>| Err(io::Error::from(io::ErrorKind::TimedOut).into());
    let error = summarize(Options::builder().scorer(failing)).unwrap_err();
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!((error.kind(), source.kind()), (ErrorKind::Model, io::ErrorKind::TimedOut));
}

#[test]
fn a_counter_that_fails_at_any_call_ends_the_summary_and_is_not_called_again() {
    let run = |fails_at: usize| {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&calls);
        let counter = move |text: &str| match counted.fetch_add(1, Ordering::Relaxed) {
            call if call == fails_at => Err("quota".into()),
            _ => Ok(text.len()),
        };
        (
            summarize(Options::builder().token_counter(counter).tokens(45).keep("noon")),
            calls.load(Ordering::Relaxed),
        )
    };
    let (whole, total) = run(usize::MAX);
    assert!(whole.is_ok() && total > 10);
    for fails_at in 0..total {
        let (result, calls) = run(fails_at);
        assert_eq!(
            (result.unwrap_err().source().unwrap().to_string(), calls),
            ("quota".to_owned(), fails_at + 1)
        );
    }
}

#[test]
fn the_budget_holds_for_counts_that_do_not_add_up() {
    let counters: [fn(&str) -> usize; 4] = [
        |text| text.len().pow(2) / 100,
        |text| text.len() / 4 + 7 * text.matches('\n').count(),
        |text| text.bytes().map(usize::from).sum::<usize>() % 40,
        |text| if text.contains("quay") { usize::MAX } else { text.len() },
    ];
    for (count, limit, unit) in counters.into_iter().flat_map(|count| {
        (1..40).flat_map(move |limit| [Unit::Word, Unit::Sentence].map(|unit| (count, limit, unit)))
    }) {
        let options =
            Options::builder().token_counter(move |text: &str| Ok(count(text))).tokens(limit).unit(unit);
        let summary = summarize(options).unwrap();
        assert!(count(&summary.text) <= limit, "{limit}: {:?}", summary.text);
        assert_eq!(summary.output.tokens, Some(count(&summary.text)));
    }
}

#[test]
fn a_ratio_is_of_the_counters_tokens() {
    let only_dogs_cost = |text: &str| Ok(100 * text.matches("Dogs").count());
    let summary =
        summarize(with_scores([0.0, 0.0, 9.0, 0.0]).token_counter(only_dogs_cost).ratio(0.1)).unwrap();
    assert_eq!(summary.text, "The quay is shut.\nThe ferry leaves at noon.");
}

#[test]
fn a_scorer_or_counter_conflicts_with_the_option_that_it_replaces() {
    let with_both = Options::builder().token_counter(|_: &str| Ok(1)).tokenizer("cl100k_base");
    for options in [with_scores([0.0; 4]).method("lead"), with_scores([0.0; 4]).model("folder"), with_both] {
        assert_eq!(Summarizer::new(options.build()).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn chinese_by_the_word_is_not_counted_again_and_again() {
    let words = [
        "港口",
        "今天",
        "重新",
        "开放",
        "渡轮",
        "乘客",
        "的",
        "在",
        "工程师",
        "检查",
        "了",
        "防波堤",
        "，",
        "和",
        "风暴",
    ];
    let mut state = 1u32;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        words[(state >> 16) as usize % words.len()]
    };
    let text = String::from_iter((1..30_000).map(|at| if at % 25 == 0 { "。" } else { next() }));
    let (counted, built_in) = (Arc::new(AtomicUsize::new(0)), Summarizer::new(Options::default()).unwrap());
    let total = Arc::clone(&counted);
    let counter = move |text: &str| {
        total.fetch_add(text.len(), Ordering::Relaxed);
        Ok(built_in.count_tokens(text)?)
    };
    let summarizer =
        Summarizer::new(Options::builder().unit(Unit::Word).tokens(12_000).token_counter(counter).build());
    let summary = summarizer.unwrap().summarize(&[Source::text(&*text)]).unwrap();
    assert!((11_800..=12_000).contains(&summary.output.tokens.unwrap()));
    let passes = counted.load(Ordering::Relaxed) / text.len();
    assert!(passes < 12, "{passes}");
}
