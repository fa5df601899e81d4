//! Parameters in JavaScript and TypeScript.

use std::ops::Range;

use tree_sitter::Node;

use super::dialect::EcmaScript;
use crate::lang::tree::{children, field, text_of};
use crate::lang::{FilePosition, Form, Parameter, Signatures};
use crate::syntax::words::is_name;

impl Signatures for EcmaScript {
    fn function_frame(&self) -> (&'static str, &'static str) {
        ("function f(", ") {}\n")
    }

    fn parameters_in(&self, list: Node<'_>, function: &FilePosition) -> Vec<(Range<usize>, Parameter)> {
        let source = &function.source;
        let parameter = |node: Node| {
            let text = text_of(source, node);
            let pattern = ["pattern", "left"].iter().find_map(|name| field(source, node, name)).unwrap_or(text);
            let form = match pattern {
                "this" => Form::Receiver,
                _ if pattern.starts_with("...") => Form::Rest,
                _ => Form::Plain,
            };
            let default = ["value", "right"].iter().find_map(|name| field(source, node, name));
            let parameter = Parameter {
                default: default.or((node.kind() == "optional_parameter").then_some("")).map(str::to_owned),
                type_text: field(source, node, "type")
                    .map(|annotation| annotation.trim_start_matches([':', ' ']).to_owned()),
                is_a_field: node
                    .children(&mut node.walk())
                    .any(|child| ["accessibility_modifier", "readonly"].contains(&child.kind())),
                ..Parameter::of(Some(pattern.trim_start_matches('.')).filter(|name| is_name(name)), text, form)
            };
            (node.byte_range(), parameter)
        };
        children(list).into_iter().map(parameter).collect()
    }

    /// A signature without a body takes no default value, and JavaScript no type.
    fn new_parameter(&self, new: &Parameter, function: &FilePosition, _: &[Parameter], _: &[FilePosition]) -> String {
        let (Some(name), default) = (&new.name, new.default.as_deref()) else { return new.text.clone() };
        let has_body = function.declaration().is_some_and(|own| own.has_body && own.kind.is_function());
        match default {
            _ if !self.is_typed && new.type_text.is_some() => format!(
                "{name}{}",
                default.filter(|it| !it.is_empty()).map(|it| format!(" = {it}")).unwrap_or_default()
            ),
            Some(default) if !has_body && !default.is_empty() => {
                format!("{name}?: {}", new.type_text.as_deref().unwrap_or(type_of(default)))
            }
            _ => new.text.clone(),
        }
    }

    fn filler(&self, _: &Parameter) -> Option<String> {
        Some("undefined".to_owned())
    }

    fn readers_of_all_parameters(&self) -> &'static [&'static str] {
        &["arguments"]
    }

    fn follows_by_itself(&self, reference: &FilePosition) -> bool {
        let (line, name) = (reference.line_text(), reference.word());
        (super::locating::is_in_a_type(reference) && !line.contains("Parameters<"))
            || line.starts_with(&format!("this.{name} = this.{name}.bind(this)"))
    }

    fn lets_unknown_names_pass(&self) -> bool {
        !self.is_typed
    }
}

fn type_of(literal: &str) -> &'static str {
    match literal {
        "true" | "false" => "boolean",
        _ if literal.starts_with(['"', '\'', '`']) => "string",
        _ if literal.parse::<f64>().is_ok() => "number",
        _ => "unknown",
    }
}
