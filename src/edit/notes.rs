//! Every reason for which a change is refused or doubted.

use std::fmt::Display;
use std::path::Path;

use crate::backend::FilePosition;
use crate::query::Note;
use crate::text::{clip, count};

const PLAN_AGAIN: &str = "Ask again.";
pub const PART_STAYS: &str = "Part of the change was written before that, and is still there.";

pub fn invalid_name(name: &str, why: &str) -> Note {
    Note::failure("INVALID_NAME", format!("`{}` {why}.", clip(name, 100)), "Choose another name.")
}

pub fn collision(name: &str, how: &str, place: &FilePosition) -> Note {
    let message = format!("`{name}` {how} at {place:?}: {}", clip(&place.line_text(), 120));
    Note::failure("NAME_COLLISION", message, "Choose another name.")
}

pub fn server_objects(server: &str, why: &str) -> Note {
    let message =
        format!("{server} finds a conflict: {}", clip(&why.split_whitespace().collect::<Vec<_>>().join(" "), 500));
    Note::failure("NAME_COLLISION", message, "Choose another name.")
}

pub fn not_renameable(name: &str, why: &str, suggestion: &str) -> Note {
    Note::failure("NOT_RENAMEABLE", format!("`{name}` {why}."), suggestion)
}

pub fn in_dependency(name: &str, place: &FilePosition) -> Note {
    let message = format!("`{name}` is declared in a dependency, or overrides what one declares: {place:?}.");
    Note::failure("DECLARED_IN_DEPENDENCY", message, "Only the project's own names can change.")
}

pub fn outside(path: &Path) -> Note {
    let message = format!("The change would write {}, which is not one of the project's own files.", path.display());
    Note::failure("OUTSIDE_PROJECT", message, "Links count as the place that they lead to.")
}

pub fn external(path: &Path) -> Note {
    let message = format!("The change would write {}, and external directories are read-only.", path.display());
    let suggestion = "The user can allow it with `external = true` under [edit] in their own config.toml.";
    Note::failure("OUTSIDE_PROJECT", message, suggestion)
}

pub fn unsaved(path: &Path) -> Note {
    let message = format!("An editor holds unsaved text of {}.", path.display());
    Note::failure("UNSAVED_CHANGES", message, "Save it or undo it there, and ask again.")
}

pub fn inexact(path: &Path) -> Note {
    let message = format!("{} is not UTF-8, and its bytes for the new text cannot be told.", path.display());
    Note::failure("NOT_UTF8", message, "Choose a name in ASCII, or convert the file.")
}

pub fn changed(path: &Path) -> Note {
    Note::failure("FILES_CHANGED", format!("{} changed since the plan was made.", path.display()), PLAN_AGAIN)
}

pub fn approved_another() -> Note {
    Note::failure("FILES_CHANGED", "Files changed since the plan was approved.".to_owned(), PLAN_AGAIN)
}

pub fn cannot_write(path: &Path, why: impl Display) -> Note {
    Note::failure("WRITE_FAILED", format!("{} cannot be written: {why}.", path.display()), "Mend that, and ask again.")
}

pub fn exists(path: &Path) -> Note {
    Note::failure(
        "DESTINATION_EXISTS",
        format!("{} exists.", path.display()),
        "Give the whole new path, which must be free.",
    )
}

pub fn not_found(path: &Path) -> Note {
    Note::failure("FILE_NOT_FOUND", format!("{} does not exist.", path.display()), "Name a file or a folder.")
}

pub fn not_movable(path: &Path, why: &str) -> Note {
    Note::failure("NOT_MOVABLE", format!("{} cannot be moved there: {why}.", path.display()), "")
}

pub fn not_mended(places: usize) -> Note {
    let message = format!("{} may need an edit that Sextant cannot make.", count(places, "place"));
    Note::doubt("UNVERIFIED", message, "Those are for you to mend; forcing the change writes the rest.")
}

pub fn dangling(link: &Path, all: usize) -> Note {
    let message = format!("{} would lead nowhere, such as {}.", count(all, "symbolic link"), link.display());
    Note::doubt("UNVERIFIED", message, "Force the move, and make the links again.")
}

pub fn would_break(place: &FilePosition, message: &str) -> Note {
    let message = format!("With the new name there is an error at {place:?}: {}", clip(message, 300));
    Note::doubt("WOULD_BREAK", message, "Something fits the old name by its shape alone. Force the change and mend it.")
}

pub fn not_whole() -> Note {
    let message = "The plan is not complete, so nothing was written.".to_owned();
    Note::remark("NOT_APPLIED", message, "`--force`, or `force` in the tool, writes the verified edits.")
}

pub fn regenerate(path: &Path) -> Note {
    Note::remark("GENERATED_FILE", format!("{} lists the old path.", path.display()), "Generate it again.")
}

pub fn more_mentions(left_out: usize) -> Note {
    Note::remark("MORE_MENTIONS", format!("{} not listed.", count(left_out, "further mention")), "Use grep.")
}

pub fn recovered(what: &str, mend: &str) -> Note {
    Note::remark("RECOVERED", what.to_owned(), mend)
}

pub fn partly_written(what: &str, mend: &str) -> Note {
    Note::remark("PARTLY_WRITTEN", what.to_owned(), mend)
}

pub fn displaced(what: &str, mend: &str) -> Note {
    Note::remark("EDIT_DISPLACED", what.to_owned(), mend)
}

pub fn edited_since(files: &[String]) -> Note {
    let message = format!("Another program has changed this since it was written: {}.", clip(&files.join(", "), 500));
    Note::remark("EDITED_SINCE", message, "See that the change is still there.")
}

pub fn undelivered(why: &str) -> Note {
    crate::backend::Fault::Internal(why.to_owned()).into()
}
