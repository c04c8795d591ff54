//! The methods, one per file, and the table that names them.

mod auto;
pub(crate) mod bm25;
mod cheating;
mod classifier;
mod custom;
mod edmundson;
mod embed;
mod encoder;
mod identity;
mod ilp;
mod kl;
mod lead;
mod lexrank;
mod lm;
mod lsa;
mod luhn;
mod mmr;
mod oracle;
mod pacsum;
mod random;
mod reduction;
mod rerank;
mod structured;
mod sumbasic;
#[cfg(test)]
mod testing;
mod textrank;
mod tfidf;
mod tgraph;
mod trained;
mod urank;

pub(crate) use self::auto::add_answers;
pub use self::custom::{BadScores, ScoreUnits};
use crate::answers::EmbeddingCache;
use crate::graph::MAX_UNITS;
use crate::salience::Model;
use crate::select::{Cutoff, Pin, Selection};
use crate::{Error, Idf, Input, ModelKind, Pretrained};

/// What some methods need beside the input.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// For `random` and `tgraph`.
    pub seed: u64,
    /// For `tfidf`, in place of the input's own document frequencies.
    pub idf: Option<&'a Idf>,
    /// For `auto`, in place of the built-in model.
    pub model: Option<&'a Model>,
    /// For a method that has a [`Method::model_kind`].
    pub pretrained: Option<&'a dyn Pretrained>,
    /// For [`CUSTOM`].
    pub scorer: Option<&'a dyn ScoreUnits>,
    /// With a query, what is too far from it to keep.
    pub cutoff: Cutoff,
    /// What these touch goes first, after the pins, as far as it fits.
    pub preferred: &'a [&'a dyn Pin],
    /// A cache for each source, or none.
    pub caches: &'a [&'a EmbeddingCache],
}

type RunWithoutModel = fn(&Input<'_>, &Settings<'_>, &mut Selection<'_>);
type RunWithModel = fn(&Input<'_>, &Settings<'_>, &dyn Pretrained, &mut Selection<'_>) -> Result<(), Error>;

#[derive(Clone, Copy, Debug)]
enum Run {
    WithoutModel(RunWithoutModel),
    Model(ModelKind, RunWithModel),
    Custom,
}

/// A way to choose units.
#[derive(Debug)]
pub struct Method {
    /// The name that selects it, as in `--method`.
    pub name: &'static str,
    /// What it keeps, in a line.
    pub about: &'static str,
    /// The paper that describes it, or its origin if there is none.
    pub paper: &'static str,
    /// Whether it can choose words. All can choose sentences and paragraphs.
    pub takes_words: bool,
    /// Whether a query changes what it keeps.
    pub uses_query: bool,
    /// Whether it always estimates the relevance of what it keeps to a query. The others do only for a cutoff.
    pub estimates_relevance: bool,
    /// Whether it sees the reference summary.
    pub needs_reference: bool,
    /// The maximum number of units that it accepts, if it takes quadratic time.
    pub max_units: Option<usize>,
    run: Run,
}

impl Method {
    const fn new(name: &'static str, run: RunWithoutModel, paper: &'static str, about: &'static str) -> Self {
        Self::with_run(name, Run::WithoutModel(run), paper, about)
    }

    const fn with_model(
        name: &'static str,
        kind: ModelKind,
        run: RunWithModel,
        paper: &'static str,
        about: &'static str,
    ) -> Self {
        Self::with_run(name, Run::Model(kind, run), paper, about).words()
    }

    const fn trained(name: &'static str, kind: ModelKind, about: &'static str) -> Self {
        Self::with_run(name, Run::Model(kind, trained::run), "Cheng & Lapata 2016", about)
    }

    const fn with_run(name: &'static str, run: Run, paper: &'static str, about: &'static str) -> Self {
        Self {
            name,
            about,
            paper,
            takes_words: false,
            uses_query: false,
            estimates_relevance: false,
            needs_reference: false,
            max_units: None,
            run,
        }
    }

    const fn words(self) -> Self {
        Self { takes_words: true, ..self }
    }

    const fn query(self) -> Self {
        Self { uses_query: true, ..self }
    }

    const fn relevance(self) -> Self {
        Self { estimates_relevance: true, ..self.query() }
    }

    const fn reference(self) -> Self {
        Self { needs_reference: true, ..self }
    }

    const fn quadratic(self) -> Self {
        Self { max_units: Some(MAX_UNITS), ..self }
    }

    /// The kind of pretrained model that it runs, if it runs one.
    pub fn model_kind(&self) -> Option<ModelKind> {
        if let Run::Model(kind, _) = self.run { Some(kind) } else { None }
    }

    pub(crate) fn check(&self, input: &Input<'_>) -> Result<(), Error> {
        match self.max_units {
            Some(limit) if input.body.len() > limit => {
                Err(Error::TooLong { method: self.name, units: input.body.len(), limit })
            }
            _ if self.needs_reference && input.context.references.is_empty() => {
                Err(Error::NoReference(self.name))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn run(
        &self,
        input: &Input<'_>,
        settings: &Settings<'_>,
        selection: &mut Selection<'_>,
    ) -> Result<(), Error> {
        match self.run {
            Run::WithoutModel(run) => run(input, settings, selection),
            Run::Model(_, run) => {
                run(input, settings, settings.pretrained.ok_or(Error::NoModel)?, selection)?
            }
            Run::Custom => custom::run(input, settings, selection)?,
        }
        Ok(())
    }
}

/// The method that runs the caller's own scorer. It is not in [`METHODS`], since a name alone cannot ask for it.
pub static CUSTOM: Method =
    Method::with_run("custom", Run::Custom, "the caller's own", "what the caller's scorer scores highest")
        .words()
        .query();

/// Every method. The first is the default.
#[rustfmt::skip]
pub static METHODS: &[Method] = &[
    Method::new("auto", auto::run, "gistr's own", "what a person's summary would most likely say").words().relevance(),
    Method::new("quick", auto::run_quick, "gistr's own", "auto without its sentence encoder, which is faster with a query").words().relevance(),
    Method::new("lead", lead::run, "Brandow et al. 1995", "the first units that fit, without headings or repeats").words(),
    Method::new("identity", identity::run, "Liu et al. 2018", "the plain prefix").words(),
    Method::new("random", random::run, "a baseline", "units at random, by --seed").words(),
    Method::new("tfidf", tfidf::run, "Liu et al. 2018; Komatsuzaki 2018", "rare words, or those of the query").words().query(),
    Method::new("bm25", bm25::run, "Robertson et al. 1994", "the best matches for the query").query(),
    Method::new("textrank", textrank::run, "Mihalcea & Tarau 2004", "PageRank over shared words").quadratic(),
    Method::new("lexrank", lexrank::run, "Erkan & Radev 2004", "PageRank over tf-idf cosines").quadratic(),
    Method::new("reduction", reduction::run, "sumy", "the most words shared with all other units").quadratic(),
    Method::new("sumbasic", sumbasic::run, "Nenkova & Vanderwende 2005", "frequent words, discounted once used"),
    Method::new("kl", kl::run, "Haghighi & Vanderwende 2009", "a word distribution close to the input's").quadratic(),
    Method::new("lsa", lsa::run, "Steinberger & Ježek 2004", "weight in the main latent topics"),
    Method::new("luhn", luhn::run, "Luhn 1958", "dense clusters of frequent words"),
    Method::new("edmundson", edmundson::run, "Edmundson 1969", "cue words, key words, title words and place"),
    Method::new("mmr", mmr::run, "Carbonell & Goldstein 1998", "relevant, and unlike what is kept").query(),
    Method::new("pacsum", pacsum::run, "Zheng & Lapata 2019", "units that later ones lean on").quadratic(),
    Method::new("ilp", ilp::run, "Woodsend & Lapata 2010", "the best set of clauses or sentences, by an integer program").words(),
    Method::new("urank", urank::run, "Wan 2010", "central in its own source and in all of them").quadratic(),
    Method::new("tgraph", tgraph::run, "Parveen et al. 2015", "important, coherent and covering the topics"),
    Method::with_model("lm", ModelKind::Causal, lm::run, "Komatsuzaki 2018; Jiang et al. 2024", "what a causal model finds hardest to predict").query(),
    Method::with_model("bi-lm", ModelKind::Masked, lm::run, "Komatsuzaki 2018", "what a masked model finds hardest to predict").query(),
    Method::with_model("rerank", ModelKind::CrossEncoder, rerank::run, "Nogueira & Cho 2019", "what a cross-encoder says answers the query").relevance(),
    Method::with_model("embed", ModelKind::Embedder, embed::run, "Reimers & Gurevych 2019", "central in meaning, and unlike what is kept").relevance(),
    Method::with_model("classifier", ModelKind::Classifier, classifier::run, "Pan et al. 2024", "what a keep-or-drop token classifier keeps"),
    Method::trained("nn-se", ModelKind::NnSe, "what a trained CNN and LSTM would extract"),
    Method::trained("lreg", ModelKind::Lreg, "what a trained regression on five features would extract"),
    Method::with_model("encoder", ModelKind::Encoder, encoder::run, "gistr's own", "auto's choice, corrected by a fine-tuned encoder").relevance(),
    Method::new("oracle", oracle::run, "Nallapati et al. 2017", "the best ROUGE against the reference").reference(),
    Method::new("cheating", cheating::run, "Liu et al. 2018", "the best bigram recall of the reference").reference(),
];
