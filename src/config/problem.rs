//! Something wrong with the user's set-up.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What is wrong and how to mend it. Everything that it does not name keeps working.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Problem {
    pub code: String,
    pub message: String,
    pub mend: String,
    pub is_error: bool,
}

impl Problem {
    pub fn error(code: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), mend: mend.into(), is_error: true }
    }

    pub fn warning(code: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(code, message, mend) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.message, self.mend)
    }
}

impl std::error::Error for Problem {}
