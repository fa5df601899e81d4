//! Finding and running the formatter that a project uses. Those that Sextant knows are in `config/checkers`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::job::output;
use crate::config::{Caller, Preset};
use crate::os::files::has_extension;
use crate::text::paths::folder_of;
use crate::text::read_source;
use crate::text::uri::real_path;

static KNOWN: LazyLock<Vec<Description>> = LazyLock::new(|| {
    let all =
        toml::from_str::<BTreeMap<String, Vec<Description>>>(include_str!("../../config/checkers/formatters.toml"));
    all.expect("a test uses it").into_values().flatten().collect()
});

#[derive(Deserialize)]
struct Description {
    extensions: Vec<String>,
    command: Vec<String>,
    preset: String,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    #[serde(default)]
    is_usual: bool,
}

pub struct Formatter {
    program: PathBuf,
    arguments: &'static [String],
    env: BTreeMap<String, String>,
    /// The project's files say that it uses this one.
    pub has_settings: bool,
}

impl Formatter {
    /// It may run the project's code, so a project that is not trusted has none.
    pub fn of(file: &Path, caller: &Caller, root: &Path) -> Option<Self> {
        let fits = |own: &&Description| {
            caller.is_trusted && has_extension(file, &Vec::from_iter(own.extensions.iter().map(String::as_str)))
        };
        KNOWN.iter().filter(fits).find_map(|own| {
            let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            let mut places =
                folders.flat_map(|folder| own.settings.iter().map(move |(name, words)| (folder.join(name), words)));
            let has_settings = places.any(|(path, words)| read_source(&path).is_ok_and(|text| text.contains(words)));
            let (program, env) = (has_settings || own.is_usual).then(|| own.find(caller, nearest_folder(file)))??;
            Some(Self { program, arguments: &own.command[1..], env, has_settings })
        })
    }

    /// `None` if it fails.
    pub async fn format(&self, file: &Path, text: &str) -> Option<String> {
        let manifests = file.ancestors().filter_map(|folder| {
            toml::from_str::<serde_json::Value>(&read_source(&folder.join("Cargo.toml")).ok()?).ok()
        });
        let mut editions = manifests.filter_map(|it| {
            Some(it["package"]["edition"].as_str().or(it["workspace"]["package"]["edition"].as_str())?.to_owned())
        });
        let mut filled = |word: &String| match &**word {
            "{edition}" => editions.next().unwrap_or("2015".to_owned()),
            word => word.replace("{path}", &file.to_string_lossy()),
        };
        let mut command = tokio::process::Command::new(&self.program);
        command
            .args(self.arguments.iter().map(&mut filled))
            .env_clear()
            .envs(&self.env)
            .current_dir(nearest_folder(file));
        let printed = output(command, text.as_bytes()).await.ok()?;
        (printed.status.success() && printed.stdout.trim().is_empty() == text.trim().is_empty())
            .then_some(printed.stdout)
    }
}

impl Description {
    fn find(&self, caller: &Caller, folder: &Path) -> Option<(PathBuf, BTreeMap<String, String>)> {
        let preset = caller.all_presets().into_iter().find(|preset| preset.name == self.preset)?;
        let launch = |program: &str| {
            let preset =
                Preset { command: vec![program.to_owned()], programs: Vec::new(), plugin: None, ..preset.clone() };
            caller.launch(preset, folder, folder, serde_json::Value::Null)
        };
        let own = launch(&self.command[0]);
        // Only `go` itself may be on PATH.
        let beside_go = || {
            Some(real_path(&launch("go").program.ok()?).with_file_name(&self.command[0])).filter(|path| path.is_file())
        };
        Some((own.program.ok().or_else(|| beside_go().filter(|_| self.command[0] == "gofmt"))?, own.env))
    }
}

/// That of a new file may not be there yet.
fn nearest_folder(file: &Path) -> &Path {
    file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(folder_of(file))
}
