use gistr_formats::{Format, ReadOptions, read_bytes};
use gistr_text::{Kind, Place};
use serde_json::json;

use crate::support::*;

const TURNS: [&str; 4] =
    ["Ann Lee: Is the ferry late?", "Bo: Yes, by an hour.", "Bo: Take the bus.", "Ann Lee: I will wait."];

#[test]
fn every_text_export_gives_the_same_turns() {
    let exports = [
        (
            "12/03/2031, 14:00 - Messages and calls are end-to-end encrypted.\n12/03/2031, 14:02 - Ann Lee: Is the ferry late?\n\
             12/03/2031, 14:03 - Bo: Yes, by an hour.\nTake the bus.\n12/03/2031, 14:04 - Bo: <Media omitted>\n\
             12/03/2031, 14:05 - Ann Lee: I will wait.\n",
            50_580.0,
        ),
        (
            "[3/12/31, 2:02:00\u{202f}PM] Ann Lee: Is the ferry late?\r\n[3/12/31, 2:03:00\u{202f}PM] ~\u{202f}Bo: Yes, by an hour.\r\n\
             Take the bus.\r\n\u{200e}[3/12/31, 2:04:00\u{202f}PM] ~\u{202f}Bo: \u{200e}image omitted\r\n\
             [3/12/31, 2:05:00\u{202f}PM] Ann Lee: I will wait. \u{200e}<This message was edited>\r\n",
            50_580.0,
        ),
        (
            "14:02:00 From Ann Lee to Everyone:\n\tIs the ferry late?\n14:03:00 From Bo to Everyone:\n\tYes, by an hour.\n\
             \tTake the bus.\n14:05:00 From Ann Lee to Bo(Direct Message):\n\tI will wait.\n",
            50_580.0,
        ),
        (
            "00:00:02\tAnn Lee:\tIs the ferry late?\n00:01:03\tBo:\tYes, by an hour.\nTake the bus.\n\
             00:02:00\tAnn Lee:\tI will wait.\n",
            63.0,
        ),
        (
            "[Ann Lee] 14:02:00\nIs the ferry late?\n\n[Bo] 14:03:00\nYes, by an hour.\n\n[Bo] 14:03:09\nTake the bus.\n\n\
             [Ann Lee] 14:05:00\nI will wait.\n",
            50_580.0,
        ),
        (
            "Harbour call\n\nAnn Lee   0:02\nIs the ferry late?\n\nBo   1:03\nYes, by an hour.\nTake the bus.\n\n\
             Ann Lee   2:00\nI will wait.\n",
            63.0,
        ),
    ];
    for (export, time) in exports {
        let document = read_bytes(export.into(), Some("chat.txt"), &ReadOptions::default()).unwrap();
        assert_eq!(
            (document.format, texts_of(&document, Kind::Turn)),
            (Format::Chat, TURNS.to_vec()),
            "{export}"
        );
        assert_eq!(place_of(&document, "Yes"), Place::Time(time), "{export}");
    }
    assert_eq!(texts_of(&read(zip(&[("_chat.txt", exports[1].0), ("a.jpg", "")])), Kind::Turn), TURNS);
    assert_eq!(texts_of(&read(exports[0].0), Kind::Heading), ["12/03/2031"]);
}

#[test]
fn a_teams_transcript_in_word_is_turns() {
    let turn = |head, said| format!("<w:p><w:r><w:br/><w:t>{head}</w:t><w:br/><w:t>{said}</w:t></w:r></w:p>");
    let heads = ["Ann Lee   0:02", "Bo   1:03", "Bo   1:09", "Ann Lee   2:00"];
    let body = String::from_iter(
        heads.iter().zip(TURNS).map(|(head, all)| turn(head, all.split_once(": ").unwrap().1)),
    );
    assert_eq!(texts_of(&read(docx(&body)), Kind::Turn), TURNS);
}

#[test]
fn slack_has_its_names_and_threads_and_no_markup() {
    let day = json!([
        { "type": "message", "subtype": "channel_join", "user": "U2", "ts": "1930000000.1", "text": "<@U2> has joined" },
        { "type": "message", "user": "U1", "ts": "1930000001.1", "text": "<@U2>, is <https://example.org|the ferry> late?",
          "user_profile": { "real_name": "Ann Lee" } },
        { "type": "message", "user": "U1", "ts": "1930000002.1", "text": "Lunch is in <#C1|galley>." },
        { "type": "message", "user": "U2", "ts": "1930000003.1", "thread_ts": "1930000001.1", "text": "By &lt; 1 h." },
    ])
    .to_string();
    let users = json!([{ "id": "U2", "real_name": "Bo" }]).to_string();
    let export =
        read(zip(&[("channels.json", "[]"), ("users.json", &users), ("quay/2031-02-27.json", &day)]));
    let expected = "quay\n\n2031-02-27\n\nAnn Lee: @Bo, is the ferry late?\n\nBo: By < 1 h.\n\nAnn Lee: Lunch is in #galley.\n";
    assert_eq!(export.text, expected);
    let alone = read_bytes(day.into(), Some("2031-02-27.json"), &ReadOptions::default()).unwrap();
    assert_eq!(texts_of(&alone, Kind::Turn)[1], "U2: By < 1 h.");
}

#[test]
fn teams_messages_come_oldest_first() {
    let message = |name, time, html| {
        json!({ "messageType": "message", "createdDateTime": format!("2031-03-12T{time}.5Z"),
                "from": { "user": { "displayName": name } }, "body": { "contentType": "html", "content": html } })
    };
    let newest_first = [
        message("Ann Lee", "14:05:00", "I will wait."),
        message("Bo", "14:03:00", "<p>Yes, by an hour.</p><p>Take the <b>bus</b>.</p>"),
        message("Ann Lee", "14:02:00", "<p>Is the ferry late?</p>"),
    ];
    assert_eq!(texts_of(&read(json!({ "value": newest_first }).to_string()), Kind::Turn), TURNS);
}

#[test]
fn logs_timetables_and_other_json_are_not_chats() {
    for text in [
        "12/03/2031 10:02:01 - INFO: started\n12/03/2031 10:02:02 - ERROR: no tide\n12/03/2031 10:02:03 - INFO: done\n",
        "Oban  10:05\nMull  10:50\nOban  11:40\nMull  12:30\n",
        "Welcome  9:00\nThe chair opens.\nCoffee  10:30\nIn the hall.\nLunch  12:30\nOn the quay.\nCoffee  15:00\nIn the hall.\n",
        "We meet at 10:30\nBring boots.\nWe leave at 11:00\nBe early.\nWe meet at 12:30\nBring lunch.\n",
        "2031-03-12 10:02:11 - pump: started\n2031-03-12 10:02:12 - Disk failure\n2031-03-12 10:02:13 - db: closed\n",
        "[2031-03-12 10:02:11] Pump: started\n[2031-03-12 10:02:12] Disk failure\n[2031-03-12 10:02:13] Db: closed\n",
        "Monday 9:00 AM\nSail.\nTuesday 9:30 AM\nRest.\nMonday 9:40 AM\nSail.\nTuesday 9:50 AM\nRest.\n",
        "John  3:16\nOne verse.\nJohn  3:17\nAnother.\nRomans  8:28\nA third.\nRomans  8:31\nA fourth.\n",
        r#"[{"ts": "1", "level": "info", "message": "started"}]"#,
    ] {
        assert_ne!(read(text).format, Format::Chat, "{text}");
    }
}

#[test]
fn whatsapp_is_read_in_other_locales_and_with_any_name() {
    for stamp in [
        "2031/3/12 下午2:03 -",
        "2031. 3. 12. 오후 2:03 -",
        "12.3.2031 klo 14.03 -",
        "12.03.31, 2:03 nachm. -",
        "[14:03, 12/03/2031]",
    ] {
        let document = read(format!(
            "{stamp} Tracey: Salt was omitted\n{stamp} +44 7700 900123: a.pdf (file attached)\n{stamp} +44 7700 900123: Oh.\n"
        ));
        assert_eq!(
            texts_of(&document, Kind::Turn),
            ["Tracey: Salt was omitted", "+44 7700 900123: Oh."],
            "{stamp}"
        );
        assert_eq!(place_of(&document, "Oh"), Place::Time(50_580.0));
    }
}

#[test]
fn a_transcripts_date_is_no_speaker_and_a_long_name_is_one() {
    let name = "Reed, Anna (Finance and Risk, London)";
    let lines = format!(
        "March 12, 2031, 10:00AM|12m 3s|Bo 0:02|No.|{name} 0:09|Yes.|Bo 0:12|Why?|{name} 0:20|It is cheap."
    );
    let body =
        String::from_iter(lines.split('|').map(|line| format!("<w:p><w:r><w:t>{line}</w:t></w:r></w:p>")));
    let expected = ["Bo: No.", &format!("{name}: Yes."), "Bo: Why?", &format!("{name}: It is cheap.")];
    assert_eq!(texts_of(&read(docx(&body)), Kind::Turn), expected);
}

#[test]
fn a_room_is_a_speaker_and_a_sentence_that_ends_in_a_time_is_not() {
    let launch = "The launch (moved for the storm) starts 9:30 AM";
    let text = format!("Bo  0:02\nNo.\nRoom 2014  0:09\nYes.\nBo  0:12\n{launch}\nRoom 2014  0:20\nGood.\n");
    let expected = ["Bo: No.", "Room 2014: Yes.", &format!("Bo: {launch}"), "Room 2014: Good."];
    assert_eq!(texts_of(&read(text), Kind::Turn), expected);
}

#[test]
fn quoted_and_shared_messages_are_not_the_senders_words() {
    let reply = "<blockquote itemtype='http://schema.skype.com/Reply'><p>I approve.</p></blockquote><p>I do not <emoji alt='👎'></emoji></p>";
    let teams = json!([{ "messageType": "message", "createdDateTime": "2031-03-12T14:00:00Z",
        "from": { "user": { "displayName": "Bo" } }, "body": { "contentType": "html", "content": reply } }]);
    assert_eq!(texts_of(&read(teams.to_string()), Kind::Turn), ["Bo: I do not 👎"]);

    let slack = json!([
        { "type": "message", "username": "Bo", "ts": "1930000001.1", "text": "See this.",
          "attachments": [{ "is_share": true, "author_name": "Ann", "text": "I resign." }] },
        { "type": "message", "username": "Pager", "ts": "1930000002.1", "text": "",
          "blocks": [{ "type": "section", "text": { "type": "mrkdwn", "text": "The pump is down." } }] },
    ]);
    let expected = ["Bo: See this.", "Ann (shared): I resign.", "Pager: The pump is down."];
    assert_eq!(texts_of(&read(slack.to_string()), Kind::Turn), expected);
}
