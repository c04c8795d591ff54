//! The highlighted source and the HTML report. `scripts/check_report.py` drives the report in a browser.

use crate::support::*;

const HOSTILE: &str =
    "The dam <script>alert(1)</script> held & \"stood\". Roads \x1b]0;title\x07 shut\u{9B}. Rain fell.";

#[test]
fn highlight_marks_what_is_kept() {
    let shown = pipe("-f highlight -n 1 --keep ferry", "Rain fell. The ferry\nleaves. Go.\n").ok();
    assert_eq!(
        shown,
        "\x1b[2mRain fell. \x1b[0m\x1b[7mThe ferry\x1b[0m\n\x1b[7mleaves.\x1b[0m\x1b[2m Go.\x1b[0m\n"
    );
}

#[test]
fn a_sources_control_characters_reach_no_view() {
    for format in ["highlight", "html", "json"] {
        let shown = pipe(&format!("-f {format} -r 1"), HOSTILE).ok();
        assert!(
            shown.contains("shut") && !shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9B}']),
            "{format}"
        );
    }
    assert!(!Scratch::new().run("no\x1b[31msuch").err.contains('\x1b'));
}

#[cfg(target_os = "linux")]
#[test]
fn plain_output_is_harmless_on_a_terminal_and_exact_in_a_pipe() {
    let scratch = Scratch::new();
    assert_eq!(scratch.write("a.txt", HOSTILE).run("text a.txt").ok(), HOSTILE);
    for command in ["", "text", "split"] {
        let mut terminal = std::process::Command::new("script");
        terminal.current_dir(scratch.path("")).args([
            "-qec",
            &format!("'{}' {command} a.txt", env!("CARGO_BIN_EXE_gistr")),
            "/dev/null",
        ]);
        let shown = finish(&mut terminal, b"").ok();
        assert!(shown.contains("␛]0;title␇") && !shown.contains('\x1b'), "{shown:?}");
    }
}

#[test]
fn the_report_escapes_all_text_and_highlights_the_summary() {
    let page = pipe("-f html -n 1 --keep Rain -q <b>", HOSTILE).ok();
    assert!(
        page.contains("&lt;script&gt;alert(1)&lt;/script&gt; held &amp; &quot;stood&quot;")
            && !page.contains("<b>")
    );
    assert!(
        page.contains(" kept\" data-step=\"1\">Rain fell.</span>")
            && page.contains("min=\"1\" max=\"3\" value=\"1\"")
    );
    assert_eq!((page.matches("<script").count(), page.matches(" kept\"").count()), (1, 1));
}

#[test]
fn the_rest_of_a_cut_sentence_is_the_sliders_next_step() {
    let page = pipe("-f html -w 2", "The dam held all night.").ok();
    assert!(
        page.contains("kept\" data-step=\"1\">The dam</span>")
            && page.contains("data-step=\"2\"> held all night.</span>"),
        "{page}"
    );
}
