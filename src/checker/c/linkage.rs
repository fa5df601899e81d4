//! What changed build scripts do beyond the units' commands. Sextant runs no linker and no custom command, so each
//! such change is a doubt.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::configure::Configuration;
use super::database::Entry;
use super::pairs::Pair;
use crate::text::clip;

/// Flags of the compiler that can break a link without a change to any symbol's name.
const LINKAGE_FLAGS: [&str; 6] = ["-fvisibility", "-fPIC", "-fpic", "-fsanitize", "-fopenmp", "--coverage"];

/// Each reason ends the sentence "It does not check all of these scripts:".
pub fn doubts(now: &Configuration, before: &Configuration, pairs: &[Pair], scripts: &[PathBuf]) -> Vec<String> {
    let all = [relinked(now, before), regrouped(pairs), other_linkage(pairs), other_steps(now, before, scripts)];
    all.into_iter().flatten().collect()
}

/// A target that is new, or whose libraries or flags differ, may not link.
fn relinked(now: &Configuration, before: &Configuration) -> Option<String> {
    let differing = now.links.iter().filter(|(target, line)| before.links.get(*target) != Some(line));
    let targets = differing.map(|(target, _)| format!("`{target}`")).collect::<Vec<_>>().join(", ");
    (!targets.is_empty())
        .then(|| format!("the link line of {} is new or has changed, and Sextant runs no linker", clip(&targets, 200)))
}

/// The check of symbols takes a definition in any target for enough, so it cannot see one leave the right target.
fn regrouped(pairs: &[Pair]) -> Option<String> {
    let present = || pairs.iter().filter_map(|pair| pair.now.as_deref());
    let (files, targets): (BTreeSet<_>, BTreeSet<_>) = present().map(|entry| (&entry.file, &entry.target)).unzip();
    let mut gone = pairs.iter().filter(|pair| pair.now.is_none()).filter_map(|pair| pair.before.as_deref());
    let entry = gone.find(|entry| files.contains(&entry.file) && targets.contains(&entry.target))?;
    Some(format!("{} has left one target and is in another, so the first may not link", entry.file.display()))
}

fn other_linkage(pairs: &[Pair]) -> Option<String> {
    let flags = |entry: &Entry| -> BTreeSet<String> {
        entry.arguments.iter().filter(|word| LINKAGE_FLAGS.iter().any(|flag| word.starts_with(flag))).cloned().collect()
    };
    let mut both = pairs.iter().filter_map(|pair| pair.now.as_deref().zip(pair.before.as_deref()));
    let flag = both.find_map(|(now, before)| flags(now).symmetric_difference(&flags(before)).next().cloned())?;
    Some(format!("`{flag}` has come or gone, which only the linker can judge"))
}

/// A command of the build differs, or runs a script that does.
fn other_steps(now: &Configuration, before: &Configuration, scripts: &[PathBuf]) -> Option<String> {
    let names: Vec<_> = scripts.iter().filter_map(|path| path.file_name()?.to_str()).collect();
    let runs_one = |step: &&String| names.iter().any(|name| *name != "CMakeLists.txt" && step.contains(name));
    let step = now.steps.symmetric_difference(&before.steps).next().or_else(|| now.steps.iter().find(runs_one))?;
    Some(format!("a custom command has changed, and Sextant runs none: {}", clip(step, 200)))
}
