//! A note, and what any module's notes are made with.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::note::Code;
use crate::text::one_line;

const MAX_NAMED_FILES: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub code: Code,
    pub message: String,
    pub cause: String,
    pub suggestion: String,
    #[serde(skip)]
    pub weight: Weight,
}

/// What a note does to an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    #[default]
    Remark,
    Doubt,
    /// A doubt that asking again at once may remove.
    Passing,
    Failure,
}

pub fn note(weight: Weight, code: Code, message: impl Into<String>, cause: &str, suggestion: &str) -> Note {
    Note { code, message: message.into(), cause: cause.into(), suggestion: suggestion.into(), weight }
}

impl Note {
    pub fn failure(code: Code, message: String, suggestion: &str) -> Self {
        note(Weight::Failure, code, message, "", suggestion)
    }

    pub fn doubt(code: Code, message: String, suggestion: &str) -> Self {
        note(Weight::Doubt, code, message, "", suggestion)
    }

    pub fn remark(code: Code, message: String, suggestion: &str) -> Self {
        note(Weight::Remark, code, message, "", suggestion)
    }

    pub fn is_doubt(&self) -> bool {
        self.weight > Weight::Remark
    }

    pub fn is_passing(&self) -> bool {
        self.weight == Weight::Passing
    }

    pub fn because(self, cause: String) -> Self {
        Self { cause, ..self }
    }

    pub fn to_line(&self, base: &Path) -> String {
        let text = [&self.message, &self.cause, &self.suggestion].map(String::as_str).join(" ");
        let prefix = format!("{}{}", base.display(), std::path::MAIN_SEPARATOR);
        let text = if base.parent().is_some() { text.replace(&prefix, "") } else { text };
        format!("[{}] {}", self.code, one_line(&text, 800))
    }

    /// Whether more time may remove it.
    pub fn is_about_time(&self) -> bool {
        [Code::TimeLimit, Code::ServerBusy].contains(&self.code)
    }

    /// Whether checking again at once may be free of it.
    pub fn is_about_change(&self) -> bool {
        [Code::FilesChanged, Code::ServerRestarted].contains(&self.code)
    }

    /// Whether it follows from the files alone.
    pub fn is_lasting(&self) -> bool {
        [
            Code::FileNotChecked,
            Code::NoServer,
            Code::NoCommit,
            Code::NotInProject,
            Code::StoppedEarly,
            Code::CheckerMissing,
        ]
        .contains(&self.code)
    }

    /// Whether mending the new errors may remove it.
    pub fn may_follow_from_errors(&self) -> bool {
        [Code::FileNotChecked, Code::NoBaseline].contains(&self.code)
    }

    pub fn not_checked_out(files: &[PathBuf]) -> Self {
        let message = format!("The sparse checkout leaves out {}, which nothing could read.", some_of(files));
        Self::doubt(Code::FileNotChecked, message, "`git sparse-checkout add` brings a folder in.")
    }
}

pub fn some_of(paths: &[PathBuf]) -> String {
    let names: Vec<_> = paths.iter().take(MAX_NAMED_FILES).map(|path| path.to_string_lossy()).collect();
    match paths.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// With a capital, and a stop at the end. A first word with punctuation or a program's name is left alone.
pub fn sentence(text: &str) -> String {
    let stop = if text.ends_with(['.', '?', '\n']) { "" } else { "." };
    match text.strip_prefix("the ") {
        Some(rest) => format!("The {rest}{stop}"),
        None => format!("{text}{stop}"),
    }
}
