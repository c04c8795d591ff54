//! What each option does to a summary.

use gistr::{ErrorKind, Options, Source, Summarizer, Summary};
use serde_json::{Value, json};

const NOTICE: &str =
    "# Ferry\n\nThe quay is being repaved. The ferry leaves\nat noon.\n\nDogs travel free. Bring a coat.\n";

fn summarizer(options: Value) -> Result<Summarizer, gistr::Error> {
    Summarizer::new(serde_json::from_value::<Options>(options).unwrap())
}

fn summary(text: &str, options: Value) -> Summary {
    summarizer(options).unwrap().summarize(&[Source::text(text)]).unwrap()
}

fn text(text: &str, options: Value) -> String {
    summary(text, options).text
}

#[test]
fn a_summarizer_can_be_shared_between_threads() {
    let shared = summarizer(json!({"sentences": 2})).unwrap();
    let run = || shared.summarize(&[Source::text(NOTICE)]).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(run).join().unwrap()), run());
}

#[test]
fn a_large_input_gives_the_same_summary_on_any_number_of_threads() {
    let words = [
        "ferry", "quay", "Storm", "is", "not", "the", "wall", "if", "crew", "40", "was", "it", "港口", "may",
    ];
    let word = |at: usize| {
        let hash = at.wrapping_mul(2_654_435_761) >> 9;
        if hash.is_multiple_of(3) {
            format!("w{}", hash % 5000)
        } else {
            words[hash % words.len()].to_owned()
        }
    };
    let sentence = |at: usize| {
        let words = Vec::from_iter((0..6 + at % 17).map(|step| word(at * 23 + step)));
        format!(
            "{} {}.{}",
            ["The", "It", "But"][at % 3],
            words.join(" "),
            if at % 4 == 3 { "\n\n" } else { " " }
        )
    };
    let sources = [0..700, 700..9000].map(|range| Source::text(String::from_iter(range.map(sentence))));
    for options in [json!({"sentences": 9}), json!({"tokens": 300}), json!({"words": 500, "unit": "word"})] {
        let [one, several] = [1, 3].map(|threads| {
            let mut options = options.clone();
            options["threads"] = threads.into();
            summarizer(options).unwrap().summarize(&sources).unwrap()
        });
        assert!(one.spans.len() >= 9);
        assert_eq!(one, several);
    }
}

#[test]
fn lead_fills_the_budget_and_identity_stops_at_its_end() {
    assert_eq!(
        text(NOTICE, json!({"words": 9, "method": "lead"})),
        "The quay is being repaved.\nDogs travel free."
    );
    assert_eq!(
        text(NOTICE, json!({"words": 10, "method": "identity"})),
        "# Ferry\nThe quay is being repaved."
    );
}

#[test]
fn every_budget_given_holds() {
    assert_eq!(
        text(NOTICE, json!({"sentences": 3, "chars": 30, "method": "lead"})),
        "The quay is being repaved."
    );
    assert_eq!(text(NOTICE, json!({"ratio": 0.3, "method": "lead"})), "The quay is being repaved.");
}

#[test]
fn with_no_budget_a_tenth_is_kept_from_60_to_300_words() {
    for (sentences, words) in [(50, 60), (400, 120), (2000, 300)] {
        let long: String = (0..sentences).map(|n| format!("Boat {n}x sailed. ")).collect();
        assert_eq!(summary(&long, json!({})).output.words, words);
    }
}

#[test]
fn paragraphs_have_a_blank_line_between_them_and_no_wraps() {
    let expected = "The quay is being repaved. The ferry leaves at noon.\n\nDogs travel free. Bring a coat.";
    assert_eq!(text(NOTICE, json!({"paragraphs": 2})), expected);
    assert_eq!(
        text("One sentence.\nA line.\n\nAnother.", json!({"paragraphs": 1, "method": "lead"})),
        "One sentence.\nA line."
    );
}

#[test]
fn headings_come_only_when_nothing_else_is_left() {
    assert!(!text(NOTICE, json!({"sentences": 4})).contains('#'));
    assert!(text(NOTICE, json!({"sentences": 5})).starts_with("# Ferry\n"));
    assert_eq!(text("# Ferry times", json!({"words": 5})), "# Ferry times");
}

#[test]
fn gaps_are_marked_and_lines_cited() {
    let options = json!({"sentences": 2, "keep": ["quay", "Dogs"], "gap": "…", "cite": true});
    let summary = summarizer(options).unwrap().summarize(&[Source::text(NOTICE).with_name("a.md")]).unwrap();
    assert_eq!(
        summary.text,
        "… The quay is being repaved. [a.md § Ferry]\n… Dogs travel free. … [a.md § Ferry]"
    );
}

#[test]
fn pins_come_first_in_rank_order_and_match_across_a_wrap() {
    let options = json!({"sentences": 2, "keep": ["leaves at noon"], "order": "rank", "method": "lead"});
    assert_eq!(text(NOTICE, options), "The ferry leaves at noon.\nThe quay is being repaved.");
}

#[test]
fn a_pin_that_cannot_fit_is_an_error_and_one_that_matches_nothing_a_warning() {
    let error = summarizer(json!({"words": 4, "keep": ["ferry"]}))
        .unwrap()
        .summarize(&[Source::text(NOTICE)])
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Budget);
    assert!(error.to_string().contains("takes 5 words, and the budget is 4"), "{error}");
    assert_eq!(
        summary(NOTICE, json!({"keep": ["zeppelin"]})).warnings,
        ["--keep 'zeppelin' matches nothing"]
    );
}

#[test]
fn when_no_unit_fits_the_best_is_cut_between_words() {
    let cut = summary("Please read `the long manual` for the new ferry.", json!({"words": 4}));
    assert_eq!((cut.text.as_str(), cut.spans[0].cut), ("Please read", true));
    assert_eq!(
        text("https://example.org/a/very/long/address has the times.", json!({"chars": 10})),
        "has the"
    );
    assert_eq!(
        text("Öffnen Sie das Ventil bitte nicht.", json!({"words": 3, "lang": "de"})),
        "Ventil bitte nicht."
    );
    assert_eq!(
        text("First part. Second part. Third part.", json!({"paragraphs": 1, "sentences": 2})),
        "First part. Second part."
    );
}

#[test]
fn a_list_item_brings_the_negation_over_its_list() {
    let rules = "The plant is old.\n\nPlease do not:\n- open the valve\n- smoke indoors\n\nBring:\n- boots";
    assert_eq!(text(rules, json!({"sentences": 2, "keep": ["smoke"]})), "Please do not:\n- smoke indoors");
    assert_eq!(text(rules, json!({"words": 2, "unit": "word", "keep": ["smoke"]})), "not:\nsmoke");
    assert_eq!(text(rules, json!({"sentences": 1, "keep": ["boots"]})), "- boots");
}

#[test]
fn a_list_marker_does_not_make_a_repeat_new() {
    assert_eq!(
        text("- The dam held.\n1. The dam held.\n\nRoads shut.", json!({"sentences": 2, "method": "lead"})),
        "- The dam held.\nRoads shut."
    );
}

#[test]
fn code_is_whole_or_absent() {
    let empty = summary("```\nlet a = 1;\nlet b = 2;\n```", json!({"words": 4}));
    assert!(empty.text.is_empty() && empty.warnings[0].contains("nothing fits"));
}

#[test]
fn a_speaker_goes_on_the_line_of_the_turns_first_kept_sentence() {
    let chat = "Mara: Good morning. The ferry leaves at noon. Be early.\nTom: Thanks for that.";
    let kept = summary(chat, json!({"sentences": 3, "keep": ["ferry", "early", "Thanks"]}));
    assert_eq!(kept.text, "Mara: The ferry leaves at noon.\nBe early.\nTom: Thanks for that.");
    assert_eq!(
        kept.spans.iter().map(|span| span.text.as_str()).collect::<Vec<_>>(),
        ["Mara:", "The ferry leaves at noon.", "Be early.", "Tom: Thanks for that."]
    );
    assert_eq!(kept.output.sentences, 3);
    assert_eq!(text(chat, json!({"words": 2, "unit": "word", "keep": ["noon"]})), "Mara: noon.");
}

#[test]
fn many_sources_give_one_summary() {
    let sources = [
        Source::text("Dogs travel free.").with_id(7),
        Source::text("It costs six euros.").with_title("Train"),
        Source::text("It costs ten euros.").with_title("Ferry"),
    ];
    let summary = summarizer(json!({"sentences": 1, "query": "What does the ferry cost?"}))
        .unwrap()
        .summarize(&sources)
        .unwrap();
    assert_eq!((summary.text.as_str(), summary.spans[0].source), ("It costs ten euros.", 2));
    assert_eq!(json!(summary.sources[0]), json!({"name": "7", "format": "text", "language": "en", "id": 7}));
}

#[test]
fn a_query_matches_sentences_through_their_heading() {
    let fares =
        "# Train\n\nIt costs six euros.\n\n# Ferry\n\nIt costs ten euros.\n\n# Bus\n\nIt costs two euros.";
    assert_eq!(
        text(fares, json!({"sentences": 1, "query": "What does the ferry cost?"})),
        "It costs ten euros."
    );
}

#[test]
fn a_seed_changes_what_random_keeps() {
    let kept: std::collections::HashSet<_> =
        (0..20).map(|seed| text(NOTICE, json!({"sentences": 1, "method": "random", "seed": seed}))).collect();
    assert_eq!(kept.len(), 4);
}

#[test]
fn an_idf_corpus_decides_which_words_are_rare() {
    let folder = tempfile::tempdir().unwrap();
    let rows = "{\"text\": \"A storm came.\"}\n{\"text\": \"Storm and rain.\"}\n";
    for (name, corpus, kept) in
        [("a.txt", "The ferry left.\nA ferry came.\n", "Storm"), ("b.jsonl", rows, "ferry")]
    {
        std::fs::write(folder.path().join(name), corpus).unwrap();
        assert_eq!(
            text(
                "Storm ferry",
                json!({"words": 1, "unit": "word", "method": "tfidf", "idf": folder.path().join(name)})
            ),
            kept
        );
    }
}

#[test]
fn at_a_tight_budget_words_come_from_few_sentences() {
    let long: String = (0..200)
        .map(|n| format!("Boat b{n} carried cargo c{n} from port p{n} to the island on day d{n}. "))
        .collect();
    for method in ["auto", "tfidf", "random"] {
        let kept = summary(&long, json!({"words": 40, "unit": "word", "method": method}));
        // Room is left where the next phrase, of up to seven words, does not fit.
        assert!(
            (34..=40).contains(&kept.output.words) && kept.output.sentences <= 12,
            "{method}: {}",
            kept.text
        );
    }
}

#[test]
fn sumys_spellings_work_and_a_typo_names_the_nearest() {
    for (given, name) in
        [("lex-rank", "lexrank"), ("text_rank", "textrank"), ("sum-basic", "sumbasic"), ("KL", "kl")]
    {
        assert_eq!(summary(NOTICE, json!({"method": given})).method, name);
    }
    assert!(
        summarizer(json!({"method": "lexrnak"})).unwrap_err().to_string().contains("the nearest is lexrank")
    );
}

#[test]
fn options_that_cannot_work_are_usage_errors() {
    for options in [
        json!({"words": 0}),
        json!({"ratio": 1.5}),
        json!({"keep": ["("]}),
        json!({"lang": "Klingonese"}),
        json!({"input_format": "rtf"}),
        json!({"encoding": "ebcdic-9"}),
        json!({"pages": "9-3"}),
        json!({"tokenizer": "o200k"}),
        json!({"method": "lsa", "unit": "word"}),
        json!({"method": "lead", "model": "folder"}),
    ] {
        assert_eq!(summarizer(options.clone()).unwrap_err().kind(), ErrorKind::Usage, "{options}");
    }
}
