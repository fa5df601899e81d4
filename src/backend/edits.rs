//! The edits that a server proposes. Nothing is written on its word alone.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::try_join_all;
use lsp_types::Range;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Pin, ServerSession};
use crate::lang::{FilePosition, Replacement, Source};
use crate::note::{Fault, Reply};
use crate::text::uri;

/// Changes that create, rename or delete a file have no `textDocument`, and are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkspaceEdit {
    changes: Option<BTreeMap<String, Vec<TextEdit>>>,
    document_changes: Option<Vec<DocumentChange>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DocumentChange {
    text_document: Option<Document>,
    edits: Vec<TextEdit>,
}

#[derive(Deserialize)]
struct Document {
    uri: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextEdit {
    range: Range,
    new_text: String,
}

impl ServerSession<'_> {
    pub(super) async fn ask_rename(&self, position: &FilePosition, name: &str) -> Reply<Vec<Replacement>> {
        const METHOD: &str = "textDocument/rename";
        if !self.server.mux().supports(METHOD) || self.is_for_a_peer(position.path()) {
            return Err(Fault::Unsupported { server: self.server.name().to_owned(), what: METHOD.to_owned() });
        }
        let (_pin, mut params) = (self.open(&position.source).await?, self.at(position));
        params["newName"] = name.into();
        self.replacements(METHOD, params).await
    }

    pub(super) async fn ask_move(&self, from: &Path, to: &Path) -> Reply<Vec<Replacement>> {
        let files = json!([{"oldUri": uri::from_path(from), "newUri": uri::from_path(to)}]);
        self.replacements("workspace/willRenameFiles", json!({"files": files})).await
    }

    /// A place in another server's file, or one that this server refuses, has none.
    pub(super) async fn definitions_in_drafts(
        &self,
        drafts: &[Arc<Source>],
        places: &[FilePosition],
    ) -> Reply<Vec<Vec<FilePosition>>> {
        let own = drafts.iter().filter(|draft| !self.is_for_a_peer(&draft.path));
        let view = &self.draft(own.map(|draft| (draft.clone(), draft.text.to_string())).collect());
        let define = async |place: &FilePosition| {
            if self.is_for_a_peer(place.path()) {
                return Ok(Vec::new());
            }
            let _pin = Pin::new(&self.server, &place.source);
            let found = self.quirks().definition_in(self, view.view, place).await;
            found.or_else(|fault| if fault.is_refusal() { Ok(Vec::new()) } else { Err(fault) })
        };
        let mut found = Vec::new();
        for batch in places.chunks(self.batch_size()) {
            let mut asked = Vec::new();
            for place in batch {
                asked.push(define(place));
            }
            found.extend(try_join_all(asked).await?);
        }
        Ok(found)
    }

    async fn replacements(&self, method: &str, params: Value) -> Reply<Vec<Replacement>> {
        let asked = self.ask::<Option<WorkspaceEdit>>(method, params).await;
        // Servers refuse a name with the code of an internal error, which is no sign of ill health.
        self.server.memory().process.internal_errors.remove(method);
        self.internal_errors.store(0, std::sync::atomic::Ordering::Relaxed);
        let WorkspaceEdit { changes, document_changes } = asked?.unwrap_or_default();
        let named = document_changes.into_iter().flatten().filter_map(|it| Some((it.text_document?.uri, it.edits)));
        let mut all = Vec::new();
        for (uri, edits) in named.chain(changes.into_iter().flatten()) {
            let (source, counting) = (self.workspace.source_of(&uri), self.counting());
            all.extend(edits.into_iter().filter(|_| source.exists).map(|TextEdit { range, new_text }| Replacement {
                start: source.at(source.offset(range.start, counting)),
                end: source.offset(range.end, counting),
                text: new_text,
            }));
        }
        Ok(all)
    }
}
