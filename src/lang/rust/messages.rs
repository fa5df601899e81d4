//! A diagnostic as rustc prints it in JSON.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Message {
    pub message: String,
    pub level: String,
    pub code: Option<Code>,
    pub spans: Vec<Span>,
}

#[derive(Deserialize)]
pub struct Code {
    pub code: String,
}

/// It counts from 1, and columns in characters.
#[derive(Deserialize)]
pub struct Span {
    pub file_name: PathBuf,
    pub line_start: u32,
    pub column_start: u32,
    pub is_primary: bool,
    pub label: Option<String>,
    pub expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
pub struct Expansion {
    pub span: Span,
}
