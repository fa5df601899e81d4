//! The commands. This is the only module that prints.

mod arguments;
mod check;
mod edit;
mod git;
mod impact;
mod navigate;
mod search;
mod setup;
mod status;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command, Proxy};
use crate::config::{Caller, Home, Settings};
use crate::search::Request;
use crate::{host, service};

/// Exits with 0 for an answer, 1 for nothing found or a failure, 2 for wrong usage, and 3 for a partial check.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    if !matches!(command, Command::Daemon { .. }) {
        host::log_to_stderr();
        recover(&command);
    }
    let is_hook = matches!(command, Command::Hook);
    let code = run(command).unwrap_or_else(|error| {
        warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    });
    // A service whose client has left may still be writing. A hook waits for nothing.
    if !is_hook {
        crate::os::signals::wait_for_holds();
    }
    code
}

/// Settles a killed write in this project, and tells of it. The services do that themselves, and tell their agent.
fn recover(command: &Command) {
    let is_service = matches!(command, Command::Hook | Command::Mcp { .. } | Command::Serve);
    let Some((state, directory)) = Home::state_folder().zip(current_directory().ok()).filter(|_| !is_service) else {
        return;
    };
    let is_told = |notice: &&crate::edit::Notice| match command {
        // An editor hides this output, so it does not count as heard.
        Command::Proxy(_) => true,
        _ => notice.is_news_to("shell") || matches!(command, Command::Status { .. } | Command::Doctor),
    };
    crate::edit::recover(&state, &directory).iter().filter(is_told).for_each(|notice| warn(notice.to_text()));
}

fn run(command: Command) -> Result<ExitCode> {
    let has_answer = match command {
        Command::Check(arguments) => return block_on(check::check(arguments))?,
        Command::PreCommit(arguments) => return block_on(check::pre_commit(arguments))?,
        Command::Impact(arguments) => block_on(impact::impact(arguments))?,
        Command::Rename(arguments) => block_on(edit::rename(arguments))?,
        Command::Move(arguments) => block_on(edit::relocate(arguments))?,
        Command::Signature(arguments) => block_on(edit::signature(arguments))?,
        Command::Delete(arguments) => block_on(edit::delete(arguments))?,
        Command::Hook => return Ok(hook()),
        Command::Init { hosts, remove, symbol_finder } => {
            let lines = setup::init(&Settings::load(&current_directory()?, None), &hosts, remove, symbol_finder);
            print(lines.map_err(|why| anyhow!(why))?.join("\n")).map(|()| true)
        }
        Command::Trust { remove } => {
            let line = setup::trust(&Settings::load(&current_directory()?, None), remove);
            print(line.map_err(|why| anyhow!(why))?).map(|()| true)
        }
        Command::Install { presets } => block_on(setup::install(&settings()?, &presets, &|line| _ = print(line)))?,
        Command::Doctor => {
            let report = block_on(setup::doctor(&Settings::load(&current_directory()?, None)))?;
            print(report.to_text()).map(|()| report.is_healthy())
        }
        Command::Query(query) => block_on(navigate::query(query))?,
        Command::Locate(locate) => navigate::locate(&locate),
        Command::Proxy(arguments) => proxy(arguments),
        Command::Grep { pattern, include, search } => {
            block_on(search::search(Request { include, ..Request::grep(pattern) }, search))?
        }
        Command::Glob { pattern, search } => block_on(search::search(Request::glob(pattern), search))?,
        Command::Read(read) => search::read(&read),
        Command::Mcp { directory, read_only } => mcp(directory, read_only),
        Command::Serve => block_on(service::serve()).map(|()| true),
        Command::Status { json } => block_on(status::status(json))?,
        Command::Stop => block_on(status::stop())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sextant", &mut script);
            print(String::from_utf8_lossy(script.trim_ascii_end())).map(|()| true)
        }
        Command::Daemon { detach: true } => Ok(host::detach_daemon().map(|()| true)?),
        Command::Daemon { detach: false } => block_on(host::run_daemon()).map(|()| true),
    };
    Ok(if has_answer? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Any other exit status would fail the agent's tool, or replace its result.
fn hook() -> ExitCode {
    if let Ok(Ok(Some(lines))) = std::panic::catch_unwind(|| block_on(service::hook())) {
        _ = lines.into_iter().try_for_each(print);
    }
    ExitCode::SUCCESS
}

fn proxy(Proxy { no_share, presets: mut words, commands, .. }: Proxy) -> Result<bool> {
    if !commands.is_empty() {
        words.push("--".to_owned());
        words.extend(commands);
    }
    let directory = current_directory()?;
    if let Err(why) = Caller::new(&Settings::load(&directory, None)).presets_for(&words) {
        usage_error("proxy", &why);
    }
    host::proxy(words, directory, !no_share).map(|()| true).map_err(|why| anyhow!(why))
}

fn mcp(directory: Option<PathBuf>, read_only: bool) -> Result<bool> {
    let directory = directory.map_or_else(current_directory, Ok)?;
    if !directory.is_dir() {
        usage_error("mcp", &format!("{} is not a folder", directory.display()));
    }
    block_on(service::mcp(directory, read_only))?.map(|()| true).map_err(|why| anyhow!(why))
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = host::runtime().context("the runtime could not be started")?;
    let outcome = runtime.block_on(work);
    // A thread that is blocked on stdin or in a search must not keep the process.
    runtime.shutdown_background();
    Ok(outcome)
}

fn current_directory() -> Result<PathBuf> {
    std::env::current_dir().context("the current folder cannot be read; it may have been deleted")
}

/// The settings of the current folder, with their problems told on stderr.
fn settings() -> Result<Settings> {
    let settings = Settings::load(&current_directory()?, None);
    settings.problems.iter().for_each(warn);
    Ok(settings)
}

/// Prints a line. A reader that has gone, as `head` does, is no error.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match std::io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).context("the output could not be written")
        }
        _ => Ok(()),
    }
}

fn warn(text: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "sextant: {text}");
}

fn usage_error(subcommand: &str, why: &str) -> ! {
    let mut command = Arguments::command();
    command.build();
    let mut command = command.find_subcommand(subcommand).cloned().unwrap_or(command);
    command.error(ErrorKind::MissingRequiredArgument, why).exit()
}
