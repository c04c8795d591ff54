//! Answering a query by its meaning, and knowing when nothing matches.

use gistr::{
    Document, ErrorKind, Options, OptionsBuilder, Request, Source, Summarizer, Summary, Unit, WarningKind,
};

const FERRY: &str = "The crossing takes ninety minutes. Lorries over 12 tonnes cannot board. Dogs travel free on the upper deck. \
    Unused tickets are refunded within ten days. The cafe is closed on Mondays. Wheelchair users should use the north ramp. \
    Sailings are cancelled when the wind passes 40 knots.";
const OFF_TOPIC: &str = "kafka consumer lag";

fn ask(text: &str, query: &str, options: OptionsBuilder) -> Summary {
    Summarizer::new(options.query(query).build()).unwrap().summarize(&[Source::text(text)]).unwrap()
}

fn kinds(summary: &Summary) -> Vec<WarningKind> {
    summary.typed_warnings().iter().map(|warning| warning.kind()).collect()
}

/// Sentences that all differ, and have nothing to do with a ferry.
fn filler(count: usize) -> String {
    let things = ["crates", "barrels", "pallets", "ropes", "planks", "sacks", "drums"];
    let sentence =
        |n: usize| format!("The night crew stacked {} {} in shed {n}.\n\n", n % 90 + 2, things[n % 7]);
    (0..count).map(sentence).collect()
}

#[test]
fn a_query_in_other_words_finds_its_answer() {
    let questions = [
        ("may I bring my puppy?", "Dogs"),
        ("are trucks allowed?", "Lorries"),
        ("can I get my money back?", "Unused"),
        ("how long is the trip?", "The crossing"),
    ];
    for (query, start) in questions {
        let summary = ask(FERRY, query, Options::builder().sentences(1));
        assert!(summary.text.starts_with(start) && summary.warnings.is_empty(), "{query}: {summary:?}");
    }
}

#[test]
fn a_long_input_is_shortlisted_by_word_vectors() {
    let text = format!(
        "{}Dogs travel free on the upper deck.\n\n{}",
        filler(2000),
        filler(4000).replace("night", "day")
    );
    for method in ["auto", "quick"] {
        let summary = ask(&text, "is my puppy welcome?", Options::builder().sentences(1).method(method));
        assert!(summary.text.starts_with("Dogs"), "{method}: {}", summary.text);
    }
}

#[test]
fn an_unrelated_query_has_little_relevance_and_a_warning() {
    for method in ["auto", "quick"] {
        let [on, off] = ["is the cafe open on Mondays?", OFF_TOPIC]
            .map(|query| ask(FERRY, query, Options::builder().words(20).method(method)));
        assert!(on.relevance > Some(0.6) && off.relevance < Some(0.2), "{method}: {on:?} {off:?}");
        assert_eq!((kinds(&on), kinds(&off)), (vec![], vec![WarningKind::NoMatch]));
        assert!(on.spans.iter().all(|span| span.relevance > Some(0.0) && span.relevance <= on.relevance));
    }
    let without_query =
        Summarizer::new(Options::default()).unwrap().summarize(&[Source::text(FERRY)]).unwrap();
    assert!(without_query.relevance.is_none() && without_query.spans[0].relevance.is_none());
    assert_eq!(ask("", OFF_TOPIC, Options::builder()).relevance, Some(0.0));
}

#[test]
fn min_relevance_holds_for_every_method_and_unit_even_if_all_would_fit() {
    let methods =
        gistr::methods().into_iter().filter(|method| !method.needs_model && !method.needs_reference);
    for (method, unit) in methods.flat_map(|method| method.units.iter().map(move |&unit| (method.name, unit)))
    {
        let options = || Options::builder().method(method).unit(unit).ratio(1.0).min_relevance(0.3);
        let text = FERRY.replace(". ", ".\n\n");
        let (on, off) =
            (ask(&text, "is the cafe open on Mondays?", options()), ask(&text, OFF_TOPIC, options()));
        assert_eq!(on.text, "The cafe is closed on Mondays.", "{method} {unit:?}");
        assert!(off.text.is_empty() && !kinds(&off).contains(&WarningKind::NothingFits), "{method} {unit:?}");
    }
}

#[test]
fn min_relevance_leaves_pins_and_gap_marks_alone_and_is_checked() {
    let options = Options::builder().min_relevance(0.3).keep("ninety").gap("[...]").ratio(1.0);
    let expected = "The crossing takes ninety minutes.\n[...] The cafe is closed on Mondays. [...]";
    assert_eq!(ask(FERRY, "is the cafe open on Mondays?", options).text, expected);
    for wrong in [-0.1, 1.5, f32::NAN] {
        assert_eq!(
            Summarizer::new(Options::builder().min_relevance(wrong).build()).unwrap_err().kind(),
            ErrorKind::Usage
        );
    }
    let unasked = Summarizer::new(Options::builder().min_relevance(0.5).build()).unwrap();
    assert_eq!(kinds(&unasked.summarize(&[Source::text(FERRY)]).unwrap()), [WarningKind::UnusedOption]);
}

#[test]
fn without_a_budget_a_query_gets_its_answer_and_what_that_refers_to() {
    assert_eq!(
        ask(FERRY, "is the cafe open on Mondays?", Options::builder()).text,
        "The cafe is closed on Mondays."
    );
    let text = format!("{FERRY} Ms Voss is the captain. She has twenty years of experience at sea.");
    let expected = "Ms Voss is the captain.\nShe has twenty years of experience at sea.";
    assert_eq!(ask(&text, "how many years of experience at sea?", Options::builder()).text, expected);
    assert_eq!(ask(FERRY, OFF_TOPIC, Options::builder()).spans.len(), 1);
    assert_eq!(ask(FERRY, OFF_TOPIC, Options::builder().words(500)).spans.len(), 7);
    assert!(
        !ask(FERRY, "is the cafe open on Mondays?", Options::builder().unit(Unit::Word))
            .text
            .contains("Dogs")
    );
}

#[test]
fn a_budget_goes_to_the_passage_around_the_answer_first() {
    let passage =
        "Unused tickets are refunded within ten days. Fill in the green form. Hand it to the purser.";
    let text = format!("{}{passage}\n\n{}", filler(30), filler(30).replace("night", "day"));
    let summary = ask(&text, "are unused tickets refunded?", Options::builder().sentences(3));
    assert_eq!(summary.text, passage.replace(". ", ".\n"));
}

#[test]
fn another_language_is_matched_by_its_words() {
    let text = "Die Überfahrt dauert neunzig Minuten. Hunde reisen kostenlos auf dem Oberdeck. Das Café ist montags geschlossen.";
    let [auto, quick] = ["auto", "quick"].map(|method| {
        ask(text, "Reisen Hunde kostenlos?", Options::builder().sentences(1).method(method).lang("de"))
    });
    assert!(auto.text.starts_with("Hunde") && auto.relevance > Some(0.5), "{auto:?}");
    assert_eq!(auto.spans, quick.spans);
}

#[test]
fn a_document_is_encoded_once_and_only_for_a_query_to_auto() {
    let encoded = |document: &Document| {
        let debug = format!("{document:?}");
        debug.split("encoded: ").nth(1).unwrap().split(' ').next().unwrap().parse::<usize>().unwrap()
    };
    let [auto, quick] =
        ["auto", "quick"].map(|method| Summarizer::new(Options::builder().method(method).build()).unwrap());
    let documents = [auto.read(Source::text(FERRY)).unwrap()];
    auto.summarize_documents(&documents, &Request::default()).unwrap();
    quick.summarize_documents(&documents, &Request::default().with_query("dogs?")).unwrap();
    assert_eq!(encoded(&documents[0]), 0);
    for query in ["may I bring my puppy?", "are trucks allowed?"] {
        let summary = auto.summarize_documents(&documents, &Request::default().with_query(query)).unwrap();
        assert_eq!((encoded(&documents[0]), summary), (7, ask(FERRY, query, Options::builder())));
    }
}

#[test]
fn an_answer_that_the_input_repeats_is_printed_once() {
    let text = format!("{FERRY}\n\n{FERRY}");
    for options in [Options::builder(), Options::builder().min_relevance(0.1).words(500)] {
        assert_eq!(ask(&text, "is the cafe open on Mondays?", options).text.matches("cafe").count(), 1);
    }
}

#[test]
fn an_answer_too_long_to_print_gives_way_to_the_next_best() {
    let code = "configure the frobnicator timeout\n".repeat(20);
    let text = format!("{FERRY}\n\n```\n{code}```\n");
    let summary =
        ask(&text, "configure the frobnicator timeout", Options::builder().input_format("markdown"));
    assert!(!summary.text.is_empty() && !summary.text.contains("frobnicator"), "{summary:?}");
}

#[test]
fn a_query_that_asks_two_things_gets_both_answers() {
    let summary = ask(FERRY, "is the cafe closed on Mondays, and how long is the trip?", Options::builder());
    assert_eq!(summary.text, "The crossing takes ninety minutes.\nThe cafe is closed on Mondays.");
}

#[test]
fn without_a_budget_many_equally_good_answers_give_only_a_few() {
    let summary = ask(&filler(300), "what did the night crew stack?", Options::builder());
    assert!((1..=3).contains(&summary.spans.len()), "{}", summary.text);
}

const LONG_OPENING: &str = "The harbour board, which met on a wet Monday in the back room of the old customs house, \
    spent most of its evening on the new slipway at the north end of the quay.";

#[test]
fn an_answer_that_names_its_subject_comes_alone_only_if_it_must() {
    let text = format!("{LONG_OPENING} This slipway costs 40 euros a day. The cafe is closed on Mondays.");
    let query = "how much does the slipway cost a day?";
    assert_eq!(ask(&text, query, Options::builder().words(9)).text, "This slipway costs 40 euros a day.");
    assert!(ask(&text, query, Options::builder().words(42)).text.starts_with(LONG_OPENING));
}

#[test]
fn a_warning_says_when_the_answer_does_not_fit() {
    for opening in ["It costs", "This costs"] {
        let text = format!("{LONG_OPENING} {opening} 40 euros a day. The cafe is closed on Mondays.");
        let query = "how many euros does it cost a day?";
        let tight = ask(&text, query, Options::builder().words(9));
        assert!(!tight.text.contains("40 euros"), "{tight:?}");
        assert_eq!(kinds(&tight), [WarningKind::AnswerLeftOut]);
        let roomy = ask(&text, query, Options::builder().words(42));
        assert!(roomy.text.contains("40 euros") && roomy.warnings.is_empty(), "{roomy:?}");
    }
}

#[test]
fn a_later_that_does_not_free_a_pronoun_from_its_antecedent() {
    let text =
        format!("{LONG_OPENING} He says that mooring costs 40 euros a day. The cafe is closed on Mondays.");
    let tight = ask(&text, "how many euros does mooring cost a day?", Options::builder().words(9));
    assert!(!tight.text.contains("40 euros"), "{tight:?}");
}

#[test]
fn an_unrelated_second_file_does_not_weaken_the_answer_in_a_long_one() {
    let sources = [Source::text(filler(120) + FERRY), Source::text("Minutes of the chess club.")];
    let options = Options::builder().query("can I get my money back for a ticket?").sentences(1);
    let summarizer = Summarizer::new(options.build()).unwrap();
    let [alone, together] =
        [1, 2].map(|count| summarizer.summarize(&sources[..count]).unwrap().spans.remove(0));
    assert!(together.text.contains("refunded"));
    assert!((alone.relevance.unwrap() - together.relevance.unwrap()).abs() < 0.03, "{alone:?} {together:?}");
}
