//! pyright reads its settings and finds its packages once, and goes on without settings that it cannot read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::{Quirks, Session};
use crate::backend::Doubt;
use crate::config::{Launch, parse_jsonc};
use crate::lang::Source;
use crate::note::Reply;
use crate::text::read_source;

/// A longer chain of settings is a loop.
const MAX_EXTENDS: usize = 16;

pub struct Pyright;

#[async_trait]
impl Quirks for Pyright {
    fn inputs(&self, launch: &Launch, _: &Source) -> Vec<PathBuf> {
        super::python::site_packages(launch).into_iter().chain(settings(&launch.root).0).collect()
    }

    fn is_checked_like_its_neighbours(&self, launch: &Launch, source: &Source) -> bool {
        let directs = |line: &str| line.starts_with('#') && (line.contains("pyright") || line.contains("type:"));
        let ends_early = |line: &str| ["assert", "raise", "sys.exit", "exit"].iter().any(|word| line.starts_with(word));
        !["sys.platform", "sys.version", "os.name"].iter().any(|it| source.text.contains(it))
            && !source.text.lines().any(|line| directs(line.trim_start()) || ends_early(line))
            && settings(&launch.root).0.iter().all(|file| read(file).is_ok_and(|it| it["ignore"].is_null()))
    }

    fn why_unchecked(&self, _: &Source) -> &'static str {
        "`ignore` or `typeCheckingMode` in its settings, a comment in the file, or a test of the platform turns checking off"
    }

    async fn check_project(&self, session: &Session<'_>, _: &Arc<Source>) -> Reply<()> {
        if let Some(why) = settings(&session.server.launch.root).1 {
            session.doubt(Doubt::NotLoaded { server: session.server.name().to_owned(), why });
        }
        Ok(())
    }
}

/// The root's settings file with those that it extends, and what is wrong with them.
fn settings(root: &Path) -> (Vec<PathBuf>, Option<String>) {
    let mut next =
        ["pyrightconfig.json", "pyproject.toml"].map(|name| root.join(name)).into_iter().find(|it| it.is_file());
    let mut files = Vec::new();
    while let Some(file) = next.take().filter(|_| files.len() < MAX_EXTENDS) {
        files.push(file.clone());
        match read(&file) {
            Ok(settings) => next = settings["extends"].as_str().map(|base| file.with_file_name(base)),
            Err(why) => return (files, Some(why)),
        }
    }
    (files, None)
}

fn read(file: &Path) -> Result<serde_json::Value, String> {
    if file.extension().is_none_or(|extension| extension != "toml") {
        return parse_jsonc(file).map_err(|problem| problem.message);
    }
    let text = read_source(file).map_err(|error| format!("{} cannot be read: {error}", file.display()))?;
    let settings: serde_json::Value =
        toml::from_str(&text).map_err(|error| format!("{} is broken: {}", file.display(), error.message()))?;
    let tool = &settings["tool"];
    Ok(tool.get("basedpyright").unwrap_or(&tool["pyright"]).clone())
}
