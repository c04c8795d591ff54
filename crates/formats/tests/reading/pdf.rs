use gistr_formats::ReadOptions;
use gistr_text::{Kind, Place};

use crate::support::{error_message, fixture, place_of, read, read_with, texts_of};

/// A PDF with one page for each content stream, and Helvetica as `/F`. It has no index, as after a bad
/// download.
fn pdf(pages: &[String]) -> String {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 10 + 2 * page)).collect();
    let mut file = format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n\
                2 0 obj <</Type/Pages/Kids[{kids}]/MediaBox[0 0 600 800]\
         /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n"
    );
    for (id, content) in (10..).step_by(2).zip(pages) {
        file += &format!("{id} 0 obj <</Type/Page/Parent 2 0 R/Contents {} 0 R>> endobj\n", id + 1);
        file +=
            &format!("{} 0 obj <</Length {}>> stream\n{content}\nendstream endobj\n", id + 1, content.len());
    }
    file + "trailer <</Root 1 0 R>>\n%%EOF"
}

fn text_at(x: usize, y: usize, words: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({words}) Tj ET\n")
}

/// The paragraphs of the LaTeX source, as they should read.
fn paper_paragraphs() -> Vec<String> {
    let source = String::from_utf8(fixture("source/paper.tex")).unwrap();
    let is_prose = |line: &&str| line.starts_with(char::is_alphabetic);
    let joined = source.split("\n\n").map(|part| part.lines().filter(is_prose).collect::<Vec<_>>().join(" "));
    let printed = |text: String| {
        text.replace("\\footnote{Insurance records are the only continuous source.}", "")
            .replace("~\\cite{lund}", " [1]")
            .replace("\\\"i", "ï")
    };
    joined.filter(|text| !text.is_empty()).map(printed).collect()
}

#[test]
fn a_two_column_paper_reads_as_its_source() {
    let paper = read(fixture("paper.pdf"));
    assert_eq!(texts_of(&paper, Kind::Prose), paper_paragraphs());
    assert_eq!(texts_of(&paper, Kind::Footnote), ["Insurance records are the only continuous source."]);
    assert_eq!(
        texts_of(&paper, Kind::Caption),
        ["Figure 1: The sounding pole, with its brass foot and sliding float."]
    );
    assert_eq!(texts_of(&paper, Kind::Reference).len(), 2);
    assert_eq!(paper.title.as_deref(), Some("Measuring Silt in Tidal Basins"));
    assert!(!paper.text.contains("Journal of Small Harbours"));
}

#[test]
fn a_paragraph_that_crosses_a_page_has_both_pages() {
    let report = read(fixture("report-chromium.pdf"));
    assert_eq!(place_of(&report, "The ferry to"), Place::Page(1));
    assert_eq!(place_of(&report, "We only want"), Place::Page(3));

    let pages = [
        text_at(50, 400, "The ramp was built for a smaller boat and has been"),
        text_at(50, 400, "raised twice."),
    ];
    let document = read(pdf(&pages));
    assert_eq!(document.text, "The ramp was built for a smaller boat and has been raised twice.\n");
    assert_eq!(
        (place_of(&document, "been"), place_of(&document, "raised")),
        (Place::Page(1), Place::Page(2))
    );
}

#[test]
fn columns_drawn_row_by_row_are_read_column_by_column() {
    let line = |side, row| format!("the {side} column goes on with its line {row}");
    let rows = (0..5).map(|row| {
        text_at(50, 500 - 12 * row, &line("left", row)) + &text_at(310, 500 - 12 * row, &line("right", row))
    });
    let expected: Vec<_> =
        ["left", "right"].iter().flat_map(|side| (0..5).map(|row| line(side, row))).collect();
    assert_eq!(read(pdf(&[rows.collect()])).text, expected.join(" ") + "\n");
}

#[test]
fn a_hyphen_at_the_end_of_a_line_stays_only_in_a_compound() {
    let lines = [
        "A low-water mark is a well-",
        "known and very depend-",
        "able sign of every low-",
        "water in pre-",
        "and post-war charts.",
    ];
    let page = lines.iter().enumerate().map(|(row, line)| text_at(50, 500 - 12 * row, line)).collect();
    let expected = "A low-water mark is a well-known and very dependable sign of every low-water in pre- and post-war charts.\n";
    assert_eq!(read(pdf(&[page])).text, expected);
}

#[test]
fn selected_pages_keep_their_numbers_and_lose_their_headers() {
    let page = |words| text_at(50, 760, "Harbour report") + &text_at(50, 400, words);
    let file = pdf(&[page("First page."), page("Second page."), page("Third page.")]);
    let only =
        |pages: &str| read_with(&file, &ReadOptions { pages: pages.parse().ok(), ..ReadOptions::default() });
    let second = only("2").unwrap();
    assert_eq!((second.text.as_str(), place_of(&second, "Second")), ("Second page.\n", Place::Page(2)));
    assert_eq!(only("3-9").unwrap().text, "Third page.\n");
    assert!(only("4-").unwrap_err().to_string().contains("the last page is 3"));
}

#[test]
fn a_footnote_and_a_footer_from_a_word_processor_stay_out_of_the_prose() {
    let (printed, saved) = (read(fixture("notes.pdf")), read(fixture("notes.odt")));
    for kind in [Kind::Prose, Kind::Footnote, Kind::Caption, Kind::Reference] {
        assert_eq!(texts_of(&printed, kind), texts_of(&saved, kind));
    }
}

#[test]
fn a_table_at_the_top_of_a_page_is_not_taken_for_a_page_header() {
    let row = |y, name, count| text_at(50, y, name) + &text_at(200, y, count);
    let page = row(760, "Summer", "540") + &row(735, "Winter", "310");
    assert_eq!(read(pdf(&[page])).text, "| Summer | 540 |\n| Winter | 310 |\n");
}

#[test]
fn a_scan_and_a_locked_file_say_so() {
    assert!(error_message(fixture("scan.pdf")).contains("probably a scan; run OCR"));
    assert!(error_message(fixture("locked.pdf")).contains("locked"));
    assert!(error_message("%PDF-1.7\nand nothing more").contains("not a readable pdf file"));
}

#[test]
fn a_file_that_opens_without_a_password_is_read() {
    assert_eq!(read(fixture("read-only.pdf")).text, read(fixture("notes.pdf")).text);
}

const LINES: [&str; 4] = [
    "The board will rebuild the north pier, which has been closed",
    "since a storm cracked its deck, and the ferry will use the old",
    "fish quay until the work is done, which should be in the spring",
    "of the year after next.",
];

fn lines_at(x: usize, lines: &[&str]) -> String {
    (0..).zip(lines).map(|(row, line)| text_at(x, 700 - 12 * row, line)).collect()
}

#[test]
fn line_numbers_in_either_margin_are_left_out_and_those_of_a_table_are_not() {
    for x in [60, 500] {
        let page = lines_at(100, &LINES) + &lines_at(x, &["21", "22", "23", "24"]);
        assert_eq!(read(pdf(&[page])).text.trim(), LINES.join(" "));
    }
    let table = lines_at(100, &["Tern", "Skua", "Gull", "Auk"]) + &lines_at(60, &["21", "22", "23", "24"]);
    assert!(read(pdf(&[table])).text.contains("23"));
}

#[test]
fn text_that_is_drawn_twice_is_read_once() {
    let page = lines_at(100, &LINES) + &lines_at(101, &LINES).replace("101", "100.4");
    assert_eq!(read(pdf(&[page])).text.trim(), LINES.join(" "));
}

#[test]
fn a_compound_of_two_words_of_the_document_keeps_its_hyphen() {
    let lines = [
        "The weather is hard to know, and forecasting needs a weather-",
        "forecasting service that the harbour can afford to main-",
        "tain.",
    ];
    let text = read(pdf(&[lines_at(100, &lines)])).text;
    assert!(text.contains("weather-forecasting") && text.contains("maintain"), "{text}");
}

#[test]
fn struck_out_words_are_left_out_and_other_lines_change_nothing() {
    // "30" is drawn from 107 to 118.1.
    let line = text_at(72, 700, "It takes 3060 days to mend the ramp.");
    let with_rule =
        |from: f32, to: f32, y: f32| read(pdf(&[format!("{line}{from} {y} m {to} {y} l S")])).text;
    assert_eq!(with_rule(107.0, 118.1, 703.0), "It takes 60 days to mend the ramp.\n");
    let (underline, grid_line) = (with_rule(107.0, 118.1, 698.5), with_rule(20.0, 500.0, 703.0));
    assert!(underline.contains("3060") && grid_line.contains("3060"));
}

#[test]
fn an_empty_cell_keeps_the_others_in_their_columns() {
    let rows = ["Site|Passed|Failed|Fine", "Lyon|X||", "Brno||X|4000", "Graz||X|"];
    let draw = |(row, cells): (usize, &str)| {
        String::from_iter(
            (0..).zip(cells.split('|')).map(|(at, text)| text_at(72 + 110 * at, 700 - 16 * row, text)),
        )
    };
    let document = read(pdf(&[rows.into_iter().enumerate().map(draw).collect()]));
    let expected = [
        "| Site | Passed | Failed | Fine |",
        "| Lyon | X |  |  |",
        "| Brno |  | X | 4000 |",
        "| Graz |  | X |  |",
    ];
    assert_eq!(texts_of(&document, Kind::TableRow), expected);
}
