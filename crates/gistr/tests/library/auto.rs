//! What the default method does that ROUGE would not notice.

use gistr::{Options, Source, Summarizer};

const STORY: &str = "Skerry harbour will reopen to ferries in March after a storm broke its north wall. \
    The repairs to the harbour wall cost less than the council had feared. \
    Crews rebuilt the wall with granite from the island quarry. \
    The ferry will sail from the harbour three times a day.";

fn summarize(text: &str, set: impl FnOnce(&mut Options)) -> String {
    let mut options = Options::default();
    set(&mut options);
    Summarizer::new(options).unwrap().summarize(&[Source::text(text)]).unwrap().text
}

#[test]
fn menus_notices_and_credits_do_not_fill_the_budget() {
    let page = format!(
        "Home\nHarbour news\nSign in\nWeather\nWe use cookies to improve your experience.\n{STORY}\n\
         Skerry harbour wall (Getty Images).\nSubscribe to our newsletter.\nContact\nAbout us"
    );
    for words in 20..STORY.split(' ').count() {
        let summary = summarize(&page, |options| options.words = Some(words));
        assert!(summary.lines().all(|line| STORY.contains(line)), "{words}: {summary}");
    }
}

#[test]
fn a_text_about_cookies_is_not_taken_for_a_notice() {
    let text = "The bakery sold 4,000 cookies in May, and its cookie subscription doubled the bakery's income. It rained. A bus went by. The shop is blue.";
    assert!(summarize(text, |options| options.sentences = Some(1)).contains("4,000 cookies"));
}

#[test]
fn a_summary_does_not_open_with_a_dangling_connective() {
    let text = format!(
        "It was a quiet week. However, the storm broke the Skerry harbour wall and stopped the island ferry. {STORY}"
    );
    for sentences in 1..4 {
        let summary = summarize(&text, |options| options.sentences = Some(sentences));
        assert!(!summary.starts_with("However"), "{summary}");
    }
}

#[test]
fn a_question_finds_its_answer_in_any_language() {
    for (text, query, answer) in [
        (STORY, "What was the wall rebuilt with?", "granite"),
        (
            "Der Hafen öffnet im März. Die Mauer ist neu. Der Fahrpreis beträgt sechs Euro. Hunde reisen gratis.",
            "Wie hoch ist der Fahrpreis?",
            "sechs",
        ),
        ("港口三月重新开放。北墙是用花岗岩修的。渡轮每天开三班。狗可以免费乘船。", "渡轮每天几班？", "三班"),
    ] {
        let summary =
            summarize(text, |options| (options.sentences, options.query) = (Some(1), Some(query.to_owned())));
        assert!(summary.contains(answer), "{query}: {summary}");
    }
}

#[test]
fn one_keyword_outweighs_the_opening_sentence() {
    let text = include_str!("../../../../samples/harbour.md");
    for keyword in ["lorries", "dogs", "dinghies", "benches", "tea", "fares"] {
        let summary = summarize(text, |options| {
            (options.sentences, options.query) = (Some(1), Some(keyword.to_owned()))
        });
        assert!(summary.to_lowercase().contains(keyword), "{keyword}: {summary}");
        let words = summarize(text, |options| {
            (options.words, options.unit, options.query) =
                (Some(13), Some(gistr::Unit::Word), Some(keyword.to_owned()))
        });
        assert!(words.to_lowercase().contains(keyword), "{keyword}: {words}");
    }
}

#[test]
fn key_phrases_name_the_topic_without_near_duplicates() {
    let summarizer = Summarizer::new(Options::default()).unwrap();
    let document = summarizer.read(Source::text(include_str!("../../../../samples/harbour.md"))).unwrap();
    let phrases: Vec<String> = summarizer
        .keywords(&[document], 8)
        .unwrap()
        .into_iter()
        .map(|keyword| keyword.text.to_lowercase())
        .collect();
    assert_eq!(phrases.len(), 8);
    assert!(phrases[..3].iter().any(|phrase| phrase.contains("skerry")), "{phrases:?}");
    for (index, phrase) in phrases.iter().enumerate() {
        assert!(
            phrases[..index].iter().all(|other| !other.contains(phrase) && !phrase.contains(other)),
            "{phrases:?}"
        );
    }
}

#[test]
fn decomposed_accents_get_the_same_scores() {
    let composed =
        "Le café de l'île a rouvert après la tempête. Les élèves y étaient déjà. Émile sert le thé.";
    let decomposed = composed.replace('é', "e\u{301}").replace('è', "e\u{300}").replace('É', "E\u{301}");
    let summarizer = Summarizer::new(Options::default()).unwrap();
    let scores = |text: &str| {
        summarizer
            .summarize(&[Source::text(text)])
            .unwrap()
            .spans
            .iter()
            .map(|span| span.score)
            .collect::<Vec<_>>()
    };
    assert_eq!(scores(&decomposed), scores(composed));
}

#[test]
fn with_a_query_the_answering_sentence_loses_no_word() {
    let mut options = Options::default();
    (options.unit, options.ratio) = (Some(gistr::Unit::Word), Some(0.2));
    options.query = Some("How often will the ferry sail?".to_owned());
    let sample = Source::text(include_str!("../../../../samples/harbour.md"));
    let kept = Summarizer::new(options).unwrap().summarize(&[sample]).unwrap().text.replace('\n', " ");
    assert!(
        kept.contains("The ferry will sail three times a day from 3 March, leaving Skerry at 7:00,"),
        "{kept}"
    );
}
