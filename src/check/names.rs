//! The names whose meaning a change may have altered. They tell which unchecked code is worth doubt, and which to ask
//! about first. They never spare a checker any work.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::checker::Files;
use crate::lang::Source;
use crate::syntax::words::{is_name, split};
use crate::syntax::{Declaration, Grammar, Kind, Region};

/// After this long, the rest of two texts counts as rewritten.
const MAX_COMPARING: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Names {
    /// By the family of their language.
    changed: HashMap<String, HashSet<String>>,
    /// Those among them that code which is built later, and apart, cannot name.
    private: HashSet<String>,
    /// Those that it can, in at least one file.
    public: HashSet<String>,
    by_file: HashMap<PathBuf, HashSet<String>>,
    /// Those of declarations and modules that are gone.
    pub(super) removed: BTreeSet<String>,
    /// From the old name of a declaration or a module to its new one.
    pub(super) renamed: HashMap<String, String>,
}

/// What other files can rely on: the text of each declaration, under its owners' names and its own.
type Outline = BTreeMap<Vec<String>, Vec<String>>;

impl Names {
    pub fn of(before: &Files, now: &Files) -> Self {
        let (mut names, mut gone, mut new) = (Self::default(), Vec::new(), Vec::new());
        for path in &now.at_stake {
            let (old, present) = (before.source(path), now.source(path));
            if old.exists != present.exists {
                if old.exists { &mut gone } else { &mut new }.push(path);
            }
            if Grammar::of(path).is_some() {
                names.add(&old, &present, !before.replaced.contains_key(path));
            }
        }
        for old in gone {
            let mut alike = new.iter().filter(|path| {
                path.extension() == old.extension()
                    && (path.parent() == old.parent() || path.file_name() == old.file_name())
            });
            names.renamed.extend(
                alike.next().filter(|_| alike.next().is_none()).map(|path| (module_name(old), module_name(path))),
            );
            names.removed.extend(Grammar::of(old).map(|_| module_name(old)));
        }
        names
    }

    /// With `is_unknown`, the old text is not known, and any of its names may have changed.
    fn add(&mut self, old: &Source, now: &Source, is_unknown: bool) {
        let (before, after) = (outline(old), if is_unknown { Outline::new() } else { outline(now) });
        let language = old.language();
        let changed = self.by_file.entry(old.path.clone()).or_default();
        let differing = before.iter().filter(|(path, text)| after.get(*path) != Some(text));
        for (name, texts) in differing.filter_map(|(path, texts)| Some((path.last()?, texts))) {
            let is_public = texts.iter().any(|text| language.is_seen_downstream(text));
            changed.extend(split(name).texts().map(str::to_owned));
            if is_public { &mut self.public } else { &mut self.private }.extend(split(name).texts().map(str::to_owned));
        }
        if language.shares_its_scope(old, now) {
            changed
                .extend(after.keys().filter(|path| path.len() == 1 && !before.contains_key(*path)).flatten().cloned());
        }
        let passed_on = Vec::from_iter(outer_words(old).difference(&outer_words(now)).map(|word| (*word).to_owned()));
        self.public.extend(passed_on.clone());
        changed.extend(passed_on);
        changed.retain(|name| is_name(name) && !old.syntax.grammar.is_some_and(|grammar| grammar.is_keyword(name)));
        // Its importers may have names of their own for what it exports.
        let has_nameless = language.has_nameless_exports();
        if !now.exists || (has_nameless && (!changed.is_empty() || old.text.contains("default"))) {
            changed.extend(split(&module_name(&old.path)).texts().map(str::to_owned));
        }
        self.changed.entry(family(&old.path).to_owned()).or_default().extend(changed.iter().cloned());
        let only_in = |one: &Outline, other: &Outline| {
            Vec::from_iter(one.keys().filter(|path| !other.contains_key(*path)).cloned())
        };
        let (lost, gained) = (only_in(&before, &after), only_in(&after, &before));
        let is_still_declared = |name: &&String| after.keys().any(|path| path.last() == Some(name));
        self.removed.extend(
            lost.iter().filter_map(|path| path.last()).filter(|name| !is_unknown && !is_still_declared(name)).cloned(),
        );
        for path in &lost {
            let (Some(old_name), owners) = (path.last(), &path[..path.len().saturating_sub(1)]) else { continue };
            let is_its_twin = |other: &&Vec<String>| {
                let respelt = |text: &String| {
                    with_words(text, |word| other.last().filter(|_| word == old_name).map(String::as_str))
                };
                other.len() == path.len()
                    && other.starts_with(owners)
                    && before[path].iter().map(respelt).eq(after[*other].iter().cloned())
            };
            self.renamed.extend(
                gained.iter().find(is_its_twin).and_then(|twin| Some((old_name.clone(), twin.last()?.clone()))),
            );
        }
    }

    /// The offsets at which a file of the same language spells one.
    pub fn spelt_in<'s>(&'s self, source: &'s Source) -> impl Iterator<Item = usize> + 's {
        let names = self.changed.get(family(&source.path)).filter(|names| !names.is_empty());
        let text = if names.is_some() { &*source.text } else { "" };
        split(text)
            .filter(move |span| names.is_some_and(|names| names.contains(&text[span.clone()])))
            .map(|span| span.start)
    }

    /// Whether a file that is built after the changed ones, and apart from them, spells one.
    pub(super) fn is_spelt_downstream(&self, source: &Arc<Source>) -> bool {
        self.spelt_in(source)
            .map(|at| source.syntax.word_at(at))
            .any(|word| self.public.contains(word) || !self.private.contains(word))
    }

    pub fn has(&self, word: &str) -> bool {
        self.changed.values().any(|names| names.contains(word))
    }

    pub fn is_changed_in(&self, path: &Path, word: &str) -> bool {
        self.by_file.get(path).is_some_and(|names| names.contains(word))
    }

    /// Those of one file; the removed ones first.
    pub(super) fn like(&self, path: &Path) -> Vec<&str> {
        let mut names = Vec::from_iter(self.by_file.get(path).into_iter().flatten().map(String::as_str));
        names.sort_by_key(|name| (!self.removed.contains(*name), *name));
        names
    }

    /// Whether a message quotes a name that is gone, so that its error cannot be an old one.
    pub(super) fn is_removed_in(&self, message: &str) -> bool {
        quoted_names(message).any(|word| self.removed.contains(word))
    }

    /// An old text as it would be after the renames.
    pub(super) fn respelt(&self, text: &str) -> String {
        with_words(text, |word| self.renamed.get(word).map(String::as_str))
    }
}

/// The last word of each quotation in a message.
pub(super) fn quoted_names(message: &str) -> impl Iterator<Item = &str> {
    message.split(['"', '\'', '`', '‘', '’']).skip(1).step_by(2).filter_map(|text| split(text).texts().last())
}

fn family(path: &Path) -> &'static str {
    Grammar::of(path).map_or(crate::lang::FAMILY_OF_INCLUDES, Grammar::family)
}

fn module_name(path: &Path) -> String {
    crate::lang::of(path).module_name(path)
}

fn with_words<'w>(text: &str, replacement: impl Fn(&str) -> Option<&'w str>) -> String {
    let (mut result, mut kept) = (String::new(), 0);
    for span in split(text) {
        if let Some(new) = replacement(&text[span.clone()]) {
            result.extend([&text[kept..span.start], new]);
            kept = span.end;
        }
    }
    result + &text[kept..]
}

/// The tokens of code outside the bodies from which no type follows.
fn outer_tokens(source: &Source) -> Vec<Range<usize>> {
    let (mut bodies, mut tokens) = (source.language().hidden_bodies(source), Vec::new());
    bodies.sort_by_key(|body| std::cmp::Reverse(body.start));
    for token in split(&source.text) {
        while bodies.pop_if(|body| body.end <= token.start).is_some() {}
        let is_hidden = bodies.last().is_some_and(|body| body.contains(&token.start));
        tokens.extend((!is_hidden && source.syntax.region(token.start) != Region::Comment).then_some(token));
    }
    tokens
}

/// The words by which it may pass a name on without declaring it: in exports, in calls of macros, and in values.
fn outer_words(source: &Source) -> BTreeSet<&str> {
    let (syntax, text) = (&source.syntax, &source.text);
    let has_values = source.language().values_hand_names_on();
    let is_outer = |token: &Range<usize>| {
        let is_in = |holds: fn(Kind) -> bool| syntax.around(token.start).any(|declaration| holds(declaration.kind));
        if is_in(|kind| !is_a_group(kind)) {
            return has_values && is_in(Kind::is_value) && !is_in(Kind::is_function);
        }
        let statement = || text[text[..token.start].rfind(';').map_or(0, |at| at + 1)..token.start].split_whitespace();
        let is_passed_on = || {
            source.language().hands_imports_on() || statement().any(|word| word.starts_with("pub") || word == "export")
        };
        let line = source.lines.line(text, source.lines.line_of(token.start)).trim_start();
        let names_a_group = ["package ", "namespace ", "using namespace "].iter().any(|head| line.starts_with(head));
        syntax.region(token.start) == Region::Code
            && !syntax.is_in_directive(token.start)
            && !names_a_group
            && (!syntax.site(token.start).is_import || is_passed_on())
    };
    outer_tokens(source).into_iter().filter(is_outer).map(|token| &text[token]).collect()
}

/// These only hold their members, which count by themselves.
fn is_a_group(kind: Kind) -> bool {
    matches!(kind, Kind::Impl | Kind::Namespace | Kind::Module)
}

fn outline(source: &Source) -> Outline {
    let (syntax, tokens, mut outline) = (&source.syntax, outer_tokens(source), Outline::new());
    let is_shared = |it: &&Declaration| {
        it.local_to.is_none() && !matches!(it.kind, Kind::Test | Kind::Parameter | Kind::TypeParameter | Kind::Key)
    };
    for declaration in syntax.declarations().iter().filter(is_shared) {
        let mut extent = syntax.extent(declaration);
        if declaration.kind == Kind::Namespace && source.language().has_prototypes() {
            continue;
        }
        if is_a_group(declaration.kind) {
            extent.end =
                source.text[declaration.span.clone()].find('{').map_or(extent.end, |at| declaration.span.start + at);
        }
        let inside = &tokens[tokens.partition_point(|token| token.start < extent.start)..];
        let text: Vec<&str> = inside
            .iter()
            .take_while(|token| token.end <= extent.end)
            .map(|token| &source.text[token.clone()])
            .collect();
        let path = syntax.path_to(declaration).into_iter().map(str::to_owned).collect();
        outline.entry(path).or_default().push(text.join(" "));
    }
    outline
}

/// Where each line of code begins that the old text of a file lacks.
pub fn edited_lines(old: &Source, now: &Arc<Source>) -> Vec<usize> {
    let [before, after] = [old, now].map(|source| source.text.lines().map(str::trim).collect::<Vec<_>>());
    let deadline = Instant::now() + MAX_COMPARING;
    let changes = similar::capture_diff_slices_deadline(similar::Algorithm::Myers, &before, &after, Some(deadline));
    let lines = changes.iter().filter(|it| it.tag() != similar::DiffTag::Equal).flat_map(|it| it.new_range());
    let starts = lines
        .filter(|line| !after[*line].is_empty())
        .map(|line| after[line].as_ptr().addr() - now.text.as_ptr().addr());
    starts.filter(|at| now.syntax.region(*at) == Region::Code).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mux::Text;

    /// `expected` has the changed names, and then each rename.
    #[track_caller]
    fn check(file: &str, old: &str, new: &str, expected: &str) {
        let [old, new] = [old, new].map(|text| Source::new(file.into(), Some(Text::new(text))));
        let mut names = Names::default();
        names.add(&old, &new, false);
        let changed = BTreeSet::from_iter(names.like(Path::new(file)).into_iter().map(str::to_owned));
        let renames = names.renamed.iter().map(|(old, new)| format!("{old}>{new}"));
        assert_eq!(changed.into_iter().chain(renames).collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn a_name_changes_with_what_others_can_rely_on() {
        check("/a.rs", "impl A { fn f() { 1; } fn g() {} }", "impl A { fn f() { 2; } fn g(b: u8) {} }", "g");
        check("/a.rs", "#[derive(Clone)]\nstruct A;", "// none\nstruct A;", "A Clone derive");
        check(
            "/a.py",
            "def f():\n  return 1\ndef g() -> int:\n  return 1\n",
            "def f():\n  return 2\ndef g() -> int:\n  return 2\n",
            "f",
        );
        check("/a.py", "class Old:\n  size = 1\n", "class New:\n  size = 1\n", "Old size Old>New");
    }
}
