//! The models and tokenizers that were loaded at start-up, and the limits on what a request may ask for.

use gistr::{Document, ErrorKind, MethodInfo, Options, Source, Summarizer};
use gistr_api::options::{self, Keys};
use gistr_api::{ApiError, Kind, stop};

/// The options that a request may not set. With `endpoint`, it could make the server call any address.
const FORBIDDEN_OPTIONS: [&str; 6] = ["idf", "max_size", "device", "precision", "threads", "endpoint"];
const MAX_PATTERNS: usize = 32;
/// A gap mark or a cited name is repeated for each span, so a long one would multiply a small request.
pub(crate) const MAX_LABEL_BYTES: usize = 1024;

/// The models and tokenizers that callers may use.
pub struct ModelRegistry {
    loaded: Vec<Summarizer>,
    base: Options,
    max_size: usize,
}

impl ModelRegistry {
    /// Makes a registry of the `loaded` summarizers, which must have the device, precision and threads of `base`. The
    /// documents of one call may have `max_size` bytes together.
    pub fn new(loaded: Vec<Summarizer>, base: Options, max_size: usize) -> Self {
        Self { loaded, base, max_size }
    }

    pub(crate) fn max_size(&self) -> usize {
        self.max_size
    }

    /// The methods that can be run.
    pub(crate) fn methods(&self) -> Vec<MethodInfo> {
        let is_loaded = |method: &MethodInfo| self.loaded.iter().any(|loaded| loaded.method() == *method);
        gistr::methods().into_iter().filter(|method| !method.needs_model || is_loaded(method)).collect()
    }

    /// Parses a request's options, checks them against the server's limits, and adds the operator's settings.
    pub(crate) fn options(&self, keys: Keys) -> Result<Options, ApiError> {
        let names =
            keys.iter().filter(|(_, value)| !value.is_null()).filter_map(|(key, _)| options::name_of(key));
        if let Some(name) = { names }.find(|name| FORBIDDEN_OPTIONS.contains(name)) {
            return Err(ApiError::usage(format_args!("a request cannot set {name}; leave it out")));
        }
        let mut options = options::from_keys(keys)?;
        if options.keep.len() + options.prefer.len() > MAX_PATTERNS {
            return Err(ApiError::usage(format_args!(
                "keep and prefer take at most {MAX_PATTERNS} patterns; join them with |"
            )));
        }
        if options.gap.as_ref().is_some_and(|gap| gap.len() > MAX_LABEL_BYTES) {
            return Err(ApiError::usage(format_args!(
                "gap is over {MAX_LABEL_BYTES} bytes; give a shorter mark"
            )));
        }
        (options.device, options.precision, options.threads) =
            (self.base.device, self.base.precision, self.base.threads);
        options.max_size = Some(self.max_size);
        Ok(options)
    }

    pub(crate) fn summarizer(&self, options: Options) -> Result<Summarizer, ApiError> {
        Ok(Summarizer::sharing(options, &self.loaded)?)
    }

    /// Reads one of a call's sources. `size` is the sum so far, since small files can unpack to large texts.
    pub(crate) fn read(
        &self,
        summarizer: &Summarizer,
        source: Source,
        size: &mut usize,
    ) -> Result<Document, ApiError> {
        stop::check()?;
        // The library's remedy is to raise the limit, which a caller cannot.
        let document = summarizer.read(source).map_err(|error| match error.kind() {
            ErrorKind::TooLong => self.too_large(),
            _ => error.into(),
        })?;
        *size += document.text().len();
        if *size > self.max_size { Err(self.too_large()) } else { Ok(document) }
    }

    fn too_large(&self) -> ApiError {
        let limit = self.max_size;
        ApiError::new(
            Kind::TooLong,
            format_args!("the text is over the limit of {limit} bytes for one call; ask for less"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_openapi_document_lists_just_the_options_that_a_request_may_set() {
        let registry = ModelRegistry::new(Vec::new(), Options::default(), 1 << 20);
        let is_accepted = |name: &&str| {
            let values = [1.into(), "word".into(), "rank".into(), true.into()];
            let mut outcomes = values.into_iter().map(|value| {
                registry
                    .options(Keys::from_iter([((*name).to_owned(), value)]))
                    .and_then(|options| registry.summarizer(options))
            });
            outcomes.all(|outcome| {
                !outcome.is_err_and(|error| {
                    error.to_string().contains("for writing") || error.to_string().contains("cannot set")
                })
            })
        };
        let mut accepted: Vec<_> = options::names().filter(is_accepted).collect();
        let document = crate::openapi();
        let listed = document["components"]["schemas"]["Options"]["properties"].as_object().unwrap();
        let mut listed: Vec<_> = listed.keys().collect();
        accepted.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, accepted);
    }
}
