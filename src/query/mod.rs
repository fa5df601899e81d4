//! Questions by name, and answers that are complete or say why not.
//!
//! [`answer`] takes a [`Question`] and picks a [`Server`]. An `Inquiry` is one question's dealings with one server:
//! it brings the server level with the disk, waits until it is ready, asks, and checks the reply against a text
//! search. Whatever stays in doubt becomes a [`Note`] of the [`Answer`], and notes alone decide its [`Status`].

mod aliases;
mod answer;
mod by_name;
mod calls;
mod census;
mod choose;
mod clock;
mod definition;
mod diagnostics;
mod enrich;
mod fresh;
mod hits;
mod includes;
mod inquiry;
mod meaning;
mod memory;
mod notes;
mod operations;
mod outline;
mod question;
mod ready;
mod render;
mod run;
mod server;
mod source;
mod symbols;
mod target;
mod tsserver;
mod verdict;

pub use answer::{Answer, Item, Note, Status};
pub use choose::Servers;
pub use diagnostics::pull_for_agent;
pub use enrich::{Located, enrich, locate_request};
pub use fresh::report_changes;
pub use question::{Asker, Operation, Question};
pub use run::{Route, answer};
pub use server::{Lease, Server};

use crate::os::threads::lock;

/// A step either gives its value or the note that says why the question ends there.
type Outcome<T> = Result<T, Note>;

/// Takes a line on what a query is waiting for.
pub type Progress<'a> = &'a (dyn Fn(String) + Send + Sync);
