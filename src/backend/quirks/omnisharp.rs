//! OmniSharp knows a project's packages, and the projects that it uses through others, only after a restore.
//!
//! A fresh clone has had none. Sextant runs it with its output in the server's folder, where OmniSharp then looks.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::{Quirks, Session, tool};
use crate::backend::Doubt;
use crate::config::{Launch, fingerprint};
use crate::lang::Source;
use crate::note::Reply;
use crate::os::files::has_extension;
use crate::text::read_source;

/// MSBuild imports this first, by a variable of the preset. A project that the user has restored keeps that result.
const SETTINGS: &str = r#"<Project>
  <PropertyGroup Condition="'$(SextantRestores)' == 'true' Or !Exists('$(MSBuildProjectDirectory)/obj/project.assets.json')">
    <SextantFolder>$(MSBuildThisFileDirectory)restored/$(MSBuildProjectName)$([MSBuild]::StableStringHash($(MSBuildProjectFullPath)))/</SextantFolder>
    <MSBuildProjectExtensionsPath>$(SextantFolder)</MSBuildProjectExtensionsPath>
    <NuGetLockFilePath>$(SextantFolder)packages.lock.json</NuGetLockFilePath>
  </PropertyGroup>
</Project>
"#;

pub struct OmniSharp;

#[async_trait]
impl Quirks for OmniSharp {
    fn more_arguments(&self, launch: &Launch) -> Vec<String> {
        write_settings(launch);
        Vec::new()
    }

    async fn prepare(&self, session: &Session<'_>) -> Reply<()> {
        let (server, launch) = (&session.server, &session.server.launch);
        // An editor's server reads what the editor's own builds leave.
        if launch.is_clients || launch.program.is_err() {
            return Ok(());
        }
        let is_build_file = |path: &PathBuf| has_extension(path, &["csproj", "props", "targets", "config"]);
        let mut files: Vec<_> = session.workspace.files().filter(is_build_file).collect();
        files.sort();
        let projects: Vec<_> = files.iter().filter(|path| needs_restore(path, &launch.root)).collect();
        let texts = files.iter().map(|path| read_source(path).unwrap_or_default());
        let state = fingerprint(&format!("{projects:?}{}", texts.collect::<String>()));
        let _alone =
            session.clock.limit("waiting for dotnet restore", async { Ok(server.syncing.lock().await) }).await?;
        if server.memory().restored.0 == state {
            return Ok(());
        }
        let errors = if projects.is_empty() { Vec::new() } else { restore(session, &projects).await? };
        let memory = &mut *server.memory();
        memory.restored = (state, errors);
        memory.process.needs_restart |= memory.process.started.is_some() && !projects.is_empty();
        Ok(())
    }

    async fn check_loaded(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<()> {
        let errors = session.server.memory().restored.1.clone();
        // An error begins with the file of its project, if it has one.
        let concerns = |error: &&String| {
            let project = error.split_once(".csproj").and_then(|(path, _)| Path::new(path).parent());
            project.is_none_or(|folder| source.path.starts_with(folder))
        };
        if let Some(error) = errors.iter().find(concerns) {
            let why = format!("`dotnet restore` failed: {error}");
            session.doubt(Doubt::NotLoaded { server: session.server.name().to_owned(), why });
        }
        Ok(())
    }
}

fn needs_restore(path: &Path, root: &Path) -> bool {
    has_extension(path, &["csproj"])
        && path.starts_with(root)
        && !path.with_file_name("obj/project.assets.json").is_file()
}

fn write_settings(launch: &Launch) {
    let file = launch.own_folder().join("Sextant.props");
    if !read_source(&file).is_ok_and(|text| text == SETTINGS) {
        _ = std::fs::write(file, SETTINGS);
    }
}

/// Restores the projects in one run. Returns its errors.
async fn restore(session: &Session<'_>, projects: &[&PathBuf]) -> Reply<Vec<String>> {
    let launch = &session.server.launch;
    (session.progress)("Running dotnet restore".to_owned());
    write_settings(launch);
    let solution = launch.own_folder().join("Sextant.sln");
    _ = std::fs::write(&solution, solution_of(projects));
    // A solution would take NuGet's settings from its own folder.
    let mut settings_folder = std::ffi::OsString::from("-p:RestoreRootConfigDirectory=");
    settings_folder.push(&launch.root);
    let flags = "--nologo --verbosity quiet --disable-build-servers -p:SextantRestores=true -p:NuGetAudit=false";
    let mut arguments = vec![OsStr::new("restore"), solution.as_os_str(), &settings_folder];
    arguments.extend(flags.split(' ').map(OsStr::new));
    let running = async { Ok(tool::run(launch, "dotnet", &arguments).await) };
    // Without `dotnet`, as under Mono, the server does what it can.
    let (output, complaints) = session.clock.limit("dotnet restore was running", running).await?.unwrap_or_default();
    let said = String::from_utf8_lossy(&output) + &*complaints;
    let without_solution = |line: &str| line.trim().trim_end_matches(&format!(" [{}]", solution.display())).to_owned();
    Ok(said.lines().filter(|line| line.contains(": error ")).map(without_solution).collect())
}

/// In the old format, which every SDK reads.
fn solution_of(projects: &[&PathBuf]) -> String {
    const KIND: &str = "{FAE04EC0-301F-11D3-BF4B-00C04F79EFBC}";
    let (mut listed, mut configured) = (String::new(), String::new());
    for (index, project) in projects.iter().enumerate() {
        let id = format!("{{00000000-0000-0000-0000-{:012X}}}", index + 1);
        _ = writeln!(listed, "Project(\"{KIND}\") = \"P{index}\", \"{}\", \"{id}\"\nEndProject", project.display());
        for key in ["ActiveCfg", "Build.0"] {
            _ = writeln!(configured, "{id}.Debug|Any CPU.{key} = Debug|Any CPU");
        }
    }
    format!(
        "Microsoft Visual Studio Solution File, Format Version 12.00\n{listed}Global\n\
         GlobalSection(SolutionConfigurationPlatforms) = preSolution\nDebug|Any CPU = Debug|Any CPU\nEndGlobalSection\n\
         GlobalSection(ProjectConfigurationPlatforms) = postSolution\n{configured}EndGlobalSection\nEndGlobal\n"
    )
}
