//! Which server answers for a file, and with which root.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Asker, Outcome};
use crate::backend::Server;
use crate::config::{Launch, Preset, ServerSettings};
use crate::mux::State;
use crate::note::Note;
use crate::search::{Engine, worktree_top};
use crate::text::uri;

/// The host's servers.
pub trait Servers: Send + Sync {
    fn engine(&self) -> &Arc<Engine>;
    fn running(&self) -> Vec<Arc<Server>>;
    fn start(&self, launch: Launch) -> Arc<Server>;
    /// Ends a server, unless someone holds a lease on it.
    fn end<'a>(&'a self, server: &'a Arc<Server>) -> BoxFuture<'a, ()>;
}

/// The presets open to an asker, the most wanted first.
pub struct Choices<'a> {
    asker: &'a Asker,
    /// With whether each may be started, or only joined.
    presets: Vec<(Preset, bool)>,
}

impl<'a> Choices<'a> {
    pub fn new(asker: &'a Asker) -> Self {
        let (mut own, mut presets) = (asker.caller.chosen_presets(), Vec::new());
        for (id, entry) in asker.servers.as_object().into_iter().flatten() {
            let replaced =
                own.iter().find(|preset| preset.opencode.as_ref() == Some(id) && preset.when.is_none()).cloned();
            let named = from_opencode(asker, entry, replaced.as_ref());
            if asker.may_start && (entry["disabled"] == true || !named.is_empty()) {
                own.retain(|preset| preset.opencode.as_ref() != Some(id));
            }
            presets.extend(
                named.into_iter().filter(|_| entry["disabled"] != true).map(|preset| (preset, asker.may_start)),
            );
        }
        presets.extend(own.into_iter().map(|preset| (preset, true)));
        Self { asker, presets }
    }

    pub fn presets(&self) -> impl Iterator<Item = &Preset> {
        self.presets.iter().map(|(preset, _)| preset).filter(|preset| preset.navigates != Some(false))
    }

    /// The server for a file, passing over those that were `rejected`.
    pub fn server(&self, host: &dyn Servers, file: &Path, rejected: &[Arc<Server>]) -> Outcome<Arc<Server>> {
        let is_usable = |server: &Arc<Server>| !rejected.iter().any(|other| Arc::ptr_eq(other, server));
        let mut running = host.running();
        running.sort_by_key(|server| {
            (server.mux().client_count() == 0, std::cmp::Reverse(server.launch.root.components().count()))
        });
        let folder = self.home_of(file);
        let worktree = worktree_top(&folder).filter(|top| !self.asker.project().starts_with(top));
        let mut missing = None;
        for (preset, may_start) in self.presets.iter().filter(|(preset, _)| preset.fits(file)) {
            let origin_of = |folder: &Path| self.asker.caller.origin(preset, folder);
            let marked = preset.root(&folder, None).or_else(|| Some(origin_of(&folder)?.source));
            // Even a server that is running would be asked to run more, such as `cargo check`.
            let lacks_trust = !self.asker.caller.is_trusted && preset.untrusted.is_none();
            // OpenCode's own client may take the opened directory for its root, and can then share this server.
            let is_wide = preset.finds_projects
                && self.asker.may_start
                && self.asker.scope.directories.is_empty()
                && worktree.is_none();
            let has_own_tools =
                |marked: &Path| preset.local.iter().any(|folder| marked.join(folder).with_file_name("").is_dir());
            let is_apart =
                |marked: &Path| has_own_tools(marked) || origin_of(marked) != origin_of(self.asker.project());
            let root = marked.clone().filter(|it| !is_wide || !it.starts_with(self.asker.project()) || is_apart(it));
            let root = root.or(worktree.clone()).unwrap_or_else(|| self.fallback_root(&folder));
            let launch = self.asker.caller.launch(preset.clone(), &root, &root, Value::Null);
            let covers = |server: &&Arc<Server>| {
                server.launch.serves(&folder, marked.as_deref()) && server.launch.has_database_of(&launch)
            };
            let is_chosen = self.asker.caller.has_settings_for(preset) || !preset.is_as_built_in();
            let is_like = |server: &&Arc<Server>| {
                let has_failed = matches!(server.mux().state(), State::Failed(_));
                let other = &server.launch;
                let is_its_program =
                    || preset.plugin.is_none() && other.program_identity() == launch.program_identity();
                other.is_close_to(&launch) && (!has_failed || other.identity() == launch.identity())
                    || !has_failed && other.is_clients && other.preset.name == preset.name && !is_chosen
                    || !has_failed && other.is_clients && is_its_program()
            };
            match (running.iter().filter(covers).find(is_like).filter(|_| !lacks_trust), &launch.program) {
                (Some(server), _) if is_usable(server) => return Ok(server.clone()),
                (None, Ok(_)) if *may_start => return Ok(host.start(launch)),
                (None, Err(why)) if *may_start => _ = missing.get_or_insert(Note::unavailable(why)),
                _ => {}
            }
            // Another preset for the same language would give another project's answers.
            let is_needed =
                preset.is_usual_for(file) || (!lacks_trust && preset.when.as_ref().is_some_and(|it| it.is_needed));
            if missing.is_some() && preset.built_in && is_needed {
                break;
            }
        }
        let opened_its_kind = |server: &&Arc<Server>| {
            let kind =
                |key: &crate::mux::Key| uri::to_path(key).is_some_and(|open| open.extension() == file.extension());
            server.launch.preset.languages.is_empty()
                && file.starts_with(&server.launch.root)
                && server.mux().open_documents().any(kind)
        };
        let editors = running.iter().filter(|server| is_usable(server)).find(opened_its_kind).cloned();
        editors.ok_or_else(|| missing.unwrap_or_else(|| Note::no_server(&file.display().to_string())))
    }

    /// The folder whose project a file belongs to. A shared or installed file belongs to the one that uses it.
    fn home_of(&self, file: &Path) -> PathBuf {
        let opened = &self.asker.scope.opened;
        let folder = file.parent().unwrap_or(file);
        let outside_packages = folder.ancestors().take_while(|above| crate::config::is_installed(above)).last();
        if !file.starts_with(opened) && self.asker.is_external(file) {
            opened
        } else {
            outside_packages.unwrap_or(folder)
        }
        .to_owned()
    }

    fn fallback_root(&self, folder: &Path) -> PathBuf {
        let roots = [self.asker.project(), &self.asker.scope.opened];
        roots.into_iter().find(|root| folder.starts_with(root)).unwrap_or(folder).to_owned()
    }
}

/// The servers of one entry of OpenCode's `lsp` settings. `replaced` is the preset whose id it has.
fn from_opencode(asker: &Asker, entry: &Value, replaced: Option<&Preset>) -> Vec<Preset> {
    let Ok(mut changes) = serde_json::from_value::<ServerSettings>(entry.clone()) else { return Vec::new() };
    let command = changes.command.take().unwrap_or_default();
    let is_proxy =
        command.first().is_some_and(|program| Path::new(program).file_stem().is_some_and(|stem| stem == "sextant"));
    let words = if is_proxy {
        command.iter().skip(2).skip_while(|word| *word == "--no-share").cloned().collect()
    } else {
        command
    };
    let presets = if is_proxy {
        asker.caller.presets_for(&words).unwrap_or_default()
    } else {
        vec![asker.caller.preset_for(&words)]
    };
    let adapt = |mut preset: Preset| {
        if let Some(replaced) = replaced.filter(|_| preset.languages.is_empty()) {
            (preset.languages, preset.roots) = (replaced.languages.clone(), replaced.roots.clone());
        }
        preset.apply(&changes);
        Preset { when: preset.when.take().filter(|_| replaced.is_none()), ..preset }
    };
    presets.into_iter().filter(|preset| !preset.command.is_empty()).map(adapt).collect()
}
