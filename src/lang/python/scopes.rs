//! What a name can mean in a function, in a class's body and after a dot.

use tree_sitter::Node;

use super::modules::Python;
use super::pytest;
use crate::lang::tree::{nodes_around, text_of};
use crate::lang::{Declared, FilePosition, Maybe, Scopes, module_values};
use crate::syntax::words::first_word;
use crate::syntax::{Kind, Role};

impl Scopes for Python {
    fn is_in_a_list_of_exports(&self, hit: &FilePosition) -> bool {
        let sets_it =
            |node: Node| node.kind().ends_with("assignment") && first_word(text_of(&hit.source, node)) == "__all__";
        nodes_around(hit).any(sets_it)
    }

    fn knows_scopes(&self) -> bool {
        true
    }

    fn hoists_locals(&self) -> bool {
        true
    }

    fn class_body_sees_members(&self) -> bool {
        true
    }

    /// Methods do not see their class's names.
    fn may_be_implicit_member(&self, hit: &FilePosition) -> bool {
        hit.syntax()
            .around(hit.offset)
            .find(|around| !around.kind.is_value())
            .is_some_and(|around| around.kind.has_members())
    }

    fn has_keyword_arguments(&self) -> Maybe {
        Maybe::Yes
    }

    fn may_declare_twice(&self) -> bool {
        false
    }

    fn has_build_conditions(&self) -> bool {
        false
    }

    fn may_follow_a_dot(&self, hit: &FilePosition, _: &Declared) -> Maybe {
        module_values::may_follow_a_dot(hit).into()
    }

    fn is_reached_by_qualifier(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        module_values::is_reached_by_qualifier(hit, symbol)
    }

    /// A default value, an annotation and a comprehension's iterable are read outside the scope that they belong to.
    fn hides(&self, local: &FilePosition, result: &FilePosition) -> bool {
        let (syntax, scope) = (result.syntax(), local.declaration().and_then(|own| own.local_to.as_ref()));
        let is_outside =
            local != result && syntax.around(result.offset).next().is_some_and(|own| own.kind == Kind::Parameter);
        let is_of_a_function =
            syntax.around(result.offset).any(|around| Some(&around.span) == scope && around.kind.is_function());
        let is_declared_global = syntax.with_role(0..usize::MAX, Role::Global).next().is_some();
        is_of_a_function && !is_outside && !is_declared_global && !syntax.has_role(local.offset, Role::Injected)
    }

    fn providers(&self, parameter: &FilePosition, hits: &mut dyn Iterator<Item = &FilePosition>) -> Vec<FilePosition> {
        pytest::nearest_fixtures(parameter, hits)
    }
}
