//! Finding a preset's program: the project's own copy, then one on `PATH`, then the one that Sextant installed.

use std::path::{Path, PathBuf};

use super::packages::Prefix;
use super::preset::{BUILT_IN, Preset};
use crate::text::uri::real_path;

pub(super) struct Program<'p> {
    pub path: PathBuf,
    /// Set when it is Sextant's own copy.
    pub prefix: Option<Prefix<'p>>,
    /// The folder whose `node_modules` holds the preset's plugin.
    pub plugin: Option<PathBuf>,
}

/// Where a program is looked for.
pub(super) struct Places<'a> {
    pub root: &'a Path,
    pub directory: &'a Path,
    pub path: &'a [PathBuf],
    /// Sextant's folder of installed servers.
    pub servers: Option<&'a Path>,
}

/// The error says how to get it.
pub(super) fn find<'p>(preset: &'p Preset, places: &Places) -> Result<Program<'p>, String> {
    let program = preset.command.first().ok_or("the server's command is empty")?;
    let local = places.root.ancestors().flat_map(|above| preset.local.iter().map(move |it| above.join(it)));
    let usual: Vec<PathBuf> = local.chain(places.path.iter().cloned()).collect();
    let is_default = BUILT_IN.iter().any(|built_in| built_in.command.first() == Some(program));
    let which = |name: &str, folders: &[PathBuf]| {
        which::which_in(name, std::env::join_paths(folders).ok(), places.directory).ok()
    };
    let search = |folders: &[PathBuf]| {
        let others = preset.programs.iter().filter(|_| is_default && preset.plugin.is_none());
        let mut names = std::iter::once(program).chain(others);
        names.find_map(|name| which(name, folders))
    };
    let prefixes = preset.packages.iter().filter_map(|packages| Some(packages.prefix(places.servers?)));
    let installed = || prefixes.clone().find(Prefix::is_installed);
    let own = || installed().and_then(|prefix| Some((search(&prefix.programs())?, Some(prefix))));
    let missing = |what: String| format!("{what} was not found. {}", how_to_install(preset, is_default));
    let found = search(&usual).map(|path| (path, None)).or_else(own);
    let (path, prefix) = found.ok_or_else(|| missing(format!("the language server `{program}`")))?;
    let Some(package) = &preset.plugin else { return Ok(Program { path, prefix, plugin: None }) };
    // A plugin is a package beside some program of its makers', or a dependency of that.
    let beside = preset.programs.iter().filter_map(|name| which(name, &usual)).chain([path.clone()]);
    let mut starts = [places.root.to_owned()]
        .into_iter()
        .chain(beside.map(|it| real_path(&it)))
        .chain(installed().map(|it| it.folder));
    let holds = |folder: &&Path| folder.join("node_modules").join(package).is_dir();
    let plugin = starts.find_map(|start| start.ancestors().find(holds).map(Path::to_owned));
    Ok(Program { path, prefix, plugin: Some(plugin.ok_or_else(|| missing(format!("the package `{package}`")))?) })
}

fn how_to_install(preset: &Preset, is_default: bool) -> String {
    let can_install = is_default && !preset.packages.is_empty();
    match (&preset.install, can_install) {
        (Some(by_hand), true) => format!("Run `sextant install {}`, or: {by_hand}", preset.name),
        (None, true) => format!("Run `sextant install {}`", preset.name),
        (Some(by_hand), false) => format!("Install it: {by_hand}"),
        (None, false) => "Install it, or put its folder on PATH".to_owned(),
    }
}
