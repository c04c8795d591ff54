//! Trains a latent-variable model of lines, and before it the language model that scores words for it, if it needs one.

use std::path::{Path, PathBuf};

use gistr_extract::Idf;
use gistr_message::message;
use gistr_text::{Document, Language, Layout};
use gistr_trainable::architectures::language::Line;
use gistr_trainable::architectures::latent::{Config, Kind, Latent, Unit};
use gistr_trainable::lines::{ExtractorResource, IDF_FILE, PlanExtractor, SCORER_FOLDER, idf_to_json};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Architecture, Builder, Folder};
use rayon::prelude::*;

use super::job::{File, Job};
use super::language::{Corpus, Sizes, with_placeholders};
use super::{Plan, encoder};
use crate::files::UNFINISHED_SCORER;
use crate::run::Found;
use crate::settings::Settings;
use crate::trainer::Examples;
use crate::{Error, Event, OnEvent, Run};

fn scorer_architecture(kind: Kind) -> Option<Architecture> {
    match kind {
        Kind::Lm => Some(Architecture::TransformerLm),
        Kind::BiLm => Some(Architecture::BiLm),
        _ => None,
    }
}

pub(super) fn check(plan: &Plan, settings: &Settings) -> Result<(), Error> {
    let config: Config = with_placeholders(settings).config()?;
    plan.scorer.as_deref().map(|path| open_scorer(path, &config)).transpose().map(drop)
}

fn open_scorer(path: &Path, config: &Config) -> Result<Folder, Error> {
    let name = config.latent.name();
    let wanted = scorer_architecture(config.latent)
        .ok_or_else(|| Error::usage(message!([scorer] " is for the latents lm and bi-lm, not for {name}")))?;
    let folder = crate::files::open_model(path, wanted.name())?;
    let is_causal = folder.architecture.is_language_model() && folder.architecture != Architecture::BiLm;
    if folder.architecture != wanted && !(is_causal && config.latent == Kind::Lm) {
        return Err(Error::usage(format!(
            "{} has a model of {}; for the latent {name}, give one that `gistr train {}` made",
            path.display(),
            folder.architecture.name(),
            wanted.name()
        )));
    }
    Ok(folder)
}

pub(super) fn train(mut job: Job<'_>) -> Result<(), Error> {
    let (corpus, trains_scorer) = (Corpus::read(&mut job)?, job.plan.scorer.is_none());
    let (config, mut builder) = (configure(&mut job, &corpus)?, Builder::from_seed(job.run.seed));
    let model = Latent::new(config.clone(), corpus.vocabulary.words.len(), &mut builder)
        .map_err(|error| Error::usage(error.to_string()))?;
    let (aid, mut files) = aid(&mut job, &config, &corpus)?;
    files.push(corpus.vocabulary_file());
    let (run, recipe) = (job.run, job.recipe(&config, corpus.digests.clone()));
    job.fit_examples(&model, builder.parameters, recipe, files, |maker| {
        let failed = |error| Error::model(run.out.display(), error);
        let extractor = PlanExtractor::new(&config, &corpus.vocabulary, aid).map_err(failed)?;
        let status = format!("extracting by {}", config.latent.name());
        let examples = corpus.examples(
            maker,
            if extractor.is_some() { &status } else { "making examples" },
            |lines| {
                extractor.as_ref().map_or(Ok(()), |extractor| assign_plans(extractor, lines)).map_err(failed)
            },
        )?;
        // `rl`'s controller is rewarded on lines that the main model never learns from.
        Ok(Examples { holds_out: config.latent == Kind::Rl, ..examples })
    })?;
    if trains_scorer {
        _ = std::fs::remove_dir_all(run.out.join(UNFINISHED_SCORER));
    }
    Ok(())
}

/// Adds the settings that come from the data.
fn configure(job: &mut Job<'_>, corpus: &Corpus) -> Result<Config, Error> {
    let given: Config = with_placeholders(&job.settings).typed()?;
    let Sizes { max: units, mean } = corpus.sizes[usize::from(given.unit == Unit::Sentence)];
    if given.unit == Unit::Sentence && units == 1 {
        return Err(Error::file(
            &job.run.data[0],
            "each line is one sentence; for --unit sentence, make lines with `gistr prepare paragraphs`",
        ));
    }
    if given.latent != Kind::None && job.found != Found::Model {
        let (symbols, unit) = (
            units.div_ceil(given.compression_factor),
            if given.unit == Unit::Word { "tokens" } else { "sentences" },
        );
        let advice = if 2.0 * symbols as f64 > mean {
            "; that is most of a line, so raise --factor or drop the longest lines"
        } else {
            ""
        };
        (job.on_event)(Event::Note(&format!(
            "symbols a line: {symbols}, since the longest has {units} {unit}; the mean is {mean:.1}{advice}"
        )));
    }
    let sample = corpus.scan(|lines| Vec::from_iter(lines.take(200)).join("\n"))?;
    let language =
        Document::new(sample, &Layout::Plain, None).map_or(Language::ENGLISH, |sample| sample.language());
    job.settings.0.insert("symbols".to_owned(), units.div_ceil(given.compression_factor).into());
    job.settings.0.insert("language".to_owned(), language.code().into());
    job.settings.config()
}

/// Returns what the latent's extraction method needs, and the files that store it.
fn aid(job: &mut Job<'_>, config: &Config, corpus: &Corpus) -> Result<(ExtractorResource, Vec<File>), Error> {
    if let Some(architecture) = scorer_architecture(config.latent) {
        let path = scorer_path(job, architecture)?;
        let folder = open_scorer(&path, config)?.on(job.run.device.as_ref());
        let files = job.adopt_scorer(&folder)?;
        return Ok((
            ExtractorResource::scorer(&folder, config)
                .map_err(|error| Error::model(path.display(), error))?,
            files,
        ));
    }
    Ok(match config.latent {
        Kind::Auto => (ExtractorResource::None, encoder::auto_files()?),
        Kind::Tfidf => {
            let (mut idf, language) = (Idf::default(), config.language.parse().unwrap_or(Language::ENGLISH));
            corpus.scan(|lines| {
                lines.for_each(|line| line.split('\t').for_each(|sentence| idf.add(sentence, language)))
            })?;
            let bytes = idf_to_json(&idf).map_err(|error| Error::file(&job.run.out.join(IDF_FILE), error))?;
            (ExtractorResource::Idf(idf), vec![(IDF_FILE.into(), bytes)])
        }
        _ => (ExtractorResource::None, Vec::new()),
    })
}

/// Returns the folder of the scorer that the user gave, or else trains one with the same data and settings.
fn scorer_path(job: &mut Job<'_>, architecture: Architecture) -> Result<PathBuf, Error> {
    let out = job.run.out.join(UNFINISHED_SCORER);
    if let Some(given) = &job.plan.scorer {
        return Ok(given.clone());
    }
    if job.found == Found::Model {
        if !out.exists() {
            return Ok(job.run.out.join(SCORER_FOLDER));
        }
        // The finished model is an old one, and the run that replaces it was stopped while training its scorer.
        job.found = Found::Nothing;
    }
    if job.run.data.iter().chain(&job.run.valid).any(|path| !path.is_file()) {
        return Err(Error::usage(message!(
            "a scorer is trained first, and a stream cannot be read twice; give files, or "[scorer]
        )));
    }
    let plan =
        Plan { architecture, overrides: job.plan.overrides.known_to(architecture), ..job.plan.clone() };
    Run { out: out.clone(), ..job.run.clone() }.train(&plan, job.on_event)?;
    Ok(out)
}

/// Extracts the latent symbols of every line in `sets`. It does nothing for a latent that learns its own symbols.
pub fn extract_latents(
    config: &Config,
    vocabulary: &Vocabulary,
    aid: ExtractorResource,
    sets: &mut [&mut [Line]],
    on_event: OnEvent<'_>,
) -> Result<(), gistr_trainable::Error> {
    const CHUNK_SIZE: usize = 2048;
    let Some(extractor) = PlanExtractor::new(config, vocabulary, aid)? else { return Ok(()) };
    on_event(Event::Status(&format!("extracting by {}", config.latent.name())));
    let (mut done, total) = (0, sets.iter().map(|lines| lines.len()).sum());
    for chunk in sets.iter_mut().flat_map(|lines| lines.chunks_mut(CHUNK_SIZE)) {
        assign_plans(&extractor, chunk)?;
        done += chunk.len();
        on_event(Event::Scored { done, total });
    }
    Ok(())
}

fn assign_plans(extractor: &PlanExtractor<'_>, lines: &mut [Line]) -> Result<(), gistr_trainable::Error> {
    lines.par_chunks_mut(extractor.batch_size()).try_for_each(|lines| extractor.assign_plans(lines))
}
