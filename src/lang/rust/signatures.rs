//! Parameters in Rust, which have no default values.

use std::ops::Range;

use async_trait::async_trait;
use tree_sitter::Node;

use super::crates::Rust;
use crate::lang::calls::{parameters_of, with_attributes};
use crate::lang::tree::field;
use crate::lang::{FilePosition, Form, Parameter, Resolver, Signatures};
use crate::note::Note;
use crate::syntax::words::is_name;

#[async_trait]
impl Signatures for Rust {
    fn may_release(&self, parameter: &Parameter) -> bool {
        let written = parameter.text.split_once(':').map_or("", |(_, written)| written.trim_start());
        let is_plain = |word: &str| {
            !word.starts_with(char::is_uppercase) || ["String", "PathBuf", "Vec", "Option"].contains(&word)
        };
        !written.starts_with(['&', '*']) && !crate::syntax::words::split(written).texts().all(is_plain)
    }

    fn function_frame(&self) -> (&'static str, &'static str) {
        ("fn f(", ") {}\n")
    }

    fn call_frame(&self) -> (&'static str, &'static str) {
        ("fn g() { f", "; }\n")
    }

    fn parameters_in(&self, list: Node<'_>, function: &FilePosition) -> Vec<(Range<usize>, Parameter)> {
        let source = &function.source;
        let parameter = |(span, node): (Range<usize>, Node)| {
            let pattern = field(source, node, "pattern").map(|pattern| pattern.trim_start_matches("mut "));
            let form =
                if node.kind() == "self_parameter" || pattern == Some("self") { Form::Receiver } else { Form::Plain };
            (span.clone(), Parameter::of(pattern.filter(|name| is_name(name)), &source.text[span], form))
        };
        with_attributes(list).into_iter().map(parameter).collect()
    }

    /// `Till::ring(&till, 1)`
    async fn passes_receiver(
        &self,
        call: &FilePosition,
        method: &FilePosition,
        _: &dyn Resolver,
    ) -> Result<bool, Note> {
        let has_one =
            parameters_of(method).is_some_and(|own| own.all.iter().any(|parameter| parameter.form == Form::Receiver));
        Ok(has_one && !call.before().trim_end().ends_with('.'))
    }
}
