//! The names under which a symbol is searched for.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::lang::{FilePosition, Source};

/// A name to search for.
#[derive(Clone)]
pub(super) struct Name {
    pub word: String,
    pub only_in: Option<Arc<Source>>,
    pub only_at: Option<Vec<FilePosition>>,
}

/// The macros whose bodies spell one of the symbol's names, under their own names.
#[derive(Default)]
pub(super) struct Macros(pub BTreeMap<String, Wrapper>);

#[derive(Default)]
pub struct Wrapper {
    /// The hits in its body.
    pub hits: Vec<FilePosition>,
    /// Every expansion refers to the symbol, so the server need not be asked.
    pub is_certain: bool,
}

impl Name {
    pub fn everywhere(word: &str) -> Self {
        Self { word: word.to_owned(), only_in: None, only_at: None }
    }

    pub fn only_in(word: &str, source: &Arc<Source>) -> Self {
        Self { only_in: Some(source.clone()), ..Self::everywhere(word) }
    }

    pub fn covers(&self, other: &Self) -> bool {
        let path = |name: &Self| name.only_in.as_ref().map(|source| source.path.clone());
        self.word == other.word && self.only_at.is_none() && (self.only_in.is_none() || path(self) == path(other))
    }
}
