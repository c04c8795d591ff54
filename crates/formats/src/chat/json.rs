//! The exports that are JSON: a day of a Slack channel, and the messages that Microsoft Graph gives for Teams.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Post;
use crate::blocks::DocumentBuilder;
use crate::html;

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
    let profile =
        |message| first_text(message, &["/user_profile/real_name", "/user_profile/name", "/username"]);
    let profiles = messages.iter().filter_map(|message| Some((message["user"].as_str()?, profile(message)?)));
    let profiles = FxHashMap::from_iter(profiles);
    let name_of =
        |id: &str| profiles.get(id).copied().or(users.get(id).map(String::as_str)).unwrap_or(id).to_owned();
    let seconds = |message, keys: &[&str]| first_text(message, keys).and_then(|ts| ts.parse::<f64>().ok());
    let is_notice = |message: &&Value| {
        message["subtype"].as_str().is_some_and(|kind| kind.ends_with("_join") || kind.ends_with("_leave"))
    };
    let mut said = Vec::from_iter(messages.iter().filter(|message| !is_notice(message)));
    // A reply follows the message that starts its thread.
    let order =
        |message| [&["/thread_ts", "/ts"][..], &["/ts"]].map(|keys| seconds(message, keys).map(f64::to_bits));
    said.sort_by_cached_key(|&message| order(message));
    let post = |message| {
        let sent = seconds(message, &["/ts"]).unwrap_or_default().clamp(0.0, 1e11) as i64;
        let date = mail_parser::DateTime::from_timestamp(sent);
        let text = first_text(message, &["/text", "/attachments/0/text", "/attachments/0/fallback"]);
        let id = || name_of(first_text(message, &["/user", "/bot_id"]).unwrap_or("Unknown"));
        Post {
            speaker: profile(message).map_or_else(id, str::to_owned),
            day: Some(format!("{}-{:02}-{:02}", date.year, date.month, date.day)),
            time: Some((sent % 86_400) as f64),
            text: without_markup(text.unwrap_or_default(), name_of),
            is_ambiguous: false,
        }
    };
    said.into_iter().map(post).collect()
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
    let replies = messages.iter().flat_map(|message| message["replies"].as_array().into_iter().flatten());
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
        if message["body"]["contentType"] == "html"
            && let Ok(tree) = html::parse(&text)
        {
            let mut builder = DocumentBuilder::default();
            html::read_visible(tree.root(), &|_| false, &mut builder);
            text = Vec::from_iter(builder.blocks.into_iter().map(|block| block.text)).join("\n");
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
