//! Lays the file, the variables and the flags over the defaults.
//!
//! The general config crates split a variable's name at separators, which cannot tell
//! RIMBA_CHAIN_URL from a key of `[chain]`. Here each known key looks up its own variable.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, anyhow};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const DEFAULTS: &str = include_str!("../../rimba.toml");

/// The variables that are read elsewhere.
const OTHER_VARIABLES: [&str; 8] = [
    "RIMBA_WEBHOOK_SECRET",
    "RIMBA_WEBHOOK_URL",
    "RIMBA_CHAIN_HEADER",
    "RIMBA_CONFIG",
    "RIMBA_SERVER",
    "RIMBA_API_KEY",
    "RIMBA_API_KEYS",
    "RIMBA_REDIS_PASSWORD",
];

#[derive(Default)]
pub struct Sources {
    /// The file's name and text.
    pub file: Option<(String, String)>,
    pub variables: BTreeMap<String, String>,
    /// Top-level keys and their values.
    pub flags: Vec<(&'static str, String)>,
}

impl Sources {
    pub fn from_env(file: Option<&Path>, flags: Vec<(&'static str, String)>) -> anyhow::Result<Self> {
        let read = |path: &Path| {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("the config {} cannot be read", path.display()))?;
            anyhow::Ok((path.display().to_string(), text))
        };
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok(Self {
            file: file.map(read).transpose()?,
            variables: variables.filter(|(name, _)| name.starts_with("RIMBA_")).collect(),
            flags,
        })
    }

    /// The `RIMBA_*` variables that set nothing. They are no error, since Kubernetes adds its own
    /// for every Service with such a name.
    pub fn unknown_variables(&self, config: &super::Config) -> Vec<String> {
        let mut unknown = self.variables.clone();
        let mut defaults: Table = DEFAULTS.parse().unwrap_or_default();
        _ = set_variables(&mut defaults, "RIMBA", &mut unknown);
        config.chain.key_variables().for_each(|name| drop(unknown.remove(name)));
        unknown.into_keys().filter(|name| !OTHER_VARIABLES.contains(&name.as_str())).collect()
    }
}

pub(super) fn merge<T: DeserializeOwned>(sources: &Sources) -> anyhow::Result<T> {
    let mut table: Table = DEFAULTS.parse()?;
    if let Some((name, text)) = &sources.file {
        let file = text.parse().map_err(|error: toml::de::Error| {
            // The parser's own report quotes the line, which may hold a password.
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("{name} is not valid TOML at line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        overlay(&mut table, file);
    }
    set_variables(&mut table, "RIMBA", &mut sources.variables.clone())?;
    table.extend(sources.flags.iter().map(|(key, value)| ((*key).to_owned(), Value::from(value.as_str()))));
    serde_path_to_error::deserialize(table)
        .map_err(|error| anyhow!("config key {}: {}", error.path(), error.inner().message()))
}

fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => overlay(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Takes each key's variable out of `variables`, reading it as the type that the key has.
fn set_variables(table: &mut Table, prefix: &str, variables: &mut BTreeMap<String, String>) -> anyhow::Result<()> {
    for (key, value) in table {
        let name = format!("{prefix}_{}", key.to_ascii_uppercase());
        if let Value::Table(section) = value {
            set_variables(section, &name, variables)?;
        } else if let Some(text) = variables.remove(&name) {
            *value = match value {
                Value::String(_) => text.into(),
                Value::Array(_) if !text.starts_with('[') => {
                    text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>().into()
                }
                _ => text
                    .trim()
                    .parse()
                    .map_err(|_| anyhow!("the variable {name} is not a valid {}", value.type_str()))?,
            };
        }
    }
    Ok(())
}
