//! Reading one table key by key, so that a bad key costs only itself.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Problem;
use super::document::Document;
use crate::text::clip;

/// Past this many, further unknown keys of a table say nothing new: it is the wrong file.
const MAX_UNKNOWN_KEYS: usize = 20;

/// What reading leaves behind besides the values.
#[derive(Default)]
pub struct Report {
    pub problems: Vec<Problem>,
    /// Each setting that was accepted: its name, its value and its file.
    pub origins: Vec<(String, String, Option<PathBuf>)>,
}

pub struct Section<'a> {
    value: &'a Value,
    /// Absent for options that OpenCode passed from a file that cannot be found.
    document: Option<&'a Document>,
    /// The way to this table in the document.
    keys: Vec<String>,
    /// What comes before a key in a setting's full name.
    prefix: String,
    known: Vec<&'a str>,
    report: &'a mut Report,
}

impl<'a> Section<'a> {
    /// Lets `take` pick its keys from a table, then warns of those that it did not ask for.
    pub fn read<T>(
        value: &'a Value,
        document: Option<&'a Document>,
        keys: Vec<String>,
        prefix: &str,
        report: &'a mut Report,
        take: impl FnOnce(&mut Section) -> T,
    ) -> T {
        let mut section = Self { value, document, keys, prefix: prefix.to_owned(), known: Vec::new(), report };
        let taken = take(&mut section);
        section.check_rest();
        taken
    }

    /// The value of `key`, if it is there and is what `expected` describes.
    pub fn get<T: DeserializeOwned>(&mut self, key: &'a str, expected: &str) -> Option<T> {
        self.get_with(key, expected, Some)
    }

    /// Like [`Self::get`], for a value that `convert` may still refuse.
    pub fn get_with<T: DeserializeOwned, U>(
        &mut self,
        key: &'a str,
        expected: &str,
        convert: impl FnOnce(T) -> Option<U>,
    ) -> Option<U> {
        let value = self.field(key)?;
        let name = format!("{}{key}", self.prefix);
        // JavaScript reads `20.0` as 20, so OpenCode passes the plugin a whole number; a shell must agree.
        let whole = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        let read = T::deserialize(value).ok().or_else(|| T::deserialize(Value::from(whole? as u64)).ok());
        let Some(converted) = read.and_then(convert) else {
            self.wrong_type(Some(key), &format!("`{name}`"), expected, value);
            return None;
        };
        // A server's environment may hold tokens, and people paste `doctor`'s output into bug reports.
        let shown = match (key, value) {
            ("env", Value::Object(variables)) => variables.keys().cloned().collect::<Vec<_>>().join(", "),
            _ => value.to_string(),
        };
        self.report.origins.retain(|(earlier, ..)| *earlier != name);
        self.report.origins.push((name, shown, self.document.map(|document| document.path.clone())));
        Some(converted)
    }

    /// Like [`Self::get_with`], for a key without which its table is of no use.
    pub fn require<T: DeserializeOwned, U>(
        &mut self,
        key: &'a str,
        expected: &str,
        convert: impl FnOnce(T) -> Option<U>,
    ) -> Option<U> {
        if self.field(key).is_none() {
            let message = format!("{}: `{}{key}` is missing, so that table is ignored.", self.place(None), self.prefix);
            self.report.problems.push(Problem::error("SETTING_MISSING", message, format!("Give it, as {expected}.")));
        }
        self.get_with(key, expected, convert)
    }

    /// Reads the table under `key`, if there is one.
    pub fn table<T>(&mut self, key: &'a str, take: impl FnOnce(&mut Section) -> T) -> Option<T> {
        let value = self.field(key)?;
        let keys = self.keys_to(Some(key));
        Some(Section::read(value, self.document, keys, &format!("{}{key}.", self.prefix), self.report, take))
    }

    /// The keys of a table whose keys are the user's own names.
    pub fn names(&self) -> Vec<&'a str> {
        self.value.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
    }

    /// Reports `key`, which is a setting, but not one for this file.
    pub fn refuse(&mut self, key: &'a str, reason: &str, mend: &str) {
        if self.field(key).is_some() {
            let message = format!("{}: `{key}` is ignored here, because {reason}.", self.place(Some(key)));
            self.report.problems.push(Problem::error("SETTING_REFUSED", message, mend));
        }
    }

    /// Lets `key` pass without a warning.
    pub fn allow(&mut self, key: &'a str) {
        self.known.push(key);
    }

    fn field(&mut self, key: &'a str) -> Option<&'a Value> {
        self.allow(key);
        self.value.get(key).filter(|value| !value.is_null())
    }

    fn check_rest(&mut self) {
        if !self.value.is_object() && !self.value.is_null() {
            let subject = match self.prefix.strip_suffix('.') {
                Some(name) => format!("`{name}`"),
                None => "the file".to_owned(),
            };
            self.wrong_type(None, &subject, "a table of keys and values", self.value);
        }
        let known: std::collections::HashSet<_> = self.known.iter().copied().collect();
        for key in self.names().into_iter().filter(|key| !known.contains(key)).take(MAX_UNKNOWN_KEYS) {
            let shown = clip(key, 80);
            let likeness = |known: &str| strsim::jaro_winkler(&known.to_lowercase(), &shown.to_lowercase());
            let nearest = self.known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let message = format!("{}: `{shown}` is not a setting, and is ignored.", self.place(Some(key)));
            let mend = nearest.map_or_else(|| "Remove it.".to_owned(), |key| format!("The nearest one is `{key}`."));
            self.report.problems.push(Problem::warning("UNKNOWN_SETTING", message, mend));
        }
    }

    fn wrong_type(&mut self, key: Option<&str>, subject: &str, expected: &str, value: &Value) {
        let found = clip(&value.to_string(), 80);
        let message = format!("{}: {subject} must be {expected}, but is {found}.", self.place(key));
        self.report.problems.push(Problem::error("WRONG_TYPE", message, "Correct it; until then it is ignored."));
    }

    fn keys_to(&self, key: Option<&str>) -> Vec<String> {
        self.keys.iter().cloned().chain(key.map(str::to_owned)).collect()
    }

    fn place(&self, key: Option<&str>) -> String {
        self.document.map_or_else(|| "The plugin's options".to_owned(), |document| document.place(&self.keys_to(key)))
    }
}
