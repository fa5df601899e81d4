//! The paths in a compiler's command.

use std::path::{Path, PathBuf};

use super::database::Entry;
use crate::syntax::Grammar;
use crate::text::uri::real_path;

/// Flags that name a folder, in the same word or the next.
const FOLDER_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
/// Flags that name a file in the next word.
const FILE_FLAGS: [&str; 2] = ["-include", "-imacros"];

/// What a command does with a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Searches,
    /// It reads the file before the unit's first line.
    Includes,
    Reads,
}

impl Entry {
    /// The same command for another folder to run in. Each path is made absolute, and gives way to those of `map`.
    pub fn with_paths(&self, directory: &Path, map: impl Fn(Role, PathBuf) -> Vec<PathBuf>) -> Self {
        let mapped = |role: Role, word: &str| {
            let paths = map(role, real_path(&self.directory.join(word)));
            paths.into_iter().map(|path| path.to_string_lossy().into_owned())
        };
        let (mut arguments, mut words) = (Vec::new(), self.arguments.iter().map(String::as_str).peekable());
        while let Some(word) = words.next() {
            let word = if word == "-Xclang" { words.next_if(|next| *next == "-include").unwrap_or(word) } else { word };
            if FILE_FLAGS.contains(&word) {
                let name = words.find(|next| *next != "-Xclang").unwrap_or_default();
                // Any other name is looked for like that of an `#include`.
                let is_a_path = Path::new(name).is_absolute() || self.directory.join(name).exists();
                let names = if is_a_path { mapped(Role::Includes, name).collect() } else { vec![name.to_owned()] };
                arguments.extend(names.into_iter().flat_map(|name| [word.to_owned(), name]));
            } else if let Some((flag, rest)) = folder_flag(word) {
                let name = if rest.is_empty() { words.next().unwrap_or_default() } else { rest };
                arguments.extend(mapped(Role::Searches, name).map(|folder| format!("{flag}{folder}")));
            } else if let Some(name) = word.strip_prefix('@') {
                arguments.extend(mapped(Role::Reads, name).map(|file| format!("@{file}")));
            } else if !word.starts_with('-') && real_path(&self.directory.join(word)) == self.file {
                arguments.extend(mapped(Role::Reads, word));
            } else {
                arguments.push(word.to_owned());
            }
        }
        let file = map(Role::Reads, self.file.clone()).pop().unwrap_or_else(|| self.file.clone());
        Self { file, directory: directory.to_owned(), arguments, ..self.clone() }
    }
}

fn folder_flag(word: &str) -> Option<(&'static str, &str)> {
    let (flag, rest) = FOLDER_FLAGS.iter().find_map(|flag| Some((*flag, word.strip_prefix(flag)?)))?;
    (!rest.starts_with(['-', '=', '$'])).then_some((flag, rest))
}

pub fn is_c(path: &Path) -> bool {
    Grammar::of(path).is_some_and(|grammar| grammar.family() == "c")
}
