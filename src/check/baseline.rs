//! The errors that files had in the baseline, by the cheapest means that is exact.
//!
//! | What changed | Who is asked |
//! |---|---|
//! | The texts of source files | The same server, with the old texts as drafts |
//! | The same, for a server that would not see drafts of other files | A second process of it, with those drafts |
//! | Settings, or which files exist; anything, for a compiler | A server or the compiler, in a copy of the baseline |

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Note;
use super::reach::Language;
use super::run::{Run, roots_of};
use crate::backend::{Backend, Diagnostic, Fault, Server, ServerSession, Source, private_launch};
use crate::mux::View;

pub struct Baseline<'a> {
    run: &'a Run<'a>,
    session: &'a ServerSession<'a>,
    differences: Option<Differences>,
    /// How many a compiler found in all of it. Any of them can hide others.
    pub compiler_errors: usize,
}

/// The changes that one server can see.
#[derive(Clone, Default)]
struct Differences {
    /// As they were.
    sources: Vec<Arc<Source>>,
    /// Those among them that other files may read.
    shared: Vec<Arc<Source>>,
    /// No draft can undo them.
    needs_copy: bool,
    unknown: Vec<PathBuf>,
}

impl<'a> Baseline<'a> {
    pub fn new(run: &'a Run<'a>, session: &'a ServerSession<'a>) -> Self {
        Self { run, session, differences: None, compiler_errors: 0 }
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.session.preset().covers(path)
    }

    /// `files` are as the baseline has them. The error says why their errors cannot be known.
    #[tracing::instrument(level = "debug", name = "baseline", skip_all)]
    pub async fn errors(&mut self, files: &[Arc<Source>]) -> Result<Vec<Diagnostic>, String> {
        (self.run.progress)("Checking the baseline".to_owned());
        if self.differences.is_none() {
            self.differences = Some(self.differences().await.map_err(said)?);
        }
        let Differences { sources, shared, needs_copy, unknown } = self.differences.clone().unwrap_or_default();
        if !unknown.is_empty() {
            return Err(Note::old_text_unknown(&unknown));
        }
        let hides_drafts = self.session.preset().imports_from_disk && !shared.is_empty();
        if needs_copy || hides_drafts || self.session.has_compiler() {
            return self.errors_in_copy(files).await;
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

    async fn differences(&self) -> Result<Differences, Fault> {
        let (preset, changes) = (self.session.server.launch.preset.clone(), self.run.changes);
        let (old, unknown) = (changes.old.clone(), changes.unknown.clone());
        let parses_alone = preset.database.is_some();
        let comparing = self.run.workspace.search(move |workspace, stop| {
            let (language, mut differences) = (Language { workspace, preset: &preset, stop }, Differences::default());
            let before = |path: &Path| old.get(path).cloned().unwrap_or_else(|| workspace.source(path));
            for source in old.values() {
                let path = &source.path;
                if language.is_settings(path, 0) {
                    differences.needs_copy |= !is_generated(source, &preset);
                } else if language.may_be_read(path) {
                    let is_unit = preset.database.as_ref().is_some_and(|kind| kind.is_unit(path));
                    differences.needs_copy |= match (source.exists, workspace.has(path)) {
                        (false, _) => language.was_asked_for(path, &before),
                        (true, is_present) => !(parses_alone || (is_present && preset.covers(path))),
                    };
                    let is_shared = !is_unit || workspace.is_included(path, stop);
                    differences.shared.extend(is_shared.then(|| source.clone()));
                    differences.sources.push(source.clone());
                }
            }
            let matters = |path: &PathBuf| language.is_settings(path, 0) || language.may_be_read(path);
            Differences { unknown: unknown.into_iter().filter(matters).collect(), ..differences }
        });
        comparing.await
    }

    async fn errors_in_copy(&mut self, files: &[Arc<Source>]) -> Result<Vec<Diagnostic>, String> {
        let Run { checker, changes, .. } = self.run;
        let (launch, workspace) = (&self.session.server.launch, self.session.workspace());
        let mut old = changes.old.clone();
        old.retain(|_, source| !is_generated(source, &launch.preset));
        let copy = checker.copies.of(workspace, launch, old).await?;
        let copied: Vec<_> = files.iter().map(|file| Source::read(&copy.path_of(&file.path))).collect();
        let errors = match self.session.compile(Some(&copy.path_of(&launch.root))).await.map_err(said)? {
            Some(build) => {
                let distinct: BTreeSet<_> = build.errors.iter().map(|it| (&it.position, &it.message)).collect();
                self.compiler_errors = distinct.len();
                build.errors
            }
            None => {
                let roots = workspace.root_paths().iter().map(|root| copy.path_of(root)).collect();
                let launch = copy.launch(private_launch(launch), &self.session.python_path());
                self.ask(&self.run.server_for(launch), roots, &[], &copied).await?
            }
        };
        let restore = |error: Diagnostic| {
            let (file, _) = files.iter().zip(&copied).find(|(_, it)| it.path == error.position.path())?;
            Some(Diagnostic { position: file.at(error.position.offset), message: copy.undo(&error.message), ..error })
        };
        Ok(errors.into_iter().filter_map(restore).collect())
    }

    async fn ask(
        &self,
        server: &Arc<Server>,
        roots: Vec<PathBuf>,
        drafts: &[Arc<Source>],
        files: &[Arc<Source>],
    ) -> Result<Vec<Diagnostic>, String> {
        let Some(first) = files.first() else { return Ok(Vec::new()) };
        let pace = (self.run.workspace.clock, self.run.progress);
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

/// A compilation database that no commit has is the build's, and holds for the baseline too.
fn is_generated(old: &Source, preset: &crate::config::Preset) -> bool {
    !old.exists && preset.database.as_ref().is_some_and(|kind| old.path.ends_with(&kind.file))
}

fn said(fault: Fault) -> String {
    Note::from(fault).message
}
