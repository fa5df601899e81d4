//! A whole Rust workspace's errors, from one run of the compiler.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Session;
use super::rust_analyzer::{check, diagnostic};
use crate::backend::{Diagnostic, Fault, Reply, Severity};
use crate::config::Quirks;
use crate::text::{clip, read_source, uri::real_path};

pub struct Build {
    pub errors: Vec<Diagnostic>,
    manifest: PathBuf,
    /// The files that the compiler read; `None` if it failed.
    read: Option<HashSet<PathBuf>>,
    /// Whether other crates may wait for one that failed.
    has_other_crates: bool,
}

impl Session<'_> {
    /// Whether only a compiler, which reads the disk, finds all errors.
    pub fn has_compiler(&self) -> bool {
        let launch = &self.server.launch;
        launch.preset.quirks == Some(Quirks::RustAnalyzer) && launch.root.join("Cargo.toml").is_file()
    }

    /// Compiles the server's root, or a copy of it. `None` for a server that needs no compiler.
    pub async fn compile(&self, copy: Option<&Path>) -> Reply<Option<Build>> {
        if !self.has_compiler() {
            return Ok(None);
        }
        (self.progress)("Running cargo check".to_owned());
        let root = copy.unwrap_or(&self.server.launch.root);
        let (manifest, target) = (root.join("Cargo.toml"), root.join("target/baseline"));
        let mut more = vec![OsStr::new("--workspace")];
        more.extend(copy.iter().flat_map(|_| [OsStr::new("--target-dir"), target.as_os_str()]));
        let (lines, stderr) = self.clock.limit("cargo check was running", check(self, &manifest, &more)).await?;
        let is_built = lines.iter().any(|line| line.success == Some(true));
        let own = lines.iter().filter(|line| line.manifest_path.as_ref().is_some_and(|it| it.starts_with(root)));
        let read = is_built.then(|| own.flat_map(|it| &it.filenames).flat_map(|it| sources_of(it, root)).collect());
        let all = lines.into_iter().filter_map(|line| diagnostic(self, line.message?, &line.manifest_path?));
        let errors: Vec<_> = all.filter(|it| it.severity == Severity::Error).collect();
        if !is_built && errors.is_empty() {
            let why = clip(&stderr[stderr.find("error").unwrap_or(0)..], 400);
            return Err(Fault::Refused { server: "cargo".to_owned(), method: "check".to_owned(), why });
        }
        let text = read_source(&manifest).unwrap_or_default();
        let has_other_crates = ["members", "[[", "path"].iter().any(|word| text.contains(word))
            || ["tests", "examples", "benches", "src/bin", "build.rs"].iter().any(|name| root.join(name).exists())
            || ["src/lib.rs", "src/main.rs"].iter().all(|name| root.join(name).exists());
        Ok(Some(Build { errors, manifest, read, has_other_crates }))
    }
}

impl Build {
    /// What may have errors that the compiler did not get to, and why.
    pub fn gaps<'p>(&self, changed: impl Iterator<Item = &'p PathBuf>, has_old_errors: bool) -> Vec<(PathBuf, String)> {
        let (paths, why) = match &self.read {
            Some(read) => {
                (changed.filter(|it| !read.contains(*it)).collect(), "no `mod` item of this build takes it in")
            }
            None if has_old_errors => (vec![&self.manifest], "older errors stop the compiler, and may hide new ones"),
            None if self.has_other_crates => (vec![&self.manifest], "crates that use one with errors are not compiled"),
            None => (Vec::new(), ""),
        };
        paths.into_iter().map(|path| (path.clone(), why.to_owned())).collect()
    }
}

/// Beside what it makes, the compiler leaves a makefile with an empty rule for each file that it read.
fn sources_of(artifact: &Path, root: &Path) -> Vec<PathBuf> {
    let stem = artifact.file_stem().unwrap_or_default().to_string_lossy();
    let folder = artifact.parent().unwrap_or(artifact);
    let of_script = format!("build_script_build-{}", folder.to_string_lossy().rsplit('-').next().unwrap_or_default());
    let names = [stem.strip_prefix("lib").unwrap_or(&stem), &stem, &of_script];
    let text = names.iter().find_map(|name| read_source(&folder.join(format!("{name}.d"))).ok()).unwrap_or_default();
    let rules = text.lines().filter_map(|line| line.strip_suffix(':'));
    rules.map(|name| real_path(&root.join(name.replace("\\ ", " ")))).collect()
}
