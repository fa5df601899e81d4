//! Adding external results to a call of OpenCode's own grep or glob.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::found::paragraphs;
use super::{Found, Kind, Request, Scope, quoted_length};

const HEADING: &str = "--- External dependencies ---";
/// The lines that the built-in output and the external results share.
const SHARED_LINES: usize = 100;

/// A finished call of the built-in tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Builtin {
    pub tool: Kind,
    /// The tool's own arguments.
    pub args: Value,
    pub output: String,
    /// The count in its metadata.
    pub found: Option<usize>,
    /// OpenCode's major version.
    pub version: u8,
}

/// What to search for one call, and how to word the outcome.
#[derive(Debug, Clone)]
pub struct Plan {
    /// Absent when there is nothing to search, or no room for results.
    pub search: Option<(Scope, Request)>,
    kind: Kind,
    directories: Vec<String>,
    output: String,
    found_nothing: bool,
}

/// The call's new result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extended {
    /// The whole output, the built-in's included.
    pub output: String,
    /// How many results were added.
    pub added: usize,
    /// Whether external results were, or may have been, left out.
    pub truncated: bool,
}

impl Scope {
    pub fn plan(&self, builtin: &Builtin) -> Plan {
        let path = builtin.args["path"].as_str().filter(|path| !path.is_empty());
        let searched = path.map_or_else(|| self.opened.clone(), |path| self.locate(path));
        let directories = self.left_to_search(&searched, path.is_some());
        let request = request(builtin, self.max_results);
        let max_answer = self.max_answer.map(|room| room.saturating_sub(quoted_length(&builtin.output)));
        Plan {
            kind: builtin.tool,
            directories: directories.iter().map(|directory| directory.display().to_string()).collect(),
            search: request
                .filter(|request| request.limit > 0 && !directories.is_empty())
                .map(|request| (self.narrowed(directories, searched, max_answer), request)),
            output: builtin.output.clone(),
            found_nothing: match builtin.found {
                Some(found) => found == 0,
                None => matches!(builtin.output.trim(), "" | "No files found" | "No matches found"),
            },
        }
    }

    /// The external directories to add to a built-in search of `searched`.
    fn left_to_search(&self, searched: &Path, is_explicit: bool) -> Vec<PathBuf> {
        let top = self.config_directory.as_ref().unwrap_or(&self.opened);
        let is_on_the_line = self.opened.starts_with(searched) && searched.starts_with(top);
        let (covered, rest): (Vec<_>, Vec<_>) =
            self.directories.iter().cloned().partition(|directory| directory.starts_with(searched));
        // A project that lies in an external directory, such as `packages`, still gets its siblings without a path.
        let is_aimed_at_one = is_explicit && self.is_external(searched);
        if is_aimed_at_one || (!is_on_the_line && covered.is_empty()) { Vec::new() } else { rest }
    }
}

fn request(builtin: &Builtin, max_results: usize) -> Option<Request> {
    let args = &builtin.args;
    let lines = builtin.output.lines().filter(|line| !line.trim().is_empty()).count();
    let mut request = Request {
        kind: builtin.tool,
        include: args["include"].as_str().map(str::to_owned),
        limit: max_results.min(SHARED_LINES.saturating_sub(lines)),
        ..Request::grep(args["pattern"].as_str()?)
    };
    // Version 1 ignores these arguments even when a model sends them.
    if builtin.version >= 2 {
        request.literal = args["literal"] == true;
        request.case_sensitive = args["caseSensitive"] != false;
        request.hidden = Some(builtin.tool == Kind::Grep || args["hidden"] == true);
        if let Some(limit) = args["limit"].as_u64().and_then(|limit| usize::try_from(limit).ok()) {
            request.limit = request.limit.min(limit.saturating_sub(builtin.found.unwrap_or(0)));
        }
    }
    Some(request)
}

impl Plan {
    /// Words the outcome of [`Self::search`], or of its absence. `None` leaves the built-in's result alone.
    pub fn finish(&self, result: Option<Result<Found, String>>) -> Option<Extended> {
        if self.directories.is_empty() {
            return None;
        }
        let builtin = Some(self.output.trim_end_matches('\n').to_owned()).filter(|output| !output.is_empty());
        let found = match result {
            Some(Ok(found)) => found,
            None => Found { more: self.directories.clone(), ..Found::nothing(self.kind) },
            Some(Err(reason)) => {
                let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
                let line = format!("(External dependencies not searched: {} - {reason})", self.directories.join(", "));
                return Some(Extended { output: paragraphs([builtin, Some(line)]), added: 0, truncated: false });
            }
        };
        let results = found.results().map(|results| format!("{HEADING}\n{results}"));
        let hint = found.hint("repeat the call with one of these as `path`, and open files with deps_read");
        let builtin = builtin.filter(|_| !self.found_nothing || results.is_none());
        let additions = [results, found.encoding_line(), found.failure_line(), hint];
        additions.iter().any(Option::is_some).then(|| Extended {
            output: paragraphs(std::iter::once(builtin).chain(additions)),
            added: found.len(),
            truncated: !found.more.is_empty(),
        })
    }
}
