//! Parameters in Go, where neighbours may share one type, and a list names all of its parameters or none.

use std::ops::Range;

use async_trait::async_trait;
use tree_sitter::Node;

use super::packages::Go;
use crate::lang::tree::{children, field, text_of};
use crate::lang::{FilePosition, Form, Parameter, Resolver, Signatures};
use crate::note::Note;
use crate::syntax::words::last_word;

#[async_trait]
impl Signatures for Go {
    fn function_frame(&self) -> (&'static str, &'static str) {
        ("package p\nfunc f(", ") {}\n")
    }

    fn call_frame(&self) -> (&'static str, &'static str) {
        ("package p\nvar _ = f", "\n")
    }

    fn parameters_in(&self, list: Node<'_>, function: &FilePosition) -> Vec<(Range<usize>, Parameter)> {
        let (source, mut all) = (&function.source, Vec::new());
        for node in children(list) {
            let (form, dots) =
                if node.kind().starts_with("variadic") { (Form::Rest, "...") } else { (Form::Plain, "") };
            let type_text = format!("{dots}{}", field(source, node, "type").unwrap_or_default());
            let names: Vec<Node> = node.children_by_field_name("name", &mut node.walk()).collect();
            let parameter = |name: Option<&str>| {
                let text = name.map_or(type_text.clone(), |name| format!("{name} {type_text}"));
                Parameter { type_text: Some(type_text.clone()), ..Parameter::of(name, &text, form) }
            };
            all.extend(names.is_empty().then(|| (node.byte_range(), parameter(None))));
            for name in &names {
                let end = if names.last() == Some(name) { node.end_byte() } else { name.end_byte() };
                all.push((name.start_byte()..end, parameter(Some(text_of(source, *name)))));
            }
        }
        all
    }

    fn new_parameter(&self, new: &Parameter, _: &FilePosition, own: &[Parameter], _: &[FilePosition]) -> String {
        let has_no_names = own.iter().any(|other| other.name.is_none());
        new.type_text.clone().filter(|_| has_no_names).unwrap_or_else(|| new.text.clone())
    }

    fn old_parameter(&self, own: &Parameter, written: String, next: Option<&Parameter>) -> String {
        let has_lost_its_type =
            own.name.as_ref() == Some(&written) && next.is_none_or(|next| next.type_text != own.type_text);
        if has_lost_its_type { own.text.clone() } else { written }
    }

    /// `Till.Ring(till, 1)` or `(*Till).Ring(till, 1)`
    async fn passes_receiver(
        &self,
        call: &FilePosition,
        method: &FilePosition,
        resolver: &dyn Resolver,
    ) -> Result<bool, Note> {
        let before = call.before().trim_end_matches('.').trim_end_matches(')');
        let is_a_method = method.declaration().is_some_and(|own| own.is_member) && call.before().ends_with('.');
        let is_a_call = call.before().ends_with(").") && !before.trim_end_matches(last_word(before)).ends_with("(*");
        if !is_a_method || is_a_call || last_word(before).is_empty() {
            return Ok(false);
        }
        let meant = resolver.identity(&call.source.at(before.len() - last_word(before).len())).await?.definitions;
        Ok(meant.iter().any(|place| place.declaration().is_some_and(|own| own.kind.is_type())))
    }
}
