//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::query::Operation;

/// Code navigation by name for coding agents: an answer is complete, or it says why not
#[derive(Parser)]
#[command(name = "sextant", version, after_help = "Example:\n  sextant query findReferences --symbol settle")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Set up an agent in the current folder: OpenCode's plugin, or another agent's MCP server and hooks
    #[command(after_help = "Examples:\n  sextant init --symbol-finder\n  sextant init --host claude --host codex")]
    Init {
        /// The agent, or git for a pre-commit hook; may be repeated
        #[arg(long = "host", value_name = "HOST", default_value = "opencode", value_parser = ["opencode", "claude", "codex", "gemini", "copilot", "cursor", "git"])]
        hosts: Vec<String>,
        /// Undo the set-up
        #[arg(long, conflicts_with = "symbol_finder")]
        remove: bool,
        /// Also install the symbol-finder tool and the go-to-definition skill
        #[arg(long)]
        symbol_finder: bool,
    },
    /// Let agents' MCP calls and hooks run this project's programs, and read its directories outside the repository
    #[command(after_help = "Example:\n  sextant trust")]
    Trust {
        /// Take the trust back
        #[arg(long)]
        remove: bool,
    },
    /// Install language servers into Sextant's own folder
    #[command(after_help = "Examples:\n  sextant install\n  sextant install pyright vue")]
    Install {
        /// Without any, those that this project's files need
        #[arg(value_name = "PRESET")]
        presets: Vec<String>,
    },
    /// Check the set-up, and say how to mend each problem
    #[command(after_help = "Example:\n  sextant doctor")]
    Doctor,
    /// Ask a language server about a symbol, by its name
    #[command(after_help = "Examples:\n  sextant query findReferences -s ledger::settle\n  \
        sextant query goToDefinition -f src/job.cpp -s settle -F 'r += settle(0)'\n  sextant query diagnostics -f src/job.cpp")]
    Query(Query),
    /// List the errors that are new since a commit, also in files that were not edited
    #[command(after_help = "Examples:\n  sextant check\n  sextant check src --since main\n  \
        sextant check --since origin/main --merge-base --format github")]
    Check(Check),
    /// List what has changed since a commit, the tests that can observe it, and what it has left unused
    #[command(
        after_help = "Examples:\n  sextant impact\n  sextant impact --since main --all\n  sextant impact -s Ledger.settle"
    )]
    Impact(Impact),
    /// Fail if what is staged brings new errors; git's pre-commit hook runs this
    #[command(after_help = "Example:\n  sextant init --host git")]
    PreCommit(PreCommit),
    /// Rename a symbol everywhere, or nowhere
    #[command(
        after_help = "Examples:\n  sextant rename -s Ledger.settle --to clear\n  sextant rename -f job.py -s total --to sum --apply"
    )]
    Rename(Rename),
    /// Move a file, a folder or declarations, and mend the imports and includes
    #[command(
        override_usage = "sextant move [OPTIONS] FROM TO\n       sextant move [OPTIONS] --symbol SYMBOL... --to FILE",
        after_help = "Examples:\n  sextant move src/money.ts src/billing/money.ts --apply\n  \
            sextant move -s settle refund --to src/payments.py"
    )]
    Move(Move),
    /// Add, remove or reorder a function's parameters, in its declarations and in every call
    #[command(after_help = "Examples:\n  sextant signature -s settle --add 'int fee' --value 0\n  \
        sextant signature -s settle --remove log --order currency,amount --apply")]
    Signature(Signature),
    /// Delete declarations that nothing uses, or list their uses
    #[command(after_help = "Example:\n  sextant delete -s old_fee OldLedger --apply")]
    Delete(Delete),
    /// Tell an agent what its last tool broke; the agent runs this itself, with an event on stdin
    #[command(after_help = "Example:\n  sextant init --host claude")]
    Hook,
    /// Turn a symbol and a fragment of code into a line and a column
    #[command(after_help = "Example:\n  sextant locate -f src/job.cpp -s settle -F 'r += settle(0)'")]
    Locate(Locate),
    /// Stand in for one or more language servers on stdio, sharing them with other clients
    #[command(
        override_usage = "sextant proxy [--no-share] -- SERVER [ARG]... [-- SERVER [ARG]...]...\n       sextant proxy [--no-share] PRESET...",
        after_help = "Examples:\n  sextant proxy -- clangd --background-index\n  sextant proxy pyright ruff"
    )]
    Proxy(Proxy),
    /// Search the text of the external directories
    #[command(after_help = "Example:\n  sextant grep 'interface User' --include '*.ts'")]
    Grep {
        /// A regular expression
        pattern: String,
        /// Search only the files that match this glob
        #[arg(long, value_name = "GLOB")]
        include: Option<String>,
        #[command(flatten)]
        search: Search,
    },
    /// List files of the external directories
    #[command(after_help = "Example:\n  sextant glob '**/*.proto' --dir ../shared")]
    Glob {
        /// A glob; without a `/` it matches at any depth
        pattern: String,
        #[command(flatten)]
        search: Search,
    },
    /// Print numbered lines of a file in the external directories
    #[command(after_help = "Example:\n  sextant read ../shared/types.ts --offset 40 --limit 20")]
    Read(Read),
    /// Serve the lsp, check, impact and refactor tools and the external directories to an MCP agent, on stdio
    #[command(after_help = "Example:\n  claude mcp add sextant -- sextant mcp")]
    Mcp {
        /// The project [default: the current folder]
        directory: Option<PathBuf>,
        /// Leave out refactor, the tool that writes
        #[arg(long)]
        read_only: bool,
    },
    /// Serve the OpenCode plugin, which starts this itself, on stdio
    #[command(after_help = "Example:\n  sextant serve")]
    Serve,
    /// Show the daemon and its servers
    #[command(after_help = "Example:\n  sextant status --json")]
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End the daemon and its servers
    #[command(after_help = "Example:\n  sextant stop")]
    Stop,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  sextant completions bash > ~/.local/share/bash-completion/completions/sextant")]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Daemon {
        #[arg(long)]
        detach: bool,
    },
}

#[derive(Args)]
pub struct Query {
    #[arg(value_parser = PossibleValuesParser::new(Operation::ALL.map(Operation::name)).try_map(|name| Operation::parse(&name)))]
    pub operation: Operation,
    /// The file that holds the symbol; without it, the project is searched
    #[arg(short, long)]
    pub file: Option<String>,
    /// A name, such as `settle` or `ledger::settle`; readSymbol takes several
    #[arg(short, long, allow_hyphen_values = true)]
    pub symbol: Vec<String>,
    /// Code around the symbol, to choose among its places in the file
    #[arg(short = 'F', long, allow_hyphen_values = true)]
    pub fragment: Option<String>,
    /// In place of a symbol: the line of a name in the file, from 1
    #[arg(long, value_name = "N", requires = "file")]
    pub line: Option<usize>,
    /// Its column, from 1
    #[arg(long, value_name = "N", requires = "line")]
    pub column: Option<usize>,
    /// Show only results in this file or folder
    #[arg(long)]
    pub path: Option<String>,
    /// The most results to show [default: 100]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// How many results to skip
    #[arg(long, value_name = "N")]
    pub offset: Option<usize>,
    /// For incomingCalls: how many levels of callers to follow [default: 1]
    #[arg(long, value_name = "N")]
    pub depth: Option<usize>,
    /// Return what there is after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Check {
    /// Check only these files and folders
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The commit to compare with [default: HEAD]
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    /// Compare with the commit where HEAD left REV, as a pull request does
    #[arg(long, requires = "since")]
    pub merge_base: bool,
    /// Check every file, and list older errors too
    #[arg(long)]
    pub all: bool,
    /// Return what there is after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The form of the output
    #[arg(long, default_value = "text")]
    pub format: CheckFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Args)]
pub struct Impact {
    /// The commit to compare with [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "symbol")]
    pub since: Option<String>,
    /// In place of the changes: a symbol that is about to change
    #[arg(short, long)]
    pub symbol: Option<String>,
    /// A file that holds it; without it, the project is searched
    #[arg(short, long, requires = "symbol")]
    pub file: Option<String>,
    /// Code around the symbol, to choose among its places in the file
    #[arg(short = 'F', long, allow_hyphen_values = true, requires = "symbol")]
    pub fragment: Option<String>,
    /// List the less likely tests too, and give the command for all
    #[arg(long)]
    pub all: bool,
    /// Return what there is after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PreCommit {
    /// Also fail if not everything could be checked
    #[arg(long)]
    pub strict: bool,
    /// Judge by what there is after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub struct Rename {
    /// A file that holds the symbol; without it, the project is searched
    #[arg(short, long)]
    pub file: Option<String>,
    /// Its name, such as `settle` or `ledger::settle`
    #[arg(short, long)]
    pub symbol: String,
    /// Code around the symbol, to choose among its places in the file
    #[arg(short = 'F', long, allow_hyphen_values = true)]
    pub fragment: Option<String>,
    /// The new name
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub to: String,
    /// Also rewrite the comments and documents that mean it
    #[arg(long)]
    pub mentions: bool,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub struct Move {
    /// A file or a folder
    #[arg(required_unless_present = "symbol", conflicts_with = "symbol")]
    pub from: Option<PathBuf>,
    /// Its whole new path, which must be free; for a file, or a folder that ends in `/`
    #[arg(required_unless_present = "symbol")]
    pub to: Option<PathBuf>,
    /// In place of a path: declarations of one file
    #[arg(short, long, num_args = 1.., requires = "destination")]
    pub symbol: Vec<String>,
    /// A file that holds them; without it, the project is searched
    #[arg(short, long, requires = "symbol")]
    pub file: Option<String>,
    /// Code around a name, to choose among its places in the file
    #[arg(short = 'F', long, allow_hyphen_values = true, requires = "symbol")]
    pub fragment: Option<String>,
    /// The file that they move to, which may be new
    #[arg(long = "to", value_name = "FILE", requires = "symbol")]
    pub destination: Option<PathBuf>,
    /// Also rewrite the comments and documents that mean what moves
    #[arg(long)]
    pub mentions: bool,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Signature {
    /// A file that holds the function; without it, the project is searched
    #[arg(short, long)]
    pub file: Option<String>,
    /// Its name, such as `settle` or `Ledger.settle`
    #[arg(short, long)]
    pub symbol: String,
    /// Code around the name, to choose among its places in the file
    #[arg(short = 'F', long, allow_hyphen_values = true)]
    pub fragment: Option<String>,
    /// A new parameter as the language writes it, such as `log: bool = False` or `int fee`; may be repeated
    #[arg(long, value_name = "PARAMETER", group = "change")]
    pub add: Vec<String>,
    /// What each call gains, such as `log=True` or `0`: one for each --add, in its order
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, requires = "add")]
    pub value: Vec<String>,
    /// A parameter to remove; may be repeated
    #[arg(long, value_name = "NAME", group = "change")]
    pub remove: Vec<String>,
    /// The parameters in their new order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', group = "change")]
    pub order: Vec<String>,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub struct Delete {
    /// A file that holds the declarations; without it, the project is searched
    #[arg(short, long)]
    pub file: Option<String>,
    /// Their names
    #[arg(short, long, num_args = 1.., required = true)]
    pub symbol: Vec<String>,
    /// Code around a name, to choose among its places in the file
    #[arg(short = 'F', long, allow_hyphen_values = true)]
    pub fragment: Option<String>,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub struct Writing {
    /// Write the change; without this, only its diff is shown
    #[arg(long)]
    pub apply: bool,
    /// Write the verified edits of a partial plan, and keep them whatever the check finds
    #[arg(long, requires = "apply")]
    pub force: bool,
    /// Make the change also at a place that the plan lists as unverified; it may be repeated
    #[arg(long, value_name = "PATH:LINE[:COLUMN]")]
    pub edit: Vec<crate::edit::Spot>,
    /// Say that such a place needs nothing more; it may be repeated
    #[arg(long, value_name = "PATH:LINE[:COLUMN]")]
    pub keep: Vec<crate::edit::Spot>,
    /// Do not confirm the write by a check
    #[arg(long, requires = "apply")]
    pub no_check: bool,
    /// The time for the plan and its trial, and for the check after the write [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Locate {
    /// The source file
    #[arg(short, long)]
    pub file: PathBuf,
    /// The name to find
    #[arg(short, long, allow_hyphen_values = true)]
    pub symbol: String,
    /// Code around it; only best effort does without
    #[arg(short = 'F', long, allow_hyphen_values = true, required_unless_present = "best_effort")]
    pub fragment: Option<String>,
    /// Repair the input where possible, and always give one position
    #[arg(short, long)]
    pub best_effort: bool,
    /// The form of the output
    #[arg(short = 'm', long, default_value = "json")]
    pub format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Json,
    Llm,
    Lsp,
}

#[derive(Args)]
pub struct Proxy {
    /// Run the servers in this process, for this client alone
    #[arg(long)]
    pub no_share: bool,
    /// Accepted and ignored: some editors add it to every server's command
    #[arg(long, hide = true)]
    pub stdio: bool,
    /// A preset, such as clangd, typescript or pyright, or a server from your settings
    #[arg(value_name = "PRESET")]
    pub presets: Vec<String>,
    /// A server's command; a further `--` begins the next one
    #[arg(last = true, value_name = "SERVER")]
    pub commands: Vec<String>,
}

#[derive(Args)]
pub struct Search {
    /// Search this folder in place of the configured ones; may be repeated
    #[arg(long = "dir", value_name = "DIR")]
    pub directories: Vec<PathBuf>,
    /// The most results [default: `maxResults`, 50]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Read {
    pub file: String,
    /// Allow this folder in place of the configured ones; may be repeated
    #[arg(long = "dir", value_name = "DIR")]
    pub directories: Vec<PathBuf>,
    /// The first line, from 1
    #[arg(long, value_name = "N")]
    pub offset: Option<u64>,
    /// The most lines [default: 2000]
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| (0.0..=31_536_000.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, from 0 to a year")
}
