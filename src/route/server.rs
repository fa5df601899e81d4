//! One server behind the router, and what it can do.

use globset::GlobBuilder;
use serde_json::Value;

use super::methods::Feature;
use crate::mux::declares;
use crate::text::uri;

pub(super) struct Server {
    pub name: String,
    /// The extensions of its files; none means any file.
    pub extensions: Vec<String>,
    pub phase: Phase,
    pub capabilities: Value,
    pub registrations: Vec<Value>,
    /// It missed a deadline and has not replied since, so it is given less time.
    pub lagging: bool,
    /// The user has been shown that it is being left out.
    pub reported: bool,
    /// Pulled diagnostics went out without its share.
    pub missed_pull: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Starting,
    Ready,
    Failed(String),
}

impl Server {
    pub fn new(name: String) -> Self {
        Self {
            name,
            extensions: Vec::new(),
            phase: Phase::Starting,
            capabilities: Value::Null,
            registrations: Vec::new(),
            lagging: false,
            reported: false,
            missed_pull: false,
        }
    }

    pub fn claims(&self, uri: &str) -> bool {
        uri.rsplit_once('.').is_some_and(|(_, found)| self.extensions.iter().any(|own| own.eq_ignore_ascii_case(found)))
    }

    /// The options of a feature as its `initialize` result gave them.
    pub fn announced(&self, feature: Feature) -> Option<&Value> {
        self.capabilities.pointer(feature.capability).filter(|options| declares(options, feature.option))
    }

    /// The options of each dynamic registration of a feature.
    pub fn registered(&self, feature: Feature) -> impl Iterator<Item = &Value> {
        let entries = self.registrations.iter().filter(move |entry| entry["method"] == feature.method);
        let options = entries.map(|entry| &entry["registerOptions"]);
        options.filter(move |options| feature.option.is_empty() || declares(options, feature.option))
    }

    pub fn offers(&self, feature: Feature) -> impl Iterator<Item = &Value> {
        self.announced(feature).into_iter().chain(self.registered(feature))
    }
}

/// Whether the `documentSelector` of some options, if they have one, takes a document.
/// The language of a document that is not open is unknown, and rules nothing out.
pub(super) fn selects(options: &Value, uri: &str, language: Option<&str>) -> bool {
    let Some(filters) = options["documentSelector"].as_array() else { return true };
    filters.iter().any(|filter| {
        let wanted = filter.as_str().or(filter["language"].as_str()).filter(|wanted| *wanted != "*");
        wanted.zip(language).is_none_or(|(wanted, language)| wanted == language)
            && filter["scheme"].as_str().is_none_or(|scheme| scheme == "*" || uri.split(':').next() == Some(scheme))
            && filter["pattern"].as_str().is_none_or(|pattern| matches_path(pattern, uri))
    })
}

fn matches_path(pattern: &str, uri: &str) -> bool {
    let Ok(glob) = GlobBuilder::new(pattern).build() else { return true };
    glob.compile_matcher().is_match(uri::to_path(uri).unwrap_or_else(|| uri.into()))
}

pub(super) fn lists(list: &Value, wanted: &Value) -> bool {
    list.as_array().is_some_and(|items| items.contains(wanted))
}
