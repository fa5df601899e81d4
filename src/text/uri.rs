//! File URIs and real paths.

use std::path::{Component, Path, PathBuf};

use url::Url;

/// The path of a `file:` URI; `None` for any other scheme.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
    // Editors and servers write a drive's letter in either case.
    match path.to_str().and_then(|it| it.split_at_checked(2)) {
        Some((drive, rest)) if cfg!(windows) && drive.ends_with(':') => Some((drive.to_uppercase() + rest).into()),
        _ => Some(path),
    }
}

/// The `file:` URI of an absolute path.
pub fn from_path(path: &Path) -> String {
    Url::from_file_path(path).map_or_else(|()| path.display().to_string(), String::from)
}

/// The one spelling of an absolute path: links resolved as far as the path exists, `.` and `..` removed.
pub fn real_path(path: &Path) -> PathBuf {
    if let Ok(real) = dunce::canonicalize(path) {
        return real;
    }
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => {
                real.push(name);
                real = dunce::canonicalize(&real).unwrap_or(real);
            }
            root => real.push(root),
        }
    }
    real
}
