//! What an MCP client is told of the tools. Every byte of it is paid for on each of a model's requests.

use rmcp::model::{MetaObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

/// One host shows only the first 250 characters until a tool is looked up, so those say when to use the tools.
pub const INSTRUCTIONS: &str = "Use `lsp`, not grep, to find a symbol's definition, references or callers, to read a \
    declaration, or to get a file's errors. Give just the name. A `complete` answer has every result. deps_grep, \
    deps_glob and deps_read cover shared packages and SDKs.\n\
    Any other answer has a note that says why and what to do; after a time limit, ask again. In another git worktree, \
    give it as `directory`, or give an absolute `filePath`. After edits, `check` lists what they broke, and `impact` the tests to run.";

pub fn definitions(read_only: bool) -> Vec<Tool> {
    let shared = |source| serde_json::from_str::<Value>(source).unwrap_or_default();
    let path = json!({"type": "string", "description": "Only this folder of them"});
    let directory = json!({"type": "string", "description": "As in lsp"});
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
            "directory": directory,
        }},
    });
    let glob = json!({
        "description": "Find files by name in the project's external directories.",
        "parameters": {"type": "object", "required": ["pattern"], "properties": {
            "pattern": {"type": "string", "description": "A glob, such as **/*.h"},
            "path": path,
            "limit": {"type": "integer"},
            "directory": directory,
        }},
    });
    let define = |name: &'static str, tool: Value| {
        let description = tool["description"].as_str().unwrap_or_default().to_owned();
        let schema = tool["parameters"].as_object().cloned().unwrap_or_default();
        Tool::new(name, description, schema).with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
    };
    // Without it, Claude Code offers only the tool's name until the model looks it up.
    let always_loaded = MetaObject([("anthropic/alwaysLoad".to_owned(), json!(true))].into_iter().collect());
    let writes = ToolAnnotations::new().read_only(false).destructive(true).open_world(false);
    let refactor =
        define("refactor", shared(include_str!("../../plugin/tools/refactor.json"))).with_annotations(writes);
    let reading = [
        define("lsp", shared(include_str!("../../plugin/tools/lsp.json"))).with_meta(always_loaded),
        define("deps_grep", grep),
        define("deps_glob", glob),
        define("deps_read", shared(include_str!("../../plugin/tools/deps_read.json"))),
        define("check", shared(include_str!("../../plugin/tools/check.json"))),
        define("impact", shared(include_str!("../../plugin/tools/impact.json"))),
    ];
    reading.into_iter().chain((!read_only).then_some(refactor)).collect()
}
