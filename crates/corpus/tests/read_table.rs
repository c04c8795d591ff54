//! CSV and TSV.

mod common;

use common::*;
use gistr_corpus::ReadOptions;

#[test]
fn however_a_table_was_saved_it_gives_the_same_rows() {
    let expected = ["007=Tea, \"strong\"; hot.\nThen go.", "2=The café is “closed” until février."];
    let quoted = "\"Tea, \"\"strong\"\"; hot.\nThen go.\"";
    let plain = "The café is “closed” until février.";
    for file in [
        format!("id,text\n007,{quoted}\n,{plain}"),
        format!("\u{feff}ID;Article\r\n007;{quoted}\r\n;\r\n\r\n;{plain}\r\n"),
        format!("Doc ID\tFull_Text\r007\t{quoted}\r\t{plain}\r"),
        format!("sep=:\nid:text\n007:{quoted}\n:{plain}\n"),
        format!("Report\nSource|\"harbour\" desk\n||\n|id|body\n|007|{quoted}|\n||{plain}\n"),
        format!("id, text\n007, {quoted} \n, {plain}\n"),
        format!("id,text,title\n007,{quoted}\nid,text,title\n,{plain},\n"),
    ] {
        let utf16 = file.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let windows = encoding_rs::WINDOWS_1252.encode(file.trim_start_matches('\u{feff}')).0.into_owned();
        for bytes in [file.clone().into(), gzip(file.as_bytes()), utf16, windows] {
            assert_eq!(read(bytes), expected, "{file}");
        }
    }
}

#[test]
fn other_code_pages_are_recognized() {
    let russian = "Паром отходит в полдень от второго причала.";
    let japanese = "フェリーは正午に出発します。時刻表を確認してください。";
    for (encoding, text) in [(encoding_rs::WINDOWS_1251, russian), (encoding_rs::SHIFT_JIS, japanese)] {
        assert_eq!(read(encoding.encode(&format!("id,text\na,{text}\n")).0), [format!("a={text}")]);
    }
}

#[test]
fn a_first_accent_far_down_the_file_is_still_decoded() {
    let file = [b"id,text\na,", &[b'x'; 200_000][..], b"\nb,The caf\xe9 is shut.\n"].concat();
    assert_eq!(read(file)[1], "b=The café is shut.");
}

#[test]
fn rows_joined_from_files_in_two_encodings_are_all_read() {
    let file = b"id,text\na,The caf\xc3\xa9 is shut.\nb,The caf\xe9 is open.\nc,The caf\xe9 is full.\n";
    assert_eq!(read(file), ["a=The café is shut.", "b=The café is open.", "c=The café is full."]);
}

#[test]
fn utf16_without_a_bom_is_read_in_any_script() {
    let khmer = "សាឡាងចេញនៅថ្ងៃត្រង់។";
    let file: Vec<u8> = format!("id,text\na,{khmer}\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(file), [format!("a={khmer}")]);
}

#[test]
fn zero_bytes_in_a_row_do_not_make_the_file_utf16() {
    assert_eq!(read("text\n\0b\0c\n"), ["1=\0b\0c"]);
}

#[test]
fn a_table_with_one_column_keeps_its_commas() {
    assert_eq!(
        read("Text\nRain, wind; fog.\n\"Sun, at last.\"\n"),
        ["1=Rain, wind; fog.", "2=Sun, at last."]
    );
}

#[test]
fn a_row_of_data_is_not_taken_for_the_header() {
    assert_eq!(read("kind,body\narticle,Text\ndocument,Fog.\n"), ["1=Text", "2=Fog."]);
}

#[test]
fn a_stray_quote_spoils_only_its_own_row() {
    let rows = parse(
        "id,text\na,\"Never closed\nb,Fine.\nc,\"Two\nlines.\"\nd,\"He said \"no\".\"\ne,5\" nails\nf,\"Cut",
    );
    assert_eq!(outline(&rows), ["a!", "b=Fine.", "c=Two\nlines.", "d!", "e=5\" nails", "f!"]);
    assert!(message(&rows[3]).starts_with("the input, line 6: a quoted cell"));
}

#[test]
fn quotes_in_unquoted_tsv_are_text() {
    let file = "id\ttext\na\t\"Go,\" she said.\nb\t\"Never closed\nc\tFine.\n";
    assert_eq!(read(file), ["a=\"Go,\" she said.", "b=\"Never closed", "c=Fine."]);
}

#[test]
fn shifted_columns_are_an_error_row() {
    let rows = parse("id,text\r\na,Rain, then fog.\r\nb\r\nc,Sun.\r\n");
    assert_eq!(outline(&rows), ["a!", "b!", "c=Sun."]);
    assert!(message(&rows[1]).starts_with("the input, line 3: the row has 1 cells and the header 2"));
}

#[test]
fn a_long_row_is_skipped_whole_unless_its_quote_never_closes() {
    let options = ReadOptions { max_row_bytes: 1000, ..ReadOptions::default() };
    let start = format!("id,text\na,\"{}", "line,\n".repeat(30_000));
    assert_eq!(outline(&parse_with(format!("{start}\"\nb,Fine.\n"), &options)), ["a!", "b=Fine."]);
    let error = open(start, &options).unwrap().next().unwrap().unwrap_err();
    assert!(error.to_string().contains("a quote on line 2 is not closed"));
}

#[test]
fn lists_in_cells_are_json() {
    let rows =
        parse("documents,answers\n\"[\"\"A\"\", \"\"B\"\"]\",[1987]\n[Music] C,fog\n\"['D', 'E']\",\n");
    assert_eq!(outline(&rows), ["1=A|B", "2=[Music] C", "3!"]);
    assert_eq!(rows[0].as_ref().unwrap().answers, ["1987"]);
}

#[test]
fn without_a_clear_text_column_the_message_lists_the_columns() {
    for (file, columns) in
        [("Notes\nkey;words\n1;Fog.\n", r#""key", "words""#), ("id,Text,Body\n", r#""id", "Text", "Body""#)]
    {
        let error = open(file, &ReadOptions::default()).err().unwrap();
        assert!(error.is_usage());
        assert!(
            error.to_string().ends_with(&format!("the fields are {columns}; choose one with --text-field")),
            "{error}"
        );
    }
    let options = ReadOptions {
        text_field: Some("words".into()),
        id_field: Some("Key".into()),
        ..ReadOptions::default()
    };
    assert_eq!(outline(&parse_with("Notes\nkey;words\nk;Fog.\n", &options)), ["k=Fog."]);
}

#[test]
fn other_kinds_of_file_are_named() {
    for (file, advice) in
        [(&b"PK\x03\x04...."[..], "save it as CSV"), (b"\x7fELF\x02\x01\0\0\0\0\0\0\0\0", "binary")]
    {
        let error = open(file, &ReadOptions::default()).err().unwrap();
        assert!(!error.is_usage() && error.to_string().contains(advice), "{error}");
    }
}
