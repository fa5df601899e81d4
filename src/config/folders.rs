//! Where package managers keep things.

use std::path::Path;

/// The files in which a package says what it is called.
pub const PACKAGE_MANIFESTS: [&str; 4] = ["Cargo.toml", "package.json", "pyproject.toml", "go.mod"];

/// Whether a path lies among installed packages.
pub fn is_installed(path: &Path) -> bool {
    path.iter().any(|name| name == "node_modules" || name == "site-packages")
}

/// Folders of these names, and those that hold one of [`CACHE_MARKS`], are a tool's own.
pub const CACHE_NAMES: [&str; 2] = ["__pycache__", ".cache"];
pub const CACHE_MARKS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
/// A folder that holds one of these is a Python environment. It may hold sources too, as after `python -m venv .`.
pub const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];

/// A folder of the first name is one too, beside a file of the second.
pub const OUTPUT_FOLDER: (&str, &str) = ("target", "Cargo.toml");
/// Where an environment keeps its packages.
pub const ENVIRONMENT_PACKAGES: &str = "site-packages";
/// TypeScript's servers go on in silence without these, if they cannot parse them.
pub const UNREPORTED_SETTINGS: [&str; 2] = ["tsconfig.json", "jsconfig.json"];
