use gistr_formats::{Error, Format, ReadOptions};

use crate::support::*;

/// Each sheet is a name, more attributes, and rows of cells between `|`. A number may have `@` and a style after it.
fn workbook(sheets: &[(&str, &str, &[&str])]) -> Vec<u8> {
    let cell = |text: &str| match text.split_once('@').unwrap_or((text, "0")) {
        (number, style) if number.parse::<f64>().is_ok() => format!(r#"<c s="{style}"><v>{number}</v></c>"#),
        (formula, _) if formula.starts_with('=') => format!("<c><f>{}</f><v/></c>", &formula[1..]),
        _ => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let (mut list, mut relations, mut parts) = (String::new(), String::new(), Vec::new());
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    for (id, (name, attributes, rows)) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet name="{name}" {attributes} sheetId="{id}" r:id="r{id}"/>"#);
        relations +=
            &format!(r#"<Relationship Id="r{id}" Type="{kinds}/worksheet" Target="worksheets/{id}.xml"/>"#);
        let rows =
            rows.iter().map(|row| format!("<row>{}</row>", String::from_iter(row.split('|').map(cell))));
        let sheet = format!("<worksheet><sheetData>{}</sheetData></worksheet>", String::from_iter(rows));
        parts.push((format!("xl/worksheets/{id}.xml"), sheet));
    }
    let styles = r#"<styleSheet><fonts><font></font><font><strike/></font></fonts>
        <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="10"/><xf numFmtId="0" fontId="1"/></cellXfs></styleSheet>"#;
    let root = format!(r#"<Relationship Id="r" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>"#);
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{kinds}"><sheets>{list}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{relations}</Relationships>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    zip(&Vec::from_iter(parts.iter().map(|(name, content)| (&**name, &**content))))
}

#[test]
fn a_row_is_under_its_own_header_titles_and_sheet() {
    let fares: &[&str] = &[
        "Fares, in pounds",
        "Route||From|Rise\n(a year)",
        "Mull||47919@1|0.075@2",
        "",
        "Freight||2030|2031",
        "Coal||12|14.5",
    ];
    let document = read(workbook(&[
        ("Fares", "", fares),
        ("Old", r#"state="hidden""#, &["x"]),
        ("Notes", "", &["None"]),
    ]));
    let expected = "# Fares\n\"Fares, in pounds\"\nRoute,From,\"Rise (a year)\"\nMull,2031-03-12,7.5%\n\nFreight,2030,2031\nCoal,12,14.5\n\n# Notes\nNone\n";
    assert_eq!((document.format, &*document.text), (Format::Xlsx, expected));
    let parents = Vec::from_iter(document.structure.unwrap().nodes.iter().map(|node| node.parent));
    assert_eq!(parents, [u32::MAX, 0, 1, 2, 0, 4, u32::MAX, 6]);
}

#[test]
fn a_corpus_is_the_longest_sheet_with_a_column_of_text() {
    let rows: &[&str] = &["id|text", "7|The dam held,\n\"just\".", "8|The river fell."];
    let bytes = workbook(&[
        ("Cover", "", &["Field|Meaning", "id|Its number", "text|Its words", "", "", ""]),
        ("Rows", "", rows),
    ]);
    let options = gistr_corpus::ReadOptions { text_field: Some("text".into()), ..Default::default() };
    let records = gistr_corpus::Reader::from_bytes(bytes, &options).unwrap();
    let rows = Vec::from_iter(records.map(|record| format!("{:?}", record.unwrap().parse().unwrap())));
    assert!(rows.len() == 2 && rows[0].contains(r#"The dam held,\n\"just\"."#), "{rows:?}");
}

#[test]
fn a_workbook_is_held_to_the_size_limit() {
    let bytes = workbook(&[("A", "", &[&*"tide ".repeat(50_000)])]);
    let options = ReadOptions { max_bytes: 100_000, ..ReadOptions::default() };
    assert!(bytes.len() < 100_000 && matches!(read_with(bytes, &options), Err(Error::TooLarge { .. })));
}

#[test]
fn a_file_with_no_text_says_why() {
    let with_picture =
        zip(&[("word/document.xml", "<w:document><w:body/></w:document>"), ("word/media/a.png", "")]);
    for (bytes, cause) in [
        (workbook(&[("Old", r#"state="hidden""#, &["x"])]), "hidden sheets"),
        (workbook(&[("Sums", "", &["=1+2"])]), "no saved result"),
        (docx("<w:p><w:del><w:r><w:delText>Gone.</w:delText></w:r></w:del></w:p>"), "deleted text"),
        (with_picture, "OCR"),
        (b"<html><body><img src=a.png></body></html>".into(), "OCR"),
        (b"<html><frameset><frame src=a.html></frameset></html>".into(), "in frames"),
        (b"<html><body><p hidden>Soon.</p></body></html>".into(), "hidden"),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\n[music]\n".into(), "only sounds"),
        (b"From: a@example.org\nMessage-ID: <1@example.org>\nSubject: Hi\n\n".into(), "body is empty"),
        (br#"{"cells": [], "nbformat": 4}"#.into(), "cells are empty"),
    ] {
        let document = read(bytes);
        let warnings = Vec::from_iter(document.warnings.iter().map(ToString::to_string));
        assert!(
            document.text.trim().is_empty() && warnings.len() == 1 && warnings[0].contains(cause),
            "{warnings:?}"
        );
    }
}

#[test]
fn a_struck_out_cell_is_marked() {
    let text = read(workbook(&[("Fares", "", &["route|price", "north|40@3", "north|55"])])).text;
    assert_eq!(text, "route,price\nnorth,~~40~~\nnorth,55\n");
}
