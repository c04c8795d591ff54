//! Sends the request, and retries it while the server is busy.

use std::io::Read;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderValue, Response};
use ureq::{Agent, Body};

use crate::address::Address;
use crate::error::{is_overflow, message_of};
use crate::reply::{OnText, Reply};
use crate::{Ending, Error};

/// The environment variables that may hold the key. The first that is set counts, even if it is empty.
pub const KEY_VARIABLES: [&str; 2] = ["GISTR_API_KEY", "OPENAI_API_KEY"];

const MAX_RETRIES: u32 = 4;
/// The wait before the first retry, if the server names none. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_WAIT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A server on a CPU can take minutes to load its model and read the prompt.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_QUOTED_BYTES: usize = 300;

/// How the server chooses each token. With no limit set, it is asked for the most probable one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    /// Sample from this many of the most probable tokens.
    pub top_k: Option<usize>,
    /// Sample from the smallest set of tokens with this total probability.
    pub top_p: Option<f32>,
    /// Sample from the tokens with at least this share of the top probability.
    pub min_p: Option<f32>,
    /// The random seed.
    pub seed: u64,
}

/// One model on one server.
pub struct Endpoint {
    agent: Agent,
    address: Address,
    model: String,
    key: Option<String>,
}

impl Endpoint {
    /// Checks the address, and reads the key from the environment. It does not connect yet.
    pub fn new(url: &str, model: &str) -> Result<Self, Error> {
        let address = Address::parse(url)?;
        let found =
            KEY_VARIABLES.iter().find_map(|name| Some((name, std::env::var(name).ok()?.trim().to_owned())));
        if let Some((name, _)) = found.as_ref().filter(|(_, key)| HeaderValue::try_from(key).is_err()) {
            return Err(Error::Setting(format!(
                "the key in {name} has a character that a header cannot hold"
            )));
        }
        // A proxy would take a loopback address for its own.
        let proxy = if address.is_loopback { Ok(None) } else { gistr_http::proxy_for(&address.url) };
        let config = gistr_http::config()
            .proxy(proxy.map_err(|error| Error::Setting(error.to_string()))?)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(SILENCE_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT))
            // The key and the text go to no other address than the one that was given.
            .max_redirects(0)
            .http_status_as_error(false);
        let key = found.map(|(_, key)| key).filter(|key| !key.is_empty());
        Ok(Self { agent: config.build().new_agent(), address, model: model.to_owned(), key })
    }

    /// Returns the route's address, for messages.
    pub fn name(&self) -> &str {
        &self.address.shown
    }

    /// Asks for a reply to `prompt`, and gives `on_text` each piece of it. While it waits to retry, it gives empty pieces.
    ///
    /// It sets no limit on the length, since servers spell that differently and count a model's reasoning towards it.
    /// When `on_text` breaks, the connection is closed, and that stops the server.
    pub fn complete(&self, prompt: &str, sampling: Sampling, on_text: OnText<'_>) -> Result<Ending, Error> {
        let (mut request, mut retries) = (self.request(prompt, sampling), 0);
        loop {
            let response = self.send(&request)?;
            let (status, asked_wait) = (response.status(), gistr_http::retry_after(response.headers()));
            let is_json = response.body().mime_type().is_some_and(|kind| kind.contains("json"));
            let is_page = response.body().mime_type() == Some("text/html");
            let (body, quote) = (response.into_body().into_reader(), |text: &str| self.quote(text));
            match (status.is_success(), is_json) {
                (true, _) if is_page => return Err(Error::Malformed),
                (true, true) => return Reply::new(on_text, &quote).read_json(body),
                (true, false) => return Reply::new(on_text, &quote).read_events(body),
                (false, _) => {}
            }
            let mut text = String::new();
            _ = body.take(1 << 16).read_to_string(&mut text);
            let parsed: Value = serde_json::from_str(&text).unwrap_or_default();
            let message = self.quote(message_of(&parsed).unwrap_or(if is_page { "" } else { &text }));
            let answer =
                if message.is_empty() { status.to_string() } else { format!("{status} ({message})") };
            let wait = asked_wait.unwrap_or(FIRST_WAIT * (1 << retries));
            match status.as_u16() {
                401 | 403 => return Err(Error::Unauthorized(answer)),
                300..=399 | 404 | 405 => return Err(Error::NotFound(answer)),
                413 => return Err(Error::ContextOverflow(answer)),
                400 | 422 | 500 if is_overflow(&text) => return Err(Error::ContextOverflow(message)),
                // The prompt alone is over the limit for a minute, so no wait would help.
                429 if text.contains("Request too large") => return Err(Error::ContextOverflow(message)),
                400 if text.contains("content_filter") => return Err(Error::Refused(message)),
                // Reasoning models accept no temperature but their own.
                400 if text.contains("temperature")
                    && request.as_object_mut().and_then(|all| all.remove("temperature")).is_some() =>
                {
                    continue;
                }
                402 | 429 if status == 402 || text.contains("insufficient_quota") => {
                    return Err(Error::Limited(answer));
                }
                408 | 429 | 500.. if retries == MAX_RETRIES => {
                    let cause = format!("{answer} {} times", retries + 1);
                    return Err(if status == 429 { Error::Limited(cause) } else { Error::Busy(cause) });
                }
                408 | 429 | 500.. if wait > MAX_WAIT => {
                    return Err(Error::Limited(format!(
                        "{answer}, and asks for a wait of {} seconds",
                        wait.as_secs()
                    )));
                }
                408 | 429 | 500.. => retries += 1,
                _ => return Err(Error::Rejected(answer)),
            }
            sleep(wait, on_text).continue_value().ok_or(Error::Stopped)?;
        }
    }

    /// Whether the server answers a short prompt to the end, or at least at length.
    pub fn is_working(&self) -> bool {
        const PROMPT: &str = "Summarize this: The ferry leaves at noon.";
        const MAX_BYTES: usize = 1000;
        let mut bytes = 0;
        let mut count = |piece: &str| {
            bytes += piece.len();
            if bytes < MAX_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        self.complete(PROMPT, Sampling::default(), &mut count).is_ok()
    }

    fn request(&self, prompt: &str, Sampling { top_k, top_p, min_p, seed }: Sampling) -> Value {
        let messages = [json!({ "role": "user", "content": prompt })];
        let mut request =
            json!({ "model": self.model, "messages": messages, "stream": true, "temperature": 0 });
        for (name, limit) in [("top_k", json!(top_k)), ("top_p", json!(top_p)), ("min_p", json!(min_p))] {
            if !limit.is_null() {
                (request[name], request["temperature"], request["seed"]) = (limit, 1.into(), seed.into());
            }
        }
        request
    }

    fn send(&self, request: &Value) -> Result<Response<Body>, Error> {
        let mut builder = self.agent.post(&self.address.url).content_type("application/json");
        if let Some(key) = &self.key {
            builder = builder.header("authorization", format!("Bearer {key}"));
        }
        builder.send(request.to_string()).map_err(|error| {
            let cause = gistr_http::describe(error, self.agent.config().proxy(), &self.address.url);
            Error::Unreachable(self.quote(&cause))
        })
    }

    /// Puts a server's words on one short line, without the key or the address's query, which some servers repeat.
    fn quote(&self, text: &str) -> String {
        let query = self.address.url.split_once('?').map(|(_, query)| query);
        let values = query.iter().flat_map(|query| query.split('&'));
        let values = values.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        // A short value is a version, a switch or a placeholder, and could be a part of any word.
        let secrets = self.key.as_deref().into_iter().chain(values).filter(|secret| secret.len() >= 6);
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let is_key =
            |word: &str| Some(word.trim_matches(['"', '\'', '`', '.', ',', ':'])) == self.key.as_deref();
        let line = Vec::from_iter(words.map(|word| if is_key(word) { "[key]" } else { word })).join(" ");
        line[..line.floor_char_boundary(MAX_QUOTED_BYTES)].to_owned()
    }
}

/// Sleeps in short slices, so that the caller can cancel.
fn sleep(wait: Duration, on_text: OnText<'_>) -> ControlFlow<()> {
    let started = Instant::now();
    while let Some(left) = wait.checked_sub(started.elapsed()) {
        on_text("")?;
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    ControlFlow::Continue(())
}
