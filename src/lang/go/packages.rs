//! What the files of a package share.

use std::ops::Range;
use std::sync::Arc;

use crate::lang::rules::interface::braced_bodies;
use crate::lang::{Codebase, Declared, FilePosition, Interface, Maybe, Scopes, Sight, Source, Types, files_of};
use crate::syntax::words::first_word;
use crate::text::paths::stem_of;

pub const FAMILY: &str = "go";

pub struct Go;

pub fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

/// The name in a file's `package` clause.
pub fn clause_of(source: &Source) -> Option<Range<usize>> {
    let starts = source.text.match_indices("package ").map(|(at, keyword)| at + keyword.len());
    let start = starts.into_iter().find(|at| !source.syntax.is_in_comment(*at))?;
    Some(start..start + first_word(&source.text[start..]).len())
}

impl Scopes for Go {
    fn why_unresolved(&self, hit: &FilePosition, symbol: &FilePosition, codebase: &dyn Codebase) -> Option<String> {
        let nearest = |place: &FilePosition, name: &str| {
            place.path().ancestors().map(|folder| folder.join(name)).find(|file| codebase.has(file))
        };
        let (module, home) = (nearest(hit, "go.mod")?, nearest(symbol, "go.mod")?);
        let is_joined = nearest(hit, "go.work").is_some() || codebase.source(&module).text.contains("=> .");
        (module != home && !is_joined).then(|| {
            format!("{} makes it another module, which no `replace` or go.work joins to this one", module.display())
        })
    }

    fn knows_scopes(&self) -> bool {
        true
    }

    fn folder_is_a_scope(&self) -> bool {
        true
    }

    fn has_keyword_arguments(&self) -> Maybe {
        Maybe::No
    }

    fn keys_are_expressions(&self) -> bool {
        true
    }

    fn may_declare_twice(&self) -> bool {
        false
    }

    fn may_follow_a_dot(&self, hit: &FilePosition, symbol: &Declared) -> Maybe {
        let is_a_package = hit.syntax().qualifier(hit.offset).is_some_and(|name| hit.syntax().imports(name));
        (symbol.qualifies(hit) || is_a_package).into()
    }

    fn is_in_scope(&self, hit: &FilePosition, symbol: &Declared) -> Maybe {
        (hit.path().parent() == symbol.place.path().parent()).into()
    }

    fn blind_files(&self, sight: &Sight, _: &dyn Codebase) -> Vec<Arc<Source>> {
        let is_outside = |hit: &&FilePosition| hit.path().parent() != sight.place.path().parent();
        files_of(sight.hits.iter().filter(is_outside).filter(|hit| !is_exported(hit.word())))
    }

    /// Each program in a folder of scripts is a package `main` of its own.
    fn are_twins(&self, one: &FilePosition, other: &FilePosition, _: &dyn Codebase) -> Maybe {
        let is_a_script = |place: &FilePosition| {
            place.syntax().conditions().any(|span| place.source.text[span.clone()].contains("ignore"))
        };
        let is_one_package = one.path().parent() == other.path().parent()
            && self.package_name(&one.source) == self.package_name(&other.source);
        (is_one_package && !is_a_script(one) && !is_a_script(other) && one.word() != "init").into()
    }

    fn package_name<'s>(&self, source: &'s Source) -> Option<&'s str> {
        clause_of(source).map(|span| &source.text[span])
    }
}

impl Types for Go {
    fn implements_by_methods(&self) -> bool {
        true
    }

    fn implements_bases_too(&self) -> bool {
        true
    }

    fn converts_by_calling(&self) -> bool {
        true
    }

    fn may_be_of_another_build(&self, source: &Source) -> bool {
        stem_of(&source.path).trim_end_matches("_test").contains('_') || source.syntax.conditions().next().is_some()
    }
}

impl Interface for Go {
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        braced_bodies(source)
    }

    fn shares_its_scope(&self, _: &Source, _: &Source) -> bool {
        true
    }

    fn refuses_unused_names(&self) -> bool {
        true
    }
}
