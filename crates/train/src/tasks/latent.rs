//! Training a model of lines and their latents, and first the language model that scores words for it.

use std::path::{Path, PathBuf};

use gistr_extract::Idf;
use gistr_text::{Document, Language, Layout, stable_hash};
use gistr_trainable::architectures::language::Line;
use gistr_trainable::architectures::latent::{Config, Kind, Latent, Unit};
use gistr_trainable::lines::{Aid, Extractor, IDF_FILE, SCORER_FOLDER, idf_to_json};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Architecture, Builder, CONFIG_FILE, Folder, WEIGHTS_FILE};
use rayon::prelude::*;

use super::job::{File, Job};
use super::language::{Corpus, before_reading};
use super::{Plan, encoder};
use crate::files::UNFINISHED_SCORER;
use crate::run::Found;
use crate::settings::Settings;
use crate::{Error, Event, Run, Tell};

/// `rl`'s controller is rewarded on one in this many training lines, which the main model never learns from.
const HELD_OUT: usize = 20;

fn scorer_architecture(kind: Kind) -> Option<Architecture> {
    match kind {
        Kind::Lm => Some(Architecture::TransformerLm),
        Kind::BiLm => Some(Architecture::BiLm),
        _ => None,
    }
}

pub(super) fn check(plan: &Plan, settings: &Settings) -> Result<(), Error> {
    let config: Config = before_reading(settings).config()?;
    plan.scorer.as_deref().map(|path| open_scorer(path, &config)).transpose().map(drop)
}

fn open_scorer(path: &Path, config: &Config) -> Result<Folder, Error> {
    let name = config.latent.name();
    let wanted = scorer_architecture(config.latent)
        .ok_or_else(|| Error::Usage(format!("--scorer is for the latents lm and bi-lm, not for {name}")))?;
    let folder = crate::files::open_model(path, wanted.name())?;
    let is_causal = folder.architecture.reads_lines() && folder.architecture != Architecture::BiLm;
    if folder.architecture != wanted && !(is_causal && config.latent == Kind::Lm) {
        return Err(Error::Usage(format!(
            "{} has a model of {}; for the latent {name}, give one that `gistr train {}` made",
            path.display(),
            folder.architecture.name(),
            wanted.name()
        )));
    }
    Ok(folder)
}

pub(super) fn train(mut job: Job<'_>) -> Result<(), Error> {
    let (mut corpus, trains_scorer) = (Corpus::read(&mut job)?, job.plan.scorer.is_none());
    let (config, mut builder) = (configure(&mut job, &corpus)?, Builder::fresh(job.run.seed));
    let model = Latent::new(config.clone(), corpus.vocabulary.words.len(), &mut builder)
        .map_err(|error| Error::Usage(error.to_string()))?;
    let (aid, mut files) = aid(&mut job, &config, &corpus)?;
    files.push(corpus.vocabulary_file());
    let (run, recipe) = (job.run, job.recipe(&config, corpus.digests));
    job.fit_examples(&model, builder.parameters, recipe, files, |tell| {
        let examples = &mut corpus.examples;
        give_plans(&config, &corpus.vocabulary, aid, &mut [&mut examples.train, &mut examples.valid], tell)
            .map_err(|error| Error::model(run.out.display(), error))?;
        if config.latent == Kind::Rl && examples.train.len() > 1 {
            let mut places = 0..;
            examples.held_out = examples
                .train
                .extract_if(.., |_| places.next().is_some_and(|at| at % HELD_OUT == 1))
                .collect();
        }
        Ok(corpus.examples)
    })?;
    if trains_scorer {
        _ = std::fs::remove_dir_all(run.out.join(UNFINISHED_SCORER));
    }
    Ok(())
}

/// Adds the settings that come from the data.
fn configure(job: &mut Job<'_>, corpus: &Corpus) -> Result<Config, Error> {
    let (given, lines): (Config, _) = (before_reading(&job.settings).typed()?, &corpus.examples.train);
    let sentences = |line: &Line| line.ids.split(|&id| id == Vocabulary::LINE).count();
    let size = |line: &Line| if given.unit == Unit::Word { line.words().len() } else { sentences(line) };
    let units = lines.iter().map(size).max().unwrap_or(1);
    if given.unit == Unit::Sentence && units == 1 {
        return Err(Error::file(
            &job.run.data[0],
            "each line is one sentence; for --unit sentence, make lines with `gistr prepare paragraphs`",
        ));
    }
    if given.latent != Kind::None && job.found != Found::Model {
        let (symbols, unit) =
            (units.div_ceil(given.factor), if given.unit == Unit::Word { "tokens" } else { "sentences" });
        let mean = lines.iter().map(size).sum::<usize>() as f64 / lines.len() as f64;
        let advice = if 2.0 * symbols as f64 > mean {
            "; that is most of a line, so raise --factor or drop the longest lines"
        } else {
            ""
        };
        (job.tell)(Event::Note(&format!(
            "symbols a line: {symbols}, since the longest has {units} {unit}; the mean is {mean:.1}{advice}"
        )));
    }
    let sample =
        Vec::from_iter(lines.iter().take(200).map(|line| corpus.vocabulary.spell(line.words()))).join("\n");
    let language =
        Document::new(sample, &Layout::Plain, None).map_or(Language::ENGLISH, |sample| sample.language());
    job.settings.0.insert("symbols".to_owned(), units.div_ceil(given.factor).into());
    job.settings.0.insert("language".to_owned(), language.code().into());
    job.settings.config()
}

/// What the latent's method needs, and the files that keep it.
fn aid(job: &mut Job<'_>, config: &Config, corpus: &Corpus) -> Result<(Aid, Vec<File>), Error> {
    if let Some(architecture) = scorer_architecture(config.latent) {
        let path = scorer_path(job, architecture)?;
        let folder = open_scorer(&path, config)?;
        job.start = stable_hash(folder.config["run"].to_string().bytes());
        let copy = |name| {
            let bytes =
                std::fs::read(path.join(name)).map_err(|error| Error::file(&path.join(name), error))?;
            Ok((Path::new(SCORER_FOLDER).join(name), bytes))
        };
        let files = [WEIGHTS_FILE, Vocabulary::FILE, CONFIG_FILE]
            .into_iter()
            .map(copy)
            .collect::<Result<_, Error>>()?;
        return Ok((
            Aid::scorer(&folder, config).map_err(|error| Error::model(path.display(), error))?,
            files,
        ));
    }
    Ok(match config.latent {
        Kind::Auto => (Aid::Nothing, encoder::auto_files()?),
        Kind::Tfidf => {
            let (mut idf, language) = (Idf::default(), config.language.parse().unwrap_or(Language::ENGLISH));
            for line in &corpus.examples.train {
                corpus
                    .vocabulary
                    .spell(line.words())
                    .split('\t')
                    .for_each(|sentence| idf.add(sentence, language));
            }
            let bytes = idf_to_json(&idf).map_err(|error| Error::file(&job.run.out.join(IDF_FILE), error))?;
            (Aid::Idf(idf), vec![(IDF_FILE.into(), bytes)])
        }
        _ => (Aid::Nothing, Vec::new()),
    })
}

/// The one that was given, or else one that is trained now, with the same data and settings.
fn scorer_path(job: &mut Job<'_>, architecture: Architecture) -> Result<PathBuf, Error> {
    let out = job.run.out.join(UNFINISHED_SCORER);
    if let Some(given) = &job.plan.scorer {
        return Ok(given.clone());
    }
    if job.found == Found::Model {
        if !out.exists() {
            return Ok(job.run.out.join(SCORER_FOLDER));
        }
        // The model is an old one, and the run that replaces it was stopped in its scorer.
        job.found = Found::Nothing;
    }
    if job.run.data.iter().chain(&job.run.valid).any(|path| !path.is_file()) {
        return Err(Error::Usage(
            "a scorer is trained first, and a stream cannot be read twice; give files, or --scorer"
                .to_owned(),
        ));
    }
    let plan =
        Plan { architecture, overrides: job.plan.overrides.known_to(architecture), ..job.plan.clone() };
    Run { out: out.clone(), ..job.run.clone() }.train(&plan, job.tell)?;
    Ok(out)
}

/// Does nothing for a latent that makes its own.
pub fn give_plans(
    config: &Config,
    vocabulary: &Vocabulary,
    aid: Aid,
    sets: &mut [&mut [Line]],
    tell: Tell<'_>,
) -> Result<(), gistr_trainable::Error> {
    const STRIDE: usize = 2048;
    let Some(extractor) = Extractor::new(config, vocabulary, aid)? else { return Ok(()) };
    tell(Event::Doing(&format!("extracting by {}", config.latent.name())));
    let (mut done, total) = (0, sets.iter().map(|lines| lines.len()).sum());
    for some in sets.iter_mut().flat_map(|lines| lines.chunks_mut(STRIDE)) {
        some.par_chunks_mut(32).try_for_each(|lines| extractor.plan(lines))?;
        done += some.len();
        tell(Event::Scored { done, total });
    }
    Ok(())
}
