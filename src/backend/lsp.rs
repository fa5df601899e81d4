//! Requests and their replies, as types. Each type takes every shape that LSP allows for its request.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use lsp_types::Range;
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor, value};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::ServerSession;
use crate::lang::{FilePosition, Source};
use crate::locate::{Symbol, spellings};
use crate::mux::{State, View};
use crate::note::{Fault, Reply};
use crate::text::{Encoding, LineEnds, clip};
use crate::wire::{Message, code};

/// The pause before a request is repeated that the server could not answer yet.
const REPEAT_AFTER: Duration = Duration::from_millis(50);
const INTERNAL_ERROR: i64 = -32603;
const MAX_HOVER_CHARACTERS: usize = 6000;
/// LSP's symbol kinds, from 1.
const KINDS: &str = "file module namespace package class method property field constructor enum interface function \
    variable constant string number boolean array object key null enumMember struct event operator typeParameter";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Definition,
    TypeDefinition,
    Implementation,
    References,
    Hover,
    CallHierarchy,
    Outline,
    Symbols,
}

/// A symbol in a server's list.
#[derive(Debug, Clone)]
pub struct NamedPosition {
    pub position: FilePosition,
    /// As the server writes it.
    pub label: String,
    pub kind: &'static str,
    /// The names on the way to it, its own last.
    pub path: Vec<String>,
}

/// A location, a location link, a symbol or an item of a hierarchy.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Located {
    #[serde(alias = "targetUri")]
    pub uri: Option<String>,
    pub range: Option<Range>,
    #[serde(alias = "targetSelectionRange")]
    pub selection_range: Option<Range>,
    pub location: Option<Box<Located>>,
    pub name: Option<String>,
    pub kind: Option<usize>,
    pub container_name: Option<String>,
    pub children: Option<Vec<Located>>,
}

/// A list, one item alone, or `null`.
pub(super) struct Many<T = Located>(pub Vec<T>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IncomingCall {
    from: Located,
    from_ranges: Vec<Range>,
}

#[derive(Deserialize)]
struct Hover {
    contents: Option<lsp_types::HoverContents>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    code: i64,
    message: String,
}

impl Feature {
    pub fn method(self) -> &'static str {
        match self {
            Self::Definition => "textDocument/definition",
            Self::TypeDefinition => "textDocument/typeDefinition",
            Self::Implementation => "textDocument/implementation",
            Self::References => "textDocument/references",
            Self::Hover => "textDocument/hover",
            Self::CallHierarchy => "textDocument/prepareCallHierarchy",
            Self::Outline => "textDocument/documentSymbol",
            Self::Symbols => "workspace/symbol",
        }
    }
}

impl ServerSession<'_> {
    pub(super) async fn ask<T: DeserializeOwned>(&self, method: &str, params: Value) -> Reply<T> {
        self.ask_in(self.view, method, params).await
    }

    #[tracing::instrument(level = "trace", skip(self, view, params))]
    pub(super) async fn ask_in<T: DeserializeOwned>(&self, view: View, method: &str, params: Value) -> Reply<T> {
        let server = || self.server.name().to_owned();
        let asking = async {
            loop {
                let reply = self.server.ask(view, method, params.clone()).await;
                let reply = reply.ok_or_else(|| Fault::Unavailable(format!("{} was ended", server())))?;
                let failure = match result_of(&reply) {
                    Ok(result) => {
                        self.server.memory().process.internal_errors.remove(method);
                        return Ok(result);
                    }
                    Err(failure) => failure,
                };
                if let State::Failed(why) = self.server.mux().state() {
                    return Err(Fault::Unavailable(why.clone()));
                }
                match failure.code {
                    code::CONTENT_MODIFIED | code::SERVER_CANCELLED | code::CANCELLED => {}
                    code::METHOD_NOT_FOUND => return Err(Fault::Unsupported { server: server(), what: method.into() }),
                    code => {
                        if code == INTERNAL_ERROR {
                            let memory = &mut self.server.memory();
                            let errors = memory.process.internal_errors.entry(method.to_owned()).or_default();
                            *errors += 1;
                            self.internal_errors.store(*errors, Ordering::Relaxed);
                        }
                        return Err(self.refusal(method, &failure.message));
                    }
                }
                tokio::time::sleep(REPEAT_AFTER).await;
            }
        };
        let reply = self.clock.within(asking).await;
        reply.unwrap_or_else(|| Err(self.clock.ran_out(&format!("waiting for {} to answer {method}", server()))))
    }

    pub(super) fn refusal(&self, method: &str, why: &str) -> Fault {
        Fault::Refused { server: self.server.name().to_owned(), method: method.to_owned(), why: why.to_owned() }
    }

    pub(super) fn can(&self, feature: Feature) -> bool {
        self.server.mux().supports(feature.method())
    }

    /// How the server counts columns and lines.
    pub(super) fn counting(&self) -> (Encoding, LineEnds) {
        (self.server.mux().encoding(), self.server.launch.preset.line_ends)
    }

    /// The parameters of a request about a position.
    pub(super) fn at(&self, position: &FilePosition) -> Value {
        let (encoding, ends) = self.counting();
        let position_sent = position.position((encoding, self.quirks().line_ends_of_requests().unwrap_or(ends)));
        json!({"textDocument": {"uri": position.source.key}, "position": position_sent})
    }

    /// `None` also in a file that is gone, which a server may remember.
    pub(super) fn position_of(&self, located: &Located) -> Option<FilePosition> {
        let located = located.location.as_deref().unwrap_or(located);
        let start = located.selection_range.or(located.range)?.start;
        self.position_in(&self.workspace.source_of(located.uri.as_ref()?), start)
    }

    pub(super) fn position_in(&self, source: &Arc<Source>, position: lsp_types::Position) -> Option<FilePosition> {
        (!source.is_gone()).then(|| source.name_at(position, self.counting()))
    }

    /// The position in a client's own result, if it is a location.
    pub fn position_in_result(&self, value: &Value) -> Option<FilePosition> {
        let has_place = ["uri", "targetUri"].iter().any(|key| value[key].is_string());
        self.position_of(&Located::deserialize(value).ok().filter(|_| has_place)?)
    }

    /// A position as the server counts it.
    pub fn lsp_position(&self, position: &FilePosition) -> Value {
        self.at(position)["position"].take()
    }

    /// The locations that a request about a position gives, each once and in order.
    pub(super) async fn locations(&self, feature: Feature, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        let found = self.located_freshly(feature.method(), self.at(position)).await?;
        let mut positions: Vec<FilePosition> = found.into_iter().map(|(position, _)| position).collect();
        positions.sort();
        positions.dedup();
        Ok(positions)
    }

    pub(super) async fn located(&self, method: &str, params: Value) -> Reply<Vec<(FilePosition, Located)>> {
        let Many(all): Many = self.ask(method, params).await?;
        Ok(all.into_iter().filter_map(|located| Some((self.position_of(&located)?, located))).collect())
    }

    pub(super) async fn named(&self, method: &str, params: Value) -> Reply<Vec<NamedPosition>> {
        let name = |(position, symbol): (FilePosition, Located)| {
            let label = symbol.name.unwrap_or_default();
            let own = Some(names_in(&label)).filter(|names| !names.is_empty()).unwrap_or(vec![label.clone()]);
            let containers = symbol.container_name.unwrap_or_default();
            let path = containers.split("::").flat_map(names_in).chain(own).collect();
            // Some servers point at the start of a declaration, not at its name.
            let head = &position.rest()[..position.rest().floor_char_boundary(1000)];
            let name =
                spellings(head, &bare_name(&label)).first().map(|it| position.source.at(position.offset + it.start));
            NamedPosition { position: name.unwrap_or(position), label, kind: kind_name(symbol.kind), path }
        };
        Ok(self.located_freshly(method, params).await?.into_iter().map(name).collect())
    }

    pub(super) async fn incoming_calls(&self, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        // An item goes back to the server as it came.
        let Many(items): Many<Value> = self.ask(Feature::CallHierarchy.method(), self.at(position)).await?;
        let mut sites = Vec::new();
        for item in items {
            let Many(calls): Many<IncomingCall> =
                self.ask("callHierarchy/incomingCalls", json!({"item": item})).await?;
            for IncomingCall { from, from_ranges } in calls {
                let Some(caller) = self.position_of(&from) else { continue };
                sites.extend(from_ranges.iter().filter_map(|range| self.position_in(&caller.source, range.start)));
            }
        }
        Ok(sites)
    }

    pub(super) async fn ask_hover(&self, position: &FilePosition) -> Reply<Option<String>> {
        use lsp_types::{HoverContents, MarkedString};
        let text = |marked| match marked {
            MarkedString::String(text) => text,
            MarkedString::LanguageString(code) => code.value,
        };
        let hover: Option<Hover> = self.ask(Feature::Hover.method(), self.at(position)).await?;
        let parts = match hover.and_then(|hover| hover.contents) {
            None => Vec::new(),
            Some(HoverContents::Scalar(marked)) => vec![text(marked)],
            Some(HoverContents::Array(all)) => all.into_iter().map(text).collect(),
            Some(HoverContents::Markup(markup)) => vec![markup.value],
        };
        let lines = parts.iter().flat_map(|part| part.lines()).map(str::trim_end);
        let lines: Vec<&str> = lines.filter(|line| !line.is_empty() && *line != "---").collect();
        Ok((!lines.is_empty()).then(|| clip(&lines.join("\n"), MAX_HOVER_CHARACTERS)))
    }
}

fn result_of<T: DeserializeOwned>(reply: &Message) -> Result<T, Failure> {
    if let Some(result) = reply.get(&["result"]).filter(|_| !reply.is_error()) {
        return Ok(result);
    }
    let result = reply.outcome().map_err(|error| Failure::deserialize(error).unwrap_or_default())?;
    T::deserialize(result).map_err(|error| Failure { code: 0, message: format!("its reply is malformed: {error}") })
}

pub(super) fn kind_name(kind: Option<usize>) -> &'static str {
    kind.and_then(|kind| KINDS.split(' ').nth(kind.checked_sub(1)?)).unwrap_or("symbol")
}

/// The names in a server's label, outermost first.
pub(super) fn names_in(label: &str) -> Vec<String> {
    // Rust's `impl Trait for Type` belongs to the type.
    let label = label.rsplit_once(" for ").map_or(label, |(_, owner)| owner);
    Symbol::parse(label).map(|symbol| symbol.qualifiers.into_iter().chain([symbol.name]).collect()).unwrap_or_default()
}

pub fn bare_name(label: &str) -> String {
    names_in(label).pop().unwrap_or_else(|| label.to_owned())
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Shapes<T>(std::marker::PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Shapes<T> {
            type Value = Vec<T>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a list, an object or null")
            }

            fn visit_unit<E>(self) -> Result<Vec<T>, E> {
                Ok(Vec::new())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(items))
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(value::MapAccessDeserializer::new(fields))?])
            }
        }
        deserializer.deserialize_any(Shapes(std::marker::PhantomData)).map(Self)
    }
}
