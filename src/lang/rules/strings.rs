//! What a symbol's name means in a string, a comment or a file of settings, where no compiler judges it.

use std::path::Path;

use crate::lang::Reading;
use crate::lang::texts::is_settings;
use crate::lang::{Codebase, Declared, FilePosition, Maybe, texts};

pub trait Strings {
    /// Whether a file that is no code may name the language's symbols to a program.
    fn may_be_named_in(&self, path: &Path) -> bool {
        is_settings(path)
    }

    fn read(&self, hit: &FilePosition, symbol: &Declared, _: &dyn Codebase) -> Reading {
        texts::read_as_any_language(hit, symbol)
    }

    /// The places that a framework ties to the symbol and no server does, in any spelling. Each has whether it is that one.
    fn implied_uses(&self, _: &Declared, _: &dyn Codebase) -> Vec<(FilePosition, Maybe)> {
        Vec::new()
    }

    /// Whether a string that may be the name cannot reach the symbol all the same. Only a write asks, so it may be slow.
    fn is_out_of_reach(&self, _hit: &FilePosition, _: &Declared, _: &dyn Codebase) -> bool {
        false
    }

    /// Whether an error that a rename brings at this string shows it to be a key of the renamed member.
    fn may_be_a_typed_key(&self, _: &FilePosition) -> bool {
        false
    }
}
