//! Where a `$` stands before a name in some places and not in others, the user may write it or leave it out.

use std::sync::Arc;

use super::Candidate;
use crate::lang::Source;
use crate::locate::{Symbol, spellings};

/// The symbol with or without its `$`, where the fragment or the file has only that spelling for it.
pub(super) fn as_spelt(source: &Arc<Source>, symbol: &str, fragment: &str) -> Option<String> {
    let given = Symbol::parse(symbol).filter(|given| source.syntax.has_sigils() && !given.is_call)?;
    let other = given.name.strip_prefix('$').map_or_else(|| format!("${}", given.name), str::to_owned);
    let is_declared = |name: &str| {
        let declared = spellings(&source.text, name)
            .into_iter()
            .filter_map(|span| Candidate::declared_at(&source.at(span.start + usize::from(name.starts_with('$')))));
        declared.filter(|candidate| !candidate.is_local).any(|candidate| candidate.is_qualified_by(&given.qualifiers))
    };
    let rank = |name: &str| {
        let is_in = |text: &str| !spellings(text, name).is_empty();
        (is_in(fragment), fragment.trim().is_empty() && is_declared(name), is_in(&source.text))
    };
    // `$total` is never the method `total`.
    let is_better = match given.name.starts_with('$') {
        true => rank(&other) > rank(&given.name) && !is_declared(&other),
        false => rank(&other) > rank(&given.name),
    };
    is_better.then(|| [given.qualifiers, vec![other]].concat().join("::"))
}
