//! Judging a file below `src` that no `mod` item declares, as a new module is until its parent is edited too.
//!
//! In the mirror its parent gains that item. Only the file's own errors count, since the project's build has no others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Cargo;
use super::originals::Originals;
use crate::checker::{Failure, Files, Job, Part, Reached, Verdict};
use crate::lang::rust::{ROOTS, module_at};
use crate::lang::{FilePosition, Source, code_hits};
use crate::os::files::has_extension;
use crate::syntax::words::{is_name, last_word};
use crate::text::paths::name_of;

/// The names that each parent lacks.
type Missing = BTreeMap<PathBuf, BTreeSet<String>>;

pub fn can_be_taken_in(path: &Path, files: &Files) -> bool {
    missing_for(path, files).is_some_and(|missing| !missing.is_empty())
}

pub async fn judge(cargo: &Cargo, job: &Job) -> Result<Verdict, Failure> {
    let (mut missing, mut originals) = (Missing::new(), Originals::default());
    for (parent, name) in cargo.strays.iter().filter_map(|path| missing_for(path, &job.files)).flatten() {
        missing.entry(parent).or_default().insert(name);
    }
    for (parent, names) in missing {
        let items = names.iter().map(|name| format!("\n#[allow(unused, missing_docs, unreachable_pub)] mod {name};"));
        originals.replace(
            job,
            &parent,
            &format!("{}{}", &*job.files.source(&parent).text, String::from_iter(items)),
        )?;
    }
    let mut verdict = cargo.check(job).await?;
    verdict.parts.iter_mut().for_each(|part| keep_only(&cargo.strays, part));
    Ok(verdict)
}

fn keep_only(strays: &[PathBuf], part: &mut Part) {
    part.files.retain(|path| strays.contains(path));
    part.errors.retain(|error| strays.contains(&error.path));
    part.errors.iter_mut().for_each(|error| error.message.push_str(" (no `mod` item declares this file yet)"));
    if part.reached == Reached::OwnErrors && part.errors.is_empty() {
        part.reached = Reached::Nothing;
    }
}

/// The items that would join a file to its crate, each as a parent and a name. `None` where no such items would.
fn missing_for(path: &Path, files: &Files) -> Option<Vec<(PathBuf, String)>> {
    let package = path.ancestors().find(|folder| files.has(&folder.join("Cargo.toml")))?;
    let (top, mut missing) = (package.join("src"), Vec::new());
    let module = Some(module_at(path)).filter(|module| files.has(path) && module.starts_with(&top))?;
    for module in module.ancestors().take_while(|module| *module != top) {
        let (name, above) = (name_of(module), module.parent()?);
        let parents = ROOTS.iter().map(|root| above.join(root)).chain([above.with_extension("rs")]);
        // Beside both a library and a program, it may be meant for either.
        let [parent] = <[PathBuf; 1]>::try_from(Vec::from_iter(parents.filter(|parent| files.has(parent)))).ok()?;
        let source = files.source(&parent);
        let is_included = source.text.contains(&format!("{name}.rs")) || source.text.contains("automod");
        if !is_name(&name) || is_included || may_come_from_a_macro(&name, &source, (package, files)) {
            return None;
        }
        if !code_hits(&source, &name).iter().any(follows_mod) {
            missing.push((parent, name));
        }
    }
    Some(missing)
}

fn follows_mod(name: &FilePosition) -> bool {
    last_word(name.before().trim_end_matches("r#").trim_end()) == "mod"
}

fn may_come_from_a_macro(name: &str, parent: &Arc<Source>, (package, files): (&Path, &Files)) -> bool {
    let is_an_argument = |hit: &FilePosition| {
        hit.syntax().is_bare_tokens(hit.offset) && !hit.syntax().around(hit.offset).any(|it| it.kind.is_function())
    };
    let is_in_a_body = |hit: FilePosition| follows_mod(&hit) && hit.syntax().is_in_macro_body(hit.offset);
    let sources = files.below(package).filter(|path| has_extension(path, &["rs"])).map(|path| files.source(path));
    let mut with_macros = sources.filter(|source| source.text.contains("macro_rules"));
    code_hits(parent, name).iter().any(is_an_argument)
        || with_macros.any(|source| code_hits(&source, name).into_iter().any(is_in_a_body))
}
