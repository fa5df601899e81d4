//! The notification by which a server says that it is ready, and the patterns of presets.

use regex::Regex;
use serde::{Deserialize, Deserializer};

/// A notification by which a server says that it has loaded the project. Patterns apply to its parameters as JSON.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub method: String,
    on: Pattern,
    off: Option<Pattern>,
    /// It has loaded, but badly.
    pub trouble: Option<Pattern>,
    /// Seconds for which a server that reports nothing at all is given the benefit of the doubt.
    pub patience: u64,
    /// Some healthy servers never send it.
    #[serde(default)]
    pub optional: bool,
    /// It says `on` after trouble too, which lasts all the same.
    #[serde(default)]
    pub keeps_trouble: bool,
    /// It goes off without the project being loaded again.
    #[serde(default)]
    pub is_routine: bool,
}

/// A regular expression that is compiled at its first use: most commands need none.
#[derive(Debug, Clone)]
pub struct Pattern(String, std::sync::OnceLock<Regex>);

impl Signal {
    /// From a user's settings. `None` if a pattern is not valid.
    pub(super) fn new(method: &str, on: &str, off: Option<&str>) -> Option<Self> {
        let compiled = |source: &str| Some(Pattern(source.to_owned(), Regex::new(source).ok()?.into()));
        let off = off.map_or(Some(None), |off| compiled(off).map(Some))?;
        Some(Self {
            method: method.to_owned(),
            on: compiled(on)?,
            off,
            trouble: None,
            patience: 20,
            optional: false,
            keeps_trouble: false,
            is_routine: false,
        })
    }

    pub(super) fn rule(&self) -> (&str, &str, Option<&str>) {
        (&self.method, &self.on.0, self.off.as_ref().map(|off| &*off.0))
    }

    /// Whether these parameters turn the signal on or off, if they do either.
    pub fn read(&self, params: &str) -> Option<bool> {
        let off = || self.off.as_ref().is_some_and(|off| off.is_match(params)).then_some(false);
        self.on.is_match(params).then_some(true).or_else(off)
    }
}

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.1.get_or_init(|| Regex::new(&self.0).expect("patterns are built in, and a test compiles them"))
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        #[cfg(test)]
        Regex::new(&source).map_err(serde::de::Error::custom)?;
        Ok(Self(source, Default::default()))
    }
}
