//! Import statements, in the order that isort gives them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tree_sitter::Node;

use super::locating::{FOR_TYPES, Modules};
use super::modules::{FAMILY, Python};
use crate::lang::layout::{heading_end, indent_unit, line_end};
use crate::lang::lists::List;
use crate::lang::names::{top_declarations, top_imports};
use crate::lang::rules::bindings::{ALL, Binding, Import, Order, Statement, TOP};
use crate::lang::tree::{children, descendants, field, text_of, top_nodes};
use crate::lang::{Bindings, Drafts, Imports, Resolver, Source, wildcard_importers};
use crate::locate::spellings;
use crate::note::Note;
use crate::syntax::words::first_word;

/// The head of an import under any other condition than `TYPE_CHECKING`, at the top.
pub const CONDITIONAL: &str = "if";
const KINDS: [&str; 3] = ["import_statement", "import_from_statement", "future_import_statement"];
const STANDARD: &str = "abc argparse array ast asyncio atexit base64 binascii bisect builtins bz2 calendar cmath cmd code codecs \
    collections concurrent configparser contextlib contextvars copy csv ctypes dataclasses datetime decimal difflib dis doctest \
    email enum errno faulthandler fcntl filecmp fnmatch fractions functools gc getopt getpass gettext glob graphlib gzip hashlib \
    heapq hmac html http importlib inspect io ipaddress itertools json keyword linecache locale logging lzma math mimetypes mmap \
    multiprocessing netrc numbers operator optparse os pathlib pdb pickle pkgutil platform posixpath pprint pwd queue random re \
    reprlib runpy secrets select selectors shlex shutil signal site smtplib socket socketserver sqlite3 ssl stat statistics string \
    struct subprocess sys sysconfig tarfile tempfile textwrap threading time timeit token tokenize tomllib traceback types typing \
    unicodedata unittest urllib uuid venv warnings weakref webbrowser wsgiref xml zipfile zlib zoneinfo";

#[async_trait]
impl Bindings for Python {
    async fn used_unspelt(
        &self,
        source: &Arc<Source>,
        imports: &[Binding],
        spans: &[Range<usize>],
        _: &dyn Resolver,
    ) -> Result<BTreeSet<String>, Note> {
        let is_run = |name: &String| {
            let mut hits = spellings(&source.text, name).into_iter().map(|span| source.at(span.start));
            hits.any(|hit| spans.iter().any(|span| span.contains(&hit.offset)) && super::doctests::is_run(&hit))
        };
        Ok(imports.iter().map(|binding| binding.import.local.clone()).filter(is_run).collect())
    }

    fn statements(&self, source: &Source) -> Vec<Statement> {
        let is_without = |node: Node| !text_of(source, node).contains("import");
        let nodes = source.syntax.root().map(|root| descendants(root, is_without)).unwrap_or_default();
        nodes.into_iter().filter(|node| KINDS.contains(&node.kind())).map(|node| statement_of(source, node)).collect()
    }

    fn statement_for(&self, import: &Import, _: &Source) -> String {
        let Import { module, local, .. } = import;
        match &import.name {
            Some(name) => format!("from {module} import {}", self.item_for(import).unwrap_or(name.clone())),
            None if first_word(module) == local => format!("import {module}"),
            None => format!("import {module} as {local}"),
        }
    }

    fn item_for(&self, import: &Import) -> Option<String> {
        import.renaming(" as ")
    }

    fn order_of(&self, import: &Import, file: &Path, drafts: &Drafts) -> Order {
        let (first, dots) =
            (first_word(&import.module), import.module.bytes().take_while(|byte| *byte == b'.').count());
        let is_own = |name: &str| {
            let places = |folder: &Path| [folder.join(name), folder.join("src").join(name)];
            let mut modules = file
                .ancestors()
                .skip(1)
                .flat_map(places)
                .flat_map(|it| [it.with_extension("py"), it.join("__init__.py")]);
            modules.any(|path| drafts.codebase.has(&path) || drafts.changed().contains(&path))
        };
        let section = match first {
            "__future__" => 0,
            "" => 4,
            name if STANDARD.split_whitespace().any(|own| own == name) => 1,
            name => 2 + u8::from(is_own(name)),
        };
        (
            section,
            format!(
                "{}{:02}{}",
                u8::from(import.name.is_some()),
                99_usize.saturating_sub(dots),
                import.module.to_lowercase()
            ),
        )
    }

    fn order_of_item(&self, item: &str) -> Order {
        let name = first_word(item);
        let is_a_constant = name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase);
        (
            u8::from(!is_a_constant) + u8::from(!is_a_constant && !name.starts_with(char::is_uppercase)),
            item.to_lowercase(),
        )
    }

    fn start_of_code(&self, source: &Source) -> usize {
        let is_a_docstring = |node: &&Node| node.named_child(0).is_some_and(|inner| inner.kind() == "string");
        top_nodes(source)
            .first()
            .filter(is_a_docstring)
            .map_or(heading_end(source), |node| line_end(&source.text, node.end_byte()))
    }

    fn blank_lines(&self) -> usize {
        2
    }

    fn block_for(&self, import: &Import, file: &Path, drafts: &mut Drafts) -> Option<usize> {
        let for_types =
            drafts.statements(file).into_iter().find(|own| own.bindings.iter().any(|it| it.import.head == FOR_TYPES));
        match for_types {
            _ if import.head != FOR_TYPES => return Some(TOP),
            Some(statement) => return Some(statement.block),
            None => {}
        }
        let style = drafts.get(file);
        drafts.add_import(file, &Import::of("", "typing", FOR_TYPES), &style);
        let first_declared = style.syntax.declarations().first().map_or(0, |own| style.text.len() - own.span.start);
        let (source, statements) = (drafts.get(file), drafts.statements(file));
        let last =
            statements.iter().rfind(|own| own.block == TOP && own.span.end <= source.text.len() - first_declared)?;
        let at = line_end(&source.text, last.span.end);
        let block = format!("\nif {FOR_TYPES}:\n{}{}\n", indent_unit(&source), self.statement_for(import, &source));
        drafts.splice(file, at..at, &block);
        None
    }

    fn is_needed_unused(&self, import: &Import, file: &Path, drafts: &Drafts) -> bool {
        let (source, name, module) = (drafts.get(file), &import.local, self.module_name(file));
        let is_marked = |own: &Statement| {
            let text = &source.text[own.span.start..line_end(&source.text, own.span.end)];
            own.has(import) && (text.contains("F401") || text.contains(&format!("{name} as {name}")))
        };
        let is_of_the_package = import.module.starts_with('.') || first_word(&import.module) == module;
        let takes_it = |other: &Arc<Source>| {
            let other = drafts.get(&other.path);
            let is_taken = |own: &Import| {
                own.is_of(name) && own.module.rsplit('.').next().is_some_and(|it| it == module || it.is_empty())
            };
            let mut imports = self.statements(&other).into_iter().flat_map(|own| own.bindings);
            let is_patched = other.text.contains(&format!("{module}, \"{name}\""))
                || other.text.contains(&format!("{module}, '{name}'"));
            is_patched
                || !spellings(&other.text, &format!("{module}.{name}")).is_empty()
                || imports.any(|own| is_taken(&own.import))
        };
        let may_take_all = |path: std::path::PathBuf| !spellings(&drafts.get(&path).text, name).is_empty();
        import.head == CONDITIONAL
            || is_loaded_for_effect(import, file, drafts)
            || (file.ends_with("__init__.py") && import.name.is_some() && is_of_the_package)
            || self.statements(&source).iter().any(is_marked)
            || drafts
                .codebase
                .code_with(FAMILY, &[name])
                .iter()
                .filter(|other| other.path != file && other.text.contains(&module))
                .any(takes_it)
            || (!source.text.contains("__all__")
                && wildcard_importers(&source, drafts.codebase).into_iter().any(may_take_all))
    }

    fn import_like(&self, name: &str, home: &Arc<Source>, file: &Source, drafts: &Drafts) -> Option<Import> {
        let modules = Modules::of(&home.path, &file.path, drafts.codebase);
        match top_imports(home).into_iter().find(|own| own.import.local == name) {
            Some(Binding { import, .. }) => Some(rebased(&import, &home.path, file, &modules)),
            None => {
                let module = modules.name_in(&file.path, &home.path, prefers_dots(file, home));
                top_declarations(home, name).first().map(|_| Import::of("", &module, name))
            }
        }
    }
}

/// An import of `home`, as `file` writes it.
pub fn rebased(import: &Import, home: &Path, file: &Source, modules: &Modules) -> Import {
    let found = modules.find(home, &import.module).filter(|_| import.module.starts_with('.'));
    Import {
        module: found.map_or_else(|| import.module.clone(), |found| modules.name_in(&file.path, &found, true)),
        ..import.clone()
    }
}

/// Whether a file, or else the one whose style it takes, imports its own package's modules relatively.
pub fn prefers_dots(file: &Source, style: &Source) -> bool {
    let has_dots = |source: &Source| top_imports(source).iter().any(|own| own.import.module.starts_with('.'));
    has_dots(file) || (top_imports(file).is_empty() && has_dots(style))
}

fn statement_of(source: &Source, node: Node) -> Statement {
    let around: Vec<Node> = std::iter::successors(node.parent(), Node::parent).collect();
    let function = around.iter().find(|outer| ["function_definition", "class_definition"].contains(&outer.kind()));
    let block = around.first().filter(|parent| parent.kind() == "block");
    let is_for_types =
        around.len() == 3 && field(source, around[1], "condition").is_some_and(|test| test.ends_with(FOR_TYPES));
    let head = match () {
        () if function.is_some() || block.is_none() => "",
        () if is_for_types && around[1].child_by_field_name("alternative").is_none() => FOR_TYPES,
        () => CONDITIONAL,
    };
    let package = if node.kind() == KINDS[2] { Some("__future__") } else { field(source, node, "module_name") };
    let mut items: Vec<Node> = node.children_by_field_name("name", &mut node.walk()).collect();
    items.extend(children(node).into_iter().filter(|child| child.kind() == "wildcard_import"));
    let binding = |item: &Node| {
        let (name, alias) =
            (field(source, *item, "name").unwrap_or(text_of(source, *item)), field(source, *item, "alias"));
        let import = match package {
            Some(package) => Import { local: alias.unwrap_or(name).to_owned(), ..Import::of(head, package, name) },
            None => Import::of_module(head, name, alias.unwrap_or(first_word(name))),
        };
        Binding { import, item: item.byte_range() }
    };
    let mut statement = Statement::new(source, node.byte_range(), items.iter().map(binding).collect());
    let spans: Vec<_> = items.iter().map(Node::byte_range).collect();
    let bracket = node.children(&mut node.walk()).find(|child| child.kind() == "(");
    if let Some((first, last)) = spans.first().zip(spans.last()).filter(|_| !statement.bindings[0].import.is_of(ALL)) {
        let inside = bracket.map_or(first.start..last.end, |bracket| bracket.end_byte()..node.end_byte() - 1);
        statement.lists.extend((!node.has_error()).then(|| List::new(&source.text, inside, &spans)));
    }
    if head == FOR_TYPES && block.is_some_and(|block| children(*block).len() == 1) {
        statement.whole = around[1].byte_range();
    }
    statement.block = block.map_or(TOP, Node::start_byte);
    statement.scope = function.map_or(statement.scope, Node::byte_range);
    statement
}

/// Whether this import alone loads a module of the project that changes something as it loads.
fn is_loaded_for_effect(import: &Import, file: &Path, drafts: &Drafts) -> bool {
    let Some(module) =
        Modules::of(file, file, drafts.codebase).find(file, &import.module).map(|path| drafts.get(&path))
    else {
        return false;
    };
    let acts = |node: &tree_sitter::Node| {
        let inner = node.named_child(0).filter(|_| node.kind() == "expression_statement");
        inner.is_some_and(|it| {
            it.kind() == "call"
                || it.child_by_field_name("left").is_some_and(|left| ["subscript", "attribute"].contains(&left.kind()))
        })
    };
    let name = Python.module_name(&module.path);
    let others = drafts.codebase.code_with(FAMILY, &[&name]).into_iter().filter(|other| other.path != file);
    let own = drafts
        .statements(file)
        .into_iter()
        .flat_map(|own| own.bindings)
        .filter(|own| own.import.module == import.module);
    crate::lang::tree::top_nodes(&module).iter().any(acts)
        && own.count() == 1
        && !others.into_iter().any(|other| Python.asks_for(&other, &module.path))
}
