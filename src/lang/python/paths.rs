//! What a move must mend in Python besides imports: dotted paths in strings, and files that a module finds beside itself.

use std::path::Path;

use super::dotted::path_at;
use super::modules::{FAMILY, Python, module_at};
use crate::lang::Strings;
use crate::lang::codebase::is_of;
use crate::lang::members::code_hits;
use crate::lang::texts::{is_comment, is_settings, is_whole_string, line_before};
use crate::lang::tree::literal_around;
use crate::lang::{FilePosition, Relocation};
use crate::locate::spellings;
use crate::note::Note;
use crate::syntax::{Grammar, Region};
use crate::text::paths::{folder_of, name_of, relative};

/// These load a module whose name is put together, or all of a folder.
const LOADERS: [&str; 5] = ["import_module(", "__import__(", "iter_modules(", "walk_packages(", "import_string("];
/// These lead to a module's own folder or package.
const OWN_PLACES: [&str; 3] = ["__file__", "__package__", "__path__"];

pub async fn mend(relocation: &mut Relocation<'_>, old: &Path, new: &Path) -> Result<(), Note> {
    doubt_own_places(relocation);
    let Some((old_name, new_name)) = dotted_names(relocation, old, new) else { return Ok(()) };
    let is_read = |path: &Path| is_of(FAMILY, path) || Python.may_be_named_in(path);
    for source in relocation.sources([name_of(old)].into(), is_read).await? {
        let hits = spellings(&source.text, &name_of(old)).into_iter().map(|span| source.at(span.start));
        for hit in
            hits.filter(|hit| !is_comment(hit) && (source.syntax.grammar.is_none() || literal_around(hit).is_some()))
        {
            mend_string(relocation, &hit, (&old_name, &new_name));
        }
    }
    doubt_loaders(relocation, &old_name);
    Ok(())
}

/// The module's absolute name, now and afterwards.
fn dotted_names(relocation: &Relocation, old: &Path, new: &Path) -> Option<(String, Option<String>)> {
    let root = old.ancestors().skip(1).find(|folder| !relocation.codebase.has(&folder.join("__init__.py")))?;
    let name = |module: &Path| relative(root, module).replace('/', ".");
    Some((name(old), new.starts_with(root).then(|| name(new))))
}

fn mend_string(relocation: &mut Relocation, hit: &FilePosition, (old, new): (&str, &Option<String>)) {
    let is_loaded = is_whole_string(hit)
        && LOADERS.iter().chain(&["find_spec(", "modules["]).any(|call| line_before(hit).contains(call));
    let Some(path) = path_at(hit).or(is_loaded.then(|| hit.offset..hit.offset + hit.word().len())) else { return };
    let (written, end) = (&hit.source.text[path.clone()], hit.offset + hit.word().len());
    let is_a_file = Grammar::of(Path::new(written)).is_some() || is_settings(Path::new(written));
    if is_a_file || relocation.change.touches(&hit.source, path.start..end) {
        return;
    }
    match new {
        Some(new) if hit.source.text[path.start..end] == *old => {
            relocation.change.replace(&hit.source, path.start..end, new)
        }
        _ if old.ends_with(hit.source.text[path.start..end].trim_start_matches('.')) && hit.offset > path.start => {
            relocation.change.doubt(hit.clone(), "this path may name the module");
        }
        _ => {}
    }
}

/// A loader may get the module's name from a string, or find it in its package.
fn doubt_loaders(relocation: &mut Relocation, old: &str) {
    let (package, name) = old.rsplit_once('.').unwrap_or(("", old));
    let old_package = folder_of(&module_at(&relocation.change.moves[0].from)).to_owned();
    for source in relocation.codebase.code_with(FAMILY, &LOADERS) {
        let is_computed = |at: &usize| {
            let rest = source.text[*at..].split_once('(').map_or("", |(_, rest)| rest.trim_start());
            let after_literal = rest.strip_prefix(['"', '\'']).and_then(|rest| rest.split_once(['"', '\'']));
            source.syntax.region(*at) == Region::Code
                && after_literal.is_none_or(|(_, after)| !after.starts_with([')', ',']))
        };
        let calls = LOADERS.iter().flat_map(|call| source.text.match_indices(call)).map(|(at, _)| at);
        let Some(call) = calls.filter(is_computed).min() else { continue };
        let is_quoted =
            |text: &str| ['"', '\''].iter().any(|quote| source.text.contains(&format!("{quote}{text}{quote}")));
        let names_package = !package.is_empty()
            && (is_quoted(package)
                || is_quoted(&format!("{package}."))
                || source.text.contains(&format!("{package}.{{")));
        let is_its_package = folder_of(&source.path) == old_package
            && ["__name__", "__package__", "__path__"].iter().any(|own| source.at(call).line_text().contains(own));
        if is_quoted(name) || names_package || is_its_package {
            relocation.change.doubt(source.at(call), "this may load the module by a name that is put together");
        }
    }
}

fn doubt_own_places(relocation: &mut Relocation) {
    for source in relocation.moving(FAMILY) {
        let changes_parent = folder_of(&relocation.moved(&relocation.change.moves[0].from))
            != folder_of(&relocation.change.moves[0].from);
        for place in OWN_PLACES.iter().flat_map(|name| code_hits(&source, name)).filter(|place| !place.site().is_member)
        {
            let line = place.line_text();
            let climbs = line.matches("parent").count() + line.matches("dirname").count() > 1
                || line.contains("..")
                || line.contains("parents");
            if relocation.leaves_its_folder(&source.path) || (changes_parent && climbs) {
                relocation.change.doubt(place, "this path starts at the folder that the file leaves");
            }
        }
    }
}
