//! The tests of Cargo's packages. Each may observe all that its package is built from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Rust;
use super::cargo_test::{CargoTest, Part, has_examples, has_functions};
use super::crates::FAMILY;
use crate::lang::codebase::is_of;
use crate::lang::rules::suites::{STARTS_A_PROGRAM, quoted_words};
use crate::lang::runners::grouped;
use crate::lang::{FilePosition, Group, Loads, Runner, Source, Suite, Suites};
use crate::text::paths::{folder_of, joined};

static FOR_TESTS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"#\[(cfg\((all\()?test\b|[\w:]*test(_case)?\b)").ok());

impl Suites for Rust {
    fn groups(&self, suite: &Suite) -> Vec<Group> {
        let files: Vec<PathBuf> = suite
            .files
            .iter()
            .filter(|path| is_of(FAMILY, path) && !suite.codebase.is_dependency(path))
            .cloned()
            .collect();
        let packages =
            grouped(&files, |file| suite.above(file, &["Cargo.toml"]).into_iter().next().unwrap_or_default());
        let (uses, mut groups) = (uses_among(packages.keys().collect(), suite), Vec::new());
        for (manifest, own) in &packages {
            let is_shared =
                |file: &&&PathBuf, manifest: &Path| !matches!(Part::of(file, folder_of(manifest)), Part::Apart(..));
            let built = closure(manifest, &uses)
                .into_iter()
                .flat_map(|used| packages[used].iter().filter(move |file| is_shared(file, used)));
            let built: Vec<PathBuf> = built.map(|file| (*file).clone()).collect();
            let own: Vec<PathBuf> = own.iter().map(|file| (*file).clone()).collect();
            let parts = grouped(&own, |file| Part::of(file, folder_of(manifest)));
            // What has no test of its own may be a module of any other.
            let is_a_test = |file: &&&PathBuf| {
                let source = suite.codebase.source(file);
                has_functions(&source)
                    || has_examples(&source)
                    || (source.exists && folder_of(file).ends_with("tests") && !source.text.contains("pub "))
            };
            let helpers = parts
                .iter()
                .filter(|(part, _)| matches!(part, Part::Apart("test", _)))
                .filter(|(_, files)| !files.iter().any(|file| is_a_test(&file)));
            let helpers: Vec<&PathBuf> = helpers.flat_map(|(_, files)| files.iter().copied()).collect();
            for (part, files) in &parts {
                let shared = helpers.iter().filter(|_| matches!(part, Part::Apart(..)));
                let needs = built.iter().chain(files.iter().chain(shared).copied()).cloned().collect();
                let tests: Vec<PathBuf> = files.iter().filter(is_a_test).map(|file| (*file).clone()).collect();
                groups.extend((!tests.is_empty()).then_some(Group {
                    tests,
                    needs: Ok(needs),
                    runner: Some(&CargoTest),
                }));
            }
        }
        groups
    }

    fn loads(&self, source: &Arc<Source>, suite: &Suite) -> Loads {
        let text = &source.text;
        if ["process::Command", "cargo_bin", "CARGO_BIN_EXE", "trybuild", "libloading"]
            .iter()
            .any(|word| text.contains(word))
            || (text.contains("process::{") && text.contains("Command::new"))
        {
            return Err(STARTS_A_PROGRAM);
        }
        let by_path =
            quoted_words(text).filter(|word| word.ends_with(".rs")).map(|path| joined(folder_of(&source.path), path));
        let declared = text
            .lines()
            .filter_map(|line| line.trim().trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
        let modules = declared
            .flat_map(|name| [format!("{name}.rs"), format!("{name}/mod.rs")])
            .map(|name| source.path.with_file_name(name));
        Ok(by_path.chain(modules).filter(|path| suite.files.contains(path)).collect())
    }

    fn is_in_inner_test(&self, place: &FilePosition) -> bool {
        let is_marked = |head: &str| FOR_TESTS.as_ref().is_some_and(|it| it.is_match(head));
        let (syntax, text) = (place.syntax(), &place.source.text);
        syntax.is_in_comment(place.offset)
            || syntax
                .around(place.offset)
                .any(|own| is_marked(&text[syntax.extent(own).start.min(own.name.start)..own.name.start]))
    }

    fn has_inner_tests(&self) -> bool {
        true
    }

    fn is_native(&self) -> bool {
        true
    }

    fn runners(&self) -> &'static [&'static dyn Runner] {
        &[&CargoTest]
    }
}

/// For each manifest, the others whose packages it names, or that a workspace above it gives under another name.
fn uses_among<'m>(manifests: Vec<&'m PathBuf>, suite: &Suite) -> BTreeMap<&'m PathBuf, Vec<&'m PathBuf>> {
    let text_of = |file: &Path| suite.codebase.source(file).text.to_string();
    let name_in = |file: &Path| {
        Some(text_of(file).parse::<toml::Table>().ok()?.get("package")?.get("name")?.as_str()?.to_owned())
    };
    let names: Vec<Option<String>> = manifests.iter().map(|file| name_in(file)).collect();
    let uses = |manifest: &&'m PathBuf| {
        let above: Vec<String> =
            suite.above(folder_of(manifest), &["Cargo.toml"]).iter().map(|file| text_of(file)).collect();
        let mut text = text_of(manifest);
        for table in above.iter().chain([&text.clone()]).filter_map(|text| text.parse::<toml::Table>().ok()) {
            let shared = table.get("workspace").and_then(|it| it.get("dependencies")?.as_table()).into_iter().flatten();
            let taken = shared.filter(|(name, _)| text.contains(*name)).filter_map(|(_, entry)| entry.get("package"));
            let more: Vec<String> = taken.chain(table.get("patch")).map(|value| format!(" {value:?}")).collect();
            text.extend(more);
        }
        let words: BTreeSet<&str> =
            text.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter)).collect();
        let used =
            manifests.iter().zip(&names).filter(|(_, name)| name.as_deref().is_none_or(|name| words.contains(name)));
        (*manifest, used.map(|(file, _)| *file).collect())
    };
    manifests.iter().map(uses).collect()
}

fn closure<'m>(manifest: &'m PathBuf, uses: &BTreeMap<&'m PathBuf, Vec<&'m PathBuf>>) -> BTreeSet<&'m PathBuf> {
    let (mut reached, mut waiting) = (BTreeSet::from([manifest]), vec![manifest]);
    while let Some(next) = waiting.pop() {
        waiting.extend(uses[next].iter().filter(|used| reached.insert(used)));
    }
    reached
}
