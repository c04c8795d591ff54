//! A run's settings: a preset's, with the user's over them. `data/presets.toml` has them all.

use std::path::Path;

use gistr_trainable::Architecture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;
use crate::labels::By;

const PRESETS: &str = include_str!("../data/presets.toml");

/// How large a model is, and how long it trains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// For tests.
    Tiny,
    /// For two cores.
    #[default]
    Cpu,
    /// The published sizes.
    Paper,
}

impl Preset {
    /// As on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tiny => "tiny",
            Self::Cpu => "cpu",
            Self::Paper => "paper",
        }
    }
}

/// Settings that replace a preset's. Of two with one name, the later wins.
#[derive(Clone, Debug, Default)]
pub struct Overrides(Map<String, Value>);

impl Overrides {
    /// Those of a TOML file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
        let table: Map<String, Value> = toml::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|error| Error::Usage(format!("{} is not TOML: {error}", path.display())))?;
        Ok(Self(table.into_iter().map(|(name, value)| (name.replace('-', "_"), value)).collect()))
    }

    /// `value` is as in TOML, but a word needs no quotes.
    pub fn set(&mut self, name: &str, value: &str) {
        let parsed =
            toml::from_str::<Value>(&format!("value = {value}")).map(|mut table| table["value"].take());
        self.0.insert(name.trim().replace('-', "_"), parsed.unwrap_or_else(|_| value.trim().into()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn known_to(&self, architecture: Architecture) -> Self {
        let known = preset(architecture, Preset::Cpu);
        Self(self.0.clone().into_iter().filter(|(name, _)| known.contains_key(name)).collect())
    }

    /// Refuses a name that none of `architectures` has, and gives each its own.
    pub fn shared_out(&self, architectures: &[Architecture]) -> Result<Vec<Self>, Error> {
        let each: Vec<Self> = architectures.iter().map(|&architecture| self.known_to(architecture)).collect();
        match self.0.keys().find(|name| !each.iter().any(|own| own.has(name))) {
            Some(name) => Err(Error::Usage(format!("none of the systems to train has the setting {name}"))),
            None => Ok(each),
        }
    }
}

fn preset(architecture: Architecture, preset: Preset) -> Map<String, Value> {
    let sections: Value = toml::from_str(PRESETS).expect("the tests read these same presets");
    let with =
        sections[architecture.name()]["with"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let sections =
        ["trainer"].into_iter().chain(with).chain([architecture.name()]).map(|name| &sections[name]);
    let tables = sections.flat_map(|section| [section, &section[preset.name()]]).filter_map(Value::as_object);
    let entries = tables.flatten().filter(|(name, value)| *name != "with" && !value.is_object());
    entries.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Each setting of one run, by name.
pub struct Settings(pub Map<String, Value>);

impl Settings {
    pub fn new(architecture: Architecture, name: Preset, overrides: &Overrides) -> Result<Self, Error> {
        let mut settings = preset(architecture, name);
        for (name, value) in &overrides.0 {
            let Some(old) = settings.get_mut(name) else {
                let known = settings.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(Error::Usage(format!(
                    "{} has no setting {name}; it has {known}",
                    architecture.name()
                )));
            };
            let (fits, kind) = match &*old {
                Value::Bool(_) => (value.is_boolean(), "true or false"),
                Value::Array(_) => (
                    value.as_array().is_some_and(|all| all.iter().all(Value::is_u64)),
                    "a list such as [1, 2]",
                ),
                Value::Number(number) if number.is_u64() => (value.is_u64(), "a whole number"),
                Value::Number(_) => (value.is_number(), "a number"),
                _ => (value.is_string(), "a word"),
            };
            if !fits {
                return Err(Error::Usage(format!("the setting {name} is {value}, and must be {kind}")));
            }
            *old = if old.is_f64() { value.as_f64().into() } else { value.clone() };
        }
        Ok(Self(settings))
    }

    /// The fields of `settings`.
    pub fn of(settings: &impl serde::Serialize) -> Self {
        Self(serde_json::json!(settings).as_object().cloned().unwrap_or_default())
    }

    pub fn with(mut self, overrides: &Overrides) -> Self {
        self.0.extend(overrides.0.clone());
        self
    }

    pub fn labels(&self) -> Result<By, Error> {
        let by = self.0.get("labels").map_or(Ok(By::default()), By::deserialize);
        by.map_err(|_| Error::Usage("the setting labels must be oracle or rules".to_owned()))
    }

    /// Those that `T` has.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&Value::Object(self.0.clone()))
            .map_err(|error| Error::Usage(format!("a setting is wrong: {error}")))
    }

    /// The same, with their ranges checked.
    pub fn config<C: gistr_trainable::Config>(&self) -> Result<C, Error> {
        let config: C = self.typed()?;
        config.check().map_err(|error| Error::Usage(format!("a setting is out of range: {error}")))?;
        Ok(config)
    }
}
