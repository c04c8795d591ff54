//! Asking a question from the command line.

use crate::support::*;

#[test]
fn a_question_without_a_budget_prints_its_answer_alone() {
    let run = pipe("-q can·lorries·board?", SAMPLE);
    assert_eq!(run.err, "");
    assert_eq!(run.ok(), "Lorries over 12 tonnes cannot board until the ramp is replaced in June.\n");
}

#[test]
fn a_question_that_nothing_matches_gets_a_warning_and_can_get_no_text() {
    let guess = pipe("-q kafka·consumer·lag", SAMPLE);
    assert!(guess.err.contains("nothing in the text seems to match"), "{guess:?}");
    assert!(!guess.ok().is_empty());
    let strict = pipe("-q kafka·consumer·lag --min-relevance 0.3", SAMPLE);
    assert!(strict.err.contains("nothing reaches --min-relevance"), "{strict:?}");
    assert_eq!(strict.ok(), "");
    assert!(pipe("-q kafka·consumer·lag -f html", SAMPLE).ok().contains("seems to match"));
    let row = serde_json::json!({"document": SAMPLE}).to_string();
    assert!(pipe("batch - -q kafka·consumer·lag -o out.csv", &row).err.contains("in 1 row, nothing seems"));
    pipe("-q dogs --min-relevance 2", SAMPLE).fails(2, "--min-relevance");
}

#[test]
fn each_row_of_a_batch_has_its_own_relevance() {
    let row = |query: &str| format!("{}\n", serde_json::json!({"document": SAMPLE, "query": query}));
    let rows =
        json_lines(&pipe("batch - -w 30", &(row("can lorries board?") + &row("kafka consumer lag"))).ok());
    let relevance = |at: usize| rows[at]["relevance"].as_f64().unwrap();
    assert!(relevance(0) > 0.5 && relevance(1) < 0.2, "{rows:?}");
    assert!(rows[0].get("warnings").is_none() && rows[1]["warnings"][0].as_str().unwrap().contains("match"));
}

#[cfg(feature = "models")]
#[test]
fn an_english_model_on_another_language_suggests_a_multilingual_one() {
    let german = "Die Überfahrt dauert neunzig Minuten. Hunde reisen kostenlos auf dem Oberdeck.";
    for model in ["bert-pairs", "bert-vectors"] {
        let line = format!("-n 1 -q Hunde --model {}", fixture(model));
        let run = pipe(&format!("{line} --lang de"), german);
        assert!(run.err.contains("paraphrase-multilingual-MiniLM-L12-v2") && run.code == Some(0), "{run:?}");
        assert!(!pipe(&line, SAMPLE).err.contains("multilingual"));
    }
}
