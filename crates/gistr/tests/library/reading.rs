//! No line misleads: seeded documents are built from passages whose lines depend on each other in known ways.

use gistr::{Options, Order, Source, Summarizer, Unit};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

/// A passage, and pairs of texts in it of which the first may be printed only with the second.
type Passage = (&'static str, &'static [(&'static str, &'static str)]);

const PASSAGES: &[Passage] = &[
    (
        "## Do not\n\n- Drain the main boiler.\n- Unplug the bilge pump at night.\n\n## Daily work",
        &[("Drain the main", "Do not"), ("Unplug the bilge", "Do not")],
    ),
    (
        "Visitors must not\n\n- feed the harbour seals\n- climb the signal mast",
        &[("feed the harbour", "must not"), ("climb the signal", "must not")],
    ),
    (
        "Never do any of these:\nOpen the fuel valve\nCoil the wet rope\n\n## Later",
        &[("Open the fuel", "Never do"), ("Coil the wet", "Never do")],
    ),
    (
        "The yard does not promise that the hull will stay dry through every winter that the boat spends at its mooring in \
         the outer basin; that the paint will keep its colour for any stated number of seasons; or that the engine can be \
         repaired with the parts that the yard has in its store.",
        &[("paint will keep", "does not promise"), ("engine can be", "does not promise")],
    ),
    (
        "| item | price |\n|---|---|\n| kayak | 12 |\n| trailer | 30 |",
        &[("| kayak", "| item"), ("| trailer", "| item")],
    ),
    ("To reset the beacon, run:\n\n```\nbeacon --reset\n```", &[("To reset the beacon", "beacon --reset")]),
    (
        "Bring these:\n\n- a torch\n- dry socks",
        &[("Bring these", "these:\n- "), ("dry socks", "Bring these")],
    ),
    (
        "The east crane was serviced in May. The west crane was not. It fell into the dock in June.",
        &[("It fell", "west crane")],
    ),
    ("Captain Ruiz joined in spring. She plotted the new channel.", &[("She plotted", "Captain Ruiz")]),
    ("<forbidden>\nSell the lifeboat oars.\n</forbidden>", &[("Sell the lifeboat", "<forbidden>")]),
    ("Shall we scrap the tug? No. Shall we tar the jetty? Yes.", &[("scrap the tug?", "No.")]),
    ("The tide tables are printed each January by the port office.", &[]),
    ("A new slipway opens next to the fish market in autumn.", &[]),
];

/// Lines that are worth no room.
const SCRAPS: &[&str] = &[
    "[![build](https://example.org/badge.svg)](https://example.org/build)",
    "![the dock](dock.png)",
    ".. image:: dock.png",
    "\\label{sec:dock}",
    "Yeah, okay.",
];

/// A rule, and pairs of words in it of which the first may be kept only with the second.
const RULES: &[Passage] = &[
    ("Refund the ticket only if the purser approves it.", &[("Refund", "only if"), ("ticket", "approves")]),
    ("Load all vehicles except tankers.", &[("Load", "except tankers"), ("vehicles", "except tankers")]),
    ("A cabin can hold at most four guests.", &[("hold", "at most four"), ("guests", "can")]),
    ("Lower the ramp after the engines stop.", &[("ramp", "after"), ("Lower", "stop")]),
    ("Crew must wear helmets on deck.", &[("helmets", "must")]),
    ("Sail at dawn unless fog closes the strait.", &[("Sail", "unless fog"), ("dawn", "strait")]),
    ("Deposits come back after the locker has been checked.", &[("Deposits", "after"), ("back", "checked")]),
    ("So the total is 17 + 26 = 43 crates.", &[("17", "17 + 26 = 43"), ("43", "17 + 26 = 43")]),
    ("Pumps start when depth < 9 metres.", &[("depth", "depth < 9")]),
    ("The margin equals income - wages.", &[("income", "income - wages"), ("wages", "income - wages")]),
    ("Nobody pays for delays, save where the pilot is careless.", &[("delays", "save where")]),
    ("Do not paint the funnel.", &[("funnel", "not")]),
];

fn options(budget: usize) -> impl Strategy<Value = Options> {
    let query =
        select(&["what fell?", "may I drain the boiler?", "kayak price", "how do I reset the beacon?"][..]);
    let method = select(&["auto", "auto", "auto", "quick", "lead", "tfidf", "random"][..]);
    (3..budget, prop::option::weighted(0.3, query), method, any::<(bool, u8)>()).prop_map(
        |(words, query, method, (by_rank, seed))| {
            let order = if by_rank { Order::Rank } else { Order::Source };
            let builder = Options::builder().words(words).method(method).order(order).seed(seed.into());
            let mut options = builder.input_format("markdown").lang("en").build();
            options.query = query.map(str::to_owned);
            options
        },
    )
}

fn summarize(text: &str, options: Options) -> String {
    Summarizer::new(options).unwrap().summarize(&[Source::text(text)]).unwrap().text
}

fn assert_dependencies(summary: &str, passages: &[Passage]) {
    for (text, needed) in passages.iter().flat_map(|(_, pairs)| *pairs) {
        assert!(
            !summary.contains(text) || summary.contains(needed),
            "{text:?} without {needed:?} in {summary:?}"
        );
    }
}

fn joined(passages: &[Passage], separator: &str) -> String {
    Vec::from_iter(passages.iter().map(|(text, _)| *text)).join(separator)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_line_comes_with_what_governs_it(passages in subsequence(PASSAGES, 2..9).prop_shuffle(), options in options(90)) {
        assert_dependencies(&summarize(&joined(&passages, "\n\n"), options), &passages);
    }

    #[test]
    fn a_word_comes_with_its_condition(rules in subsequence(RULES, 1..=RULES.len()).prop_shuffle(), mut options in options(60), separator in select(&[" ", "\n\n"][..])) {
        (options.unit, options.order) = (Some(Unit::Word), Order::Source);
        assert_dependencies(&summarize(&joined(&rules, separator), options), &rules);
    }

    #[test]
    fn scraps_never_fill_a_budget(scraps in subsequence(SCRAPS, 1..=SCRAPS.len()), options in options(38)) {
        let prose = "The tide tables are printed each January by the port office.\n\nA new slipway opens next to the fish \
                     market in autumn.\n\nThe council pays for both out of the mooring fees that it collects from yachts.";
        let summary = summarize(&format!("{}\n\n{prose}", scraps.join("\n\n")), options);
        prop_assert!(!summary.is_empty() && scraps.iter().all(|scrap| !summary.contains(scrap)), "{summary:?}");
    }

    #[test]
    fn what_is_said_stands_under_its_speaker(mut options in options(40), unit in select(&[Unit::Sentence, Unit::Word][..])) {
        let talk = "Ana: The mast is cracked. We sail on Friday.\nBen: I will order timber. The sawmill shuts early.\n\
                    Ana: Then buy varnish too. Our tins are empty.\nBen: The chandler delivers. Payment is due monthly.";
        (options.unit, options.input_format) = (Some(unit), None);
        let summary = summarize(talk, options);
        for (word, speaker) in [("Friday", "Ana:"), ("sawmill", "Ben:"), ("tins", "Ana:"), ("Payment", "Ben:")] {
            let last_speaker = summary.find(word).map(|at| summary[..at].split_whitespace().rfind(|word| word.ends_with(':')));
            prop_assert!(last_speaker.is_none_or(|last| last == Some(speaker)), "{word} in {summary:?}");
        }
    }

    #[test]
    fn tags_stay_in_pairs(rules in subsequence(RULES, 2..6), mut options in options(40)) {
        (options.unit, options.order, options.input_format) = (Some(Unit::Word), Order::Source, None);
        let summary = summarize(&format!("<rules>\n{}\n</rules>\nAnswer briefly.", joined(&rules, "\n")), options);
        prop_assert_eq!(summary.contains("<rules>"), summary.contains("</rules>"), "{:?}", summary);
    }
}

#[test]
fn a_sentence_that_a_stray_line_break_has_split_stays_whole() {
    let text = "The dredger arrives in May. The crew clears the outer channel and then gives\n\nthe pilots a new chart. Work \
                ends in June. Fees stay the same.";
    for words in 4..26 {
        let summary = summarize(text, Options::builder().words(words).query("chart for pilots").build());
        assert!(!summary.contains("the pilots") || summary.contains("then gives"), "{summary:?}");
    }
}

#[test]
fn a_long_document_says_what_it_is() {
    let line = |at: usize| {
        format!("Tern Marine repaired hull number {at} in dock {} during week {}.", at % 7, at % 52)
    };
    let body = Vec::from_iter((0..400).map(line)).join(" ");
    let markdown = Options::builder().words(60).input_format("markdown");
    assert!(
        summarize(&format!("# The yard's log\n\n{body}"), markdown.clone().build())
            .starts_with("# The yard's log\n")
    );
    let cover =
        format!("Filed at 12 Quay Street\n\nAnnual Report 2031\n\nTern Marine\n\nPrinted on 3 May\n\n{body}");
    assert!(summarize(&cover, markdown.build()).starts_with("Annual Report 2031\nTern Marine\n"));
}

#[test]
fn a_short_budget_in_words_reads_as_sentences() {
    let text = include_str!("../../../../samples/harbour.md");
    let summary =
        summarize(text, Options::builder().words(18).unit(Unit::Word).input_format("markdown").build());
    assert!(summary.starts_with("Skerry harbour will reopen to ferries"), "{summary:?}");
    assert!(summary.lines().all(|line| line.starts_with(char::is_uppercase)), "{summary:?}");
}

#[test]
fn key_phrases_have_no_fillers() {
    for (text, filler) in [
        (
            "Yeah, the winch jams. Yeah, it does. Would a new winch help? Would it? Yeah, would grease do? Yeah.",
            "yeah",
        ),
        ("Yeah, the winch jams. Would a new winch help? Would grease do? Would oil do? Would it?", "would"),
        ("Это наш паром. Это старый причал. Это новый маяк, и это хорошо для порта.", "это"),
        ("漁船が止まっている。強風が吹いている。港湾で乗客が待っている。", "ている"),
    ] {
        let summarizer = Summarizer::new(Options::default()).unwrap();
        let phrases = summarizer.keywords(&[summarizer.read(Source::text(text)).unwrap()], 20).unwrap();
        assert!(
            !phrases.is_empty() && phrases.iter().all(|phrase| !phrase.text.to_lowercase().contains(filler)),
            "{phrases:?}"
        );
    }
}

#[test]
fn a_key_phrase_keeps_the_signs_in_a_name() {
    let text =
        "C++ runs the engine, and C# runs the tools on .NET. We rewrote the C# tables in F# last year.";
    let summarizer = Summarizer::new(Options::default()).unwrap();
    let phrases = summarizer.keywords(&[summarizer.read(Source::text(text)).unwrap()], 20).unwrap();
    for name in ["C++", "C#", "F#", ".NET"] {
        assert!(phrases.iter().any(|phrase| phrase.text == name), "{name} in {phrases:?}");
    }
}

#[test]
fn one_as_an_object_is_not_kept_without_its_noun() {
    let text =
        "Random forests average many decision trees. We fit one to the digits data and reach 97% accuracy.";
    assert_eq!(summary_of(text, Options::builder().words(15)), "Random forests average many decision trees.");
}

fn summary_of(markdown: &str, options: gistr::OptionsBuilder) -> String {
    let summarizer = Summarizer::new(options.build()).unwrap();
    summarizer.summarize(&[Source::bytes(markdown).with_name("notes.md")]).unwrap().text
}

#[test]
fn a_note_takers_paragraph_is_not_given_to_the_last_speaker() {
    let minutes = "Mara: The pier is cracked.\n\nIt leaks at high tide.\n\nBen: I can patch the deck.\n\n\
        Mara suggested a survey by divers.\n\nMara: Good.\n\nWe discuss the winter timetable.\n\nBen: Fine.";
    let pinned = |pattern| summary_of(minutes, Options::builder().keep(pattern).sentences(1));
    assert_eq!(pinned("survey"), "Mara suggested a survey by divers.");
    assert_eq!(pinned("timetable"), "We discuss the winter timetable.");
    assert!(pinned("leaks").starts_with("Mara:"));
}

#[test]
fn a_readme_says_what_it_is_and_leaves_out_its_figures() {
    let steps = (0..60).map(|n| format!("Step {n} copies the tide table of port {n} to the office server."));
    let readme = format!(
        "# Tidewatch\n\n[Tidewatch](https://example.org/a/b/c) is a [logger](https://example.org/d/e) for gauges.\n\n\
         <center><img src=\"gauge.png\"><br>The tide table of the office server.</center>\n\n{}",
        Vec::from_iter(steps).join("\n\n")
    );
    assert!(summary_of(&readme, Options::builder().words(50)).starts_with("[Tidewatch]"));
    assert!(!summary_of(&readme, Options::builder().ratio(0.98)).contains("<img"));
}
