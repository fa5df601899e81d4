//! Fitting what the server says to one client: shapes that it did not declare, its own versions and spellings.

use serde_json::{Value, json};

use super::capabilities::declares;
use super::{ClientId, Mux};
use crate::wire::Message;

const OUTLINES: &str = "/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport";
const DOCUMENT_CHANGES: &str = "/workspace/workspaceEdit/documentChanges";

impl Mux {
    pub(super) fn adapt_reply(&self, client: ClientId, request: &Message, reply: Message) -> Message {
        let method = request.method();
        let adapted = match method {
            _ if reply.is_error() => return reply,
            "textDocument/definition"
            | "textDocument/declaration"
            | "textDocument/typeDefinition"
            | "textDocument/implementation"
                if self.lacks(client, &format!("/{method}/linkSupport")) =>
            {
                rewrite(&reply, "result", links_to_locations)
            }
            "textDocument/documentSymbol" if self.lacks(client, OUTLINES) => {
                rewrite(&reply, "result", |result| flatten_outline(result, &request.params()["textDocument"]["uri"]))
            }
            "textDocument/rename"
            | "textDocument/codeAction"
            | "codeAction/resolve"
            | "workspace/executeCommand"
            | "workspace/willRenameFiles"
            | "workspace/willCreateFiles"
            | "workspace/willDeleteFiles" => rewrite(&reply, "result", |result| self.adapt_edits(client, result)),
            "workspace/diagnostic" => rewrite(&reply, "result", |result| {
                let reports = result.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten();
                reports.for_each(|report| self.adapt_version(client, report));
            }),
            _ => None,
        };
        self.respell_for(client, adapted.unwrap_or(reply))
    }

    pub(super) fn adapt_request(&self, client: ClientId, request: &Message) -> Message {
        let is_edit = request.method() == "workspace/applyEdit";
        let adapted = is_edit.then(|| rewrite(request, "params", |params| self.adapt_edits(client, params)));
        self.respell_for(client, adapted.flatten().unwrap_or_else(|| request.clone()))
    }

    fn lacks(&self, client: ClientId, capability: &str) -> bool {
        self.clients.get(&client).is_some_and(|client| !self.can(client, capability))
    }

    /// Finds the workspace edits in a result: itself, or the `edit` of each code action.
    fn adapt_edits(&self, client: ClientId, value: &mut Value) {
        match value {
            Value::Array(actions) => actions.iter_mut().for_each(|action| self.adapt_edits(client, action)),
            Value::Object(fields) if fields.contains_key("edit") => self.adapt_edits(client, &mut fields["edit"]),
            Value::Object(fields) => {
                let Some(Value::Array(changes)) = fields.get_mut("documentChanges") else { return };
                for document in changes.iter_mut().filter_map(|change| change.get_mut("textDocument")) {
                    self.adapt_version(client, document);
                }
                // Creating, renaming and deleting files has no older form, and half an edit would do harm.
                if self.lacks(client, DOCUMENT_CHANGES) && changes.iter().all(|change| !declares(change, "/kind")) {
                    let mut by_uri = serde_json::Map::new();
                    for change in changes {
                        let uri = change["textDocument"]["uri"].as_str().unwrap_or_default();
                        if let Value::Array(edits) = by_uri.entry(uri).or_insert(json!([])) {
                            edits.extend(change["edits"].as_array().into_iter().flatten().cloned());
                        }
                    }
                    fields.shift_remove("documentChanges");
                    fields.insert("changes".into(), by_uri.into());
                }
            }
            _ => {}
        }
    }

    fn adapt_version(&self, client: ClientId, identifier: &mut Value) {
        let (Some(uri), Some(version)) = (identifier["uri"].as_str(), identifier["version"].as_i64()) else { return };
        let Some(document) = self.documents.open.get(&self.key(uri)) else { return };
        identifier["version"] = match document.holders.get(&client) {
            Some(holder) if document.history.contains(&(version, holder.text.hash())) => json!(holder.version),
            // The edit is for another text; an older version makes the client refuse it.
            Some(holder) => json!(version.min(holder.version.saturating_sub(1))),
            None => Value::Null,
        };
    }

    /// Gives a client its own spelling of the documents that it opened under another one than the server's.
    fn respell_for(&self, client: ClientId, message: Message) -> Message {
        if self.documents.has_one_spelling() {
            return message;
        }
        let mut edits = Vec::new();
        for document in self.documents.open.values() {
            if let Some(holder) = document.holders.get(&client).filter(|holder| holder.uri != document.uri) {
                let (theirs, own) = (json!(document.uri).to_string(), json!(holder.uri).to_string());
                let found = memchr::memmem::find_iter(message.bytes(), theirs.as_bytes());
                edits.extend(found.map(|at| (at..at + theirs.len(), own.clone())));
            }
        }
        if edits.is_empty() { message } else { message.splice(edits).into() }
    }
}

/// The message with one field changed, or `None` when nothing changed and its bytes can stay.
fn rewrite(message: &Message, field: &str, change: impl FnOnce(&mut Value)) -> Option<Message> {
    let before: Value = message.get(&[field])?;
    let mut after = before.clone();
    change(&mut after);
    (after != before).then(|| message.with(&[field], after).into())
}

fn links_to_locations(result: &mut Value) {
    for link in result.as_array_mut().into_iter().flatten().filter(|item| declares(item, "/targetUri")) {
        *link = json!({"uri": link["targetUri"], "range": link["targetSelectionRange"]});
    }
}

fn flatten_outline(result: &mut Value, uri: &Value) {
    fn walk(symbols: &Value, container: &Value, uri: &Value, flat: &mut Vec<Value>) {
        for symbol in symbols.as_array().into_iter().flatten() {
            let location = json!({"uri": uri, "range": symbol["range"]});
            let mut entry = json!({"name": symbol["name"], "kind": symbol["kind"], "location": location});
            for (key, value) in [("containerName", container), ("tags", &symbol["tags"])] {
                if !value.is_null() {
                    entry[key] = value.clone();
                }
            }
            flat.push(entry);
            walk(&symbol["children"], &symbol["name"], uri, flat);
        }
    }
    if declares(result, "/0/selectionRange") {
        let mut flat = Vec::new();
        walk(result, &Value::Null, uri, &mut flat);
        *result = flat.into();
    }
}
