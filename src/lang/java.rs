//! Java. Only the server says what a name means.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tree_sitter::Node;

use super::members::head_says;
use super::namespaces::{Dialect, move_file_of_class};
use super::rules::interface::braced_bodies;
use super::rules::types::is_overridable;
use super::texts::{doubt_encoded_field, is_comment, path_around, read_as_any_language};
use crate::lang::texts::written_path;
use crate::lang::tree::{children, nodes_around, text_of};
use crate::lang::{
    Change, Codebase, Declared, FilePosition, Imports, Interface, Moves, Reading, Relocation, Renames, Renaming,
    Scopes, Source, Strings, Types,
};
use crate::note::Note;
use crate::syntax::words::{is_word, last_word};
use crate::text::paths::{folder_of, relative};

pub struct Java;

const DIALECT: Dialect = Dialect { family: "java", separator: ".", clause: "package", import: "import", namespace_of };
const LINKS: [&str; 6] = ["{@link", "{@linkplain", "{@value", "@see", "@throws", "@param"];

impl Imports for Java {}

impl Scopes for Java {
    fn has_implicit_this(&self) -> bool {
        true
    }
}

impl Types for Java {
    fn has_overloads(&self) -> bool {
        true
    }

    fn is_virtual(&self, member: &FilePosition) -> bool {
        is_overridable(member)
    }

    fn says_override(&self, member: &FilePosition) -> bool {
        head_says(member, "Override")
    }

    fn anonymous_owner(&self, member: &FilePosition) -> Option<Vec<FilePosition>> {
        let method = nodes_around(member).nth(1).filter(|node| node.kind() == "method_declaration")?;
        Some(vec![anonymous_base(&member.source, method.parent()?.parent()?)?])
    }

    fn is_an_anonymous_base(&self, reference: &FilePosition) -> bool {
        let mut bases = nodes_around(reference).filter_map(|node| anonymous_base(&reference.source, node));
        bases.next().as_ref() == Some(reference)
    }
}

impl Interface for Java {
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        braced_bodies(source)
    }
}

impl Strings for Java {
    fn read(&self, hit: &FilePosition, symbol: &Declared, _: &dyn Codebase) -> Reading {
        if is_comment(hit) {
            let before = hit.before().trim_end_matches(|letter| is_word(letter) || ".#".contains(letter)).trim_end();
            return if LINKS.iter().any(|tag| before.ends_with(tag)) { Reading::Link } else { Reading::Other };
        }
        let package = &hit.source.text[path_around(hit).start..hit.offset];
        let is_its_full_name = package.strip_suffix('.') == Some(DIALECT.namespace_in(&symbol.place.source));
        match is_its_full_name && symbol.declaration.kind.is_type() && !symbol.is_member && written_path(hit).is_some()
        {
            true => Reading::Same,
            false => read_as_any_language(hit, symbol),
        }
    }
}

#[async_trait]
impl Renames for Java {
    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        doubt_encoded_field(renaming, &["toJson(", "fromJson(", "readValue(", "writeValue", "writeObject("], change);
        super::lombok::follow_name(renaming, change).await?;
        move_file_of_class(renaming, change)
    }
}

#[async_trait]
impl Moves for Java {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        DIALECT.mend_move(relocation).await
    }
}

/// The last name of the type in `new a.Pricer<T>() { }`.
fn anonymous_base(source: &Arc<Source>, creation: Node) -> Option<FilePosition> {
    let has_a_body =
        creation.kind() == "object_creation_expression" && children(creation).last()?.kind() == "class_body";
    let named = creation.child_by_field_name("type").filter(|_| has_a_body)?;
    let path = text_of(source, named).split('<').next()?.trim_end();
    Some(source.at(named.start_byte() + path.len() - last_word(path).len()))
}

/// The way from a folder of sources, which is as far above the sample as its package has parts, or is called `java`.
fn namespace_of(folder: &Path, sample: &Arc<Source>, _: &dyn Codebase) -> Option<String> {
    let package: PathBuf = DIALECT.namespace_in(sample).split_terminator('.').collect();
    let own = folder_of(&sample.path).ancestors().nth(package.iter().count());
    let own = own.filter(|root| folder_of(&sample.path).ends_with(&package) && folder.starts_with(root));
    let root = own.or_else(|| folder.ancestors().find(|above| above.ends_with("java")))?;
    Some(relative(root, folder).replace('/', "."))
}
