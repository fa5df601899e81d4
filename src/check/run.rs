//! The course of one check: from changes to files, to their servers, to their errors.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::baseline::Baseline;
use super::compare::{Unpaired, origins};
use super::headers::Headers;
use super::outcome::Finding;
use super::reach::{Language, Reach, by_language};
use super::suspects::Suspects;
use super::{Changes, Checker, Note, Tally, survey};
use crate::backend::{
    Backend, Diagnostic, Doubt, Progress, Reply, Report, Server, ServerSession, Severity, Source, Workspace,
    private_launch,
};
use crate::config::{self, Launch, Preset};
use crate::mux::View;
use crate::os::threads::lock;
use crate::query::{Asker, Choices, Coverage, Evidence, Servers, cover};
use crate::syntax::{Habit, lexer};

/// Findings are complete for this many files at a time, so that a time limit keeps those of the first.
const STAGE: usize = 32;

/// A server and its files.
type Part = (Arc<Server>, Vec<PathBuf>);

pub struct Run<'a> {
    pub checker: &'a Checker,
    pub host: &'a dyn Servers,
    pub asker: &'a Asker,
    pub workspace: Arc<Workspace>,
    pub changes: &'a Changes,
    pub tally: &'a Mutex<Tally>,
    pub progress: Progress<'a>,
}

/// Which files to check.
#[derive(Clone)]
pub struct Selection<'a> {
    /// Those that these can break.
    pub causes: BTreeSet<PathBuf>,
    /// What files held at an earlier check, where that was not the baseline's text.
    pub earlier: &'a BTreeMap<PathBuf, Arc<Source>>,
    /// Only those at or below one of these, if there are any.
    pub paths: &'a [PathBuf],
    /// Also these, whose errors were told and may have been mended.
    pub again: Vec<PathBuf>,
    /// Also those that nothing reaches.
    pub all: bool,
}

impl Run<'_> {
    pub async fn check(&self, selection: Selection<'_>) {
        lock(self.tally).remarks.extend(self.changes.notes.iter().cloned());
        match self.parts(selection).await {
            Ok((parts, suspects)) => {
                join_all(parts.iter().map(|(server, files)| self.check_part(server, files, &suspects))).await;
            }
            Err(fault) => self.doubt(fault.into()),
        }
        self.workspace.gaps().into_iter().for_each(|gap| self.doubt(Doubt::NotSearched(gap).into()));
        // Each session vouches for its own time only, and the changes were listed before any began.
        match survey(self.host, self.asker, self.workspace.clock).await {
            Ok(now) => {
                let choices = Choices::new(self.asker);
                let matters = |path: &PathBuf| choices.presets().any(|preset| preset.covers(path));
                let overtaken = now.changes_since(&self.workspace).into_iter().find(matters);
                overtaken.into_iter().for_each(|path| self.doubt(Doubt::FileChanged(path).into()));
            }
            Err(_) if lock(self.tally).doubts().next().is_some() => {}
            Err(fault) => self.doubt(fault.into()),
        }
    }

    fn doubt(&self, note: Note) {
        lock(self.tally).parts.push(Err(vec![note]));
    }

    /// The files to check, by server.
    async fn parts(
        &self,
        Selection { causes, earlier, paths, again, all }: Selection<'_>,
    ) -> Reply<(Vec<Part>, Suspects)> {
        let choices = Choices::new(self.asker);
        let presets = by_language(choices.presets());
        let changed: Vec<_> =
            causes.iter().map(|path| earlier.get(path).cloned().unwrap_or_else(|| self.before(path))).collect();
        let paths = paths.to_vec();
        let reaching = self.workspace.search(move |workspace, stop| {
            let mut reach = Reach::default();
            for preset in &presets {
                let Reach { files, embedded, sets_up } = Language { workspace, preset, stop }.reach(&changed);
                reach.files.extend(files);
                reach.embedded.extend(embedded);
                reach.sets_up |= sets_up;
            }
            let is_served = |path: &PathBuf| presets.iter().any(|preset| preset.is_source(path));
            let named = paths.iter().chain(&again).filter(|path| path.is_file()).cloned();
            let wanted: Vec<_> = named.chain(all.then(|| workspace.files()).into_iter().flatten()).collect();
            let is_other_code = |path: &PathBuf| {
                let is_read =
                    |preset: &Preset| preset.covers(path) || Language { workspace, preset, stop }.is_included(path);
                lexer::Syntax::of(path).is_some() && !presets.iter().any(is_read)
            };
            let present = causes.iter().filter(|path| workspace.has(path));
            reach.embedded.extend(present.chain(&wanted).filter(|path| is_other_code(path)).cloned());
            let code: Vec<_> = changed
                .iter()
                .filter(|old| presets.iter().any(|preset| Language { workspace, preset, stop }.may_be_read(&old.path)))
                .cloned()
                .collect();
            let suspects = if reach.sets_up || all {
                Suspects::All
            } else {
                Suspects::of(&code, wanted.iter().cloned(), workspace)
            };
            reach.files.extend(wanted.into_iter().filter(is_served));
            for list in [&mut reach.files, &mut reach.embedded] {
                let mut seen = BTreeSet::new();
                list.retain(|it| {
                    (paths.is_empty() || paths.iter().any(|path| it.starts_with(path))) && seen.insert(it.clone())
                });
            }
            (reach, suspects)
        });
        let (Reach { files, embedded, .. }, suspects) = reaching.await?;
        if !embedded.is_empty() {
            self.doubt(Note::no_server(&embedded));
        }
        let (mut parts, mut chosen) = (Vec::<Part>::new(), BTreeMap::new());
        let mut unserved = Vec::new();
        for file in files {
            let kind = (file.parent().map(Path::to_owned), file.extension().map(ToOwned::to_owned));
            let choose = || choices.server(self.host, &file, &[]).map_err(|note| self.doubt(note.into())).ok();
            let Some(server) = chosen.entry(kind).or_insert_with(choose) else {
                unserved.push(file);
                continue;
            };
            match parts.iter_mut().find(|(other, _)| Arc::ptr_eq(other, server)) {
                Some((_, files)) => files.push(file),
                None => parts.push((server.clone(), vec![file])),
            }
        }
        if !unserved.is_empty() {
            self.doubt(Note::not_reached(&unserved));
        }
        Ok((parts, suspects))
    }

    pub fn server_for(&self, launch: Launch) -> Arc<Server> {
        let is_it = |it: &Arc<Server>| it.launch.root == launch.root && it.launch.identity() == launch.identity();
        self.host.running().into_iter().find(is_it).unwrap_or_else(|| self.host.start(launch))
    }

    fn before(&self, path: &Path) -> Arc<Source> {
        self.changes.old.get(path).cloned().unwrap_or_else(|| self.workspace.source(path))
    }

    async fn check_part(&self, server: &Arc<Server>, files: &[PathBuf], suspects: &Suspects) {
        let (clock, mut doubts) = (self.workspace.clock, Vec::new());
        let checking = async {
            let _lease = server.lease();
            let _turn = clock.within(server.checking.lock()).await.ok_or_else(|| clock.ran_out("another check ran"))?;
            if server.launch.preset.changes != config::Changes::Index {
                return self.check_with(server, files, suspects, &mut doubts).await;
            }
            // With no index and no open file, the second process has nothing to stay warm for.
            let private = self.server_for(private_launch(&server.launch));
            let checked = self.check_with(&private.lease(), files, suspects, &mut doubts).await;
            self.host.end(&private).await;
            checked
        };
        let part = match checking.await {
            Ok(covered) => covered,
            Err(fault) => {
                let left: Vec<_> =
                    files.iter().filter(|it| !lock(self.tally).files.contains_key(*it)).cloned().collect();
                Err([fault.into()].into_iter().chain((!left.is_empty()).then(|| Note::not_reached(&left))).collect())
            }
        };
        lock(self.tally).parts.extend([part].into_iter().chain((!doubts.is_empty()).then_some(Err(doubts))));
    }

    async fn check_with(
        &self,
        server: &Arc<Server>,
        files: &[PathBuf],
        suspects: &Suspects,
        doubts: &mut Vec<Note>,
    ) -> Reply<Result<Coverage, Vec<Note>>> {
        let (roots, first) = ((roots_of(self.asker, server), Some(&self.asker.scope)), &files[0]);
        let pace = (self.workspace.clock, self.progress);
        let session = ServerSession::connect(server, View::Query(None), roots, first, pace).await?;
        let checked = self.check_files(&session, files, suspects, doubts).await;
        checked.inspect_err(|fault| _ = session.recovers(fault.is_time_limit(), &true.into()))?;
        let inferred = session.inferred().into_iter().take(1);
        lock(self.tally).remarks.extend(inferred.map(|it| Note::from(crate::query::Note::from(it))));
        let source = session.workspace().source(first);
        let covered = cover(&session, Evidence::Diagnostics(&source, &Report::default())).await;
        Ok(covered.map_err(|notes| notes.into_iter().map(Note::from).collect()))
    }

    async fn check_files(
        &self,
        session: &ServerSession<'_>,
        files: &[PathBuf],
        suspects: &Suspects,
        doubts: &mut Vec<Note>,
    ) -> Reply<()> {
        let files = &worth_checking(session, files, suspects).await?[..];
        let mut stage = Stage {
            run: self,
            session,
            suspects,
            baseline: Baseline::new(self, session),
            unpaired: Unpaired::default(),
        };
        let sources = |paths: &[PathBuf]| paths.iter().map(|path| session.workspace().source(path)).collect::<Vec<_>>();
        let mut unchecked: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        if session.has_compiler() {
            session.enter(&session.workspace().source(&files[0])).await?;
        }
        if let Some(build) = session.compile(None).await? {
            // One in a generated file has no other way to be told.
            let is_asked = |path: &Path| !self.workspace.has(path) || files.iter().any(|file| file == path);
            let (errors, others): (Vec<_>, Vec<_>) =
                build.errors.iter().cloned().partition(|error| is_asked(error.position.path()));
            if !others.is_empty() {
                unchecked.insert("errors in other files stop the compiler".to_owned(), files.to_vec());
            }
            let known = stage.settle(files, errors, doubts).await;
            let changed = files.iter().filter(|file| self.changes.old.contains_key(*file));
            for (path, why) in build.gaps(changed, known) {
                unchecked.entry(why).or_default().push(path);
            }
        } else {
            let mut headers = Headers::among(session, files);
            for (index, paths) in files.chunks(STAGE).enumerate() {
                (self.progress)(format!("Checking files: {} of {}", index * STAGE, files.len()));
                let mut errors = Vec::new();
                for batch in sources(paths).chunks(session.checks_at_once()) {
                    let reports = session.check_files(batch).await?;
                    for (source, Report { diagnostics, unchecked: why }) in batch.iter().zip(reports) {
                        errors.extend(diagnostics.into_iter().filter(|it| it.severity == Severity::Error));
                        if let Some(why) = why
                            && is_missed(session, source, suspects).await?
                        {
                            unchecked.entry(why).or_default().push(source.path.clone());
                        }
                    }
                }
                stage.settle(paths, headers.confirmed(errors), doubts).await;
            }
            stage.settle(&[], headers.unrefuted().await?, doubts).await;
        }
        for source in sources(files).iter().filter(|it| !unchecked.values().flatten().any(|path| *path == it.path)) {
            let edited = self.changes.edited_conditional_code(source);
            if !edited.is_empty()
                && let Some(offset) = session.first_left_out(source, &edited).await?
            {
                let why = format!("a build condition leaves out the change at line {}", source.at(offset).place().line);
                doubts.push(Note::unchecked(session.name(), std::slice::from_ref(&source.path), &why));
            }
        }
        doubts.extend(unchecked.iter().map(|(why, files)| Note::unchecked(session.name(), files, why)));
        Ok(())
    }
}

/// Leaves out the files of other builds that are no suspects. The first stays, since a proof needs one.
async fn worth_checking(session: &ServerSession<'_>, files: &[PathBuf], suspects: &Suspects) -> Reply<Vec<PathBuf>> {
    let mut foreign: BTreeSet<_> = session.of_other_builds(files).await?.into_iter().collect();
    foreign.retain(|path| *path != files[0] && !suspects.include(&session.workspace().source(path)));
    Ok(files.iter().filter(|path| !foreign.contains(*path)).cloned().collect())
}

/// Whether a file that the server does not check leaves doubt. A C compiler reads a unit whatever clangd is told.
async fn is_missed(session: &ServerSession<'_>, source: &Arc<Source>, suspects: &Suspects) -> Reply<bool> {
    Ok(suspects.include(source) || (source.syntax.has_habit(Habit::Preprocessor) && session.is_built(source).await?))
}

/// The folders whose changes a server is told of, as for a query.
pub fn roots_of(asker: &Asker, server: &Server) -> Vec<PathBuf> {
    let (project, root) = (asker.project(), &server.launch.root);
    let mut roots = vec![project.to_owned(), root.clone()];
    roots.extend(server.launch.preset.root(root, None));
    roots.retain(|root| !asker.confined || root.starts_with(project));
    roots
}

struct Stage<'a> {
    run: &'a Run<'a>,
    session: &'a ServerSession<'a>,
    suspects: &'a Suspects,
    baseline: Baseline<'a>,
    unpaired: Unpaired,
}

impl Stage<'_> {
    /// Tallies the errors of some files as new or known, and returns whether any was known.
    async fn settle(&mut self, files: &[PathBuf], mut errors: Vec<Diagnostic>, doubts: &mut Vec<Note>) -> bool {
        let Run { changes, workspace, tally, .. } = self.run;
        tidy(&mut errors);
        let mut origins = origins(&errors, changes);
        origins.retain(|origin| !self.unpaired.has_read(&origin.path) && self.baseline.covers(&origin.path));
        if !origins.is_empty() {
            match self.baseline.errors(&origins).await {
                Ok(mut old) => {
                    tidy(&mut old);
                    self.unpaired.add(&origins, old);
                }
                Err(why) => {
                    let paths: BTreeSet<_> = errors.iter().map(|error| error.position.path().to_owned()).collect();
                    doubts.push(Note::no_baseline(&Vec::from_iter(paths), &why));
                }
            }
        }
        let known = self.unpaired.pair(&errors, changes, &|path| workspace.source(path));
        if known.contains(&false) && self.baseline.compiler_errors > known.iter().filter(|it| **it).count() {
            let new = errors.iter().zip(&known).filter(|(_, known)| !**known);
            let paths: BTreeSet<_> = new.map(|(error, _)| error.position.path().to_owned()).collect();
            doubts.push(Note::no_baseline(&Vec::from_iter(paths), "Other errors stopped the compiler there."));
        }
        let mut found: BTreeMap<_, Vec<_>> = files.iter().map(|file| (file.clone(), Vec::new())).collect();
        for (error, known) in errors.iter().zip(&known) {
            found.entry(error.position.path().to_owned()).or_default().push(Finding::of(error, *known));
            if *known
                && error.hides_others()
                && is_missed(self.session, &error.position.source, self.suspects).await.unwrap_or(true)
            {
                let why = format!("an older error hides others: {}", error.message);
                doubts.push(Note::unchecked("The server", &[error.position.path().to_owned()], &why));
            }
        }
        lock(tally).files.extend(found);
        known.contains(&true)
    }
}

fn tidy(errors: &mut Vec<Diagnostic>) {
    errors.sort_by(|a, b| (&a.position, &a.message).cmp(&(&b.position, &b.message)));
    errors.dedup_by(|a, b| a.position == b.position && a.message == b.message);
}
