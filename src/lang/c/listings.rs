//! The lists of sources in a build's files, which a new file must join.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::lang::build_files::{is_a_build_file, path_around};
use crate::lang::layout::{line_end, line_start};
use crate::lang::texts::is_comment;
use crate::lang::{Change, Codebase, Source};
use crate::text::paths::{folder_of, joined, name_of, relative, stem_of};

/// One place that lists a source, or its object.
pub struct Listed {
    file: Arc<Source>,
    span: Range<usize>,
    /// The folder that the path starts at.
    base: PathBuf,
}

pub fn listings_of(path: &Path, codebase: &dyn Codebase) -> Vec<Listed> {
    let (stem, mut found) = (stem_of(path), Vec::new());
    for file in codebase.containing(&stem).iter().filter(|file| is_a_build_file(file)).map(|file| codebase.source(file))
    {
        for (at, _) in file.text.match_indices(&stem) {
            let span = path_around(&file.text, at..at + stem.len());
            let span = span.start + usize::from(file.text[span.clone()].starts_with('/'))..span.end;
            let written = Path::new(&file.text[span.clone()]);
            let is_an_object = super::units::is_unit(path)
                && ["o", "lo"].iter().any(|ending| name_of(written) == format!("{stem}.{ending}"));
            let folder = written.parent().unwrap_or(written).to_string_lossy();
            let beside = Some(folder_of(&file.path)).filter(|own| joined(own, &folder) == folder_of(path));
            let is_anothers = joined(folder_of(&file.path), &folder).join(name_of(path)).exists();
            let elsewhere = folder_of(path)
                .ancestors()
                .nth(Path::new(&*folder).iter().count())
                .filter(|_| folder_of(path).ends_with(&*folder) && !is_anothers);
            let line = &file.text[line_start(&file.text, at)..line_end(&file.text, at)];
            let is_its_own_rule = line
                .split_once(':')
                .is_some_and(|(target, rest)| target.contains(&format!("{stem}.o")) && !rest.starts_with('='));
            let is_listed =
                (is_an_object || name_of(written) == name_of(path)) && !is_comment(&file.at(at)) && !is_its_own_rule;
            found.extend(beside.or(elsewhere).filter(|_| is_listed).map(|base| Listed {
                file: file.clone(),
                span,
                base: base.to_owned(),
            }));
        }
    }
    found.dedup_by(|one, other| one.file.path == other.file.path && one.span == other.span);
    found
}

/// Each list by its file and its start.
pub fn lists_with(path: &Path, codebase: &dyn Codebase) -> BTreeSet<(PathBuf, usize)> {
    let start = |listed: &Listed| listed.file.text[..listed.span.start].rfind(['(', '=', '[', ':']).unwrap_or(0);
    listings_of(path, codebase).iter().map(|listed| (listed.file.path.clone(), start(listed))).collect()
}

impl Listed {
    /// Lists another file after this one, on a line of its own if this has one.
    pub fn add(&self, path: &Path, change: &mut Change) {
        let (text, span) = (&*self.file.text, &self.span);
        let ending = text[span.clone()].rsplit('.').next().filter(|ending| ["o", "lo"].contains(ending));
        let new = relative(&self.base, &ending.map_or(path.to_owned(), |ending| path.with_extension(ending)));
        let word = text[..span.start]
            .trim_end_matches(|letter: char| {
                !letter.is_whitespace() && !",[".contains(letter) && letter != '(' && letter != '='
            })
            .len();
        let word = if text[..word].ends_with("$(") { word - "$(".len() } else { word };
        let quote = if text[span.end..].starts_with(['"', '\'']) { &text[span.end..=span.end] } else { "" };
        let has_commas = !quote.is_empty() && !name_of(&self.file.path).to_lowercase().contains("cmake");
        let indent = &text[line_start(text, word)..word];
        let is_a_makefile =
            name_of(&self.file.path).to_lowercase().contains("makefile") || name_of(&self.file.path).ends_with(".mk");
        let gap = match indent.trim().is_empty() && !text[span.end..line_end(text, span.end)].contains('.') {
            true => format!("{}{}{indent}", if is_a_makefile { " \\" } else { "" }, self.file.line_end()),
            false => " ".to_owned(),
        };
        let item = format!("{}{gap}{}{new}{quote}", if has_commas { "," } else { "" }, &text[word..span.start]);
        change.insert(&self.file, span.end + quote.len(), &item);
    }
}
