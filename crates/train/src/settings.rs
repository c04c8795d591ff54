//! A run's settings: those of a preset, with the user's overrides applied. `data/presets.toml` lists them all.

use std::path::Path;

use gistr_trainable::Architecture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;
use crate::labels::LabelMethod;

const PRESETS: &str = include_str!("../data/presets.toml");
/// Other accepted names of settings, each with the name that is stored.
const ALIASES: [(&str, &str); 4] =
    [("batch_size", "batch"), ("lr", "rate"), ("learning_rate", "rate"), ("weight_decay", "decay")];

/// How large a model is, and how long it trains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// A very small model and a few steps, for tests.
    Tiny,
    /// Sized to train on two CPU cores.
    #[default]
    Cpu,
    /// The published sizes.
    Paper,
}

impl Preset {
    /// The preset's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tiny => "tiny",
            Self::Cpu => "cpu",
            Self::Paper => "paper",
        }
    }
}

/// Settings that replace a preset's. If a name is set twice, the later value wins.
#[derive(Clone, Debug, Default)]
pub struct Overrides(Map<String, Value>);

impl Overrides {
    /// Reads overrides from a TOML file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
        let table: Map<String, Value> = toml::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|error| Error::usage(format!("{} is not TOML: {error}", path.display())))?;
        Ok(Self(table.into_iter().map(|(name, value)| (canonical(&name), value)).collect()))
    }

    /// Sets one override. `value` is parsed as TOML, except that a string needs no quotes.
    pub fn set(&mut self, name: &str, value: &str) {
        let parsed =
            toml::from_str::<Value>(&format!("value = {value}")).map(|mut table| table["value"].take());
        self.0.insert(canonical(name.trim()), parsed.unwrap_or_else(|_| value.trim().into()));
    }

    /// Whether nothing is overridden.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the setting `name` is overridden.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Returns only the overrides of settings that `architecture` has.
    pub fn known_to(&self, architecture: Architecture) -> Self {
        let known = preset(architecture.name(), Preset::Cpu);
        Self(self.0.clone().into_iter().filter(|(name, _)| known.contains_key(name)).collect())
    }

    /// Returns the overrides that apply to each of `architectures`. Fails if one applies to none of them.
    pub fn split_among(&self, architectures: &[Architecture]) -> Result<Vec<Self>, Error> {
        let each: Vec<Self> = architectures.iter().map(|&architecture| self.known_to(architecture)).collect();
        match self.0.keys().find(|name| !each.iter().any(|known| known.has(name))) {
            Some(name) => Err(Error::usage(format!("none of the systems to train has the setting {name}"))),
            None => Ok(each),
        }
    }
}

/// The name that the presets and stored recipes use for a setting.
fn canonical(name: &str) -> String {
    let name = name.replace('-', "_");
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, stored)| (*stored).to_owned())
}

fn preset(architecture: &str, preset: Preset) -> Map<String, Value> {
    let sections: Value = toml::from_str(PRESETS).expect("the tests read these same presets");
    let with = sections[architecture]["with"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let sections = ["trainer"].into_iter().chain(with).chain([architecture]).map(|name| &sections[name]);
    let tables = sections.flat_map(|section| [section, &section[preset.name()]]).filter_map(Value::as_object);
    let entries = tables.flatten().filter(|(name, value)| *name != "with" && !value.is_object());
    entries.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// All the settings of one run, by name.
pub struct Settings(pub Map<String, Value>);

impl Settings {
    /// Applies `overrides` to a preset. Fails on an unknown name or a value of the wrong type.
    pub(crate) fn new(
        architecture: Architecture,
        name: Preset,
        overrides: &Overrides,
    ) -> Result<Self, Error> {
        Self::from_section(architecture.name(), name, overrides)
    }

    /// Like [`Self::new`], for the architecture whose section of the presets has this name.
    pub(crate) fn from_section(
        architecture: &str,
        name: Preset,
        overrides: &Overrides,
    ) -> Result<Self, Error> {
        let mut settings = preset(architecture, name);
        for (name, value) in &overrides.0 {
            let Some(old) = settings.get_mut(name) else {
                let known = settings.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(Error::usage(format!("{architecture} has no setting {name}; it has {known}")));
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
                return Err(Error::usage(format!("the setting {name} is {value}, and must be {kind}")));
            }
            *old = if old.is_f64() { value.as_f64().into() } else { value.clone() };
        }
        Ok(Self(settings))
    }

    /// Creates settings from the fields of a serializable struct.
    pub fn of(settings: &impl serde::Serialize) -> Self {
        Self(serde_json::json!(settings).as_object().cloned().unwrap_or_default())
    }

    /// Applies `overrides` without checking their names or types.
    pub fn with(mut self, overrides: &Overrides) -> Self {
        self.0.extend(overrides.0.clone());
        self
    }

    /// Returns the setting `labels`.
    pub(crate) fn labels(&self) -> Result<LabelMethod, Error> {
        let by = self.0.get("labels").map_or(Ok(LabelMethod::default()), LabelMethod::deserialize);
        by.map_err(|_| Error::usage("the setting labels must be oracle or rules".to_owned()))
    }

    /// Deserializes the settings that `T` has fields for.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&Value::Object(self.0.clone()))
            .map_err(|error| Error::usage(format!("a setting is wrong: {error}")))
    }

    /// Deserializes an architecture's configuration and checks its ranges.
    pub fn config<C: gistr_trainable::Config>(&self) -> Result<C, Error> {
        let config: C = self.typed()?;
        config.check().map_err(|error| Error::usage(format!("a setting is out of range: {error}")))?;
        Ok(config)
    }
}
