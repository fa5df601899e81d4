//! `sextant install`: pinned servers in Sextant's own folder, from each ecosystem's package manager.
//!
//! The manager checks what it downloads against its registry's checksums, and has the user's registry and proxy
//! settings. Environments hold their own path and cannot be moved, so each is made in place, under a lock, and counts
//! only once its marker is written.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::Context;
use anyhow::{Result, anyhow, bail, ensure};
use tokio::process::Command;

use super::languages;
use crate::config::{Caller, Manager, Mend, Prefix, Preset, Settings};
use crate::os::process::{Pipes, ProcessTree};

/// Takes a line on what is being done.
pub type Tell<'a> = &'a dyn Fn(&str);

/// Returns whether all that was wanted is there now. One failure does not stop the others.
pub async fn install(settings: &Settings, names: &[String], tell: Tell<'_>) -> Result<bool> {
    let servers = settings.home.servers.as_ref().context("there is no home folder to install into")?;
    let mut is_whole = true;
    for preset in wanted(settings, names, tell)? {
        if let Err(error) = install_preset(&preset, servers, tell).await {
            let by_hand = preset.install.as_ref().map(|how| format!("\nTo install it yourself: {how}"));
            tell(&format!("{}: not installed: {error:#}.{}", preset.name, by_hand.unwrap_or_default()));
            is_whole = false;
        }
    }
    Ok(is_whole)
}

/// The named presets, or else those that the project's files need and that are missing.
fn wanted(settings: &Settings, names: &[String], tell: Tell) -> Result<Vec<Preset>> {
    let all = Caller::new(settings).all_presets();
    let named = |name: &String| {
        let known = || all.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
        all.iter().find(|it| it.name == *name).cloned().ok_or_else(|| anyhow!("`{name}` is not a preset ({})", known()))
    };
    let mut wanted = names.iter().map(named).collect::<Result<Vec<_>>>()?;
    let needed = if names.is_empty() { languages::asked_for(settings) } else { Vec::new() };
    if names.is_empty() && needed.is_empty() {
        tell("Nothing to install: no source file here has a preset.");
    }
    for language in needed {
        match (language.launch(settings).program, &language.preset) {
            (Ok(program), Preset { name, .. }) => tell(&format!("{name}: already there, {}", program.display())),
            (_, Preset { name, licence: Some(licence), .. }) => {
                tell(&format!("{name}: left out, as it is {licence}. For that, run `sextant install {name}`."));
            }
            _ => wanted.push(language.preset),
        }
    }
    Ok(wanted)
}

async fn install_preset(preset: &Preset, servers: &Path, tell: Tell<'_>) -> Result<()> {
    let (name, prefixes) = (&preset.name, preset.packages.iter().map(|packages| packages.prefix(servers)));
    let is_there = |prefix: &Prefix| tell(&format!("{name}: already installed in {}", prefix.folder.display()));
    if let Some(prefix) = prefixes.clone().find(Prefix::is_installed) {
        is_there(&prefix);
        return Ok(());
    }
    ensure!(!preset.packages.is_empty(), "it has no package that Sextant can install");
    let with_manager =
        |prefix: Prefix<'_>| programs(prefix.packages.manager).iter().find_map(|it| which::which(it).ok());
    let Some((manager, prefix)) = prefixes.clone().find_map(|it| Some((with_manager(it.clone())?, it))) else {
        let needed: Vec<_> = prefixes.flat_map(|it| programs(it.packages.manager).iter().copied()).collect();
        bail!("it needs one of these on PATH: {}", needed.join(", "));
    };
    let folder = &prefix.folder;
    let unwritable = || format!("{} cannot be written", folder.display());
    fs::create_dir_all(servers).with_context(unwritable)?;
    let lock = File::create(folder.with_added_extension("lock")).with_context(unwritable)?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        tell(&format!("{name}: waiting for another `sextant install`"));
    }
    lock.lock().with_context(unwritable)?;
    if prefix.is_installed() {
        is_there(&prefix);
        return Ok(());
    }
    tell(&format!("{name}: installing {}", prefix.packages.names.join(" ")));
    preset.licence.iter().for_each(|licence| tell(&format!("{name}: it is {licence}")));
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(unwritable)?;
    }
    if let Err(error) = fill(&prefix, manager, servers).await {
        _ = fs::remove_dir_all(folder);
        return Err(error);
    }
    fs::write(prefix.marker(), prefix.packages.names.join("\n")).with_context(unwritable)?;
    tell(&format!("{name}: installed in {}", folder.display()));
    Ok(())
}

fn programs(manager: Manager) -> &'static [&'static str] {
    match manager {
        Manager::Npm => &["npm"],
        Manager::Pip if cfg!(windows) => &["py", "python"],
        Manager::Pip => &["python3", "python"],
        Manager::Conda => &["micromamba", "mamba", "conda"],
        Manager::Go => &["go"],
    }
}

/// Each manager runs in Sextant's own folder, so it neither reads nor writes the project.
async fn fill(prefix: &Prefix<'_>, manager: PathBuf, servers: &Path) -> Result<()> {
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
            let python = which::which_in("python", std::env::join_paths(prefix.programs()).ok(), folder)?;
            command(&python, "-m pip install --disable-pip-version-check --no-input --no-user --only-binary=:all:", &[])
        }
        Manager::Conda => command(&manager, "create --yes --override-channels --channel conda-forge --prefix", &own),
        Manager::Go => {
            let mut go = command(&manager, "install", &[]);
            go.env("GOBIN", folder.join("bin"));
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

fn mend(folder: &Path, Mend { file, at, old, new }: &Mend) -> Result<()> {
    let path = folder.join(file);
    let mut bytes = if old.is_empty() { Vec::new() } else { fs::read(&path)? };
    ensure!(bytes.get(*at..at + old.len()) == Some(old), "it is not the file that was tested");
    bytes.splice(*at..at + old.len(), new.iter().copied());
    // It may be a hard link into the manager's cache.
    _ = fs::remove_file(&path);
    Ok(fs::write(path, bytes)?)
}
