//! Parameters in Python, which a call may pass by position or by keyword.

use std::ops::Range;

use async_trait::async_trait;
use tree_sitter::Node;

use super::modules::Python;
use crate::lang::members::preamble;
use crate::lang::tree::{children, field, text_of};
use crate::lang::{FilePosition, Form, Parameter, Resolver, Signatures};
use crate::note::Note;
use crate::syntax::Kind;
use crate::syntax::words::{first_word, last_word};

#[async_trait]
impl Signatures for Python {
    fn function_frame(&self) -> (&'static str, &'static str) {
        ("def f(", "): pass\n")
    }

    fn parameters_in(&self, list: Node<'_>, function: &FilePosition) -> Vec<(Range<usize>, Parameter)> {
        let source = &function.source;
        let has_receiver =
            function.declaration().is_some_and(|own| own.is_member) && !is_decorated(function, "staticmethod");
        let parameter = |(index, node): (usize, Node)| {
            let text = text_of(source, node);
            let form = match text {
                "*" => Form::StartOfKeywords,
                "/" => Form::EndOfPositions,
                _ if text.starts_with("**") => Form::KeywordRest,
                _ if text.starts_with('*') => Form::Rest,
                _ if index == 0 && has_receiver => Form::Receiver,
                _ => Form::Plain,
            };
            let name = Some(first_word(text.trim_start_matches('*'))).filter(|name| !name.is_empty());
            (
                node.byte_range(),
                Parameter {
                    default: field(source, node, "value").map(str::to_owned),
                    ..Parameter::of(name, text, form)
                },
            )
        };
        children(list).into_iter().enumerate().map(parameter).collect()
    }

    /// `Till.ring(till, 1)`
    async fn passes_receiver(
        &self,
        call: &FilePosition,
        method: &FilePosition,
        resolver: &dyn Resolver,
    ) -> Result<bool, Note> {
        let Some(before) = call.before().strip_suffix('.').filter(|before| !last_word(before).is_empty()) else {
            return Ok(false);
        };
        if is_decorated(method, "classmethod") || call.word() != method.word() {
            return Ok(false);
        }
        let meant = resolver.identity(&call.source.at(before.len() - last_word(before).len())).await?.definitions;
        Ok(meant.iter().any(|place| place.declaration().is_some_and(|own| own.kind == Kind::Class)))
    }

    fn readers_of_all_parameters(&self) -> &'static [&'static str] {
        &["locals"]
    }
}

fn is_decorated(function: &FilePosition, decorator: &str) -> bool {
    function.declaration().is_some_and(|own| preamble(&function.source, own).contains(&format!("@{decorator}")))
}
