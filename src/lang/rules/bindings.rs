//! The names that a file's imports bring in, and how the language writes one more.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use crate::lang::layout::heading_end;
use crate::lang::lists::List;
use crate::lang::{Drafts, Resolver, Source};
use crate::note::Note;

/// The block of the statements at the top of a file.
pub const TOP: usize = 0;
/// The name of an import of every name.
pub const ALL: &str = "*";

/// One name that a statement brings in or hands on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Import {
    /// As its file writes it. It is empty in a list of the file's own exports.
    pub module: String,
    /// `None` for the module itself.
    pub name: Option<String>,
    pub local: String,
    /// The kind of its statement, such as `import type` or `pub use`. Only statements of one kind are merged.
    pub head: String,
    /// What stands before the name in its list, such as `type `.
    pub mark: String,
}

#[derive(Debug, Clone)]
pub struct Binding {
    pub import: Import,
    pub item: Range<usize>,
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub span: Range<usize>,
    /// What goes with its last name, such as a block that would be empty.
    pub whole: Range<usize>,
    /// [`TOP`], or the start of the block that it stands in.
    pub block: usize,
    /// Where its names hold.
    pub scope: Range<usize>,
    pub bindings: Vec<Binding>,
    /// Each before those inside it.
    pub lists: Vec<List>,
}

/// Where something sorts: its section, and its key within that.
pub type Order = (u8, String);

#[async_trait]
pub trait Bindings: Sync {
    fn statements(&self, _: &Source) -> Vec<Statement> {
        Vec::new()
    }

    /// A statement with this one import, in the style of a file.
    fn statement_for(&self, _: &Import, _style: &Source) -> String {
        String::new()
    }

    /// Its text in a list. `None` for one that needs a statement of its own.
    fn item_for(&self, _: &Import) -> Option<String> {
        None
    }

    fn order_of(&self, import: &Import, _file: &Path, _: &Drafts) -> Order {
        (0, import.module.clone())
    }

    fn order_of_item(&self, item: &str) -> Order {
        (0, item.to_lowercase())
    }

    /// Whether a blank line stands between two sections of imports.
    fn parts_sections(&self) -> bool {
        true
    }

    /// Where the first import of a file goes.
    fn start_of_code(&self, source: &Source) -> usize {
        heading_end(source)
    }

    /// The blank lines between two declarations.
    fn blank_lines(&self) -> usize {
        1
    }

    /// The block that an import for the whole file belongs in. `None` if this has added it in some other way.
    fn block_for(&self, _: &Import, _file: &Path, _: &mut Drafts) -> Option<usize> {
        Some(TOP)
    }

    /// Gives the statement at `start` the form that its number of names calls for.
    fn tidy_statement(&self, _file: &Path, _start: usize, _: &mut Drafts) {}

    /// Whether a statement of this kind is there for other files.
    fn is_an_export(&self, _: &Import) -> bool {
        false
    }

    /// Whether its own file can use the name.
    fn gives_its_file(&self, import: &Import) -> bool {
        !self.is_an_export(import)
    }

    /// Whether an import that its file does not use is needed all the same, as by other files.
    fn is_needed_unused(&self, _: &Import, _file: &Path, _: &Drafts) -> bool {
        true
    }

    /// Those among `imports` that the code in `spans` needs without spelling their names in code.
    async fn used_unspelt(
        &self,
        _: &Arc<Source>,
        _imports: &[Binding],
        _spans: &[Range<usize>],
        _: &dyn Resolver,
    ) -> Result<BTreeSet<String>, Note> {
        Ok(BTreeSet::new())
    }

    /// The import by which `file` gets what `name` means at the top of `home`.
    fn import_like(&self, _name: &str, _home: &Arc<Source>, _file: &Source, _: &Drafts) -> Option<Import> {
        None
    }
}

impl Import {
    pub fn of(head: &str, module: &str, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::of_module(head, module, name) }
    }

    pub fn of_module(head: &str, module: &str, local: &str) -> Self {
        Self { module: module.to_owned(), local: local.to_owned(), head: head.to_owned(), ..Self::default() }
    }

    pub fn is_of(&self, name: &str) -> bool {
        self.name.as_deref() == Some(name)
    }

    /// `name`, or `name as local`.
    pub fn renaming(&self, joint: &str) -> Option<String> {
        let name = self.name.as_ref().filter(|name| *name != ALL)?;
        Some(if *name == self.local { name.clone() } else { format!("{name}{joint}{}", self.local) })
    }
}

impl Statement {
    /// At the top of a file, without a list.
    pub fn new(source: &Source, span: Range<usize>, bindings: Vec<Binding>) -> Self {
        Self { whole: span.clone(), span, block: TOP, scope: 0..source.text.len(), bindings, lists: Vec::new() }
    }

    pub fn is_for_whole_file(&self, source: &Source) -> bool {
        self.scope.len() == source.text.len()
    }

    pub fn has(&self, import: &Import) -> bool {
        self.bindings.iter().any(|binding| binding.import == *import)
    }
}
