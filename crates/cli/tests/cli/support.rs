//! Runs the binary in a scratch folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const SAMPLE: &str = include_str!("../../../../samples/harbour.md");

/// A temporary folder that commands run in.
pub struct Scratch(tempfile::TempDir);

/// The exit code and output of a finished command.
#[derive(Debug)]
pub struct RunOutput {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Splits `line` into arguments at spaces. `·` stands for a space inside an argument.
fn arguments(line: &str) -> impl Iterator<Item = String> {
    line.split_whitespace().map(|argument| argument.replace('·', " "))
}

/// Runs `command` to its end, with `input` on standard input.
pub fn finish(command: &mut Command, input: &[u8]) -> RunOutput {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A run that refuses its options does not read its input.
        scope.spawn(move || _ = stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    RunOutput {
        code: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gistr"));
        command.current_dir(self.0.path()).args(arguments(line));
        command
    }

    pub fn run(&self, line: &str) -> RunOutput {
        finish(&mut self.command(line), b"")
    }

    /// Runs after the shell command `limits`, such as a `ulimit`.
    #[cfg(unix)]
    pub fn run_under(&self, limits: &str, line: &str) -> RunOutput {
        let mut command = Command::new("sh");
        command.current_dir(self.0.path()).args([
            "-c",
            &format!("{limits}; exec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_gistr"),
        ]);
        finish(command.args(arguments(line)), b"")
    }
}

/// Runs with `input` on standard input.
pub fn pipe(line: &str, input: &str) -> RunOutput {
    finish(&mut Scratch::new().command(line), input.as_bytes())
}

impl RunOutput {
    /// Standard output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert!(
            self.code == Some(code) && self.err.contains(message),
            "{self:?} should exit {code} with {message:?}"
        );
        self
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The folder of a tiny model.
pub fn fixture(name: &str) -> String {
    repository().join("crates/pretrained/tests/fixtures").join(name).to_str().unwrap().replace(' ', "·")
}

/// Each method that runs a model, and a tiny one for it.
pub const TINY: [(&str, &str); 10] = [
    ("lm", "gpt2"),
    ("bi-lm", "bert-masked"),
    ("rerank", "bert-pairs"),
    ("embed", "bert-vectors"),
    ("classifier", "bert-keep"),
    ("nn-se", "trained-v1/nn-se"),
    ("lreg", "trained-v1/lreg"),
    ("encoder", "trained-v1/encoder"),
    ("lm", "lines-v1/transformer-lm"),
    ("bi-lm", "lines-v1/bi-lm"),
];

/// The methods that need no reference, each with the options that it needs.
pub fn methods() -> Vec<String> {
    let alone = gistr::methods().into_iter().filter(|method| !method.needs_reference && !method.needs_model);
    let with_models = TINY.iter().filter(|_| cfg!(feature = "models"));
    let with_models =
        with_models.map(|(method, model)| format!("{method} --title dam --model {}", fixture(model)));
    alone.map(|method| method.name.to_owned()).chain(with_models).collect()
}

/// `count` different sentences, with a few common words and many rare ones.
pub fn sentences(count: usize) -> String {
    let topics = ["harbour", "ferry", "storm", "council", "granite", "quay", "ramp"];
    let sentence = |n: usize| {
        format!(
            "The {} crew moved crate c{} to shed s{} on day {n}. ",
            topics[n % 7],
            n * 31 % 997,
            n * 17 % 101
        )
    };
    (0..count).map(sentence).collect()
}
