//! Which of a file's `#include` lines some of its code needs, and adding and dropping such lines.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::enclosures::{guard_of, open_conditions};
use super::units::{C, is_unit};
use crate::lang::importing::outside;
use crate::lang::layout::{heading_end, line_end, line_start};
use crate::lang::names::words_in;
use crate::lang::{Bindings, Drafts, FilePosition, Resolver, Source};
use crate::note::Note;
use crate::text::paths::{folder_of, joined, relative, stem_of};
use crate::text::read_source;

/// A header with one of these in its name sets macros that decide what other code means.
const SETTINGS: [&str; 5] = ["config", "pch", "precomp", "stdafx", "platform"];
const MAX_HEADERS: usize = 3000;

#[derive(Clone)]
pub struct Include {
    pub line: Range<usize>,
    /// With its quotes or brackets.
    pub written: String,
    pub file: Option<PathBuf>,
}

impl Bindings for C {
    fn start_of_code(&self, source: &Source) -> usize {
        guard_of(source).map_or(heading_end(source), |guard| guard.head.end)
    }
}

impl Include {
    pub fn name(&self) -> &str {
        &self.written[1..self.written.len() - 1]
    }

    pub fn sets_up(&self) -> bool {
        SETTINGS.iter().any(|word| stem_of(Path::new(self.name())).to_lowercase().contains(word))
    }

    /// How `file` writes it, where `home` did so.
    pub fn written_in(&self, home: &Path, file: &Path) -> String {
        let is_beside =
            |path: &&PathBuf| self.written.starts_with('"') && **path == joined(folder_of(home), self.name());
        self.file
            .as_ref()
            .filter(is_beside)
            .map_or(self.written.clone(), |path| format!("\"{}\"", relative(folder_of(file), path)))
    }
}

/// Without their files.
pub fn lines_of(source: &Source) -> Vec<Include> {
    let include = |span: &Range<usize>| Include {
        line: line_start(&source.text, span.start)..line_end(&source.text, span.end),
        written: source.text.get(span.start - 1..span.end + 1).unwrap_or("\"\"").to_owned(),
        file: None,
    };
    source.syntax.included().iter().flatten().map(include).collect()
}

pub async fn includes_of(source: &Arc<Source>, resolver: &dyn Resolver) -> Result<Vec<Include>, Note> {
    let mut includes = lines_of(source);
    for (include, span) in includes.iter_mut().zip(source.syntax.included().iter().flatten()) {
        include.file = resolver.files_meant_at(&source.at(span.start)).await?.pop();
    }
    Ok(includes)
}

/// The indexes of the lines that are nearest to the declarations which the code in `spans` uses.
pub async fn needed_by(
    source: &Arc<Source>,
    spans: &[Range<usize>],
    includes: &[Include],
    resolver: &dyn Resolver,
) -> Result<BTreeSet<usize>, Note> {
    let mut seen = HashSet::new();
    let mut words: Vec<FilePosition> = spans.iter().flat_map(|span| words_in(source, span)).collect();
    words.retain(|word| !includes.iter().any(|include| include.line.contains(&word.offset)));
    words.retain(|word| seen.insert((word.word().to_owned(), word.site().is_member, word.site().is_call)));
    let identities = resolver.identities(&words).await?;
    let declaring = |index: usize| {
        identities[index]
            .definitions
            .iter()
            .map(FilePosition::path)
            .filter(|path| *path != source.path && !is_unit(path))
    };
    let nearest = nearest_includes(includes, &(0..words.len()).flat_map(declaring).collect());
    let mut needed: BTreeSet<usize> = (0..words.len())
        .filter_map(|index| declaring(index).filter_map(|path| nearest.get(path)).min())
        .map(|found| found.1)
        .collect();
    // The server reads nothing that this build leaves out.
    let unread: Vec<&str> = words
        .iter()
        .zip(&identities)
        .filter(|(word, it)| it.is_unknown() && !word.site().is_member)
        .map(|(word, _)| word.word())
        .collect();
    let declares_one = |file: &PathBuf| {
        let header = resolver.codebase().source(file);
        header
            .syntax
            .declarations()
            .iter()
            .any(|own| own.local_to.is_none() && !own.is_member && unread.contains(&header.syntax.name(own)))
    };
    needed.extend(
        (0..includes.len())
            .filter(|index| !unread.is_empty() && includes[*index].file.as_ref().is_some_and(declares_one)),
    );
    Ok(needed)
}

/// For each header that the lines lead to, whatever the conditions: how far it lies, and the index of the nearest line.
fn nearest_includes(includes: &[Include], wanted: &BTreeSet<&Path>) -> HashMap<PathBuf, (usize, usize)> {
    let base = |include: &Include| {
        Some(include.file.as_ref()?.ancestors().nth(Path::new(include.name()).iter().count())?.to_owned())
    };
    let above_wanted = wanted.iter().flat_map(|path| path.ancestors().skip(1).take(3)).map(Path::to_owned);
    let bases: BTreeSet<PathBuf> = includes.iter().filter_map(base).chain(above_wanted).collect();
    let mut waiting: VecDeque<_> =
        includes.iter().enumerate().filter_map(|(index, it)| Some((it.file.clone()?, (0, index)))).collect();
    let mut found = HashMap::new();
    while let Some((file, (depth, index))) = waiting.pop_front() {
        if found.len() == MAX_HEADERS || wanted.iter().all(|path| found.contains_key(*path)) {
            break;
        }
        if found.contains_key(&file) {
            continue;
        }
        let text = read_source(&file).unwrap_or_default();
        let directives =
            text.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include"));
        for name in directives.filter_map(|rest| rest.split(['<', '>', '"']).nth(1)) {
            let places = bases.iter().map(PathBuf::as_path).chain([folder_of(&file)]).map(|base| joined(base, name));
            waiting.extend(
                places
                    .filter(|path| !found.contains_key(path) && path.is_file())
                    .map(|path| (path, (depth + 1, index))),
            );
        }
        found.insert(file, (depth, index));
    }
    found
}

/// Takes the lines out of a unit that only its removed code needed. A header's users may rely on any of its lines.
pub async fn drop_unneeded(
    source: &Arc<Source>,
    removed: &[Range<usize>],
    drafts: &mut Drafts<'_>,
    resolver: &dyn Resolver,
) -> Result<(), Note> {
    if !is_unit(&source.path) {
        return Ok(());
    }
    let includes = includes_of(source, resolver).await?;
    let is_plain = |include: &&Include| {
        let is_a_header = include
            .file
            .as_ref()
            .is_some_and(|file| file.extension().is_none_or(|ending| ending.as_encoded_bytes().starts_with(b"h")));
        let is_its_own = stem_of(Path::new(include.name())) == stem_of(&source.path);
        is_a_header && !is_its_own && !include.sets_up() && open_conditions(source, include.line.start).is_empty()
    };
    let gone = needed_by(source, removed, &includes, resolver).await?;
    if gone.iter().any(|index| is_plain(&&includes[*index])) {
        let kept = needed_by(source, &outside(source, removed), &includes, resolver).await?;
        gone.difference(&kept)
            .map(|index| &includes[*index])
            .filter(is_plain)
            .for_each(|include| drop(&source.path, &include.written, drafts));
    }
    Ok(())
}

pub fn drop(file: &Path, written: &str, drafts: &mut Drafts) {
    if let Some(include) = lines_of(&drafts.get(file)).into_iter().find(|include| include.written == written) {
        drafts.remove(file, &include.line);
    }
}

/// Among the lines of its kind, unless the file has it.
pub fn add(file: &Path, written: &str, drafts: &mut Drafts) {
    let source = drafts.get(file);
    let mut lines = lines_of(&source);
    let first_declared = source
        .syntax
        .declarations()
        .iter()
        .find(|own| own.kind != crate::syntax::Kind::Macro)
        .map_or(usize::MAX, |own| own.span.start);
    lines.retain(|include| {
        include.line.start < first_declared && open_conditions(&source, include.line.start).is_empty()
    });
    let order = |written: &str| {
        let is_its_own = written.starts_with('"') && stem_of(Path::new(written.trim_matches('"'))) == stem_of(file);
        (if is_its_own { 0 } else { 1 + u8::from(written.starts_with('"')) }, written.to_owned())
    };
    if !lines.iter().any(|include| include.written == written) {
        let neighbours: Vec<_> =
            lines.iter().map(|include| (include.line.start..include.line.start + 1, order(&include.written))).collect();
        drafts.add_line(file, &format!("#include {written}"), &order(written), &neighbours);
    }
}
