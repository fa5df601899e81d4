//! What a module exports, and what the language and its frameworks use by themselves.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::dialect::{EcmaScript, is_ambient};
use super::locating::bare;
use crate::lang::members::preamble;
use crate::lang::tree::nodes_around;
use crate::lang::{Codebase, Declarations, FilePosition, ImplicitUse, owner_of, wildcard_importers};
use crate::syntax::{Kind, Role};
use crate::text::paths::{folder_of, relative, stem_of};

/// The exports that frameworks look for in a module of a page, a route or a function.
const ENTRY_POINTS: &str = "GET HEAD POST PUT PATCH DELETE OPTIONS getServerSideProps getStaticProps getStaticPaths generateMetadata \
    generateStaticParams metadata middleware config loader action actions load meta links headers prerender handler activate \
    deactivate up down setup teardown";
const MEMBERS: &str =
    "then next return throw render dispose connectedCallback disconnectedCallback attributeChangedCallback";

impl Declarations for EcmaScript {
    fn is_refactored(&self) -> bool {
        true
    }

    fn implicit_use(&self, place: &FilePosition, codebase: &dyn Codebase) -> Option<ImplicitUse> {
        let (own, name, syntax) = (place.declaration()?, place.word(), place.syntax());
        let is_among = |names: &str| names.split_whitespace().any(|own| own == name);
        let is_decorated = preamble(&place.source, own).lines().any(|line| line.trim_start().starts_with('@'));
        let is_an_entry = || {
            let module = crate::lang::Imports::module_name(self, place.path());
            let asks =
                |file: &std::sync::Arc<crate::lang::Source>| crate::lang::Imports::asks_for(self, file, place.path());
            !codebase.code_with(super::dialect::FAMILY, &[&module]).iter().any(asks)
        };
        let is_special = syntax.grammar.is_some_and(|grammar| grammar.is_special(name, own));
        Some(match own.kind {
            _ if is_special || (own.is_member && is_among(MEMBERS)) => {
                ImplicitUse::Certain("the language or a library calls it by this name")
            }
            _ if is_decorated => ImplicitUse::Certain("its decorator may register it"),
            Kind::Method
                if ["ng", "component"]
                    .iter()
                    .any(|start| name.strip_prefix(start).is_some_and(|it| it.starts_with(char::is_uppercase))) =>
            {
                ImplicitUse::Possible("a framework may call it by this name")
            }
            Kind::Method if owner_of(place).is_none() => ImplicitUse::Possible("whatever takes the object may call it"),
            _ if own.is_member || own.local_to.is_some() => return None,
            _ if is_among(ENTRY_POINTS) && export_before(place).is_some() && is_an_entry() => {
                ImplicitUse::Certain("a framework looks for this export")
            }
            _ if syntax.has_role(place.offset, Role::DefaultExport) && is_an_entry() => {
                ImplicitUse::Possible("a framework may load the module")
            }
            _ if is_ambient(&place.source) && !place.source.text.contains("require(") => {
                ImplicitUse::Possible("any page or script can use it")
            }
            _ => return None,
        })
    }

    fn unnamed_uses(&self, place: &FilePosition, codebase: &dyn Codebase) -> Vec<(FilePosition, &'static str)> {
        let is_listed = |hit: &FilePosition| {
            hit.line_text().contains("export") || hit.declaration().is_some_and(|own| own.kind == Kind::Key)
        };
        let is_exported = crate::lang::code_hits(&place.source, place.word()).iter().any(is_listed);
        crate::lang::module_values::unnamed_uses(place, &super::dialect::LOOKUPS, is_exported, codebase)
    }

    fn is_public(&self, place: &FilePosition, references: &[FilePosition], codebase: &dyn Codebase) -> bool {
        let top = std::iter::successors(Some(place.clone()), owner_of).last().unwrap_or(place.clone());
        let is_private = place.before().ends_with('#')
            || place.declaration().is_some_and(|own| preamble(&place.source, own).contains("private "));
        let is_listed = |file: &FilePosition| {
            file.site().is_import && file.line_text().contains("export") || file.line_text().contains("exports")
        };
        let mut showing: BTreeSet<_> =
            references.iter().filter(|it| is_listed(it)).map(|it| it.path().to_owned()).collect();
        if top != *place {
            showing.extend(codebase.containing(top.word()).into_iter().filter(|path| stem_of(path) == "index"));
        }
        showing.extend(export_before(&top).map(|_| place.path().to_owned()));
        let barrels: Vec<_> =
            showing.iter().flat_map(|path| wildcard_importers(&codebase.source(path), codebase)).collect();
        let is_a_namespace = || {
            codebase
                .containing("export * as ")
                .iter()
                .any(|path| crate::lang::Imports::asks_for(self, &codebase.source(path), place.path()))
        };
        !is_private
            && (showing.iter().chain(&barrels).any(|path| is_an_entry(path, codebase))
                || (!showing.is_empty() && is_a_namespace()))
    }
}

/// Whether a module is where the users of a package enter it.
pub fn is_an_entry(path: &Path, codebase: &dyn Codebase) -> bool {
    let Some(manifest) = path.ancestors().map(|folder| folder.join("package.json")).find(|file| codebase.has(file))
    else {
        return stem_of(path) == "index";
    };
    let table: serde_json::Value = serde_json::from_str(&codebase.source(&manifest).text).unwrap_or_default();
    let entries = ["main", "module", "types", "exports", "browser"].map(|key| table[key].to_string()).concat();
    let way = relative(folder_of(&manifest), &bare(path));
    let inner =
        way.split_once('/').filter(|(top, _)| ["src", "lib", "source"].contains(top)).map_or(&*way, |(_, inner)| inner);
    inner == "index"
        || entries.contains(&format!("/{inner}."))
        || entries.contains(&format!("\"{way}"))
        || entries.contains("/*")
}

/// The words `export` or `export default` before a declaration, with the space after them.
pub fn export_before(place: &FilePosition) -> Option<Range<usize>> {
    let statement = nodes_around(place).take(5).find(|node| node.kind() == "export_statement")?;
    let keyword = statement.children(&mut statement.walk()).find(|child| child.kind() == "export")?;
    Some(keyword.start_byte()..statement.child_by_field_name("declaration")?.start_byte())
}

/// Where the word `export` would go.
pub fn start_of_statement(place: &FilePosition) -> Option<usize> {
    let statement = nodes_around(place).find(|node| node.parent().is_some_and(|parent| parent.kind() == "program"))?;
    statement
        .children(&mut statement.walk())
        .find(|child| child.kind() != "decorator" && !child.is_extra())
        .map(|child| child.start_byte())
}

pub fn is_only_a_type(place: &FilePosition) -> bool {
    let all = crate::lang::names::top_declarations(&place.source, place.word());
    all.iter().all(|place| place.declaration().is_some_and(|own| [Kind::Interface, Kind::Alias].contains(&own.kind)))
}
