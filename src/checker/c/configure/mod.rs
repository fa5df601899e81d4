//! Configuring a project's build scripts privately, to learn its units and their flags.
//!
//! [`Scripts`] is a build like any other: it runs in a mirror of one state of the files, and its verdict is kept by
//! what it read. That verdict names a [`Configuration`]. A check compares those of its two sides, and the [`Publisher`]
//! writes the present one as the database of a language server. Each `system` has a file.

mod cmake;
mod cmake_cache;
mod cmake_facts;
mod cmake_tests;
mod configuration;
mod meson;
mod publisher;
mod scripts;
mod strays;
mod system;

pub use self::configuration::Configuration;
pub use self::publisher::{Publisher, cause, configure};
pub use self::scripts::Scripts;
