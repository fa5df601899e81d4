//! What clients can do, and what the server is told that they can.

use serde_json::{Value, json};

/// Flags that change the shape of a reply in a way that cannot be converted down, after a feature that they affect.
const SHAPES: [(&str, &str); 12] = [
    ("/textDocument/completion", "/textDocument/completion/completionItem/snippetSupport"),
    ("/textDocument/completion", "/textDocument/completion/completionItem/insertReplaceSupport"),
    ("/textDocument/completion", "/textDocument/completion/completionItem/resolveSupport/properties"),
    ("/textDocument/completion", "/textDocument/completion/completionList/itemDefaults"),
    ("/textDocument/codeAction", "/textDocument/codeAction/codeActionLiteralSupport"),
    ("/textDocument/codeAction", "/textDocument/codeAction/resolveSupport/properties"),
    // rust-analyzer then puts tab stops such as `$0` into its edits.
    ("/textDocument/codeAction", "/experimental/snippetTextEdit"),
    ("/textDocument/codeAction", FILE_OPERATIONS),
    ("/textDocument/rename", FILE_OPERATIONS),
    ("/workspace/workspaceEdit", FILE_OPERATIONS),
    ("/workspace/symbol", "/workspace/symbol/resolveSupport/properties"),
    (
        "/textDocument/signatureHelp",
        "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
    ),
];
const FILE_OPERATIONS: &str = "/workspace/workspaceEdit/resourceOperations";

/// Whether these are the capabilities of OpenCode's client, which gives no name but alone declares this field.
/// It never closes a file, and waits after each edit for diagnostics that a server may never push.
pub fn is_agent(capabilities: &Value) -> bool {
    declares(capabilities, "/textDocument/synchronization/didOpen")
}

/// Whether a capability is there; `{}` counts.
pub fn declares(capabilities: &Value, pointer: &str) -> bool {
    !matches!(capabilities.pointer(pointer), None | Some(Value::Null | Value::Bool(false)))
}

/// What the query engine needs. A server without a preset is told the least, so that the relay stays plain.
pub fn of_engine(has_preset: bool) -> Value {
    let mut capabilities = json!({
        "window": {"workDoneProgress": true},
        "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}},
    });
    if has_preset {
        let kinds = json!({"valueSet": (1..=26).collect::<Vec<u8>>()});
        let more = json!({
            "workspace": {
                "configuration": true,
                "didChangeWatchedFiles": {"dynamicRegistration": true},
                "symbol": {"symbolKind": kinds},
            },
            "textDocument": {
                "documentSymbol": {"symbolKind": kinds},
                "publishDiagnostics": {"versionSupport": true},
                "callHierarchy": {},
            },
        });
        unite(&mut capabilities, &more);
    }
    capabilities
}

/// A client's capabilities as the server may hear of them.
pub fn offered(capabilities: &Value, shared: bool) -> Value {
    let mut offered = if capabilities.is_object() { capabilities.clone() } else { json!({}) };
    let mut remove = |parent: &str, key: &str| offered.pointer_mut(parent)?.as_object_mut()?.shift_remove(key);
    if shared {
        remove("/general", "positionEncodings");
        remove("", "offsetEncoding");
    }
    if is_agent(capabilities) {
        // Sextant answers an agent's pulls itself, and pyright stops pushing once it hears of them.
        remove("/textDocument", "diagnostic");
    }
    offered
}

/// Adds to `ours` whatever `theirs` can do.
pub fn unite(ours: &mut Value, theirs: &Value) {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (key, value) in theirs {
                if let Some(own) = ours.get_mut(key) {
                    unite(own, value);
                } else {
                    ours.insert(key.clone(), value.clone());
                }
            }
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            let missing: Vec<_> = theirs.iter().filter(|item| !ours.contains(item)).cloned().collect();
            ours.extend(missing);
        }
        (ours @ Value::Bool(true), Value::Object(_)) => *ours = theirs.clone(),
        (ours @ (Value::Null | Value::Bool(false)), theirs) if !theirs.is_null() => *ours = theirs.clone(),
        _ => {}
    }
}

/// Whether `theirs` declares anything that `ours` does not.
pub fn adds_to(ours: &Value, theirs: &Value) -> bool {
    match theirs {
        Value::Object(fields) if fields.is_empty() => ours.is_null(),
        Value::Object(fields) => fields.iter().any(|(key, value)| adds_to(&ours[key], value)),
        Value::Array(items) => items.iter().any(|item| !ours.as_array().is_some_and(|own| own.contains(item))),
        Value::Bool(true) => matches!(ours, Value::Null | Value::Bool(false)),
        _ => false,
    }
}

/// Whether a server told of `told` would send replies that this client cannot read.
pub fn misleads(told: &Value, client: &Value) -> bool {
    SHAPES.iter().any(|(feature, flag)| {
        let allowed = told.pointer(flag).unwrap_or(&Value::Null);
        declares(client, feature) && adds_to(client.pointer(flag).unwrap_or(&Value::Null), allowed)
    })
}

/// The server capability that announces a request.
pub fn provider(method: &str) -> String {
    let feature = match method.trim_start_matches("textDocument/") {
        "prepareCallHierarchy" => "callHierarchy",
        "prepareTypeHierarchy" => "typeHierarchy",
        "formatting" => "documentFormatting",
        "rangeFormatting" => "documentRangeFormatting",
        "onTypeFormatting" => "documentOnTypeFormatting",
        "documentColor" => "color",
        "workspace/symbol" => "workspaceSymbol",
        feature => feature,
    };
    format!("{feature}Provider")
}

/// The client capability that allows a dynamic registration for `method`.
pub fn for_registration(method: &str) -> String {
    let feature = match method.strip_prefix("textDocument/") {
        Some("didOpen" | "didChange" | "didClose" | "didSave" | "willSave" | "willSaveWaitUntil") => "synchronization",
        Some("prepareCallHierarchy") => "callHierarchy",
        Some("prepareTypeHierarchy") => "typeHierarchy",
        Some("documentColor") => "colorProvider",
        Some(feature) => feature,
        None if method.ends_with("Files") && !method.contains("Watched") => {
            return "/workspace/fileOperations/dynamicRegistration".into();
        }
        None if method == "workspace/didChangeWorkspaceFolders" => return "/workspace/workspaceFolders".into(),
        None if method == "notebookDocument/sync" => {
            return "/notebookDocument/synchronization/dynamicRegistration".into();
        }
        None => return format!("/{method}/dynamicRegistration"),
    };
    format!("/textDocument/{feature}/dynamicRegistration")
}

/// The client capability that allows a request from the server, where the specification names one.
pub fn for_request(method: &str) -> Option<String> {
    Some(match method {
        "workspace/applyEdit" | "workspace/configuration" => format!("/{method}"),
        "window/showDocument" => "/window/showDocument/support".into(),
        "window/workDoneProgress/create" => "/window/workDoneProgress".into(),
        "workspace/diagnostic/refresh" => "/workspace/diagnostics/refreshSupport".into(),
        _ => format!("/{}/refreshSupport", method.strip_suffix("/refresh")?),
    })
}
