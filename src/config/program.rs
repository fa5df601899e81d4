//! Finding a preset's program: the project's own copy, then one on `PATH`, then the one that Sextant installed.

use std::path::{Path, PathBuf};

use super::may_take;
use super::packages::Prefix;
use super::preset::{BUILT_IN, Preset};
use crate::text::uri::real_path;

pub(super) struct Program<'p> {
    pub path: PathBuf,
    /// Set when it is Sextant's own copy.
    pub prefix: Option<Prefix<'p>>,
    /// The folder whose `node_modules` holds the preset's plugin.
    pub plugin: Option<PathBuf>,
    /// The user's own copy of the module that the server would otherwise load from where it must not.
    pub module: Option<PathBuf>,
}

/// Where a program is looked for.
pub(super) struct Places<'a> {
    pub root: &'a Path,
    pub directory: &'a Path,
    pub path: &'a [PathBuf],
    /// Sextant's folder of installed servers.
    pub servers: Option<&'a Path>,
    pub is_trusted: bool,
}

/// The error says how to get it.
pub(super) fn find<'p>(preset: &'p Preset, places: &Places) -> Result<Program<'p>, String> {
    let program = preset.command.first().ok_or("the server's command is empty")?;
    let untrusted = match (&preset.untrusted, places.is_trusted) {
        (None, false) => return Err(needs_trust(program)),
        (rules, is_trusted) => rules.as_ref().filter(|_| !is_trusted),
    };
    let local: Vec<PathBuf> = places.local(&preset.local).collect();
    let usual = [&local, places.path].concat();
    let is_default = BUILT_IN.iter().any(|built_in| built_in.command.first() == Some(program));
    let which = |name: &str, folders: &[PathBuf]| {
        let is_relative = Path::new(name).is_relative() && Path::new(name).components().count() > 1;
        let found = which::which_in_all(name, std::env::join_paths(folders).ok(), places.directory);
        let is_foreign = |path: &PathBuf| {
            path.parent().is_some_and(|folder| local.iter().any(|own| own == folder)) && !may_take(path, places.root)
        };
        found.ok().filter(|_| places.is_trusted || !is_relative)?.find(|path| !is_foreign(path))
    };
    let search = |folders: &[PathBuf]| {
        let others = preset.programs.iter().filter(|_| is_default && preset.plugin.is_none());
        let others = others.filter(|name| untrusted.is_none_or(|rules| !rules.unsafe_programs.contains(name)));
        std::iter::once(program).chain(others).find_map(|name| which(name, folders))
    };
    let prefixes = preset.packages.iter().filter_map(|packages| Some(packages.prefix(places.servers?)));
    let installed = || prefixes.clone().find(Prefix::is_installed);
    let own = || installed().and_then(|prefix| Some((search(&prefix.programs())?, Some(prefix))));
    let missing = |what: String| {
        let place = if places.is_trusted { "" } else { " outside the project, which is not trusted" };
        format!("{what} was not found{place}. {}", how_to_install(preset, is_default))
    };
    let found = search(&usual).map(|path| (path, None)).or_else(own);
    let (path, prefix) = found.ok_or_else(|| missing(format!("the language server `{program}`")))?;
    let mut module = None;
    if let Some(name) =
        preset.module_rules().and_then(|rules| rules.module.as_deref()).filter(|name| !places.may_load(name))
    {
        let mut starts = [real_path(&path)].into_iter().chain(installed().map(|prefix| prefix.folder));
        let own = starts.find_map(|start| module_above(&start, name));
        module = Some(own.ok_or_else(|| missing(format!("`{name}`")))?);
    }
    let Some(package) = &preset.plugin else { return Ok(Program { path, prefix, plugin: None, module }) };
    // A plugin is a package beside some program of its makers', or a dependency of that.
    let beside = preset.programs.iter().filter_map(|name| which(name, &usual)).chain([path.clone()]);
    let mut starts = [places.root.to_owned()]
        .into_iter()
        .chain(beside.map(|it| real_path(&it)))
        .chain(installed().map(|it| it.folder));
    let plugin = starts.find_map(|start| {
        let holds = |folder: &&Path| may_take(&folder.join("node_modules").join(package), &start);
        start.ancestors().find(holds).map(Path::to_owned)
    });
    let plugin = plugin.ok_or_else(|| missing(format!("the package `{package}`")))?;
    Ok(Program { path, prefix, plugin: Some(plugin), module })
}

impl Places<'_> {
    /// The project's own folders of programs, the nearest first.
    fn local(&self, names: &[String]) -> impl Iterator<Item = PathBuf> {
        let above = self.root.ancestors().filter(|_| self.is_trusted);
        above.flat_map(move |above| names.iter().map(move |name| above.join(name)))
    }

    /// Whether a server may take the module that it finds by itself, from its root up.
    fn may_load(&self, name: &str) -> bool {
        let mut copies = self.root.ancestors().map(|above| above.join("node_modules").join(name));
        self.is_trusted && copies.find(|copy| copy.exists()).is_none_or(|copy| may_take(&copy, self.root))
    }
}

/// The file at a path in the nearest `node_modules` that has it.
pub(super) fn module_above(start: &Path, name: &str) -> Option<PathBuf> {
    super::nearest(&format!("node_modules/{name}"), start)
}

fn needs_trust(program: &str) -> String {
    format!(
        "the language server `{program}` may run the project's code, and the project is not trusted. \
         If the user trusts it, they can run `sextant trust` there"
    )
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
