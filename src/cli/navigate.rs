//! `query` and `locate`.

use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;

use super::arguments::{Format, Locate, Query};
use super::{print, settings, usage_error, warn};
use crate::host::Link;
use crate::locate::{self, Options, Outcome};
use crate::query::{Asker, Operation, Question, Status};
use crate::search::Scope;
use crate::text::read_source;

pub async fn query(arguments: Query) -> Result<bool> {
    let Query { operation, file, symbol, fragment, line, column, path, limit, offset, depth, timeout, json } =
        arguments;
    match (operation.takes_no_symbol(), &file, symbol.len()) {
        (true, None, _) => usage_error("query", &format!("{} needs --file", operation.name())),
        (false, _, 0) if line.is_none() => usage_error("query", &format!("{} needs --symbol", operation.name())),
        (_, _, 2..) if operation != Operation::ReadSymbol => {
            usage_error("query", "only readSymbol takes several names")
        }
        _ => {}
    }
    let settings = settings()?;
    let scope = Scope::resolve(&settings);
    scope.problems.iter().for_each(warn);
    let mut asker = Asker::new(&settings, &scope);
    asker.timeout = timeout.unwrap_or(asker.timeout);
    let (mut symbols, position) = (symbol.into_iter(), line.zip(Some(column.unwrap_or(0))));
    let (symbol, more_symbols) = (symbols.next(), symbols.collect());
    let question =
        Question { operation, file_path: file, symbol, fragment, limit, offset, more_symbols, position, path, depth };
    let (link, (spinner, show)) = (Link::new(), spinner());
    let answer = link.query(asker, question, show).await;
    spinner.finish_and_clear();
    print(if json { serde_json::to_string(&answer)? } else { answer.to_text(&settings.opened) })?;
    link.close().await;
    // A file without problems is an answer.
    Ok(answer.status != Status::Failed
        && (answer.total > 0 || (operation == Operation::Diagnostics && answer.status == Status::Complete)))
}

/// A spinner, which draws only on a terminal, and what shows a line of progress on it.
pub fn spinner() -> (ProgressBar, impl FnMut(String) + Send) {
    let spinner = ProgressBar::new_spinner();
    (spinner.clone(), move |line| {
        if spinner.message().is_empty() && !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        spinner.set_message(line);
    })
}

pub fn locate(Locate { file, symbol, fragment, best_effort, format }: &Locate) -> Result<bool> {
    let options = if *best_effort { Options::best_effort() } else { Options::strict() }.for_path(file);
    let outcome = match read_source(file) {
        Ok(source) => locate::locate(&source, symbol, fragment.as_deref().unwrap_or_default(), options),
        Err(error) => Outcome::unreadable(file, &error, options),
    };
    let format = match format {
        Format::Json => locate::Format::Json,
        Format::Llm => locate::Format::Llm,
        Format::Lsp => locate::Format::Lsp,
    };
    print(outcome.render(format).trim_end())?;
    Ok(!outcome.matches.is_empty())
}
