//! Notebooks. The server holds one client's copy of each, and is given another's by a close and an open.

use std::collections::{BTreeMap, HashMap};

use lsp_types::TextDocumentContentChangeEvent;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::documents::URI;
use super::{ClientId, Key, Mux};
use crate::text::{Encoding, apply_change};
use crate::wire::{Message, each};

/// One client's copy, as the parameters of the `didOpen` that would give it to a server.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notebook {
    notebook_document: Outline,
    cell_text_documents: Vec<Cell>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Outline {
    uri: String,
    cells: Vec<Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cell {
    uri: String,
    language_id: Value,
    version: Value,
    text: String,
}

#[derive(Default)]
pub(super) struct Copies {
    of: BTreeMap<ClientId, Notebook>,
    /// Whose the server has.
    held: Option<ClientId>,
}

impl Notebook {
    /// The notebook that a `notebookDocument/` notification is about.
    pub fn uri_in(message: &Message) -> String {
        message.get(&["params", "notebookDocument", "uri"]).unwrap_or_default()
    }

    pub fn opening(&self) -> Message {
        Message::notification("notebookDocument/didOpen", json!(self))
    }

    fn closing(&self) -> Message {
        let cells: Vec<Value> = self.cell_text_documents.iter().map(|cell| json!({"uri": cell.uri})).collect();
        let params = json!({"notebookDocument": {"uri": self.notebook_document.uri}, "cellTextDocuments": cells});
        Message::notification("notebookDocument/didClose", params)
    }

    /// Follows a `notebookDocument/didChange`.
    pub fn apply(&mut self, message: &Message, encoding: Encoding) {
        let (params, outline, texts) = (message.params(), &mut self.notebook_document, &mut self.cell_text_documents);
        let (change, structure) = (&params["change"], &params["change"]["cells"]["structure"]);
        for (key, value) in [("version", &params["notebookDocument"]["version"]), ("metadata", &change["metadata"])] {
            outline.rest.extend((!value.is_null()).then(|| (key.to_owned(), value.clone())));
        }
        let count = |key: &str, most: usize| structure["array"][key].as_u64().map_or(0, |it| most.min(it as usize));
        let start = count("start", outline.cells.len());
        let end = start + count("deleteCount", outline.cells.len() - start);
        outline.cells.splice(start..end, each(&structure["array"]["cells"]).iter().cloned());
        texts.retain(|cell| each(&structure["didClose"]).iter().all(|closed| closed["uri"] != cell.uri));
        texts.extend(each(&structure["didOpen"]).iter().filter_map(|item| Cell::deserialize(item).ok()));
        // The specification leaves their order open, but a server may number the cells by it.
        if !structure.is_null() {
            let places: HashMap<_, _> = outline.cells.iter().map(|cell| cell["document"].as_str()).zip(0..).collect();
            texts.sort_by_key(|cell| places.get(&Some(&cell.uri)).copied());
        }
        for new in each(&change["cells"]["data"]) {
            outline
                .cells
                .iter_mut()
                .filter(|old| old["document"] == new["document"])
                .for_each(|old| *old = new.clone());
        }
        for edit in each(&change["cells"]["textContent"]) {
            let Some(cell) = texts.iter_mut().find(|cell| edit["document"]["uri"] == cell.uri) else { continue };
            cell.version = edit["document"]["version"].clone();
            for change in
                each(&edit["changes"]).iter().filter_map(|it| TextDocumentContentChangeEvent::deserialize(it).ok())
            {
                apply_change(&mut cell.text, change.range, &change.text, encoding);
            }
        }
    }

    fn cell(&self, uri: &str) -> Option<&Cell> {
        self.cell_text_documents.iter().find(|cell| cell.uri == uri)
    }

    fn text_of(&self, uri: &str) -> Option<&str> {
        self.cell(uri).map(|cell| cell.text.as_str())
    }
}

impl Copies {
    fn held(&self) -> Option<&Notebook> {
        self.of.get(&self.held?)
    }
}

impl Mux {
    /// Any `notebookDocument/` notification.
    pub(super) fn notebook_notified(&mut self, client: ClientId, message: Message) {
        let key = self.key(&Notebook::uri_in(&message));
        if message.method() == "notebookDocument/didOpen"
            && let Some(notebook) = message.get(&["params"])
        {
            self.hold_notebook(&key, None);
            let copies = self.notebooks.entry(key).or_default();
            copies.of.insert(client, notebook);
            copies.held = Some(client);
            return self.send(message);
        }
        if !self.notebooks.get(&key).is_some_and(|copies| copies.of.contains_key(&client)) {
            return self.send(message);
        }
        if message.method() == "notebookDocument/didClose" {
            return self.release_notebook(&key, client, Some(message));
        }
        self.hold_notebook(&key, Some(client));
        if let Some(notebook) = self.notebooks.get_mut(&key).and_then(|copies| copies.of.get_mut(&client)) {
            notebook.apply(&message, self.encoding);
        }
        self.send(message);
    }

    /// Gives the server a client's copy of the notebook that a request is about; of each, if it names no document.
    pub(super) fn show_notebooks(&mut self, client: ClientId, request: &Message) {
        let is_needed = |copies: &Copies| {
            let own = copies.of.get(&client).filter(|own| copies.held() != Some(own));
            own.is_some_and(|own| request.get::<String>(&URI).is_none_or(|uri| own.text_of(&uri).is_some()))
        };
        let needed = self.notebooks.iter().filter(|(_, copies)| copies.held != Some(client) && is_needed(copies));
        for key in needed.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.hold_notebook(&key, Some(client));
        }
    }

    pub(super) fn release_notebooks(&mut self, client: ClientId) {
        for key in self.notebooks.keys().cloned().collect::<Vec<_>>() {
            self.release_notebook(&key, client, None);
        }
    }

    /// For a new process.
    pub(super) fn restore_notebooks(&mut self) {
        let held = self.notebooks.values().filter_map(Copies::held);
        for opening in held.map(Notebook::opening).collect::<Vec<_>>() {
            self.send(opening);
        }
    }

    /// The clients whose text of a cell a report describes; `None` if no client has such a cell.
    /// A version that only a displaced copy has shows a late report on that copy.
    pub(super) fn readers_of_cell(&self, uri: &str, version: Option<i64>) -> Option<Vec<ClientId>> {
        let copies = self.notebooks.values().find(|copies| copies.of.values().any(|it| it.text_of(uri).is_some()))?;
        let has_version =
            |copy: &&Notebook| version.is_some() && copy.cell(uri).is_some_and(|cell| cell.version.as_i64() == version);
        let described = copies.held().into_iter().chain(copies.of.values()).find(has_version).or(copies.held())?;
        let text = described.text_of(uri);
        Some(copies.of.iter().filter(|(_, it)| text.is_some() && it.text_of(uri) == text).map(|(id, _)| *id).collect())
    }

    fn hold_notebook(&mut self, key: &Key, client: Option<ClientId>) {
        let Some(copies) = self.notebooks.get_mut(key).filter(|copies| copies.held != client) else { return };
        let closing = std::mem::replace(&mut copies.held, client).and_then(|old| copies.of.get(&old));
        let opening = client.and_then(|new| copies.of.get(&new));
        self.documents.displacements += 1;
        for message in [closing.map(Notebook::closing), opening.map(Notebook::opening)].into_iter().flatten() {
            self.send(message);
        }
    }

    /// `close` is the client's own message, unless the client has left.
    fn release_notebook(&mut self, key: &Key, client: ClientId, close: Option<Message>) {
        let Some(copies) = self.notebooks.get(key).filter(|copies| copies.of.contains_key(&client)) else { return };
        let Some(next) = copies.held.iter().chain(copies.of.keys()).copied().find(|other| *other != client) else {
            let close = close.unwrap_or_else(|| copies.of[&client].closing());
            self.notebooks.remove(key);
            return self.send(close);
        };
        self.hold_notebook(key, Some(next));
        let left = self.notebooks.get_mut(key).and_then(|copies| copies.of.remove(&client));
        for cell in left.filter(|_| close.is_some()).into_iter().flat_map(|left| left.cell_text_documents) {
            self.clear_for(client, &cell.uri.as_str().into(), &cell.uri);
        }
    }
}
