//! gistr's side of `benchmarks/train_*.py`: `step_workload JOB.json WEIGHTS THREADS`.
//!
//! It initializes a model's weights and writes them to WEIGHTS. Then for each line of input it takes one step on the
//! job's batch, and prints the loss and the gradient norm. The job may name a `device`.

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::path::Path;

use gistr_train::trainer::{Schedule, Stepper};
use gistr_trainable::architectures::{bi_lm::BiLm, cot::Cot, lstm_lm::LstmLm, transformer_lm::TransformerLm};
use gistr_trainable::architectures::{encoder, nn_abs, nn_se, nn_we, seq2seq};
use gistr_trainable::architectures::{language::Line, latent::Latent, reader::Document};
use gistr_trainable::articles::ArticleNetwork;
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Architecture, Builder, Objective, to_safetensors};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn field<T: DeserializeOwned>(value: &Value, name: &str) -> Outcome<T> {
    Ok(T::deserialize(&value[name])?)
}

fn serve<O: Objective>(
    model: &O,
    builder: Builder<'_>,
    job: &Value,
    weights: &str,
    example: impl Fn(&Value) -> Outcome<O::Example>,
) -> Outcome<()> {
    let mut parameters = builder.parameters;
    let tensors =
        parameters.tensors.iter().map(|tensor| (tensor.name.clone(), tensor.shape, tensor.values()));
    std::fs::write(weights, to_safetensors(tensors, String::new())?)?;
    parameters.set_device(gistr_train::device::open(field::<Option<_>>(job, "device")?.unwrap_or_default())?);
    let examples = field::<Vec<Value>>(job, "batch")?.iter().map(example).collect::<Outcome<Vec<_>>>()?;
    let (batch, mut stepper) =
        (Vec::from_iter(&examples), Stepper::new(&mut parameters, &Schedule::deserialize(&job["settings"])?));
    for (step, _) in stdin().lines().enumerate() {
        let stats = stepper.backward(model, &parameters, &batch, 1.0, step as u64);
        gistr_train::device::checked(parameters.device(), Ok(()))?;
        let stats = stats.ok_or("the loss is not a number")?;
        stepper.update(&mut parameters, &stats, step, 1e-4);
        stepper.take_auxiliary_steps(model, &mut parameters, step, 1e-4, |step| (batch.clone(), step as u64));
        writeln!(stdout(), "[{}, {}]", stats.loss, stats.grad_norm)?;
    }
    Ok(())
}

fn run(job: &Value, weights: &str) -> Outcome<()> {
    let mut random = fastrand::Rng::with_seed(0);
    let draw = |name: &str, [rows, columns]: [usize; 2]| {
        Ok((!name.contains("norm") && !name.starts_with("codebook") && !name.ends_with("baseline"))
            .then(|| (0..rows * columns).map(|_| 0.1 * random.f32() - 0.05).collect()))
    };
    let mut builder = Builder::new(0, draw);
    let size = job["settings"]["vocabulary"].as_u64().unwrap_or(0);
    let words = Vocabulary::from_counts((0..size).map(|word| (word.to_string(), 2)), usize::MAX);
    let document =
        |one: &Value| Outcome::Ok(Document { ids: field(one, "ids")?, lengths: field(one, "lengths")? });
    let line = |one: &Value| Outcome::Ok(Line { ids: field(one, "ids")?, plan: field(one, "plan")? });
    let vocab_size = words.words.len();
    match job["architecture"].as_str() {
        Some("lstm-lm") => serve(
            &LstmLm::new(&field(job, "settings")?, vocab_size, &mut builder)?,
            builder,
            job,
            weights,
            line,
        ),
        Some("transformer-lm") => serve(
            &TransformerLm::new(&field(job, "settings")?, vocab_size, &mut builder)?,
            builder,
            job,
            weights,
            line,
        ),
        Some("cot") => {
            serve(&Cot::new(&field(job, "settings")?, vocab_size, &mut builder)?, builder, job, weights, line)
        }
        Some("bi-lm") => serve(
            &BiLm::new(&field(job, "settings")?, vocab_size, &mut builder)?,
            builder,
            job,
            weights,
            line,
        ),
        Some("latent") => serve(
            &Latent::new(field(job, "settings")?, vocab_size, &mut builder)?,
            builder,
            job,
            weights,
            line,
        ),
        Some("nn-se") => {
            let model = nn_se::NnSe::new(field(job, "settings")?, words, &mut builder)?;
            serve(&model, builder, job, weights, |one| {
                Ok(nn_se::Example { document: document(one)?, labels: field(one, "labels")? })
            })
        }
        Some("nn-abs") => {
            let model = nn_abs::NnAbs::new(field(job, "settings")?, words, &mut builder)?;
            serve(&model, builder, job, weights, |one| {
                Ok(nn_abs::Example { document: document(one)?, targets: field(one, "summary")? })
            })
        }
        Some("nn-we") => {
            let model = nn_we::NnWe::new(field(job, "settings")?, words, &mut builder)?;
            serve(&model, builder, job, weights, |one| {
                let (places, targets, target_ids) =
                    (field(one, "places")?, field(one, "targets")?, field(one, "summary")?);
                Ok(nn_we::Example { document: document(one)?, source_tokens: places, targets, target_ids })
            })
        }
        Some(name @ ("seq2seq-att" | "t-ed" | "t-d" | "t-dmca")) => {
            let architecture = Architecture::ALL.into_iter().find(|own| own.name() == name).ok_or(name)?;
            let config: seq2seq::Config = field(job, "settings")?;
            let subwords = config.max_vocab_size;
            let model = ArticleNetwork::new(architecture, config, subwords, &mut builder)?;
            serve(&model, builder, job, weights, |one| {
                let (source, target) = (field(one, "source")?, field(one, "target")?);
                Ok(seq2seq::Example { source, target, predicts_source: model.predicts_source() })
            })
        }
        _ => {
            // The batch is ids already, so any tokenizer will do.
            let tokenizer = Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("../pretrained/tests/fixtures/bert-vectors/tokenizer.json");
            let model = encoder::Encoder::new(
                field(job, "settings")?,
                gistr_pretrained::ModelTokenizer::open(&tokenizer)?,
                &mut builder,
            )?;
            serve(&model, builder, job, weights, |one| {
                let (ids, words, hints) = (field(one, "ids")?, field(one, "words")?, field(one, "hints")?);
                Ok(encoder::Example {
                    ids,
                    words,
                    features: hints,
                    logits: field(one, "logits")?,
                    targets: field(one, "targets")?,
                })
            })
        }
    }
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [job, weights, threads] = &arguments[..] else {
        return Err("give JOB.json, WEIGHTS and THREADS".into());
    };
    let job: Value = serde_json::from_slice(&std::fs::read(job)?)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.parse()?).build()?;
    Ok(pool.install(|| run(&job, weights).map_err(|error| error.to_string()))?)
}
