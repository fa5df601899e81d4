//! Having language servers judge files, on both sides.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::baseline::{OtherState, roots_of};
use super::compare::{Unpaired, origins, tidy};
use super::headers::Headers;
use super::installed::changed_manifest;
use super::names::edited_lines;
use super::run::Run;
use super::{Age, Finding, notes};
use crate::backend::{Backend, Diagnostic, Report, Server, ServerSession, Severity, private_launch};
use crate::checker::{About, hash_of, is_test_data};
use crate::config::{self, Launch};
use crate::lang::Source;
use crate::mux::View;
use crate::note::{Note, Reply};
use crate::query::{Choices, Evidence, cover};

/// Findings are complete for this many files at a time, so that a time limit keeps those of the first.
const STAGE: usize = 16;
/// How many servers are started or asked at a time.
const AT_ONCE: usize = 2;

/// Why a file goes to a server.
#[derive(Clone, Copy)]
pub struct Errand {
    /// The server's opinions are the project's. Otherwise only errors beyond opinion count.
    pub agrees: bool,
    /// It is a doubt if the server does not check the file either.
    pub is_suspect: bool,
}

/// A server and its files, the likeliest to be broken first.
type Share = (Arc<Server>, Vec<PathBuf>);

/// One server's work.
struct Visit<'a> {
    run: &'a Run<'a>,
    session: &'a ServerSession<'a>,
    errands: &'a BTreeMap<PathBuf, Errand>,
    baseline: OtherState<'a>,
    unpaired: Unpaired,
    /// By the reason.
    unchecked: BTreeMap<String, Vec<PathBuf>>,
}

impl Run<'_> {
    pub(super) async fn serve(&self, errands: BTreeMap<PathBuf, Errand>) {
        let mut files: Vec<PathBuf> = errands.keys().cloned().collect();
        files.sort_by_key(|path| (!self.sides.now.at_stake.contains(path), !errands[path].is_suspect));
        let (shares, unserved, doubts) = self.shares(files);
        doubts
            .into_iter()
            .chain((!unserved.is_empty()).then(|| notes::not_reached(&unserved)))
            .for_each(|note| self.doubt(note));
        let mut visits = Vec::new();
        for (server, files) in &shares {
            visits.push(self.visit(server, files, &errands));
        }
        stream::iter(visits).buffer_unordered(AT_ONCE).count().await;
    }

    /// Tells only the errors that are surely new, and raises no doubt.
    pub(super) async fn serve_early(&self, errands: Vec<(PathBuf, Errand)>) {
        let (shares, ..) = self.shares(errands.iter().map(|(path, _)| path.clone()).collect());
        let errands = BTreeMap::from_iter(errands);
        for (server, files) in &shares {
            let _turn = (server.lease(), server.checking.lock().await);
            let Ok(session) = self.connect(server, &files[0]).await else { continue };
            let mut visit = Visit::new(self, &session, &errands);
            for file in files {
                let Ok(reports) = session.check_files(&[session.workspace().source(file)]).await else { break };
                visit.tell_early(reports.into_iter().flat_map(errors_of).collect()).await;
            }
        }
    }

    /// Also the files that have no server, and why not.
    fn shares(&self, files: Vec<PathBuf>) -> (Vec<Share>, Vec<PathBuf>, Vec<Note>) {
        let (choices, mut chosen) = (Choices::new(self.asker), BTreeMap::new());
        let (mut shares, mut unserved, mut doubts) = (Vec::<Share>::new(), Vec::new(), Vec::new());
        for file in files {
            let kind = (file.parent().map(Path::to_owned), file.extension().map(ToOwned::to_owned));
            let choose = || {
                let server = choices.server(self.host, &self.outside_samples(&file, &choices), &[]);
                server.map_err(|note| doubts.push(note)).ok()
            };
            let Some(server) = chosen.entry(kind).or_insert_with(choose) else {
                unserved.push(file);
                continue;
            };
            match shares.iter_mut().find(|(other, _)| Arc::ptr_eq(other, server)) {
                Some((_, files)) => files.push(file),
                None => shares.push((server.clone(), vec![file])),
            }
        }
        (shares, unserved, doubts)
    }

    /// A sample project among a test's data gets no server of its own: its files are taken to lie outside it.
    fn outside_samples(&self, file: &Path, choices: &Choices) -> PathBuf {
        let root =
            choices.presets().find(|preset| preset.fits(file)).and_then(|preset| preset.root(file.parent()?, None));
        let outer = root
            .iter()
            .flat_map(|root| root.ancestors().take_while(|folder| is_test_data(folder, self.asker.checkout())))
            .last();
        outer.zip(file.file_name()).map_or_else(|| file.to_owned(), |(folder, name)| folder.with_file_name(name))
    }

    pub(super) fn server_for(&self, launch: Launch) -> Arc<Server> {
        let is_it = |it: &Arc<Server>| it.launch.root == launch.root && it.launch.identity() == launch.identity();
        self.host.running().into_iter().find(is_it).unwrap_or_else(|| self.host.start(launch))
    }

    async fn connect<'s>(&'s self, server: &Arc<Server>, file: &Path) -> Reply<ServerSession<'s>> {
        let roots = (roots_of(self.asker, server), Some(&self.asker.scope));
        ServerSession::connect(server, View::Query(None), roots, file, (self.clock, self.progress)).await
    }

    async fn visit(&self, server: &Arc<Server>, files: &[PathBuf], errands: &BTreeMap<PathBuf, Errand>) {
        let began = Instant::now();
        let checking = async {
            let _lease = server.lease();
            let _turn = self
                .clock
                .within(server.checking.lock())
                .await
                .ok_or_else(|| self.clock.ran_out("another check ran"))?;
            if server.launch.preset.changes != config::Changes::Index {
                return self.ask(server, files, errands).await;
            }
            // With no index and no open file, the second process has nothing to stay warm for.
            let private = self.server_for(private_launch(&server.launch));
            let checked = self.ask(&private.lease(), files, errands).await;
            self.host.end(&private).await;
            checked
        };
        if let Err(fault) = checking.await {
            self.doubt(fault.into());
            let left: Vec<PathBuf> = files.iter().filter(|path| !self.tally().files.contains(*path)).cloned().collect();
            (!left.is_empty()).then(|| notes::not_reached(&left)).into_iter().for_each(|note| self.doubt(note));
        }
        let about = About { name: server.name().to_owned(), directory: server.launch.root.clone(), ..About::default() };
        self.tally().add_checker(&about, began);
        self.tally().witnesses.add_server(server);
    }

    async fn ask(&self, server: &Arc<Server>, files: &[PathBuf], errands: &BTreeMap<PathBuf, Errand>) -> Reply<()> {
        let session = self.connect(server, &files[0]).await?;
        if self.sides.selection.is_trial {
            return Visit::new(self, &session, errands).try_out(files).await;
        }
        let checked = Visit::new(self, &session, errands).check(files).await;
        let (source, report) =
            checked.inspect_err(|fault| _ = session.recovers(fault.is_time_limit(), &true.into()))?;
        let inferred = session.inferred().into_iter().take(1);
        self.tally().remarks.extend(inferred.map(Note::from));
        let covered = cover(&session, Evidence::Diagnostics(&source, &report)).await;
        covered.err().into_iter().flatten().for_each(|note| self.doubt(note));
        Ok(())
    }
}

fn errors_of(report: Report) -> impl Iterator<Item = Diagnostic> {
    report.diagnostics.into_iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
}

impl<'a> Visit<'a> {
    fn new(run: &'a Run<'a>, session: &'a ServerSession<'a>, errands: &'a BTreeMap<PathBuf, Errand>) -> Self {
        Self {
            run,
            session,
            errands,
            baseline: OtherState::new(run, session, &run.sides.before),
            unpaired: Unpaired::default(),
            unchecked: BTreeMap::new(),
        }
    }

    fn source(&self, path: &Path) -> Arc<Source> {
        self.session.workspace().source(path)
    }

    /// Returns the last file and the errors that the server reported of it, for the proof that it was ready.
    async fn check(mut self, files: &[PathBuf]) -> Reply<(Arc<Source>, Report)> {
        // The files of other builds are left out unless they are suspects. The first stays, since a proof needs one.
        let foreign: BTreeSet<PathBuf> = self.session.of_other_builds(files).await?.into_iter().collect();
        let is_wanted =
            |path: &&PathBuf| **path == files[0] || !foreign.contains(*path) || self.errands[*path].is_suspect;
        let files: Vec<PathBuf> = files.iter().filter(is_wanted).cloned().collect();
        let (mut headers, mut last) =
            (Headers::among(self.session, &files), (self.source(&files[0]), Report::default()));
        for (index, paths) in files.chunks(STAGE).enumerate() {
            (self.run.progress)(format!("Checking files: {} of {}", index * STAGE, files.len()));
            let (sources, mut errors) = (paths.iter().map(|path| self.source(path)).collect::<Vec<_>>(), Vec::new());
            for batch in sources.chunks(self.session.checks_at_once()) {
                for (source, mut report) in batch.iter().zip(self.session.check_files(batch).await?) {
                    if let Some(why) = report.unchecked.take()
                        && self.is_missed(source).await?
                    {
                        self.unchecked.entry(why).or_default().push(source.path.clone());
                    }
                    last = (source.clone(), Report { diagnostics: report.diagnostics.clone(), unchecked: None });
                    errors.extend(errors_of(report));
                }
            }
            self.settle(paths, headers.confirmed(errors)).await?;
        }
        self.settle(&[], headers.unrefuted().await?).await?;
        self.look_for_left_out_code(&files).await?;
        self.unchecked
            .iter()
            .for_each(|(why, files)| self.run.doubt(notes::unchecked(self.session.name(), files, why)));
        Ok(last)
    }

    /// The same for texts that are only planned.
    async fn try_out(mut self, files: &[PathBuf]) -> Reply<()> {
        let now = &self.run.sides.now;
        let (mut planned, sources) =
            (OtherState::new(self.run, self.session, now), Vec::from_iter(files.iter().map(|path| now.source(path))));
        if planned.is_cheap().await {
            self.session.enter_for_baseline(&sources).await?;
        }
        match planned.errors(&sources).await {
            Ok(errors) => self.settle(files, errors).await?,
            Err(why) => self.run.doubt(notes::not_reached(files).because(why)),
        }
        Ok(())
    }

    /// Whether a file that the server does not check leaves doubt. A C compiler reads a unit whatever clangd is told.
    async fn is_missed(&self, source: &Arc<Source>) -> Reply<bool> {
        let is_suspect = self.errands.get(&source.path).is_none_or(|errand| errand.is_suspect);
        Ok(is_suspect || (source.syntax.has_preprocessor() && self.session.is_built(source).await?))
    }

    async fn look_for_left_out_code(&mut self, files: &[PathBuf]) -> Reply<()> {
        let sides = &self.run.sides;
        for source in
            files.iter().filter(|path| self.errands[*path].is_suspect).map(|path| self.source(path)).collect::<Vec<_>>()
        {
            let syntax = &source.syntax;
            let is_at_stake = |at: &usize| {
                syntax.is_conditional(*at)
                    && syntax.region(*at) == crate::syntax::Region::Code
                    && !syntax.is_in_directive(*at)
                    && !syntax.is_commented_out(*at)
            };
            let edited = edited_lines(&sides.before.source(&source.path), &source).into_iter();
            let places: Vec<usize> = edited.chain(sides.names.spelt_in(&source)).filter(is_at_stake).collect();
            if !places.is_empty()
                && !self.unchecked.values().flatten().any(|path| *path == source.path)
                && let Some(offset) = self.session.first_left_out(&source, &places).await?
            {
                let why = format!("a build condition leaves out line {}", source.at(offset).place().line);
                self.unchecked.entry(why).or_default().push(source.path.clone());
            }
        }
        Ok(())
    }

    fn agrees_on(&self, error: &Diagnostic) -> bool {
        self.errands.get(error.position.path()).is_none_or(|errand| errand.agrees)
    }

    /// Tallies the errors of some files as new or known.
    async fn settle(&mut self, files: &[PathBuf], mut errors: Vec<Diagnostic>) -> Reply<()> {
        let (run, sides) = (self.run, &self.run.sides);
        // Where the checker has an error on a line, the server's is the same in other words.
        let is_told = |error: &Diagnostic| run.tally().has_error_at(error.position.path(), error.position.place().line);
        errors.retain(|error| (self.agrees_on(error) || sides.is_beyond_opinion(error)) && !is_told(error));
        tidy(&mut errors);
        let mut doubt = self.read_baseline(&errors).await.err();
        let mut ages: Vec<Age> = match self.unpaired.pair(&errors, sides) {
            known if doubt.is_none() => {
                known.into_iter().map(|is_known| if is_known { Age::Known } else { Age::New }).collect()
            }
            _ => errors
                .iter()
                .map(|error| if sides.names.is_removed_in(&error.message) { Age::New } else { Age::Unsure })
                .collect(),
        };
        if let Some(manifest) = changed_manifest(&sides.before, &sides.now, |path| self.session.preset().covers(path)) {
            ages.iter_mut().filter(|age| **age == Age::Known).for_each(|age| *age = Age::Unsure);
            doubt.get_or_insert(format!("{} asks for other packages, which may be their cause.", manifest.display()));
        }
        let unsure = errors
            .iter()
            .zip(&ages)
            .filter(|(_, age)| **age == Age::Unsure)
            .map(|(error, _)| error.position.path().to_owned());
        let unsure = Vec::from_iter(unsure.collect::<BTreeSet<_>>());
        doubt.filter(|_| !unsure.is_empty()).into_iter().for_each(|why| run.doubt(notes::no_baseline(&unsure, &why)));
        for (error, _) in errors.iter().zip(&ages).filter(|(error, age)| **age == Age::Known && error.hides_others()) {
            if self.is_missed(&error.position.source).await? {
                let why = format!("an older error hides others: {}", error.message);
                self.unchecked.entry(why).or_default().push(error.position.path().to_owned());
            }
        }
        let findings = errors.iter().zip(ages).map(|(error, age)| Finding::of(error, age)).collect();
        run.tally().report(
            hash_of((self.session.name(), &self.session.server.launch.root, files)),
            files.iter().cloned(),
            findings,
        );
        Ok(())
    }

    /// The error says why the baseline's errors cannot be known.
    async fn read_baseline(&mut self, errors: &[Diagnostic]) -> Result<(), String> {
        let mut origins = origins(errors, &self.run.sides);
        origins.retain(|origin| !self.unpaired.has_read(&origin.path) && self.session.preset().covers(&origin.path));
        if !origins.is_empty() {
            let mut old = self.baseline.errors(&origins).await?;
            tidy(&mut old);
            self.unpaired.add(&origins, old);
        }
        Ok(())
    }

    async fn tell_early(&mut self, mut errors: Vec<Diagnostic>) {
        let (run, sides) = (self.run, &self.run.sides);
        errors.retain(|error| self.agrees_on(error) || sides.is_certain(error));
        tidy(&mut errors);
        let surely_new: Vec<Diagnostic> = errors.extract_if(.., |error| sides.is_surely_new(error)).collect();
        run.tally().tell_early(surely_new.iter().map(|error| Finding::of(error, Age::New)));
        if !errors.is_empty() && self.baseline.is_cheap().await && self.read_baseline(&errors).await.is_ok() {
            let new = errors.iter().zip(self.unpaired.pair(&errors, sides)).filter(|(_, is_known)| !is_known);
            run.tally().tell_early(new.map(|(error, _)| Finding::of(error, Age::New)));
        }
    }
}
