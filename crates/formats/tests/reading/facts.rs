//! Markup that changes what a text says if it is dropped or flattened.

use crate::support::{docx, read, zip};

fn run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn word(paragraph: &str) -> String {
    read(docx(&format!("<w:p>{paragraph}</w:p>"))).text
}

fn word_with(body: &str, part: (&str, &str)) -> String {
    read(zip(&[("word/document.xml", &format!("<w:document><w:body>{body}</w:body></w:document>")), part]))
        .text
}

fn writer(styles: &str, body: &str, part: (&str, &str)) -> String {
    read(zip(&[
        ("content.xml", &format!("<document>{styles}<body><text>{body}</text></body></document>")),
        part,
    ]))
    .text
}

fn page(body: &str) -> String {
    read(format!("<!doctype html><body>{body}</body>")).text
}

#[test]
fn a_symbol_font_gives_the_signs_that_it_draws() {
    let symbols = ["F06D", "F0B3", "F0B0", "F0E5"]
        .map(|code| format!("<w:r><w:sym w:font='Symbol' w:char='{code}'/></w:r>"));
    assert_eq!(
        word(&(symbols.concat() + &run("<w:rFonts w:ascii='Symbol'/>", "Wz") + &run("", "m"))),
        "μ≥°∑Ωζm\n"
    );
    let style = "<style name='s'><text-properties font-name='Symbol'/></style>";
    assert_eq!(writer(style, "<p>50 <span style-name='s'>\u{f06d}</span>g</p>", ("x", "")), "50 μg\n");
}

#[test]
fn a_formula_keeps_its_structure_in_every_format() {
    let part = |name: &str, text: &str| format!("<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>");
    let fraction = |above, below| format!("<m:f><m:fPr/>{}{}</m:f>", part("num", above), part("den", below));
    for (omml, expected) in [
        (fraction("3", "4"), "1 3/4"),
        (fraction("a+b", "2") + &part("e", "x"), "1((a+b)/2)x"),
        (format!("<m:sSup>{}{}</m:sSup>", part("e", "0"), part("sup", "-3")), "10⁻³"),
        (format!("<m:rad><m:deg/>{}</m:rad>", part("e", "n-1")), "1√(n-1)"),
        (format!("<m:d>{}</m:d>", part("e", "y")), "1(y)"),
    ] {
        assert_eq!(word(&format!("{}<m:oMath>{omml}</m:oMath>", run("", "1"))).trim(), expected);
    }
    let math = "<math><semantics><mfrac><msub><mi>W</mi><mn>0</mn></msub><mi>n</mi></mfrac><annotation>x</annotation></semantics></math>";
    let wikipedia =
        format!("<span class='mwe-math-element'><span style='display: none'>{math}</span><img></span>");
    let katex = format!(
        "<span class='katex'><span class='katex-mathml'>{math}</span><span class='katex-html'>nW0</span></span>"
    );
    for formula in [math, &wikipedia, &katex] {
        assert_eq!(page(&format!("<p>It is {formula} now.</p>")), "It is (W_0)/n now.\n");
    }
    let body = "<p>It is <frame><object href='./Object 1'/></frame> now.</p>";
    assert_eq!(writer("", body, ("Object 1/content.xml", math)), "It is (W_0)/n now.\n");
}

#[test]
fn struck_hidden_and_placeholder_text_is_left_out() {
    let prompt = format!("<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{}</w:sdt>", run("", "Click here."));
    let runs = [
        run("<w:strike/>", "500"),
        run("<w:rStyle w:val='note'/>", "secret"),
        prompt,
        run("<w:strike w:val='0'/>", "700"),
    ];
    let styles = (
        "word/styles.xml",
        "<w:styles><w:style w:styleId='note'><w:rPr><w:vanish/></w:rPr></w:style></w:styles>",
    );
    assert_eq!(word_with(&format!("<w:p>{}</w:p>", runs.concat()), styles), "700\n");
    let style = "<style name='s'><text-properties text-line-through-style='solid'/></style>";
    let body = "<p><span style-name='s'>500</span><placeholder>Name</placeholder>700</p><section display='none'><p>Old</p></section>";
    assert_eq!(writer(style, body, ("x", "")), "700\n");
    let pop_ups = "<span class='tooltip'>Ada<span class='tooltip-text'>More</span></span><span role='tooltip'>Hint</span>";
    assert_eq!(page(&format!("<p>{pop_ups} spoke.</p>")), "Ada spoke.\n");
}

#[test]
fn a_deleted_paragraph_mark_joins_and_a_deleted_row_is_gone() {
    let first = format!("<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{}</w:p>", run("", "It is "));
    let row = format!(
        "<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc><w:p>{}</w:p></w:tc></w:tr></w:tbl>",
        run("", "Old")
    );
    assert_eq!(read(docx(&format!("{first}<w:p>{}</w:p>{row}", run("", "safe.")))).text, "It is safe.\n");
}

#[test]
fn a_form_keeps_its_answers() {
    let boxes = "<w:checkBox><w:default w:val='0'/></w:checkBox><w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>";
    let list =
        "<w:ddList><w:result w:val='1'/><w:listEntry w:val='Yes'/><w:listEntry w:val='No'/></w:ddList>";
    assert_eq!(word(&format!("<w:r><w:ffData>{boxes}{list}</w:ffData></w:r>")), "☐☒No\n");
    let form = "<forms><checkbox id='a' current-state='checked' label='Insured'/></forms><p><control control='a'/></p>";
    assert_eq!(writer("", form, ("x", "")), "☒ Insured\n");
}

#[test]
fn clauses_keep_their_numbers() {
    let (levels, expected) =
        ([0, 1, 0, 1, 1, 2, 2], "1. A.\n1.1 A.\n2. A.\n2.1 A.\n2.2 A.\n(a) A.\n(b) A.\n");
    let formats = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")].into_iter().enumerate();
    let definition = String::from_iter(formats.map(|(at, (format, text))| {
        format!("<w:lvl w:ilvl='{at}'><w:numFmt w:val='{format}'/><w:lvlText w:val='{text}'/></w:lvl>")
    }));
    let numbering = format!(
        "<n><w:abstractNum w:abstractNumId='7'>{definition}</w:abstractNum><w:num w:numId='1'><w:abstractNumId w:val='7'/></w:num></n>"
    );
    let item = |level| {
        format!(
            "<w:p><w:pPr><w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='1'/></w:numPr></w:pPr>{}</w:p>",
            run("", "A.")
        )
    };
    assert_eq!(word_with(&levels.map(item).concat(), ("word/numbering.xml", &numbering)), expected);

    let style = "<list-style name='l'><n num-format='1' num-suffix='.'/><n num-format='1' display-levels='2'/>\
                 <n num-format='a' num-prefix='(' num-suffix=')'/></list-style>";
    let item = |level: usize| {
        let (open, close) = ("<list><list-item>".repeat(level), "</list-item></list>".repeat(level + 1));
        format!("<list style-name='l' continue-numbering='true'><list-item>{open}<p>A.</p>{close}")
    };
    assert_eq!(writer(style, &levels.map(item).concat(), ("x", "")), expected);
}

#[test]
fn an_embedded_part_is_read_in_its_place_or_named() {
    let file = |name: &str| {
        read(zip(&[
            (
                "word/document.xml",
                &format!("<w:body><w:altChunk r:id='c'/><w:p>{}</w:p></w:body>", run("", "End.")),
            ),
            ("word/_rels/document.xml.rels", &format!("<r><Relationship Id='c' Target='{name}'/></r>")),
            (&format!("word/{name}"), "<p>Minutes.</p>"),
        ]))
    };
    assert_eq!(file("part.html").text, "Minutes.\n\nEnd.\n");
    assert!(file("part.rtf").warnings[0].to_string().contains("part.rtf"));
}

#[test]
fn a_merged_cell_does_not_shift_the_columns() {
    let table = "<table><tr><th colspan=2>Berth<th>Crew<th>Tide<tr><td rowspan=2>North<td>Tern<td>4<td rowspan=2>Low<tr><td>Skua</table>";
    assert_eq!(
        page(table),
        "| Berth | | Crew | Tide |\n| North | Tern | 4 | Low |\n| North | Skua | | Low |\n"
    );
    let cell = |span: u8, text| {
        format!("<w:tc><w:tcPr><w:gridSpan w:val='{span}'/></w:tcPr><w:p>{}</w:p></w:tc>", run("", text))
    };
    assert_eq!(
        read(docx(&format!("<w:tbl><w:tr>{}{}</w:tr></w:tbl>", cell(2, "Total"), cell(1, "13")))).text,
        "| Total | | 13 |\n"
    );
    let row = "<table-row><table-cell><p>Total</p></table-cell><covered-table-cell/><table-cell><p>13</p></table-cell></table-row>";
    assert_eq!(writer("", row, ("x", "")), "| Total | | 13 |\n");
}

#[test]
fn an_article_is_whole_behind_a_paywall_in_parts_or_without_scripts() {
    let part = |name: &str| {
        format!("<p>The {name} part of the story is long enough to count as prose here.</p>").repeat(3)
    };
    let (first, last) = (part("first").repeat(2), part("last"));
    for body in [
        format!("<article>{first}<div class='paywall'>{last}</div></article>"),
        format!("<div itemprop='articleBody'>{first}</div><hr><div itemprop='articleBody'>{last}</div>"),
        format!("<noscript><p>Turn scripts on.</p></noscript><noscript>{first}{last}</noscript>"),
    ] {
        assert_eq!(page(&body), page(&format!("{first}{last}")));
    }
}

#[test]
fn a_subtitle_has_the_character_references_of_html() {
    assert_eq!(
        read("WEBVTT\n\n00:01.000 --> 00:03.000\nIt&#39;s caf&eacute; &amp; R&D.\n").text,
        "It's café & R&D.\n"
    );
}

#[test]
fn a_cell_that_spans_rows_is_repeated_in_each() {
    let expected = "| North | Tern |\n| North | Skua |\n";
    let cell = |merge, text| format!("<w:tc><w:tcPr>{merge}</w:tcPr><w:p>{}</w:p></w:tc>", run("", text));
    let rows = [
        cell("<w:vMerge w:val='restart'/>", "North") + &cell("", "Tern"),
        cell("<w:vMerge/>", "") + &cell("", "Skua"),
    ];
    assert_eq!(
        read(docx(&format!("<w:tbl><w:tr>{}</w:tr></w:tbl>", rows.join("</w:tr><w:tr>")))).text,
        expected
    );
    let rows = "<table-row><table-cell number-rows-spanned='2'><p>North</p></table-cell><table-cell><p>Tern</p></table-cell></table-row>\
                <table-row><covered-table-cell/><table-cell><p>Skua</p></table-cell></table-row>";
    assert_eq!(writer("", rows, ("x", "")), expected);
}

#[test]
fn a_raised_letter_or_a_lowered_digit_does_not_join_the_number_before_it() {
    let expected = "2^n, 101_2, H2O, 1st\n";
    assert_eq!(page("2<sup>n</sup>, 101<sub>2</sub>, H<sub>2</sub>O, 1<sup>st</sup>"), expected);
    let parts = [("2", "super", "n"), (", 101", "sub", "2"), (", H", "sub", "2"), ("O, 1", "super", "st")];
    let runs = parts.map(|(base, side, text)| {
        run("", base) + &run(&format!("<w:vertAlign w:val='{side}script'/>"), text)
    });
    assert_eq!(word(&runs.concat()), expected);
    let script = |side, text| run(&format!("<w:vertAlign w:val='{side}script'/>"), text);
    let split = [
        run("", "PM") + &script("sub", "2") + &script("sub", ".5"),
        run("", ", 4") + &script("super", "t") + &script("super", "h"),
        run("", ", D") + &script("super", "r"),
    ];
    assert_eq!(word(&split.concat()), "PM2.5, 4th, Dr\n");
    let styles = ["super", "sub"]
        .map(|side| format!("<style name='{side}'><text-properties text-position='{side} 58%'/></style>"));
    let spans = parts.map(|(base, side, text)| format!("{base}<span style-name='{side}'>{text}</span>"));
    assert_eq!(writer(&styles.concat(), &format!("<p>{}</p>", spans.concat()), ("x", "")), expected);
}

#[test]
fn a_page_keeps_what_its_styles_boxes_icons_and_letters_say() {
    for (body, expected) in [
        ("It is <span style='text-decoration: line-through'>$40</span> $55.", "It is $55.\n"),
        (
            "<ul><li><input type=checkbox> Hull<li><input type=checkbox checked> Mast</ul>",
            "- ☐ Hull\n- ☒ Mast\n",
        ),
        (
            "<table><tr><th>Paid<td><input type=checkbox aria-label=Yes><td><img alt=spacer><td><img alt=Yes hidden><img alt=No></table>",
            "| Paid | ☐ | | |\n",
        ),
        ("<ol type=a start=3><li>Pay.<li>See (c).</ol>", "c. Pay.\nd. See (c).\n"),
        (
            "<table><tr><th>Cafe<td><img alt=No><td><span aria-hidden=true>✓</span><td><svg aria-label=Yes></svg></table>",
            "| Cafe | No | ✓ | Yes |\n",
        ),
    ] {
        assert_eq!(page(body), expected);
    }
}
