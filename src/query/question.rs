//! What is asked, and by whom.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{Caller, Settings};
use crate::locate::nearest_names;
use crate::search::Scope;
use crate::text::clip;
use crate::wire::each;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    GoToDefinition,
    FindReferences,
    Hover,
    DocumentSymbol,
    WorkspaceSymbol,
    GoToImplementation,
    PrepareCallHierarchy,
    IncomingCalls,
    OutgoingCalls,
    GoToTypeDefinition,
    Diagnostics,
    ReadSymbol,
}

/// The parameters of the `lsp` tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub operation: Operation,
    pub file_path: Option<String>,
    pub symbol: Option<String>,
    pub fragment: Option<String>,
    pub limit: Option<usize>,
    pub offset: Option<usize>,
    /// For `readSymbol`: the names after the first.
    pub more_symbols: Vec<String>,
    /// In place of a symbol: a line and a column of the file, from 1.
    pub position: Option<(usize, usize)>,
    /// Only results at or below it are given.
    pub path: Option<String>,
    /// For `incomingCalls`: how many levels of callers.
    pub depth: Option<usize>,
}

/// Where a question comes from. The daemon knows none of this by itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asker {
    pub caller: Caller,
    pub scope: Scope,
    worktree: Option<PathBuf>,
    pub timeout: Duration,
    /// OpenCode's `lsp` settings.
    pub servers: Value,
    /// OpenCode itself passed `servers`, so their commands may be started. Otherwise they are only joined.
    pub may_start: bool,
    /// Refuse files outside the project and its external directories.
    pub confined: bool,
}

impl Operation {
    pub const ALL: [Self; 12] = [
        Self::GoToDefinition,
        Self::FindReferences,
        Self::Hover,
        Self::DocumentSymbol,
        Self::WorkspaceSymbol,
        Self::GoToImplementation,
        Self::PrepareCallHierarchy,
        Self::IncomingCalls,
        Self::OutgoingCalls,
        Self::GoToTypeDefinition,
        Self::Diagnostics,
        Self::ReadSymbol,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::GoToDefinition => "goToDefinition",
            Self::FindReferences => "findReferences",
            Self::Hover => "hover",
            Self::DocumentSymbol => "documentSymbol",
            Self::WorkspaceSymbol => "workspaceSymbol",
            Self::GoToImplementation => "goToImplementation",
            Self::PrepareCallHierarchy => "prepareCallHierarchy",
            Self::IncomingCalls => "incomingCalls",
            Self::OutgoingCalls => "outgoingCalls",
            Self::GoToTypeDefinition => "goToTypeDefinition",
            Self::Diagnostics => "diagnostics",
            Self::ReadSymbol => "readSymbol",
        }
    }

    /// Whether it makes sense only for something that is called.
    pub(super) fn is_about_calls(self) -> bool {
        matches!(self, Self::PrepareCallHierarchy | Self::IncomingCalls | Self::OutgoingCalls)
    }

    /// Whether it is about a whole file.
    pub fn takes_no_symbol(self) -> bool {
        matches!(self, Self::DocumentSymbol | Self::Diagnostics)
    }

    pub fn parse(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|operation| operation.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            let guess = nearest_names(name, names.into_iter()).first().map(|near| format!(" Did you mean {near}?"));
            format!(
                "`{}` is not an operation.{} Use one of: {}.",
                clip(name, 60),
                guess.unwrap_or_default(),
                names.join(", ")
            )
        })
    }
}

impl Question {
    /// With nothing else given.
    pub fn of(operation: Operation) -> Self {
        let (file_path, symbol, fragment, limit, offset, more_symbols, position, path, depth) = Default::default();
        Self { operation, file_path, symbol, fragment, limit, offset, more_symbols, position, path, depth }
    }

    /// The symbol that a write or an impact is about.
    pub fn about(symbol: String, file_path: Option<String>, fragment: Option<String>) -> Self {
        Self { file_path, symbol: Some(symbol), fragment, ..Self::of(Operation::FindReferences) }
    }

    pub fn about_each(symbols: Vec<String>, file_path: Option<String>, fragment: Option<String>) -> Vec<Self> {
        symbols.into_iter().map(|symbol| Self::about(symbol, file_path.clone(), fragment.clone())).collect()
    }

    /// Reads a tool call. Models send `null` or `""` for what they leave out, and numbers as strings.
    pub fn from_json(parameters: &Value) -> Result<Self, String> {
        let text = |key: &str| match &parameters[key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok((!text.trim().is_empty()).then(|| text.clone())),
            _ => Err(format!("`{key}` must be a string.")),
        };
        let number = |key: &str| match &parameters[key] {
            Value::Null => Ok(None),
            Value::String(text) if text.is_empty() => Ok(None),
            given => {
                let number = given.as_u64().map(|number| number as usize).or_else(|| given.as_str()?.parse().ok());
                number.map(Some).ok_or_else(|| format!("`{key}` must be a whole number, 0 or more."))
            }
        };
        let operation = Operation::parse(&text("operation")?.unwrap_or_default())?;
        let mut symbols: Vec<String> = text("symbol")?.into_iter().collect();
        for name in each(&parameters["symbols"]) {
            let name = name.as_str().ok_or("`symbols` must be a list of names.")?;
            symbols.extend(
                (!name.trim().is_empty() && !symbols.iter().any(|known| known == name)).then(|| name.to_owned()),
            );
        }
        if symbols.len() > 1 && operation != Operation::ReadSymbol {
            return Err("Only readSymbol takes several names. Give one, as `symbol`.".to_owned());
        }
        let mut symbols = symbols.into_iter();
        Ok(Self {
            operation,
            file_path: text("filePath")?,
            symbol: symbols.next(),
            more_symbols: symbols.collect(),
            position: number("line")?.filter(|line| *line > 0).zip(Some(number("character")?.unwrap_or(0))),
            path: text("path")?,
            fragment: text("fragment")?,
            depth: number("depth")?,
            limit: number("limit")?,
            offset: number("offset")?,
        })
    }
}

impl Asker {
    pub fn new(settings: &Settings, scope: &Scope) -> Self {
        Self {
            caller: Caller::new(settings),
            scope: scope.clone(),
            worktree: settings.worktree.clone(),
            timeout: settings.query_timeout,
            servers: settings.opencode_lsp.clone(),
            may_start: false,
            confined: false,
        }
    }

    /// The same asker, in the folder that an LSP client opened.
    pub fn opened_at(mut self, folder: &Path) -> Self {
        (self.scope.opened, self.worktree) = (folder.to_owned(), None);
        self
    }

    /// The folder that OpenCode opened; from a shell, the git worktree, else the current folder.
    pub fn project(&self) -> &Path {
        self.worktree.as_ref().filter(|_| !self.may_start).unwrap_or(&self.scope.opened)
    }

    /// The git worktree, wherever in it the asker works; else the opened folder.
    pub fn checkout(&self) -> &Path {
        let holds_all_projects = |top: &&PathBuf| std::env::home_dir().is_some_and(|home| home.starts_with(top));
        self.worktree.as_ref().filter(|top| !holds_all_projects(top)).map_or(self.project(), PathBuf::as_path)
    }

    pub(super) fn is_external(&self, path: &Path) -> bool {
        self.scope.directories.iter().any(|directory| path.starts_with(directory))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_call_is_read_as_models_write_it() {
        let read = Question::from_json(&json!({"operation": "hover", "symbol": "a", "fragment": "", "limit": "5"}));
        assert_eq!(read.map(|question| (question.fragment, question.limit)), Ok((None, Some(5))));
        assert!(Question::from_json(&json!({"operation": "references"})).unwrap_err().contains("mean findReferences?"));
        assert!(Question::from_json(&json!({"operation": "hover", "offset": -1})).unwrap_err().contains("`offset`"));
    }

    #[test]
    fn names_are_those_of_the_json() {
        Operation::ALL.into_iter().for_each(|operation| assert_eq!(json!(operation), operation.name()));
    }
}
