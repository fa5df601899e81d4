//! Whether a program still loads after a change, in a language whose modules run when they are first imported.
//!
//! An import cycle fails when a module needs a name of one that has not yet run as far. That depends on where the
//! program enters the cycle, so each module of it is tried as the first, before and after the change.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tree_sitter::Node;

use crate::lang::names::{is_at_top, is_free};
use crate::lang::rules::bindings::{ALL, Import, Statement};
use crate::lang::tree::{descendants, top_nodes};
use crate::lang::{Drafts, Source};
use crate::note::{Code, Note};
use crate::syntax::words::first_word;
use crate::syntax::{Declaration, Kind};
use crate::text::paths::name_of;

const MAX_ENTRIES: usize = 400;
const MAX_DEPTH: usize = 900;

/// How a language loads its modules.
pub trait Loader {
    /// The project's files that an import runs, in order. The last one has the name.
    fn loads(&self, file: &Arc<Source>, statement: &Statement, import: &Import) -> Vec<PathBuf>;

    /// Those that run before a file when a program begins with it.
    fn before(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether an import takes its value at once, and not at each use.
    fn copies(&self, import: &Import) -> bool;

    /// Whether the code of a node does not run when the code around it does.
    fn is_lazy(&self, source: &Source, node: Node) -> bool;

    /// Whether a module can use it above its declaration.
    fn is_hoisted(&self, _: &Source, _: &Declaration) -> bool {
        false
    }
}

#[derive(Clone)]
enum Step {
    Load(PathBuf),
    Bind(String),
    Need(PathBuf, String),
    /// Runs the body of a module's function.
    Call(PathBuf, String),
}

#[derive(Default)]
struct Module {
    steps: Vec<Step>,
    bodies: HashMap<String, Vec<Step>>,
    names: HashSet<String>,
}

/// One start of the program.
struct Run<'m> {
    modules: &'m HashMap<PathBuf, Arc<Module>>,
    bound: HashMap<&'m Path, HashSet<&'m str>>,
    running: Vec<&'m Path>,
    called: HashSet<(&'m Path, &'m str)>,
    /// Each name that was missing, with the modules that were running then.
    failures: Vec<(String, Vec<PathBuf>)>,
}

/// `to` may be a new file, which then must load as well as `from` did.
pub fn refuse_failure(
    loader: &dyn Loader,
    drafts: &Drafts,
    (from, to): (&Path, &Path),
    needed: &[String],
) -> Result<(), Note> {
    let members = around_changes(loader, drafts, to);
    let (mut before, mut after) = (HashMap::new(), HashMap::new());
    for path in &members {
        let (old, new) = (drafts.codebase.source(path), drafts.get(path));
        let module = Arc::new(Module::of(loader, &old));
        after.insert(
            path.clone(),
            if Arc::ptr_eq(&old, &new) { module.clone() } else { Arc::new(Module::of(loader, &new)) },
        );
        before.insert(path.clone(), module);
    }
    let run =
        |modules, entry: &Path| Run::of(modules, loader.before(entry).iter().map(PathBuf::as_path).chain([entry]));
    let entries = members.iter().take(MAX_ENTRIES).map(PathBuf::as_path);
    let old_of = |entry: &Path| run(&before, if drafts.codebase.has(entry) { entry } else { from });
    let earlier: Vec<_> = entries.map(|entry| (entry, old_of(entry))).collect();
    let has_a_sound_entry = earlier.iter().any(|(_, old)| old.is_empty());
    for (entry, old) in earlier.iter().filter(|(_, old)| old.is_empty() || !has_a_sound_entry) {
        let is_new = |(name, _): &(String, _)| !old.iter().any(|(own, _)| own == name);
        if let Some((name, running)) = run(&after, entry).into_iter().find(is_new) {
            return Err(cycle(&name, &running, needed));
        }
    }
    Ok(())
}

fn cycle(name: &str, running: &[PathBuf], needed: &[String]) -> Note {
    let way: Vec<String> = running.iter().map(|path| name_of(path)).collect();
    let message =
        format!("Loading would fail: `{name}` is needed before it is defined, in {}.", way.join(", which imports "));
    let along: Vec<String> = needed.iter().map(|name| format!("`{name}`")).collect();
    let suggestion = match along.is_empty() {
        true => "Choose another file.".to_owned(),
        false => format!("Move {} too, or choose another file.", along.join(", ")),
    };
    Note::failure(Code::ImportCycle, message, &suggestion)
}

/// The changed files, and those that lie on a way from one of them to one of them.
fn around_changes(loader: &dyn Loader, drafts: &Drafts, to: &Path) -> BTreeSet<PathBuf> {
    let changed: BTreeSet<PathBuf> =
        drafts.changed().into_iter().filter(|path| crate::syntax::Grammar::of(path).is_some()).collect();
    let (mut importers, mut waiting) =
        (HashMap::<PathBuf, Vec<PathBuf>>::new(), Vec::from_iter(changed.iter().cloned()));
    let mut seen = changed.clone();
    while let Some(path) = waiting.pop() {
        let (source, mut loaded) = (drafts.get(&path), loader.before(&path));
        for statement in drafts.statements(&path) {
            loaded.extend(statement.bindings.iter().flat_map(|own| loader.loads(&source, &statement, &own.import)));
        }
        for other in loaded {
            importers.entry(other.clone()).or_default().push(path.clone());
            waiting.extend(seen.insert(other.clone()).then_some(other));
        }
    }
    let (mut members, mut waiting) = (changed.clone(), Vec::from_iter(changed.into_iter().chain([to.to_owned()])));
    while let Some(path) = waiting.pop() {
        waiting
            .extend(importers.remove(&path).into_iter().flatten().filter(|importer| members.insert(importer.clone())));
    }
    members
}

impl Module {
    fn of(loader: &dyn Loader, source: &Arc<Source>) -> Self {
        let reader = Reader::new(loader, source);
        let declared: Vec<&Declaration> =
            source.syntax.declarations().iter().filter(|own| is_at_top(source, own)).collect();
        let (mut module, mut later) = (Self::default(), Vec::new());
        for node in top_nodes(source) {
            let is_hoisted = reader.imports.iter().any(|(own, import, _)| {
                own.span == node.byte_range() && !loader.copies(import) && !source.language().binds_the_head_of_a_path()
            });
            let steps = if is_hoisted { &mut module.steps } else { &mut later };
            steps.extend(reader.steps_in(node));
            for own in declared.iter().filter(|own| node.byte_range().contains(&own.name.start)) {
                steps.push(Step::Bind(source.syntax.name(own).to_owned()));
                module.bodies.insert(source.syntax.name(own).to_owned(), reader.steps_of_body(own));
            }
        }
        module.steps.extend(later);
        let bound =
            module.steps.iter().filter_map(|step| if let Step::Bind(name) = step { Some(name.clone()) } else { None });
        module.names = bound.collect();
        module
    }
}

struct Reader<'r> {
    loader: &'r dyn Loader,
    source: &'r Arc<Source>,
    imports: Vec<(Statement, Import, Vec<PathBuf>)>,
    declared: HashMap<&'r str, &'r Declaration>,
}

impl<'r> Reader<'r> {
    fn new(loader: &'r dyn Loader, source: &'r Arc<Source>) -> Self {
        let mut imports = Vec::new();
        for statement in source.language().statements(source) {
            let each = statement.bindings.iter().map(|own| &own.import);
            imports.extend(
                each.map(|import| (statement.clone(), import.clone(), loader.loads(source, &statement, import))),
            );
        }
        let declared = source.syntax.declarations().iter().filter(|own| is_at_top(source, own));
        Self { loader, source, imports, declared: declared.map(|own| (source.syntax.name(own), own)).collect() }
    }

    /// A call of a class runs its constructor.
    fn steps_of_body(&self, own: &Declaration) -> Vec<Step> {
        let syntax = &self.source.syntax;
        let constructs = |other: &&Declaration| other.kind == Kind::Constructor && own.span.contains(&other.name.start);
        let function = if own.kind.is_function() { Some(own) } else { syntax.declarations().iter().find(constructs) };
        let node = function.and_then(|own| syntax.root()?.descendant_for_byte_range(own.span.start, own.span.end));
        let node = node.map(|node| node.child_by_field_name("value").unwrap_or(node));
        let statements = node.and_then(|node| node.child_by_field_name("body")).map(crate::lang::tree::children);
        let mut steps: Vec<Step> = statements.into_iter().flatten().flat_map(|node| self.steps_in(node)).collect();
        steps.retain(|step| !matches!(step, Step::Bind(_)));
        steps
    }

    fn steps_in(&self, node: Node) -> Vec<Step> {
        let (mut steps, mut import_end) = (Vec::new(), 0);
        for inner in descendants(node, |inner| self.loader.is_lazy(self.source, inner)) {
            if inner.start_byte() < import_end {
                continue;
            }
            for (statement, import, files) in
                self.imports.iter().filter(|(own, it, _)| own.span == inner.byte_range() && !it.module.is_empty())
            {
                import_end = statement.span.end;
                steps.extend(files.iter().cloned().map(Step::Load));
                let taken = files
                    .last()
                    .zip(import.name.as_ref())
                    .filter(|(_, name)| self.loader.copies(import) && *name != ALL);
                steps.extend(taken.map(|(file, name)| Step::Need(file.clone(), name.clone())));
                steps.push(Step::Bind(import.local.clone()));
            }
            if ["identifier", "shorthand_property_identifier"].contains(&inner.kind()) {
                self.add_use(inner.start_byte(), &mut steps);
            }
        }
        steps
    }

    fn add_use(&self, offset: usize, steps: &mut Vec<Step>) {
        let place = self.source.at(offset);
        let mut imported =
            self.imports.iter().filter(|(_, import, _)| import.local == place.word() && !import.module.is_empty());
        let imported =
            imported.clone().find(|(_, import, _)| place.rest().starts_with(&import.module)).or(imported.next());
        let own = self.declared.get(place.word());
        if (own.is_none() && imported.is_none()) || !is_free(&place) {
            return;
        }
        let (file, name, rest) = match (own, imported) {
            (Some(_), _) | (None, None) => (Some(&self.source.path), place.word(), place.after()),
            (None, Some((_, import, files))) => {
                let is_a_module =
                    files.last().is_some_and(|file| Some(crate::lang::of(file).module_name(file)) == import.name);
                let rest = place.rest().strip_prefix(&import.module).unwrap_or(place.after());
                match (&import.name, rest.strip_prefix('.')) {
                    (Some(name), _) if !is_a_module || !self.loader.copies(import) => {
                        (files.last(), &**name, place.after())
                    }
                    (_, Some(member)) => (files.last(), first_word(member), &member[first_word(member).len()..]),
                    (_, None) => return,
                }
            }
        };
        let Some(file) = file else { return };
        if own.is_none_or(|own| !self.loader.is_hoisted(self.source, own)) {
            steps.push(Step::Need(file.clone(), name.to_owned()));
        }
        if rest.starts_with('(') || place.before().ends_with('@') {
            steps.push(Step::Call(file.clone(), name.to_owned()));
        }
    }
}

impl<'m> Run<'m> {
    fn of<'p>(
        modules: &'m HashMap<PathBuf, Arc<Module>>,
        entries: impl Iterator<Item = &'p Path>,
    ) -> Vec<(String, Vec<PathBuf>)> {
        let (bound, running, called, failures) = Default::default();
        let mut run = Self { modules, bound, running, called, failures };
        entries.for_each(|entry| run.load(entry, 0));
        run.failures
    }

    fn load(&mut self, path: &Path, depth: usize) {
        let Some((path, module)) = self.modules.get_key_value(path).filter(|_| !self.bound.contains_key(path)) else {
            return;
        };
        self.bound.insert(path, HashSet::new());
        self.running.push(path);
        self.take(path, &module.steps, depth);
        self.running.pop();
    }

    fn take(&mut self, own: &'m Path, steps: &'m [Step], depth: usize) {
        for step in steps.iter().take_while(|_| depth < MAX_DEPTH) {
            match step {
                Step::Load(path) => self.load(path, depth + 1),
                Step::Bind(name) => _ = self.bound.entry(own).or_default().insert(name),
                Step::Need(path, name) if self.running.contains(&&**path) => {
                    let (bound, names) = (&self.bound[&**path], &self.modules[path].names);
                    let key = if names.contains(name) { &**name } else { ALL };
                    if names.contains(key) && !bound.contains(key) {
                        let first = self.running.iter().position(|running| running == path).unwrap_or(0);
                        self.failures.push((
                            name.clone(),
                            self.running[first..].iter().map(|path| path.to_path_buf()).collect(),
                        ));
                    }
                }
                Step::Need(..) => {}
                Step::Call(path, name) => {
                    let body = self.modules.get(path).and_then(|module| module.bodies.get(name));
                    if let Some(body) = body.filter(|_| self.called.insert((path, name))) {
                        self.take(path, body, depth + 1);
                    }
                }
            }
        }
    }
}
