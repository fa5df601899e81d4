//! Symbolic links into and out of what moves. No listing of the project has them, so the folders are walked.

use std::path::PathBuf;

use crate::lang::{Move, moved};
use crate::text::paths::{folder_of, joined};

/// The links that would no longer lead to what they do now.
pub fn broken_by(moves: &[Move], roots: &[PathBuf]) -> Vec<PathBuf> {
    let walk = |root| {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).filter_entry(|it| it.file_name() != ".git" && it.file_name() != "node_modules").build()
    };
    let links = roots.iter().flat_map(walk).flatten().filter(|it| it.path_is_symlink()).map(|it| it.into_path());
    let is_broken = |link: &PathBuf| {
        let written = link.read_link().unwrap_or_default().to_string_lossy().into_owned();
        link.exists()
            && joined(folder_of(&moved(moves, link)), &written) != moved(moves, &joined(folder_of(link), &written))
    };
    links.filter(is_broken).collect()
}
