//! The languages with few rules, in which the server alone says what a name means.

use std::path::PathBuf;

use async_trait::async_trait;

use super::members::head_says;
use super::rules::types::is_overridable;
use super::texts::{doubt_encoded_field, is_comment, read_as_any_language};
use crate::lang::{
    Change, Codebase, Declared, FilePosition, Imports, Moves, Reading, Relocation, Renames, Renaming, Scopes, Strings,
    Types,
};
use crate::note::Note;
use crate::os::files::has_extension;
use crate::syntax::words::{first_word, is_word};
use crate::text::paths::folder_of;

/// Any language without rules of its own.
pub struct Unknown;
pub struct CSharp;
pub struct Dart;
pub struct Lua;

/// Gives a language the defaults of these groups of rules.
macro_rules! knows_nothing_of {
    ($language:ty: $($rules:ident),+) => { $(impl crate::lang::$rules for $language {})+ };
}

knows_nothing_of!(Unknown: Scopes, Types, Imports, Interface, Strings, Renames, Moves);
knows_nothing_of!(Lua: Scopes, Types, Imports, Interface, Strings, Renames, Moves);
knows_nothing_of!(Dart: Types, Interface, Strings, Renames, Moves);
knows_nothing_of!(CSharp: Imports, Interface);

/// The languages whose declarations are only renamed, and whose tests are not known.
macro_rules! only_renames {
    ($($language:ty),+) => { $(knows_nothing_of!($language: Bindings, Declarations, Signatures, Extractions, Suites);)+ };
}

only_renames!(Unknown, Lua, Dart, CSharp, super::java::Java, super::php::Php);

impl Scopes for Dart {
    fn has_implicit_this(&self) -> bool {
        true
    }
}

impl Imports for Dart {
    fn manifests(&self) -> &'static [&'static str] {
        &["pubspec.yaml", "pubspec.lock"]
    }
}

impl Scopes for CSharp {
    fn why_unresolved(&self, hit: &FilePosition, _: &FilePosition, _: &dyn Codebase) -> Option<String> {
        let directives = hit.before().lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        let depth = directives.fold(0_usize, |depth, directive| match first_word(directive.trim_start()) {
            "if" => depth + 1,
            "endif" => depth.saturating_sub(1),
            _ => depth,
        });
        (depth > 0).then(|| "it stands under an `#if`, which this build may leave out".to_owned())
    }

    fn has_implicit_this(&self) -> bool {
        true
    }
}

impl Types for CSharp {
    fn has_overloads(&self) -> bool {
        true
    }

    fn is_virtual(&self, member: &FilePosition) -> bool {
        is_overridable(member) || head_says(member, "override")
    }
}

impl Strings for CSharp {
    fn read(&self, hit: &FilePosition, symbol: &Declared, _: &dyn Codebase) -> Reading {
        let before_path = hit.before().trim_end_matches(|letter| is_word(letter) || letter == '.');
        match is_comment(hit) && before_path.ends_with("cref=\"") {
            true => Reading::Link,
            false => read_as_any_language(hit, symbol),
        }
    }
}

#[async_trait]
impl Renames for CSharp {
    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        doubt_encoded_field(renaming, &["Serialize", "Deserialize"], change);
        Ok(())
    }
}

/// A `using` names a namespace, which a file declares for itself, so it stays right wherever the file lies.
#[async_trait]
impl Moves for CSharp {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        let moving = relocation.moving("csharp");
        let mut projects = if moving.is_empty() { Vec::new() } else { relocation.codebase.files() };
        projects.retain(|path| has_extension(path, &["csproj"]));
        for source in moving {
            let takes_it = |project: &PathBuf| source.path.starts_with(folder_of(project));
            let will_take_it =
                |project: &PathBuf| relocation.moved(&source.path).starts_with(folder_of(&relocation.moved(project)));
            if projects.iter().any(|project| takes_it(project) != will_take_it(project)) {
                relocation.change.doubt(source.at(0), "the file would belong to another project");
            }
        }
        Ok(())
    }
}
