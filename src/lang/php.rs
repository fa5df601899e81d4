//! PHP. Only the server says what a name means.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use super::namespaces::{Dialect, move_file_of_class};
use super::rules::interface::braced_bodies;
use super::texts::{doubt_encoded_field, is_whole_string, path_around, read_as_any_language};
use crate::lang::texts::written_path;
use crate::lang::tree::{Argument, nodes_around};
use crate::lang::{
    Change, Codebase, Declared, FilePosition, Imports, Interface, Moves, Reading, Relocation, Renames, Renaming,
    Scopes, Source, Strings, Types,
};
use crate::note::Note;
use crate::os::files::has_extension;
use crate::syntax::Role;
use crate::text::paths::{folder_of, joined, name_of, relative};

pub struct Php;

const FAMILY: &str = "php";
const DIALECT: Dialect = Dialect { family: FAMILY, separator: "\\", clause: "namespace", import: "use", namespace_of };
/// These make keys of all variables, or variables of keys.
const TAKE_ALL_VARIABLES: [&str; 3] = ["extract(", "get_defined_vars(", "$$"];
const MAKES_A_KEY: &str = "`compact` makes a key of the variable's name";

impl Scopes for Php {}

impl Types for Php {
    fn anonymous_owner(&self, member: &FilePosition) -> Option<Vec<FilePosition>> {
        let method = nodes_around(member).nth(1).filter(|node| node.kind() == "method_declaration")?;
        let class = method.parent()?.parent().filter(|class| class.kind() == "anonymous_class")?;
        let head = class.start_byte()..method.parent()?.start_byte();
        Some(member.syntax().with_role(head, Role::Base).map(|at| member.source.at(at)).collect())
    }

    fn is_an_anonymous_base(&self, reference: &FilePosition) -> bool {
        let mut around = nodes_around(reference).skip_while(|node| !node.kind().ends_with("_clause"));
        reference.syntax().has_role(reference.offset, Role::Base)
            && around.nth(1).is_some_and(|class| class.kind() == "anonymous_class")
    }
}

impl Imports for Php {
    fn manifests(&self) -> &'static [&'static str] {
        &["composer.json", "composer.lock"]
    }
}

impl Interface for Php {
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        braced_bodies(source)
    }
}

impl Strings for Php {
    fn read(&self, hit: &FilePosition, symbol: &Declared, _: &dyn Codebase) -> Reading {
        let is_in_scope = hit.path() == symbol.place.path()
            && symbol.declaration.local_to.as_ref().is_none_or(|it| it.contains(&hit.offset));
        let namespace = hit.source.text[path_around(hit).start..hit.offset].replace("\\\\", "\\");
        let is_its_full_name =
            namespace.trim_matches('\\') == DIALECT.namespace_in(&symbol.place.source) && !namespace.is_empty();
        match () {
            () if is_in_scope && symbol.place.before().ends_with('$') && is_compacted(hit) => {
                Reading::Unknown(MAKES_A_KEY)
            }
            () if is_its_full_name && symbol.declaration.kind.is_type() && written_path(hit).is_some() => Reading::Same,
            () => read_as_any_language(hit, symbol),
        }
    }
}

#[async_trait]
impl Renames for Php {
    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        if let Some((place, scope)) = renaming.declared.and_then(|(place, own)| Some((place, own.local_to.clone()?))) {
            let found = TAKE_ALL_VARIABLES.iter().find_map(|call| place.source.text[scope.clone()].find(call));
            found
                .into_iter()
                .for_each(|at| change.doubt(place.source.at(scope.start + at), "this takes variables by their names"));
        }
        // The server takes the strings of `compact` for references, but they are keys too.
        for key in renaming.places.iter().filter(|place| is_compacted(place)) {
            change.withhold(key, MAKES_A_KEY);
        }
        doubt_encoded_field(renaming, &["json_encode(", "serialize(", "get_object_vars("], change);
        move_file_of_class(renaming, change)
    }
}

#[async_trait]
impl Moves for Php {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        let names = relocation.files.iter().map(|path| name_of(path)).collect();
        for source in relocation.sources(names, |path| super::codebase::is_of(FAMILY, path)).await? {
            mend_paths(relocation, &source);
        }
        DIALECT.mend_move(relocation).await
    }

    fn why_needed(&self, place: &FilePosition, _: &FilePosition, from: &Path) -> Option<&'static str> {
        let is_required = ["require", "include"].iter().any(|word| super::texts::line_before(place).contains(word));
        (is_required && has_extension(place.path(), &[FAMILY]) && place.rest().starts_with(&name_of(from)))
            .then_some("this may load the file")
    }
}

fn is_compacted(place: &FilePosition) -> bool {
    let mut arguments = nodes_around(place).filter_map(|node| Argument::of(&place.source, node));
    is_whole_string(place) && arguments.next().is_some_and(|argument| argument.function() == "compact")
}

/// `__DIR__ . '/lib/fees.php'`
fn mend_paths(relocation: &mut Relocation, source: &Arc<Source>) {
    for place in super::members::code_hits(source, "__DIR__") {
        let string = place.after().trim_start().strip_prefix('.').map(str::trim_start);
        let written =
            string.and_then(|rest| rest.strip_prefix(['"', '\''])?.strip_prefix('/')?.split(['"', '\'']).next());
        let Some(written) = written.filter(|written| !written.contains('$')) else {
            if relocation.leaves_its_folder(&source.path) {
                relocation.change.doubt(place, "this path starts at the folder that the file leaves");
            }
            continue;
        };
        let start = written.as_ptr().addr() - source.text.as_ptr().addr();
        relocation.mend_path(source, start..start + written.trim_end_matches('/').len());
    }
}

/// By the `psr-4` tables of the nearest `composer.json`.
fn namespace_of(folder: &Path, _: &Arc<Source>, codebase: &dyn Codebase) -> Option<String> {
    let manifest = folder.ancestors().map(|above| above.join("composer.json")).find(|path| codebase.has(path))?;
    let all: serde_json::Value = serde_json::from_str(&codebase.source(&manifest).text).ok()?;
    let tables = ["autoload", "autoload-dev"].into_iter().filter_map(|key| all[key]["psr-4"].as_object());
    let roots =
        tables.flatten().filter_map(|(prefix, root)| Some((prefix, joined(folder_of(&manifest), root.as_str()?))));
    let (prefix, root) =
        roots.filter(|(_, root)| folder.starts_with(root)).max_by_key(|(_, root)| root.iter().count())?;
    Some(format!("{prefix}{}", relative(&root, folder).replace('/', "\\")).trim_matches('\\').to_owned())
}
