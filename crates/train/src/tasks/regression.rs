//! Trains LREG: by itself, or to rerank the scores of an NN-SE.

use std::path::Path;

use gistr_trainable::architectures::lreg::{Config, Lreg};
use gistr_trainable::{Architecture, Builder, Folder};

use super::by_source;
use super::job::Job;
use crate::Error;

pub(super) fn open_scorer(path: &Path) -> Result<Folder, Error> {
    let folder = crate::files::open_model(path, Architecture::NnSe.name())?;
    if folder.architecture != Architecture::NnSe {
        return Err(Error::usage(format!(
            "{} has a model of {}; lreg reranks one that `gistr train nn-se` made",
            path.display(),
            folder.architecture.name()
        )));
    }
    Ok(folder)
}

pub(super) fn train(mut job: Job<'_>) -> Result<(), Error> {
    let scorer = job.plan.scorer.as_deref().map(open_scorer).transpose()?;
    let scorer = scorer.map(|folder| folder.on(job.run.device.as_ref()));
    let files = scorer.as_ref().map_or(Ok(Vec::new()), |folder| job.adopt_scorer(folder))?;
    let name = job.plan.scorer.as_ref().unwrap_or(&job.run.out).display();
    let failed = |error| Error::model(&name, error);
    let mut builder = Builder::from_seed(job.run.seed);
    let model = Lreg::new(scorer.as_ref(), &mut builder).map_err(failed)?;
    let (rows, labeller) = (job.read()?, job.labeller(None)?);
    job.fit(&model, builder.parameters, &Config { reranks: scorer.is_some() }, rows, files, |row| {
        let sentences = row.sentences();
        let example =
            |sentences: &[String], labels: &[bool]| model.example(sentences, labels).map_err(failed);
        by_source(row, &sentences, &labeller.sentence_labels(row, &sentences), example).into_iter().collect()
    })
}
