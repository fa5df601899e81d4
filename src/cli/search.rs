//! `grep`, `glob` and `read`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Error, Result, bail};

use super::arguments::{Read, Search};
use super::{print, settings, warn};
use crate::host::Link;
use crate::search::{Request, Scope};

pub async fn search(request: Request, Search { directories, limit, json }: Search) -> Result<bool> {
    let scope = scope(&directories)?;
    let request = Request { limit: limit.unwrap_or(scope.max_results), ..request };
    let found = Link::new().search(&scope, &request).await.map_err(Error::msg)?;
    print(if json { found.to_json().to_string() } else { found.to_text() })?;
    Ok(!found.is_empty() || !found.more.is_empty())
}

pub fn read(Read { file, directories, offset, limit }: &Read) -> Result<bool> {
    let lines = scope(directories)?.read(file, *offset, *limit, &[], &AtomicBool::new(false));
    print(lines.map_err(Error::msg)?).map(|()| true)
}

fn scope(directories: &[PathBuf]) -> Result<Scope> {
    let mut settings = settings()?;
    if !directories.is_empty() {
        // Its folders would be replaced anyway, and a large database takes a while to read.
        settings.search.compile_commands_dir = None;
    }
    let mut scope = Scope::resolve(&settings);
    if !directories.is_empty() {
        scope = scope.with_directories(directories).map_err(Error::msg)?;
    }
    scope.problems.iter().for_each(warn);
    if scope.directories.is_empty() {
        bail!("there are no external directories. Give --dir, or list `directories` in opencode.json or sextant.toml.");
    }
    Ok(scope)
}
