//! Every note that an answer can carry, and what it does to the status.

use std::path::Path;

use super::Operation;
use crate::backend::{Doubt, Inferred};
use crate::lang::FilePosition;
use crate::locate::Problem;
use crate::note::Weight::{Doubt as Partial, Failure, Passing, Remark};
use crate::note::{ASK_AGAIN, Code, Note, Weight, note, sentence};
use crate::text::{clip, count};

impl From<Doubt> for Note {
    fn from(doubt: Doubt) -> Self {
        let weight = if doubt.is_passing() { Passing } else { Partial };
        let note =
            |code, message: String, cause, suggestion: &str| note(weight, code, sentence(&message), cause, suggestion);
        match doubt {
            Doubt::NeverReady(server) => note(
                Code::ProjectNotLoaded,
                format!("{server} was given no file of the project"),
                "Results may be missing.",
                "Give `filePath`.",
            ),
            Doubt::NoSignOfReadiness { server, has_rule } => {
                let message = format!("{server} has given no sign that it has loaded the project");
                let mend = format!("Say how it shows that: `ready` under [servers.{server}] in Sextant's config.toml.");
                let mend = if has_rule { "Run `sextant doctor` to check the set-up." } else { &mend };
                note(Code::ReadinessUnknown, message, "It may have answered before it was ready.", mend)
            }
            Doubt::Busy { server, work } => {
                let message = format!("{server} was still working at the time limit: {work}");
                note(Code::ServerBusy, message, "It answered from what it had read so far.", ASK_AGAIN)
            }
            Doubt::Restarted(server) => {
                let message = format!("{server} kept restarting during this question");
                note(Code::ServerRestarted, message, "A new process may have answered before it was ready.", ASK_AGAIN)
            }
            Doubt::FileChanged(path) => note(
                Code::FilesChanged,
                format!("{} changed during this question", path.display()),
                "Its lines may have moved.",
                "Ask again.",
            ),
            Doubt::ChangesUnread { server, files } => {
                let message =
                    format!("{server} was told of {} that it may not have read", count(files, "changed file"));
                note(Code::FilesChanged, message, "Too many changed at once.", ASK_AGAIN)
            }
            Doubt::NotLoaded { server, why } => {
                let message = format!("{server} could not load the project: {}", clip(why.trim(), 600));
                note(Code::ProjectNotLoaded, message, "Results may be missing.", "Mend what it names, and ask again.")
            }
            Doubt::NoDatabase { file, source, mend } => {
                let message = format!("No {file} was found for {}", source.display());
                note(
                    Code::NoCompilationDatabase,
                    message,
                    "The server has no index, and guesses the compiler's flags.",
                    &sentence(&mend),
                )
            }
            Doubt::BrokenDatabase(problem) => {
                let code = Code::named(&problem.code).unwrap_or(Code::BrokenCompilationDatabase);
                note(code, problem.message.clone(), "The server has no index.", &problem.mend)
            }
            Doubt::NoProject(inferred) => Self { weight, ..inferred.into() },
            Doubt::NotSearched(why) => note(
                Code::NotSearched,
                why,
                "Their text was not checked.",
                "Make the files readable, or search them with grep.",
            ),
            Doubt::NotCheckedOut(files) => Self::not_checked_out(&files),
            Doubt::Unconfirmed(fault) => Self { weight, ..fault.into() },
        }
    }
}

impl From<Inferred> for Note {
    fn from(Inferred { path, mend }: Inferred) -> Self {
        let message = format!("No project lists {}.", path.display());
        note(Remark, Code::NotInProject, message, "The server reads it with inferred settings.", &sentence(&mend))
    }
}

impl Note {
    pub(in crate::query) fn is_time_limit(&self) -> bool {
        self.code == Code::TimeLimit
    }

    pub(super) fn is_about_set_up(&self) -> bool {
        [Code::NotInProject, Code::NoCompilationDatabase, Code::FilesChanged, Code::TimeLimit, Code::ServerBusy]
            .contains(&self.code)
    }

    /// For the failure of one part of a question whose other parts were answered.
    pub(in crate::query) fn as_doubt(&self) -> Self {
        Self { weight: if self.weight == Failure { Partial } else { self.weight }, ..self.clone() }
    }

    /// Whether it says only that a fragment was not needed, which is not worth a reader's time.
    pub fn is_idle(&self) -> bool {
        [Code::FragmentFallback, Code::MultipleMatches].contains(&self.code) && self.suggestion.is_empty()
    }

    pub(in crate::query) fn abridge(&mut self, message: String) {
        (self.message, self.cause, self.suggestion) = (message, String::new(), String::new());
    }

    pub(in crate::query) fn of_locator(problem: &Problem, weight: Weight) -> Self {
        let code = Code::named(problem.code.as_str()).unwrap_or(Code::NoMatches);
        note(weight, code, &problem.message, &problem.cause, &problem.suggestion)
    }

    pub(in crate::query) fn missing_file(operation: Operation) -> Self {
        let message = format!("{} needs a file.", operation.name());
        note(Failure, Code::FileNotFound, message, "No `filePath` was given.", "Give `filePath`.")
    }

    pub(in crate::query) fn missing_symbol(operation: Operation) -> Self {
        let message = format!("{} needs a symbol.", operation.name());
        note(Failure, Code::EmptySymbol, message, "No `symbol` was given.", "Give the name as `symbol`.")
    }

    pub(in crate::query) fn invalid_symbol(symbol: &str) -> Self {
        let message = format!("`{}` is not a name.", clip(symbol, 80));
        note(
            Failure,
            Code::InvalidSymbol,
            message,
            "A symbol is one name.",
            "Give one, such as `settle` or `ledger::settle`.",
        )
    }

    pub(in crate::query) fn outside(path: &Path) -> Self {
        let message = format!("{} is outside the project and its external directories.", path.display());
        note(Failure, Code::OutsideProject, message, "Only those are read.", "List its folder in `directories`.")
    }

    pub(in crate::query) fn no_server(subject: &str) -> Self {
        let suggestion = "Use grep, or add a server under [servers.NAME] in Sextant's config.toml.";
        let message = format!("No language server is set up for {subject}.");
        note(Failure, Code::NoServer, message, "No enabled preset covers this type of file.", suggestion)
    }

    pub fn secret(path: &Path) -> Self {
        let message =
            format!("Files such as {} hold credentials, and Sextant never returns or moves them.", path.display());
        note(Failure, Code::OutsideProject, message, "", "")
    }

    pub(in crate::query) fn unverified(name: &str, total: usize, shown: usize, causes: &[String]) -> Self {
        let listed = if shown < total { format!(" The first {shown} are listed.") } else { String::new() };
        let message = format!("{} of `{name}` could not be settled.{listed}", count(total, "text hit"));
        let cause = if causes.is_empty() { String::new() } else { format!("Why: {}.", causes.join("; ")) };
        note(Partial, Code::Unverified, message, &cause, "Read the lines under `unverified`.")
    }

    pub(in crate::query) fn unchecked(server: &str, path: &Path, why: &str) -> Self {
        let message = sentence(&format!("{server} does not check all of {}: {why}", path.display()));
        note(Partial, Code::FileNotChecked, message, "It may have errors that are not listed.", "")
    }

    pub(in crate::query) fn empty_outline(server: &str, path: &Path) -> Self {
        let message = format!("{server} lists no symbol in {}, which declares some.", path.display());
        note(
            Partial,
            Code::FileNotChecked,
            message,
            "A build condition or the project's settings may leave them out.",
            "Read the file.",
        )
    }

    pub(in crate::query) fn not_followed(folder: &Path) -> Self {
        let message = format!("The ignored folder {} is too large to watch.", folder.display());
        note(Remark, Code::NotFollowed, message, "", "If code is generated there, run `sextant stop` after that.")
    }

    pub(in crate::query) fn not_utf8(path: &Path) -> Self {
        let message = format!("{} is not UTF-8.", path.display());
        note(Remark, Code::NotUtf8, message, "Its lines are shown decoded, with U+FFFD for each stray byte.", "")
    }

    pub(in crate::query) fn named_in_strings(name: &str, places: &[FilePosition], base: Option<&str>) -> Self {
        let show = |it: &FilePosition| {
            let path = base.and_then(|base| it.path().strip_prefix(base).ok()).unwrap_or(it.path());
            format!("{}:{}", path.display(), it.place().line)
        };
        let more = if places.len() > 3 { format!(" and {} more", places.len() - 3) } else { String::new() };
        let shown = places.iter().take(3).map(show).collect::<Vec<_>>().join(", ");
        note(
            Remark,
            Code::NamedInStrings,
            format!("`{name}` is also named by a dotted path in text: {shown}{more}."),
            "",
            "",
        )
    }

    pub(in crate::query) fn calls_values(calls: usize) -> Self {
        let message =
            format!("It also makes {} through a parameter, a local variable or a field.", count(calls, "call"));
        note(Remark, Code::OtherUses, message, "", "")
    }

    pub(in crate::query) fn abridged(name: &str, lines: (u32, u32), is_outline: bool) -> Self {
        let (shown, rest) =
            if is_outline { ("its outline", "Ask for its members, or read") } else { ("its beginning", "Read") };
        let message = format!("`{name}` is too long to print, so this is {shown}.");
        note(Remark, Code::Abridged, message, "", &format!("{rest} lines {} to {}.", lines.0, lines.1))
    }

    pub(in crate::query) fn too_many_callers(most: usize) -> Self {
        let message = format!("Only the first {most} callers were followed further.");
        Self::doubt(Code::NotFollowed, message, "Ask with a smaller depth, or about one of the callers.")
    }

    pub(in crate::query) fn too_many_symbols(limit: usize) -> Self {
        note(
            Partial,
            Code::NotChecked,
            format!("Only the first {limit} names were read."),
            "",
            "Ask for the rest apart.",
        )
    }

    pub(in crate::query) fn no_name_at(path: &Path, (line, column): (usize, usize)) -> Self {
        let message = format!("There is no name at line {line}, column {column} of {}.", path.display());
        note(Failure, Code::NoMatches, message, "Lines and columns count from 1.", "Give the name as `symbol` instead.")
    }

    pub(in crate::query) fn not_checked(name: &str, hits: usize, files: usize) -> Self {
        let message = format!("{} of `{name}` in {} were not checked.", count(hits, "text hit"), count(files, "file"));
        note(Partial, Code::NotChecked, message, "The name is too common for the time limit.", ASK_AGAIN)
    }

    pub(in crate::query) fn unresolved(server: &str, name: &str) -> Self {
        let cause = "It is in inactive or generic code, is untyped, comes from an import that does not resolve, \
                     or is no symbol.";
        let suggestion = "Check the file's diagnostics, or ask with `symbol` alone.";
        note(Partial, Code::Unresolved, format!("{server} cannot tell what `{name}` means here."), cause, suggestion)
    }

    pub(in crate::query) fn derived(server: &str, what: &str, from: &str) -> Self {
        let message = format!("These calls are derived from {from}.");
        note(Remark, Code::Derived, message, &format!("{server} has no {what}."), "")
    }

    pub(in crate::query) fn other_uses(name: &str, uses: usize) -> Self {
        let message = format!("`{name}` is also used as a value, without being called, in {}.", count(uses, "place"));
        note(Remark, Code::OtherUses, message, "It may be called through such a value.", "findReferences lists them.")
    }

    pub(in crate::query) fn called_implicitly(name: &str) -> Self {
        let message = format!("The language or its library may also call `{name}`, without spelling the name.");
        note(Remark, Code::OtherUses, message, "Such calls are not listed.", "")
    }

    pub(in crate::query) fn no_body(name: &str) -> Self {
        let message = format!("`{name}` has no body to read calls from.");
        note(Partial, Code::NoBody, message, "It is not a function, or is only declared.", "Try goToImplementation.")
    }

    pub(in crate::query) fn ambiguous(symbol: &str, total: usize, shown: usize) -> Self {
        let listed = if shown < total { format!(" The first {shown} are listed.") } else { String::new() };
        let message = format!("`{symbol}` could mean {total} symbols.{listed}");
        let suggestion = "Ask again with the `filePath` and `fragment` of one candidate.";
        note(Failure, Code::AmbiguousSymbol, message, "No file was given to choose between them.", suggestion)
    }

    pub(in crate::query) fn no_such_symbol(symbol: &str, nearest: &[String]) -> Self {
        let suggestion = match nearest {
            [] => "Try workspaceSymbol with a part of the name.".to_owned(),
            names => format!("Did you mean `{}`?", names.join("`, `")),
        };
        let message = format!("No symbol `{}` is in the project's code.", clip(symbol, 80));
        note(
            Failure,
            Code::NoMatches,
            message,
            "The name may be misspelt, or be in a folder that is not searched.",
            &suggestion,
        )
    }
}
