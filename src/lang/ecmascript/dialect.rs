//! The language, its types, and what a module shows to others.

use std::ops::Range;

use crate::lang::tree::top_nodes;
use crate::lang::{FilePosition, Interface, Source, Types};
use crate::locate::spellings;
use crate::syntax::Grammar;

pub const FAMILY: &str = "ecmascript";
/// How a member is looked up by a name that is put together.
pub const LOOKUPS: [&str; 4] = ["[`", "[\"", "['", "this["];

pub struct EcmaScript {
    pub is_typed: bool,
}

impl Types for EcmaScript {
    fn joins_types(&self) -> bool {
        true
    }

    fn implements_bases_too(&self) -> bool {
        true
    }

    fn fits_by_shape(&self) -> bool {
        true
    }

    fn has_accessors(&self) -> bool {
        true
    }

    fn is_derived_at(&self, reference: &FilePosition) -> bool {
        !self.is_typed && links_prototypes(crate::lang::texts::line_before(reference))
    }

    /// One line ties the two owners together, and one of the members is set on a prototype.
    fn are_tied_at_run_time(&self, one: &FilePosition, other: &FilePosition) -> bool {
        if ![one, other].iter().any(|member| member.before().ends_with(".prototype.")) {
            return false;
        }
        let (Some(first), Some(second)) = (owner_name(one), owner_name(other)) else { return false };
        let ties = |line: &str| {
            (links_prototypes(line) || line.contains(" extends "))
                && [first, second].iter().all(|name| !spellings(line, name).is_empty())
        };
        first != second && [one, other].iter().any(|member| member.source.text.lines().any(ties))
    }
}

impl Interface for EcmaScript {
    fn shares_its_scope(&self, old: &Source, now: &Source) -> bool {
        old.exists && !now.text.lines().any(|line| line.starts_with("import ") || line.starts_with("export "))
    }

    fn has_nameless_exports(&self) -> bool {
        true
    }

    fn nameless_export(&self, source: &Source) -> Option<[Range<usize>; 2]> {
        let mut exports = top_nodes(source).into_iter().filter(|node| node.kind() == "export_statement");
        let (export, value) = exports.find_map(|export| Some((export, export.child_by_field_name("value")?)))?;
        let body = value.child_by_field_name("body").unwrap_or(value).start_byte();
        (value.kind() != "identifier").then(|| [export.start_byte()..body, body..export.end_byte()])
    }

    fn values_hand_names_on(&self) -> bool {
        true
    }
}

pub fn is_code(path: &std::path::Path) -> bool {
    crate::lang::codebase::is_of(FAMILY, path) && !Grammar::of(path).is_some_and(Grammar::is_markup)
}

/// Whether files that do not import it can use what it declares.
pub fn is_ambient(source: &Source) -> bool {
    let is_component = source.syntax.grammar.is_some_and(Grammar::is_markup);
    source.syntax.has_any("ambient") || !(is_component || source.syntax.has_any("modular"))
}

fn owner_name(member: &FilePosition) -> Option<&str> {
    member.syntax().path_to(member.declaration()?).into_iter().rev().nth(1)
}

/// Whether a line makes one prototype derive from another.
fn links_prototypes(line: &str) -> bool {
    ["Object.create(", "inherits(", "setPrototypeOf("].iter().any(|call| line.contains(call))
}
