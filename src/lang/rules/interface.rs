//! What other files can rely on in a file. A check learns from this which names a change may have altered.

use std::ops::Range;

use crate::lang::Source;
use crate::syntax::Declaration;

pub trait Interface {
    /// The bodies of functions from which no type follows.
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        source.syntax.captured("typed_body").cloned().collect()
    }

    /// Whether a new name at the top of this file can clash with another file's.
    fn shares_its_scope(&self, _old: &Source, _now: &Source) -> bool {
        false
    }

    /// Whether an edit may bring errors into bodies that spell no changed name, and that a compiler looks for last.
    fn changes_ownership(&self, _old: &Source, _now: &Source) -> bool {
        false
    }

    /// Whether importers may have names of their own for what a module exports.
    fn has_nameless_exports(&self) -> bool {
        false
    }

    /// The head and the body of what a module exports without giving it a name.
    fn nameless_export(&self, _: &Source) -> Option<[Range<usize>; 2]> {
        None
    }

    /// Whether a value at the top of a module hands on the names in it.
    fn values_hand_names_on(&self) -> bool {
        false
    }

    /// Whether other files can take any name that a file imports from that file.
    fn hands_imports_on(&self) -> bool {
        false
    }

    /// Whether code that is built later, and apart, may see a declaration with these words.
    fn is_seen_downstream(&self, _words: &str) -> bool {
        true
    }

    /// Whether its compiler refuses a name that nothing uses.
    fn refuses_unused_names(&self) -> bool {
        false
    }
}

/// For a language in which a function states its type, unless it says otherwise.
pub fn braced_bodies(source: &Source) -> Vec<Range<usize>> {
    let body = |function: &Declaration| {
        let head = &source.text[function.span.start..function.name.end];
        let rest = &source.text[function.name.end..function.span.end];
        let is_deduced = ["auto", "constexpr", "template", "const fn"].iter().any(|word| head.contains(word));
        let opening = rest.find('{').filter(|_| rest.contains(')') && !is_deduced)?;
        Some(function.name.end + opening..function.span.end)
    };
    let has_one = |own: &&Declaration| own.kind.is_function() && own.has_body && own.name.end <= own.span.end;
    source.syntax.declarations().iter().filter(has_one).filter_map(body).collect()
}
