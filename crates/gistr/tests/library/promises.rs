//! Property tests of the library's guarantees, over seeded arbitrary text and options.

use std::collections::HashSet;

use gistr::{Options, Order, Request, Source, Summarizer, Summary, Unit};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const PIECES: &[&str] = &[
    "The dam held.",
    "the  DAM held.",
    "Roads shut at 5 p.m. today.",
    "He left!",
    "Do not open the valve above 40 bar.",
    "storm",
    "ferry",
    "not",
    "12,480.75 euros",
    "https://example.org/a.b?c=1",
    "`ls -l`",
    "[a map](b.md)",
    "{\"a\": [1, 2]}",
    "水温是21.5度。",
    "明天不下雨",
    "แมวกินปลา",
    "👩‍👩‍👧",
    "e\u{301}",
    "»Nein.«",
    "مرحبا؟",
    " ",
    " ",
    " ",
    " ",
    ". ",
    ", ",
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "\u{A0}",
    "\u{2028}",
    "\n# Costs\n",
    "\n- ",
    "\n1. ",
    "\n| a | b |\n",
    "\n```\nx = 1\n\ny = 2\n```\n",
    "\nMara: ",
    "\nTom: ",
    "\n> ",
    "\"",
    "(",
    ")",
    "\u{FEFF}",
    "\x1b[31m",
];

fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![8 => select(PIECES).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from), 1 => "\\PC{1,6}"];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

fn options() -> impl Strategy<Value = Options> {
    let limit = |max: usize| prop::option::weighted(0.3, 1..max);
    let budgets = (limit(5), limit(4), limit(40), limit(200), limit(60));
    let methods = gistr::methods()
        .into_iter()
        .filter(|method| !method.needs_model || cfg!(feature = "models"))
        .flat_map(|method| method.units.iter().map(move |unit| (method.name, *unit)));
    // The default gets as many cases as all the others together.
    let method = prop_oneof![
        select(methods.collect::<Vec<_>>()),
        select(&[Unit::Word, Unit::Sentence, Unit::Paragraph][..]).prop_map(|unit| ("auto", unit))
    ];
    (budgets, method, any::<[bool; 3]>()).prop_map(
        |(budgets, (method, unit), [is_markdown, by_rank, has_query])| {
            let mut options = Options::default();
            (options.sentences, options.paragraphs, options.words, options.chars, options.tokens) = budgets;
            options.unit = Some(unit);
            set_method(&mut options, method);
            options.input_format = is_markdown.then(|| "markdown".to_owned());
            options.order = if by_rank { Order::Rank } else { Order::Source };
            options.query = has_query.then(|| "which roads shut in the storm?".to_owned());
            options
        },
    )
}

/// Sets the method, and a tiny fixture model if it needs one.
fn set_method(options: &mut Options, method: &str) {
    let models = [
        ("lm", "gpt2"),
        ("bi-lm", "bert-masked"),
        ("rerank", "bert-pairs"),
        ("embed", "bert-vectors"),
        ("classifier", "bert-keep"),
        ("nn-se", "trained-v1/nn-se"),
        ("lreg", "trained-v1/lreg"),
        ("encoder", "trained-v1/encoder"),
    ];
    let model = models.iter().find(|(name, _)| *name == method);
    options.model = model
        .map(|(_, model)| format!("{}/../pretrained/tests/fixtures/{model}", env!("CARGO_MANIFEST_DIR")));
    options.title = (method == "rerank").then(|| "the dam".to_owned());
    options.method = Some(method.to_owned());
}

fn summarize(texts: &[String], options: &Options) -> Summary {
    let summarizer = Summarizer::new(options.clone()).unwrap();
    let documents: Vec<_> = texts.iter().map(|text| summarizer.read(Source::text(text)).unwrap()).collect();
    let mut request = Request::default();
    request.references = vec!["The dam held in the storm.".to_owned()];
    summarizer.summarize_documents(&documents, &request).unwrap()
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

fn assert_within_budget(summary: &Summary, options: &Options) {
    let text = &summary.text;
    let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
    let sentences = if options.unit == Some(Unit::Sentence) { lines } else { summary.output.sentences };
    assert!(text.split_whitespace().count() <= summary.output.words);
    for (size, limit) in [
        (sentences, options.sentences),
        (summary.output.words, options.words),
        (text.chars().count(), options.chars),
        (tiktoken::get_encoding("o200k_base").unwrap().count(text), options.tokens),
        (if options.unit == Some(Unit::Paragraph) { summary.spans.len() } else { 0 }, options.paragraphs),
    ] {
        assert!(limit.is_none_or(|limit| size <= limit), "{size} is over {limit:?}: {text:?}");
    }
}

/// Distinct plain sentences.
fn sentences() -> impl Strategy<Value = Vec<String>> {
    let words = prop::collection::vec(
        select(&["dam", "storm", "road", "the", "crews", "water", "of", "ferry"][..]),
        1..12,
    );
    prop::collection::btree_set(words.prop_map(|words| format!("Near {} today.", words.join(" "))), 1..14)
        .prop_map(Vec::from_iter)
        .prop_shuffle()
}

fn sentence_method() -> impl Strategy<Value = &'static str> {
    select(
        gistr::methods()
            .iter()
            .filter(|method| !method.needs_model || cfg!(feature = "models"))
            .map(|method| method.name)
            .filter(|name| !["identity", "oracle"].contains(name))
            .collect::<Vec<_>>(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_budget_holds_and_nothing_is_invented(texts in prop::collection::vec(text(), 1..4), options in options()) {
        let summary = summarize(&texts, &options);
        assert_within_budget(&summary, &options);
        for span in &summary.spans {
            prop_assert_eq!(&texts[span.source][span.start..span.end], &span.text);
            prop_assert!(span.score.is_finite());
        }
        prop_assert_eq!(without_whitespace(&summary.text), summary.spans.iter().map(|span| without_whitespace(&span.text)).collect::<String>());
        let mut ranks: Vec<usize> = summary.spans.iter().map(|span| span.rank).collect();
        ranks.sort_unstable();
        prop_assert!(ranks.iter().copied().eq(0..ranks.len()));
        let has_text = texts.iter().any(|text| !text.trim_start_matches('\u{FEFF}').trim().is_empty());
        let is_query_unused = options.query.as_ref().is_some_and(|query| !query.trim().is_empty())
            && gistr::methods().iter().any(|method| method.name == summary.method && !method.uses_query);
        // These depend on what a model makes of the text.
        let by_model = ["seems to match", "likeliest answer", "only English"];
        let warnings = summary.warnings.iter().filter(|warning| !by_model.iter().any(|part| warning.contains(part)));
        let (of_query, others): (Vec<_>, Vec<_>) = warnings.partition(|warning| warning.contains("--query"));
        prop_assert_eq!((summary.text.is_empty() && has_text, is_query_unused), (!others.is_empty(), !of_query.is_empty()));
        prop_assert_eq!(&summarize(&texts, &options), &summary);
    }

    #[test]
    fn gap_markers_and_citations_fit_the_budget(texts in prop::collection::vec(text(), 1..3), mut options in options(), cite: bool) {
        (options.gap, options.cite) = (Some("[…]".to_owned()), cite);
        assert_within_budget(&summarize(&texts, &options), &options);
    }

    #[test]
    fn a_budget_that_holds_the_whole_keeps_all_of_it(text in text(), mut options in options()) {
        (options.sentences, options.paragraphs, options.words, options.chars, options.tokens) = (None, None, None, None, None);
        (options.ratio, options.order, options.gap) = (Some(1.0), Order::Source, Some("[…]".to_owned()));
        let texts = [text];
        let whole = summarize(&texts, &options);
        prop_assert_eq!(without_whitespace(&whole.text), without_whitespace(texts[0].trim_start_matches('\u{FEFF}')));
        (options.ratio, options.chars) = (None, Some(whole.text.chars().count().max(1)));
        prop_assert_eq!(summarize(&texts, &options).text, whole.text);
    }

    #[test]
    fn no_sentence_that_fits_is_left_out(sentences in sentences(), method in sentence_method(), chars in 20usize..300) {
        let mut options = Options::default();
        options.chars = Some(chars);
        set_method(&mut options, method);
        let summary = summarize(&[sentences.join(" ")], &options);
        let is_cut = summary.spans.iter().any(|span| span.cut);
        let room = if is_cut { chars } else { (chars - summary.text.len()).saturating_sub(1) };
        let left_out = sentences.iter().filter(|sentence| !summary.text.lines().any(|line| line == *sentence));
        prop_assert!(left_out.into_iter().all(|sentence| sentence.len() > room), "{:?}", summary.text);
    }

    #[test]
    fn no_repeat_is_kept_while_something_new_is_left_out(sentences in sentences(), method in sentence_method(), count in 1usize..20) {
        let mut options = Options::default();
        options.sentences = Some(count);
        set_method(&mut options, method);
        let summary = summarize(&[sentences.join(" "), sentences.join("  ").replace("today", "TODAY")], &options);
        let distinct: HashSet<String> = summary.text.lines().map(str::to_lowercase).collect();
        prop_assert_eq!((distinct.len(), summary.spans.len()), (count.min(sentences.len()), count.min(2 * sentences.len())));
    }

    #[test]
    fn words_are_whole_and_lines_stay_apart(items in sentences(), method in select(&["auto", "tfidf", "random", "lead"][..]), words in 1usize..40) {
        let text: String = items.iter().map(|item| format!("- {item}\n")).collect();
        let mut options = Options::default();
        (options.words, options.method, options.unit) = (Some(words), Some(method.to_owned()), Some(Unit::Word));
        let summary = summarize(std::slice::from_ref(&text), &options);
        prop_assert_eq!(summary.output.words, words.min(summary.input.words));
        let line_of = |span: &gistr::Span| text[..span.start].matches('\n').count();
        let lines = summary.spans.chunk_by(|a, b| line_of(a) == line_of(b)).map(|line| line.iter().map(|span| span.text.as_str()).collect::<Vec<_>>().join(" "));
        prop_assert_eq!(lines.collect::<Vec<_>>().join("\n"), summary.text);
        prop_assert!(summary.spans.iter().all(|span| text.split_whitespace().any(|word| word == span.text)));
    }
}
