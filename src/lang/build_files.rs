//! What spells the old path of a move, outside imports. A plain path in a build file is mended, any other there is a
//! doubt, and the rest are mentions.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};

use super::texts::{is_comment, line_before};
use crate::lang::{FilePosition, Move, Relocation};
use crate::note::{Code, Note};
use crate::syntax::words::{first_word, is_word};
use crate::syntax::{Grammar, Region};
use crate::text::paths::{folder_of, joined, name_of, relative, stem_of};

const BUILD_FILES: &str = "CMakeLists.txt *.cmake Makefile* makefile GNUmakefile Kbuild *.mk *.am *.ac meson.build BUILD \
    *.bazel *.bzl *.gn *.gni *.gyp *.gypi SCons* *.vcxproj *.csproj *.pro package.json tsconfig*.json jsconfig*.json \
    deno.json* *.config.* Cargo.toml build.rs pyproject.toml setup.py setup.cfg MANIFEST.in go.mod go.work composer.json";
const BAZEL_FILES: [&str; 2] = ["BUILD", "BUILD.bazel"];
/// Formatters and linters. No program changes when one of them misses a file.
const ONLY_READERS: [&str; 6] = ["clang-format", "clang_format", "clang-tidy", "eslint ", "prettier ", "gofmt "];
const DATABASE: &str = "compile_commands.json";

/// A place that spells the stem of what moves, as the last name of a path or before more.
struct Listing<'a> {
    place: FilePosition,
    /// Where its path begins, and the text from there to the stem.
    start: FilePosition,
    head: &'a str,
    from: &'a Path,
}

pub fn is_a_build_file(path: &Path) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| {
        GlobSet::new(BUILD_FILES.split_whitespace().filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
    });
    NAMES.is_match(name_of(path))
}

pub async fn mend(relocation: &mut Relocation<'_>) -> Result<(), Note> {
    for Move { from, .. } in relocation.change.moves.clone() {
        let stem = stem_or_name(&from);
        for source in relocation.sources([stem.clone()].into(), |path| !path.ends_with(DATABASE)).await? {
            for (at, _) in source.text.match_indices(&stem).take_while(|_| !source.text.contains('\0')) {
                let span = path_around(&source.text, at..at + stem.len());
                let listing = Listing {
                    place: source.at(at),
                    start: source.at(span.start),
                    head: &source.text[span.start..at],
                    from: &from,
                };
                if !relocation.settled.contains(&listing.start) && !relocation.change.touches(&source, span) {
                    listing.judge(relocation);
                }
            }
        }
        remark_on_databases(relocation, &from);
    }
    doubt_patterns(relocation);
    Ok(())
}

impl Listing<'_> {
    fn judge(&self, relocation: &mut Relocation) {
        let (place, source) = (&self.place, &self.place.source);
        if let Some(why) = super::all().iter().find_map(|language| language.why_needed(place, &self.start, self.from)) {
            return relocation.change.doubt(place.clone(), why);
        }
        let is_code = source.syntax.grammar.is_some() && source.syntax.region(place.offset) == Region::Code;
        let is_build = is_a_build_file(&source.path) && !is_comment(place);
        if is_code || !self.is_a_whole_name() {
            return;
        }
        let moves_along = relocation.is_moving(&source.path) && !self.after().starts_with('/');
        match is_build && !moves_along {
            true => self.mend(relocation),
            false if self.may_mention_it() => _ = relocation.change.mentions.insert(place.clone()),
            false => {}
        }
    }

    /// What follows the stem.
    fn after(&self) -> &str {
        &self.place.rest()[stem_or_name(self.from).len()..]
    }

    fn is_a_whole_name(&self) -> bool {
        !self.after().starts_with(|letter| is_word(letter) || letter == '-')
            && (self.head.is_empty() || self.head.ends_with(['/', '.']))
    }

    fn has_full_name(&self) -> bool {
        let after = self.place.rest().strip_prefix(&name_of(self.from));
        after.is_some_and(|after| {
            !after.starts_with(|letter| is_word(letter) || "-.".contains(letter)) || after.starts_with(". ")
        })
    }

    fn has_ending(&self) -> bool {
        self.after().strip_prefix('.').is_some_and(|ending| ending.starts_with(is_word))
    }

    fn may_mention_it(&self) -> bool {
        let folder = name_of(folder_of(self.from));
        let is_dotted = self.head.strip_suffix('.').is_some_and(|head| head.ends_with(&folder));
        let is_placed = match self.head.trim_end_matches('/').rsplit('/').next().unwrap_or_default() {
            "" | "." | ".." => {
                self.head.len() <= 1 || joined(folder_of(self.place.path()), self.head) == folder_of(self.from)
            }
            last => last == folder || last.contains('$'),
        };
        let is_named = match self.from.is_dir() {
            true => self.after().starts_with('/') || !self.head.is_empty(),
            false => self.has_full_name() || (!self.head.is_empty() && !self.has_ending()),
        };
        is_dotted || (is_placed && is_named)
    }

    /// Whether it is written as a build names such a thing. A makefile names a source by its object.
    fn is_a_path_to_it(&self) -> bool {
        let is_an_argument = self.place.before().ends_with(['(', '"']) && self.after().starts_with([')', '"']);
        match self.from.is_dir() {
            true => {
                !self.has_ending()
                    && (self.after().starts_with('/')
                        || !self.head.is_empty()
                        || self.is_a_listed_folder(is_an_argument))
            }
            false => {
                self.has_full_name()
                    || self.is_an_object()
                    || (self.is_a_bare_stem() && super::of(self.from).may_omit_endings())
            }
        }
    }

    fn is_a_bare_stem(&self) -> bool {
        self.head.ends_with('/') && !self.has_ending() && !self.after().starts_with('/')
    }

    /// A folder's name alone may be that of a target or a package too.
    fn is_a_listed_folder(&self, is_an_argument: bool) -> bool {
        let line = line_before(&self.place).to_lowercase();
        let takes_folders = ["director", "subdir", "include", "members", "workspaces", "path", "dir\""]
            .iter()
            .any(|word| line.contains(word));
        takes_folders || (is_an_argument && line.trim() == "\"")
    }

    fn is_an_object(&self) -> bool {
        ["o", "lo", "obj"].contains(&self.after().strip_prefix('.').map_or("", first_word))
    }

    fn mend(&self, relocation: &mut Relocation) {
        if self.head.ends_with('.') || !self.is_a_path_to_it() {
            return self.doubt_an_output(relocation);
        }
        let (source, to) = (&self.place.source, relocation.moved(self.from));
        let Some(base) = self.base(relocation) else { return self.doubt_an_output(relocation) };
        let is_own_folder = base == folder_of(&source.path);
        let leaves_package = BAZEL_FILES.contains(&&*name_of(&source.path))
            && package_of(&to, relocation) != package_of(self.from, relocation);
        let is_sure = is_own_folder
            || (self.is_unique(relocation)
                && (to.starts_with(&base) && !self.head.is_empty() || folder_of(&to) == base));
        if !is_sure || leaves_package || (self.is_an_object() && folder_of(&to) != folder_of(self.from)) {
            return relocation.change.doubt(self.place.clone(), "a build file lists the path");
        }
        let (way, has_name) = (relative(&relocation.moved(&base), &to), self.has_full_name());
        let new = if has_name { &way[..] } else { &way[..way.len() - (name_of(&to).len() - stem_or_name(&to).len())] };
        let kept = ["./", "/"].into_iter().find(|start| self.head.starts_with(start)).map_or(0, str::len);
        let end = self.place.offset + if has_name { name_of(self.from).len() } else { stem_or_name(self.from).len() };
        relocation.change.replace(source, self.start.offset + kept..end, new);
    }

    /// The folder from which the path leads to what moves: the file's own, or one that a variable stands for.
    fn base(&self, relocation: &Relocation) -> Option<PathBuf> {
        let (own, way) = (folder_of(self.place.path()), self.head.trim_start_matches('/'));
        if joined(own, way) == folder_of(self.from) {
            return Some(own.to_owned());
        }
        let is_anothers = joined(own, way).join(name_of(self.from)).exists();
        let way: PathBuf = Path::new(way).components().filter(|part| *part != Component::CurDir).collect();
        let base = folder_of(self.from)
            .ancestors()
            .nth(way.iter().count())
            .filter(|_| folder_of(self.from).ends_with(&way))?;
        let may_reach =
            !way.as_os_str().is_empty() || (self.from.is_file() && (self.is_unique(relocation) || self.head == "/"));
        (!is_anothers && may_reach).then(|| base.to_owned())
    }

    /// Whether nothing else in the project has a path that ends as this one is written.
    fn is_unique(&self, relocation: &Relocation) -> bool {
        let written = Path::new(self.head.trim_start_matches(['.', '/'])).join(name_of(self.from));
        relocation
            .codebase
            .files()
            .iter()
            .all(|file| file.ancestors().all(|path| path == self.from || !path.ends_with(&written)))
    }

    /// `dist/fees.js` and `obj/fees.o` are named after their source.
    fn doubt_an_output(&self, relocation: &mut Relocation) {
        let written = joined(
            folder_of(self.place.path()),
            &self.place.source.text[path_around(&self.place.source.text, self.place.offset..self.place.offset)],
        );
        // Make has a rule of its own for a program that lies beside its source.
        let is_a_program = self.is_a_bare_stem()
            && name_of(self.place.path()).to_lowercase().contains("makefile")
            && !self.head.starts_with('/')
            && written == self.from.with_extension("");
        let is_another_source =
            written.extension() == self.from.extension() && !super::of(self.from).may_omit_endings();
        let is_built = self.is_an_object()
            || is_a_program
            || (self.head.ends_with('/') && Grammar::of(&written).is_some() && !relocation.codebase.has(&written));
        let is_its_source =
            |path: &PathBuf| stem_of(path) == stem_of(self.from) && path.starts_with(folder_of(self.place.path()));
        let is_near =
            |path: &PathBuf| self.head.split('/').count() > 2 || path.iter().count() <= written.iter().count();
        let is_alike = Grammar::of(&written)
            .is_none_or(|own| Grammar::of(self.from).is_some_and(|its| its.family() == own.family()));
        if is_built
            && is_alike
            && !is_another_source
            && relocation.files.iter().any(|path| path == self.from && is_its_source(path) && is_near(path))
        {
            relocation.change.doubt(self.place.clone(), "a build file may list what is made from the file");
        } else if self.may_mention_it() {
            relocation.change.mentions.insert(self.place.clone());
        }
    }
}

fn stem_or_name(path: &Path) -> String {
    Some(stem_of(path)).filter(|stem| !stem.is_empty()).unwrap_or_else(|| name_of(path))
}

fn package_of(path: &Path, relocation: &Relocation) -> Option<PathBuf> {
    let is_one = |folder: &&Path| BAZEL_FILES.iter().any(|name| relocation.codebase.has(&folder.join(name)));
    path.ancestors().skip(1).find(is_one).map(Path::to_owned)
}

/// The path or the dotted name that a word is a part of.
pub fn path_around(text: &str, word: Range<usize>) -> Range<usize> {
    let is_part = |letter: char| is_word(letter) || "./-@~".contains(letter);
    text[..word.start].trim_end_matches(is_part).len()..text.len() - text[word.end..].trim_start_matches(is_part).len()
}

/// Doubts each pattern in a build file that takes in a moving file, and will not afterwards.
fn doubt_patterns(relocation: &mut Relocation) {
    let is_above = |path: &PathBuf| relocation.change.moves.iter().any(|one| one.from.starts_with(folder_of(path)));
    let builds: Vec<PathBuf> =
        relocation.codebase.files().into_iter().filter(|path| is_above(path) && is_a_build_file(path)).collect();
    for source in builds.iter().map(|path| relocation.codebase.source(path)) {
        let folder = folder_of(&source.path);
        let words = source.text.split(|letter: char| letter.is_whitespace() || "\"'()[],".contains(letter));
        for word in words.filter(|word| word.contains('*') && word.contains(['/', '.'])) {
            let place = source.at(word.as_ptr().addr() - source.text.as_ptr().addr());
            let Some(pattern) = matcher_of(&place, word).filter(|_| !is_comment(&place)) else { continue };
            let takes = |path: &Path| path.strip_prefix(folder).is_ok_and(|inner| pattern.is_match(inner));
            let loses_one = relocation.files.iter().any(|path| takes(path) && !takes(&relocation.moved(path)));
            let command = line_before(&place).to_lowercase();
            match loses_one && !relocation.change.touches(&source, place.offset..place.offset + word.len()) {
                true if ONLY_READERS.iter().any(|tool| command.contains(tool)) => {
                    relocation.change.mentions.insert(place);
                }
                true => relocation.change.doubt(place, "a build file lists its folder"),
                false => {}
            }
        }
    }
}

fn matcher_of(place: &FilePosition, word: &str) -> Option<globset::GlobMatcher> {
    let written = word
        .rsplit_once("}/")
        .filter(|_| word.starts_with('$'))
        .map_or(word, |(_, rest)| rest)
        .trim_start_matches("./");
    let is_recursive = place.before().rsplit('(').next().is_some_and(|call| call.contains("GLOB_RECURSE"));
    let (folder, name) = written.split_at(written.rfind('/').map_or(0, |at| at + 1));
    let pattern = format!("{folder}{}{name}", if is_recursive { "**/" } else { "" });
    // In a mapping such as `"@/*": ["./src/*"]`, the star stands for a whole path.
    let key =
        place.before().trim_end_matches(['"', '[', ' ']).strip_suffix("\":").and_then(|head| head.rsplit('"').next());
    let is_a_mapping = key.is_some_and(|key| key.contains('*'));
    Some(GlobBuilder::new(&pattern).literal_separator(!is_a_mapping).build().ok()?.compile_matcher())
}

/// One that git ignores is in no search.
fn remark_on_databases(relocation: &mut Relocation, from: &Path) {
    let places =
        from.ancestors().skip(1).flat_map(|folder| [folder.join(DATABASE), folder.join("build").join(DATABASE)]);
    let is_own = |path: &PathBuf| relocation.codebase.roots().iter().any(|root| path.starts_with(root));
    let lists_it = |path: &PathBuf| relocation.codebase.source(path).text.contains(&name_of(from));
    let remark = |path: PathBuf| {
        Note::remark(Code::GeneratedFile, format!("{} lists the old path.", path.display()), "Generate it again.")
    };
    let remarks: Vec<Note> = places.filter(|path| is_own(path) && lists_it(path)).map(remark).collect();
    relocation.change.remarks.extend(remarks);
}
