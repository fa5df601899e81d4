//! An answer as compact text, for a model or a terminal.

use std::fmt::Write;
use std::path::Path;

use super::{Answer, Item, Operation, Status};
use crate::note::Note;
use crate::search::quoted_length;
use crate::text::count;

/// Agents cut a tool's result at 40,000 characters, in the middle or at the end.
const MAX_LENGTH: usize = 35_000;
/// More results in libraries than this are folded away behind the project's own.
const MAX_UNFOLDED: usize = 3;

impl Answer {
    /// Paths are shown from `base`, where they lie in it. Results that do not fit are left to the next page.
    pub fn to_text(&self, base: &Path) -> String {
        let own = self.results.iter().take_while(|item| !item.dependency).count();
        let is_folded = own > 0 && own < self.results.len() && self.total - self.offset - own > MAX_UNFOLDED;
        let mut shown = if is_folded && self.operation != Operation::OutgoingCalls { own } else { self.results.len() };
        loop {
            let text = self.text_of(&self.results[..shown], base);
            let length = quoted_length(&text);
            if length <= MAX_LENGTH || shown <= 1 {
                return text;
            }
            shown = (shown * MAX_LENGTH / length).clamp(1, shown - 1);
        }
    }

    fn text_of(&self, results: &[Item], base: &Path) -> String {
        let mut text = self.headline(base);
        match self.operation {
            Operation::Hover => {
                results.iter().filter_map(|item| item.contents.as_ref()).for_each(|it| _ = write!(text, "\n{it}"))
            }
            Operation::ReadSymbol => results.iter().for_each(|item| body(&mut text, item, base)),
            Operation::OutgoingCalls => calls(&mut text, results, base),
            // The headline names the file of an outline or of diagnostics.
            _ => list(&mut text, results, (!self.operation.takes_no_symbol()).then_some(base)),
        }
        let end = self.offset.saturating_add(results.len());
        if results.is_empty() && self.total > 0 {
            _ = write!(text, "\nOffset {} is past the last of {}.", self.offset, self.total);
        } else if self.operation == Operation::ReadSymbol && results.len() < self.results.len() {
            let rest: Vec<_> = self.results[results.len()..].iter().filter_map(|item| item.name.as_deref()).collect();
            _ = write!(text, "\nNo room for {}: ask for them apart.", rest.join(", "));
        } else if results.len() < self.total {
            _ = write!(text, "\nShowing {}-{end} of {}.", self.offset + 1, self.total);
            let is_folded = results.iter().all(|it| !it.dependency)
                && self.results.get(results.len()).is_some_and(|it| it.dependency);
            if end < self.total {
                let place = if is_folded { " in dependencies" } else { "" };
                _ = write!(text, " {} more{place}: repeat with offset {end}.", self.total - end);
            }
        }
        if !self.unverified.is_empty() {
            text.push_str("\nunverified:");
            list(&mut text, &self.unverified, Some(base));
        }
        for Item { path, line, kind, name, fragment, .. } in &self.candidates {
            let [kind, name, fragment] = [kind, name, fragment].map(|field| field.as_deref().unwrap_or_default());
            _ = write!(
                text,
                "\n- {kind} {name}, line {line}\n  filePath: {}\n  fragment: {fragment}",
                shown(path, base)
            );
        }
        if !self.roots.is_empty() {
            let roots: Vec<_> = self.roots.iter().map(|root| shown(root, base)).collect();
            _ = write!(text, "\nChecked against a text search of: {}", roots.join(", "));
        }
        for Note { code, message, cause, suggestion, .. } in self.notes.iter().filter(|note| !note.is_idle()) {
            let parts = [message, cause, suggestion].into_iter().filter(|part| !part.is_empty());
            _ = write!(text, "\n[{code}] {}", parts.map(String::as_str).collect::<Vec<_>>().join(" "));
        }
        text
    }

    fn headline(&self, base: &Path) -> String {
        let target = self.definition.clone().or(self.target.clone()).unwrap_or_default();
        let path = target.path.as_ref().map(|path| shown(path, base));
        let subject = match (target.symbol, path, target.line) {
            (Some(symbol), Some(path), Some(line)) => format!("{symbol} ({path}:{line})"),
            (symbol, path, _) => symbol.or(path).unwrap_or_default(),
        };
        let status = match self.status {
            Status::Complete => "complete",
            Status::Partial => "partial",
            Status::Failed => "failed",
        };
        // A count that nothing stands behind would read as "there are none".
        if self.status == Status::Failed || (self.status == Status::Partial && self.total == 0) {
            let about = if subject.is_empty() { subject } else { format!(" for {subject}") };
            let outcome = if self.status == Status::Failed { "" } else { "nothing found so far, " };
            return format!("{}{about}: {outcome}{status}", self.operation.name());
        }
        let (noun, link) = match self.operation {
            Operation::GoToDefinition => ("definition", "of"),
            Operation::FindReferences => ("reference", "to"),
            Operation::Hover if self.total > 0 => return format!("hover for {subject}, {status}"),
            Operation::Hover => ("description", "of"),
            Operation::DocumentSymbol => ("symbol", "in"),
            Operation::WorkspaceSymbol => ("symbol", "matching"),
            Operation::GoToImplementation => ("implementation", "of"),
            Operation::PrepareCallHierarchy => ("callable", "for"),
            Operation::IncomingCalls => ("call", "to"),
            Operation::OutgoingCalls => ("callee", "of"),
            Operation::GoToTypeDefinition => ("type definition", "of"),
            Operation::Diagnostics if self.total == 0 => {
                return format!("No errors or warnings in {subject}, {status}");
            }
            Operation::Diagnostics => ("problem", "in"),
            Operation::ReadSymbol => ("declaration", "of"),
        };
        format!("{} {link} {subject}, {status}", count(self.total, noun))
    }
}

/// Rows under their file's name, if there is a `base` to show it from.
fn list(text: &mut String, items: &[Item], base: Option<&Path>) {
    for in_file in items.chunk_by(|a, b| a.path == b.path) {
        if let Some(base) = base {
            _ = write!(text, "\n{}", shown(&in_file[0].path, base));
        }
        let rows: Vec<String> = in_file.iter().map(row).collect();
        for same in rows.chunk_by(|a, b| a == b) {
            _ = write!(text, "\n  {}", same[0]);
            if same.len() > 1 {
                _ = write!(text, " ({} on this line)", same.len());
            }
        }
    }
}

fn body(text: &mut String, item: &Item, base: &Path) {
    let Item { path, line, start_line, end_line, body, .. } = item;
    let [first, last] = [start_line, end_line].map(|it| it.unwrap_or(*line));
    _ = write!(text, "\n{}:{first}-{last}\n{}", shown(path, base), body.as_deref().unwrap_or_default());
}

/// The lines that make calls, in order, each with its callees and where those are defined.
fn calls(text: &mut String, callees: &[Item], base: &Path) {
    let mut sites: Vec<(&Item, &Item)> =
        callees.iter().flat_map(|callee| callee.calls.iter().map(move |call| (call, callee))).collect();
    sites.sort_by_key(|(call, _)| (&call.path, call.line, call.column));
    for in_file in sites.chunk_by(|a, b| a.0.path == b.0.path) {
        _ = write!(text, "\n{}", shown(&in_file[0].0.path, base));
        for on_line in in_file.chunk_by(|a, b| a.0.line == b.0.line) {
            _ = write!(text, "\n  {}: {}", on_line[0].0.line, on_line[0].0.text);
            for (_, callee) in on_line.iter().filter(|(call, callee)| callee.calls.first() == Some(call)) {
                let name = callee.name.as_deref().unwrap_or_default();
                _ = match callee.dependency {
                    true => write!(text, "\n    {name}: in a dependency"),
                    false => write!(text, "\n    {name}: {}:{}", shown(&callee.path, base), callee.line),
                };
            }
        }
    }
}

fn row(item: &Item) -> String {
    let Item { line, column, text, .. } = item;
    if let (Some(severity), Some(message)) = (&item.severity, &item.message) {
        let code = item.code.as_ref().map(|code| format!(" [{}]", code.to_string().trim_matches('"')));
        let message = message.trim_end().replace('\n', "\n      ");
        return format!("{line}:{column} {severity}{}: {message}\n    {text}", code.unwrap_or_default());
    }
    let mut label = format!("{}{line}", "  ".repeat(item.depth.unwrap_or(0)));
    if let (Some(kind), Some(name)) = (&item.kind, &item.name) {
        _ = if text.contains(name.as_str()) { write!(label, " {kind}") } else { write!(label, " {kind} {name}") };
    }
    if let Some(role) = &item.role {
        _ = write!(label, " {role}");
    } else if let Some(container) = item.container.as_ref().filter(|_| item.depth.is_none() || item.kind.is_none()) {
        _ = write!(label, " in {container}");
    }
    format!("{label}: {}", item.preview.as_ref().unwrap_or(text).replace('\n', "\n    "))
}

fn shown(path: &str, base: &Path) -> String {
    match Path::new(path).strip_prefix(base) {
        Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
        Ok(relative) => relative.display().to_string(),
        Err(_) => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn references_are_grouped_by_file_and_the_rest_is_accounted_for() {
        let item = |path: &str, line: u32, text: &str| json!({"path": path, "line": line, "column": 1, "text": text, "container": "job"});
        let answer: Answer = serde_json::from_value(json!({
            "status": "partial", "operation": "findReferences", "total": 5, "offset": 0, "roots": ["/repo", "/sdk"],
            "target": {"path": "/repo/ledger.cpp", "line": 2, "column": 13, "symbol": "settle"},
            "results": [item("/repo/job.cpp", 6, "settle(settle(0));"), item("/repo/job.cpp", 6, "settle(settle(0));"), item("/sdk/a.cpp", 1, "settle(1);")],
            "unverified": [item("/repo/win.cpp", 9, "settle(2);")],
            "notes": [{"code": "UNVERIFIED", "message": "One hit.", "cause": "", "suggestion": "Read it."}],
        }))
        .unwrap();
        insta::assert_snapshot!(answer.to_text(Path::new("/repo")), @r"
        5 references to settle (ledger.cpp:2), partial
        job.cpp
          6 in job: settle(settle(0)); (2 on this line)
        /sdk/a.cpp
          1 in job: settle(1);
        Showing 1-3 of 5. 2 more: repeat with offset 3.
        unverified:
        win.cpp
          9 in job: settle(2);
        Checked against a text search of: ., /sdk
        [UNVERIFIED] One hit. Read it.
        ");
    }
}
