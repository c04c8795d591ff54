//! Sentences to train language models on. Each has three words that cannot be guessed, after six that can.

use crate::support::*;

pub const PLACES: [&str; 8] = ["quay", "pier", "dock", "ramp", "coast", "bay", "reef", "sound"];
pub const CAUSES: [&str; 8] = ["storm", "fog", "ice", "gale", "tide", "power", "strike", "fire"];
pub const DAYS: [&str; 8] = ["dawn", "noon", "dusk", "night", "monday", "friday", "sunday", "easter"];
/// The entropy of those three words, averaged over a line's 13 tokens and its end.
pub const ENTROPY: f64 = 9.0 * std::f64::consts::LN_2 / 14.0;

/// Returns a sentence that is distinct for each `number` below 512.
pub fn notice(number: usize) -> String {
    let mixed = number * 173 % 512;
    format!(
        "the office says that the old {} had {} trouble at {} .",
        PLACES[mixed % 8],
        CAUSES[mixed / 8 % 8],
        DAYS[mixed / 64]
    )
}

/// Makes a folder with `train.txt`, `valid.txt` and `test.txt`.
pub fn scratch() -> Scratch {
    let scratch = Scratch::new();
    for (name, numbers) in [("train.txt", 0..400), ("valid.txt", 400..450), ("test.txt", 450..512)] {
        scratch.write(name, String::from_iter(numbers.map(|number| notice(number) + "\n")));
    }
    scratch
}

/// The command that trains a tiny model into `out`.
pub fn training(out: &str, flags: &str) -> String {
    format!("train {flags} --data train.txt --valid valid.txt --preset tiny --out {out}")
}

pub fn log_ppl(scratch: &Scratch, model: &str) -> f64 {
    scratch.run(&format!("perplexity test.txt --model {model} -f json")).json()["log_ppl"].as_f64().unwrap()
}
