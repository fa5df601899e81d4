//! Parameters in C and C++, where a prototype need not name them and only one declaration has their defaults.

use std::ops::Range;

use tree_sitter::Node;

use super::units::C;
use crate::lang::tree::{field, text_of};
use crate::lang::{FilePosition, Form, Parameter, Signatures, Source};

impl Signatures for C {
    fn function_frame(&self) -> (&'static str, &'static str) {
        ("void f(", ");\n")
    }

    fn call_frame(&self) -> (&'static str, &'static str) {
        ("void g(void) { x = f", "; }\n")
    }

    fn parameters_in(&self, list: Node<'_>, function: &FilePosition) -> Vec<(Range<usize>, Parameter)> {
        let source = &function.source;
        let is_one = |node: &Node| {
            (node.is_named() && !node.is_extra() && text_of(source, *node) != "void") || node.kind() == "..."
        };
        let parameter = |node: Node| {
            let is_its_own = |own: &&crate::syntax::Declaration| own.span == node.byte_range();
            let name = source.syntax.around(node.start_byte()).find(is_its_own).map(|own| source.syntax.name(own));
            let form = if text_of(source, node) == "..." || node.kind().starts_with("variadic") {
                Form::Rest
            } else {
                Form::Plain
            };
            let default = field(source, node, "default_value").map(str::to_owned);
            (node.byte_range(), Parameter { default, ..Parameter::of(name, text_of(source, node), form) })
        };
        list.children(&mut list.walk()).filter(is_one).map(parameter).collect()
    }

    fn new_parameter(
        &self,
        new: &Parameter,
        function: &FilePosition,
        _: &[Parameter],
        family: &[FilePosition],
    ) -> String {
        let path = |place: &FilePosition| place.declaration().map(|own| place.syntax().path_to(own).join("::"));
        let is_a_prototype = |place: &FilePosition| place.declaration().is_some_and(|own| !own.has_body);
        let first = family
            .iter()
            .filter(|other| path(other) == path(function) && is_a_prototype(other))
            .min_by_key(|it| super::units::is_unit(it.path()));
        match new.default.as_ref().filter(|_| first.is_some_and(|first| first != function)) {
            Some(default) => new.text[..new.text.len() - default.len()].trim_end_matches([' ', '=']).to_owned(),
            None => new.text.clone(),
        }
    }

    /// In C, an empty list says nothing of the parameters.
    fn no_parameters(&self, source: &Source) -> &'static str {
        let is_of_c = source.path.extension().is_some_and(|ending| ending == "h")
            && !["class ", "namespace ", "::"].iter().any(|it| source.text.contains(it));
        if !self.is_cpp || is_of_c { "void" } else { "" }
    }
}
