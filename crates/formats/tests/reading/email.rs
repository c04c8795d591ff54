use crate::support::{error_message, read};

fn message(subject: &str, content_type: &str, body: &str) -> String {
    format!(
        "From: Ann <ann@example.org>\nSubject: {subject}\nMIME-Version: 1.0\n\
                Content-Type: {content_type}\n\n{body}"
    )
    .replace('\n', "\r\n")
}

#[test]
fn a_reply_loses_its_quotes_and_signature() {
    let body = "The ramp will be closed on Monday while the engineers inspect\nMr Berg's repairs.\n\n\
                On 3 May 2021, Jon <jon@example.org> wrote:\n> Is it safe?\n\n- Bring boots\n\
                - Come early\n\n-- \nAnn\n";
    let document = read(message("Re: =?utf-8?q?Caf=C3=A9?= ramp", "text/plain", body));
    let expected = "The ramp will be closed on Monday while the engineers inspect Mr Berg's repairs.\n\n\
                - Bring boots\n- Come early\n";
    assert_eq!((document.text.as_str(), document.title.as_deref()), (expected, Some("Café ramp")));
}

#[test]
fn unquoted_reply_history_is_removed() {
    for start in
        ["-----Original Message-----\nFrom: Jon", "________\nFrom: Jon\nSent: Monday\nTo: Ann\nSubject: Ramp"]
    {
        let body = format!("It is safe.\n\n{start}\n\nIs it safe?\n");
        assert_eq!(read(message("RE: Ramp", "text/plain", &body)).text, "It is safe.\n");
    }
}

#[test]
fn a_forwarded_message_is_the_text() {
    let body = "See below.\n\n---------- Forwarded message ---------\nFrom: Jon\nDate: Monday\nTo: Ann\n\n\
                The ramp floods.\n";
    assert_eq!(read(message("Fwd: Ramp", "text/plain", body)).text, "See below.\n\nJon: The ramp floods.\n");
    let attached = message("Ramp", "message/rfc822", "Subject: Ramp\n\nThe ramp floods.\n");
    assert_eq!(read(attached).text, "The ramp floods.\n");
}

#[test]
fn one_of_two_versions_is_read_and_attachments_are_named() {
    let body = "--a\nContent-Type: multipart/alternative; boundary=b\n\n--b\nContent-Type: text/plain\n\n\
                The cafe is open.\n\
                --b\nContent-Type: text/html; charset=iso-8859-1\n\
                Content-Transfer-Encoding: quoted-printable\n\n\
                <div>The caf=E9 is =\nopen.</div><blockquote type=3Dcite>Is it?</blockquote>\n--b--\n\
                --a\nContent-Type: application/pdf\nContent-Disposition: attachment; filename=menu.pdf\n\n\
                x\n--a--\n";
    let document = read(message("Open", "multipart/mixed; boundary=a", body));
    assert_eq!(document.text, "The café is open.\n");
    assert!(document.warnings[0].to_string().contains("menu.pdf"));
}

#[test]
fn a_body_without_a_charset_is_detected() {
    let file = [message("Open", "text/plain", "").as_bytes(), b"Le caf\xe9 est ouvert \xe0 midi."].concat();
    assert_eq!(read(file).text, "Le café est ouvert à midi.\n");
}

#[test]
fn a_truncated_message_is_read_as_far_as_it_goes() {
    let cut =
        message("Ramp", "multipart/mixed; boundary=a", "--a\nContent-Type: text/plain\n\nThe ramp floods.\n");
    assert_eq!(read(cut).text, "The ramp floods.\n");
}

#[test]
fn an_encrypted_message_says_so() {
    assert!(error_message(message("Secret", "application/pkcs7-mime", "AAAA")).contains("locked"));
}

#[test]
fn quoted_headers_are_found_in_other_languages_in_bold_and_after_a_wrapped_attribution() {
    for start in [
        "Fra: Jon <jon@example.org>\nSendt: 2. marts\nTil: Ann\nEmne: Molen\n\n",
        "От: Порт\nОтправлено: 2 марта\nКому: Лоцман\nТема: Причал\n\n",
        "*From:* Jon\n*Sent:* Sunday\n*Subject:* Pier\n\n",
        "On Sun, Mar 2, 2025 at 9:12 AM, Harbour Office\n<jon@example.org>\nwrote:\n\n> ",
    ] {
        let body = format!("It is safe.\n\n{start}Is it safe?\n");
        assert_eq!(read(message("Re: Ramp", "text/plain", &body)).text, "It is safe.\n");
    }
}

#[test]
fn the_senders_own_lines_stay_though_they_look_like_headers_or_quotes() {
    for (subject, own) in [
        ("Re: Trip", "From: North Pier\nTo: Skerry\nDate: 14 March"),
        ("Re: Trip", ">50 seats"),
        ("Trip", "> 5 kg"),
    ] {
        let text =
            read(message(subject, "text/plain", &format!("It is booked.\n\n{own}\n\nCome early.\n"))).text;
        assert!(own.lines().all(|line| text.contains(line)) && text.ends_with("Come early.\n"), "{text}");
    }
}

#[test]
fn a_flowed_line_may_break_inside_a_word() {
    assert_eq!(
        read(message("Line", "text/plain; format=Flowed; delsp=yes", "An inter \nnational line.\n")).text,
        "An international line.\n"
    );
}

#[test]
fn a_mailbox_is_read_as_threads_in_the_order_of_their_dates() {
    let post = |name: &str, hour: u8, subject: &str, body: &str| {
        format!(
            "From x Mon Jan 5\nFrom: {name} <a@example.org>\nDate: Mon, 5 Jan 2026 {hour}:00:00 +0000\nSubject: {subject}\n\n{body}\n\n"
        )
    };
    let posts = [
        post("Bob", 11, "Re: Launch", "It is off.\n\n> We launch on Friday."),
        post("Cy", 12, "Lunch", "From noon on, the canteen is shut."),
        post("Ann", 10, "Launch", "We launch on Friday."),
    ];
    let expected = "Launch\n\nAnn, 2026-01-05 10:00\n\nAnn: We launch on Friday.\n\nBob, 2026-01-05 11:00\n\nBob: It is off.\n\n\
                    Lunch\n\nCy, 2026-01-05 12:00\n\nCy: From noon on, the canteen is shut.\n";
    assert_eq!(read(posts.concat()).text, expected);
}

#[test]
fn forwarded_words_stay_with_their_authors_whatever_the_subject() {
    let head = |name| format!("From: {name} <a@example.org>\nSent: Monday\nTo: Ann\nSubject: Ramp\n\n");
    let chain = format!(
        "{}I will pay.\n\n{}Who pays?\n\nOn 3 May, Cy <cy@example.org> wrote:\n> Not I.\n",
        head("\"Jon Berg\""),
        head("Bo")
    );
    let expected = "I object.\n\nJon Berg: I will pay.\n\nBo: Who pays?\n";
    for (subject, divider) in [
        ("[EXTERNAL] FW: Ramp", ""),
        ("Fwd: Ramp", "Begin forwarded message:\n\n"),
        ("Re: Budget", "---------- Forwarded message ---------\n"),
    ] {
        let text = read(message(subject, "text/plain", &format!("I object.\n\n{divider}{chain}"))).text;
        let rest = if subject.starts_with("Re") { "" } else { "\nQuoted: Not I.\n" };
        assert_eq!(text, expected.to_owned() + rest, "{subject}");
    }
    let post = format!(
        "From x Mon Jan 5\nFrom: Ann <a@example.org>\nMessage-ID: <1@a>\nSubject: Fwd: Ramp\n\nI object.\n\n{chain}\n"
    );
    let mailbox = read(post.repeat(2)).text;
    assert!(mailbox.contains("Ann: I object.\n\nJon Berg: I will pay."), "{mailbox}");

    let gmail = "<div>I object.</div><div class=gmail_quote><div class=gmail_attr>---------- Forwarded message ---------<br>\
                 From: <b>Jon Berg</b> &lt;a@example.org&gt;<br>Date: Monday<br>Subject: Ramp</div><div>I will pay.</div></div>";
    assert_eq!(read(message("Re: Budget", "text/html", gmail)).text, "I object.\n\nJon Berg: I will pay.\n");
}

#[test]
fn what_only_resembles_an_earlier_message_stays() {
    for shown in [
        "It failed.\n\n--- error message ---\nDisk full",
        "Some of us got this:\n\nFrom: pay@example.org\nTo: all\nSubject: Your bank",
    ] {
        let text = read(message("Warning", "text/plain", &format!("{shown}\n\nDo not click.\n"))).text;
        assert!(
            shown.lines().all(|line| text.contains(line)) && text.ends_with("\nDo not click.\n"),
            "{text}"
        );
    }
}

#[test]
fn answers_that_were_written_into_the_quoted_message_are_read() {
    let body =
        "My answers are below.\n\n-----Original Message-----\nFrom: Jon\n\nBy June?\n[Ann] No, August.\n";
    let text = read(message("RE: Ramp", "text/plain", body)).text;
    assert_eq!(text, "My answers are below.\n\nQuoted: By June?\n\nQuoted: [Ann] No, August.\n");
    for own in ["Thanks for your comments below.", "Survey responses are below target."] {
        let body = format!("{own}\n\n----- Reply message -----\nI approve.\n");
        assert_eq!(read(message("RE: Ramp", "text/plain", &body)).text.trim(), own);
    }
}

#[test]
fn a_subject_that_is_the_whole_message_is_read() {
    let text = |body| read(message("No ferry on Friday", "text/plain", body)).text;
    assert_eq!(text("Thanks, Ann\n"), "No ferry on Friday\n\nThanks, Ann\n");
    assert_eq!(text("The ramp is being mended.\n"), "The ramp is being mended.\n");
    assert!(
        read(message("No ferry on Friday", "text/plain", "")).warnings[0]
            .to_string()
            .contains("only its subject")
    );
}

#[test]
fn a_quote_inside_a_forward_and_a_remark_under_it_are_not_its_authors() {
    let expected = "Quoted: Spend it.\n\nBo: No.\n\nI think Bo is wrong.\n";
    let plain = "Begin forwarded message:\n\n> From: Bo <bo@example.org>\n> Subject: Ramp\n> To: Ann\n>\n\
                 >> Spend it.\n> No.\n\nI think Bo is wrong.\n";
    assert_eq!(read(message("Fwd: Ramp", "text/plain", plain)).text, expected);
    let html = "<blockquote type=cite><div>Begin forwarded message:</div><div>From: Bo</div><div>Subject: Ramp</div>\
                <div>To: Ann</div><blockquote type=cite>Spend it.</blockquote>No.</blockquote>I think Bo is wrong.";
    assert_eq!(read(message("Fwd: Ramp", "text/html", html)).text, expected);
}
