use gistr_text::{Kind, Place};

use crate::support::{place_of, read, texts_of};

/// WebVTT with a cue of one second at each given second.
fn vtt(cues: &[(u32, &str)]) -> String {
    let cue = |(at, words): &(u32, &str)| {
        format!("00:{at:02}.000 --> 00:{:02}.000 align:start\n{words}\n\n", at + 1)
    };
    format!("WEBVTT\n\nNOTE not spoken\n\n{}", cues.iter().map(cue).collect::<String>())
}

#[test]
fn a_sentence_is_joined_across_cues_and_each_keeps_its_time() {
    let srt = "\u{feff}1\r\n01:00:01,100 --> 01:00:03,000\r\n{\\an8}<i>The ferry leaves</i>\r\nat\r\n\r\n\
               2\r\n01:00:03,250 --> 01:00:04,000\r\n12\r\n\r\n3\r\n01:00:04,000 --> 01:00:05,000\r\n\
                [horn]\r\nsharp.\r\n";
    let document = read(srt);
    assert_eq!(document.text, "The ferry leaves at 12 sharp.\n");
    assert_eq!(
        (place_of(&document, "at"), place_of(&document, "12")),
        (Place::Time(3601.1), Place::Time(3603.25))
    );
}

#[test]
fn a_change_of_speaker_starts_a_block_however_it_is_marked() {
    let expected = "Ann Lee: Is it late & wet?\n\nJon: Yes.\n";
    let tagged = [(1, "<v Ann Lee>Is it late</v>"), (2, "<v.loud Ann Lee>&amp; wet?</v> <v Jon>Yes.</v>")];
    let labelled = [(1, "Ann Lee: Is it late"), (2, "Ann Lee: & wet?"), (3, "Jon: Yes.")];
    assert_eq!(read(vtt(&tagged)).text, expected);
    assert_eq!(read(vtt(&labelled)).text, expected);
    assert_eq!(read(vtt(&[(1, "- Is it late?\n- Yes.")])).text, "Is it late?\n\nYes.\n");
}

#[test]
fn a_long_pause_starts_a_block_only_after_a_finished_sentence() {
    let cues = [(1, "It is"), (10, "late."), (11, "We wait."), (20, "Here it comes.")];
    assert_eq!(read(vtt(&cues)).text, "It is late. We wait.\n\nHere it comes.\n");
}

#[test]
fn rolling_captions_say_each_line_once() {
    let scrolling = [
        (1, " \nthe ferry<00:01.500><c> leaves</c>"),
        (2, "the ferry leaves\n "),
        (3, "the ferry leaves\nat noon"),
        (4, "at noon\ntoday"),
    ];
    let growing = [(1, "the ferry"), (2, "the ferry leaves"), (3, "the ferry leaves at noon"), (4, "today")];
    for cues in [scrolling, growing] {
        let document = read(vtt(&cues));
        assert_eq!(document.text, "the ferry leaves at noon today\n");
        assert_eq!(place_of(&document, "at noon"), Place::Time(3.0));
    }
    assert_eq!(read(vtt(&[(1, "No."), (2, "No.")])).text, "No. No.\n");
}

#[test]
fn only_brackets_that_stand_free_are_sounds() {
    let cues = [(1, "[horn] Then read a[0] and [coughs] b[i][j].[door][steps]")];
    assert_eq!(read(vtt(&cues)).text, "Then read a[0] and b[i][j].\n");
}

#[test]
fn a_dash_with_nothing_after_it_starts_no_turn() {
    assert_eq!(read(vtt(&[(1, "The ferry leaves."), (2, "-"), (3, ">>")])).text, "The ferry leaves.\n");
}

#[test]
fn where_every_cue_has_a_name_any_name_counts() {
    let turns = [
        "Ann Lee: I object.",
        "Bo's phone: I approve.",
        "Ann Lee: It costs too much.",
        "jon berg: It is my fault.",
        "+44 7700 900123: We will pay.",
        "Cy van der Meer | Harbour Trust: So will we.",
    ];
    assert_eq!(texts_of(&read(vtt(&Vec::from_iter((1..).zip(turns)))), Kind::Turn), turns);
    let continued = Vec::from_iter((1..).zip(turns.into_iter().chain(["The plan is simple: we sell."])));
    assert!(read(vtt(&continued)).text.ends_with("So will we. The plan is simple: we sell.\n"));
}
