//! `sextant mcp`: the same tools for any agent that speaks the Model Context Protocol.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::tools::{self, flag, number, required, text};
use super::{Input, Project, until_abandoned};
use crate::host::Link;
use crate::query::{Question, Status};
use crate::search::{Kind, Request};

/// More results than this would only fill a model's context.
const MAX_RESULTS: u64 = 1000;

/// Serves the project in `directory` on the standard streams until the input ends.
pub async fn mcp(directory: PathBuf) -> Result<(), String> {
    let link = Arc::new(Link::new());
    let service = Service { directory, link: link.clone(), told: Mutex::default() };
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
    link: Arc<Link>,
    /// The set-up problems that a result has already shown.
    told: Mutex<HashSet<String>>,
}

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sextant", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(definitions()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let args = Value::Object(request.arguments.unwrap_or_default());
        let project = Project::load(self.directory.clone(), None).await;
        let project = project.map_err(|message| ErrorData::internal_error(message, None))?;
        let call = async {
            Ok(match request.name.as_ref() {
                "lsp" => self.lsp(&project, &args, &context).await,
                "deps_grep" => self.search(&project, Kind::Grep, &args).await,
                "deps_glob" => self.search(&project, Kind::Glob, &args).await,
                "deps_read" => tools::deps_read(project.clone(), &args, vec![project.root().to_owned()]).await,
                name => {
                    let message = format!("There is no tool `{name}`. Use lsp, deps_grep, deps_glob or deps_read.");
                    return Err(ErrorData::invalid_params(message, None));
                }
            })
        };
        let Some(outcome) = context.ct.run_until_cancelled(call).await.transpose()? else {
            return Ok(CallToolResult::error(vec![ContentBlock::text("The call was cancelled.")]).into());
        };
        let content = |text| std::iter::once(text).chain(self.untold(&project)).map(ContentBlock::text).collect();
        Ok(match outcome {
            Ok(text) => CallToolResult::success(content(text)).into(),
            Err(text) => CallToolResult::error(content(text)).into(),
        })
    }
}

impl Service {
    async fn lsp(
        &self,
        project: &Project,
        args: &Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<String, String> {
        let mut asker = project.asker();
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
        let answer = tools::lsp(&self.link, asker, Question::from_json(args)?, report).await;
        let text = answer.to_text(&project.settings.opened);
        if answer.status == Status::Failed { Err(text) } else { Ok(text) }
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

    fn untold(&self, project: &Project) -> Vec<String> {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let untold = project.problems().filter(|problem| told.insert(problem.message.clone()));
        untold.map(|problem| format!("(Sextant's set-up has a problem; tell the user. {problem})")).collect()
    }
}

/// Every byte of these is paid for on each of a model's requests.
fn definitions() -> Vec<Tool> {
    let shared = |source| serde_json::from_str::<Value>(source).unwrap_or_default();
    let path = json!({"type": "string", "description": "Search only this folder of them"});
    let grep = json!({
        "description": "Search file contents in the project's external directories (shared packages, SDKs), \
                        which a search of the project misses.",
        "parameters": {"type": "object", "required": ["pattern"], "properties": {
            "pattern": {"type": "string", "description": "A regular expression"},
            "include": {"type": "string", "description": "A glob on files, such as *.ts"},
            "path": path,
            "literal": {"type": "boolean"},
            "caseSensitive": {"type": "boolean", "default": true},
            "limit": {"type": "integer"},
        }},
    });
    let glob = json!({
        "description": "Find files by name in the project's external directories.",
        "parameters": {"type": "object", "required": ["pattern"], "properties": {
            "pattern": {"type": "string", "description": "A glob, such as **/*.h"},
            "path": path,
            "limit": {"type": "integer"},
        }},
    });
    let tools = [
        ("lsp", shared(include_str!("../../plugin/tools/lsp.json"))),
        ("deps_grep", grep),
        ("deps_glob", glob),
        ("deps_read", shared(include_str!("../../plugin/tools/deps_read.json"))),
    ];
    let define = |(name, tool): (&'static str, Value)| {
        let description = tool["description"].as_str().unwrap_or_default().to_owned();
        let schema = tool["parameters"].as_object().cloned().unwrap_or_default();
        Tool::new(name, description, schema).with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
    };
    tools.map(define).into()
}
