use gistr_text::Kind;

use crate::support::{blocks, fixture, read, texts_of};

const FIRST: &str = "The ferry to the outer skerries has run every day since the harbour office opened.";
const SECOND: &str = "Last winter the council asked three officers to spend a fortnight on board.";
const OTHER: &str = "This sentence is long enough to pass for prose, but is no part of the article.";

fn text_of(body: &str) -> String {
    read(format!("<!doctype html><html><body>{body}")).text
}

#[test]
fn blocks_are_written_in_one_plain_shape() {
    let text = text_of(
        "<h2>Fares</h2><p>Two\n  kinds&nbsp;&amp; <b>m</b>ore:<ul><li>Day<li><p>Week<ol start=3><li>Adult</ol></ul>\
         <table><tr><th>Kind<th>Price<tr><td>a|b<td>10<sup>2</sup></table><pre>\nif late:\n  wait()\n</pre>",
    );
    let expected = "Fares\n\nTwo kinds\u{a0}& more:\n\n- Day\n- Week\n3. Adult\n\n\
                    | Kind | Price |\n| a\\|b | 10² |\n\nif late:\n  wait()\n";
    assert_eq!(text, expected);
}

#[test]
fn menus_notices_scripts_and_comments_are_left_out() {
    let text = text_of(&format!(
        "<div class=cookieBanner><p>{OTHER}</div><header><p>{OTHER}</header><nav><a href=/>Home</a></nav>\
         <script>let p = '<p>{OTHER}'</script>\
         <div class=content-sidebar-wrap><h1>Ferry</h1><p>{FIRST}<div class=share-bar>Share this</div>\
         <p hidden>{OTHER}<p style='display: none'>{OTHER}<aside>{OTHER}</aside><p>{SECOND}\
         <ul><li><a href=/a>Another story</a><li><a href=/b>And one more</a></ul></div>\
         <div id=comments>{}</div><footer>{OTHER}</footer>",
        format!("<p>{OTHER}").repeat(30)
    ));
    assert_eq!(text, format!("Ferry\n\n{FIRST}\n\n{SECOND}\n"));
}

#[test]
fn the_article_is_found_without_descriptive_class_names() {
    let article = format!("<p>{FIRST}<p>{SECOND}").repeat(4);
    let expected = format!("{FIRST}\n\n{SECOND}\n\n").repeat(4);
    for page in [
        format!(
            "<div class=a><a href=/>Home</a> | Log in</div><div class=b>{article}</div><div class=c>{OTHER}</div>"
        ),
        format!(
            "<table><tr><td>Links<br>Guest book<td>{article}<tr><td colspan=2>Best seen in colour</table>"
        ),
    ] {
        assert_eq!(text_of(&page).trim_end(), expected.trim_end());
    }
}

#[test]
fn a_page_that_is_all_inside_a_form_or_a_misnamed_wrapper_is_kept() {
    for wrapper in ["<form>", "<div class='page sidebar-left'>", "<div class='post comments-open'>"] {
        assert_eq!(text_of(&format!("{wrapper}<p>{FIRST}<p>{SECOND}")), format!("{FIRST}\n\n{SECOND}\n"));
    }
}

#[test]
fn a_section_is_not_dropped_for_its_topic() {
    let text = text_of(&format!(
        "<p>{FIRST}<p>{FIRST}<section id=related-work><h2>Related work</h2><p>{SECOND}</section>"
    ));
    assert!(text.ends_with(&format!("Related work\n\n{SECOND}\n")), "{text}");
}

#[test]
fn captions_notes_and_references_are_marked_and_note_marks_dropped() {
    let document = read(format!(
        "<html><p>{FIRST}<sup><a href='#n1'>1</a></sup><figure><figcaption>The ramp</figcaption></figure>\
         <h2>References</h2><ul><li>Moen, A. (1987). Lights.</ul><section class=footnotes><ol><li>Not in fog.</ol></section>"
    ));
    let expected = [
        (Kind::Prose, FIRST),
        (Kind::Caption, "The ramp"),
        (Kind::Heading, "References"),
        (Kind::Reference, "- Moen, A. (1987). Lights."),
        (Kind::Footnote, "Not in fog."),
    ];
    assert_eq!(blocks(&document), expected);
}

#[test]
fn prose_about_a_figure_or_about_references_stays_prose() {
    let document = read("<html><h2>References</h2><p>A reference borrows a value.<p>Figure 2 shows how.");
    assert_eq!(texts_of(&document, Kind::Prose).len(), 2);
}

#[test]
fn a_line_break_ends_a_block_unless_it_wraps_a_long_line() {
    let long = FIRST.trim_end_matches('.');
    for lines in [
        &["Bring these:", "warm coat", "no dogs", "packed lunch"][..],
        &[&format!("{long}:"), "coat"],
        &[long, long],
    ] {
        assert_eq!(text_of(&lines.join("<br>")), lines.join("\n\n") + "\n");
    }
    assert_eq!(text_of(&format!("{long}<br>in May.<br><br>• Wait")), format!("{long} in May.\n\n- Wait\n"));
}

#[test]
fn the_title_is_the_headline_without_the_name_of_the_site() {
    let document =
        read(format!("<html><title>Ferry late | Skerry Times</title><h1>Ferry late</h1><p>{FIRST}"));
    assert_eq!(document.title.as_deref(), Some("Ferry late"));
    assert_eq!(read(fixture("source/report.html")).title.as_deref(), Some("The Skerry Ferry"));
}

#[test]
fn a_page_that_scripts_must_fill_says_so() {
    let document = read("<html><div id=app></div><script src=app.js></script></html>");
    assert_eq!(document.text, "");
    assert!(document.warnings[0].to_string().contains("scripts"));
}

#[test]
fn a_section_of_the_article_may_be_about_comments_or_cookies() {
    for topic in ["Comments", "Cookies", "Navigation"] {
        let section =
            format!("<section id={}><h2>{topic}</h2><p>It is short.</p></section>", topic.to_lowercase());
        let prose = format!("<p>{FIRST}<p>{SECOND}</p>");
        for page in [
            format!("<article>{prose}{section}</article>"),
            format!("<section id=use><h2>Use</h2>{prose}</section>{section}"),
        ] {
            assert!(text_of(&page).ends_with(&format!("{SECOND}\n\n{topic}\n\nIt is short.\n")), "{page}");
        }
    }
}

#[test]
fn comment_threads_and_banners_are_dropped_even_when_named_after_their_heading() {
    for rest in [
        format!(
            "<section id=comments><h2>Comments</h2><p>One so far.<div class=comment>{OTHER}</div></section>"
        ),
        format!("<section id=cookies><h2>Cookies</h2><p>{OTHER}<button>Accept</button></section>"),
        format!("</article><section id=comments><h2>Comments</h2><p>{OTHER}</section>"),
        format!("<aside class=cookie-warning>{OTHER}</aside><aside>{OTHER}</aside>"),
    ] {
        assert_eq!(
            text_of(&format!("<article><p>{FIRST}<p>{SECOND}{rest}")),
            format!("{FIRST}\n\n{SECOND}\n")
        );
    }
}

#[test]
fn a_warning_in_the_article_stays() {
    for class in ["admonition", "note", "warning", "callout"] {
        let page = format!(
            "<article><div><p>{FIRST}<p>{SECOND}</div><aside class={class}>Do not eat raw dough.</aside>"
        );
        assert!(text_of(&page).ends_with("Do not eat raw dough.\n"), "{class}");
    }
}

#[test]
fn sibling_articles_of_similar_length_are_all_read() {
    let short = [
        "The ferry to the skerries leaves at noon today.",
        "The ramp is closed on Monday.",
        "The cafe opens again in May.",
    ];
    for texts in [[FIRST, SECOND, OTHER], short] {
        let page = texts.map(|text| format!("<article><h1>News</h1><p>{text}</article>")).concat();
        assert_eq!(text_of(&page), texts.map(|text| format!("News\n\n{text}\n")).join("\n"));
    }
}

#[test]
fn struck_out_text_is_left_out() {
    assert_eq!(
        text_of("It is <del>not </del><s>so </s><strike>very </strike><ins>safe</ins>."),
        "It is safe.\n"
    );
}

#[test]
fn an_exponent_without_unicode_superscripts_gets_a_caret() {
    let page =
        "2<sup>k</sup>, x<sup><i>n</i>+1 </sup>or 10<sup>-3</sup> on the 1<sup>st</sup>, Ferry<sup>®</sup>.";
    assert_eq!(text_of(page), "2^k, x^(n+1) or 10⁻³ on the 1st, Ferry®.\n");
    assert_eq!(text_of("Go.<sup><div>On.</div>Café.</sup>"), "Go.\n\nOn.\n\nCafé.\n");
}

#[test]
fn inline_code_of_several_words_is_backticked() {
    let page = "<p>Run <code>git add . </code>or <code>ls</code>, not <code>echo `a`</code>.<pre><code>a b</code></pre>";
    assert_eq!(text_of(page), "Run `git add .` or ls, not `` echo `a` ``.\n\na b\n");
}

fn article() -> (String, String) {
    (format!("<p>{FIRST} {SECOND}</p>").repeat(6), format!("{FIRST} {SECOND}\n\n").repeat(6))
}

#[test]
fn teasers_are_left_out_whatever_their_class() {
    let (article, expected) = article();
    let card = format!("<div><h3><a href=/other>Another story</a></h3><p>{OTHER}</p></div>");
    for rest in [
        format!("<div><h2>You might also like</h2>{}</div>", card.repeat(20)),
        format!("<h2>From our archive</h2>{card}{card}"),
        format!("<a href=/other><div>Another story</div><p>{OTHER}</p></a>"),
        "<p>Read more: <a href=/other>The harbour board has met again.</a></p><p>Advertisement</p>".into(),
        format!("<div class=sect_commentlist>{}</div>", format!("<p>{OTHER}</p>").repeat(60)),
    ] {
        assert_eq!(
            text_of(&format!("<main>{article}{rest}</main>")).trim_end(),
            expected.trim_end(),
            "{rest}"
        );
    }
}

#[test]
fn an_index_a_list_of_other_sites_and_a_forum_keep_their_items() {
    let item = |href| format!("<div><h3><a href={href}>A title</a></h3><p>{OTHER}</p></div>").repeat(3);
    let (article, _) = article();
    for page in
        [item("/story"), article.clone() + &item("https://example.org/"), article + &item("/members/ann")]
    {
        assert_eq!(text_of(&page).matches(OTHER).count(), 3, "{page}");
    }
}

#[test]
fn the_article_runs_from_its_headline_to_the_end_of_its_body() {
    let (article, expected) = article();
    let text = text_of(&format!(
        "<div><div>News | Travel</div><h1>Ferry</h1><div>By Ann Lee, 3 May 2031</div><p>{SECOND}</p>\
         <div class=entry-content>{article}<p>Follow us on the radio.</p></div><div class=box><div><p>{OTHER}</p></div></div></div>"
    ));
    assert_eq!(text.trim_end(), format!("Ferry\n\n{SECOND}\n\n{expected}").trim_end());
}

#[test]
fn an_article_that_is_streamed_or_cut_into_misnamed_parts_is_whole() {
    let (article, expected) = article();
    let parts = article.replace("<p>", "<div class=content-nav-section><p>").replace("</p>", "</p></div>");
    for page in [format!("<div hidden id=S:0>{article}</div>"), parts] {
        assert_eq!(
            text_of(&format!("<p>Menu</p>{page}")).trim_start_matches("Menu").trim(),
            expected.trim_end()
        );
    }
}

#[test]
fn a_short_question_stays_above_its_long_answers() {
    let answers = format!("<div><div class=s-prose>{}</div></div>", article().0).repeat(3);
    let text = text_of(&format!(
        "<div id=q><div class=s-prose><p>{OTHER}</p></div></div><div id=a class=all>{answers}</div>"
    ));
    assert!(text.starts_with(OTHER), "{text}");
}

#[test]
fn content_that_only_resembles_boilerplate_stays() {
    let (article, _) = article();
    for (before, after, words) in [
        (
            "",
            "<table><tr><th>Kind<th>Share<tr><td>Advertising<td>40%</table>",
            "| Kind | Share |\n| Advertising |",
        ),
        ("", "<h2>Recommended</h2><p>Take the early boat.</p>", "Recommended"),
        ("", "<p>It failed at <span class=timestamp>10:02</span> today.</p>", "at 10:02 today"),
        (&*format!("<section><h2>Abstract</h2><p>{OTHER}</p></section>"), "", OTHER),
        ("", &format!("<section id=login><h2>Logging in</h2><p>{OTHER}</p></section>"), OTHER),
        (
            "",
            "<div><h2>You need</h2><ul><li>Two cups of rye flour<li>One spoon of coarse salt</ul></div>",
            "rye flour",
        ),
        ("", &format!("<section><h2><a href=/releases/2.0>2.0</a></h2><p>{OTHER}</p></section>"), OTHER),
    ] {
        let text = text_of(&format!(
            "<main>{before}<h1>Ferry</h1><div class=entry-content>{article}</div>{after}</main>"
        ));
        assert!(text.contains(words), "{words} is not in {text}");
    }
    assert!(
        text_of(&format!("<h1>Ferry</h1><p>By 1 March all crew must:</p>{article}")).contains("By 1 March")
    );
}
