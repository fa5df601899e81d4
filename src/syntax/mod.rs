//! What a file's text is, without asking a server: code, comment or string; import, declaration or call.
//!
//! A [`FileSyntax`] answers for one text. It parses the text with its language's [`Grammar`] when first asked, and
//! keeps what the grammar's queries capture. Its [`Site`] for a name says whether the parse was clean there, and
//! only then may anything be concluded from it. A language without a grammar has only the [`lexer`].

mod declaration;
mod file;
mod grammar;
pub mod lexer;
mod markup;
mod parse;
mod preprocessor;
mod spans;
#[cfg(test)]
mod tests;
pub mod words;

pub use declaration::{Declaration, Kind};
pub use file::{FileSyntax, Site, dashed};
pub use grammar::Grammar;
pub use lexer::Region;
pub use parse::{DefaultUse, Role};
