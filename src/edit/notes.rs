//! Every reason for which a change is refused or doubted.

use std::fmt::Display;
use std::path::Path;

use crate::check::Finding;
use crate::lang::FilePosition;
use crate::note::{Code, Note};
use crate::text::{clip, count};

const PLAN_AGAIN: &str = "Ask again.";
pub const PART_STAYS: &str = "Part of the change was written before that, and is still there.";

pub fn server_objects(server: &str, why: &str) -> Note {
    let message =
        format!("{server} finds a conflict: {}", clip(&why.split_whitespace().collect::<Vec<_>>().join(" "), 500));
    Note::failure(Code::NameCollision, message, "Choose another name.")
}

pub fn in_dependency(name: &str, place: &FilePosition) -> Note {
    let message = format!("`{name}` is declared in a dependency, or overrides what one declares: {place:?}.");
    Note::failure(Code::DeclaredInDependency, message, "Only the project's own names can change.")
}

pub fn wrong_count(most: usize) -> Note {
    Note::failure(Code::InputTooLarge, format!("One change takes from 1 to {most} symbols."), "Make several.")
}

pub fn of_two_languages(one: &str, other: &str) -> Note {
    Note::failure(
        Code::UnsupportedOperation,
        format!("`{one}` and `{other}` are of two languages."),
        "Make a change for each.",
    )
}

pub fn only_renamed(name: &str) -> Note {
    let message = format!("`{name}` is in a language whose symbols Sextant can only rename.");
    Note::failure(Code::UnsupportedOperation, message, "findReferences lists the places to edit.")
}

pub fn no_declaration(name: &str) -> Note {
    let message = format!("No file of the project has a declaration of `{name}` that Sextant can read.");
    Note::failure(Code::Unresolved, message, "A macro or a generator may make it. Change its source.")
}

pub fn in_use(places: usize) -> Note {
    Note::failure(
        Code::InUse,
        format!("It is in use, at {}.", count(places, "place")),
        "Remove those uses, or delete their declarations with it.",
    )
}

pub fn used_implicitly(declared: &FilePosition, why: &str) -> Note {
    Note::failure(Code::InUse, format!("`{}` is in use: {why}.", declared.word()), "If it is not, remove it by hand.")
}

pub fn is_a_parameter(name: &str) -> Note {
    Note::failure(
        Code::NotSeparable,
        format!("`{name}` is a parameter."),
        "`signature` removes one, with its arguments.",
    )
}

pub fn is_a_file(name: &str) -> Note {
    Note::failure(Code::NotSeparable, format!("`{name}` is a file of its own."), "Remove that by hand.")
}

pub fn no_function(name: &str) -> Note {
    let message = format!("`{name}` is not a function whose parameters Sextant can read.");
    Note::failure(Code::InvalidParameter, message, "Name a function, a method or a constructor.")
}

pub fn invalid_parameter(text: &str, why: &str) -> Note {
    Note::failure(Code::InvalidParameter, format!("`{}` {why}.", clip(text, 100)), "")
}

pub fn same_parameters() -> Note {
    Note::failure(
        Code::InvalidParameter,
        "The parameters would stay as they are.".to_owned(),
        "Add, remove or reorder one.",
    )
}

pub fn parameter_in_use(name: &str, place: &FilePosition) -> Note {
    let message = format!("The body still uses `{name}`, at {place:?}: {}", clip(&place.line_text(), 120));
    Note::failure(Code::InUse, message, "Take that use out first.")
}

pub fn would_rewrite(mentions: usize) -> Note {
    let message =
        format!("{} in comments and documents would be rewritten with `--mentions`.", count(mentions, "mention"));
    Note::remark(Code::Mentions, message, "In the tool, that is `mentions`.")
}

pub fn outside(path: &Path) -> Note {
    let message = format!("The change would write {}, which is not one of the project's own files.", path.display());
    Note::failure(Code::OutsideProject, message, "Links count as the place that they lead to.")
}

pub fn external(path: &Path) -> Note {
    let message = format!("The change would write {}, and external directories are read-only.", path.display());
    let suggestion = "The user can allow it with `external = true` under [edit] in their own config.toml.";
    Note::failure(Code::OutsideProject, message, suggestion)
}

pub fn unsaved(path: &Path) -> Note {
    let message = format!("An editor holds unsaved text of {}.", path.display());
    Note::failure(Code::UnsavedChanges, message, "Save it or undo it there, and ask again.")
}

pub fn inexact(path: &Path) -> Note {
    let message = format!("{} is not UTF-8, and its bytes for the new text cannot be told.", path.display());
    Note::failure(Code::NotUtf8, message, "Choose a name in ASCII, or convert the file.")
}

pub fn changed(path: &Path) -> Note {
    Note::failure(Code::FilesChanged, format!("{} changed since the plan was made.", path.display()), PLAN_AGAIN)
}

pub fn approved_another() -> Note {
    Note::failure(Code::FilesChanged, "Files changed since the plan was approved.".to_owned(), PLAN_AGAIN)
}

pub fn cannot_write(path: &Path, why: impl Display) -> Note {
    Note::failure(
        Code::WriteFailed,
        format!("{} cannot be written: {why}.", path.display()),
        "Mend that, and ask again.",
    )
}

pub fn not_found(path: &Path) -> Note {
    Note::failure(Code::FileNotFound, format!("{} does not exist.", path.display()), "Name a file or a folder.")
}

pub fn not_mended(places: usize, is_a_rename: bool) -> Note {
    let message = format!("{} may need an edit.", count(places, "place"));
    Note::doubt(
        Code::Unverified,
        message,
        match is_a_rename {
            true => "Ask again with each as PATH:LINE in `edit` (rename it) or `keep` (leave it).",
            false => "Ask again with each as PATH:LINE in `keep`, and mend those yourself.",
        },
    )
}

pub fn dangling(link: &Path, all: usize) -> Note {
    let message = format!("{} would lead nowhere, such as {}.", count(all, "symbolic link"), link.display());
    Note::doubt(Code::Unverified, message, "Force the move, and make the links again.")
}

pub fn would_break(error: &Finding) -> Note {
    let Finding { path, line, column, message, .. } = error;
    let message =
        format!("After the change there is an error at {}:{line}:{column}: {}", path.display(), clip(message, 300));
    Note::doubt(Code::WouldBreak, message, "Force the change, and mend that.")
}

/// `why` is a doubt of the trial's check.
pub fn not_tried(why: Note) -> Note {
    if why.is_about_time() || why.is_about_change() {
        return Note { message: format!("The change could not be tried. {}", why.message), ..why };
    }
    let cause = [why.message, why.cause].join(" ").trim_end().to_owned();
    Note::doubt(Code::NotTried, "The change could not be tried.".to_owned(), &why.suggestion).because(cause)
}

pub fn undone(errors: usize) -> Note {
    let message = format!("The change brought {}, so it was undone.", count(errors, "new error"));
    Note::failure(Code::WouldBreak, message, "Force it to keep it, and mend those.")
}

pub fn not_undone(errors: usize) -> Note {
    let message = format!("The change brought {}, and could not be undone.", count(errors, "new error"));
    Note::failure(Code::WouldBreak, message, "Mend those, or take the change back.")
}

pub fn not_confirmed() -> Note {
    Note::remark(Code::NotChecked, "The change is written, and its check did not finish.".to_owned(), "Run a check.")
}

pub fn decided(places: usize) -> Note {
    Note::remark(Code::Decided, format!("The plan rests on your decision about {}.", count(places, "place")), "")
}

pub fn no_doubt_at(path: &Path, line: u32) -> Note {
    let message = format!("There is no doubt to decide at {}:{line}.", path.display());
    Note::failure(Code::NoMatches, message, "Name only places that the plan lists as unverified.")
}

pub fn cannot_edit(place: &FilePosition) -> Note {
    let message = format!("There is no name to replace at {place:?}.");
    Note::failure(Code::NoMatches, message, "Keep that place, and mend it yourself.")
}

pub fn not_whole() -> Note {
    let message = "The plan is not complete, so nothing was written.".to_owned();
    Note::remark(Code::NotApplied, message, "`--force`, or `force` in the tool, writes the verified edits.")
}

pub fn more_mentions(left_out: usize) -> Note {
    Note::remark(Code::MoreMentions, format!("{} not listed.", count(left_out, "further mention")), "Use grep.")
}

pub fn recovered(what: &str, mend: &str) -> Note {
    Note::remark(Code::Recovered, what.to_owned(), mend)
}

pub fn partly_written(what: &str, mend: &str) -> Note {
    Note::remark(Code::PartlyWritten, what.to_owned(), mend)
}

pub fn displaced(what: &str, mend: &str) -> Note {
    Note::remark(Code::EditDisplaced, what.to_owned(), mend)
}

pub fn edited_since(files: &[String]) -> Note {
    let message = format!("Another program has changed this since it was written: {}.", clip(&files.join(", "), 500));
    Note::remark(Code::EditedSince, message, "See that the change is still there.")
}

pub fn undelivered(why: &str) -> Note {
    crate::note::Fault::Internal(why.to_owned()).into()
}
