//! What typescript-language-server cannot say in LSP, asked of the tsserver behind it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::hits::files_of;
use super::inquiry::Inquiry;
use super::source::{Source, Spot};
use super::{Note, Outcome};
use crate::text::{Position, uri};
use crate::wire::each;

impl Inquiry<'_> {
    /// The body of a command's reply. The file must be open.
    async fn ask_tsserver(&self, command: &str, source: &Source, mut arguments: Value) -> Outcome<Value> {
        arguments["file"] = json!(self.server.mux().uri_of(&source.key).unwrap_or(&source.key));
        let params = json!({"command": "typescript.tsserverRequest", "arguments": [command, arguments]});
        let mut reply = self.ask("workspace/executeCommand", params).await?;
        match reply.get_mut("body") {
            Some(body) => Ok(body.take()),
            None => Err(Note::server_error(self.server.name(), command, &reply.to_string())),
        }
    }

    /// In the shape in which they would be pushed, so that a client which gets both sees each once.
    pub async fn tsserver_diagnostics(&self, source: &Source) -> Outcome<Vec<Value>> {
        let mut items = Vec::new();
        for command in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            for diagnostic in each(&self.ask_tsserver(command, source, json!({})).await?) {
                let severity = match diagnostic["category"].as_str() {
                    Some("warning") => 2,
                    Some("suggestion") => 4,
                    _ => 1,
                };
                items.push(json!({
                    "range": {"start": position(&diagnostic["start"]), "end": position(&diagnostic["end"])},
                    "message": diagnostic["text"],
                    "severity": severity,
                    "code": diagnostic["code"],
                    "source": diagnostic["source"].as_str().unwrap_or("typescript"),
                }));
            }
        }
        Ok(items)
    }

    /// It looks for implementations in one project only, so each project that has a reference is asked in turn.
    pub async fn tsserver_implementations(&self, anchors: &[Spot], references: &BTreeSet<Spot>) -> Outcome<Vec<Spot>> {
        let (mut found, mut asked) = (Vec::new(), BTreeSet::new());
        for file in files_of(references) {
            let _pin = self.open(&file).await?;
            let about = self.ask_tsserver("projectInfo", &file, json!({"needFileNameList": false})).await?;
            let project = &about["configFileName"];
            for anchor in anchors.iter().filter(|anchor| asked.insert((project.to_string(), (*anchor).clone()))) {
                let Position { line, character } = anchor.position();
                let arguments = json!({"line": line + 1, "offset": character + 1, "projectFileName": project});
                let spans = match self.ask_tsserver("implementation", &anchor.source, arguments).await {
                    // The project does not hold this anchor's file.
                    Err(note) if note.is_refusal() => continue,
                    spans => spans?,
                };
                found.extend(each(&spans).iter().filter_map(|span| {
                    let source = self.source(&uri::real_path(span["file"].as_str()?.as_ref()));
                    source.exists.then(|| source.name_at(position(&span["start"])))
                }));
            }
        }
        Ok(found)
    }
}

/// It counts from 1.
fn position(place: &Value) -> Position {
    let from_zero = |key: &str| place[key].as_u64().unwrap_or(1).saturating_sub(1) as u32;
    Position::new(from_zero("line"), from_zero("offset"))
}
