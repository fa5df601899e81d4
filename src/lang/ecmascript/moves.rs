//! The module specifiers of JavaScript and TypeScript. A relative one is followed on the disk. Settings can map any
//! other to any file, so the server says where that leads, and may propose what it becomes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::dialect::{EcmaScript, FAMILY};
use super::specifiers::{ENDINGS, in_style, resolve, specifiers};
use crate::lang::codebase::is_of;
use crate::lang::{Move, Moves, Relocation, Replacement, Source, not_movable};
use crate::note::Note;
use crate::syntax::{Grammar, Region};
use crate::text::paths::{folder_of, joined, name_of, relative, stem_of};

const STYLES: [&str; 4] = ["css", "scss", "sass", "less"];
#[async_trait]
impl Moves for EcmaScript {
    fn may_omit_endings(&self) -> bool {
        true
    }

    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        mend(relocation).await
    }
}

async fn mend(relocation: &mut Relocation<'_>) -> Result<(), Note> {
    let mut names: BTreeSet<String> = relocation.files.iter().map(|path| stem_of(path)).collect();
    // A folder stands for its index, and `.` or `..` for a folder.
    if relocation.files.iter().any(|path| ["index", "package"].contains(&&*stem_of(path))) {
        names.extend(["import", "require", "from"].map(str::to_owned));
    }
    let grammar = Grammar::of(Path::new("a.js"));
    let is_script = move |path: &Path| {
        grammar.is_some_and(|it| it.may_be_in(path))
            || path.extension().is_some_and(|own| STYLES.iter().any(|it| own == *it))
    };
    refuse_ambiguity(relocation)?;
    let sources = relocation.sources(names, is_script).await?;
    let moving: Vec<PathBuf> = relocation.files.iter().filter(|path| is_of(FAMILY, path)).cloned().collect();
    let mut mapped = Vec::new();
    for source in sources {
        doubt_computed_paths(relocation, &source);
        for span in specifiers(&source) {
            let written = &source.text[span.clone()];
            let span = span.start..span.start + written.find(['?', '!']).unwrap_or(written.len());
            let written = &source.text[span.clone()];
            if written.starts_with("./") || written.starts_with("../") || [".", ".."].contains(&written) {
                mend_relative(relocation, &source, span);
            } else if may_name(written, &moving) || asset_named(relocation, written).is_some() {
                mapped.push((source.clone(), span));
            }
        }
    }
    let proposed = match (moving.first(), &relocation.change.moves[0]) {
        (Some(sample), Move { from, to }) => relocation.resolver.proposal(sample, from, to).await?,
        (None, _) => Vec::new(),
    };
    for (source, span) in mapped {
        mend_mapped(relocation, &source, span, &proposed).await?;
    }
    // The server also knows the settings that list a file, and paths in `/// <reference>` lines.
    for Replacement { start, end, text } in proposed {
        let is_specifier = specifiers(&start.source).iter().any(|span| span.start <= end && start.offset <= span.end);
        let name = name_of(&relocation.change.moves[0].from);
        let old = start.source.text.get(start.offset..end).unwrap_or_default();
        if !is_specifier
            && old.contains(name.split('.').next().unwrap_or_default())
            && relocation.codebase.has(start.path())
        {
            relocation.change.replace(&start.source, start.offset..end, text);
        }
    }
    Ok(())
}

/// One specifier must not come to mean two modules.
fn refuse_ambiguity(relocation: &mut Relocation) -> Result<(), Note> {
    let Move { from, to } = relocation.change.moves[0].clone();
    if !relocation.files.iter().any(|path| is_of(FAMILY, path)) {
        return Ok(());
    }
    let is_types = |path: &Path| name_of(path).contains(".d.");
    let bare = |path: &Path| {
        let text = path.to_string_lossy();
        let ending = ENDINGS.iter().filter(|it| text.ends_with(*it)).max_by_key(|it| it.len());
        PathBuf::from(ending.and_then(|it| text.strip_suffix(it)).unwrap_or(&text))
    };
    let is_rival = |it: &PathBuf| is_of(FAMILY, it) && !relocation.is_moving(it) && is_types(it) == is_types(&from);
    if let Some(rival) = resolve(&bare(&to)).filter(is_rival) {
        return Err(not_movable(&from, &format!("an import of it could mean {} too", rival.display())));
    }
    let twins = ENDINGS.map(|ending| PathBuf::from(format!("{}{ending}", bare(&from).display())));
    for twin in twins.iter().filter(|it| from.is_file() && is_of(FAMILY, it) && is_types(it) != is_types(&from)) {
        if relocation.codebase.has(twin) {
            let start = relocation.codebase.source(twin).at(0);
            relocation.change.doubt(start, "a module and its declaration file must lie side by side");
        }
    }
    Ok(())
}

/// A path that is put together at run time starts at the file's folder too.
fn doubt_computed_paths(relocation: &mut Relocation, source: &Arc<Source>) {
    let (folder, new) = (folder_of(&source.path), relocation.moved(&source.path));
    let moves_along = relocation.is_moving(folder);
    for head in ["__dirname", "import.meta.dirname", "import.meta.glob(", "require(`.", "import(`."] {
        for place in source.text.match_indices(head).map(|(at, _)| source.at(at)).filter(|_| folder_of(&new) != folder)
        {
            let line = place.rest().lines().next().unwrap_or_default();
            let is_computed = !head.ends_with('.') || line.contains("${");
            if is_computed
                && source.syntax.region(place.offset) == Region::Code
                && (!moves_along || line.contains(".."))
            {
                relocation.change.doubt(place, "this path starts at the folder that the file leaves");
            }
        }
    }
}

/// The moving file, of a type that no server resolves, whose path ends as a specifier does after its mapped head.
fn asset_named(relocation: &Relocation, written: &str) -> Option<PathBuf> {
    let (_, tail) = written.split_once('/').filter(|_| written.starts_with(['@', '~', '#', '$']))?;
    let asset = relocation.files.iter().find(|path| !is_of(FAMILY, path) && path.ends_with(tail));
    asset.filter(|_| !tail.is_empty()).cloned()
}

fn mend_relative(relocation: &mut Relocation, source: &Arc<Source>, span: Range<usize>) {
    let written = &source.text[span.clone()];
    let path = joined(folder_of(&source.path), written);
    let folder = folder_of(&relocation.moved(&source.path)).to_owned();
    // What a build will make is not there yet, and stays where it will be.
    let as_folder = Some(path.join("index")).filter(|_| written.ends_with(['/', '.']));
    let target = as_folder.and_then(|it| resolve(&it)).or_else(|| resolve(&path)).unwrap_or(path.clone());
    let new = match relocation.moved(&target) {
        new if new == target => path,
        new => in_style(&path, &target, &new),
    };
    relocation.settled.insert(source.at(span.start));
    if joined(&folder, written) != new {
        let way = relative(&folder, &new);
        let is_still_a_folder = target == relocation.moved(&target) || stem_of(&relocation.moved(&target)) == "index";
        let slash = if written.ends_with('/') && is_still_a_folder { "/" } else { "" };
        let start = match way.split('/').next() {
            Some("") => ".",
            Some("..") => "",
            _ => "./",
        };
        relocation.change.replace(source, span, format!("{start}{way}{slash}"));
    }
}

/// Whether a specifier ends in the name of one of these files, or of the folder that it stands for.
fn may_name(written: &str, files: &[PathBuf]) -> bool {
    let last = stem_of(Path::new(written));
    let last = last.trim_start_matches(['@', '#', '~']);
    files.iter().any(|path| stem_of(path) == last || (stem_of(path) == "index" && name_of(folder_of(path)) == last))
}

async fn mend_mapped(
    relocation: &mut Relocation<'_>,
    source: &Arc<Source>,
    span: Range<usize>,
    proposed: &[Replacement],
) -> Result<(), Note> {
    let (place, written) = (source.at(span.start), &source.text[span.clone()]);
    let meant = if source.syntax.grammar.is_some() && asset_named(relocation, written).is_none() {
        relocation.resolver.files_meant_at(&place).await?
    } else {
        Vec::new()
    };
    let asset = asset_named(relocation, written);
    let is_only_one = |asset: &PathBuf| {
        let tail = written.split_once('/').map_or(written, |(_, tail)| tail);
        relocation.codebase.files().into_iter().all(|path| path == *asset || !path.ends_with(tail))
    };
    // The server takes a style sheet to mean the declaration of all of its kind.
    let meant = if asset.is_some() { Vec::from_iter(asset.filter(is_only_one)) } else { meant };
    let Some(target) = meant.iter().find(|path| relocation.is_moving(path)) else {
        // A name without a path in it, which nothing resolves, is a package that is not installed.
        match meant.is_empty() && written.contains('/') && !written.starts_with("node:") {
            true => relocation.change.doubt(place, "it may mean the file, and no server resolves it"),
            false => _ = relocation.settled.insert(place),
        }
        return Ok(());
    };
    // The parts that the specifier and the path end in alike lie below what the rest is mapped to.
    let is_folder = stem_of(target) == "index" && stem_of(Path::new(written)) != "index";
    let path =
        if is_folder { folder_of(target).to_owned() } else { target.with_file_name(name_of(Path::new(written))) };
    let is_named = is_folder || stem_of(&path) == stem_of(target);
    let alike = written.rsplit('/').zip(path.iter().rev()).take_while(|(part, name)| is_named && name == part).count();
    let alike = alike.min(
        written.split('/').count()
            - usize::from(
                written.contains('/')
                    && relocation.codebase.has(&joined(folder_of(&path), "package.json"))
                    && is_folder,
            ),
    );
    let (base, new) =
        (path.ancestors().nth(alike).unwrap_or(&path), in_style(&path, target, &relocation.moved(target)));
    let offered = proposed.iter().find(|it| it.start == place && it.end == span.end);
    let is_package = base.join("package.json").is_file() && alike == 0;
    match offered {
        _ if alike > 0 && new.starts_with(base) && new != base && !path.join("package.json").is_file() => {
            let kept: Vec<&str> = written.split('/').take(written.split('/').count() - alike).collect();
            let text = kept.into_iter().chain([&*relative(base, &new)]).collect::<Vec<_>>().join("/");
            relocation.change.replace(source, span, text);
        }
        Some(edit) => relocation.change.replace(source, span, edit.text.clone()),
        // Its settings name the file, and are mended or named themselves.
        None if alike == 0 || is_package => _ = relocation.settled.insert(place),
        None => relocation.change.doubt(place, "the settings that map this name do not reach the new place"),
    }
    Ok(())
}
