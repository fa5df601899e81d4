//! The command line of `cargo test`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::lang::runners::grouped;
use crate::lang::{Command, Invocation, Runner, Source, Suite};
use crate::text::paths::{folder_of, name_of, relative, stem_of};

const VALUED: [&str; 13] = [
    "-p",
    "--package",
    "--test",
    "--bin",
    "--example",
    "--bench",
    "-F",
    "--features",
    "--manifest-path",
    "-j",
    "--skip",
    "--test-threads",
    "--profile",
];
static TEST: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"#\[([\w:]*test(_case)?|quickcheck)\b|#\[cfg\(test\)\]\s*mod \w+ \{").ok());

pub struct CargoTest;

/// What Cargo builds a file into.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The library, or a program.
    Product,
    /// By the option that selects it, and its name.
    Apart(&'static str, String),
}

impl Part {
    pub fn of(file: &Path, package: &Path) -> Self {
        let mut names = file.strip_prefix(package).unwrap_or(file).iter();
        let kinds = [("tests", "test"), ("examples", "example"), ("benches", "bench")];
        let kind = names.next().and_then(|folder| kinds.into_iter().find(|(own, _)| folder == *own));
        kind.zip(names.next())
            .map_or(Self::Product, |((_, option), name)| Self::Apart(option, stem_of(Path::new(name))))
    }
}

pub fn has_functions(source: &Source) -> bool {
    TEST.as_ref().is_some_and(|it| it.is_match(&source.text))
}

pub fn has_examples(source: &Source) -> bool {
    ["/// ```", "//! ```", "doc = include_str!", "/// ~~~"].iter().any(|mark| source.text.contains(mark))
}

fn package_of(test: &Path, suite: &Suite) -> PathBuf {
    suite.above(test, &["Cargo.toml"]).first().map_or(folder_of(test), |file| folder_of(file)).to_owned()
}

/// How the names of a file's tests begin. `None` for a crate's root, and where the layout does not tell.
fn module_of(test: &Path, package: &Path) -> Option<String> {
    let way = relative(package, test);
    let inner = way.strip_prefix("src/")?.trim_end_matches(".rs").trim_end_matches("/mod");
    (!["lib", "main"].contains(&inner) && !inner.starts_with("bin/")).then(|| format!("{}::", inner.replace('/', "::")))
}

/// The options for a file whose target the manifest declares.
fn as_declared(test: &Path, package: &Path, suite: &Suite) -> Option<Vec<String>> {
    let Part::Apart(option, stem) = Part::of(test, package) else { return None };
    let manifest: toml::Table = suite.codebase.source(&package.join("Cargo.toml")).text.parse().ok()?;
    let text = |target: &toml::Value, key: &str| Some(target.get(key)?.as_str()?.to_owned());
    let is_its = |target: &&toml::Value| match text(target, "path") {
        Some(path) => Part::of(&package.join(path), package) == Part::of(test, package),
        None => text(target, "name").as_ref() == Some(&stem),
    };
    let target = manifest.get(option)?.as_array()?.iter().find(is_its)?;
    let features = target.get("required-features").and_then(toml::Value::as_array).into_iter().flatten();
    let features = features.filter_map(toml::Value::as_str).map(|name| format!("--features={name}"));
    Some([format!("--{option}"), text(target, "name")?].into_iter().chain(features).collect())
}

impl Runner for CargoTest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["cargo", "test"], &["cargo", "nextest", "run"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        let mut commands = Vec::new();
        for (package, tests) in grouped(tests, |test| package_of(test, suite)) {
            let mut add = |words: Vec<String>| commands.push(Command::new(&package, &["cargo", "test"], words));
            let has = |name: &str| suite.files.contains(&package.join(name));
            let (inner, apart): (Vec<_>, Vec<_>) =
                tests.into_iter().partition(|test| Part::of(test, &package) == Part::Product);
            let (units, examples): (Vec<&PathBuf>, Vec<&PathBuf>) = (
                inner.iter().copied().filter(|test| has_functions(&suite.codebase.source(test))).collect(),
                inner
                    .iter()
                    .copied()
                    .filter(|test| has_examples(&suite.codebase.source(test)) && has("src/lib.rs"))
                    .collect(),
            );
            if !units.is_empty() {
                let kinds = [
                    (has("src/lib.rs"), "--lib"),
                    (!has("src/lib.rs") || has("src/main.rs") || package.join("src/bin").is_dir(), "--bins"),
                ];
                let filters: Option<Vec<String>> = units.iter().map(|test| module_of(test, &package)).collect();
                let kinds = kinds.into_iter().filter(|(is_there, _)| *is_there).map(|(_, option)| option.to_owned());
                add(kinds
                    .chain(filters.into_iter().flat_map(|all| ["--".to_owned()].into_iter().chain(all)))
                    .collect());
            }
            let (declared, apart): (Vec<_>, Vec<_>) = apart
                .into_iter()
                .map(|test| (test, as_declared(test, &package, suite)))
                .partition(|(_, words)| words.is_some());
            BTreeSet::from_iter(declared.into_iter().filter_map(|(_, words)| words)).into_iter().for_each(&mut add);
            let apart: Vec<&PathBuf> = apart.into_iter().map(|(test, _)| test).collect();
            let parts: BTreeSet<Part> = apart.iter().map(|test| Part::of(test, &package)).collect();
            let selection = parts.into_iter().flat_map(|part| match part {
                Part::Apart(option, name)
                    if has(&format!("tests/{name}.rs"))
                        || has(&format!("tests/{name}/main.rs"))
                        || option != "test" =>
                {
                    vec![format!("--{option}"), name]
                }
                _ => vec!["--tests".to_owned()],
            });
            let mut selection: Vec<String> = selection.collect();
            if selection.iter().any(|word| word == "--tests") {
                selection = vec!["--tests".to_owned()];
            }
            if !selection.is_empty() {
                add(selection);
            }
            if !examples.is_empty() {
                add(["--doc", "--"]
                    .map(str::to_owned)
                    .into_iter()
                    .chain(examples.iter().map(|test| relative(&package, test)))
                    .collect());
            }
        }
        commands
    }

    fn has_run(&self, run: &Invocation, test: &Path, suite: &Suite) -> bool {
        let (package, chosen) = (package_of(test, suite), run.values(&["-p", "--package"]));
        let manifest = &suite.codebase.source(&package.join("Cargo.toml")).text;
        let is_chosen = |name: &&str| {
            manifest.lines().any(|line| line.starts_with("name") && line.contains(&format!("\"{name}\"")))
        };
        let is_around =
            package.starts_with(run.directory) || run.directory.starts_with(&package) || run.has("--workspace");
        let selects = ["--lib", "--bins", "--bin", "--doc", "--test"].iter().any(|option| run.has(option));
        let is_built = match Part::of(test, &package) {
            Part::Product => ["--lib", "--bins", "--bin", "--doc"].iter().any(|option| run.has(option)),
            Part::Apart(option, name) => {
                run.values(&[&format!("--{option}")]).iter().any(|own| *own == name || own.contains('*'))
            }
        };
        let (filters, text) = (run.operands(&VALUED), &suite.codebase.source(test).text);
        let own = format!("{} {}", module_of(test, &package).unwrap_or_default(), name_of(test));
        let passes = |filter: &&str| filter.split("::").all(|word| own.contains(word) || text.contains(word));
        (if chosen.is_empty() { is_around } else { chosen.iter().any(is_chosen) })
            && (!selects || is_built)
            && (filters.is_empty() || filters.iter().any(passes))
    }
}
