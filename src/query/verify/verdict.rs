//! What a place that spells the name turns out to be.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The symbol, or one that stands for it: a twin, an override, an alias.
    Same,
    Other,
    NotCode,
    Unverified(Cause),
}

/// Why a hit is unverified. Those that are likelier to be references come first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Cause {
    #[error("no server reads this type of file")]
    Embedded,
    #[error("the module is handed on whole, and its default export with it")]
    HandedOn,
    #[error("generic code may construct it")]
    Forwarded,
    #[error("a subclass inherits the constructor here")]
    Inherited,
    #[error("the server's index has no uses of an operator that is declared as a friend")]
    Friend,
    #[error("it may be the member's key")]
    Key,
    #[error("{0}, so the server guesses there")]
    Gap(Arc<str>),
    #[error("it may be a twin or an override, whose base the server cannot resolve")]
    Relative,
    /// As the rules of its language word it.
    #[error("{0}")]
    Build(Arc<str>),
    #[error("an import does not resolve")]
    Import,
    #[error("a build condition leaves the code out")]
    Inactive,
    #[error("it depends on how a macro is expanded")]
    Macro,
    #[error("the server cannot resolve it")]
    Unresolved,
    #[error("the value's type is unknown or generic")]
    Untyped,
    #[error("the time ran out")]
    OutOfTime,
}

/// How many hits there were, and how many got each verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub hits: usize,
    pub same: usize,
    pub other: usize,
    pub not_code: usize,
    pub unverified: usize,
}

impl Tally {
    pub fn add(&mut self, verdict: &Verdict, hits: usize) {
        self.hits += hits;
        *match verdict {
            Verdict::Same => &mut self.same,
            Verdict::Other => &mut self.other,
            Verdict::NotCode => &mut self.not_code,
            Verdict::Unverified(_) => &mut self.unverified,
        } += hits;
    }
}
