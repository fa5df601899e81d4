//! A function's parameters, and the arguments of its calls.

use std::ops::Range;

use async_trait::async_trait;
use tree_sitter::Node;

use crate::lang::lists::List;
use crate::lang::{FilePosition, Resolver, Source};
use crate::note::Note;

#[derive(Debug, Clone, Default)]
pub struct Parameter {
    /// `None` for a pattern, and in a prototype that gives only the type.
    pub name: Option<String>,
    /// All of it, with a type that it shares with its neighbour.
    pub text: String,
    pub type_text: Option<String>,
    /// It is empty for one that may be left out, and says no more.
    pub default: Option<String>,
    pub form: Form,
    /// It declares a field too.
    pub is_a_field: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Plain,
    /// The value before the dot.
    Receiver,
    /// It takes the further arguments. Those after it are passed by keyword.
    Rest,
    KeywordRest,
    /// Those before it are passed only by position.
    EndOfPositions,
    /// Those after it are passed only by keyword.
    StartOfKeywords,
}

/// The parameters of one declaration, one for each item of the list.
pub struct Parameters {
    pub list: List,
    pub all: Vec<Parameter>,
    /// A single parameter may be written without.
    pub has_brackets: bool,
}

#[async_trait]
pub trait Signatures: Sync {
    /// What stands before and after a list of parameters, to make a file with a function `f`.
    fn function_frame(&self) -> (&'static str, &'static str) {
        ("", "")
    }

    /// The same around the arguments of a call, with their brackets.
    fn call_frame(&self) -> (&'static str, &'static str) {
        ("f", "")
    }

    /// The items of a node of parameters, with what each is.
    fn parameters_in(&self, _list: Node<'_>, _function: &FilePosition) -> Vec<(Range<usize>, Parameter)> {
        Vec::new()
    }

    /// How a declaration writes a new parameter. `family` are all the declarations that get it.
    fn new_parameter(
        &self,
        new: &Parameter,
        _function: &FilePosition,
        _own: &[Parameter],
        _family: &[FilePosition],
    ) -> String {
        new.text.clone()
    }

    /// How a parameter that was `written` so reads before `next`.
    fn old_parameter(&self, _: &Parameter, written: String, _next: Option<&Parameter>) -> String {
        written
    }

    /// What stands between the brackets of a function without parameters.
    fn no_parameters(&self, _: &Source) -> &'static str {
        ""
    }

    /// The argument that means the same as leaving one out.
    fn filler(&self, skipped: &Parameter) -> Option<String> {
        let default = skipped.default.as_deref()?;
        let is_a_word = ["true", "false", "True", "False", "None", "nullptr", "NULL", "{}"].contains(&default);
        (is_a_word || default.starts_with(['"', '\'']) || default.parse::<f64>().is_ok()).then(|| default.to_owned())
    }

    /// Whether a call of a method gives the receiver as its first argument.
    async fn passes_receiver(
        &self,
        _call: &FilePosition,
        _method: &FilePosition,
        _: &dyn Resolver,
    ) -> Result<bool, Note> {
        Ok(false)
    }

    /// The words by which a body can read its parameters without naming them.
    fn readers_of_all_parameters(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a use that is no call needs no edit, as a type that is derived from the function's does not.
    fn follows_by_itself(&self, _reference: &FilePosition) -> bool {
        false
    }

    /// Whether a call ends the life of the variable that it passes for this, as of a lock's guard.
    fn may_release(&self, _: &Parameter) -> bool {
        false
    }

    /// Whether nothing but running the file shows that a name in it is not declared.
    fn lets_unknown_names_pass(&self) -> bool {
        false
    }
}

impl Parameter {
    pub fn of(name: Option<&str>, text: &str, form: Form) -> Self {
        Self { name: name.map(str::to_owned), text: text.to_owned(), form, ..Self::default() }
    }
}
