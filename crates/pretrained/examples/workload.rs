//! gistr's side of `benchmarks/model_speed.py`: `workload MODEL f32|int8 THREADS`.
//!
//! For each input line `{"texts": [...], "beams": N, "tokens": N}`, it runs the model and prints a line of
//! results.

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::ops::ControlFlow;

use gistr_pretrained::*;
use serde::Deserialize;

const NO_PROGRESS: OnProgress<'static> = &|_, _, _| ControlFlow::Continue(());

#[derive(Deserialize)]
struct Job {
    texts: Vec<String>,
    beams: usize,
    tokens: usize,
}

fn serve(
    mut work: impl FnMut(&Job, &mut Vec<f32>) -> Result<(), gistr_pretrained::Error>,
) -> Result<(), Box<dyn Error>> {
    for line in stdin().lines() {
        let mut results = Vec::new();
        work(&serde_json::from_str(&line?)?, &mut results)?;
        writeln!(stdout(), "{results:?}")?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, name, precision, threads] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: workload MODEL f32|int8 THREADS".into());
    };
    let precision = if precision == "int8" { Precision::Int8 } else { Precision::F32 };
    let runtime = Runtime::new(Hardware::Cpu(precision), Some(threads.parse()?))?;
    let checkpoint = Checkpoint::open(name, NO_PROGRESS)?;
    match checkpoint.task() {
        Task::CausalLm => {
            let model = TokenScorer::load(&checkpoint, Task::CausalLm, &runtime)?;
            serve(|job, results| {
                model.score(&job.texts, None, NO_PROGRESS, &mut |token| results.push(token.score))
            })
        }
        Task::Seq2SeqLm => {
            let model = Generator::load(&checkpoint, &runtime)?;
            serve(|job, results| {
                let mut config = model.generation_config().clone();
                config.search = Search::Beams(job.beams);
                (config.min_new_tokens, config.max_new_tokens) = (job.tokens, job.tokens);
                let mut on_token = |token| {
                    results.push(token as f32);
                    ControlFlow::Continue(())
                };
                model.generate(&model.encode(&job.texts[0])?, &config, NO_PROGRESS, &mut on_token).map(drop)
            })
        }
        _ => {
            let model = Embedder::load(&checkpoint, &runtime)?;
            serve(|job, results| {
                model.embed(&job.texts, NO_PROGRESS, &mut |_, vector| results.push(vector[0]))
            })
        }
    }
}
