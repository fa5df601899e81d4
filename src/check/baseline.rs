//! The errors that a language server finds in a state that is not the disk's, such as the baseline, by the cheapest means that is exact.
//!
//! | What changed | Who is asked |
//! |---|---|
//! | The texts of source files | The same server, with the old texts as drafts |
//! | The same, for a server that would not see drafts of other files | A second process of it, with those drafts |
//! | Settings, or which files exist | A server in a mirror of the baseline |

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::notes;
use super::reach::{Reach, settings_names};
use super::run::Run;
use crate::backend::{Backend, Diagnostic, Server, ServerSession, private_launch};
use crate::checker::{Contents, Files, launch_in_mirror};
use crate::config::Preset;
use crate::lang::Source;
use crate::mux::View;
use crate::note::{Fault, Note};
use crate::query::Asker;

pub struct OtherState<'a> {
    run: &'a Run<'a>,
    session: &'a ServerSession<'a>,
    state: Arc<Files>,
    differences: Option<Differences>,
}

/// The changes that one server can see.
#[derive(Clone, Default)]
struct Differences {
    /// As they were.
    sources: Vec<Arc<Source>>,
    /// Those among them that other files may read.
    shared: Vec<Arc<Source>>,
    /// No draft can undo them.
    needs_mirror: bool,
    unknown: Vec<PathBuf>,
}

impl<'a> OtherState<'a> {
    pub fn new(run: &'a Run<'a>, session: &'a ServerSession<'a>, state: &Arc<Files>) -> Self {
        Self { run, session, state: state.clone(), differences: None }
    }

    /// Whether the same process can give it.
    pub async fn is_cheap(&mut self) -> bool {
        self.session.takes_drafts()
            && self.differences().await.is_ok_and(|it| !it.needs_mirror && it.unknown.is_empty())
    }

    /// `files` are as the baseline has them. The error says why their errors cannot be known.
    #[tracing::instrument(level = "debug", name = "baseline", skip_all)]
    pub async fn errors(&mut self, files: &[Arc<Source>]) -> Result<Vec<Diagnostic>, String> {
        (self.run.progress)("Checking the baseline".to_owned());
        let Differences { sources, shared, needs_mirror, unknown } = self.differences().await.map_err(said)?;
        if !unknown.is_empty() {
            return Err(notes::old_text_unknown(&unknown));
        }
        if needs_mirror {
            return self.errors_in_mirror(files).await;
        }
        let is_asked = |old: &&Arc<Source>| files.iter().any(|file| file.path == old.path);
        let drafts: Vec<_> = shared.iter().chain(sources.iter().filter(is_asked)).cloned().collect();
        if (shared.is_empty() || self.session.takes_drafts())
            && let Some(errors) = self.session.errors_with(&drafts, files).await.map_err(said)?
        {
            return Ok(errors);
        }
        let twin = self.run.server_for(private_launch(&self.session.server.launch));
        self.ask(&twin, roots_of(self.run.asker, &twin), &drafts, files).await
    }

    async fn differences(&mut self) -> Result<Differences, Fault> {
        if let Some(known) = &self.differences {
            return Ok(known.clone());
        }
        let (preset, unknown) = (self.session.server.launch.preset.clone(), self.run.changes.unknown.clone());
        let state = self.state.clone();
        let comparing = self.run.work(move |_, stop| {
            let disk = Files::new(state.workspace.clone(), Default::default(), state.at_stake.clone());
            let language = Reach { now: &disk, before: &state, preset: &preset, stop };
            let matters =
                |path: &PathBuf| language.is_settings(path, 0) || language.may_be_read(path) || !path.is_file();
            Differences { unknown: unknown.into_iter().filter(matters).collect(), ..Differences::of(language) }
        });
        Ok(self.differences.insert(comparing.await?).clone())
    }

    async fn errors_in_mirror(&self, files: &[Arc<Source>]) -> Result<Vec<Diagnostic>, String> {
        let Run { checks, asker, clock, .. } = self.run;
        let (launch, workspace) = (&self.session.server.launch, self.session.workspace());
        let database = launch.database.clone().or_else(|| launch.preset.database.as_ref()?.find(&launch.root));
        let contents = Contents { also_copied: Vec::from_iter(database), ..Contents::default() };
        let names = settings_names(&launch.preset);
        let selection = (|_: &Path| true, move |path: &Path| names.is_match(path.file_name().unwrap_or_default()));
        let (cache, name) = (asker.caller.checks_folder(asker.checkout()), format!("{}-server", launch.preset.name));
        let mirror = clock.within(checks.runner.mirror((&cache, &name), &self.state, contents, selection)).await;
        let mirror = mirror
            .ok_or("The time ran out while it was copied.")?
            .map_err(|why| notes::of_failure("The server", why).message)?;
        let copied: Vec<_> = files.iter().map(|file| Source::read(&mirror.path_of(&file.path))).collect();
        let roots = workspace.root_paths().iter().map(|root| mirror.path_of(root)).collect();
        let server = self.run.server_for(launch_in_mirror(private_launch(launch), &mirror, workspace));
        let restore = |error: Diagnostic| {
            let (file, _) = files.iter().zip(&copied).find(|(_, it)| it.path == error.position.path())?;
            Some(Diagnostic { position: file.at(error.position.offset), message: mirror.undo(&error.message), ..error })
        };
        Ok(self.ask(&server, roots, &[], &copied).await?.into_iter().filter_map(restore).collect())
    }

    async fn ask(
        &self,
        server: &Arc<Server>,
        roots: Vec<PathBuf>,
        drafts: &[Arc<Source>],
        files: &[Arc<Source>],
    ) -> Result<Vec<Diagnostic>, String> {
        let Some(first) = files.first() else { return Ok(Vec::new()) };
        let pace = (self.run.clock, self.run.progress);
        let _turn = pace.0.within(server.checking.lock()).await.ok_or("Another check kept the server busy.")?;
        let connecting = ServerSession::connect(server, View::Query(None), (roots, None), &first.path, pace);
        let session = connecting.await.map_err(said)?;
        session.enter_for_baseline(files).await.map_err(said)?;
        let errors = session.errors_with(drafts, files).await.map_err(said)?;
        match session.attest().await.err().into_iter().flatten().find(|doubt| doubt.spoils_baseline()) {
            Some(doubt) => Err(Note::from(doubt).message),
            None => errors.ok_or_else(|| "Other requests kept the server busy.".to_owned()),
        }
    }
}

impl Differences {
    fn of(language: Reach) -> Self {
        let (Reach { now, before, preset, .. }, mut differences) = (language, Self::default());
        for path in before.replaced.keys() {
            let old = before.source(path);
            if now.has(path) && now.hash(path) == before.hash(path) {
                continue;
            }
            if language.is_settings(path, 0) {
                differences.needs_mirror |= !is_generated(&old, preset);
            } else if now.links().contains_key(path) || before.links().contains_key(path) {
                differences.needs_mirror = true;
            } else if language.may_be_read(path) {
                differences.needs_mirror |= match old.exists {
                    false => language.was_asked_for(path),
                    true => !(preset.database.is_some() || (now.has(path) && preset.covers(path))),
                };
                let is_unit = preset.database.as_ref().is_some_and(|kind| kind.is_unit(path));
                differences.shared.extend((!is_unit || language.is_included(path)).then(|| old.clone()));
                differences.sources.push(old);
            }
        }
        differences.needs_mirror |= preset.imports_from_disk && !differences.shared.is_empty();
        differences
    }
}

/// A compilation database that no commit has is the build's, and holds for the baseline too.
fn is_generated(old: &Source, preset: &Preset) -> bool {
    !old.exists && preset.database.as_ref().is_some_and(|kind| old.path.ends_with(&kind.file))
}

fn said(fault: Fault) -> String {
    Note::from(fault).message
}

/// The folders whose changes a server is told of, as for a query.
pub fn roots_of(asker: &Asker, server: &Server) -> Vec<PathBuf> {
    let (project, root) = (asker.project(), &server.launch.root);
    let mut roots = vec![project.to_owned(), root.clone()];
    roots.extend(server.launch.preset.root(root, None));
    roots.retain(|root| !asker.confined || root.starts_with(project));
    roots
}
