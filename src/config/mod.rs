//! Settings: where they are, what they say, and what is wrong with them.
//!
//! [`Settings::load`] reads the user's own file, the project's `sextant.toml`, the OpenCode plugin's options and
//! `.ext-search.json`. It never fails: whatever is wrong becomes a [`Problem`], and the rest keeps working.

mod above;
mod document;
mod expand;
pub mod folders;
mod go;
mod grammars;
mod java;
mod launch;
mod load;
mod opencode;
mod options;
mod origin;
mod packages;
mod preset;
mod problem;
mod program;
mod python;
#[cfg(test)]
mod schema;
mod secrets;
mod section;
mod settings;
mod signal;
#[cfg(test)]
mod tests;
pub mod trust;

pub use self::folders::{PACKAGE_MANIFESTS, is_installed};
pub use self::grammars::grammars;
pub use above::{may_take, nearest};
pub use document::parse_jsonc;
pub use go::choose_toolchain;
pub use launch::{Caller, Launch, is_significant_to_checkers, variables_to_pass_on};
pub use opencode::{Declaration, declares_plugin, plugin_options, settings_files};
pub use options::{CheckOptions, CheckerSettings, IndexOptions, Readiness, SearchOptions, ServerSettings, TextRules};
pub use origin::{BuildSystem, Origin, named_database};
pub use packages::{Manager, Mend, Packages, Prefix, fingerprint};
pub use preset::{BUILT_IN, Changes, Preset, Quirks, fill_in, within_checkout};
pub use problem::Problem;
pub use secrets::is_secret;
pub use settings::{HOOK_BUDGET, Home, Settings};
pub use signal::Pattern;
