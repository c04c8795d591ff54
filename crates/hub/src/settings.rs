//! The cache location and Hub connection settings, from the environment variables that `huggingface_hub`
//! reads.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, fs};

use crate::Error;

const MAX_TIMEOUT_SECONDS: u64 = 24 * 60 * 60;

/// The settings of a [`Repository`](crate::Repository).
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The folder that holds the `models--…` folders.
    pub cache_dir: PathBuf,
    /// The URL of the Hub or of a mirror.
    pub endpoint: String,
    /// The access token. It is sent only to the endpoint's own scheme, host and port.
    pub token: Option<String>,
    /// A file to read the access token from at request time, if `token` is not set.
    pub token_file: Option<PathBuf>,
    /// Whether to use only the cache.
    pub offline: bool,
    /// How long a connection may be idle before the request fails.
    pub timeout: Duration,
    /// The delay before the first retry. It doubles with each further retry.
    pub retry_delay: Duration,
}

impl Settings {
    /// Returns the settings for the public Hub, without a token.
    pub fn new(cache_dir: impl Into<PathBuf>) -> Self {
        Self {
            cache_dir: cache_dir.into(),
            endpoint: "https://huggingface.co".to_owned(),
            token: None,
            token_file: None,
            offline: false,
            timeout: Duration::from_secs(30),
            retry_delay: Duration::from_millis(500),
        }
    }

    /// Reads the settings from the `HF_…` environment variables.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_variables(|name| env::var_os(name), env::home_dir())
    }

    fn from_variables(
        lookup: impl Fn(&str) -> Option<OsString>,
        home: Option<PathBuf>,
    ) -> Result<Self, Error> {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let text = |name: &str| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        // Expand `~` as `huggingface_hub` does, because `.env` files and Dockerfiles leave it unexpanded.
        let path = |name: &str| {
            let path = PathBuf::from(variable(name)?);
            let expanded = path.strip_prefix("~").ok().and_then(|rest| Some(home.as_ref()?.join(rest)));
            Some(expanded.unwrap_or(path))
        };
        let hf_home = path("HF_HOME")
            .or_else(|| Some(path("XDG_CACHE_HOME")?.join("huggingface")))
            .or_else(|| Some(home.as_ref()?.join(".cache/huggingface")));
        let in_hf_home = |name: &str| Some(hf_home.as_ref()?.join(name));
        let defaults = Self::new(
            path("HF_HUB_CACHE")
                .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
                .or_else(|| in_hf_home("hub"))
                .ok_or(Error::NoHome)?,
        );
        let is_on = |name: &str| {
            text(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
        };
        let sends_token = !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN");
        Ok(Self {
            endpoint: text("HF_ENDPOINT").unwrap_or(defaults.endpoint),
            token: text("HF_TOKEN").or_else(|| text("HUGGING_FACE_HUB_TOKEN")).filter(|_| sends_token),
            token_file: path("HF_TOKEN_PATH").or_else(|| in_hf_home("token")).filter(|_| sends_token),
            offline: is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE"),
            timeout: text("HF_HUB_DOWNLOAD_TIMEOUT")
                .and_then(|seconds| seconds.parse::<u64>().ok())
                .map_or(defaults.timeout, |seconds| {
                    Duration::from_secs(seconds.clamp(1, MAX_TIMEOUT_SECONDS))
                }),
            ..defaults
        })
    }

    pub(crate) fn read_token(&self) -> Option<String> {
        let token = self.token.clone().or_else(|| fs::read_to_string(self.token_file.as_ref()?).ok())?;
        Some(token.trim().to_owned()).filter(|token| !token.is_empty())
    }
}

/// Leaves out the token, and the endpoint, which may hold a password.
impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Settings"))
            .field("cache", &self.cache_dir)
            .field("offline", &self.offline)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Settings {
        let lookup = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        Settings::from_variables(lookup, Some("/home".into())).unwrap()
    }

    #[test]
    fn the_most_specific_variable_sets_the_cache_and_token_paths() {
        let variables = [("HF_HUB_CACHE", "/c"), ("HF_HOME", "~/h"), ("XDG_CACHE_HOME", "/x")];
        let expected = [
            ("/c", "/home/h/token"),
            ("/home/h/hub", "/home/h/token"),
            ("/x/huggingface/hub", "/x/huggingface/token"),
            ("/home/.cache/huggingface/hub", "/home/.cache/huggingface/token"),
        ];
        for (unset, (cache_dir, token_file)) in expected.into_iter().enumerate() {
            let settings = with(&variables[unset..]);
            assert_eq!(
                (settings.cache_dir, settings.token_file),
                (cache_dir.into(), Some(token_file.into()))
            );
        }
        assert!(matches!(Settings::from_variables(|_| None, None), Err(Error::NoHome)));
    }

    #[test]
    fn the_older_variables_count_and_the_token_can_be_withheld() {
        let older =
            [("HUGGINGFACE_HUB_CACHE", "/c"), ("HUGGING_FACE_HUB_TOKEN", "t"), ("TRANSFORMERS_OFFLINE", "1")];
        let settings = with(&older);
        assert_eq!(
            (settings.read_token(), settings.offline, settings.cache_dir),
            (Some("t".into()), true, "/c".into())
        );
        let settings = with(&[("HF_TOKEN", "t"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]);
        assert_eq!((settings.token, settings.token_file), (None, None));
    }

    #[test]
    fn an_empty_variable_counts_as_unset() {
        assert_eq!(with(&[("HF_ENDPOINT", "")]).endpoint, "https://huggingface.co");
        let offline = ["TRUE", "1", "0", ""].map(|value| with(&[("HF_HUB_OFFLINE", value)]).offline);
        assert_eq!(offline, [true, true, false, false]);
    }
}
