//! The exports that are JSON: a day of a Slack channel, and the messages that Microsoft Graph gives for Teams.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Post;
use crate::html;
use crate::tree::Node;

/// The names of Slack's users, by id.
pub(super) type Users = FxHashMap<String, String>;

/// A quick test on a file's start, so that other JSON is not parsed twice.
pub(super) fn may_be_export(head: &str) -> bool {
    let has = |keys: [&str; 2]| keys.iter().all(|key| head.contains(key));
    (head.starts_with('[') && has(["\"ts\"", "\"message\""]))
        || (head.starts_with(['[', '{']) && has(["\"messageType\"", "\"createdDateTime\""]))
}

fn first_text<'a>(json: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str().filter(|text| !text.is_empty()))
}

/// Reads Slack's `users.json`.
pub(super) fn users(text: &str) -> Users {
    let name = |user: &Value| {
        let name = first_text(user, &["/real_name", "/profile/real_name", "/name"])?;
        Some((user["id"].as_str()?.to_owned(), name.to_owned()))
    };
    serde_json::from_str::<Vec<Value>>(text).iter().flatten().filter_map(name).collect()
}

pub(super) fn posts(text: &str, users: &Users) -> Option<Vec<Post>> {
    let json: Value = serde_json::from_str(text).ok()?;
    let messages = json.as_array().or(json["value"].as_array()).filter(|messages| !messages.is_empty())?;
    if messages.iter().all(|message| message["type"] == "message" && message["ts"].is_string()) {
        return Some(slack(messages, users));
    }
    let is_teams = |message: &Value| message["messageType"].is_string() && message["body"].is_object();
    messages.iter().all(is_teams).then(|| teams(messages))
}

fn slack(messages: &[Value], users: &Users) -> Vec<Post> {
    fn profile(message: &Value) -> Option<&str> {
        first_text(
            message,
            &["/user_profile/real_name", "/user_profile/name", "/username", "/bot_profile/name"],
        )
    }
    let profiles = messages.iter().filter_map(|message| Some((message["user"].as_str()?, profile(message)?)));
    let profiles = FxHashMap::from_iter(profiles);
    let name_of =
        |id: &str| profiles.get(id).copied().or(users.get(id).map(String::as_str)).unwrap_or(id).to_owned();
    let seconds =
        |message: &Value, keys: &[&str]| first_text(message, keys).and_then(|ts| ts.parse::<f64>().ok());
    let is_notice = |message: &&Value| {
        message["subtype"].as_str().is_some_and(|kind| kind.ends_with("_join") || kind.ends_with("_leave"))
    };
    let mut said = Vec::from_iter(messages.iter().filter(|message| !is_notice(message)));
    // A reply follows the message that starts its thread.
    let order =
        |message| [&["/thread_ts", "/ts"][..], &["/ts"]].map(|keys| seconds(message, keys).map(f64::to_bits));
    said.sort_by_cached_key(|&message| order(message));
    let posts = |message: &Value| {
        let sent = seconds(message, &["/ts"]).unwrap_or_default().clamp(0.0, 1e11) as i64;
        let date = mail_parser::DateTime::from_timestamp(sent);
        let id = || name_of(first_text(message, &["/user", "/bot_id"]).unwrap_or("Unknown"));
        let sender = profile(message).map_or_else(id, str::to_owned);
        let post = |speaker, text: &str| Post {
            speaker,
            day: Some(format!("{}-{:02}-{:02}", date.year, date.month, date.day)),
            time: Some((sent % 86_400) as f64),
            text: without_markup(text, name_of),
            is_ambiguous: false,
        };
        let shared = items(message, "attachments").filter(|one| is_shared(one)).map(|one| {
            let author = first_text(one, &["/author_name", "/author_subname"]).unwrap_or("Unknown");
            post(format!("{author} (shared)"), one["text"].as_str().unwrap_or_default())
        });
        Vec::from_iter([post(sender, &own_text(message))].into_iter().chain(shared))
    };
    said.into_iter().flat_map(posts).collect()
}

fn items<'a>(json: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    json[key].as_array().into_iter().flatten()
}

/// Whether an attachment is someone else's message.
fn is_shared(attachment: &Value) -> bool {
    attachment["is_share"] == true || attachment["is_msg_unfurl"] == true
}

/// A bot may put its text only in blocks or in attachments.
fn own_text(message: &Value) -> String {
    if let Some(text) = first_text(message, &["/text"]) {
        return text.to_owned();
    }
    let blocks = items(message, "blocks").filter_map(|block| first_text(block, &["/text/text"]));
    let attachments = items(message, "attachments").filter(|one| !is_shared(one));
    Vec::from_iter(blocks.chain(attachments.filter_map(|one| first_text(one, &["/text", "/fallback"]))))
        .join("\n")
}

/// Slack writes a mention, a channel or a link as `<target|label>`, and escapes three characters.
fn without_markup(text: &str, name_of: impl Fn(&str) -> String) -> String {
    let mut parts = text.split('<');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let Some((inside, rest)) = part.split_once('>') else {
            plain.extend(["<", part]);
            continue;
        };
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        plain += &match (target.split_at_checked(1), label) {
            (Some(("@" | "!", id)), "") => format!("@{}", name_of(id)),
            (Some(("#", _)), label) if !label.is_empty() => format!("#{label}"),
            (_, "") => target.to_owned(),
            (_, label) => label.to_owned(),
        };
        plain += rest;
    }
    plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn teams(messages: &[Value]) -> Vec<Post> {
    let replies = messages.iter().flat_map(|message| items(message, "replies"));
    let mut said =
        Vec::from_iter(messages.iter().chain(replies).filter(|one| one["messageType"] == "message"));
    // Graph lists the newest first.
    said.sort_by_key(|message| message["createdDateTime"].as_str());
    let post = |message: &Value| {
        let (day, clock) = message["createdDateTime"].as_str().and_then(|sent| sent.split_once('T')).unzip();
        let numbers = clock.and_then(|clock| clock.get(..8)).map(|clock| clock.split(':'));
        let time = numbers.and_then(|mut all| {
            all.try_fold(0.0, |sum, one| Some(sum * 60.0 + f64::from(one.parse::<u8>().ok()?)))
        });
        let mut text = message["body"]["content"].as_str().unwrap_or_default().to_owned();
        if message["body"]["contentType"] == "html" {
            // A reply repeats the message that it answers.
            let is_quote =
                |node: Node| node.attribute("itemtype").is_some_and(|kind| kind.ends_with("/Reply"));
            text = html::plain_text(&text, &is_quote).unwrap_or(text);
        }
        let name = first_text(message, &["/from/user/displayName", "/from/application/displayName"]);
        Post {
            speaker: name.unwrap_or("Unknown").to_owned(),
            day: day.map(str::to_owned),
            time,
            text,
            is_ambiguous: false,
        }
    };
    said.into_iter().map(post).collect()
}
