//! What the router knows of each LSP method, as tables.

/// Something that a server can do: announced under `capability`, or registered under `method`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Feature {
    pub method: &'static str,
    /// A JSON pointer into the server's capabilities.
    pub capability: &'static str,
    /// A JSON pointer into the feature's options, for a part that is optional.
    pub option: &'static str,
}

/// How the replies to one request become one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Merge {
    /// The answer of the highest-ranked server that has one.
    First,
    /// Only one server is asked.
    Sole,
    List,
    Locations,
    Outline,
    Completions,
    Report,
    WorkspaceReport,
    /// Every server must hear it, and there is no result.
    All,
}

/// A request that takes an item which an earlier answer gave.
pub(super) struct FollowUp {
    pub method: &'static str,
    /// The request that makes the items.
    pub maker: &'static str,
    /// Where the item lies in the parameters, and where one lies in each entry of the result.
    pub item: &'static str,
    pub found: &'static str,
}

pub(super) const SEMANTIC_TOKENS: &str = "textDocument/semanticTokens";
pub(super) const PULL: &str = "textDocument/diagnostic";
pub(super) const COMMAND: &str = "workspace/executeCommand";

const REQUESTS: [(&str, &str, Merge); 36] = [
    ("textDocument/hover", "/hoverProvider", Merge::First),
    ("textDocument/signatureHelp", "/signatureHelpProvider", Merge::First),
    ("textDocument/formatting", "/documentFormattingProvider", Merge::First),
    ("textDocument/rangeFormatting", "/documentRangeFormattingProvider", Merge::First),
    ("textDocument/onTypeFormatting", "/documentOnTypeFormattingProvider", Merge::First),
    ("textDocument/rename", "/renameProvider", Merge::First),
    ("textDocument/selectionRange", "/selectionRangeProvider", Merge::First),
    ("textDocument/linkedEditingRange", "/linkedEditingRangeProvider", Merge::First),
    ("textDocument/inlineCompletion", "/inlineCompletionProvider", Merge::First),
    ("textDocument/willSaveWaitUntil", "/textDocumentSync/willSaveWaitUntil", Merge::First),
    ("workspace/willCreateFiles", "/workspace/fileOperations/willCreate", Merge::First),
    ("workspace/willRenameFiles", "/workspace/fileOperations/willRename", Merge::First),
    ("workspace/willDeleteFiles", "/workspace/fileOperations/willDelete", Merge::First),
    (SEMANTIC_TOKENS, "/semanticTokensProvider", Merge::Sole),
    (COMMAND, "/executeCommandProvider", Merge::Sole),
    ("textDocument/declaration", "/declarationProvider", Merge::Locations),
    ("textDocument/definition", "/definitionProvider", Merge::Locations),
    ("textDocument/typeDefinition", "/typeDefinitionProvider", Merge::Locations),
    ("textDocument/implementation", "/implementationProvider", Merge::Locations),
    ("textDocument/references", "/referencesProvider", Merge::Locations),
    ("textDocument/documentSymbol", "/documentSymbolProvider", Merge::Outline),
    ("textDocument/completion", "/completionProvider", Merge::Completions),
    (PULL, "/diagnosticProvider", Merge::Report),
    ("textDocument/codeAction", "/codeActionProvider", Merge::List),
    ("textDocument/codeLens", "/codeLensProvider", Merge::List),
    ("textDocument/documentLink", "/documentLinkProvider", Merge::List),
    ("textDocument/documentHighlight", "/documentHighlightProvider", Merge::List),
    ("textDocument/documentColor", "/colorProvider", Merge::List),
    ("textDocument/foldingRange", "/foldingRangeProvider", Merge::List),
    ("textDocument/inlayHint", "/inlayHintProvider", Merge::List),
    ("textDocument/inlineValue", "/inlineValueProvider", Merge::List),
    ("textDocument/moniker", "/monikerProvider", Merge::List),
    ("textDocument/prepareCallHierarchy", "/callHierarchyProvider", Merge::List),
    ("textDocument/prepareTypeHierarchy", "/typeHierarchyProvider", Merge::List),
    ("workspace/symbol", "/workspaceSymbolProvider", Merge::List),
    ("workspace/textDocumentContent", "/workspace/textDocumentContent", Merge::First),
];

/// Requests that belong to another's feature, with the option that turns each on.
const PARTS: [(&str, &str, &str, Merge); 7] = [
    ("textDocument/prepareRename", "textDocument/rename", "/prepareProvider", Merge::First),
    ("textDocument/rangesFormatting", "textDocument/rangeFormatting", "/rangesSupport", Merge::First),
    ("textDocument/colorPresentation", "textDocument/documentColor", "", Merge::List),
    ("textDocument/semanticTokens/full", SEMANTIC_TOKENS, "", Merge::Sole),
    ("textDocument/semanticTokens/full/delta", SEMANTIC_TOKENS, "", Merge::Sole),
    ("textDocument/semanticTokens/range", SEMANTIC_TOKENS, "", Merge::Sole),
    ("workspace/diagnostic", PULL, "/workspaceDiagnostics", Merge::WorkspaceReport),
];

const FOLLOW_UPS: [(&str, &str, &str, &str); 10] = [
    ("completionItem/resolve", "textDocument/completion", "", ""),
    ("codeAction/resolve", "textDocument/codeAction", "", ""),
    ("codeLens/resolve", "textDocument/codeLens", "", ""),
    ("documentLink/resolve", "textDocument/documentLink", "", ""),
    ("inlayHint/resolve", "textDocument/inlayHint", "", ""),
    ("workspaceSymbol/resolve", "workspace/symbol", "", ""),
    ("callHierarchy/incomingCalls", "textDocument/prepareCallHierarchy", "/item", "/from"),
    ("callHierarchy/outgoingCalls", "textDocument/prepareCallHierarchy", "/item", "/to"),
    ("typeHierarchy/supertypes", "textDocument/prepareTypeHierarchy", "/item", ""),
    ("typeHierarchy/subtypes", "textDocument/prepareTypeHierarchy", "/item", ""),
];

/// Notifications that only go to a server which asked for them.
const OPTIONAL: [(&str, &str); 4] = [
    ("textDocument/willSave", "/textDocumentSync/willSave"),
    ("workspace/didCreateFiles", "/workspace/fileOperations/didCreate"),
    ("workspace/didRenameFiles", "/workspace/fileOperations/didRename"),
    ("workspace/didDeleteFiles", "/workspace/fileOperations/didDelete"),
];

/// Every feature that answers requests.
pub(super) fn features() -> impl Iterator<Item = Feature> {
    REQUESTS.iter().map(|&(method, capability, _)| Feature { method, capability, option: "" })
}

pub(super) fn feature(method: &str) -> Option<Feature> {
    features().find(|feature| feature.method == method)
}

/// What a request needs of a server, if the specification says, and how its replies merge.
pub(super) fn plan(method: &str) -> (Option<Feature>, Merge) {
    if let Some(&(_, whole, option, merge)) = PARTS.iter().find(|part| part.0 == method) {
        return (feature(whole).map(|feature| Feature { option, ..feature }), merge);
    }
    let other = if method == "shutdown" { Merge::All } else { Merge::First };
    (feature(method), REQUESTS.iter().find(|request| request.0 == method).map_or(other, |request| request.2))
}

pub(super) fn wanted_by(notification: &str) -> Option<Feature> {
    let notebook = ("notebookDocument/sync", "/notebookDocumentSync");
    let found = OPTIONAL.iter().find(|(method, _)| *method == notification);
    let &(method, capability) = found.or(notification.starts_with("notebookDocument/").then_some(&notebook))?;
    Some(Feature { method, capability, option: "" })
}

pub(super) fn follow_ups() -> impl Iterator<Item = FollowUp> {
    FOLLOW_UPS.iter().map(|&(method, maker, item, found)| FollowUp { method, maker, item, found })
}

impl FollowUp {
    pub fn is_resolve(&self) -> bool {
        self.item.is_empty()
    }

    /// What a server must offer to take this request.
    pub fn feature(&self) -> Option<Feature> {
        let option = if self.is_resolve() { "/resolveProvider" } else { "" };
        feature(self.maker).map(|feature| Feature { option, ..feature })
    }
}
