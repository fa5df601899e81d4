//! `sextant serve`: what the OpenCode plugin calls.
//!
//! An installed plugin outlives the binary that wrote it, so these methods and fields are a lasting contract:
//! add to them, and never rename or remove one. `docs/opencode.md` lists them and `tests/serve.test.mjs` pins them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use lsp_types::{InitializeParams, InitializeResult, ServerInfo, notification::Notification};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::{Client, LanguageServer, LspService, Server};

use super::cap::capped;
use super::places::{Placed, place};
use super::prepare::{asks_to_edit, prepare};
use super::refactor::{Leave, applies, forces, refactor, title};
use super::{Input, Project, blocking, edited, hook, tools, until_abandoned};
use crate::config::trust::Consent;
use crate::config::{Declaration, Problem};
use crate::hook::{EventKind, Reply};
use crate::host::Link;
use crate::query::{Asker, Question};
use crate::search::{Builtin, Kind};

/// LSP's code for a request that was well formed and still failed.
const REQUEST_FAILED: ErrorCode = ErrorCode::ServerError(-32803);

/// Serves on the standard streams until the input ends.
pub async fn serve() {
    let link = Arc::new(Link::new());
    let (service, socket) = LspService::build(|client| Service { client, link: link.clone(), host: OnceLock::new() })
        .custom_method("sextant/setup", Service::setup)
        .custom_method("sextant/prepare", Service::prepare)
        .custom_method("sextant/run", Service::run)
        .custom_method("sextant/searched", Service::searched)
        .custom_method("sextant/edited", Service::edited)
        .custom_method("sextant/began", Service::began)
        .custom_method("sextant/ran", Service::ran)
        .custom_method("sextant/stopping", Service::stopping)
        .finish();
    let (input, ended) = Input::new();
    until_abandoned(Server::new(input, tokio::io::stdout(), socket).concurrency_level(64).serve(service), ended).await;
    link.close().await;
}

struct Service {
    client: Client,
    link: Arc<Link>,
    host: OnceLock<Host>,
}

/// The `initializationOptions`: what only OpenCode knows.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Host {
    /// OpenCode's major version.
    version: u8,
    directory: PathBuf,
    declaration: Option<Declaration>,
    /// The `lsp` settings in force. Version 2 has none to give, so those beside the declaration count.
    servers: Option<Value>,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    #[serde(default)]
    args: Value,
    /// Asks for `sextant/progress`.
    token: Option<Value>,
    /// The digest of the change that OpenCode has just permitted.
    approved: Option<String>,
}

#[derive(Deserialize)]
struct Searched {
    tool: Kind,
    args: Value,
    output: String,
    #[serde(default)]
    metadata: Map<String, Value>,
}

#[derive(Deserialize)]
struct Edited {
    files: Vec<String>,
}

#[derive(Deserialize)]
struct Session {
    /// The top-level session.
    conversation: String,
    /// A sub-session of it, at any depth.
    #[serde(default)]
    agent: String,
}

#[derive(Deserialize)]
struct Ran {
    #[serde(flatten)]
    session: Session,
    tool: String,
    #[serde(default)]
    args: Value,
    /// All that the model is shown of the call.
    #[serde(default)]
    output: String,
    /// The session has been summarised since its last call.
    #[serde(default)]
    compacted: bool,
}

enum Progress {}

impl Notification for Progress {
    type Params = Value;
    const METHOD: &'static str = "sextant/progress";
}

#[tower_lsp::async_trait]
impl LanguageServer for Service {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let host = params.initialization_options.map(serde_json::from_value::<Host>).transpose();
        let mut host = host.map_err(|error| Error::invalid_params(error.to_string()))?.unwrap_or_default();
        host.directory = std::path::absolute(PathBuf::from(".").join(&host.directory)).map_err(failed)?;
        _ = self.host.set(host);
        let server_info = ServerInfo { name: "sextant".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { server_info: Some(server_info), ..Default::default() })
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }
}

impl Service {
    async fn setup(&self, _: Value) -> Result<Value> {
        reply(&*self.project().await?, json!({}), &[])
    }

    async fn prepare(&self, call: Call) -> Result<Value> {
        let (project, directory) = (self.project().await?, self.host()?.directory.clone());
        let shared = project.clone();
        let Placed { project: answering, args } = placed(&project, &call.tool, call.args).await?;
        let prepared = blocking(move |_| Ok(prepare(&shared, &answering, &directory, &call.tool, &args))).await;
        reply(&project, prepared.map_err(failed)?, &[])
    }

    async fn run(&self, Call { tool, args, token, approved }: Call) -> Result<Value> {
        let served = self.project().await?;
        let Placed { project, args } = placed(&served, &tool, args).await?;
        let titled = |title: &Value, output| json!({"output": capped(output, 0), "title": title, "metadata": {}});
        let result = match tool.as_str() {
            "lsp" => self.lsp(&project, &served, self.asker(&project, &served)?, &args, token).await,
            "check" => self.check(&project, &served, self.asker(&project, &served)?, &args, token).await,
            "impact" => {
                let report = |message| self.report(&token, "impact", message);
                let answer = tools::impact((&self.link, &project), self.asker(&project, &served)?, &args, report).await;
                answer.map(|(status, text)| json!({"output": capped(project.placed(text, &served), 0), "title": "impact", "metadata": {"status": status}}))
            }
            "refactor" => {
                let leave = approved.as_deref().map_or(Leave::NotYet, Leave::For);
                self.refactor(&project, &served, self.asker(&project, &served)?, (&args, leave), token).await
            }
            "deps_read" => {
                tools::deps_read(project.clone(), &args, Vec::new()).await.map(|text| titled(&args["filePath"], text))
            }
            "symbol-finder" => {
                tools::symbol_finder(project.clone(), &args).await.map(|text| titled(&args["symbol"], text))
            }
            _ => Err(format!("This version of Sextant has no tool `{tool}`. Upgrade it, or run `sextant init` again.")),
        };
        reply(&served, result.map_err(failed)?, &[])
    }

    async fn lsp(
        &self,
        project: &Project,
        served: &Project,
        asker: Asker,
        args: &Value,
        token: Option<Value>,
    ) -> std::result::Result<Value, String> {
        let mut question = Question::from_json(args)?;
        let subject = question.symbol.as_ref().or(question.file_path.as_ref()).map_or("", String::as_str);
        let title = format!("{} {subject}", question.operation.name());
        // The very path for which permission was asked.
        question.file_path = question.file_path.map(|file| project.scope.locate(file).to_string_lossy().into_owned());
        let report = |message| self.report(&token, &title, message);
        let answer = tools::lsp(&self.link, asker, question, report).await;
        let metadata = json!({"status": answer.status, "total": answer.total});
        Ok(json!({"output": capped(project.text_of(&answer, served), 0), "title": title, "metadata": metadata}))
    }

    async fn check(
        &self,
        project: &Project,
        served: &Project,
        asker: Asker,
        args: &Value,
        token: Option<Value>,
    ) -> std::result::Result<Value, String> {
        let outcome = tools::check(&self.link, asker, args, |message| self.report(&token, "check", message)).await?;
        let output = capped(project.placed(outcome.to_text(&project.settings.opened), served), 0);
        Ok(json!({"output": output, "title": "check", "metadata": {"status": outcome.status}}))
    }

    /// A write takes two calls. The first gives `confirm`: what to ask OpenCode for, and what to send as `approved`.
    async fn refactor(
        &self,
        project: &Project,
        served: &Project,
        asker: Asker,
        (args, leave): (&Value, Leave<'_>),
        token: Option<Value>,
    ) -> std::result::Result<Value, String> {
        let report = |message| self.report(&token, "refactor", message);
        let outcome = refactor((&self.link, project), asker, (args, leave), report).await?;
        let waiting = outcome.writable(forces(args)).filter(|_| applies(args) && matches!(leave, Leave::NotYet));
        let confirm = waiting
            .map(|plan| json!({"asks": asks_to_edit(served, plan.paths(), &outcome.diff), "digest": plan.digest()}));
        let output = capped(project.placed(outcome.to_text(&project.settings.opened), served), 0);
        let metadata = json!({"status": outcome.report.status, "applied": outcome.report.applied});
        Ok(json!({"output": output, "title": title(args), "metadata": metadata, "confirm": confirm}))
    }

    async fn report(&self, token: &Option<Value>, title: &str, message: String) {
        if let Some(token) = token {
            let params = json!({"token": token, "message": format!("{title}: {message}")});
            self.client.send_notification::<Progress>(params).await;
        }
    }

    async fn searched(&self, Searched { tool, args, mut output, mut metadata }: Searched) -> Result<Value> {
        let project = self.project().await?;
        let counter = if tool == Kind::Grep { "matches" } else { "count" };
        let found = metadata.get(counter).and_then(Value::as_u64).map(|found| found as usize);
        let plan =
            project.scope.plan(&Builtin { tool, args, output: output.clone(), found, version: self.host()?.version });
        let result = match &plan.search {
            Some((scope, request)) => Some(self.link.search(scope, request).await),
            None => None,
        };
        if let Some(extended) = plan.finish(result) {
            output = extended.output;
            metadata.insert(counter.into(), json!(found.unwrap_or(0).saturating_add(extended.added)));
            if extended.truncated {
                metadata.insert("truncated".into(), json!(true));
            }
        }
        reply(&project, json!({"output": output, "metadata": metadata}), &[])
    }

    async fn edited(&self, Edited { files }: Edited) -> Result<Value> {
        let project = self.project().await?;
        let asker = self.asker(&project, &project)?;
        let (output, problems) = match asker.servers == false {
            true => Default::default(),
            false => edited::errors(&self.link, &project, asker, &files).await,
        };
        reply(&project, json!({"output": output}), &problems)
    }

    /// A session that is resumed keeps its baseline, and still holds what it has heard.
    async fn began(&self, session: Session) -> Result<Value> {
        let project = self.project().await?;
        self.hook(&project, &session, EventKind::Continued).await?;
        reply(&project, json!({"output": ""}), &[])
    }

    async fn ran(&self, Ran { session, tool, args, output, compacted }: Ran) -> Result<Value> {
        let project = self.project().await?;
        let call = hook::Call { name: &tool, input: &args, output: &output, directory: &self.host()?.directory };
        let mut told = Vec::new();
        for kind in compacted.then_some(EventKind::Continued).into_iter().chain([EventKind::ToolRan(call.to_tool())]) {
            told.push(self.hook(&project, &session, kind).await?.for_agent);
        }
        told.retain(|text| !text.is_empty());
        reply(&project, json!({"output": project.after_notices(&session.conversation, told.join("\n"))}), &[])
    }

    async fn stopping(&self, session: Session) -> Result<Value> {
        let project = self.project().await?;
        let Reply { for_agent, for_user } = self.hook(&project, &session, EventKind::Stopping).await?;
        reply(&project, json!({"forAgent": for_agent, "forUser": for_user}), &[])
    }

    async fn hook(
        &self,
        project: &Project,
        Session { conversation, agent }: &Session,
        kind: EventKind,
    ) -> Result<Reply> {
        let (began, asker) = (tokio::time::Instant::now(), self.asker(project, project)?);
        if asker.servers == false {
            return Ok(Reply::default());
        }
        Ok(hook::reply(&self.link, project, asker, hook::Arrival { conversation, agent, home: None, kind, began })
            .await)
    }

    fn host(&self) -> Result<&Host> {
        self.host.get().ok_or_else(Error::invalid_request)
    }

    async fn project(&self) -> Result<Arc<Project>> {
        let host = self.host()?;
        Project::load(host.directory.clone(), host.declaration.clone(), Consent::Given).await.map_err(failed)
    }

    /// OpenCode has already run the served project's plugin, so the commands in its settings are trusted too.
    /// Those of another worktree are not.
    fn asker(&self, project: &Project, served: &Project) -> Result<Asker> {
        let mut asker = project.asker();
        asker.may_start = true;
        asker.servers = self.host()?.servers.as_ref().unwrap_or(&served.settings.opencode_lsp).clone();
        Ok(asker)
    }
}

/// OpenCode's own tools, and those that need no project, take no `directory`.
async fn placed(served: &Arc<Project>, tool: &str, args: Value) -> Result<Placed> {
    match tool {
        "lsp" | "check" | "impact" | "refactor" | "deps_read" => place(served, Vec::new(), &args).await.map_err(failed),
        _ => Ok(Placed { project: served.clone(), args }),
    }
}

/// Every reply also tells the external directories and what is wrong with the set-up.
fn reply(project: &Project, body: impl Serialize, more: &[Problem]) -> Result<Value> {
    let mut reply = serde_json::to_value(body).map_err(failed)?;
    let problems = project.problems().chain(more).map(|Problem { code, message, mend, is_error }| {
        json!({"code": code, "message": message, "mend": mend, "isError": is_error})
    });
    reply["problems"] = problems.collect();
    reply["directories"] = project.scope.directories.iter().map(|directory| directory.to_string_lossy()).collect();
    Ok(reply)
}

fn failed(message: impl ToString) -> Error {
    Error { code: REQUEST_FAILED, message: message.to_string().into(), data: None }
}
