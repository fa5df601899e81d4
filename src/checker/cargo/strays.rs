//! Judging a file below `src` that no `mod` item declares, as a new module is until its parent is edited too.
//!
//! In the mirror its parent gains that item. Only the file's own errors count, since the project's build has no others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Cargo;
use super::originals::Originals;
use crate::checker::{Failure, Files, Job, Part, Reached, Verdict};
use crate::lang::rust::{ROOTS, module_at};
use crate::locate::spellings;
use crate::syntax::words::is_name;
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
        let mut parents = ROOTS.iter().map(|root| above.join(root)).chain([above.with_extension("rs")]);
        let parent = parents.find(|parent| files.has(parent)).filter(|_| is_name(&name))?;
        let text = &files.source(&parent).text;
        // A condition leaves it out, or a macro takes it in as something else than a module.
        if text.contains(&format!("{name}.rs")) {
            return None;
        }
        if !spellings(text, &name).iter().any(|span| text[..span.start].trim_end().ends_with("mod")) {
            missing.push((parent, name));
        }
    }
    Some(missing)
}
