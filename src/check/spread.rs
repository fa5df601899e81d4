//! Which of a changed module's dependants a change can reach, in TypeScript, JavaScript and Python.
//!
//! A type leaves a module only under a name at its top. So a change begins with the names whose declarations differ,
//! and spreads to each declaration that spells one of them where other files can depend on it. A change to a member
//! counts for its whole type, which callers need not spell the member to rely on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::backend::{Source, may_be_mapped};
use crate::syntax::words::{first_word, is_name, last_word, split};
use crate::syntax::{Declaration, Habit, Role};

/// Stands in the place of a name for every module that is loaded whole.
const WHOLE: &str = "*";

/// `changed` are files as they were and are, and `dependants` all that import one at any depth, those included.
/// `None` where names do not show how far it goes.
pub fn reached(changed: &[(Arc<Source>, Arc<Source>)], dependants: &[Arc<Source>]) -> Option<BTreeSet<PathBuf>> {
    let mut waiting: Vec<String> = Vec::new();
    for (old, now) in changed {
        let (before, after) = (parts(old)?, parts(now)?);
        let differing = before.iter().chain(&after).filter(|(name, _)| before.get(*name) != after.get(*name));
        for (name, _) in differing {
            waiting.push(Some(name.clone()).filter(|name| !name.is_empty() && !name.starts_with("__"))?);
        }
    }
    let modules: BTreeSet<String> = changed.iter().map(|(old, _)| super::reach::module_name(&old.path)).collect();
    let mut spelling = BTreeMap::<&str, Vec<(&Source, usize)>>::new();
    let mut reached: BTreeSet<PathBuf> = changed.iter().map(|(old, _)| old.path.clone()).collect();
    for source in dependants {
        // A module that is taken whole hands its types on, and can be made to fit one, with none of its names spelt.
        let (names, loads) = taken_whole(source);
        let is_reached = !names.is_empty() || !loads.is_empty() || source.syntax.imports_every_name();
        reached
            .extend((is_reached || modules.iter().any(|name| source.text.contains(name))).then(|| source.path.clone()));
        waiting.extend(names);
        spelling.entry(WHOLE).or_default().extend(loads.into_iter().map(|offset| (&**source, offset)));
        // Comments and strings can hold types too.
        for span in split(&source.text).filter(|span| is_name(&source.text[span.clone()])) {
            spelling.entry(&source.text[span.clone()]).or_default().push((source, span.start));
        }
    }
    waiting.push(WHOLE.to_owned());
    while let Some(name) = waiting.pop() {
        for (source, offset) in spelling.remove(&*name).unwrap_or_default() {
            reached.insert(source.path.clone());
            let syntax = &source.syntax;
            if syntax.is_sealed(offset)
                || syntax.region(offset) != crate::syntax::Region::Code && !holds_types(source, offset)
            {
                continue;
            }
            let outermost =
                syntax.around(offset).last().filter(|it| it.kind.is_named() && !it.is_member && it.local_to.is_none());
            let is_default = |at: usize| syntax.has_role(at, Role::DefaultExport);
            let is_nameless = is_default(offset)
                || outermost.is_some_and(|it| is_default(it.name.start))
                || syntax.is_in_default_export(offset);
            if !syntax.is_clean(offset) || (is_nameless && !is_a_leaf(source, dependants)) {
                return None;
            }
            let aliases = syntax.aliases(offset).iter().map(|alias| first_word(&source.text[alias.offset..]));
            waiting.extend(aliases.map(str::to_owned));
            match outermost {
                Some(declaration) => waiting.extend(names_of(source, declaration)),
                None if syntax.site(offset).is_import || is_a_leaf(source, dependants) => {}
                None => waiting.extend(bound_beside(source, offset)?),
            }
        }
    }
    Some(reached)
}

/// The names that a file gives to whole modules of the project, and the places where an expression loads one.
fn taken_whole(source: &Source) -> (Vec<String>, Vec<usize>) {
    let (text, syntax) = (&*source.text, &source.syntax);
    let (mut names, mut loads) = (Vec::new(), Vec::new());
    for span in split(text).filter(|_| !syntax.has_habit(Habit::Indented)) {
        let (before, after) = (text[..span.start].trim_end(), text[span.end..].trim_start());
        match &text[span.clone()] {
            "as" if before.ends_with('*') => names.push(first_word(after).to_owned()),
            "require" | "import" if after.starts_with('(') => {
                let head = before.trim_end_matches("await").trim_end().strip_suffix('=');
                names.extend(head.map(|it| last_word(it.trim_end()).to_owned()).filter(|it| !it.is_empty()));
                loads.push(span.start);
            }
            _ => {}
        }
    }
    (names, loads)
}

/// A comment in JavaScript is read as a type.
fn holds_types(source: &Source, offset: usize) -> bool {
    let is_javascript = source.path.extension().is_some_and(|it| it.to_string_lossy().contains("js"));
    let line = source.text[..offset].rsplit('\n').next().unwrap_or_default();
    is_javascript
        || line.contains("# type:")
        || source.syntax.has_habit(Habit::Indented)
            && source.syntax.region(offset) == crate::syntax::Region::String
            && !source.text[..offset].ends_with([' ', '`'])
}

/// Whether no dependant can import it.
fn is_a_leaf(source: &Source, dependants: &[Arc<Source>]) -> bool {
    let name = super::reach::module_name(&source.path);
    let imports = |other: &Arc<Source>| {
        let may_mean_it =
            |it: &&str| it.contains(&name) || it.trim_matches(['.', '/']).is_empty() || may_be_mapped(other, it);
        other.syntax.modules().is_none_or(|all| all.iter().any(may_mean_it))
    };
    !dependants.iter().any(|other| other.path != source.path && imports(other))
}

/// A name outside any declaration is in a decorator or a statement, which may shape any of its file's declarations.
fn bound_beside(source: &Source, offset: usize) -> Option<Vec<String>> {
    let (syntax, all) = (&source.syntax, source.syntax.declarations());
    if let Some(decorated) = all.iter().find(|it| syntax.parent(it).is_none() && syntax.extent(it).contains(&offset)) {
        return Some(names_of(source, decorated));
    }
    let has_nameless = ["export default", "export =", "exports"].iter().any(|form| source.text.contains(form));
    let declared = all.iter().filter(|it| syntax.parent(it).is_none()).flat_map(|it| names_of(source, it));
    let taken_apart =
        syntax.with_role(0..usize::MAX, Role::Shorthand).map(|at| first_word(&source.text[at..]).to_owned());
    (!has_nameless).then(|| declared.chain(taken_apart).collect())
}

/// `Shape.prototype.grow = ...` shapes `Shape` too.
fn names_of(source: &Source, declaration: &Declaration) -> Vec<String> {
    std::iter::once(&declaration.name)
        .chain(&declaration.qualifiers)
        .map(|span| source.text[span.clone()].to_owned())
        .collect()
}

/// A file's interface, under each name at its top; under the empty name, all that is no named declaration.
fn parts(source: &Source) -> Option<BTreeMap<String, Vec<String>>> {
    let (syntax, mut parts, mut kept) = (&source.syntax, BTreeMap::<_, Vec<_>>::new(), 0);
    let is_plain = |it: &&Declaration| {
        syntax.parent(it).is_none()
            && it.kind.is_named()
            && !it.is_member
            && !syntax.has_role(it.name.start, Role::DefaultExport)
    };
    for declaration in syntax.declarations().iter().filter(is_plain).filter(|_| source.exists) {
        let extent = syntax.extent(declaration);
        parts.entry(String::new()).or_default().extend(syntax.interface(kept.min(extent.start)..extent.start)?);
        parts.entry(syntax.name(declaration).to_owned()).or_default().extend(syntax.interface(extent.clone())?);
        kept = kept.max(extent.end);
    }
    parts.entry(String::new()).or_default().extend(syntax.interface(kept..source.text.len())?);
    source.exists.then_some(parts)
}
