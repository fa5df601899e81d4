//! The language, its classes, and what a module shows to others.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::lang::{FilePosition, Interface, Source, Types};
use crate::syntax::{Kind, Role};
use crate::text::paths::folder_of;

pub const FAMILY: &str = "python";

pub struct Python;

impl Types for Python {
    fn joins_types(&self) -> bool {
        true
    }

    fn has_accessors(&self) -> bool {
        true
    }

    fn fits_by_shape(&self) -> bool {
        true
    }

    fn is_called_implicitly(&self, method: &FilePosition) -> bool {
        method.word().starts_with("__") && method.word().ends_with("__") && method.word() != "__init__"
    }
}

impl Interface for Python {
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        source.syntax.captured("typed_body").filter(|body| shows_nothing(source, body)).cloned().collect()
    }

    fn values_hand_names_on(&self) -> bool {
        true
    }

    fn hands_imports_on(&self) -> bool {
        true
    }
}

/// A body may declare a field or a global name. Without a real one, a protocol's method is abstract. A generator's type
/// is not the one that it states.
fn shows_nothing(source: &Source, body: &Range<usize>) -> bool {
    let (syntax, text) = (&source.syntax, &source.text[body.clone()]);
    let later = &syntax.declarations()[syntax.declarations().partition_point(|own| own.span.start < body.start)..];
    let has_a_field = later.iter().take_while(|own| own.span.start < body.end).any(|own| own.kind == Kind::Field);
    let last = text.lines().last().unwrap_or_default().trim();
    let is_a_stub =
        ["...", "pass"].contains(&last) || last.ends_with("\"\"\"") || last.starts_with("raise NotImplemented");
    !(is_a_stub
        || has_a_field
        || syntax.with_role(body.clone(), Role::Global).next().is_some()
        || text.contains("yield"))
}

/// A module is named by its path without `.py` or `/__init__.py`.
pub fn module_at(path: &Path) -> PathBuf {
    let bare = if crate::lang::codebase::is_of(FAMILY, path) { path.with_extension("") } else { path.to_owned() };
    if bare.ends_with("__init__") { folder_of(path).to_owned() } else { bare }
}
