//! `sextant install`: pinned servers in Sextant's own folder, from each ecosystem's package manager.
//!
//! The manager checks what it downloads against its registry's checksums, and has the user's registry and proxy
//! settings. Environments hold their own path and cannot be moved, so each is made in place, under a lock, and counts
//! only once its marker is written.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::process::Command;

use super::languages::{self, Language};
use crate::config::{Caller, Manager, Mend, Prefix, Preset, Settings, choose_toolchain};
use crate::os::process::{Pipes, ProcessTree};
use crate::text::count;

/// Takes a line on what is being done.
pub type Tell<'a> = &'a dyn Fn(&str);

/// Returns whether all that was wanted is there now. One failure does not stop the others.
pub async fn install(settings: &Settings, names: &[String], tell: Tell<'_>) -> Result<bool> {
    let servers = settings.home.servers.as_ref().context("there is no home folder to install into")?;
    let mut is_whole = true;
    for wanted in wanted(settings, names, tell)? {
        let preset = &wanted.preset;
        if let Err(error) = install_preset(&wanted, servers, tell).await {
            let by_hand = preset.install.as_ref().map(|how| format!("\nTo install it yourself: {how}"));
            tell(&format!("{}: not installed: {error:#}.{}", preset.name, by_hand.unwrap_or_default()));
            is_whole = false;
        }
    }
    Ok(is_whole)
}

/// A server to install.
struct Wanted {
    preset: Preset,
    /// A source file that it must understand.
    sample: Option<PathBuf>,
}

/// The named presets, or else those that the project's files need and that are missing.
fn wanted(settings: &Settings, names: &[String], tell: Tell) -> Result<Vec<Wanted>> {
    let (all, needed) = (Caller::new(settings).all_presets(), languages::asked_for(settings));
    let named = |name: &String| {
        let known = || all.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
        let preset = all.iter().find(|it| it.name == *name).cloned();
        let preset = preset.ok_or_else(|| anyhow!("`{name}` is not a preset ({})", known()))?;
        let sample = needed.iter().find(|language| language.preset.name == *name).map(|it| it.sample.clone());
        Ok(Wanted { preset, sample })
    };
    if !names.is_empty() {
        return names.iter().map(named).collect();
    }
    if needed.is_empty() {
        tell("Nothing to install: no source file here has a preset.");
    }
    let lacking = needed.into_iter().filter(|language| {
        let why_not = reason_to_skip(settings, language);
        why_not.inspect(|why| tell(&format!("{}: {why}", language.preset.name))).is_none()
    });
    Ok(lacking.map(|Language { preset, sample, .. }| Wanted { preset, sample: Some(sample) }).collect())
}

fn reason_to_skip(settings: &Settings, language: &Language) -> Option<String> {
    let Language { preset, sample, is_built } = language;
    let by_name = |why: String| format!("left out, as {why}. For that, run `sextant install {}`.", preset.name);
    let Ok(program) = language.launch(settings).program else {
        let is_stray = (!is_built).then(|| "the project builds none of its files".to_owned());
        return is_stray.or_else(|| Some(format!("it is {}", preset.licence.as_ref()?))).map(by_name);
    };
    let is_sextants = settings.home.servers.as_ref().is_some_and(|servers| program.starts_with(servers));
    match preset.outdated(&program, sample) {
        None => Some(format!("already there, {}", program.display())),
        Some(_) if is_sextants => None,
        Some(outdated) => {
            let how = preset.install.as_deref().unwrap_or_default();
            Some(format!("{} comes first, but {outdated}. Remove it, or replace it: {how}", program.display()))
        }
    }
}

/// Tries each of its sets of packages whose manager is there, until one gives a server.
async fn install_preset(wanted: &Wanted, servers: &Path, tell: Tell<'_>) -> Result<()> {
    let (name, packages) = (&wanted.preset.name, &wanted.preset.packages);
    let prefixes: Vec<_> = packages.iter().map(|packages| packages.prefix(servers)).collect();
    if let Some(prefix) = prefixes.iter().find(|prefix| wanted.is_met_by(prefix)) {
        tell(&format!("{name}: already installed in {}", prefix.folder.display()));
        return Ok(());
    }
    ensure!(!prefixes.is_empty(), "it has no package that Sextant can install");
    let mut failure = None;
    for prefix in &prefixes {
        let manager = prefix.packages.manager.programs().iter().find_map(|name| which::which(name).ok());
        let Some(manager) = manager else { continue };
        failure.iter().for_each(|error| tell(&format!("{name}: {error:#}. Trying its other package.")));
        match install_prefix(wanted, prefix, manager, servers, tell).await {
            Ok(()) => {
                return wanted
                    .outdated(prefix)
                    .map_or(Ok(()), |why| Err(anyhow!("the one to be had is too old: {why}")));
            }
            Err(error) => failure = Some(error),
        }
    }
    let needed: Vec<_> = packages.iter().flat_map(|packages| packages.manager.programs().iter().copied()).collect();
    Err(failure.unwrap_or_else(|| anyhow!("it needs one of these on PATH: {}", needed.join(", "))))
}

impl Wanted {
    fn is_met_by(&self, prefix: &Prefix) -> bool {
        prefix.is_installed() && self.outdated(prefix).is_none()
    }

    /// Why the server in a prefix does not understand the project.
    fn outdated(&self, prefix: &Prefix) -> Option<String> {
        let folders = std::env::join_paths(prefix.programs()).ok();
        let program = which::which_in(self.preset.command.first()?, folders, &prefix.folder).ok()?;
        self.preset.outdated(&program, self.sample.as_ref()?).map(|outdated| outdated.to_string())
    }
}

async fn install_prefix(
    wanted: &Wanted,
    prefix: &Prefix<'_>,
    manager: PathBuf,
    servers: &Path,
    tell: Tell<'_>,
) -> Result<()> {
    let (preset, name) = (&wanted.preset, &wanted.preset.name);
    let folder = &prefix.folder;
    let unwritable = || format!("{} cannot be written", folder.display());
    fs::create_dir_all(servers).with_context(unwritable)?;
    let lock = File::create(folder.with_added_extension("lock")).with_context(unwritable)?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        tell(&format!("{name}: waiting for another `sextant install`"));
    }
    lock.lock().with_context(unwritable)?;
    // Only a build from source can come out newer than before.
    let is_from_source = prefix.packages.manager == Manager::Go;
    if wanted.is_met_by(prefix) || (prefix.is_installed() && !is_from_source) {
        tell(&format!("{name}: already installed in {}", folder.display()));
        return Ok(());
    }
    tell(&format!("{name}: installing {}", prefix.packages.names.join(" ")));
    preset.licence.iter().for_each(|licence| tell(&format!("{name}: it is {licence}")));
    // Such a build replaces its one file at the end, so a failure leaves the old server to other projects.
    let is_renewed = prefix.is_installed();
    if folder.exists() && !is_renewed {
        fs::remove_dir_all(folder).with_context(unwritable)?;
    }
    if let Err(error) = fill(prefix, manager, servers, wanted.sample.as_deref()).await {
        if !is_renewed {
            _ = fs::remove_dir_all(folder);
        }
        return Err(error);
    }
    for Mend { file, purpose, new, .. } in &prefix.packages.mends {
        tell(&format!("{name}: wrote {} into {file}: {purpose}.", count(new.len(), "byte")));
    }
    fs::write(prefix.marker(), prefix.packages.names.join("\n")).with_context(unwritable)?;
    tell(&format!("{name}: installed in {}", folder.display()));
    Ok(())
}

/// Each manager runs in Sextant's own folder, so it neither reads nor writes the project.
async fn fill(prefix: &Prefix<'_>, manager: PathBuf, servers: &Path, sample: Option<&Path>) -> Result<()> {
    let (folder, names) = (&prefix.folder, &prefix.packages.names);
    let command = |program: &Path, words: &str, last: &[OsString]| {
        let mut command = Command::new(program);
        command.args(words.split(' ')).args(last).current_dir(servers);
        command
    };
    let own = [folder.clone().into_os_string()];
    let mut installing = match prefix.packages.manager {
        Manager::Npm => {
            // With `--prefix`, npm would not read the global settings.
            fs::create_dir(folder).and_then(|()| fs::write(folder.join("package.json"), "{\"private\": true}\n"))?;
            let mut npm =
                command(&manager, "install --global=false --save-exact --ignore-scripts --no-audit --no-fund", &[]);
            npm.current_dir(folder);
            npm
        }
        Manager::Pip => {
            run(command(&manager, "-m venv", &own)).await?;
            let own =
                which::which_in(Manager::Pip.programs()[1], std::env::join_paths(prefix.programs()).ok(), folder)?;
            command(&own, "-m pip install --disable-pip-version-check --no-input --no-user --only-binary=:all:", &[])
        }
        Manager::Conda => command(&manager, "create --yes --override-channels --channel conda-forge --prefix", &own),
        Manager::Go => {
            let mut go = command(&manager, "install", &[]);
            go.env("GOBIN", folder.join("bin"));
            sample.into_iter().for_each(|sample| choose_toolchain(go.as_std_mut(), sample));
            go
        }
    };
    installing.args(names);
    run(installing).await?;
    prefix
        .packages
        .mends
        .iter()
        .try_for_each(|it| mend(folder, it).with_context(|| format!("{} could not be mended", it.file)))
}

/// Its output is the progress that the user sees. It ends with this process, and so never writes past the lock.
async fn run(command: Command) -> Result<()> {
    let name = Path::new(command.as_std().get_program()).display().to_string();
    let (mut tree, Pipes { stdin, mut stdout, mut stderr }) =
        ProcessTree::spawn(command).with_context(|| format!("{name} could not be started"))?;
    drop(stdin);
    let (mut first, mut second) = (tokio::io::stderr(), tokio::io::stderr());
    let ending = async {
        let status = tree.wait().await;
        tree.kill().await;
        status
    };
    let (status, ..) =
        tokio::join!(ending, tokio::io::copy(&mut stdout, &mut first), tokio::io::copy(&mut stderr, &mut second));
    let status = status?;
    ensure!(status.success(), "{name} ended with {status}; its output is above");
    Ok(())
}

fn mend(folder: &Path, Mend { file, at, old, new, .. }: &Mend) -> Result<()> {
    let path = folder.join(file);
    let mut bytes = if old.is_empty() { Vec::new() } else { fs::read(&path)? };
    ensure!(bytes.get(*at..at + old.len()) == Some(old), "it is not the file that was tested");
    bytes.splice(*at..at + old.len(), new.iter().copied());
    // It may be a hard link into the manager's cache.
    _ = fs::remove_file(&path);
    Ok(fs::write(path, bytes)?)
}
