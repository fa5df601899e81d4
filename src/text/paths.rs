//! Arithmetic on paths, without asking the disk.

use std::path::{Component, Path, PathBuf};

/// The way from a folder to a path, with `/` between its parts; empty for the folder itself.
pub fn relative(folder: &Path, path: &Path) -> String {
    let shared = folder.iter().zip(path).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".into());
    up.chain(path.iter().skip(shared).map(|name| name.to_string_lossy())).collect::<Vec<_>>().join("/")
}

/// Where a written path leads from a folder.
pub fn joined(folder: &Path, written: &str) -> PathBuf {
    Path::new(written).components().fold(folder.to_owned(), |mut path, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = path.pop(),
            name => path.push(name),
        }
        path
    })
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A file's name up to its first dot.
pub fn stem_of(path: &Path) -> String {
    name_of(path).split('.').next().unwrap_or_default().to_owned()
}
