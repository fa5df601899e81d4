//! `use` declarations, as the paths that their trees spell out.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tree_sitter::Node;

use super::crates::{FAMILY, Rust, module_at};
use super::paths::{Crate, child_modules};
use crate::lang::layout::{heading_end, line_end};
use crate::lang::lists::List;
use crate::lang::names::{top_declarations, top_imports, uses_of};
use crate::lang::rules::bindings::{ALL, Binding, Import, Order, Statement, TOP};
use crate::lang::tree::{children, descendants, field, text_of};
use crate::lang::{Bindings, Drafts, FilePosition, Resolver, Source, code_hits};
use crate::note::Note;
use crate::syntax::words::first_word;

/// The mark of `self` in a list, which stands for the module before the list.
const ITSELF: &str = "self";

#[async_trait]
impl Bindings for Rust {
    fn statements(&self, source: &Source) -> Vec<Statement> {
        let is_without = |node: Node| !text_of(source, node).contains("use ") || node.kind() == "token_tree";
        let nodes = source.syntax.root().map(|root| descendants(root, is_without)).unwrap_or_default();
        nodes
            .into_iter()
            .filter(|node| node.kind() == "use_declaration" && !node.has_error())
            .filter_map(|node| statement_of(source, node))
            .collect()
    }

    fn statement_for(&self, import: &Import, _: &Source) -> String {
        let leaf = import.renaming(" as ").unwrap_or(ALL.to_owned());
        format!("{} {}{}{leaf};", import.head, import.module, if import.module.is_empty() { "" } else { "::" })
    }

    fn item_for(&self, import: &Import) -> Option<String> {
        import.renaming(" as ").filter(|_| import.mark != ITSELF)
    }

    fn order_of(&self, import: &Import, file: &Path, drafts: &Drafts) -> Order {
        let first = first_word(&import.module);
        let rank = ["self", "super", "crate"].iter().position(|own| *own == first);
        let section = match first {
            _ if self.is_an_export(import) => 3,
            "std" | "core" | "alloc" => 0,
            _ => 1 + u8::from(rank.is_some() || child_modules(&drafts.get(file)).contains(&first)),
        };
        (section, format!("{}{}::{}", rank.unwrap_or(3), import.module, import.local))
    }

    fn order_of_item(&self, item: &str) -> Order {
        let name = first_word(item);
        let rank = if name == ITSELF {
            0
        } else {
            1 + u8::from(name.starts_with(char::is_uppercase)) + u8::from(!name.contains(char::is_lowercase))
        };
        (rank, item.to_owned())
    }

    /// After the module's own documentation and attributes.
    fn start_of_code(&self, source: &Source) -> usize {
        let nodes =
            source.syntax.root().map(|root| root.children(&mut root.walk()).collect::<Vec<_>>()).unwrap_or_default();
        let last = nodes
            .iter()
            .rfind(|node| ["//!", "/*!", "#!["].iter().any(|mark| text_of(source, **node).starts_with(mark)));
        last.map_or(heading_end(source), |node| line_end(&source.text, node.end_byte() - 1))
    }

    /// Several names stand in braces, and one does not.
    fn tidy_statement(&self, file: &Path, start: usize, drafts: &mut Drafts) {
        static ALONE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(r"::\{\s*([\w:*]+(?: as \w+)?(?:::\{[^{}]*\})?),?\s*\}|::\{\s*(\w+::\{[^{}]*\}),?\s*\}")
                .expect("it is valid")
        });
        let source = drafts.get(file);
        let span = start..source.text[start..].find(';').map_or(start, |length| start + length);
        let text = &source.text[span.clone()];
        let path = text.rfind("use ").map_or(0, |at| at + "use ".len());
        let tidy =
            match text[path..].split_once(',').filter(|_| !text.contains('{')).and_then(|(first, _)| first.rfind("::"))
            {
                Some(at) => format!("{}::{{{}}}", &text[..path + at], &text[path + at + 2..]),
                None => ALONE.replace_all(text, "::$1$2").replace("::self", ""),
            };
        drafts.splice(file, span, &tidy);
    }

    fn is_an_export(&self, import: &Import) -> bool {
        import.head.lines().last().is_some_and(|line| line.starts_with("pub"))
    }

    fn gives_its_file(&self, _: &Import) -> bool {
        true
    }

    /// The modules below a file can use what it imports.
    fn is_needed_unused(&self, import: &Import, file: &Path, drafts: &Drafts) -> bool {
        let (name, own) = (&import.local, format!("{}::", crate::lang::Imports::module_name(self, file)));
        let takes_it = |other: &Arc<Source>| {
            let other = drafts.get(&other.path);
            let is_through_parent =
                |hit: &FilePosition| ["super::", "crate::", &own].iter().any(|head| hit.before().ends_with(head));
            let from_parent = |it: &Import| {
                (it.module.ends_with("super") || it.module == "crate")
                    && (it.is_of(name) || (it.is_of(ALL) && other.path != file))
            };
            let (hits, imports) = (
                code_hits(&other, name),
                self.statements(&other).into_iter().flat_map(|own| own.bindings).map(|own| own.import),
            );
            let imports: Vec<Import> = imports.filter(|it| it != import || other.path != file).collect();
            hits.iter().any(|hit| is_through_parent(hit) && (other.path != file || !hit.site().is_import))
                || (!hits.is_empty() && imports.iter().any(from_parent))
        };
        let below = drafts
            .codebase
            .code_with(FAMILY, &[name])
            .into_iter()
            .filter(|other| other.path == file || other.path.starts_with(module_at(file)));
        below.collect::<Vec<_>>().iter().any(takes_it)
    }

    async fn used_unspelt(
        &self,
        source: &Arc<Source>,
        imports: &[Binding],
        spans: &[Range<usize>],
        resolver: &dyn Resolver,
    ) -> Result<BTreeSet<String>, Note> {
        let mut used = BTreeSet::new();
        for Binding { import, item } in imports.iter().filter(|_| !spans.is_empty()) {
            let may_be_a_trait = import.name.as_ref().is_some_and(|name| name.starts_with(char::is_uppercase));
            if may_be_a_trait && super::traits::is_used_in(&source.at(item.start), spans, resolver).await? {
                used.insert(import.local.clone());
            }
        }
        Ok(used)
    }

    fn import_like(&self, name: &str, home: &Arc<Source>, file: &Source, drafts: &Drafts) -> Option<Import> {
        let own = Crate::around(&home.path, drafts.codebase)?;
        let module = match top_imports(home).into_iter().find(|own| own.import.local == name) {
            Some(Binding { import, item }) => return Some(own.rebased(&import, &home.at(item.start), &file.path)),
            None => {
                top_declarations(home, name).first().map(|_| own.written_in(&file.path, &own.path_of(&home.path)))?
            }
        };
        Some(Import::of("use", &module, name))
    }
}

/// Whether a place ends an import whose file uses the name as a value, and never as a module.
pub fn imports_a_value(place: &FilePosition) -> bool {
    let statements = Rust.statements(&place.source);
    let mut bindings =
        statements.iter().flat_map(|statement| statement.bindings.iter().map(move |own| (statement, own)));
    bindings.find(|(_, own)| own.item.start == place.offset).is_some_and(|(statement, own)| {
        let uses = uses_of(&place.source, statement, &own.import);
        !uses.is_empty() && uses.iter().all(|hit| !hit.after().starts_with("::") && !hit.after().starts_with('!'))
    })
}

/// Whether the import at a place begins inside its own crate.
pub fn is_own_crate(place: &FilePosition) -> bool {
    let statement = place.syntax().import_around(place.offset).map_or("", |span| &place.source.text[span]);
    statement.split_once("use ").is_some_and(|(_, path)| ["crate", "super", "self"].contains(&first_word(path)))
}

fn statement_of(source: &Source, node: Node) -> Option<Statement> {
    let argument = node.child_by_field_name("argument")?;
    let attributes = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|it| it.kind() == "attribute_item");
    let start = attributes.last().unwrap_or(node).start_byte();
    let head = source.text[start..argument.start_byte()].lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let mut statement = Statement::new(source, start..node.end_byte(), Vec::new());
    add_leaves(source, argument, "", &head, &mut statement);
    if let ([only], true) = (&statement.bindings[..], statement.lists.is_empty() && source.text.contains("::{")) {
        statement.lists.push(List::new(&source.text, only.item.clone(), std::slice::from_ref(&only.item)));
    }
    if let Some(block) = node.parent().filter(|parent| parent.kind() != "source_file") {
        (statement.block, statement.scope) = (block.start_byte().max(TOP + 1), block.byte_range());
    }
    Some(statement)
}

fn add_leaves(source: &Source, node: Node, prefix: &str, head: &str, statement: &mut Statement) {
    let below = |path: &str| [prefix, path].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("::");
    match node.kind() {
        "scoped_use_list" => {
            let prefix = below(field(source, node, "path").unwrap_or_default());
            node.child_by_field_name("list")
                .into_iter()
                .for_each(|list| add_leaves(source, list, &prefix, head, statement));
        }
        "use_list" => {
            statement.lists.push(List::of(&source.text, node));
            children(node).into_iter().for_each(|item| add_leaves(source, item, prefix, head, statement));
        }
        kind => {
            let written = if kind == "use_as_clause" {
                field(source, node, "path").unwrap_or_default()
            } else {
                text_of(source, node)
            };
            let start = node.start_byte() + written.rfind("::").map_or(0, |at| at + "::".len());
            let path = if written == ITSELF { prefix.to_owned() } else { below(written) };
            let (module, name) = path.rsplit_once("::").unwrap_or(("", &path));
            let local = field(source, node, "alias").unwrap_or(name).to_owned();
            let import = Import {
                local,
                mark: if written == ITSELF { ITSELF } else { "" }.to_owned(),
                ..Import::of(head, module, name)
            };
            statement.bindings.push(Binding { import, item: start..node.end_byte() });
        }
    }
}
