//! What else spells the old path. A build file that does would break the build; anything else is a mention.

use std::ops::Range;
use std::path::Path;

use globset::{Glob, GlobSet};

use super::paths::{folder_of, joined, name_of, relative, stem_of};
use super::{Relocation, is_of};
use crate::backend::{FilePosition, Reply};
use crate::edit::notes;
use crate::syntax::words::is_word;
use crate::syntax::{Grammar, Region};

const BUILD_FILES: &str = "CMakeLists.txt *.cmake Makefile* makefile GNUmakefile Kbuild *.mk *.am *.ac meson.build BUILD \
    *.bazel *.bzl *.gn *.gni *.gyp *.gypi SCons* *.vcxproj *.pro package.json tsconfig*.json jsconfig*.json deno.json* \
    *.config.* Cargo.toml build.rs pyproject.toml setup.py setup.cfg MANIFEST.in";

pub async fn name(relocation: &mut Relocation<'_>) -> Reply<()> {
    let builds = GlobSet::new(BUILD_FILES.split(' ').filter_map(|it| Glob::new(it).ok())).unwrap_or_default();
    for from in relocation.change.moves.clone().into_iter().map(|it| it.from) {
        let stem = Some(stem_of(&from)).filter(|it| !it.is_empty()).unwrap_or(name_of(&from));
        for source in relocation.sources([stem.clone()].into(), |_| true).await? {
            let is_build = builds.is_match(name_of(&source.path));
            for (at, _) in source.text.match_indices(&stem).take_while(|_| !source.text.contains('\0')) {
                let (place, span) = (source.at(at), path_around(&source.text, at..at + stem.len()));
                let is_read = relocation.settled.contains(&source.at(span.start))
                    || relocation.change.touches(&source, span.clone());
                let is_code = Grammar::of(&source.path).is_some() && source.syntax.region(at) == Region::Code;
                if !is_read && let Some(why) = why_imported(&place, &from) {
                    relocation.change.doubt(place, why);
                    continue;
                }
                if is_read || is_code || !names(&place, &source.text[span.start..at], &from, is_build) {
                    continue;
                }
                let moves_along =
                    relocation.is_moving(&source.path) && !source.text[span.clone()].contains(&format!("{stem}/"));
                if source.path.ends_with("compile_commands.json") {
                    relocation.change.remarks.push(notes::regenerate(&source.path));
                    break;
                } else if is_build && !moves_along && !place.line_text().starts_with('#') {
                    relocation.change.doubt(place, "a build file lists the path");
                } else if is_loaded(&source.at(span.start)) {
                    relocation.change.doubt(place, "the compiler reads the file by this path");
                } else {
                    relocation.change.mentions.insert(place);
                }
            }
        }
        let (folder, ending) = (folder_of(&from), from.extension().unwrap_or_default().to_string_lossy());
        let pattern = format!("{}/*.{ending}", name_of(folder));
        if from.is_file() && folder_of(&relocation.moved(&from)) != folder {
            for source in relocation.sources([pattern.clone()].into(), |_| true).await? {
                let listed = source.text.find(&pattern).filter(|_| builds.is_match(name_of(&source.path)));
                listed
                    .into_iter()
                    .for_each(|at| relocation.change.doubt(source.at(at), "a build file lists its folder"));
            }
        }
        // One that git ignores is in no search.
        let database = crate::search::worktree_top(&from)
            .into_iter()
            .flat_map(|top| ["", "build"].map(|it| top.join(it).join("compile_commands.json")));
        let is_unit = relocation.files.iter().any(|path| is_of("c", path));
        let ignored = database.filter(|file| {
            is_unit
                && !relocation.workspace.has(file)
                && relocation.workspace.source(file).text.contains(&name_of(&from))
        });
        relocation.change.remarks.extend(ignored.map(|file| notes::regenerate(&file)).collect::<Vec<_>>());
    }
    Ok(())
}

/// Whether a compiler reads a file by the path that begins at a place.
fn is_loaded(start: &FilePosition) -> bool {
    const HEADS: &str = "include_str!(\" include_bytes!(\" include!(\" __has_include(\" __has_include(<";
    let (before, path) = (start.before(), start.path());
    let holds_c = Grammar::of(path).is_none() && Grammar::of(Path::new("a.c")).is_some_and(|it| it.may_be_in(path));
    let is_included = holds_c && before.trim_end_matches(['"', '<', ' ']).ends_with("include");
    let is_loaded = HEADS.split(' ').chain(["#[path = \"", "go:embed "]).any(|head| before.ends_with(head));
    is_included || is_loaded
}

/// Where a Python module is named in what the imports' own reading leaves out.
fn why_imported(place: &FilePosition, from: &Path) -> Option<&'static str> {
    let grammar =
        Grammar::of(Path::new("a.py")).filter(|_| is_of("python", from) || from.join("__init__.py").is_file())?;
    let line = place.before().rsplit('\n').next().unwrap_or_default();
    match place.syntax().grammar {
        _ if place.word() != stem_of(from) || place.before().ends_with(is_word) => None,
        None => (grammar.may_be_in(place.path()) && ["import ", "from "].iter().any(|it| line.contains(it)))
            .then_some("no server reads this type of file"),
        Some(_) => (place.path() == from.with_file_name("__init__.py") && place.syntax().is_quoted(place.offset))
            .then_some("`__all__` hands the module on by its name"),
    }
}

/// The path or the dotted name that a word is a part of.
fn path_around(text: &str, word: Range<usize>) -> Range<usize> {
    let is_part = |it: char| is_word(it) || "./-@~".contains(it);
    text[..word.start].trim_end_matches(is_part).len()..text.len() - text[word.end..].trim_start_matches(is_part).len()
}

/// Whether the word at `place`, after `head`, may be the path's: by its folder, or by its whole name.
fn names(place: &FilePosition, head: &str, path: &Path, is_build: bool) -> bool {
    let (name, stem) = (name_of(path), stem_of(path));
    let is_whole = |rest: &str| !rest.starts_with(|it: char| is_word(it) || it == '-');
    let has_name = place.rest().strip_prefix(&name).is_some_and(is_whole);
    let after = &place.rest()[stem.len().min(place.rest().len())..];
    let has_ending = after.strip_prefix('.').is_some_and(|it| it.starts_with(is_word));
    if !is_whole(after) || !(head.is_empty() || head.ends_with(['/', '.'])) {
        return false;
    }
    let folder = name_of(folder_of(path));
    let is_dotted =
        head.strip_suffix('.').is_some_and(|it| it.ends_with(&folder)) && (path.is_dir() || is_of("python", path));
    let last = head.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_placed = match last {
        "" | "." | ".." => joined(folder_of(place.path()), head) == folder_of(path) || (head.is_empty() && !is_build),
        // A variable may stand for any folder.
        _ => last == folder || last.contains('$'),
    };
    let is_after_variable = head == "/" && place.before().trim_end_matches('/').ends_with(['}', ')']);
    match path.is_dir() {
        true => {
            is_dotted
                || ((is_placed || is_after_variable)
                    && (after.starts_with('/')
                        || !head.is_empty()
                        || (is_build
                            && relative(folder_of(place.path()), path) == name
                            && !has_ending
                            && place.before().ends_with(['(', ' ', '=']))))
        }
        // A makefile names a source by its object.
        false => {
            is_dotted
                || ((is_placed || is_after_variable)
                    && (has_name || (!head.is_empty() && !has_ending) || (is_build && after.starts_with(".o"))))
        }
    }
}
