//! The cross-check, and the proof that it gives.
//!
//! A [`ReferenceCheck`] gives every place that spells a symbol's name exactly one [`Verdict`]. The server's list comes
//! first, and nothing takes a result out of it. For each hit that it leaves out, the server says what the name means:
//! `related` decides whether another definition is the symbol all the same, and `lookup` what a clean parse shows of
//! a hit that the server cannot resolve. [`cover`] turns such evidence into a [`Coverage`].

mod aliases;
mod check;
mod hierarchy;
mod lookup;
mod names;
mod providers;
mod related;
mod strings;
mod twins;
mod uses;
mod verdict;
mod visibility;

pub use check::{ReferenceCheck, provider_of};
pub use hierarchy::{Lineage, joined_lineages};
pub use twins::{Twins, stub_stem, whole_identity};
pub use verdict::{Cause, Tally, Verdict};

use crate::backend::{Backend, Outline, Report};
use crate::lang::{FilePosition, Source, SymbolIdentity};
use crate::note::Note;

/// The proof that an answer is complete. Only [`cover`] makes one.
#[derive(Debug, Clone)]
pub struct Coverage {
    _evidence: crate::backend::Attestation,
}

/// What an operation rests on, besides a ready server and one state of the files.
pub enum Evidence<'a> {
    /// Each of these accounts for every hit of its names.
    Checks(&'a [&'a ReferenceCheck<'a>]),
    /// The server knows what the name means, so that its reply about it is no guess.
    Resolved(&'a str, &'a SymbolIdentity),
    /// These are the calls in a body that lead nowhere.
    Calls(&'a str, &'a [(FilePosition, Cause)]),
    Diagnostics(&'a Source, &'a Report),
    Outline(&'a Source, &'a Outline),
    /// Every file that spells the name was parsed, or outlined by the server.
    Declarations,
}

/// The most unverified hits that an answer lists.
pub const MAX_UNVERIFIED: usize = 50;

/// It must come after an operation's last request, since it vouches for all before it.
pub async fn cover(backend: &dyn Backend, evidence: Evidence<'_>) -> Result<Coverage, Vec<Note>> {
    let server = backend.name();
    let gaps = match evidence {
        Evidence::Checks(checks) => {
            let mut gaps: Vec<Note> = checks.iter().flat_map(|check| check.gaps()).collect();
            let unverified: Vec<_> = checks.iter().flat_map(|check| check.unverified()).collect();
            let open = checks.iter().filter(|check| !check.unverified().is_empty());
            let names = std::collections::BTreeSet::from_iter(open.map(|check| &*check.name));
            gaps.extend(note_of(&Vec::from_iter(names).join("`, `"), &unverified));
            gaps
        }
        Evidence::Resolved(name, identity) => {
            identity.is_unknown().then(|| Note::unresolved(server, name)).into_iter().collect()
        }
        Evidence::Calls(name, unverified) => note_of(name, unverified).into_iter().collect(),
        Evidence::Diagnostics(source, report) => {
            report.unchecked.iter().map(|why| Note::unchecked(server, &source.path, why)).collect()
        }
        Evidence::Outline(source, outline) => {
            let is_listed = |it: &crate::syntax::Declaration| {
                (it.kind.is_function() || it.kind.is_type()) && it.kind.is_named() && !it.is_nested
            };
            let is_blind = outline.is_empty() && source.syntax.declarations().iter().any(is_listed);
            is_blind.then(|| Note::empty_outline(server, &source.path)).into_iter().collect()
        }
        Evidence::Declarations => Vec::new(),
    };
    match backend.attest().await {
        Ok(attestation) if gaps.is_empty() => Ok(Coverage { _evidence: attestation }),
        Ok(_) => Err(gaps),
        Err(doubts) => Err(doubts.into_iter().map(Note::from).chain(gaps).collect()),
    }
}

fn note_of(name: &str, unverified: &[(FilePosition, Cause)]) -> Option<Note> {
    let mut causes: Vec<String> = Vec::new();
    for cause in
        unverified.iter().map(|(_, cause)| cause).filter(|cause| **cause != Cause::OutOfTime).map(Cause::to_string)
    {
        causes.extend((causes.len() < 3 && !causes.contains(&cause)).then_some(cause));
    }
    (!unverified.is_empty())
        .then(|| Note::unverified(name, unverified.len(), unverified.len().min(MAX_UNVERIFIED), &causes))
}
