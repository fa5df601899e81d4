//! The names that code takes from the top of its file, and what gives them to it.

use std::ops::Range;
use std::sync::Arc;

use crate::lang::members::code_hits;
use crate::lang::rules::bindings::{Binding, Import, Statement};
use crate::lang::{FilePosition, Source, nearest_declaration};
use crate::syntax::words::{is_name, is_word, split};
use crate::syntax::{Declaration, Kind, Region, Role};

/// Whether no value, module or type stands before a name.
pub fn stands_alone(hit: &FilePosition) -> bool {
    !hit.site().is_member && !hit.before().ends_with("::")
}

/// Whether a place takes its name from outside the function around it.
pub fn is_free(hit: &FilePosition) -> bool {
    let (syntax, language) = (hit.syntax(), hit.language());
    let has = |role| syntax.has_role(hit.offset, role);
    if has(Role::Global) {
        return true;
    }
    let is_a_key = has(Role::Keyword) || has(Role::Label) || (has(Role::Key) && !language.keys_are_expressions());
    // A default value or an initial one is read before its name holds.
    let hides = |local: &Declaration| {
        let is_read_first = local.kind.is_value() && (local.kind == Kind::Parameter || !language.hoists_locals());
        let is_inner = local.local_to.is_some() || local.is_member;
        is_inner && !(is_read_first && local.span.contains(&hit.offset))
    };
    stands_alone(hit)
        && !is_a_key
        && hit.declaration().is_none()
        && nearest_declaration(hit).is_none_or(|nearest| !nearest.declaration().is_some_and(hides))
}

/// The names in the code of a span.
pub fn words_in(source: &Arc<Source>, span: &Range<usize>) -> Vec<FilePosition> {
    let is_keyword = |word: &str| source.syntax.grammar.is_some_and(|grammar| grammar.is_keyword(word));
    let words = split(&source.text[span.clone()]).map(|word| source.at(span.start + word.start));
    let is_code = |word: &FilePosition| source.syntax.region(word.offset) == Region::Code;
    words.filter(|word| is_name(word.word()) && !is_keyword(word.word()) && is_code(word)).collect()
}

/// Where a file uses a name of its top, outside the statements that import it.
pub fn uses(source: &Arc<Source>, name: &str) -> Vec<FilePosition> {
    let statements = source.language().statements(source);
    let is_outside_imports = |hit: &FilePosition| {
        let Some(statement) = statements.iter().find(|statement| statement.span.contains(&hit.offset)) else {
            return true;
        };
        let begins_a_path = hit.after().starts_with("::") && !hit.before().trim_end().ends_with(['{', ',']);
        begins_a_path || statement.bindings.iter().any(|own| own.import.module.is_empty() && own.import.is_of(name))
    };
    let mut hits = code_hits(source, name);
    hits.extend(source.syntax.other_spellings(name).into_iter().map(|at| source.at(at)));
    hits.retain(|hit| is_free(hit) && is_outside_imports(hit));
    hits
}

/// Where a file uses one import. After `import a.b` and `import a.c`, the path says which.
pub fn uses_of(source: &Arc<Source>, statement: &Statement, import: &Import) -> Vec<FilePosition> {
    let mut hits = uses(source, &import.local);
    hits.retain(|hit| statement.scope.contains(&hit.offset));
    if import.name.is_none() && source.language().binds_the_head_of_a_path() {
        let goes_through = |hit: &FilePosition, module: &str| {
            hit.rest().strip_prefix(module).is_some_and(|rest| !rest.starts_with(is_word))
        };
        let mut others = top_imports(source);
        others.retain(|other| other.import.name.is_none() && other.import.local == import.local);
        hits.retain(|hit| {
            goes_through(hit, &import.module) || !others.iter().any(|other| goes_through(hit, &other.import.module))
        });
    }
    hits
}

/// The imports that hold in all of a file.
pub fn top_imports(source: &Source) -> Vec<Binding> {
    let statements = source.language().statements(source).into_iter();
    statements
        .filter(|statement| statement.is_for_whole_file(source))
        .flat_map(|statement| statement.bindings)
        .collect()
}

/// The innermost import that gives a place its name.
pub fn import_at(place: &FilePosition) -> Option<Binding> {
    let mut statements = place.language().statements(&place.source);
    statements.retain(|statement| statement.scope.contains(&place.offset));
    statements.sort_by_key(|statement| statement.scope.len());
    let mut bindings = statements.into_iter().flat_map(|statement| statement.bindings);
    bindings.find(|binding| binding.import.local == place.word() && place.language().gives_its_file(&binding.import))
}

pub fn is_at_top(source: &Source, declaration: &Declaration) -> bool {
    let is_open = |around: &Declaration| around.kind == Kind::Namespace && source.syntax.has_preprocessor();
    declaration.local_to.is_none()
        && !declaration.is_member
        && declaration.kind.is_named()
        && source.syntax.parent(declaration).is_none_or(is_open)
}

/// What a file declares under a name at its top.
pub fn top_declarations(source: &Arc<Source>, name: &str) -> Vec<FilePosition> {
    let all = source.syntax.declarations().iter();
    let named = all.filter(|own| source.syntax.name(own) == name && is_at_top(source, own));
    named.map(|own| source.at(own.name.start)).collect()
}

/// The run of names that ends with the one at a place, such as `shop.till.ring`.
pub fn path_up_to(place: &FilePosition, joint: &str) -> Range<usize> {
    let mut before = place.before();
    while let Some(head) = before.strip_suffix(joint).filter(|head| head.ends_with(is_word)) {
        before = head.trim_end_matches(is_word);
    }
    before.len()..place.offset + place.word().len()
}

/// Whether a place gives its name a new value.
pub fn is_assigned(hit: &FilePosition) -> bool {
    let (before, after) = (hit.before().trim_end(), hit.after().trim_start_matches([' ', '\t']));
    let operator = after.trim_start_matches(['+', '-', '*', '/', '%', '|', '&', '^', '?']);
    let counts = ["++", "--"].iter().any(|step| before.ends_with(step) || after.starts_with(step));
    let is_a_type = before.ends_with([':', '|', '&']) && !hit.site().is_member;
    counts || (operator.starts_with('=') && !operator.starts_with("==") && !operator.starts_with("=>") && !is_a_type)
}

/// Whether a place is an item of a statement that imports or exports.
pub fn is_in_a_binding(place: &FilePosition) -> bool {
    let statements = place.language().statements(&place.source);
    statements.iter().flat_map(|own| &own.bindings).any(|binding| binding.item.contains(&place.offset))
}
