//! What `gistr eval` compares: methods, and models that write.

use gistr::{Document, Request, Summarizer};

use super::Args;
use crate::failure::Failure;
use crate::progress::ModelBar;

const USUAL_METHODS: [&str; 2] = ["auto", "lead"];

pub enum System {
    Method(Box<Summarizer>),
    #[cfg(feature = "models")]
    Writer(String, Box<gistr::Writer>),
}

impl System {
    /// The methods first.
    pub fn all(args: &Args) -> Result<Vec<Self>, Failure> {
        let mut methods = Vec::from_iter(args.method.iter().map(String::as_str));
        if methods.is_empty() && args.writer.is_empty() {
            methods.extend(USUAL_METHODS);
        }
        let methods =
            summarizers(args, &methods)?.into_iter().map(|summarizer| Ok(Self::Method(Box::new(summarizer))));
        methods.chain(args.writer.iter().map(|model| writer(args, model))).collect()
    }

    pub fn name(&self) -> String {
        match self {
            Self::Method(summarizer) => summarizer.method().name.to_owned(),
            #[cfg(feature = "models")]
            Self::Writer(model, _) => model.clone(),
        }
    }

    pub fn runs_model(&self) -> bool {
        !matches!(self, Self::Method(summarizer) if !summarizer.method().needs_model)
    }

    pub fn read(&self, source: gistr::Source) -> Result<Document, gistr::Error> {
        match self {
            Self::Method(summarizer) => summarizer.read(source),
            #[cfg(feature = "models")]
            Self::Writer(_, writer) => writer.read(source),
        }
    }

    /// Its text, and that text's words.
    pub fn run(&self, documents: &[Document], request: &Request) -> Result<(String, usize), gistr::Error> {
        match self {
            Self::Method(summarizer) => summarizer
                .summarize_documents(documents, request)
                .map(|summary| (summary.text, summary.output.words)),
            #[cfg(feature = "models")]
            Self::Writer(_, writer) => {
                let written =
                    writer.write_documents(documents, request, |_| std::ops::ControlFlow::Continue(()))?;
                Ok((written.text, written.output.words))
            }
        }
    }
}

#[cfg(feature = "models")]
fn writer(args: &Args, model: &str) -> Result<System, Failure> {
    let mut options = args.select.options(None, &args.run);
    (options.model, options.idf, options.gap, options.cite) = (Some(model.to_owned()), None, None, false);
    let writer = gistr::Writer::with_progress(options, ModelBar::for_downloads(args.run.quiet).callback())?;
    Ok(System::Writer(model.to_owned(), Box::new(writer)))
}

#[cfg(not(feature = "models"))]
fn writer(_: &Args, _: &str) -> Result<System, Failure> {
    Err(Failure::Usage("--writer needs a gistr that was built with the feature `models`".to_owned()))
}

/// `--model` and `--idf` are for the one method of the list that takes them.
fn summarizers(args: &Args, methods: &[&str]) -> Result<Vec<Summarizer>, Failure> {
    let bar = ModelBar::for_downloads(args.run.quiet);
    let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    let is_listed = |name: &str| methods.iter().any(|listed| plain(listed) == plain(name));
    let mut given = args.select.options(None, &args.run);
    let idf = given.idf.take();
    let takers = gistr::methods().into_iter().filter(|method| method.needs_model || method.name == "auto");
    let takers: Vec<_> = takers.map(|method| method.name).filter(|name| is_listed(name)).collect();
    let owner = match (&given.model, &takers[..]) {
        (None, _) => None,
        (Some(_), [only]) => Some(*only),
        (Some(_), _) => Some(Summarizer::with_progress(given.clone(), bar.callback())?.method().name),
    };
    for (option, owner) in [("model", owner), ("idf", idf.as_ref().map(|_| "tfidf"))] {
        if let Some(owner) = owner.filter(|owner| !is_listed(owner)) {
            return Err(Failure::Usage(format!("this --{option} is for {owner}; add that to --method")));
        }
    }
    let summarizer = |name: &&str| {
        let mut options = args.select.options(Some(name), &args.run);
        options.model.take_if(|_| owner.map(plain) != Some(plain(name)));
        options.idf.take_if(|_| plain(name) != "tfidf");
        Ok(Summarizer::with_progress(options, bar.callback())?)
    };
    methods.iter().map(summarizer).collect()
}
