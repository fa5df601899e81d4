//! The errors in files that were just changed, for OpenCode 2, which has no LSP client to find them.

use std::fmt::Write;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use super::Project;
use super::cap::capped;
use crate::config::Problem;
use crate::host::Link;
use crate::note::Code;
use crate::query::{Answer, Asker, Question, Status};
use crate::text::{clip, count};

/// An edit waits no longer than this for a server.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_FILES: usize = 10;
const MAX_ERRORS: usize = 20;
const MAX_MESSAGE_CHARACTERS: usize = 400;
/// The most severe come first, so this many tell how many errors there are, up to a number that no longer matters.
const COUNTED: usize = 1000;
/// Notes on the set-up. As problems they are told once, not after every edit.
const LASTING: [Code; 4] =
    [Code::ServerUnavailable, Code::NoCompilationDatabase, Code::BrokenCompilationDatabase, Code::NotInProject];

/// The text to append to the edit's result, empty when all is well, and what is wrong with the set-up.
pub async fn errors(link: &Link, project: &Project, mut asker: Asker, files: &[String]) -> (String, Vec<Problem>) {
    asker.timeout = asker.timeout.min(PATIENCE);
    let (checked, rest) = files.split_at(files.len().min(MAX_FILES));
    let question = |file| Question::from_json(&json!({"operation": "diagnostics", "filePath": file, "limit": COUNTED}));
    let (checked, questions): (Vec<_>, Vec<_>) =
        checked.iter().filter_map(|file| Some((file, question(file).ok()?))).unzip();
    let answers = join_all(questions.into_iter().map(|question| link.query(asker.clone(), question, |_| {})));
    let (mut paragraphs, mut problems) = (Vec::new(), Vec::new());
    for (file, mut answer) in checked.iter().zip(answers.await) {
        let is_in_doubt = answer.status != Status::Complete;
        let lasting = answer.notes.extract_if(.., |note| is_in_doubt && LASTING.contains(&note.code));
        problems.extend(lasting.map(|note| Problem::warning(&note.code.to_string(), note.message, note.suggestion)));
        answer.notes.retain(|note| note.code != Code::NoServer);
        let path = project.scope.locate(file);
        let name = path.strip_prefix(&project.settings.opened).unwrap_or(&path);
        paragraphs.extend(describe(&name.to_string_lossy(), &answer));
    }
    if !rest.is_empty() {
        paragraphs.push(format!("(Not checked for errors: {}. Ask lsp for their diagnostics.)", rest.join(", ")));
    }
    (capped(paragraphs.join("\n\n"), 0), problems)
}

fn describe(file: &str, answer: &Answer) -> Option<String> {
    let errors: Vec<_> = answer.results.iter().filter(|item| item.severity.as_deref() == Some("error")).collect();
    let mut text = String::new();
    if !errors.is_empty() {
        let at_least = if errors.len() == COUNTED { "At least " } else { "" };
        _ = write!(text, "{at_least}{} in {file} after this change:", count(errors.len(), "error"));
    }
    for error in errors.iter().take(MAX_ERRORS) {
        let message = error.message.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        _ = write!(text, "\n  {}:{} {}", error.line, error.column, clip(&message, MAX_MESSAGE_CHARACTERS));
    }
    if errors.len() > MAX_ERRORS {
        _ = write!(text, "\n  and {} more; ask lsp for the file's diagnostics", errors.len() - MAX_ERRORS);
    }
    if answer.status != Status::Complete && !answer.notes.is_empty() {
        let why: Vec<_> = answer.notes.iter().map(|note| format!("[{}] {}", note.code, note.message)).collect();
        _ = write!(text, "\n({file} is not fully checked for errors: {} Ask lsp for its diagnostics.)", why.join(" "));
    }
    (!text.is_empty()).then(|| text.trim_start().to_owned())
}
