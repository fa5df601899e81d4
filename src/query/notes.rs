//! Every note that an answer can carry, and what it does to the status.

use std::path::Path;
use std::time::Duration;

use super::Status::{Complete, Failed, Partial};
use super::{Note, Operation, Status};
use crate::locate::{Code, Problem};
use crate::text::{clip, count};

const TIME_LIMIT: &str = "TIME_LIMIT";
const UNSUPPORTED: &str = "UNSUPPORTED_OPERATION";
const SERVER_ERROR: &str = "SERVER_ERROR";
const ASK_AGAIN: &str = "Ask again: the server keeps what it has done. `--timeout` or `query.timeout` sets the limit.";

fn note(status: Status, code: &str, message: impl Into<String>, cause: &str, suggestion: &str) -> Note {
    Note { code: code.into(), message: message.into(), cause: cause.into(), suggestion: suggestion.into(), status }
}

impl Note {
    pub(super) fn is_time_limit(&self) -> bool {
        self.code == TIME_LIMIT
    }

    /// The server is alive, and turned down one request.
    pub(super) fn is_refusal(&self) -> bool {
        self.code == UNSUPPORTED || self.code == SERVER_ERROR
    }

    pub(super) fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// Whether it says only that a fragment was neither given nor needed, which is not worth a reader's time.
    pub(super) fn is_idle(&self) -> bool {
        self.code == Code::FragmentFallback.as_str() && self.suggestion.is_empty()
    }

    pub(super) fn abridge(&mut self, message: String) {
        (self.message, self.cause, self.suggestion) = (message, String::new(), String::new());
    }

    pub(super) fn of_locator(problem: &Problem, status: Status) -> Self {
        note(status, problem.code.as_str(), &problem.message, &problem.cause, &problem.suggestion)
    }

    pub(super) fn undelivered(why: &str) -> Self {
        let cause = "The question did not get to a server and back.";
        note(Failed, "DAEMON_UNAVAILABLE", sentence(why), cause, "Ask again; if it persists, run `sextant doctor`.")
    }

    pub(super) fn missing_file(operation: Operation) -> Self {
        let message = format!("{} needs a file.", operation.name());
        note(Failed, "FILE_NOT_FOUND", message, "No `filePath` was given.", "Give `filePath`.")
    }

    pub(super) fn missing_symbol(operation: Operation) -> Self {
        let message = format!("{} needs a symbol.", operation.name());
        note(Failed, "EMPTY_SYMBOL", message, "No `symbol` was given.", "Give the name as `symbol`.")
    }

    pub(super) fn invalid_symbol(symbol: &str) -> Self {
        let message = format!("`{}` is not a name.", clip(symbol, 80));
        note(
            Failed,
            "INVALID_SYMBOL",
            message,
            "A symbol is one name.",
            "Give one, such as `settle` or `ledger::settle`.",
        )
    }

    pub(super) fn outside(path: &Path) -> Self {
        let message = format!("{} is outside the project and its external directories.", path.display());
        note(Failed, "OUTSIDE_PROJECT", message, "Only those are read.", "List its folder in `directories`.")
    }

    pub(super) fn no_server(subject: &str) -> Self {
        let suggestion = "Use grep, or add a server under [servers.NAME] in Sextant's config.toml.";
        let message = format!("No language server is set up for {subject}.");
        note(Failed, "NO_SERVER", message, "No enabled preset covers this type of file.", suggestion)
    }

    pub(super) fn unavailable(why: &str) -> Self {
        let cause = "The language server is not running.";
        note(Failed, "SERVER_UNAVAILABLE", sentence(why), cause, "Run `sextant doctor` to check the set-up.")
    }

    pub(super) fn unsupported(server: &str, what: &str) -> Self {
        let message = format!("{server} does not support {what}.");
        note(Failed, UNSUPPORTED, message, "The server lacks this request.", "Try findReferences, or grep.")
    }

    pub(super) fn server_error(server: &str, method: &str, why: &str) -> Self {
        let message = sentence(&format!("{server} could not answer {method}: {}", clip(why, 2000)));
        note(
            Failed,
            SERVER_ERROR,
            message,
            "The server returned an error.",
            "Check the file's diagnostics, or use grep.",
        )
    }

    pub(super) fn time_limit(limit: Duration, doing: &str) -> Self {
        let message = format!("The time limit of {} s ran out while {doing}.", limit.as_secs_f64());
        note(Partial, TIME_LIMIT, message, "The server is slow, busy or hung, so results may be missing.", ASK_AGAIN)
    }

    pub(super) fn still_running(server: &str, work: &str) -> Self {
        let message = format!("{server} was still working at the time limit: {work}.");
        note(Partial, "SERVER_BUSY", message, "It answered from what it had read so far.", ASK_AGAIN)
    }

    pub(super) fn restarted(server: &str) -> Self {
        let message = format!("{server} kept restarting during this question.");
        note(Partial, "SERVER_RESTARTED", message, "A new process may have answered before it was ready.", ASK_AGAIN)
    }

    pub(super) fn kept_changing(path: &Path) -> Self {
        let message = format!("{} changed during this question.", path.display());
        note(Partial, "FILES_CHANGED", message, "Its lines may have moved.", "Ask again.")
    }

    pub(super) fn changes_unread(server: &str, files: usize) -> Self {
        let message = format!("{server} was told of {} that it may not have read.", count(files, "changed file"));
        note(Partial, "FILES_CHANGED", message, "Too many changed at once.", ASK_AGAIN)
    }

    pub(super) fn badly_loaded(server: &str, why: &str) -> Self {
        let message = sentence(&format!("{server} could not load the project: {}", clip(why.trim(), 600)));
        note(Partial, "PROJECT_NOT_LOADED", message, "Results may be missing.", "Mend what it names, and ask again.")
    }

    pub(super) fn no_database(file: &str, source: &Path, mend: &str) -> Self {
        let message = format!("No {file} was found for {}.", source.display());
        let cause = "The server has no index, and guesses the compiler's flags.";
        note(Partial, "NO_COMPILATION_DATABASE", message, cause, &sentence(mend))
    }

    pub(super) fn broken_database(problem: &crate::config::Problem) -> Self {
        note(Partial, &problem.code, &problem.message, "The server has no index.", &problem.mend)
    }

    pub(super) fn not_in_project(status: Status, path: &Path, mend: &str) -> Self {
        let message = format!("No project lists {}.", path.display());
        note(status, "NOT_IN_PROJECT", message, "The server reads it with inferred settings.", &sentence(mend))
    }

    pub(super) fn not_searched(why: &str) -> Self {
        let cause = "Their text was not checked.";
        note(Partial, "NOT_SEARCHED", sentence(why), cause, "Make the files readable, or search them with grep.")
    }

    pub(super) fn unverified(name: &str, total: usize, shown: usize) -> Self {
        let listed = if shown < total { format!(" The first {shown} are listed.") } else { String::new() };
        let message = format!("{} of `{name}` could not be settled.{listed}", count(total, "text hit"));
        let cause = "The server cannot tell what the name means there: inactive or generic code, a macro, an untyped value, \
                     or an import that does not resolve.";
        note(Partial, "UNVERIFIED", message, cause, "Read the lines under `unverified`.")
    }

    pub(super) fn not_checked(name: &str, hits: usize, files: usize) -> Self {
        let message = format!("{} of `{name}` in {} were not checked.", count(hits, "text hit"), count(files, "file"));
        note(Partial, "NOT_CHECKED", message, "The name is too common for the time limit.", ASK_AGAIN)
    }

    pub(super) fn unresolved(server: &str, name: &str) -> Self {
        let cause = "It is in inactive or generic code, is untyped, comes from an import that does not resolve, \
                     or is no symbol.";
        let suggestion = "Check the file's diagnostics, or ask with `symbol` alone.";
        note(Partial, "UNRESOLVED", format!("{server} cannot tell what `{name}` means here."), cause, suggestion)
    }

    pub(super) fn derived(server: &str, what: &str, from: &str) -> Self {
        let message = format!("These calls are derived from {from}.");
        note(Complete, "DERIVED", message, &format!("{server} has no {what}."), "")
    }

    pub(super) fn other_uses(name: &str, uses: usize) -> Self {
        let message = format!("`{name}` is also used as a value, without being called, in {}.", count(uses, "place"));
        note(Complete, "OTHER_USES", message, "It may be called through such a value.", "findReferences lists them.")
    }

    pub(super) fn no_body(name: &str) -> Self {
        let message = format!("`{name}` has no body to read calls from.");
        note(Partial, "NO_BODY", message, "It is not a function, or is only declared.", "Try goToImplementation.")
    }

    pub(super) fn not_reported(server: &str, what: &str) -> Self {
        note(Complete, "NOT_REPORTED", sentence(&format!("{server} does not report {what}")), "", "")
    }

    pub(super) fn ambiguous(symbol: &str, total: usize, shown: usize) -> Self {
        let listed = if shown < total { format!(" The first {shown} are listed.") } else { String::new() };
        let message = format!("`{symbol}` could mean {total} symbols.{listed}");
        let suggestion = "Ask again with the `filePath` and `fragment` of one candidate.";
        note(Failed, "AMBIGUOUS_SYMBOL", message, "No file was given to choose between them.", suggestion)
    }

    pub(super) fn no_such_symbol(symbol: &str, nearest: &[String]) -> Self {
        let suggestion = match nearest {
            [] => "Try workspaceSymbol with a part of the name.".to_owned(),
            names => format!("Did you mean `{}`?", names.join("`, `")),
        };
        let message = format!("No symbol `{}` is in the project's code.", clip(symbol, 80));
        note(
            Failed,
            "NO_MATCHES",
            message,
            "The name may be misspelt, or be in a folder that is not searched.",
            &suggestion,
        )
    }
}

/// With a capital, and a stop at the end. A first word with punctuation or a program's name is left alone.
fn sentence(text: &str) -> String {
    let stop = if text.ends_with(['.', '?', '\n']) { "" } else { "." };
    match text.strip_prefix("the ") {
        Some(rest) => format!("The {rest}{stop}"),
        None => format!("{text}{stop}"),
    }
}
