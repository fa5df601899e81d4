//! Imports, which name packages. Each line of a block counts as a statement.

use std::path::Path;
use std::sync::Arc;

use tree_sitter::Node;

use super::imports::module_around;
use super::packages::{Go, clause_of};
use crate::lang::layout::line_end;
use crate::lang::names::top_imports;
use crate::lang::rules::bindings::{Binding, Import, Order, Statement, TOP};
use crate::lang::tree::{children, descendants, field, text_of, top_nodes};
use crate::lang::{Bindings, Drafts, Source};
use crate::text::paths::folder_of;

impl Bindings for Go {
    fn statements(&self, source: &Source) -> Vec<Statement> {
        let declarations = top_nodes(source).into_iter().filter(|node| node.kind() == "import_declaration");
        let specs =
            declarations.flat_map(|node| descendants(node, |_| false)).filter(|node| node.kind() == "import_spec");
        specs.filter_map(|spec| statement_of(source, spec)).collect()
    }

    fn statement_for(&self, Import { module, local, mark, .. }: &Import, _: &Source) -> String {
        if mark.is_empty() && *local == usual_name(module) {
            format!("\"{module}\"")
        } else {
            format!("{local} \"{module}\"")
        }
    }

    fn order_of(&self, import: &Import, file: &Path, _: &Drafts) -> Order {
        let is_own = module_around(folder_of(file)).is_some_and(|(_, module)| import.module.starts_with(&module));
        (
            u8::from(is_own || import.module.split('/').next().is_some_and(|host| host.contains('.'))),
            import.module.clone(),
        )
    }

    fn start_of_code(&self, source: &Source) -> usize {
        clause_of(source).map_or(0, |name| line_end(&source.text, name.end))
    }

    /// A second import makes a block of the first.
    fn block_for(&self, import: &Import, file: &Path, drafts: &mut Drafts) -> Option<usize> {
        let source = drafts.get(file);
        let mut statements = drafts.statements(file);
        statements.retain(|own| own.bindings[0].import.module != "C");
        match statements.iter().min_by_key(|own| own.block == TOP) {
            Some(Statement { block: TOP, span, .. }) => {
                drafts.splice(file, span.clone(), &format!("(\n\t{}\n)", &source.text[span.clone()]));
                Some(span.start)
            }
            Some(statement) => Some(statement.block),
            None => {
                drafts.paste(
                    file,
                    self.start_of_code(&source),
                    &format!("import {}", self.statement_for(import, &source)),
                    1,
                );
                None
            }
        }
    }

    fn is_needed_unused(&self, import: &Import, _: &Path, _: &Drafts) -> bool {
        ["_", ".", "C"].contains(&&*import.local)
    }

    fn import_like(&self, name: &str, home: &Arc<Source>, _: &Source, _: &Drafts) -> Option<Import> {
        top_imports(home).into_iter().map(|own| own.import).find(|own| own.local == name)
    }
}

fn statement_of(source: &Source, spec: Node) -> Option<Statement> {
    let (module, alias) = (field(source, spec, "path")?.trim_matches(['"', '`']), field(source, spec, "name"));
    let mut import = Import::of_module("", module, alias.unwrap_or(usual_name(module)));
    import.mark = alias.unwrap_or_default().to_owned();
    let parent = spec.parent()?;
    let list = Some(parent).filter(|parent| text_of(source, *parent).starts_with('('));
    let whole = match list {
        Some(list) if children(list).len() > 1 => spec,
        Some(list) => list.parent()?,
        None => parent,
    };
    let statement = Statement::new(source, spec.byte_range(), vec![Binding { import, item: spec.byte_range() }]);
    Some(Statement { whole: whole.byte_range(), block: list.map_or(TOP, |list| list.start_byte()), ..statement })
}

/// The name that a package at this path has by convention: without a version, or a word for the language.
pub fn usual_name(path: &str) -> &str {
    let is_a_version =
        |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok_and(|it| it > 1));
    let last = path.rsplit('/').find(|part| !is_a_version(part)).unwrap_or(path).trim_start_matches("go-");
    last.split(['.', '-']).next().unwrap_or(last)
}
