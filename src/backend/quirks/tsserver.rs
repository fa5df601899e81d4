//! What typescript-language-server cannot say in LSP, asked of the tsserver behind it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::tsconfig::{Settings, WHY_UNCHECKED};
use super::{Quirks, Session};
use crate::backend::Doubt;
use crate::backend::diagnostics::Published;
use crate::config::Launch;
use crate::lang::{FilePosition, Source, files_of};
use crate::mux::View;
use crate::note::Reply;
use crate::text::Position;

const REQUEST: &str = "typescript.tsserverRequest";

pub struct Tsserver;

#[derive(Deserialize)]
struct Response<T> {
    /// `noServer` once tsserver has died.
    #[serde(rename = "type")]
    kind: Option<String>,
    body: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project {
    config_file_name: String,
    #[serde(default)]
    language_service_disabled: bool,
}

/// It counts from 1.
#[derive(Clone, Copy, Deserialize)]
struct Point {
    line: u32,
    offset: u32,
}

#[derive(Deserialize)]
struct FileSpan {
    file: PathBuf,
    start: Point,
    /// A guess at a module that does not resolve.
    #[serde(default)]
    unverified: bool,
}

#[derive(Deserialize)]
struct Complaint {
    start: Point,
    end: Point,
    text: String,
    category: String,
    code: Option<Value>,
    source: Option<String>,
}

#[async_trait]
impl Quirks for Tsserver {
    fn asks_for_diagnostics(&self) -> bool {
        true
    }

    fn inputs(&self, _: &Launch, source: &Source) -> Vec<PathBuf> {
        Settings::of(source).files
    }

    fn is_checked_like_its_neighbours(&self, _: &Launch, source: &Source) -> bool {
        Settings::always_check(source)
    }

    fn why_unchecked(&self, _: &Source) -> &'static str {
        WHY_UNCHECKED
    }

    async fn check_project(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<()> {
        Settings::of(source).raise_doubt(session);
        match project_of(session, source).await {
            Ok(project) if project.language_service_disabled => {
                let why = format!(
                    "{} takes in over 20 MB of JavaScript; leave some out with \"exclude\"",
                    project.config_file_name
                );
                session.doubt(Doubt::NotLoaded { server: session.server.name().to_owned(), why });
            }
            Ok(project) if project.config_file_name.contains("inferredProject") => {
                session.note_inferred(&source.path, "Add the file to \"include\" in a tsconfig.json or jsconfig.json");
            }
            Err(fault) if !fault.is_refusal() => return Err(fault),
            _ => {}
        }
        Ok(())
    }

    /// Its own watcher is about a second late.
    async fn reload(&self, session: &Session<'_>) -> Reply<bool> {
        (session.progress)("Reloading the project".to_owned());
        // An older tsserver never answers this, and nothing else is sent to it while an answer is awaited.
        let arguments = json!(["reloadProjects", {}, {"expectsResult": false}]);
        match session
            .ask::<Value>("workspace/executeCommand", json!({"command": REQUEST, "arguments": arguments}))
            .await
        {
            // The language server sends it, and then fails for want of a result.
            Err(fault) if !fault.is_refusal() => Err(fault),
            _ => ask::<Value>(session, session.view, "status", json!({})).await.map(|_| true),
        }
    }

    /// LSP's own request would need the file to be open.
    async fn definition_in(
        &self,
        session: &Session<'_>,
        view: View,
        position: &FilePosition,
    ) -> Reply<Vec<FilePosition>> {
        Ok(positions(session, ask(session, view, "definition", arguments(session, position)).await?))
    }

    /// It looks in one project only, so each project that has a reference is asked in turn.
    async fn more_implementations(
        &self,
        session: &Session<'_>,
        anchor: &FilePosition,
        references: &[FilePosition],
    ) -> Reply<Vec<FilePosition>> {
        let (mut found, mut asked) = (Vec::new(), BTreeSet::new());
        for file in files_of(references) {
            let _pin = session.open(&file).await?;
            let project = project_of(session, &file).await?.config_file_name;
            if !asked.insert(project.clone()) {
                continue;
            }
            let mut arguments = arguments(session, anchor);
            arguments["projectFileName"] = json!(project);
            match ask(session, session.view, "implementation", arguments).await {
                // The project does not hold the anchor's file.
                Err(fault) if fault.is_refusal() => {}
                spans => found.extend(positions(session, spans?)),
            }
        }
        Ok(found)
    }

    /// It pushes in stages and names no version, so no push says that a text is fully checked.
    /// These have the shape in which they would be pushed, so that a client which gets both sees each once.
    async fn published(&self, session: &Session<'_>, view: View, source: &Source) -> Reply<Vec<Published>> {
        let mut items = Vec::new();
        for command in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let complaints: Option<Vec<Complaint>> =
                ask(session, view, command, json!({"file": name_of(session, source)})).await?;
            for Complaint { start, end, text, category, code, source } in
                complaints.ok_or_else(|| session.refusal(command, "its reply is empty"))?
            {
                let severity = match category.as_str() {
                    "warning" => 2,
                    "suggestion" => 4,
                    _ => 1,
                };
                let others =
                    [("source".to_owned(), json!(source.as_deref().unwrap_or("typescript")))].into_iter().collect();
                let range = lsp_types::Range::new(start.position(), end.position());
                items.push(Published { range, message: text, severity: Some(severity), code, others });
            }
        }
        Ok(items)
    }
}

impl Point {
    fn position(self) -> Position {
        Position::new(self.line.saturating_sub(1), self.offset.saturating_sub(1))
    }
}

/// The body of a command's reply. The language server lives on after tsserver has died, and is then restarted.
async fn ask<T: DeserializeOwned>(
    session: &Session<'_>,
    view: View,
    command: &str,
    arguments: Value,
) -> Reply<Option<T>> {
    let params = json!({"command": REQUEST, "arguments": [command, arguments]});
    let response: Option<Response<T>> = session.ask_in(view, "workspace/executeCommand", params).await?;
    if response.as_ref().is_some_and(|response| response.kind.as_deref() == Some("noServer")) {
        if session.is_same_process() {
            session.restart();
        }
        return Err(session.refusal(command, "its tsserver has died"));
    }
    Ok(response.and_then(|response| response.body))
}

async fn project_of(session: &Session<'_>, source: &Source) -> Reply<Project> {
    let arguments = json!({"file": name_of(session, source), "needFileNameList": false});
    ask(session, session.view, "projectInfo", arguments)
        .await?
        .ok_or_else(|| session.refusal("projectInfo", "its reply is empty"))
}

/// An open document goes by the URI that the server knows, and any other by its path.
fn name_of(session: &Session<'_>, source: &Source) -> String {
    session.server.mux().uri_of(&source.key).map_or_else(|| source.path.display().to_string(), str::to_owned)
}

fn arguments(session: &Session<'_>, position: &FilePosition) -> Value {
    let Position { line, character } = position.position(session.counting());
    json!({"file": name_of(session, &position.source), "line": line + 1, "offset": character + 1})
}

fn positions(session: &Session<'_>, spans: Option<Vec<FileSpan>>) -> Vec<FilePosition> {
    let place = |span: FileSpan| {
        session.position_in(&session.workspace.source(&session.workspace.real(span.file)), span.start.position())
    };
    spans.into_iter().flatten().filter(|span| !span.unverified).filter_map(place).collect()
}
