//! Changing several files as one, at no cost to anyone else's work.
//!
//! A [`Write`] is new contents and moves. Its `journal`, in the user's state folder, holds its `record` and both versions
//! of each file. Each new version is staged in a scratch folder and then `swap`ped with the file, so what stood there is
//! looked at and never destroyed. After a kill, `recovery` takes a `survey` of the project, undoes what it can show to be
//! its own, and otherwise leaves a `notice`. To take a finished write back, make one with the versions and moves reversed.

mod format1;
mod git;
mod journal;
mod notice;
mod project;
mod record;
mod recovery;
mod survey;
mod swap;
#[cfg(test)]
mod tests;
mod transaction;

pub use self::notice::Notice;
pub use self::recovery::recover;
pub use self::transaction::{Failure, Rewrite, Write};
