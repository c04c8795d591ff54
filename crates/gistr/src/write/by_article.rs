//! Writing with a trained model of Liu et al. 2018, from a title and ranked passages.

use std::ops::ControlFlow;

use gistr_extract::{Budget, Granularity};
use gistr_pretrained::{Ending, Runtime};
use gistr_trainable::Folder;
use gistr_trainable::articles::{ArticleModel, Corpus, Extraction, Prompt};

use super::draft::Draft;
use super::{Task, Writer, settings};
use crate::progress::Listener;
use crate::trained::{failure, runtime};
use crate::{Error, Options, Summarizer, Summary, Unit};

/// For a model that was trained behind `cheating`, which needs the text that is to be written.
const IN_PLACE_OF_CHEATING: &str = "tfidf";

pub(super) struct Article {
    model: ArticleModel,
    runtime: Runtime,
}

impl Article {
    pub fn load(name: &str, folder: &Folder, options: &Options) -> Result<Self, Error> {
        let runtime = runtime(name, options)?;
        Ok(Self { model: ArticleModel::load(folder).map_err(|error| failure(name, error))?, runtime })
    }

    fn extraction(&self) -> &Extraction {
        &self.model.article.config.extraction
    }

    /// The one that it was trained behind, unless another is asked for.
    pub fn extractor(&self, options: &Options, listener: &Listener) -> Result<Summarizer, Error> {
        let own = Some(&*self.extraction().extractor).filter(|&name| name != "cheating");
        let asked = settings::for_extractor(options, Some(own.unwrap_or(IN_PLACE_OF_CHEATING)));
        let extractor = Summarizer::resolve(asked, listener)?;
        let by_sentence = Extraction::granularity(extractor.method().name) == Granularity::Sentence;
        let unit = options.unit.unwrap_or(if by_sentence { Unit::Sentence } else { Unit::Paragraph });
        Ok(extractor.for_passages(unit, self.extraction().passage_words))
    }
}

impl Writer {
    /// Fills `draft`, and returns what the model read, in the order that it did.
    pub(super) fn write_by_article(
        &self,
        article: &Article,
        task: Task<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        let (model, failed) = (&article.model, |error| failure(&self.name, error));
        let mut extract =
            self.extractor.summarize_within(task.documents, task.request, task.input, Budget::default())?;
        if extract.spans.is_empty() {
            return Ok(extract);
        }
        extract.spans.sort_by_key(|span| span.rank);
        let (_, title) = self.extractor.focus(task.documents, task.request);
        let (passages, most) = (
            extract.spans.iter().map(|span| &*span.text),
            self.options.input_tokens.unwrap_or(article.extraction().input_tokens),
        );
        let prompt = Prompt::new(&model.subwords, title, passages, most).map_err(failed)?;
        let mut unread = extract
            .spans
            .iter()
            .enumerate()
            .filter(|(at, span)| prompt.taken.get(*at).is_none_or(|&bytes| bytes < span.text.len()));
        if unread.any(|(_, span)| self.extractor.is_pinned(&span.text)) {
            return Err(self.too_much_kept(most));
        }
        extract.spans.truncate(prompt.taken.len());
        for (span, &bytes) in
            extract.spans.iter_mut().zip(&prompt.taken).filter(|(span, bytes)| **bytes < span.text.len())
        {
            span.text.truncate(bytes);
            (span.end, span.cut) = (span.start + bytes, true);
        }
        if title.is_none() {
            extract.warnings.push(format!("{} starts from a title, and has none; give --title", self.name));
        }
        if article.extraction().corpus != Corpus::Combined {
            let (name, corpus) = (&self.name, article.extraction().corpus.name());
            extract.warnings.push(format!(
                "{name} was trained on the corpus {corpus} alone, and here reads every source"
            ));
        }
        if article.extraction().extractor == "cheating" && extract.method != "cheating" {
            let (name, method) = (&self.name, &extract.method);
            extract.warnings.push(format!(
                "{name} was trained behind cheating, which needs the reference; {method} chose what it read"
            ));
        }

        let own = model.article.decoding();
        let decoding = settings::decoding(&self.options, own.clone(), own.most_tokens, &task.budget);
        let mut ids = Vec::new();
        let take = &mut |id| {
            ids.push(id);
            ControlFlow::Continue(())
        };
        let ending = article.runtime.run(|| model.write(&prompt.ids, &decoding, take)).map_err(failed)?;
        draft.update(model.subwords.spell(&ids).map_err(failed)?)?;
        draft.finish(ending == Ending::Natural)?;
        Ok(extract)
    }
}
