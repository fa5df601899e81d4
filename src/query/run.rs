//! The course of a question: choosing servers, resolving its name, and starting over when the files change under it.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::FutureExt;

use super::answer::{Findings, Target, Weight};
use super::choose::Choices;
use super::ops::{self, Context, Paging};
use super::resolve::{self, Candidate, Choice, Wanted};
use super::{Answer, Asker, Note, Operation, Outcome, Question, Servers, Status};
use crate::backend::{
    Backend, Clock, Doubt, Fault, Feature, FilePosition, Progress, Server, ServerSession, Workspace, needle,
};
use crate::config::Preset;
use crate::locate::{self, Options, Symbol};
use crate::mux::{ClientId, View};
use crate::search::worktree_top;
use crate::syntax::Habit;
use crate::text::{clip, read_source, uri};

/// How often a question starts over because its server restarted or its files changed.
const MAX_ATTEMPTS: usize = 6;
const MAX_CANDIDATES: usize = 30;
/// How many names one question reads.
const MAX_SYMBOLS: usize = 50;

/// Where a question may go.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// To whichever server its file calls for.
    Any(&'a dyn Servers),
    /// To the servers behind the proxy that it came through, as that client.
    Wrapped(&'a [(Arc<Server>, ClientId)]),
}

struct Run<'a> {
    route: Route<'a>,
    asker: &'a Asker,
    question: &'a Question,
    choices: Choices<'a>,
    paging: Paging,
    clock: Clock,
    progress: Progress<'a>,
    /// One question replaces a server that fails with internal errors only once.
    may_restart: AtomicBool,
}

/// A language whose code spells a name: the server's preset, one of its files, and the hits.
struct Language {
    preset: Preset,
    sample: PathBuf,
    hits: Vec<FilePosition>,
}

/// Answers within the asker's time limit. Dropping the future cancels the question.
#[tracing::instrument(level = "debug", skip_all, fields(operation = question.operation.name(), symbol = question.symbol))]
pub async fn answer(route: Route<'_>, asker: &Asker, question: &Question, progress: Progress<'_>) -> Answer {
    let clock = Clock::start(asker.timeout);
    let one = async |question: &Question| {
        let (choices, paging) =
            (Choices::new(asker), Paging::new(question, question.path.as_ref().map(|path| asker.scope.locate(path))));
        let run = Run { route, asker, question, choices, paging, clock, progress, may_restart: true.into() };
        let answer = AssertUnwindSafe(run.until_unspoilt()).catch_unwind().await;
        answer.unwrap_or_else(|_| {
            run.cut_short(Note::undelivered("Sextant met a fault of its own; its log has the details"))
        })
    };
    let mut answer = one(question).await;
    for symbol in question.more_symbols.iter().take(MAX_SYMBOLS - 1) {
        answer = answer.joined(one(&Question { symbol: Some(symbol.clone()), ..question.clone() }).await);
    }
    answer.with_notes((question.more_symbols.len() >= MAX_SYMBOLS).then(|| Note::too_many_symbols(MAX_SYMBOLS)))
}

impl Run<'_> {
    async fn until_unspoilt(&self) -> Answer {
        let mut attempts = 1;
        loop {
            let answer = self.attempt().await.unwrap_or_else(|note| self.cut_short(note));
            if !answer.is_spoilt() || attempts == MAX_ATTEMPTS || self.clock.for_waiting().is_over() {
                return answer;
            }
            attempts += 1;
        }
    }

    fn cut_short(&self, why: Note) -> Answer {
        Answer::cut_short(self.question, self.named_target(), why)
    }

    fn named_target(&self) -> Option<Target> {
        self.question.symbol.as_ref().map(|symbol| Target { symbol: Some(clip(symbol, 200)), ..Target::default() })
    }

    async fn attempt(&self) -> Outcome<Answer> {
        let Question { operation, symbol, position, .. } = self.question;
        let wanted = |symbol: &String| {
            Symbol::parse(symbol)
                .map(|symbol| Wanted { symbol, operation: *operation })
                .ok_or_else(|| Note::invalid_symbol(symbol))
        };
        match (self.file()?, symbol) {
            (None, _) if operation.takes_no_symbol() => Err(Note::missing_file(*operation)),
            (Some(file), _) if operation.takes_no_symbol() => self.about(&file, None).await,
            (Some(file), None) if position.is_some() && *operation != Operation::WorkspaceSymbol => {
                self.about(&file, None).await
            }
            (_, None) => Err(Note::missing_symbol(*operation)),
            (file, Some(symbol)) if *operation == Operation::WorkspaceSymbol => {
                self.list_symbols(&wanted(symbol)?.symbol, file).await
            }
            (Some(file), Some(_)) => self.about(&file, None).await,
            (None, Some(symbol)) => self.by_name(&wanted(symbol)?).await,
        }
    }

    /// The real path of the question's file, which is known to be readable.
    fn file(&self) -> Outcome<Option<PathBuf>> {
        let Some(given) = &self.question.file_path else { return Ok(None) };
        let path = uri::to_path(given).map_or_else(|| self.asker.scope.locate(given), |path| uri::real_path(&path));
        if self.asker.confined && !path.starts_with(self.asker.project()) && !self.asker.is_external(&path) {
            return Err(Note::outside(Path::new(given)));
        }
        let is_unsaved = |(server, client): &(Arc<Server>, ClientId)| {
            server.mux().unsaved(&uri::from_path(&path).into(), View::Client(*client)).is_some()
        };
        match (read_source(&path), self.route) {
            (Ok(_), _) => Ok(Some(path)),
            (Err(_), Route::Wrapped(servers)) if servers.iter().any(is_unsaved) => Ok(Some(path)),
            // A folder narrows nothing, but models give one.
            (Err(_), _) if path.is_dir() && !self.question.operation.takes_no_symbol() => Ok(None),
            (Err(error), _) => {
                let outcome = locate::Outcome::unreadable(&path, &error, Options::strict());
                Err(outcome.errors.first().map_or_else(
                    || Note::missing_file(self.question.operation),
                    |it| Note::of_locator(it, Weight::Failure),
                ))
            }
        }
    }

    /// A session with the running server of a file.
    async fn connect(&self, file: &Path) -> Outcome<ServerSession<'_>> {
        let (mut rejected, mut last): (Vec<Arc<Server>>, _) = (Vec::new(), None);
        loop {
            let is_new =
                |(server, _): &&(Arc<Server>, ClientId)| !rejected.iter().any(|other| Arc::ptr_eq(other, server));
            let chosen = match self.route {
                Route::Any(host) => self.choices.server(host, file, &rejected).map(|server| (server, None)),
                Route::Wrapped(servers) => {
                    let best = servers.iter().filter(is_new).min_by_key(|(server, _)| !server.launch.preset.fits(file));
                    best.map(|(server, client)| (server.clone(), Some(*client)))
                        .ok_or_else(|| Note::no_server("this file"))
                }
            };
            let (server, client) = match (chosen, last) {
                (Err(_), Some(session)) => return Ok(session),
                (chosen, _) => chosen?,
            };
            // A worktree inside the project is another project.
            let project = self.asker.project();
            let nested =
                worktree_top(&server.launch.root).filter(|top| !project.starts_with(top) && top.starts_with(project));
            let mut roots = vec![nested.unwrap_or(project.to_owned()), server.launch.root.clone()];
            roots.extend(server.launch.preset.root(&server.launch.root, None));
            roots.retain(|root| !self.asker.confined || root.starts_with(project));
            let session = ServerSession::connect(
                &server,
                View::Query(client),
                (roots, Some(&self.asker.scope)),
                file,
                (self.clock, self.progress),
            )
            .await?;
            // A linter that shares the file's type is passed over, unless there is nothing else.
            if session.supports(Feature::Definition) || self.question.operation == Operation::Diagnostics {
                return Ok(session);
            }
            rejected.push(server);
            last = Some(session);
        }
    }

    /// The notes of a step that failed. If files or the server changed meanwhile, they say that it is worth another try.
    async fn failure(&self, session: &ServerSession<'_>, why: Note) -> Vec<Note> {
        let recovers = session.recovers(why.is_time_limit(), &self.may_restart);
        let doubts = if why.is_time_limit() || session.has_failed() {
            Vec::new()
        } else {
            session.attest().await.err().unwrap_or_default()
        };
        let doubts = doubts.into_iter().chain(recovers.then(|| Doubt::Restarted(session.name().to_owned())));
        let mut notes: Vec<Note> = doubts.filter(Doubt::is_passing).map(Note::from).collect();
        let is_overtaken = notes.iter().any(|note| note.code == "FILES_CHANGED");
        notes.push(if is_overtaken { why.as_doubt() } else { why });
        notes
    }

    /// The question about a file, or about a name in it: the one `chosen`, if a search has chosen.
    async fn about(&self, file: &Path, chosen: Option<&Candidate>) -> Outcome<Answer> {
        let Question { operation, symbol, fragment, position, .. } = self.question;
        let session = self.connect(file).await?;
        let (source, context) = (session.workspace().source(file), Context { backend: &session, paging: &self.paging });
        let choice = match (chosen, symbol, position) {
            _ if operation.takes_no_symbol() => None,
            (Some(chosen), ..) if chosen.position.source.text != source.text => {
                return Err(Doubt::FileChanged(file.to_owned()).into());
            }
            (Some(chosen), ..) => Some(Choice::certain(source.at(chosen.position.offset), chosen.name())),
            (None, Some(symbol), _) => {
                Some(Choice::of(&source, symbol, fragment.as_deref().unwrap_or_default(), *operation, *position)?)
            }
            (None, None, position) => Some(Choice::at(&source, position.unwrap_or_default())?),
        };
        let whole_file = Target { path: Some(file.display().to_string()), ..Target::default() };
        let (mut target, mut notes) =
            (choice.as_ref().map_or(whole_file, |it| Target::at(&it.position, &it.name)), Vec::new());
        let performing = async {
            session.enter(&source).await?;
            let Some(choice) = choice else { return ops::about_file(&context, *operation, &source).await };
            let subject = choice.settle(&session).await?;
            (target, notes) = (Target::at(&subject.position, &subject.name), subject.notes.clone());
            ops::about_symbol(&context, *operation, &subject).await
        };
        let findings = match performing.await {
            Ok(findings) => findings,
            Err(why) => Findings::new(Vec::new(), 0, Err(self.failure(&session, why).await)),
        };
        let shown = findings.results.iter().map(|item| Path::new(&item.path)).chain([file]);
        notes.extend(shown.filter(|path| !session.workspace().source(path).is_utf8).take(1).map(Note::not_utf8));
        notes.extend(session.inferred().into_iter().map(Note::from));
        let answer = Answer::of(self.question, Some(target), findings).with_notes(notes);
        if answer.status != Status::Complete {
            session.recovers(answer.notes.iter().any(Note::is_time_limit), &false.into());
        }
        Ok(answer)
    }

    /// The question about a name that comes without a file.
    async fn by_name(&self, wanted: &Wanted) -> Outcome<Answer> {
        let (workspace, name) = (self.survey().await?, &wanted.symbol.name);
        let mut languages = self.languages(&workspace, name).await?;
        if let Some(fragment) = &self.question.fragment {
            let files = crate::backend::files_of(languages.iter().flat_map(|language| &language.hits));
            if let [only] = &files.iter().filter(|file| resolve::quotes(file, name, fragment)).collect::<Vec<_>>()[..] {
                return self.about(&only.path, None).await;
            }
        }
        let suggestions =
            resolve::qualified_names(&languages.iter().flat_map(|it| it.hits.clone()).collect::<Vec<_>>());
        let mut declared: Vec<Candidate> =
            languages.iter().flat_map(|it| resolve::declared(&it.hits, wanted, &it.preset)).collect();
        wanted.narrow(&mut declared, None);
        let is_sure = |it: &Candidate| !it.is_local && it.kind != "property" && it.position.site().is_clean;
        let is_parsed = languages.iter().flat_map(|it| &it.hits).all(|hit| hit.syntax().is_parsed());
        if let [only] = &declared[..]
            && is_sure(only)
            && is_parsed
        {
            return self.about(only.position.path(), Some(only)).await;
        }
        if declared.iter().any(is_sure) {
            languages.retain_mut(|language| {
                let own = declared.iter().find(|it| language.preset.covers(it.position.path()));
                language.sample = own.map_or(language.sample.clone(), |it| it.position.path().to_owned());
                own.is_some() || language.hits.iter().any(|hit| !hit.syntax().is_parsed())
            });
        }
        // Only a server knows a library's interface that the project never spells.
        if languages.is_empty()
            && (self.question.operation == Operation::GoToImplementation || !wanted.symbol.qualifiers.is_empty())
        {
            languages = self.samples(&workspace, None).await?;
        }
        let (mut candidates, mut doubts) = (Vec::new(), Vec::new());
        for Language { sample, .. } in &languages {
            match self.candidates(wanted, sample).await {
                Ok(found) => candidates.extend(found),
                Err(notes) => doubts.extend(notes),
            }
        }
        wanted.narrow(&mut candidates, None);
        super::prefer(&mut candidates, |it| it.kind != "use of");
        let are_overloads = |all: &[Candidate]| {
            all.iter().all(|it| it.path == all[0].path && it.position.syntax().has_habit(Habit::Overloads))
        };
        let answer = match &candidates[..] {
            [] if !doubts.is_empty() => {
                return Ok(Answer::of(self.question, self.named_target(), Findings::new(Vec::new(), 0, Err(doubts))));
            }
            [] => return Err(self.not_found(&workspace, wanted, suggestions).await?),
            [only] => self.about(only.position.path(), Some(only)).await?,
            [first, others @ ..] if self.question.operation == Operation::ReadSymbol && are_overloads(&candidates) => {
                let mut answer = self.about(first.position.path(), Some(first)).await?;
                for other in others.iter().filter(|it| it.position.path() != first.position.path()) {
                    answer = answer.joined(self.about(other.position.path(), Some(other)).await?);
                }
                answer
            }
            all => {
                let given = self.question.symbol.as_deref().unwrap_or_default();
                let offered: Vec<_> = all.iter().take(MAX_CANDIDATES).map(Candidate::offer).collect();
                let failed = self.cut_short(Note::ambiguous(given, all.len(), offered.len()));
                Answer { candidates: offered, ..failed }
            }
        };
        Ok(answer.with_notes(doubts.iter().map(Note::as_doubt)))
    }

    async fn candidates(&self, wanted: &Wanted, sample: &Path) -> Result<Vec<Candidate>, Vec<Note>> {
        let session = self.connect(sample).await.map_err(|note| vec![note])?;
        let found = async {
            session.enter(&session.workspace().source(sample)).await?;
            let found = resolve::candidates(&session, wanted, sample).await?;
            if found.is_empty() {
                session.check_health(&session.workspace().source(sample)).await?;
            }
            Ok::<_, Fault>(found)
        };
        match found.await {
            Err(fault) => Err(self.failure(&session, fault.into()).await),
            // The one that is chosen gets a session of its own, which raises its own doubts.
            Ok(found) if found.len() == 1 => Ok(found),
            Ok(found) => match session.attest().await {
                Err(doubts) if found.is_empty() || doubts.iter().any(Doubt::is_passing) => {
                    Err(doubts.into_iter().map(Note::from).collect())
                }
                _ => Ok(found),
            },
        }
    }

    /// With the right owners, or else the nearest names.
    async fn not_found(
        &self,
        workspace: &Arc<Workspace>,
        wanted: &Wanted,
        mut suggestions: Vec<String>,
    ) -> Outcome<Note> {
        if self.samples(workspace, None).await?.is_empty() {
            return Ok(workspace
                .gaps()
                .pop()
                .map_or_else(|| Note::no_server("any file of this project"), |gap| Doubt::NotSearched(gap).into()));
        }
        if suggestions.is_empty() {
            let (presets, name) = (self.presets(), wanted.symbol.name.clone());
            let is_code = move |path: &PathBuf| presets.iter().any(|preset| takes(preset, path));
            suggestions = workspace
                .search(move |workspace, stop| resolve::near_names(workspace.files().filter(is_code), &name, stop))
                .await?;
        }
        Ok(Note::no_such_symbol(self.question.symbol.as_deref().unwrap_or_default(), &suggestions))
    }

    /// Asks the server of each language that holds the name, or only the server of `file`.
    async fn list_symbols(&self, symbol: &Symbol, file: Option<PathBuf>) -> Outcome<Answer> {
        let mut samples: Vec<PathBuf> = file.into_iter().collect();
        if samples.is_empty() {
            let workspace = self.survey().await?;
            samples.extend(
                self.samples(&workspace, Some((needle(&symbol.name), true))).await?.into_iter().map(|it| it.sample),
            );
            if samples.is_empty() {
                samples.extend(self.samples(&workspace, None).await?.into_iter().take(1).map(|it| it.sample));
            }
        }
        let (mut found, mut roots, mut coverage, mut doubts, mut answered) =
            (Vec::new(), Vec::new(), None, Vec::new(), false);
        for sample in &samples {
            let session = match self.connect(sample).await {
                Ok(session) => session,
                Err(note) => {
                    doubts.push(note);
                    continue;
                }
            };
            let searching = async {
                session.enter(&session.workspace().source(sample)).await?;
                ops::search_symbols(&session, symbol, sample).await
            };
            match searching.await {
                Ok((declared, covered)) => {
                    answered = true;
                    found.extend(declared);
                    roots.extend(
                        session
                            .workspace()
                            .root_names()
                            .into_iter()
                            .filter(|root| !roots.contains(root))
                            .collect::<Vec<_>>(),
                    );
                    coverage = covered.map_err(|notes| doubts.extend(notes)).ok();
                }
                Err(fault) => doubts.extend(self.failure(&session, fault.into()).await),
            }
        }
        doubts.extend(samples.is_empty().then(|| Note::no_server("any file of this project")));
        let doubts: Vec<Note> = if answered { doubts.iter().map(Note::as_doubt).collect() } else { doubts };
        let (results, total) = ops::list_symbols(found, &symbol.name, &self.paging);
        let findings = Findings::new(results, total, coverage.filter(|_| doubts.is_empty()).ok_or(doubts));
        Ok(Answer::of(self.question, self.named_target(), Findings { roots, ..findings }))
    }

    async fn survey(&self) -> Outcome<Arc<Workspace>> {
        let engine = match self.route {
            Route::Any(host) => Some(host.engine()),
            Route::Wrapped(servers) => servers.first().map(|(server, _)| &server.engine),
        };
        let engine = engine.ok_or_else(|| Note::no_server("this project"))?;
        let mut workspace =
            Workspace::survey(engine, vec![self.asker.project().to_owned()], Some(&self.asker.scope), self.clock)
                .await?;
        if let Route::Wrapped(servers) = self.route {
            servers.iter().for_each(|(server, client)| workspace.see_unsaved(server, View::Query(Some(*client))));
        }
        Ok(Arc::new(workspace))
    }

    fn presets(&self) -> Vec<Preset> {
        match self.route {
            Route::Any(_) => self.choices.presets().cloned().collect(),
            Route::Wrapped(servers) => servers.iter().map(|(server, _)| Preset::clone(&server.launch.preset)).collect(),
        }
    }

    /// One file of each language, among those that hold `needle` if there is one. They have no hits yet.
    async fn samples(&self, workspace: &Arc<Workspace>, needle: Option<(&str, bool)>) -> Outcome<Vec<Language>> {
        let (presets, opened) = (self.presets(), self.asker.scope.opened.clone());
        let needle = needle.map(|(needle, ignore_case)| (needle.to_owned(), ignore_case));
        let sampling = workspace.search(move |workspace, stop| {
            let mut files: Vec<PathBuf> = match needle {
                Some((needle, ignore_case)) => workspace.containing(&needle, ignore_case, stop).into_iter().collect(),
                None => workspace.files().collect(),
            };
            files.sort_by_key(|path| !path.starts_with(&opened));
            let mut samples = vec![None; presets.len()];
            for file in files {
                let index = presets.iter().position(|preset| preset.navigates != Some(false) && takes(preset, &file));
                index.into_iter().for_each(|index| _ = samples[index].get_or_insert_with(|| file.clone()));
            }
            presets
                .into_iter()
                .zip(samples)
                .filter_map(|(preset, sample)| Some(Language { preset, sample: sample?, hits: Vec::new() }))
                .collect()
        });
        Ok(sampling.await?)
    }

    /// The languages whose code spells a name.
    async fn languages(&self, workspace: &Arc<Workspace>, name: &str) -> Outcome<Vec<Language>> {
        let mut languages = Vec::new();
        for Language { preset, sample, .. } in self.samples(workspace, Some((needle(name), false))).await? {
            let hits = workspace.hits(name, &preset, &sample).await?.code;
            let nearest = hits.iter().min_by_key(|hit| !hit.path().starts_with(&self.asker.scope.opened));
            languages.extend(nearest.map(|hit| hit.path().to_owned()).map(|sample| Language { preset, sample, hits }));
        }
        Ok(languages)
    }
}

/// A server without extensions of its own is taken to read any file.
fn takes(preset: &Preset, path: &Path) -> bool {
    preset.languages.is_empty() || preset.is_source(path)
}
