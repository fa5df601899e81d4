//! The tests of a JavaScript or TypeScript project, and what running a module may load.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::EcmaScript;
use super::dialect::FAMILY;
use super::imports::{imported, is_a_package, is_of_node};
use super::jest::Jest;
use super::node_test::NodeTest;
use super::vitest::Vitest;
use crate::lang::codebase::is_of;
use crate::lang::rules::suites::{
    COMPUTES_AN_IMPORT, LISTS_A_FOLDER, STARTS_A_PROGRAM, is_given_a_computed_name, quoted_words, spelt,
};
use crate::lang::{Group, Loads, Runner, Source, Suite, Suites, is_named_as_a_test};
use crate::text::paths::{folder_of, joined, name_of, stem_of};

const STARTING: [&str; 15] = [
    "child_process",
    "worker_threads",
    "cluster",
    "vm",
    "execa",
    "cross-spawn",
    "tinyexec",
    "zx",
    "shelljs",
    "puppeteer",
    "playwright",
    "@playwright/test",
    "cypress",
    "@fastify/autoload",
    "require-all",
];
const LOADING: [&str; 5] = ["require", "import", "importActual", "requireActual", "resolve"];
const LISTING: [&str; 5] = ["readdir", "readdirSync", "glob", "globSync", "globby"];
/// How the names of the files begin whose settings may load code before a test.
const SETTINGS: [&str; 8] =
    ["vitest.", "vite.config.", "jest.config.", "babel.config.", ".babelrc", ".mocharc", "tsconfig", "jsconfig"];

impl Suites for EcmaScript {
    fn groups(&self, suite: &Suite) -> Vec<Group> {
        let settings: Vec<&PathBuf> =
            suite.files.iter().filter(|path| is_of_settings(path) && !suite.codebase.is_dependency(path)).collect();
        let loaded: Vec<Vec<PathBuf>> = settings.iter().map(|file| loaded_by_settings(file, suite)).collect();
        let group = |path: &PathBuf| {
            let source = suite.codebase.source(path);
            let around = || settings.iter().zip(&loaded).filter(|(file, _)| path.starts_with(folder_of(file)));
            let runner = runner_of(&source, around().map(|(file, _)| suite.codebase.source(file)).collect());
            let is_a_test = (is_named_as_a_test(path) && name_of(path).matches('.').count() > 1)
                || source.text.contains("import.meta.vitest")
                || (suite.is_among_tests(path) && has_tests(&source));
            let needs = || Ok(around().flat_map(|(_, files)| files.clone()).collect());
            is_a_test.then(|| Group { tests: vec![path.clone()], needs: needs(), runner })
        };
        let may_be_one = |path: &&PathBuf| {
            suite.is_among_tests(path) || suite.codebase.source(path).text.contains("import.meta.vitest")
        };
        suite
            .code(FAMILY)
            .filter(|path| !name_of(path).ends_with(".d.ts"))
            .filter(may_be_one)
            .filter_map(group)
            .collect()
    }

    fn loads(&self, source: &Arc<Source>, suite: &Suite) -> Loads {
        let specifiers = imported(source).ok_or("could not be parsed")?;
        let is_a_loader =
            |hit: &crate::lang::FilePosition| hit.word() != "resolve" || hit.before().ends_with("require.");
        if specifiers.iter().any(|name| STARTING.contains(&name.trim_start_matches("node:")))
            || ["new Worker(", "Bun.spawn", "Deno.Command"].iter().any(|call| source.text.contains(call))
        {
            return Err(STARTS_A_PROGRAM);
        }
        if spelt(source, &LOADING).filter(is_a_loader).any(|hit| is_given_a_computed_name(&hit))
            || ["import.meta.glob", "require.context("].iter().any(|call| source.text.contains(call))
        {
            return Err(COMPUTES_AN_IMPORT);
        }
        if suite.is_among_tests(&source.path) && spelt(source, &LISTING).any(|hit| hit.site().is_call) {
            return Err(LISTS_A_FOLDER);
        }
        let mocked =
            quoted_words(&source.text).filter(|_| source.text.contains("ock(")).chain(specifiers.iter().copied());
        let namesakes = mocked.flat_map(|name| suite.named(&stem_of(Path::new(name.trim_start_matches("node:")))));
        let mut files: Vec<PathBuf> =
            namesakes.filter(|file| file.iter().any(|folder| folder == "__mocks__")).collect();
        for specifier in specifiers {
            files.extend(resolve(source, specifier, suite).ok_or("imports what is built, or cannot be found")?);
        }
        // What is mocked, or loaded under another name than `require`.
        let paths = quoted_words(&source.text).filter(|word| word.starts_with("./") || word.starts_with("../"));
        files.extend(paths.flat_map(|path| modules_at(&joined(folder_of(&source.path), path), suite)));
        Ok(files)
    }

    fn runners(&self) -> &'static [&'static dyn Runner] {
        &[&Vitest, &Jest, &NodeTest]
    }
}

fn is_of_settings(path: &Path) -> bool {
    let name = name_of(path);
    name == "package.json" || SETTINGS.iter().any(|start| name.starts_with(start))
}

/// A script without the functions of a runner is a test if it asserts something and exports nothing.
fn has_tests(source: &Arc<Source>) -> bool {
    spelt(source, &["it", "test", "describe", "suite"])
        .any(|hit| !hit.site().is_member && hit.after().starts_with(['(', '.']))
        || (source.text.contains("assert") && !source.text.contains("export"))
        || folder_of(&source.path).ends_with("__tests__") && !source.text.contains("export")
}

/// By what the test imports, or else by the nearest settings that name one.
fn runner_of(test: &Source, mut settings: Vec<Arc<Source>>) -> Option<&'static dyn Runner> {
    let named_in = |text: &str| -> Option<&'static dyn Runner> {
        let names = |word: &str| quoted_words(text).any(|own| own == word);
        match () {
            () if names("node:test") || text.contains("node --test") => Some(&NodeTest),
            () if names("vitest") || names("vitest/config") || text.contains("\"vitest ") => Some(&Vitest),
            () if names("jest") || names("@jest/globals") || text.contains("\"jest ") => Some(&Jest),
            () => None,
        }
    };
    settings.sort_by_key(|file| std::cmp::Reverse(file.path.iter().count()));
    let by_settings =
        |file: &Arc<Source>| named_in(&format!("\"{}\"", stem_of(&file.path))).or_else(|| named_in(&file.text));
    named_in(&test.text).or_else(|| settings.iter().find_map(by_settings))
}

/// The modules that a file of settings names, and itself if it is one.
fn loaded_by_settings(file: &Path, suite: &Suite) -> Vec<PathBuf> {
    let text = &suite.codebase.source(file).text;
    let part = match name_of(file) {
        name if name == "package.json" => {
            let all: Value = serde_json::from_str(text).unwrap_or_default();
            [&all["jest"], &all["mocha"], &all["imports"], &all["scripts"]["test"]]
                .map(|it| it.to_string().replace([' ', '='], "\""))
                .concat()
        }
        name if name.contains("sconfig") => {
            text.split("\"paths\"").skip(1).filter_map(|rest| rest.split('}').next()).collect()
        }
        _ => text
            .lines()
            .filter(|line| !line.contains("exclude") && !line.contains("Ignore") || line.contains("etup"))
            .collect(),
    };
    let paths = quoted_words(&part).map(|word| joined(folder_of(file), word.trim_start_matches("<rootDir>/")));
    let named = paths.filter(|path| !path.is_dir()).flat_map(|path| modules_at(&path, suite));
    named.chain(is_of(FAMILY, file).then(|| file.to_owned())).collect()
}

/// `None` where it may lead to any file.
fn resolve(source: &Source, specifier: &str, suite: &Suite) -> Option<Vec<PathBuf>> {
    let specifier = specifier.split('?').next().unwrap_or(specifier);
    let is_data = Path::new(specifier).extension().is_some() && !is_of(FAMILY, Path::new(specifier));
    let last = Path::new(specifier.rsplit('/').next().unwrap_or(specifier));
    let by_name = || [suite.named(&stem_of(last)), suite.named(&name_of(last))].concat();
    let found = if specifier.starts_with('.') {
        let place = joined(folder_of(&source.path), specifier);
        let mut found = modules_at(&place, suite);
        if suite.files.contains(&place.join("package.json")) {
            let manifest: Value =
                serde_json::from_str(&suite.codebase.source(&place.join("package.json")).text).unwrap_or_default();
            if let Some(main) = manifest["main"].as_str() {
                found.extend(Some(modules_at(&joined(&place, main), suite)).filter(|files| !files.is_empty())?);
            }
        }
        if found.is_empty() && is_data && place.is_file() {
            return Some(found);
        }
        found
    } else if is_of_node(specifier) || is_a_package(source, specifier) {
        return Some(Vec::new());
    } else if ["@/", "~/", "#", "src/", "$lib/"].iter().any(|start| specifier.starts_with(start)) {
        by_name()
    } else {
        // A runner may be installed elsewhere.
        return ["vitest", "vitest/config", "@jest/globals"].contains(&specifier).then(Vec::new);
    };
    Some(found).filter(|found| !found.is_empty())
}

/// The files that a path means, with any extension or as a folder.
fn modules_at(place: &Path, suite: &Suite) -> Vec<PathBuf> {
    let mut found = [suite.named(&stem_of(place)), suite.named(&name_of(place)), suite.named("index")].concat();
    found.retain(|file| {
        let is_beside = folder_of(file) == folder_of(place) && stem_of(file) == stem_of(place);
        is_of(FAMILY, file) && (is_beside || (folder_of(file) == place && stem_of(file) == "index"))
    });
    found
}
