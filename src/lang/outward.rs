//! The relative paths that lead out of what moves. Each is mended where it surely starts at its file's folder, and
//! doubted where it may.

use std::ops::Range;

use super::build_files::{is_a_build_file, path_around};
use super::texts::is_comment;
use crate::lang::{Relocation, Source};
use crate::os::files::has_extension;
use crate::syntax::Region;
use crate::syntax::words::is_word;
use crate::text::paths::{folder_of, joined};

/// A path in one of these starts at the file's own folder.
const PAGES: [&str; 5] = ["md", "mdx", "rst", "html", "sln"];

pub fn mend(relocation: &mut Relocation) {
    for path in relocation.files.clone() {
        let source = relocation.codebase.source(&path);
        let is_sure = is_a_build_file(&path) || has_extension(&path, &PAGES);
        for span in paths_in(&source, is_a_build_file(&path) && relocation.leaves_its_folder(&path)) {
            let (place, written) = (source.at(span.start), &source.text[span.clone()]);
            let target = joined(folder_of(&path), written);
            let is_read = relocation.settled.contains(&place) || relocation.change.touches(&source, span.clone());
            let stays_right = joined(folder_of(&relocation.moved(&path)), written) == relocation.moved(&target);
            match () {
                () if is_read || stays_right || (is_comment(&place) && !has_extension(&path, &PAGES)) => {}
                () if is_sure && (target.exists() || (written.starts_with("..") && is_a_build_file(&path))) => {
                    relocation.mend_path(&source, span);
                }
                () if target.exists() && !is_sure => {
                    relocation.change.doubt(place, "this path may start at the folder that the file leaves")
                }
                () => {}
            }
        }
    }
}

/// Those that begin with `..`; with `takes_all`, any word that could be a path.
fn paths_in(source: &Source, takes_all: bool) -> Vec<Range<usize>> {
    let marks = source
        .text
        .match_indices(if takes_all { "." } else { ".." })
        .chain(source.text.match_indices('/').filter(|_| takes_all));
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut offsets: Vec<usize> = marks.map(|(at, _)| at).take_while(|_| !source.text.contains('\0')).collect();
    offsets.sort_unstable();
    for at in offsets {
        if spans.last().is_none_or(|last| last.end <= at) {
            spans.push(path_around(&source.text, at..at));
        }
    }
    // A variable may stand for the folder, and a pattern may follow the path.
    let trimmed = |span: Range<usize>| {
        let text = &source.text[span.clone()];
        span.end - text.trim_start_matches('/').len()..span.start + text.trim_end_matches('/').len()
    };
    let is_a_path = |span: &Range<usize>| {
        let is_in_code = source.syntax.grammar.is_some() && source.syntax.region(span.start) == Region::Code;
        source
            .text
            .get(span.clone())
            .is_some_and(|text| !is_in_code && (text.starts_with("../") || (takes_all && text.contains(is_word))))
    };
    spans.into_iter().map(trimmed).filter(is_a_path).collect()
}
