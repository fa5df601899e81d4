//! What Python and its frameworks use by themselves, and what a package shows to its users.

use std::ops::Range;
use std::path::Path;

use super::modules::{FAMILY, Python};
use super::{conventions, exports};
use crate::lang::members::bases_of;
use crate::lang::tree::children;
use crate::lang::{Codebase, Declarations, Drafts, FilePosition, ImplicitUse, Source, owner_of, wildcard_importers};
use crate::syntax::words::last_word;
use crate::syntax::{Declaration, Kind};
use crate::text::paths::name_of;

/// These only wrap what they decorate, and register it nowhere.
const INERT_DECORATORS: &str = "staticmethod classmethod property setter getter deleter cached_property overload final override \
    abstractmethod cache lru_cache wraps total_ordering contextmanager asynccontextmanager dataclass define frozen s unique \
    runtime_checkable deprecated no_type_check singledispatch";
/// These look for none of their subclasses or those's methods.
const INERT_BASES: &str = "object ABC Generic Protocol NamedTuple TypedDict Enum IntEnum StrEnum Flag IntFlag str int float dict \
    list set tuple Dict List Mapping MutableMapping Sequence Iterator BaseModel";
const OF_TESTS: [&str; 8] = ["setUp", "tearDown", "setup_", "teardown_", "test", "Test", "pytest", "collect_ignore"];

impl Declarations for Python {
    fn is_refactored(&self) -> bool {
        true
    }

    fn implicit_use(&self, place: &FilePosition, codebase: &dyn Codebase) -> Option<ImplicitUse> {
        let (own, name, file) = (place.declaration()?, place.word(), name_of(place.path()));
        let is_among = |names: &str, name: &str| names.split_whitespace().any(|own| own == name);
        let is_of_tests = file.starts_with("test") || file.ends_with("_test.py") || file == "conftest.py";
        let is_registered = |(decorator, _): &(&str, &str)| !is_among(INERT_DECORATORS, last_word(decorator));
        let is_foreign = |base: &str| {
            let is_declared =
                || !codebase.code_with(FAMILY, &[&format!("class {base}("), &format!("class {base}:")]).is_empty();
            !is_among(INERT_BASES, base)
                && !["Error", "Exception", "Warning"].iter().any(|it| base.ends_with(it))
                && !is_declared()
        };
        let finds_subclasses =
            || !codebase.code_with(FAMILY, &["__init_subclass__", "__subclasses__(", "(type):"]).is_empty();
        let has_bases = bases_of(place).any(|base| !is_among(INERT_BASES, base)) && own.kind == Kind::Class;
        Some(match own.kind {
            _ if name.starts_with("__") && name.ends_with("__") => {
                ImplicitUse::Certain("Python itself looks for this name")
            }
            _ if is_of_tests && OF_TESTS.iter().any(|start| name.starts_with(start)) => {
                ImplicitUse::Certain("a test runner looks for it")
            }
            _ if conventions::decorators_of(place, own).iter().any(is_registered) => {
                ImplicitUse::Certain("its decorator may register it")
            }
            _ if let Some(why) = conventions::why_looked_for(place, own) => ImplicitUse::Certain(why),
            Kind::Class if bases_of(place).any(is_foreign) || (has_bases && finds_subclasses()) => {
                ImplicitUse::Possible("its base class may look for its subclasses")
            }
            Kind::Method
                if !name.starts_with('_') && owner_of(place).is_some_and(|class| bases_of(&class).any(is_foreign)) =>
            {
                ImplicitUse::Possible("a library's base class may call it")
            }
            Kind::Variable
                if file.contains("settings") || ["conf.py", "urls.py", "wsgi.py", "asgi.py"].contains(&&*file) =>
            {
                ImplicitUse::Possible("a framework reads the variables of such a file")
            }
            _ => return None,
        })
    }

    fn unnamed_uses(&self, place: &FilePosition, codebase: &dyn Codebase) -> Vec<(FilePosition, &'static str)> {
        crate::lang::module_values::unnamed_uses(place, &conventions::LOOKUPS, true, codebase)
    }

    fn is_public(&self, place: &FilePosition, references: &[FilePosition], codebase: &dyn Codebase) -> bool {
        let top = std::iter::successors(Some(place.clone()), owner_of).last().unwrap_or(place.clone());
        let is_a_package = |path: &Path| path.ends_with("__init__.py");
        let is_handed_on = || match top == *place {
            true => references.iter().any(|reference| is_a_package(reference.path()) && reference.site().is_import),
            false => codebase.code_with(FAMILY, &[top.word()]).iter().any(|file| is_a_package(&file.path)),
        };
        let is_documented =
            || codebase.containing(top.word()).iter().any(|path| crate::os::files::has_extension(path, &["rst"]));
        let is_shown = is_a_package(place.path())
            || exports::has(&place.source, top.word())
            || is_handed_on()
            || is_documented()
            || wildcard_importers(&place.source, codebase).iter().any(|path| is_a_package(path));
        is_shown && (!place.word().starts_with('_') || exports::has(&place.source, place.word()))
    }

    /// A string after a variable is its documentation.
    fn extent_of(&self, source: &Source, declaration: &Declaration) -> Range<usize> {
        let extent = source.syntax.extent(declaration);
        let assignment = source
            .syntax
            .root()
            .and_then(|root| root.descendant_for_byte_range(declaration.span.start, declaration.span.end));
        let statement = std::iter::successors(assignment, |node| node.parent())
            .take(2)
            .find(|node| node.kind() == "expression_statement");
        let next = statement.and_then(|node| {
            node.next_named_sibling().filter(|next| next.start_position().row == node.end_position().row + 1)
        });
        let docstring = next.filter(|next| next.named_child(0).is_some_and(|inner| inner.kind() == "string"));
        extent.start..docstring.map_or(extent.end, |node| node.end_byte())
    }

    fn stand_in(&self, source: &Source, removed: &Range<usize>) -> Option<&'static str> {
        let last = source.syntax.root()?.descendant_for_byte_range(removed.end - 1, removed.end);
        let block = std::iter::successors(last, |node| node.parent())
            .find(|node| node.kind() == "block" && node.parent().is_some_and(|it| it.start_byte() < removed.start))?;
        children(block).iter().all(|node| removed.contains(&node.start_byte())).then_some("pass")
    }

    fn drop_export(&self, name: &str, file: &Path, drafts: &mut Drafts) {
        exports::remove(name, file, drafts);
    }
}
