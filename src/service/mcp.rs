//! `sextant mcp`: the same tools for any agent that speaks the Model Context Protocol.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use super::cap::capped;
use super::definitions::{INSTRUCTIONS, definitions};
use super::places::{Placed, may_need_roots, place};
use super::refactor::{Leave, applies, refactor};
use super::tools::{self, flag, number, required, text};
use super::{Input, Project, until_abandoned};
use crate::config::trust::{Consent, NOT_TRUSTED};
use crate::host::Link;
use crate::query::{Question, Status};
use crate::search::{Kind, Request, quoted_length};
use crate::text::{clip, uri};

/// More results than this would only fill a model's context.
const MAX_RESULTS: u64 = 1000;
/// The SDKs give up on a call after 60 s. A query returns what it has after the first of these, and any call ends
/// after the second.
const QUERY_WITHIN: Duration = Duration::from_secs(50);
const CALL_WITHIN: Duration = Duration::from_secs(57);
/// How long a client may take to list its roots.
const ROOTS_WITHIN: Duration = Duration::from_secs(3);
/// One result shows this many set-up problems. The next result shows more.
const MAX_TOLD: usize = 4;
const MAX_PROBLEM_CHARACTERS: usize = 1500;

/// Serves the project in `directory` on the standard streams until the input ends.
pub async fn mcp(directory: PathBuf, read_only: bool) -> Result<(), String> {
    let link = Arc::new(Link::new());
    let service = Service { directory, read_only, link: link.clone(), told: Mutex::default() };
    let (input, ended) = Input::new();
    let served = async {
        match service.serve((input, tokio::io::stdout())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(format!("The MCP client did not initialize: {error}.")),
        }
    };
    let outcome = until_abandoned(served, ended).await;
    link.close().await;
    outcome.unwrap_or(Ok(()))
}

struct Service {
    directory: PathBuf,
    read_only: bool,
    link: Arc<Link>,
    /// The set-up problems that a result has already shown.
    told: Mutex<HashSet<String>>,
}

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sextant", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(definitions(self.read_only)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = request.name.as_ref();
        let names: Vec<_> = definitions(self.read_only).into_iter().map(|tool| tool.name).collect();
        if !names.iter().any(|name| name == tool) {
            let message = format!("There is no tool `{}`. Use one of: {}.", clip(tool, 80), names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        }
        let (args, mut answering) = (Value::Object(request.arguments.unwrap_or_default()), None);
        let call = async {
            let (served, Placed { project, args }) = self.place(&args, &context).await?;
            answering = Some(project.clone());
            match tool {
                "lsp" | "check" | "impact" | "refactor" => self.ask(tool, &project, &served, &args, &context).await,
                "deps_grep" => self.search(&project, Kind::Grep, &args).await,
                "deps_glob" => self.search(&project, Kind::Glob, &args).await,
                _ => tools::deps_read(project.clone(), &args, vec![project.root().to_owned()]).await,
            }
        };
        let Some(outcome) = context.ct.run_until_cancelled(tokio::time::timeout(CALL_WITHIN, call)).await else {
            return Ok(CallToolResult::error(vec![ContentBlock::text("The call was cancelled.")]).into());
        };
        let late = |_| Err(format!("The call did not finish in {} s. Ask for less, or again.", CALL_WITHIN.as_secs()));
        let outcome = outcome.unwrap_or_else(late);
        let (Ok(answer) | Err(answer)) = &outcome;
        let problems = answering.map(|project| self.untold(&project, answer)).unwrap_or_default();
        let beside = problems.iter().map(|problem| quoted_length(problem)).sum();
        let content = |text| std::iter::once(capped(text, beside)).chain(problems).map(ContentBlock::text).collect();
        Ok(match outcome {
            Ok(text) => CallToolResult::success(content(text)).into(),
            Err(text) => CallToolResult::error(content(text)).into(),
        })
    }
}

impl Service {
    /// The served project, and the one that the call is about.
    async fn place(
        &self,
        args: &Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<(Arc<Project>, Placed), String> {
        let mut served = Project::load(self.directory.clone(), None, Consent::Remembered).await?;
        // Some hosts start their servers in a folder that is nobody's project, and name the project as a root.
        let opened = &served.settings.opened;
        let is_no_project = opened.parent().is_none() || Some(opened) == served.settings.home.folder.as_ref();
        let roots = if is_no_project || may_need_roots(&served, args) { roots(context).await } else { Vec::new() };
        if let Some(first) = roots.first().filter(|_| is_no_project) {
            served = Project::load(first.clone(), None, Consent::Remembered).await?;
        }
        let placed = place(&served, roots, args).await?;
        Ok((served, placed))
    }

    /// The tools that ask language servers.
    async fn ask(
        &self,
        tool: &str,
        project: &Project,
        served: &Project,
        args: &Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<String, String> {
        let mut asker = project.asker();
        asker.timeout = asker.timeout.min(QUERY_WITHIN);
        asker.confined = true;
        let (token, mut step) = (context.meta.get_progress_token(), 0.0);
        let report = |message: String| {
            step += 1.0;
            let progress = token.clone().map(|token| ProgressNotificationParam::new(token, step).with_message(message));
            async move {
                if let Some(progress) = progress {
                    _ = context.peer.notify_progress(progress).await;
                }
            }
        };
        let (status, text) = if tool == "check" {
            let outcome = tools::check(&self.link, asker, args, report).await?;
            (outcome.status, project.placed(outcome.to_text(&project.settings.opened), served))
        } else if tool == "impact" {
            let (status, text) = tools::impact((&self.link, project), asker, args, report).await?;
            (status, project.placed(text, served))
        } else if tool == "refactor" {
            let outcome = refactor((&self.link, project), asker, (args, Leave::Given), report).await?;
            let status = if applies(args) && !outcome.report.applied { Status::Failed } else { outcome.report.status };
            (status, project.placed(outcome.to_text(&project.settings.opened), served))
        } else {
            let answer = tools::lsp(&self.link, asker, Question::from_json(args)?, report).await;
            (answer.status, project.text_of(&answer, served))
        };
        if status == Status::Failed { Err(text) } else { Ok(text) }
    }

    async fn search(&self, project: &Project, kind: Kind, args: &Value) -> Result<String, String> {
        let mut scope = project.scope.clone();
        if scope.directories.is_empty() {
            return Err("This project has no external directories, so there is nothing to search. \
                        The user can list some as `directories` under [search] in a sextant.toml."
                .to_owned());
        }
        if let Some(path) = text(args, "path") {
            let real = scope.locate(path);
            if !scope.is_external(&real) {
                let directories: Vec<_> = scope.directories.iter().map(|it| it.to_string_lossy()).collect();
                return Err(format!(
                    "Cannot search {path}: it is outside the external directories ({}).",
                    directories.join(", ")
                ));
            }
            scope = scope.with_directories(&[real])?;
        }
        let request = Request {
            kind,
            include: text(args, "include").filter(|_| kind == Kind::Grep).map(str::to_owned),
            literal: flag(args, "literal").unwrap_or(false),
            case_sensitive: flag(args, "caseSensitive").unwrap_or(true),
            limit: number(args, "limit")?.map_or(scope.max_results, |limit| limit.min(MAX_RESULTS) as usize),
            ..Request::grep(required(args, "pattern")?)
        };
        Ok(self.link.search(&scope, &request).await?.to_text())
    }

    fn untold(&self, project: &Project, answer: &str) -> Vec<String> {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let untold = project.problems().filter(|problem| told.insert(problem.message.clone()));
        let untold = untold.filter(|problem| problem.code != NOT_TRUSTED || !answer.contains("`sextant trust`"));
        let untold = untold.take(MAX_TOLD).map(|problem| clip(&problem.to_string(), MAX_PROBLEM_CHARACTERS));
        untold.map(|problem| format!("(Sextant's set-up has a problem; tell the user. {problem})")).collect()
    }
}

/// The client's roots as they are now. It is asked each time, since not every client tells of a change.
#[expect(deprecated, reason = "the protocol's next version drops roots, but today's hosts send them")]
async fn roots(context: &RequestContext<RoleServer>) -> Vec<PathBuf> {
    if context.client_capabilities().is_none_or(|capabilities| capabilities.roots.is_none()) {
        return Vec::new();
    }
    let Ok(Ok(listed)) = tokio::time::timeout(ROOTS_WITHIN, context.peer.list_roots()).await else { return Vec::new() };
    let paths = listed.roots.iter().filter_map(|root| uri::to_path(&root.uri));
    paths.map(|path| uri::real_path(&path)).filter(|path| path.is_dir()).collect()
}
