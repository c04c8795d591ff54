//! Sentences, blocks and word groups, as a reader would mark them.

use gistr_text::{Document, Kind, Layout, word_groups};

fn document(text: &str, layout: Layout, language: Option<&str>) -> Document {
    Document::new(text.to_owned(), &layout, language.map(|code| code.parse().unwrap())).unwrap()
}

/// `marked` has `|` at each boundary between sentences.
#[track_caller]
fn assert_sentences(language: Option<&str>, marked: &str) {
    let document = document(&marked.replace('|', ""), Layout::Plain, language);
    let found: Vec<_> = document.sentences().iter().map(|sentence| document.slice(sentence.span)).collect();
    assert_eq!(found, marked.split('|').map(str::trim).collect::<Vec<_>>());
}

fn kinds(text: &str, layout: Layout) -> Vec<(Kind, String)> {
    let document = document(text, layout, None);
    let of = |sentence: &gistr_text::Sentence| {
        (document.blocks()[sentence.block as usize].kind, document.slice(sentence.span).to_owned())
    };
    document.sentences().iter().map(of).collect()
}

#[track_caller]
fn assert_kinds(layout: Layout, separator: &str, expected: &[(Kind, &str)]) {
    let text = expected.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(separator);
    assert_eq!(
        kinds(&text, layout),
        expected.iter().map(|&(kind, text)| (kind, text.to_owned())).collect::<Vec<_>>()
    );
}

#[test]
fn abbreviations_end_a_sentence_only_before_an_opening_word() {
    for marked in [
        "Pack fruit (e.g. \"Gala\" apples) first.| Then go.",
        "Dr. Ash met J. A. Elm at 5 p.m. on Friday.| They talked.",
        "She moved to the U.S.| The U.S. Navy hired her.",
        "See Fig. 3 and No. 12.| The answer is no.| Ask Oak et al. (2001) why.",
        "It took 40 ms.| That is quick.",
        "Visit example.org/a.b?c=1.| Version 2.4.1 is out.",
    ] {
        assert_sentences(None, marked);
    }
}

#[test]
fn quotations_notes_and_asides_stay_with_their_sentence() {
    for marked in [
        "\"Is it far?\" she asked.| \"Not very.\"| They walked.",
        "\"Stop!\" Mara said.| He stopped.",
        "The wall fell.[3]| It was rebuilt. [4] [5]| It stands.",
        "The wall (built in 1921. Rebuilt twice) fell.| Run `a. B` now.| See [part 2. Walls](b.md) too.",
        "We waited... and waited.| Nothing!| Why?",
    ] {
        assert_sentences(None, marked);
    }
}

#[test]
fn lower_case_and_tokenized_text_splits() {
    assert_sentences(None, "the u.s. said . | it was late .| mr. ash left at 5 p.m. today .");
    assert_sentences(None, "' we go . '| he went .| ' why ? ' she asked .");
    assert_sentences(None, "the ferry left.| we missed it.| approx. ten of us did.");
}

#[test]
fn other_languages_split_at_their_own_punctuation() {
    for (language, marked) in [
        ("de", "»Wir gehen.«| Es sind ca. 40 Meter.| Am 3. März fährt z. B. die Fähre."),
        ("fr", "« Nous partons. »| M. Roux reste ici !| Pourquoi ?"),
        ("ru", "В 1921 г. стену построил А. С. Иванов.| Она стоит."),
        ("zh", "水温是21.5度。|他说：“明天下雨。”|真的吗？"),
        ("ja", "「行こう。」と彼は言った。|雨だった。"),
        ("hi", "नाव दोपहर को जाती है।| जल्दी आइए।"),
        ("ar", "متى تغادر العبارة؟| تغادر عند الظهر."),
        ("el", "Πότε φεύγει το πλοίο;| Φεύγει το μεσημέρι."),
    ] {
        assert_sentences(Some(language), marked);
    }
}

#[test]
fn hard_wraps_are_joined_whatever_ends_the_lines() {
    let wrapped = "The committee met on the quay on Tuesday with\nMayor Ash and the harbour master, and with Dr.\n\
        Elm, to talk about the wall.| It has leaked for\nyears.| Nobody expects a decision before the end of\nApril.";
    for line_end in ["\n", "\r\n", "\r"] {
        assert_sentences(None, &wrapped.replace('\n', line_end));
    }
    assert_sentences(None, "The ferry leaves\nat noon.| Be early.");
    assert_sentences(None, "今天的渡轮因为风浪太大\n所以停航了。|请明天再来。");
}

#[test]
fn deliberate_line_breaks_are_kept() {
    assert_sentences(None, "milk\n|eggs\n|brown bread\n|tea");
    assert_sentences(None, "connection opened by peer\n|retrying the request\n|connection closed");
    assert_sentences(None, "the dam held\n|roads were shut\n|crews went home");
    assert_sentences(
        None,
        "Fixed the crash on start-up when offline\n|Added a dark theme to the settings page\n|Removed the old importer",
    );
}

#[test]
fn markdown_blocks_have_their_kinds() {
    assert_kinds(
        Layout::Markdown,
        "\n\n",
        &[
            (Kind::Markup, "---\ntitle: Dam\n---"),
            (Kind::Heading, "# The dam. A history"),
            (Kind::Prose, "It held."),
            (Kind::Code, "```\nopen(). Close()\n\nwait()\n```"),
            (Kind::ListItem, "1. Drain the\n   lake."),
            (Kind::Markup, "![The dam](dam.png)"),
            (Kind::Markup, "[map]: https://example.org/map"),
            (Kind::Heading, "## References"),
            (Kind::Reference, "Ash, Dams of the North, 1987."),
        ],
    );
    assert_kinds(
        Layout::Markdown,
        "\n",
        &[
            (Kind::TableRow, "| part | price |"),
            (Kind::Markup, "|---|---|"),
            (Kind::TableRow, "| Bolt. Steel | 4 |"),
        ],
    );
    assert_kinds(Layout::Markdown, " ", &[(Kind::ListItem, "- Drain it."), (Kind::ListItem, "Then wait.")]);
}

#[test]
fn plain_text_shows_its_structure_too() {
    assert_kinds(
        Layout::Plain,
        "\n\n",
        &[
            (Kind::Heading, "Harbour notes"),
            (Kind::Prose, "The wall held."),
            (Kind::Code, "{\n  \"wall\": \"It held. Just.\"\n}"),
            (Kind::Heading, "== Costs =="),
            (Kind::ListItem, "• Stone"),
            (Kind::Prose, "Note: prices may change."),
        ],
    );
    assert_kinds(
        Layout::Plain,
        "\n",
        &[
            (Kind::Log, "2031-03-03 07:00:01 INFO Ramp down. Boarding"),
            (Kind::Log, "2031-03-03 07:09:44 WARN swell high"),
        ],
    );
    assert_kinds(Layout::Plain, "\n", &[(Kind::TableRow, "part\tprice"), (Kind::TableRow, "bolt\t4")]);
    assert_kinds(
        Layout::Plain,
        "\n",
        &[(Kind::Turn, "Mara: are we late"), (Kind::Turn, "[10:02] Harbour Master: Not yet.")],
    );
}

#[test]
fn tool_output_and_chat_exports_keep_their_lines() {
    assert_kinds(
        Layout::Plain,
        "\n",
        &[
            (Kind::Log, "src/a.c:10:5: error: unknown type name in the declaration here"),
            (Kind::Log, "tests/a.py::test_ramp PASSED. Go on"),
            (Kind::Log, "[    0.120000] usb 1-1: new device. Not supported"),
        ],
    );
    for turns in [
        ["12/03/2031, 10:01 - Mara: late again", "12/03/2031, 10:02 - Tom Ash: on my way"],
        ["Mara (10:01): late again", "Tom (10:02 AM): on my way"],
        ["[10:01] <mara> late again", "[10:02] <tom> on my way"],
    ] {
        assert_kinds(Layout::Plain, "\n", &turns.map(|turn| (Kind::Turn, turn)));
    }
}

#[test]
fn values_formulas_and_unclosed_fences_are_code() {
    let blocks = ["body = {\n  \"a\": \"Go. Now\"\n};", "$$\nx = 1. Y\n$$", "```\nopen().\n\nClose()"];
    for layout in [Layout::Plain, Layout::Markdown] {
        assert_kinds(layout, "\n\n", &blocks.map(|block| (Kind::Code, block)));
    }
}

#[test]
fn only_a_very_long_sentence_is_split_at_semicolons() {
    let clause = "the crew moved the crates from the north shed to the south shed before the tide";
    assert_sentences(None, &format!("Then {clause}; {clause}."));
    assert_sentences(None, &format!("Then {clause};| {clause} (at noon; {clause});| {clause}; and left."));
}

#[test]
fn thousands_of_unclosed_brackets_take_linear_time() {
    for piece in ["305 ", "[", "[[1,", "`` ", "(a. ", "{\"a\":", "[\n", ". ", "\" ", "水"] {
        let text = format!("Seen.[{}", piece.repeat(40_000));
        let document = document(&text, Layout::Plain, None);
        assert_eq!(document.sentences().last().unwrap().span.end as usize, text.trim_end().len(), "{piece}");
    }
}

/// Each group, and after `<` each that it needs.
fn groups(text: &str, language: &str) -> Vec<String> {
    let document = document(text, Layout::Plain, Some(language));
    let words = word_groups(&document, document.sentences()[0].span);
    let text = |at: u32| document.slice(words.groups[at as usize].span);
    let with_needs = |at: u32| {
        let needs = words.links.iter().filter(|link| link.0 == at).map(|link| text(link.1));
        Vec::from_iter([text(at)].into_iter().chain(needs)).join("<")
    };
    (0..words.groups.len() as u32).map(with_needs).collect()
}

#[test]
fn numbers_links_and_code_are_one_group() {
    let text = "Pay $ 4 or 12,480.75 euros, see [the fee list](a.md) and `fee --all` {\"a\": 1}";
    assert_eq!(
        groups(text, "en"),
        [
            "Pay",
            "$ 4",
            "or",
            "12,480.75 euros,",
            "see",
            "[the fee list](a.md)",
            "and",
            "`fee --all`",
            "{\"a\": 1}"
        ]
    );
    assert_eq!(
        groups("Add 1 1/2 cups at −3 °C for 1 250 000 euros", "en"),
        ["Add", "1 1/2 cups", "at", "−3 °C", "for", "1 250 000 euros"]
    );
    assert_eq!(groups("バルブを開けてください。", "ja"), ["バルブを", "開けてください。"]);
    assert_eq!(groups("Il coûte 12 480 euros", "fr"), ["Il", "coûte", "12 480 euros"]);
}

#[test]
fn words_depend_on_the_negation_that_governs_them() {
    assert_eq!(
        groups("Do not bend, fold it; keep it.", "en"),
        ["Do", "not bend,", "fold<not bend,", "it;<not bend,", "keep", "it."]
    );
    assert_eq!(groups("It is not, I think, safe.", "en").last().unwrap(), "safe.<not,");
    assert_eq!(groups("Öffnen Sie es nicht.", "de"), ["Öffnen<es nicht.", "Sie<es nicht.", "es nicht."]);
    assert_eq!(groups("Не открывайте кран.", "ru"), ["Не открывайте", "кран.<Не открывайте"]);
}

#[test]
fn the_rule_under_a_heading_is_markup_and_gives_its_level() {
    let document = document("Dam\n===\n\nRepairs\n-------\n\nThe wall held.", Layout::Markdown, None);
    let kinds = Vec::from_iter(document.sentences().iter().map(|sentence| sentence.kind));
    assert_eq!(kinds, [Kind::Heading, Kind::Markup, Kind::Heading, Kind::Markup, Kind::Prose]);
    assert_eq!(document.section(document.text().len() - 1), ["Dam", "Repairs"]);
}
