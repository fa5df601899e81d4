//! What Go's tools and libraries call by themselves, and what leaves a module.

use super::packages::{Go, is_exported};
use crate::lang::members::preamble;
use crate::lang::tree::{nodes_around, text_of};
use crate::lang::{Codebase, Declarations, FilePosition, ImplicitUse, Scopes};
use crate::syntax::Kind;
use crate::text::paths::name_of;

/// The standard library asks at run time whether a value has one of these.
const ASKED_FOR: &str = "String GoString Format Error Unwrap Is As Scan Value Len Less Swap Timeout Temporary WriteTo ReadFrom \
    WriteString Flush Close ServeHTTP LogValue";

impl Declarations for Go {
    fn is_refactored(&self) -> bool {
        true
    }

    fn implicit_use(&self, place: &FilePosition, _: &dyn Codebase) -> Option<ImplicitUse> {
        let (own, name) = (place.declaration()?, place.word());
        let is_a_test = name_of(place.path()).ends_with("_test.go")
            && super::suites::STARTS.iter().any(|start| name.starts_with(start));
        let is_asked_for = ASKED_FOR.split_whitespace().any(|own| own == name) || name.contains("arshal");
        let counts = |node: tree_sitter::Node| {
            node.kind() == "const_declaration" && text_of(&place.source, node).contains("iota")
        };
        Some(match own.kind {
            Kind::Function if ["main", "init"].contains(&name) => ImplicitUse::Certain("Go itself calls it"),
            Kind::Function if is_a_test => ImplicitUse::Certain("`go test` looks for it"),
            _ if ["//export ", "//go:linkname"].iter().any(|line| preamble(&place.source, own).contains(line)) => {
                ImplicitUse::Certain("the linker looks for it")
            }
            Kind::Method if is_asked_for => ImplicitUse::Certain("the standard library asks a value for this method"),
            Kind::Constant if nodes_around(place).any(counts) => {
                ImplicitUse::Possible("the constants after it count on from it")
            }
            _ => return None,
        })
    }

    fn is_public(&self, place: &FilePosition, _: &[FilePosition], _: &dyn Codebase) -> bool {
        is_exported(place.word())
            && self.package_name(&place.source) != Some("main")
            && !place.path().iter().any(|name| name == "internal")
            && !name_of(place.path()).ends_with("_test.go")
    }
}
