//! What a call of an agent's tool searched for, wrote and showed.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::hook::Tool;
use crate::impact::Study;
use crate::lang::Command;
use crate::service::grep::{commands, name_in_command, name_in_pattern};
use crate::service::tools::text;
use crate::text::clip;
use crate::text::uri::real_path;
use crate::wire::each;

/// How much of a tool's result is compared with what there is to tell.
const MAX_SHOWN_CHARACTERS: usize = 200_000;
const MAX_WORDS: usize = 500;
const SHELLS: &[&str] =
    &["Bash", "PowerShell", "Shell", "run_shell_command", "run_in_terminal", "bash", "powershell", "shell"];
const GREPS: &[&str] = &["Grep", "grep_search", "search_file_content", "grep"];
const EDITORS: &[&str] = &[
    "Edit",
    "Write",
    "MultiEdit",
    "NotebookEdit",
    "Delete",
    "write_file",
    "replace",
    "edit",
    "multiedit",
    "write",
    "apply_patch",
    "patch",
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
];
const PATH_KEYS: [&str; 4] = ["file_path", "filePath", "notebook_path", "path"];
const PATCH_HEADS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// One call, as any host reports it.
pub struct Call<'a> {
    pub name: &'a str,
    pub input: &'a Value,
    /// All that the model is shown of it.
    pub output: &'a str,
    pub directory: &'a Path,
}

pub fn is_shell(tool: &str) -> bool {
    SHELLS.contains(&tool)
}

/// An edit's response repeats the file, which the agent is not shown.
pub fn prints_its_response(tool: &str) -> bool {
    is_shell(tool) || GREPS.contains(&tool) || is_refactor(tool)
}

/// Each host has its own prefix for the tools of an MCP server.
fn is_refactor(tool: &str) -> bool {
    tool.ends_with("refactor")
}

impl Call<'_> {
    pub fn to_tool(&self) -> Tool {
        let mut tool = Tool { shown: clip(self.output, MAX_SHOWN_CHARACTERS), ..Tool::default() };
        if GREPS.contains(&self.name) {
            tool.searched = text(self.input, "pattern").or(text(self.input, "query")).and_then(name_in_pattern);
        } else if let Some(command) = text(self.input, "command").filter(|_| is_shell(self.name)) {
            tool.searched = name_in_command(command);
            tool.commands = self.test_runs(command);
            let words = commands(command).into_iter().flatten().take(MAX_WORDS);
            tool.named =
                words.map(|word| self.path(word.trim_start_matches('>'))).filter(|path| path.is_file()).collect();
        } else if EDITORS.contains(&self.name) {
            let edits = [self.input].into_iter().chain(each(&self.input["replacements"]));
            let named: Vec<&str> = edits.flat_map(|edit| PATH_KEYS.iter().filter_map(|key| text(edit, key))).collect();
            let patch = strings(self.input).into_iter().filter(|_| named.is_empty()).flat_map(str::lines);
            let patched = patch.filter_map(|line| PATCH_HEADS.iter().find_map(|head| line.strip_prefix(head)));
            tool.written = named.iter().copied().chain(patched).map(|name| self.path(name.trim_end())).collect();
        } else if is_refactor(self.name) {
            // Its answer names the files that it has written.
            let words = self.output.split(|letter: char| letter.is_whitespace() || ",:".contains(letter));
            let names = words.map(|word| word.strip_prefix("b/").unwrap_or(word)).filter(|word| word.contains('.'));
            tool.named = names.take(MAX_WORDS).map(|name| self.path(name)).filter(|path| path.is_file()).collect();
        }
        tool
    }

    fn test_runs(&self, line: &str) -> Vec<Command> {
        let given = ["workdir", "dir_path", "cwd"].iter().find_map(|key| text(self.input, key));
        let (mut directory, mut runs) = (self.path(given.unwrap_or(".")), Vec::new());
        for mut command in commands(line) {
            command.iter_mut().for_each(|word| *word = word.trim_matches(['(', ')']).to_owned());
            match &command[..] {
                // A host may report the folder in which the command has ended.
                [cd, folder] if cd == "cd" => {
                    directory = Some(real_path(&directory.join(folder))).filter(|it| it.is_dir()).unwrap_or(directory)
                }
                _ => runs.push(Command { directory: directory.clone(), command }),
            }
        }
        runs.retain(Study::runs_tests);
        runs
    }

    fn path(&self, name: &str) -> PathBuf {
        real_path(&self.directory.join(name))
    }
}

pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
