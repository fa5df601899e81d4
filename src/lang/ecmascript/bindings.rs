//! The statements that import and export names, as modules and as CommonJS write them.

use std::path::Path;
use std::sync::Arc;

use tree_sitter::Node;

use super::dialect::EcmaScript;
use super::locating::{REQUIRE, rebased, specifier_for};
use crate::lang::layout::{heading_end, line_end, line_start};
use crate::lang::lists::List;
use crate::lang::names::{top_declarations, top_imports};
use crate::lang::rules::bindings::{ALL, Binding, Import, Order, Statement, TOP};
use crate::lang::tree::{children, field, text_of, top_nodes};
use crate::lang::{Bindings, Drafts, Source};
use crate::syntax::Grammar;

pub const DEFAULT: &str = "default";
/// The heads of the exports of CommonJS: `module.exports = { a }` and `exports.a = a`.
pub const WHOLE_EXPORTS: &str = "module.exports";
pub const ONE_EXPORT: &str = "exports";

impl Bindings for EcmaScript {
    fn statements(&self, source: &Source) -> Vec<Statement> {
        let read = |node: Node| match node.kind() {
            "import_statement" => of_import(source, node),
            "export_statement" => of_export(source, node),
            "lexical_declaration" | "variable_declaration" => of_require(source, node),
            "expression_statement" => of_assignment(source, node),
            _ => None,
        };
        top_nodes(source).into_iter().filter(|node| !node.has_error()).filter_map(read).collect()
    }

    fn statement_for(&self, import: &Import, style: &Source) -> String {
        let Import { module, local, head, .. } = import;
        let sample = self.statements(style).into_iter().map(|own| &style.text[own.span]).collect::<Vec<_>>().join("\n");
        let quote = sample.chars().chain(style.text.chars()).find(|letter| ['"', '\''].contains(letter)).unwrap_or('"');
        let has_semicolons = sample
            .lines()
            .chain(style.text.lines().filter(|_| sample.is_empty()))
            .any(|line| line.trim_end().ends_with(';'));
        let is_tight = sample.split('{').nth(1).is_some_and(|inside| !inside.starts_with(char::is_whitespace));
        let (module, gap) = (format!("{quote}{module}{quote}"), if is_tight { "" } else { " " });
        let names = match self.item_for(import) {
            Some(item) => format!("{{{gap}{item}{gap}}}"),
            None if import.is_of(ALL) => ALL.to_owned(),
            None if import.name.is_none() && head != REQUIRE => format!("* as {local}"),
            None => local.clone(),
        };
        let text = match &**head {
            REQUIRE => {
                format!("{} {names} = require({module})", if sample.starts_with("var ") { "var" } else { "const" })
            }
            WHOLE_EXPORTS => format!("{head} = {names}"),
            ONE_EXPORT => format!("exports.{local} = {}", import.name.as_ref().unwrap_or(local)),
            _ if import.module.is_empty() && local == DEFAULT => {
                format!("export default {}", import.name.as_ref().unwrap_or(local))
            }
            _ if import.module.is_empty() => format!("{head} {names}"),
            _ => format!("{head} {names} from {module}"),
        };
        text + if has_semicolons { ";" } else { "" }
    }

    fn item_for(&self, import: &Import) -> Option<String> {
        let name = import.name.as_ref()?;
        match &*import.head {
            REQUIRE => import.renaming(": "),
            WHOLE_EXPORTS if *name == import.local => Some(name.clone()),
            WHOLE_EXPORTS => Some(format!("{}: {name}", import.local)),
            ONE_EXPORT => None,
            head if head.starts_with("import") && name == DEFAULT => None,
            _ => Some(format!("{}{}", import.mark, import.renaming(" as ")?)),
        }
    }

    fn order_of(&self, import: &Import, _: &Path, _: &Drafts) -> Order {
        let section = match () {
            () if import.module.is_empty() => 4,
            () if self.is_an_export(import) => 3,
            () => u8::from(!import.module.starts_with("node:")) + u8::from(import.module.starts_with('.')),
        };
        (section, import.module.to_lowercase())
    }

    fn order_of_item(&self, item: &str) -> Order {
        (0, item.trim_start_matches("type ").to_lowercase())
    }

    fn parts_sections(&self) -> bool {
        false
    }

    /// After directives such as `"use strict"`, and in a component inside its script.
    fn start_of_code(&self, source: &Source) -> usize {
        let nodes = top_nodes(source);
        let is_a_directive =
            |node: &&Node| node.kind() == "hash_bang_line" || text_of(source, **node).starts_with(['"', '\'']);
        match nodes.iter().take_while(is_a_directive).last() {
            Some(last) => line_end(&source.text, last.end_byte()),
            None if source.syntax.grammar.is_some_and(Grammar::is_markup) => {
                nodes.first().map_or(0, |it| line_start(&source.text, it.start_byte()))
            }
            None => heading_end(source),
        }
    }

    /// The first statement of a file's own exports goes at its end.
    fn block_for(&self, import: &Import, file: &Path, drafts: &mut Drafts) -> Option<usize> {
        let is_alike = |own: &Binding| own.import.module.is_empty() && own.import.head == import.head;
        let source = drafts.get(file);
        if !import.module.is_empty() || (top_imports(&source).iter().any(is_alike) && self.item_for(import).is_some()) {
            return Some(TOP);
        }
        drafts.paste(file, source.text.len(), &self.statement_for(import, &source), 1);
        None
    }

    fn is_an_export(&self, import: &Import) -> bool {
        import.head.contains("export")
    }

    /// Elements are calls of `React`, unless the settings say otherwise.
    fn is_needed_unused(&self, import: &Import, file: &Path, drafts: &Drafts) -> bool {
        is_a_pragma(import) && has_elements(&drafts.get(file).text)
    }

    fn import_like(&self, name: &str, home: &Arc<Source>, file: &Source, _: &Drafts) -> Option<Import> {
        if let Some(own) =
            top_imports(home).iter().find(|own| own.import.local == name && self.gives_its_file(&own.import))
        {
            return Some(rebased(&own.import, &home.path, &file.path));
        }
        let declared = top_declarations(home, name).into_iter().next()?;
        let head = if super::declarations::is_only_a_type(&declared) { "import type" } else { "import" };
        super::declarations::export_before(&declared)
            .map(|_| Import::of(head, &specifier_for(file, &home.path, home), name))
    }
}

pub fn is_a_pragma(import: &Import) -> bool {
    ["React", "h"].contains(&&*import.local)
}

pub fn has_elements(text: &str) -> bool {
    text.contains("/>") || text.contains("</")
}

fn module_of<'s>(source: &'s Source, node: Node) -> Option<&'s str> {
    field(source, node, "source").map(|quoted| quoted.trim_matches(['"', '\'']))
}

fn head_of(source: &Source, node: Node, word: &str) -> String {
    let is_of_types =
        node.children(&mut node.walk()).any(|child| text_of(source, child) == "type" && !child.is_named());
    format!("{word}{}", if is_of_types { " type" } else { "" })
}

fn specifier(source: &Source, item: Node, head: &str, module: &str) -> Binding {
    let name = field(source, item, "name").unwrap_or_default();
    let mark = if text_of(source, item).starts_with("type ") && name != "type" { "type " } else { "" };
    let local = field(source, item, "alias").unwrap_or(name).to_owned();
    Binding {
        import: Import { local, mark: mark.to_owned(), ..Import::of(head, module, name) },
        item: item.byte_range(),
    }
}

fn of_import(source: &Source, node: Node) -> Option<Statement> {
    let (module, head) = (module_of(source, node)?, head_of(source, node, "import"));
    let mut statement = Statement::new(source, node.byte_range(), Vec::new());
    let Some(clause) = children(node).into_iter().find(|child| child.kind() == "import_clause") else {
        statement.bindings.push(Binding { import: Import::of_module(&head, module, ""), item: node.byte_range() });
        return Some(statement);
    };
    let parts = children(clause);
    statement.lists.push(List::new(
        &source.text,
        clause.byte_range(),
        &Vec::from_iter(parts.iter().map(Node::byte_range)),
    ));
    for part in parts {
        let local = text_of(source, part.named_child(0).unwrap_or(part));
        let import = match part.kind() {
            "identifier" => Import { local: local.to_owned(), ..Import::of(&head, module, DEFAULT) },
            "namespace_import" => Import::of_module(&head, module, local),
            _ => {
                statement.lists.push(List::of(&source.text, part));
                statement
                    .bindings
                    .extend(children(part).into_iter().map(|item| specifier(source, item, &head, module)));
                continue;
            }
        };
        statement.bindings.push(Binding { import, item: part.byte_range() });
    }
    Some(statement)
}

fn of_export(source: &Source, node: Node) -> Option<Statement> {
    let (module, head) = (module_of(source, node).unwrap_or_default(), head_of(source, node, "export"));
    let one = |import| Statement::new(source, node.byte_range(), vec![Binding { import, item: node.byte_range() }]);
    match children(node).first().map(|first| (first.kind(), *first))? {
        ("export_clause", list) => {
            let bindings = children(list).into_iter().map(|item| specifier(source, item, &head, module)).collect();
            Some(Statement {
                lists: vec![List::of(&source.text, list)],
                ..Statement::new(source, node.byte_range(), bindings)
            })
        }
        ("namespace_export", name) => {
            Some(one(Import::of_module(&head, module, text_of(source, name.named_child(0)?))))
        }
        ("identifier", name) => {
            Some(one(Import { local: DEFAULT.to_owned(), ..Import::of(&head, "", text_of(source, name)) }))
        }
        _ => (!module.is_empty()).then(|| one(Import::of(&head, module, ALL))),
    }
}

fn of_require(source: &Source, node: Node) -> Option<Statement> {
    let [declarator] = children(node)[..] else { return None };
    let call =
        declarator.child_by_field_name("value").filter(|call| field(source, *call, "function") == Some(REQUIRE))?;
    let quoted = call.child_by_field_name("arguments")?.named_child(0).filter(|first| first.kind() == "string")?;
    let (module, pattern) =
        (text_of(source, quoted).trim_matches(['"', '\'']), declarator.child_by_field_name("name")?);
    if pattern.kind() == "identifier" {
        let import = Import::of_module(REQUIRE, module, text_of(source, pattern));
        return Some(Statement::new(source, node.byte_range(), vec![Binding { import, item: pattern.byte_range() }]));
    }
    let binding = |item: Node| {
        let [name, local] = ["key", "value"].map(|part| field(source, item, part).unwrap_or(text_of(source, item)));
        Binding {
            import: Import { local: local.to_owned(), ..Import::of(REQUIRE, module, name) },
            item: item.byte_range(),
        }
    };
    let bindings = children(pattern).into_iter().map(binding).collect();
    Some(Statement {
        lists: vec![List::of(&source.text, pattern)],
        ..Statement::new(source, node.byte_range(), bindings)
    })
}

fn of_assignment(source: &Source, node: Node) -> Option<Statement> {
    let assignment = node.named_child(0).filter(|inner| inner.kind() == "assignment_expression")?;
    let (left, right) = (field(source, assignment, "left")?, assignment.child_by_field_name("right")?);
    if let Some(key) =
        left.trim_start_matches("module.").strip_prefix("exports.").filter(|_| right.kind() == "identifier")
    {
        let import = Import { local: key.to_owned(), ..Import::of(ONE_EXPORT, "", text_of(source, right)) };
        return Some(Statement::new(
            source,
            node.byte_range(),
            vec![Binding { import, item: assignment.byte_range() }],
        ));
    }
    let binding = |item: Node| {
        let [key, value] = ["key", "value"].map(|part| field(source, item, part).unwrap_or(text_of(source, item)));
        let import = Import { local: key.to_owned(), ..Import::of(WHOLE_EXPORTS, "", value) };
        crate::syntax::words::is_name(value).then(|| Binding { import, item: item.byte_range() })
    };
    let bindings = children(right).into_iter().filter_map(binding).collect();
    (left == WHOLE_EXPORTS && right.kind() == "object").then(|| Statement {
        lists: vec![List::of(&source.text, right)],
        ..Statement::new(source, node.byte_range(), bindings)
    })
}
