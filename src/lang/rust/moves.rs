//! Rust's modules. A file is a module only through a `mod` item in its parent, so that item moves, and every path
//! through the module is a reference to it. Modules are named here by their folder: `src/a` for `src/a.rs`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::crates::{FAMILY, ROOTS, Rust, files_of_module, module_at};
use crate::lang::codebase::is_of;
use crate::lang::{
    FilePosition, Move, Moves, References, Relocation, Source, check_spelling, collision, exists, not_movable,
};
use crate::locate::spellings;
use crate::note::Note;
use crate::syntax::words::{first_word, is_name, last_word, split};
use crate::syntax::{Declaration, Kind, Region};
use crate::text::paths::{folder_of, name_of, relative};

/// The paths after these start at the file's own folder.
const INCLUDES: [&str; 4] = ["include!(\"", "include_str!(\"", "include_bytes!(\"", "#[path = \""];

#[async_trait]
impl Moves for Rust {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        mend(relocation).await
    }

    fn companion(&self, from: &Path, to: &Path) -> Result<Option<Move>, Note> {
        companion(from, to)
    }

    fn why_needed(&self, _: &FilePosition, path_start: &FilePosition, _: &Path) -> Option<&'static str> {
        INCLUDES
            .iter()
            .any(|head| path_start.before().ends_with(head))
            .then_some("the compiler reads the file by this path")
    }
}

/// A module's file and the folder of its children move together.
fn companion(from: &Path, to: &Path) -> Result<Option<Move>, Note> {
    let (old, new) = (module_at(from), module_at(to));
    let other = match from.is_dir() {
        true => Move { from: from.with_extension("rs"), to: to.with_extension("rs") },
        false if !is_of(FAMILY, from) || old == new || !old.is_dir() => return Ok(None),
        false if ROOTS.iter().any(|name| from.ends_with(name)) || to.ends_with("mod.rs") => {
            let is_alone = std::fs::read_dir(&old).into_iter().flatten().flatten().all(|entry| entry.path() == from);
            let is_root = !from.ends_with("mod.rs") && from.with_extension("") != old;
            return if is_alone || is_root {
                Ok(None)
            } else {
                Err(not_movable(from, "its modules would stay behind; move its folder"))
            };
        }
        false => Move { from: old, to: new },
    };
    match other.from.exists() {
        true if other.to.exists() => Err(exists(&other.to)),
        exists => Ok(exists.then_some(other)),
    }
}

/// The `mod name;` items of a file.
pub fn children(source: &Arc<Source>) -> impl Iterator<Item = (FilePosition, &Declaration)> {
    let modules = source.syntax.declarations().iter().filter(|it| it.kind == Kind::Module);
    modules.map(|it| (source.at(it.name.start), it)).filter(|(place, _)| place.after().trim_start().starts_with(';'))
}

async fn mend(relocation: &mut Relocation<'_>) -> Result<(), Note> {
    let (moving, Move { from, to }) = (relocation.moving(FAMILY), relocation.change.moves[0].clone());
    moving.iter().for_each(|source| mend_included(relocation, source));
    let (old, new, is_a_crate) =
        (module_at(&from), module_at(&to), from.ends_with("lib.rs") || from.ends_with("main.rs"));
    let Some(sample) = moving.first().filter(|_| old != new || is_a_crate) else { return Ok(()) };
    let parents = files_of_module(folder_of(&old), relocation.codebase);
    let is_its_item =
        |(item, _): &(FilePosition, _)| item.word() == name_of(&old) && !relocation.is_moving(item.path());
    let Some((item, declaration)) = parents.iter().flat_map(children).find(is_its_item).filter(|_| !is_a_crate) else {
        // Cargo finds a crate's root by its place, or by the manifest.
        if from.is_file() && (folder_of(&from) != folder_of(&to) || is_a_crate) {
            let why = "no `mod` item beside it takes the file in, so its place may be what makes it a crate";
            relocation.change.doubt(sample.at(0), why);
        }
        return Ok(());
    };
    check_spelling(&sample.path, &name_of(&new))?;
    let way = Way { old: &old, new: &new, root: &crate_root(relocation, &old) };
    let home = way.new_parent(relocation, &item)?;
    if !new.starts_with(way.root) {
        return Err(not_movable(&from, "a module moves only within its crate"));
    }
    way.mend_references(relocation, &item).await?;
    if !way.is_renamed_only() {
        move_item(relocation, (&item, declaration), &home, &way);
        moving.iter().for_each(|source| way.mend_supers(relocation, source));
    }
    Ok(())
}

fn crate_root(relocation: &Relocation, module: &Path) -> PathBuf {
    let is_root = |folder: &&Path| ["lib.rs", "main.rs"].iter().any(|name| relocation.codebase.has(&folder.join(name)));
    module.ancestors().skip(1).find(is_root).unwrap_or(folder_of(module)).to_owned()
}

/// Whether the rest of a path, or of an import's group, names something of a module that is not public to the crate.
fn reaches_private(relocation: &Relocation, rest: &str, module: &Path) -> bool {
    let rest = rest.trim_start_matches("::");
    let names = if rest.starts_with('{') { rest.split(';').next().unwrap_or(rest) } else { first_word(rest) };
    files_of_module(module, relocation.codebase).iter().any(|file| {
        let is_named = |name: &str| rest.starts_with('*') || !spellings(names, name).is_empty();
        let is_private = |at: usize| !["pub ", "pub(crate)"].iter().any(|it| file.text[at..].starts_with(it));
        let is_its_own =
            |it: &Declaration| relocation.is_moving(&module.join(file.syntax.name(it)).with_extension("rs"));
        let mut declared =
            file.syntax.declarations().iter().filter(|it| file.syntax.parent(it).is_none() && it.kind != Kind::Impl);
        declared.any(|it| is_named(file.syntax.name(it)) && is_private(it.span.start) && !is_its_own(it))
            || file.syntax.import_statements().any(|it| {
                is_private(it.start) && split(&file.text[it.clone()]).texts().filter(|it| is_name(it)).any(is_named)
            })
    })
}

fn span_of(place: &FilePosition) -> Range<usize> {
    place.offset..place.offset + place.word().len()
}

fn mend_included(relocation: &mut Relocation, source: &Arc<Source>) {
    for (at, head) in INCLUDES.iter().flat_map(|head| source.text.match_indices(head)) {
        let start = at + head.len();
        if source.syntax.region(at) == Region::Code {
            relocation.mend_path(source, start..start + source.text[start..].find('"').unwrap_or(0));
        }
    }
}

/// Takes the `mod` item, with its attributes and documentation, to the new parent.
fn move_item(
    relocation: &mut Relocation,
    (item, declaration): (&FilePosition, &Declaration),
    home: &Arc<Source>,
    way: &Way,
) {
    let (source, extent) = (&item.source, item.syntax().extent(declaration));
    let line_end =
        |source: &Source, at: usize| source.text[at..].find('\n').map_or(source.text.len(), |it| at + it + 1);
    let is_alone = source.text[extent.end..line_end(source, extent.end)].trim().is_empty();
    relocation.change.replace(
        source,
        extent.start..if is_alone { line_end(source, extent.end) } else { extent.end },
        "",
    );
    // Those who could see it in its old parent must still see it.
    let is_private =
        source.text[declaration.span.start..].starts_with("mod") && !way.old.starts_with(folder_of(way.new));
    let (head, rest) =
        (&source.text[extent.start..declaration.span.start], &source.text[declaration.span.start..item.offset]);
    if head.contains("macro_use") {
        relocation.change.doubt(item.clone(), "its macros are seen only by what follows it in its parent");
    }
    let ending = home.line_end();
    let text = format!("{head}{}{rest}{};{ending}", if is_private { "pub(crate) " } else { "" }, name_of(way.new));
    let last = children(home)
        .filter(|(_, it)| home.syntax.parent(it).is_none())
        .last()
        .map(|(_, it)| line_end(home, it.span.end));
    let is_head = |line: &&str| {
        line.starts_with("//!") || line.starts_with("#![") && line.trim_end().ends_with(']') || line.trim().is_empty()
    };
    let at = last.unwrap_or_else(|| home.text.split_inclusive('\n').take_while(is_head).map(str::len).sum());
    let start = if at > 0 && !home.text[..at].ends_with('\n') { ending } else { "" };
    relocation.change.insert(home, at, &format!("{start}{text}"));
}

/// A module's old and new place, and its crate's folder.
struct Way<'a> {
    old: &'a Path,
    new: &'a Path,
    root: &'a Path,
}

impl Way<'_> {
    fn is_renamed_only(&self) -> bool {
        folder_of(self.old) == folder_of(self.new)
    }

    /// The file that will have the `mod` item. It must have no other use for the name.
    fn new_parent(&self, relocation: &Relocation, item: &FilePosition) -> Result<Arc<Source>, Note> {
        let files = files_of_module(folder_of(self.new), relocation.codebase).into_iter();
        let alike = files.min_by_key(|file| file.path.ends_with("main.rs") != item.path().ends_with("main.rs"));
        let home = if self.is_renamed_only() { Some(item.source.clone()) } else { alike };
        let why = "that folder is no module, as it has no `mod.rs` or file of its name";
        let home = home.ok_or_else(|| not_movable(&relocation.change.moves[0].from, why))?;
        let is_taken = |hit: &FilePosition| {
            let is_bound =
                hit.site().is_import && !hit.after().starts_with("::") && !hit.syntax().is_renamed(hit.offset);
            let is_like_a_module =
                |own: &Declaration| !own.kind.is_function() && !own.kind.is_value() && own.local_to.is_none();
            (is_bound && hit.word() != item.word()) || hit.declaration().is_some_and(is_like_a_module)
        };
        match spellings(&home.text, &name_of(self.new)).iter().map(|span| home.at(span.start)).find(is_taken) {
            Some(rival) => Err(collision(&name_of(self.new), "is already declared", &rival)),
            None => Ok(home),
        }
    }

    async fn mend_references(&self, relocation: &mut Relocation<'_>, item: &FilePosition) -> Result<(), Note> {
        let (References { found, unverified, gap }, codebase) =
            (relocation.resolver.references(item).await?, relocation.codebase);
        for place in found.iter().filter(|place| place.word() == item.word() && codebase.has(place.path())) {
            match place.declaration() {
                Some(_) if self.is_renamed_only() => relocation.change.rename(place, item.word(), &name_of(self.new)),
                Some(_) if place != item => {
                    relocation.change.doubt(place.clone(), "a second `mod` item takes the file in")
                }
                Some(_) => {}
                // It is there for a function that has the module's name.
                None if super::bindings::imports_a_value(place) => {}
                None => self.mend_path(relocation, place, item),
            }
        }
        // A module's name stands only in an item, an import or before `::`.
        let may_be_a_module = |hit: &FilePosition| {
            hit.site().is_import
                || hit.after().starts_with("::")
                || hit.declaration().is_some_and(|own| own.kind == Kind::Module)
        };
        for (hit, why) in
            unverified.into_iter().filter(|(hit, _)| may_be_a_module(hit)).chain(gap.map(|why| (item.clone(), why)))
        {
            relocation.change.doubt(hit, why);
        }
        Ok(())
    }

    fn path(&self, from: &Path, to: &Path) -> String {
        relative(from, to).replace("..", "super").replace('/', "::")
    }

    /// A path that ends in the module's name.
    fn mend_path(&self, relocation: &mut Relocation, place: &FilePosition, item: &FilePosition) {
        let (source, span, parent) = (&place.source, span_of(place), folder_of(self.old));
        let mut starts = vec![place.offset];
        while let Some(before) =
            source.text[..starts[starts.len() - 1]].strip_suffix("::").filter(|it| !last_word(it).is_empty())
        {
            starts.push(before.len() - last_word(before).len());
        }
        let first = starts[starts.len() - 1];
        let is_grouped = place.site().is_import && source.text[..first].trim_end().ends_with(['{', ',']);
        let is_imported = starts.len() == 1
            && !is_grouped
            && (place.path() != item.path() || self.depth(place) > 0)
            && !source.syntax.imports_every_name()
            || starts.len() == 1
                && !place.site().is_import
                && place.path() != item.path()
                && source.syntax.imports(place.word());
        let up = parent.ancestors().take_while(|it| !self.new.starts_with(it)).count();
        let written = |level: usize| starts.get(level).map(|start| first_word(&source.text[*start..]));
        let is_spelt = (1..=up).all(|level| {
            written(level).is_some_and(|name| self.old.ancestors().nth(level).is_some_and(|it| it.ends_with(name)))
        });
        let is_from_inside = relocation.is_moving(place.path()) && written(starts.len() - 1) == Some("super");
        let is_at_the_fork = parent.ancestors().nth(up) == Some(&module_at(place.path())) && self.depth(place) == 0;
        if is_imported || parent == folder_of(self.new) {
            relocation.change.replace(source, span, name_of(self.new));
        } else if is_spelt && (up == 0 || starts.len() > up + 1 || is_grouped || is_at_the_fork) && !is_from_inside {
            relocation.change.replace(
                source,
                starts[up]..span.end,
                self.path(parent.ancestors().nth(up).unwrap_or(parent), self.new),
            );
        } else if !is_grouped
            && place.path().starts_with(self.root)
            && source.syntax.region(place.offset) == Region::Code
        {
            relocation.change.replace(source, first..span.end, format!("crate::{}", self.path(self.root, self.new)));
        } else {
            relocation.change.doubt(place.clone(), "this path does not start high enough to reach the new place");
        }
    }

    /// In how many inline modules a place lies.
    fn depth(&self, place: &FilePosition) -> usize {
        place
            .syntax()
            .around(place.offset)
            .filter(|it| it.kind == Kind::Module && it.name.start != place.offset)
            .count()
    }

    /// The `super` paths that lead out of what moves.
    fn mend_supers(&self, relocation: &mut Relocation, source: &Arc<Source>) {
        let own = module_at(&source.path);
        for place in spellings(&source.text, "super").iter().map(|span| source.at(span.start)) {
            let levels = place.rest().split("::").take_while(|it| first_word(it) == "super").count();
            let span = place.offset..place.offset + levels * "super::".len() - "::".len();
            let Some(target) = levels.checked_sub(self.depth(&place)).and_then(|it| own.ancestors().nth(it)) else {
                continue;
            };
            let is_code = source.syntax.region(place.offset) == Region::Code && !place.before().ends_with("::");
            if !is_code || target.starts_with(self.old) || relocation.change.touches(source, span.clone()) {
                continue;
            }
            let module = module_at(&relocation.moved(&source.path));
            let new = match module.ancestors().position(|it| it == target) {
                _ if place.before().ends_with("pub(") => "crate".to_owned(),
                Some(up) => vec!["super"; up + self.depth(&place)].join("::"),
                None => {
                    if reaches_private(relocation, &source.text[span.end..], target) {
                        relocation.change.doubt(place, "it reaches what is private to the module that the file leaves");
                    }
                    format!("crate::{}", self.path(self.root, target))
                }
            };
            relocation.change.replace(source, span, new);
        }
    }
}
