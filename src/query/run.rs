//! The course of a question: choosing servers, resolving its name, and starting over when the files change under it.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::FutureExt;

use super::answer::{Findings, Target};
use super::choose::Choices;
use super::ops::{self, Context, Paging};
use super::resolve::{Candidate, Choice, Subject, Wanted};
use super::{Answer, Asker, Coverage, Operation, Outcome, Question, Servers, Status};
use crate::backend::{Backend, Doubt, Feature, Peers, Progress, Server, ServerSession};
use crate::locate::{self, Options, Symbol};
use crate::mux::{ClientId, View};
use crate::note::{Code, Note, Weight};
use crate::os::clock::Clock;
use crate::search::worktree_top;
use crate::text::{clip, read_source, uri};

/// How often a question starts over because its server restarted or its files changed.
const MAX_ATTEMPTS: usize = 6;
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

/// Work on the symbol of a question, in place of its operation. It runs again whenever the question starts over.
#[async_trait::async_trait]
pub trait Task: Sync {
    async fn run(&self, backend: &dyn Backend, subject: &Subject) -> Outcome<Result<Coverage, Vec<Note>>>;
}

pub(super) struct Run<'a> {
    task: Option<&'a dyn Task>,
    pub route: Route<'a>,
    pub asker: &'a Asker,
    pub question: &'a Question,
    pub choices: &'a Choices<'a>,
    peers: Peers<'a>,
    pub paging: Paging,
    pub clock: Clock,
    pub progress: Progress<'a>,
    /// One question replaces a server that fails with internal errors only once.
    may_restart: AtomicBool,
}

/// Answers within the asker's time limit. Dropping the future cancels the question.
pub async fn answer(route: Route<'_>, asker: &Asker, question: &Question, progress: Progress<'_>) -> Answer {
    perform(route, asker, question, None, progress).await
}

/// The same. With a task, the answer has only a status and notes, or the candidates for an ambiguous name.
#[tracing::instrument(level = "debug", name = "answer", skip_all, fields(operation = question.operation.name(), symbol = question.symbol))]
pub async fn perform(
    route: Route<'_>,
    asker: &Asker,
    question: &Question,
    task: Option<&dyn Task>,
    progress: Progress<'_>,
) -> Answer {
    let clock = Clock::start(asker.timeout);
    let choices = &Choices::new(asker);
    let peers = &|file: &Path| match route {
        Route::Any(host) => choices.server(host, file, &[]).map_err(|note| note.message),
        Route::Wrapped(servers) => {
            let reader = servers.iter().find(|(server, _)| server.launch.preset.covers(file));
            reader
                .map(|(server, _)| server.clone())
                .ok_or_else(|| format!("no server of this proxy reads {}", file.display()))
        }
    };
    let one = async |question: &Question| {
        let paging = Paging::new(question, question.path.as_ref().map(|path| asker.scope.locate(path)));
        let run =
            Run { task, route, asker, question, choices, peers, paging, clock, progress, may_restart: true.into() };
        let answer = AssertUnwindSafe(run.until_settled()).catch_unwind().await;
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
    async fn until_settled(&self) -> Answer {
        let mut attempts = 1;
        loop {
            let answer = self.attempt().await.unwrap_or_else(|note| self.cut_short(note));
            if !answer.is_overtaken() || attempts == MAX_ATTEMPTS || self.clock.for_waiting().is_over() {
                return answer;
            }
            attempts += 1;
        }
    }

    pub(super) fn cut_short(&self, why: Note) -> Answer {
        Answer::cut_short(self.question, self.named_target(), why)
    }

    pub(super) fn named_target(&self) -> Option<Target> {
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
        if self.asker.scope.hides(&path) {
            return Err(Note::secret(Path::new(given)));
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
    pub(super) async fn connect(&self, file: &Path) -> Outcome<ServerSession<'_>> {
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
            .await?
            .with_peers(self.peers);
            // A linter that shares the file's type is passed over, unless there is nothing else.
            if session.supports(Feature::Definition) || self.question.operation == Operation::Diagnostics {
                return Ok(session);
            }
            rejected.push(server);
            last = Some(session);
        }
    }

    /// The notes of a step that failed. If files or the server changed meanwhile, they say that it is worth another try.
    pub(super) async fn failure(&self, session: &ServerSession<'_>, why: Note) -> Vec<Note> {
        let recovers = session.recovers(why.is_time_limit(), &self.may_restart);
        let doubts = if why.is_time_limit() || session.has_failed() {
            Vec::new()
        } else {
            session.attest().await.err().unwrap_or_default()
        };
        let doubts = doubts.into_iter().chain(recovers.then(|| Doubt::Restarted(session.name().to_owned())));
        let mut notes: Vec<Note> = doubts.filter(Doubt::is_passing).map(Note::from).collect();
        let is_overtaken = notes.iter().any(|note| note.code == Code::FilesChanged);
        notes.push(if is_overtaken { why.as_doubt() } else { why });
        notes
    }

    /// The question about a file, or about a name in it: the one `chosen`, if a search has chosen.
    pub(super) async fn about(&self, file: &Path, chosen: Option<&Candidate>) -> Outcome<Answer> {
        let Question { operation, symbol, fragment, position, .. } = self.question;
        let session = self.connect(chosen.and_then(|it| it.home.as_deref()).unwrap_or(file)).await?;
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
            match self.task {
                Some(task) => Ok(Findings::new(Vec::new(), 0, task.run(&session, &subject).await?)),
                None => ops::about_symbol(&context, *operation, &subject).await,
            }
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
}
