//! What a server says that a name refers to.

use std::sync::Arc;

use crate::lang::FilePosition;
use crate::syntax::Kind;

/// With neither an id nor a definition, the server cannot tell.
#[derive(Debug, Clone, Default)]
pub struct SymbolIdentity {
    /// The server's own names for the symbol. Where it gives them, they alone decide.
    pub ids: Vec<Arc<str>>,
    /// For a constructor or destructor, the id of its class.
    pub class: Option<Arc<str>>,
    /// The constructor that a bracket at the position calls.
    pub constructor: Option<FilePosition>,
    /// Where it is declared or defined, as far as this file shows.
    pub definitions: Vec<FilePosition>,
    /// The one among them that has the body, where the server tells them apart.
    pub body: Option<FilePosition>,
    /// Imports that the server did not follow further.
    pub dead_ends: Vec<FilePosition>,
    /// What the server calls the type or namespace that it belongs to.
    pub owner: Option<Arc<str>>,
    pub is_macro: bool,
    /// What the id shows it to be.
    pub kind: Option<Kind>,
    /// No other function can name it.
    pub is_local: bool,
    /// What the server missed in this file, such as a header, so that it may have guessed.
    pub gap: Option<Arc<str>>,
}

impl SymbolIdentity {
    pub fn is_unknown(&self) -> bool {
        self.ids.is_empty() && self.definitions.is_empty()
    }

    /// Whether the two are one symbol.
    pub fn meets(&self, other: &Self) -> bool {
        match self.ids.is_empty() || other.ids.is_empty() {
            true => self.definitions.iter().any(|own| other.definitions.contains(own)),
            false => self.ids.iter().any(|own| other.ids.contains(own)),
        }
    }

    /// Whether this is a constructor or destructor of the class `other`.
    pub fn constructs(&self, other: &Self) -> bool {
        self.class.as_ref().is_some_and(|class| other.ids.contains(class))
    }

    /// From what `textDocument/definition` gave. A module is defined at its very start, whatever stands there.
    pub fn defined_at(places: impl IntoIterator<Item = FilePosition>) -> Self {
        let is_dead_end =
            |place: &FilePosition| place.offset > 0 && place.syntax().import_around(place.offset).is_some();
        let (dead_ends, definitions) = places.into_iter().partition(is_dead_end);
        Self { definitions, dead_ends, ..Self::default() }
    }
}
