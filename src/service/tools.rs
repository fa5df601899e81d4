//! The tools themselves, from a model's arguments to the text that it reads.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;

use super::{Project, blocking};
use crate::host::Link;
use crate::locate::{Format, Options, Outcome, excerpt, locate};
use crate::query::{Answer, Asker, Question, Status};
use crate::text::{Lines, clip, read_source};
use crate::{check, impact};

const MAX_CONTEXT_LINES: u64 = 100;
/// More than this would not fit in a result.
const MAX_WIDENED_MATCHES: usize = 1000;

/// Asks a question, and awaits `report` for its progress.
pub async fn lsp<Sent: Future<Output = ()>>(
    link: &Link,
    asker: Asker,
    question: Question,
    report: impl FnMut(String) -> Sent,
) -> Answer {
    let (sender, progress) = watch::channel(String::new());
    reporting(link.query(asker, question, move |message| _ = sender.send(message)), progress, report).await
}

pub async fn check<Sent: Future<Output = ()>>(
    link: &Link,
    asker: Asker,
    args: &Value,
    report: impl FnMut(String) -> Sent,
) -> Result<check::Outcome, String> {
    if let Some(name) = ["path", "since"].iter().find(|name| !args[name].is_null() && !args[name].is_string()) {
        return Err(format!("`{name}` must be a string."));
    }
    let request = check::Request {
        paths: text(args, "path").map(|path| asker.scope.locate(path)).into_iter().collect(),
        since: text(args, "since").map(str::to_owned),
        all: flag(args, "all") == Some(true),
        ..check::Request::default()
    };
    let (sender, progress) = watch::channel(String::new());
    Ok(reporting(link.check(asker, request, move |message| _ = sender.send(message)), progress, report).await)
}

/// With its text.
pub async fn impact<Sent: Future<Output = ()>>(
    (link, project): (&Link, &Project),
    asker: Asker,
    args: &Value,
    report: impl FnMut(String) -> Sent,
) -> Result<(Status, String), String> {
    if let Some(name) =
        ["symbol", "filePath", "since"].iter().find(|name| !args[name].is_null() && !args[name].is_string())
    {
        return Err(format!("`{name}` must be a string."));
    }
    let [symbol, file, fragment, since] =
        ["symbol", "filePath", "fragment", "since"].map(|name| text(args, name).map(str::to_owned));
    let request = symbol.map_or(impact::Request::Changes(since), |symbol| {
        impact::Request::Symbol(Question::about(symbol, file, fragment))
    });
    let (sender, progress) = watch::channel(String::new());
    let outcome =
        reporting(link.impact(asker, request, move |message| _ = sender.send(message)), progress, report).await;
    Ok((outcome.status, outcome.to_text(&project.settings.opened, flag(args, "all") == Some(true))))
}

/// While one report is being sent, only the newest waits.
pub async fn reporting<T, Sent: Future<Output = ()>>(
    work: impl Future<Output = T>,
    mut progress: watch::Receiver<String>,
    mut report: impl FnMut(String) -> Sent,
) -> T {
    let reports = async {
        while progress.changed().await.is_ok() {
            let message = progress.borrow_and_update().clone();
            report(message).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = work => outcome,
        never = reports => never,
    }
}

/// Reads in the external directories, and in `also`.
pub async fn deps_read(project: Arc<Project>, args: &Value, also: Vec<PathBuf>) -> Result<String, String> {
    let path = required(args, "filePath")?.to_owned();
    let (offset, limit) = (number(args, "offset")?, number(args, "limit")?);
    blocking(move |stop| project.scope.read(&path, offset, limit, &also, stop)).await
}

pub async fn symbol_finder(project: Arc<Project>, args: &Value) -> Result<String, String> {
    let path = project.scope.locate(required(args, "file")?);
    let [symbol, fragment] = ["symbol", "fragment"].map(|name| args[name].as_str().unwrap_or_default().to_owned());
    let mode = if flag(args, "bestEffort") == Some(true) { Options::best_effort() } else { Options::strict() };
    let around = number(args, "contextLines")?.map(|lines| lines.min(MAX_CONTEXT_LINES) as usize);
    blocking(move |_| {
        let outcome = match read_source(&path) {
            Ok(source) => {
                let mut outcome = locate(&source, &symbol, &fragment, mode.for_path(&path));
                if let Some(around) = around {
                    let lines = Lines::new(&source);
                    for found in outcome.matches.iter_mut().take(MAX_WIDENED_MATCHES) {
                        let line = lines.line_of(found.offset);
                        let shown = line.saturating_sub(around)..lines.count().min(line + around + 1);
                        let shown = shown.map(|line| excerpt(&source, lines.span(&source, line), found.offset));
                        found.context = shown.collect::<Vec<_>>().join("\n");
                    }
                }
                outcome
            }
            Err(error) => Outcome::unreadable(&path, &error, mode),
        };
        Ok(outcome.render(Format::Llm))
    })
    .await
}

/// Models send an empty string for what they mean to leave out.
pub fn text<'a>(args: &'a Value, name: &str) -> Option<&'a str> {
    args[name].as_str().filter(|text| !text.is_empty())
}

pub fn required<'a>(args: &'a Value, name: &str) -> Result<&'a str, String> {
    text(args, name).ok_or_else(|| format!("`{name}` is missing. Call again and give it, as a string."))
}

/// Models quote numbers, too.
pub fn number(args: &Value, name: &str) -> Result<Option<u64>, String> {
    let value = &args[name];
    if value.is_null() || value == "" {
        return Ok(None);
    }
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    match number.filter(|number| *number >= 0.0 && number.fract() == 0.0) {
        Some(number) => Ok(Some(number as u64)),
        None => Err(format!("`{name}` must be a positive whole number, but is {}.", clip(&value.to_string(), 40))),
    }
}

pub fn flag(args: &Value, name: &str) -> Option<bool> {
    args[name].as_bool().or_else(|| args[name].as_str()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::query::Operation;

    #[test]
    fn the_lsp_tool_offers_every_operation() {
        let tool: Value = serde_json::from_str(include_str!("../../plugin/tools/lsp.json")).unwrap();
        assert_eq!(tool["parameters"]["properties"]["operation"]["enum"], json!(Operation::ALL.map(|it| it.name())));
    }

    #[test]
    fn numbers_are_read_as_models_write_them() {
        let read = |value| number(&json!({"limit": value}), "limit");
        assert_eq!([json!(3), json!(3.0), json!(" 3")].map(read), [Ok(Some(3)), Ok(Some(3)), Ok(Some(3))]);
        assert_eq!([json!(null), json!("")].map(read), [Ok(None), Ok(None)]);
        assert!([json!(-1), json!(1.5), json!("inf"), json!([])].map(read).iter().all(Result::is_err));
    }
}
