//! A mock Hub on the loopback address, with a temporary cache.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use gistr_hub::{Error, Repository, Settings};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const COMMIT: &str = "1111111111111111111111111111111111111111";
pub const NEWER_COMMIT: &str = "2222222222222222222222222222222222222222";
pub const SIZE: usize = 600_000;

pub fn weights() -> Vec<u8> {
    (0..SIZE).map(|index| (index % 251) as u8).collect()
}

pub fn etag() -> String {
    format!("{:x}", Sha256::digest(weights()))
}

pub fn no_progress(_: &str, _: u64, _: Option<u64>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

#[derive(Clone, Debug)]
pub struct Request {
    pub is_head: bool,
    pub path: String,
    pub offset: Option<usize>,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub truncate_after: Option<usize>,
    /// Whether to keep the connection open and idle after truncating the body.
    pub stalls: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn full_file() -> Self {
        let reply = Self { body: weights(), ..Self::status(200) };
        reply.with("x-repo-commit", COMMIT).with("etag", format!("\"{}\"", etag()))
    }

    /// Returns the reply of a server that honours the `Range` header.
    pub fn file(request: &Request) -> Self {
        let Some(offset) = request.offset else { return Self::full_file() };
        Self { status: 206, body: weights().split_off(offset), ..Self::full_file() }
            .with("content-range", format!("bytes {offset}-{}/{SIZE}", SIZE - 1))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.retain(|header| header.0 != name);
        self.headers.push((name, value.to_string()));
        self
    }
}

pub struct MockHub {
    pub endpoint: String,
    pub scratch: TempDir,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl MockHub {
    pub fn new(respond: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(BufReader::new(&stream)) else { continue };
                log.lock().unwrap().push(request.clone());
                let reply = respond(&request);
                // A client that stops a download hangs up first.
                write_reply(&mut stream, &reply, request.is_head).ok();
                if reply.stalls {
                    io::copy(&mut stream, &mut io::sink()).ok();
                }
            }
        });
        Self { endpoint, scratch: TempDir::new().unwrap(), requests }
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::new(self.scratch.path().join("cache"));
        settings.endpoint.clone_from(&self.endpoint);
        settings.retry_delay = Duration::ZERO;
        settings
    }

    pub fn repository_with(&self, change: impl FnOnce(&mut Settings)) -> Repository {
        let mut settings = self.settings();
        change(&mut settings);
        Repository::with_settings("harbour/words", settings).unwrap()
    }

    pub fn repository(&self) -> Repository {
        self.repository_with(|_| ())
    }

    /// Returns whether a new `Repository` gets the right bytes for `file`.
    pub fn fetches(&self, file: &str) -> Result<bool, Error> {
        Ok(fs::read(self.repository().get(file, &no_progress)?).unwrap() == weights())
    }

    pub fn cached(&self, path: &str) -> PathBuf {
        self.scratch.path().join("cache/models--harbour--words").join(path)
    }

    pub fn partial(&self) -> PathBuf {
        self.cached(&format!("blobs/{}.incomplete", etag()))
    }

    pub fn write_partial(&self, bytes: &[u8]) {
        fs::create_dir_all(self.cached("blobs")).unwrap();
        fs::write(self.partial(), bytes).unwrap();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Returns the start offset of each GET request.
    pub fn offsets(&self) -> Vec<usize> {
        self.requests().iter().filter(|request| !request.is_head).map(|get| get.offset.unwrap_or(0)).collect()
    }
}

fn read_request(reader: impl BufRead) -> Option<Request> {
    let lines: Vec<String> =
        reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name));
    Some(Request {
        is_head: lines.first()?.starts_with("HEAD"),
        path: lines.first()?.split(' ').nth(1)?.to_owned(),
        offset: header("range: bytes=").map(|range| range.trim_end_matches('-').parse().unwrap()),
        authorization: header("authorization: ").map(str::to_owned),
    })
}

fn write_reply(stream: &mut impl Write, reply: &Reply, is_head: bool) -> io::Result<()> {
    let (status, length) = (reply.status, reply.body.len());
    let mut head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n");
    head.extend(reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    stream.write_all((head + "\r\n").as_bytes())?;
    let sent = if is_head { 0 } else { reply.truncate_after.unwrap_or(length).min(length) };
    stream.write_all(&reply.body[..sent])
}
