//! Sextant lets a coding agent navigate code by name. The library is its locator: see [`locate`].

mod backend;
mod check;
mod checker;
#[doc(hidden)]
pub mod cli;
mod config;
mod edit;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod hook;
mod host;
mod impact;
mod lang;
pub mod locate;
mod mux;
mod note;
mod os;
mod project;
mod query;
mod route;
mod search;
mod service;
mod syntax;
mod text;
mod wire;
