//! The builder, a request's budget, typed warnings and errors.

use std::error::Error as _;
use std::panic::{RefUnwindSafe, UnwindSafe};

use gistr::{
    Budget, Document, Error, ErrorKind, Options, Request, Source, Summarizer, Summary, Unit, WarningKind,
};
use serde_json::json;

const SAMPLE: &str = include_str!("../../../../samples/harbour.md");

fn summarizer(options: serde_json::Value) -> Summarizer {
    Summarizer::new(serde_json::from_value(options).unwrap()).unwrap()
}

#[test]
fn the_released_types_keep_their_traits() {
    fn shared<T: Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    fn exact<T: Eq>() {}
    let _ = (shared::<Options>, shared::<Request>, shared::<Error>, shared::<Summary>, shared::<Document>);
    let _ = (exact::<Request>, exact::<Error>);
    let summary = summarizer(json!({"keep": ["zeppelin"]})).summarize(&[Source::text(SAMPLE)]).unwrap();
    assert_eq!(serde_json::from_str::<Summary>(&serde_json::to_string(&summary).unwrap()).unwrap(), summary);
}

#[test]
fn the_builder_sets_the_fields_of_the_same_names() {
    let built =
        Options::builder().words(9).unit(Unit::Word).query("why").keep("a").keep("b").cite(true).idf("c");
    let keys =
        json!({"words": 9, "unit": "word", "query": "why", "keep": ["a", "b"], "cite": true, "idf": "c"});
    assert_eq!(built.build(), serde_json::from_value(keys).unwrap());
}

#[test]
fn a_requests_budget_gives_what_a_summarizer_with_that_budget_gives() {
    let budgets = [
        (Budget::sentences(4), json!({"sentences": 4})),
        (Budget::paragraphs(1), json!({"paragraphs": 1})),
        (Budget::tokens(40), json!({"tokens": 40})),
        (Budget::ratio(0.5), json!({"ratio": 0.5})),
        (
            Budget::words(90).and(Budget::chars(300)).and(Budget::words(70)),
            json!({"words": 70, "chars": 300}),
        ),
    ];
    for options_json in [json!({}), json!({"tokens": 5}), json!({"paragraphs": 2})] {
        let base = summarizer(options_json);
        let documents = [base.read(Source::text(SAMPLE)).unwrap()];
        for (budget, options) in &budgets {
            let summary = base.summarize_documents(&documents, &Request::default().with_budget(*budget));
            assert_eq!(summary, summarizer(options.clone()).summarize(&[Source::text(SAMPLE)]), "{options}");
        }
        for invalid in
            [Budget::words(0), Budget::ratio(f64::NAN), Budget::ratio(f64::NAN).and(Budget::ratio(0.5))]
        {
            let error =
                base.summarize_documents(&documents, &Request::default().with_budget(invalid)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Usage);
        }
    }
}

#[test]
fn each_warning_has_a_kind_beside_its_string() {
    let options = json!({"method": "lead", "query": "why", "keep": ["--words"], "chars": 1, "pages": "2"});
    let summary = summarizer(options).summarize(&[Source::bytes("Closed today.")]).unwrap();
    let typed = summary.typed_warnings();
    assert_eq!(
        Vec::from_iter(typed.iter().map(|warning| (warning.kind(), warning.options()))),
        [
            (WarningKind::Reading, vec!["pages"]),
            (WarningKind::UnmatchedKeep, vec!["keep"]),
            (WarningKind::NothingFits, vec![]),
            (WarningKind::UnusedOption, vec!["query"]),
        ]
    );
    assert_eq!(Vec::from_iter(typed.iter().map(ToString::to_string)), summary.warnings);
    assert_eq!(typed[1].message_with(str::to_uppercase), "KEEP '--words' matches nothing");
}

#[test]
fn an_error_has_its_source_and_names_options_by_key() {
    let small = summarizer(json!({"max_size": 4}));
    let missing = small.read(Source::file("no such file")).unwrap_err();
    let source = missing.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(source.kind(), std::io::ErrorKind::NotFound);
    let large = small.read(Source::bytes(SAMPLE).with_name("a --words b")).unwrap_err();
    assert_eq!(large.options(), ["max_size"]);
    assert_eq!(
        large.message_with(|key| format!("<{key}>")),
        "a --words b: larger than the limit of 4 bytes for a document; raise it with <max_size>"
    );
}
