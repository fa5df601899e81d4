//! The test files that can observe a change of some files.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use crate::lang::{self, Group, Loads, Runner, Suite, is_named_as_a_test};
use crate::os::files::has_extension;
use crate::syntax::Grammar;
use crate::text::paths::{folder_of, name_of, stem_of};

const PROSE: [&str; 5] = ["md", "markdown", "rst", "adoc", "mdx"];
/// Elsewhere such a file may be a template, unless it is named in capitals.
const MANUALS: [&str; 5] = ["doc", "docs", "documentation", "changelog", ".changeset"];
/// What only people, their editors, their agents and their CI read.
const ASIDE: [&str; 18] = [
    "LICENSE",
    "COPYING",
    "AUTHORS",
    "README",
    "CHANGELOG",
    ".gitignore",
    ".editorconfig",
    ".github",
    ".vscode",
    ".idea",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".mcp.json",
    "opencode.json",
    "sextant.toml",
];

pub struct Observer {
    pub path: PathBuf,
    pub runner: Option<&'static dyn Runner>,
    /// How many files lie between it and the change, or why it is listed without a way there.
    pub distance: Result<usize, String>,
}

pub struct Observers {
    pub tests: Vec<Observer>,
    /// How many test files there are.
    pub all: usize,
}

/// What the tests may load, from each file to those that load it.
#[derive(Default)]
struct Graph {
    indexes: HashMap<PathBuf, usize>,
    /// A group of tests is a node without a path.
    paths: Vec<Option<PathBuf>>,
    loaders: Vec<Vec<usize>>,
    /// The nodes that may load any file, with why.
    open: Vec<(usize, &'static str)>,
}

impl Observers {
    pub fn of(changed: &BTreeSet<PathBuf>, suite: &Suite) -> Self {
        let groups = groups(suite);
        let (graph, nodes) = Graph::of(&groups, suite);
        let naming = changed
            .iter()
            .filter(|path| !is_code(path) || suite.is_among_tests(path) || !graph.indexes.contains_key(*path));
        let naming: BTreeSet<PathBuf> = naming
            .flat_map(|path| spellings_of(path, suite))
            .flat_map(|text| suite.codebase.containing(&text))
            .collect();
        let distances =
            graph.spread(changed.iter().chain(&naming).filter_map(|path| Some((*graph.indexes.get(path)?, ()))));
        let is_read = |path: &&PathBuf| !is_aside(path, suite);
        let openings = graph.spread(graph.open.iter().enumerate().map(|(index, (node, _))| (*node, index)));
        let mut widening: HashMap<Option<&str>, Option<String>> = HashMap::new();
        let mut tests: BTreeMap<&PathBuf, Option<Observer>> = BTreeMap::new();
        for (group, node) in groups.iter().zip(nodes) {
            for path in &group.tests {
                let family = Grammar::of(path).map(Grammar::family);
                let widened = widening.entry(family).or_insert_with(|| {
                    changed.iter().filter(is_read).find_map(|file| why_all(file, family, &graph, suite))
                });
                let opened = openings[node].map(|(_, index)| {
                    let (node, why) = graph.open[index];
                    format!("{} {why}", graph.paths[node].as_deref().map_or_else(|| "it".to_owned(), name_of))
                });
                let own = graph.indexes.get(path).and_then(|index| distances[*index]);
                let distance = own.or(distances[node]).map(|(steps, ())| Ok(steps));
                let distance = distance.or(widened.clone().or(opened.filter(|_| !changed.is_empty())).map(Err));
                let found = distance.map(|distance| Observer { path: path.clone(), runner: group.runner, distance });
                let known = tests.entry(path).or_default();
                *known = known.take().filter(|it| it.runner.is_some()).or(found);
            }
        }
        Self { all: tests.len(), tests: tests.into_values().flatten().collect() }
    }
}

/// With one for the tests of the languages that have no rules.
fn groups(suite: &Suite) -> Vec<Group> {
    let mut groups: Vec<Group> = lang::all().into_iter().flat_map(|language| language.groups(suite)).collect();
    let is_foreign = |path: &Path| (is_code(path) && lang::of(path).runners().is_empty()) || lang::is_a_script(path);
    let others = suite
        .files
        .iter()
        .filter(|path| is_foreign(path) && (is_named_as_a_test(path) || has_extension(path, &["bats"])));
    let tests =
        others.filter(|path| suite.codebase.has(path) && !suite.codebase.is_dependency(path)).cloned().collect();
    groups.push(Group { tests, needs: Err("is in a language whose imports Sextant does not follow"), runner: None });
    groups
}

/// What a file that reads this one may hold: its name, or for a document that of a folder above it.
fn spellings_of(path: &Path, suite: &Suite) -> Vec<String> {
    let folders =
        folder_of(path).strip_prefix(suite.root_of(path)).into_iter().flatten().filter(|_| is_aside(path, suite));
    let marked = folders
        .flat_map(|name| ["\"", "'", "`", "../", "embed ", "all:"].map(|mark| format!("{mark}{}", name.display())));
    marked.chain([name_of(path)]).collect()
}

fn is_code(path: &Path) -> bool {
    Grammar::of(path).is_some()
}

/// No test reads such a file, unless something names it.
fn is_aside(path: &Path, suite: &Suite) -> bool {
    let inner = path.strip_prefix(suite.root_of(path)).unwrap_or(path);
    let is_listed = |name: &std::ffi::OsStr| ASIDE.iter().any(|own| name == *own || name == &*format!("{own}.txt"));
    let is_in_a_manual = inner.iter().count() == 1 || inner.iter().any(|name| MANUALS.iter().any(|own| name == *own));
    let is_prose = has_extension(path, &PROSE) && (is_in_a_manual || !stem_of(path).contains(char::is_lowercase));
    !suite.is_among_tests(path) && !is_code(path) && (is_prose || inner.iter().any(is_listed))
}

/// Why each test of a family of languages may observe a file, whatever it imports.
fn why_all(file: &Path, family: Option<&str>, graph: &Graph, suite: &Suite) -> Option<String> {
    let is_named_by_a_build =
        || suite.codebase.containing(&name_of(file)).iter().any(|other| !is_code(other) && !is_aside(other, suite));
    let why = match Grammar::of(file).map(Grammar::family) {
        None => "is settings or data, which any test may read",
        Some(_) if suite.is_among_tests(file) && !graph.indexes.contains_key(file) && !is_named_as_a_test(file) => {
            "may be a test's data"
        }
        own if own == family || graph.indexes.contains_key(file) && is_named_as_a_test(file) => return None,
        _ if lang::of(file).is_native() || is_named_by_a_build() => "may be built into what another language loads",
        _ => return None,
    };
    Some(format!("{} {why}", name_of(file)))
}

impl Graph {
    /// With the node of each group.
    fn of(groups: &[Group], suite: &Suite) -> (Self, Vec<usize>) {
        let (mut graph, mut nodes) = (Self::default(), Vec::new());
        for group in groups {
            nodes.push(graph.add(None));
            let node = graph.paths.len() - 1;
            graph.link(node, Ok(group.tests.clone()));
            graph.link(node, group.needs.clone());
        }
        for node in 0.. {
            let Some(path) = graph.paths.get(node) else { break };
            let source = path.as_ref().filter(|path| is_code(path)).map(|path| suite.codebase.source(path));
            if let Some(source) = source.filter(|source| source.exists) {
                graph.link(node, source.language().loads(&source, suite));
            }
        }
        (graph, nodes)
    }

    fn add(&mut self, path: Option<PathBuf>) -> usize {
        self.paths.push(path);
        self.loaders.push(Vec::new());
        self.paths.len() - 1
    }

    fn link(&mut self, node: usize, loads: Loads) {
        for path in loads.unwrap_or_else(|why| {
            self.open.push((node, why));
            Vec::new()
        }) {
            let loaded = self.indexes.get(&path).copied().unwrap_or_else(|| self.add(Some(path.clone())));
            self.indexes.entry(path).or_insert(loaded);
            self.loaders[loaded].push(node);
        }
    }

    /// For each node, the steps to the nearest start that it loads, and that start's mark.
    fn spread<T: Copy>(&self, starts: impl Iterator<Item = (usize, T)>) -> Vec<Option<(usize, T)>> {
        let mut reached = vec![None; self.paths.len()];
        let mut waiting: VecDeque<_> = starts.map(|(node, mark)| (node, 0, mark)).collect();
        while let Some((node, steps, mark)) = waiting.pop_front() {
            if reached[node].is_none() {
                reached[node] = Some((steps, mark));
                waiting.extend(self.loaders[node].iter().map(|loader| (*loader, steps + 1, mark)));
            }
        }
        reached
    }
}
