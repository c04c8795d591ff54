//! Writing with a trained model of Liu et al. 2018, from a title and ranked passages.

use std::ops::ControlFlow;

use gistr_extract::{Budget, Granularity};
use gistr_message::message;
use gistr_pretrained::FinishReason;
use gistr_trainable::Folder;
use gistr_trainable::articles::{ArticleModel, Corpus, Extraction, Prompt};

use super::draft::Draft;
use super::{WriteTask, Writer, settings};
use crate::progress::ProgressCallback;
use crate::trained::{TrainedRuntime, model_error};
use crate::{Error, Options, Summarizer, Summary, Unit, Warning, WarningKind};

/// The extractor for a model that was trained on extracts by `cheating`, which needs the reference text.
const CHEATING_FALLBACK: &str = "tfidf";

/// A trained model that writes an article from a title and passages, with the threads that it runs on.
pub(super) struct ArticleBackend {
    model: ArticleModel,
    runtime: TrainedRuntime,
}

impl ArticleBackend {
    pub fn load(name: &str, folder: Folder, options: &Options) -> Result<Self, Error> {
        let runtime = TrainedRuntime::new(name, options)?;
        let folder = &runtime.place(folder);
        Ok(Self { model: ArticleModel::load(folder).map_err(|error| model_error(name, error))?, runtime })
    }

    fn extraction(&self) -> &Extraction {
        &self.model.network.config.extraction
    }

    /// Returns the extractor that the model was trained with, unless the options name another.
    pub fn extractor(&self, options: &Options, progress: &ProgressCallback) -> Result<Summarizer, Error> {
        let trained_with = Some(&*self.extraction().extractor).filter(|&name| name != "cheating");
        let extractor_options =
            settings::for_extractor(options, Some(trained_with.unwrap_or(CHEATING_FALLBACK)));
        let extractor = Summarizer::resolve(extractor_options, progress)?;
        let by_sentence = Extraction::granularity(extractor.method().name) == Granularity::Sentence;
        let unit = options.unit.unwrap_or(if by_sentence { Unit::Sentence } else { Unit::Paragraph });
        Ok(extractor.for_passages(unit, self.extraction().passage_words))
    }
}

impl Writer {
    /// Writes into `draft`, and returns the extract in the order that the model read it.
    pub(super) fn write_with_article_model(
        &self,
        article: &ArticleBackend,
        task: WriteTask<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        let (model, to_error) = (&article.model, |error| model_error(&self.name, error));
        let mut extract = self.extractor.summarize_within(
            (task.documents, 0),
            task.request,
            task.input,
            Budget::default(),
            false,
        )?;
        if extract.spans.is_empty() {
            return Ok(extract);
        }
        extract.spans.sort_by_key(|span| span.rank);
        let (_, title) = self.extractor.query_and_title(task.documents, task.request);
        let (passages, max_tokens) = (
            extract.spans.iter().map(|span| &*span.text),
            self.options.input_tokens.unwrap_or(article.extraction().input_tokens),
        );
        let prompt = Prompt::new(&model.tokenizer, title, passages, max_tokens).map_err(to_error)?;
        let unread = extract.spans.iter().enumerate().filter(|(index, span)| {
            prompt.passage_bytes.get(*index).is_none_or(|&bytes| bytes < span.text.len())
        });
        for (_, span) in unread {
            if self.extractor.is_pinned(&span.text)? {
                return Err(self.pins_too_long_error(max_tokens));
            }
        }
        extract.spans.truncate(prompt.passage_bytes.len());
        for (span, &bytes) in extract
            .spans
            .iter_mut()
            .zip(&prompt.passage_bytes)
            .filter(|(span, bytes)| **bytes < span.text.len())
        {
            span.text.truncate(bytes);
            (span.end, span.cut) = (span.start + bytes, true);
        }
        let (name, method, trained) = (&self.name, &extract.method, article.extraction());
        let corpus = trained.corpus.name();
        let mismatches = [
            title.is_none().then(|| message!("{name} starts from a title, and has none; give " [title])),
            (trained.corpus != Corpus::Combined)
                .then(|| message!("{name} was trained on the corpus {corpus} alone, and here reads every source")),
            (trained.extractor == "cheating" && method != "cheating").then(|| {
                message!("{name} was trained behind cheating, which needs the reference; {method} chose what it read")
            }),
        ];
        for cause in mismatches.into_iter().flatten() {
            extract.warn(Warning::new(WarningKind::UnsuitedModel, cause));
        }

        let defaults = model.network.default_decoding();
        let decoding =
            settings::decoding(&self.options, defaults.clone(), defaults.max_new_tokens, &task.budget);
        let mut ids = Vec::new();
        let on_token = &mut |id| {
            ids.push(id);
            ControlFlow::Continue(())
        };
        let finish_reason =
            article.runtime.run(|| model.generate(&prompt.ids, &decoding, on_token)).map_err(to_error)?;
        draft.update(model.tokenizer.decode(&ids).map_err(to_error)?)?;
        draft.finish(finish_reason == FinishReason::Eos)?;
        Ok(extract)
    }
}
