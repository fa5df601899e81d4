//! Where `#include` lines lead. A path may start at any folder that the build names, so each file that ends in it counts.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use super::units::{C, FAMILY, is_unit};
use crate::lang::codebase::is_of;
use crate::lang::{Codebase, Edge, Imports, Maybe, Source};
use crate::os::files::has_extension;
use crate::syntax::{Grammar, lexer};
use crate::text::paths::name_of;
use crate::text::read_source;

/// Files that no unit includes, so that nothing need be searched to learn that.
const PROSE: [&str; 10] = ["md", "rst", "html", "json", "yml", "yaml", "toml", "xml", "cmake", "svg"];

impl Imports for C {
    fn imports(&self, source: &Source, named: &dyn Fn(&str) -> Vec<PathBuf>, _: &dyn Codebase) -> Vec<Edge> {
        let edge = |span: &Option<Range<usize>>| {
            let Some(written) = span.clone().map(|span| &source.text[span]) else { return Edge::Unknown };
            let mut files = named(&name_of(Path::new(written)));
            files.retain(|path| may_mean(written, path));
            if files.is_empty() { Edge::External } else { Edge::Resolved(files) }
        };
        source.syntax.included().iter().map(edge).collect()
    }

    /// A macro may hold the name for another file's `#include`, so any file that quotes it counts.
    fn importers(&self, path: &Path, codebase: &dyn Codebase) -> Option<Vec<PathBuf>> {
        let grammar = Grammar::of(Path::new("a.c"))?;
        let may_include = |other: &PathBuf| grammar.may_be_in(other) || self.reads(other, codebase);
        let quoting = codebase.containing(&name_of(path)).into_iter();
        Some(quoting.filter(|other| self.asks_for(&Source::read(other), path) && may_include(other)).collect())
    }

    fn declares_for_all(&self, _: &Source) -> Maybe {
        Maybe::No
    }

    fn is_forced_on_all(&self, files: &BTreeSet<PathBuf>, settings: &BTreeSet<PathBuf>) -> bool {
        let headers: Vec<String> = files.iter().filter(|path| !is_unit(path)).map(|path| name_of(path)).collect();
        !headers.is_empty() && settings.iter().flat_map(|file| forced_by(file)).any(|name| headers.contains(&name))
    }

    fn asks_for(&self, source: &Source, path: &Path) -> bool {
        let (name, text) = (name_of(path), &source.text);
        let is_whole =
            |at: usize| text[..at].ends_with(['"', '<', '/', '\\']) && text[at + name.len()..].starts_with(['"', '>']);
        text.match_indices(&name).any(|(at, _)| is_whole(at))
    }

    fn reads_as_code(&self, path: &Path, codebase: &dyn Codebase) -> bool {
        !has_extension(path, &PROSE) && lexer::Syntax::of(path).is_none() && is_included(path, codebase)
    }

    fn reads(&self, path: &Path, codebase: &dyn Codebase) -> bool {
        (Grammar::of(path).is_none() || is_of(FAMILY, path)) && is_included(path, codebase)
    }
}

/// Whether an `#include` of the project may mean this file.
pub fn is_included(path: &Path, codebase: &dyn Codebase) -> bool {
    let mut quoting = codebase.containing(&name_of(path)).into_iter().filter(|other| is_of(FAMILY, other));
    quoting.any(|other| codebase.source(&other).syntax.includes().any(|written| may_mean(written, path)))
}

/// Whether an `#include` that is written so may mean a file.
fn may_mean(written: &str, path: &Path) -> bool {
    let mut own = path.components().rev();
    let mut names = Path::new(written).components().rev().take_while(|part| matches!(part, Component::Normal(_)));
    names.all(|name| own.next() == Some(name))
}

/// The names of the files that follow `-include` among the flags in a file, and of those that these include.
fn forced_by(settings: &Path) -> BTreeSet<String> {
    let (text, mut names) = (read_source(settings).unwrap_or_default(), BTreeSet::new());
    let forced = text.split("-include").skip(1).filter_map(|rest| {
        let mut words = rest.split(|letter: char| letter.is_whitespace() || "\",[]=\\".contains(letter));
        words.find(|word| !["", "-Xclang"].contains(word))
    });
    for written in forced.collect::<BTreeSet<_>>() {
        // A precompiled header's is generated, so no search finds it.
        for source in settings.ancestors().skip(1).take(2).map(|folder| Source::read(&folder.join(written))) {
            names.extend(source.syntax.includes().chain([written]).map(|path| name_of(Path::new(path))));
        }
    }
    names
}
