//! Languages in which a class has a file of its own name, in the folder of its namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::members::code_hits;
use super::texts::{is_comment, path_around};
use super::{exists, not_movable};
use crate::lang::texts::is_settings;
use crate::lang::{Change, Codebase, FilePosition, Move, Relocation, Renaming, Source};
use crate::locate::spellings;
use crate::note::Note;
use crate::syntax::words::is_word;
use crate::syntax::{Kind, Region};
use crate::text::paths::{folder_of, name_of, stem_of};

/// How one of them writes namespaces.
pub struct Dialect {
    pub family: &'static str,
    /// What stands between the parts of a name.
    pub separator: &'static str,
    pub clause: &'static str,
    pub import: &'static str,
    /// The namespace that a folder stands for, given a file that is in its right place.
    pub namespace_of: fn(folder: &Path, sample: &Arc<Source>, &dyn Codebase) -> Option<String>,
}

/// A class that changes its namespace.
struct Emigrant {
    source: Arc<Source>,
    name: String,
    old: String,
    new: String,
}

/// Moves a class's file along with its name.
pub fn move_file_of_class(renaming: &Renaming, change: &mut Change) -> Result<(), Note> {
    let is_at_top =
        |place: &FilePosition, own| place.syntax().parent(own).is_none_or(|parent| parent.kind == Kind::Namespace);
    let class = renaming.declared.filter(|(place, own)| own.kind.is_type() && is_at_top(place, own));
    let Some((place, _)) = class.filter(|(place, _)| stem_of(place.path()) == renaming.old) else { return Ok(()) };
    let to = place.path().with_file_name(name_of(place.path()).replacen(renaming.old, renaming.new, 1));
    if to.symlink_metadata().is_ok() {
        return Err(exists(&to));
    }
    change.moves.push(Move { from: place.path().to_owned(), to });
    Ok(())
}

impl Dialect {
    /// Where a file names its namespace.
    pub fn clause_of(&self, source: &Arc<Source>) -> Option<Range<usize>> {
        let mut keywords = spellings(&source.text, self.clause).into_iter();
        let keyword = keywords.find(|span| source.syntax.region(span.start) == Region::Code)?;
        let start = source.text.len() - source.text[keyword.end..].trim_start().len();
        Some(path_around(&source.at(start))).filter(|span| !span.is_empty())
    }

    pub fn namespace_in<'s>(&self, source: &'s Arc<Source>) -> &'s str {
        self.clause_of(source).map_or("", |span| &source.text[span])
    }

    pub async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        let mut emigrants = Vec::new();
        for source in relocation.moving(self.family) {
            emigrants.extend(self.emigrant(relocation, source)?);
        }
        let (mut imports, mut names) = (BTreeMap::<PathBuf, BTreeSet<String>>::new(), BTreeSet::new());
        for class in &emigrants {
            self.clause_of(&class.source)
                .into_iter()
                .for_each(|span| relocation.change.replace(&class.source, span, &class.new));
            imports.entry(class.source.path.clone()).or_default().extend(self.left_behind(relocation, class));
            names.insert(class.name.clone());
        }
        let is_read = |path: &Path| super::codebase::is_of(self.family, path) || is_settings(path);
        for source in relocation.sources(names, is_read).await? {
            for class in &emigrants {
                self.mend_full_names(relocation, &source, class);
                if self.needs_import(&source, class, &emigrants) {
                    imports.entry(source.path.clone()).or_default().insert(self.full_name(&class.new, &class.name));
                }
            }
        }
        imports.iter().for_each(|(path, names)| self.add_imports(relocation, &relocation.codebase.source(path), names));
        self.mend_wildcards(relocation, &emigrants);
        Ok(())
    }

    fn full_name(&self, namespace: &str, name: &str) -> String {
        [namespace, name].join(self.separator)
    }

    /// `None` for a file that keeps its namespace.
    fn emigrant(&self, relocation: &mut Relocation, source: Arc<Source>) -> Result<Option<Emigrant>, Note> {
        let (new_path, name, old) =
            (relocation.moved(&source.path), stem_of(&source.path), self.namespace_in(&source).to_owned());
        let has_its_class =
            source.syntax.declarations().iter().any(|own| own.kind.is_type() && source.syntax.name(own) == name);
        if has_its_class && stem_of(&new_path) != name {
            return Err(not_movable(
                &source.path,
                "a class has the file's name; rename the class, which moves its file",
            ));
        }
        if folder_of(&new_path) == folder_of(&source.path) || (old.is_empty() && !has_its_class) {
            return Ok(None);
        }
        match (self.namespace_of)(folder_of(&new_path), &source, relocation.codebase) {
            Some(new) if new == old => Ok(None),
            Some(new) if !new.is_empty() && !old.is_empty() => Ok(Some(Emigrant { source, name, old, new })),
            _ => {
                relocation.change.doubt(source.at(0), "nothing says which namespace the new folder stands for");
                Ok(None)
            }
        }
    }

    /// The classes of its old namespace that a moving one names, and that stay there.
    fn left_behind(&self, relocation: &Relocation, class: &Emigrant) -> Vec<String> {
        let mut neighbours = relocation.codebase.code_with(self.family, &[&format!("{} {}", self.clause, class.old)]);
        neighbours.retain(|other| !relocation.is_moving(&other.path) && self.namespace_in(other) == class.old);
        let names = neighbours.iter().map(|other| stem_of(&other.path));
        names
            .filter(|name| self.names_alone(&class.source, name))
            .map(|name| self.full_name(&class.old, &name))
            .collect()
    }

    /// Whether a file names a class with nothing before it, and imports none of that name.
    fn names_alone(&self, source: &Arc<Source>, name: &str) -> bool {
        let is_alone = |hit: &FilePosition| {
            !hit.before().ends_with(self.separator) && !hit.site().is_member && hit.declaration().is_none()
        };
        code_hits(source, name).iter().any(is_alone)
            && !self.import_lines(source).any(|(_, line)| !spellings(line, name).is_empty())
    }

    fn needs_import(&self, source: &Arc<Source>, class: &Emigrant, emigrants: &[Emigrant]) -> bool {
        let old = self.namespace_in(source);
        let new = emigrants.iter().find(|other| other.source.path == source.path).map_or(old, |own| &own.new);
        let sees_it = old == class.old || source.text.contains(&format!("{} {}.*", self.import, class.old));
        source.syntax.grammar.is_some() && sees_it && new != class.new && self.names_alone(source, &class.name)
    }

    /// In imports, in code and in strings, where a backslash may be doubled.
    fn mend_full_names(&self, relocation: &mut Relocation, source: &Arc<Source>, class: &Emigrant) {
        for separator in BTreeSet::from([self.separator.to_owned(), self.separator.replace('\\', "\\\\")]) {
            let [old, new] = [&class.old, &class.new]
                .map(|name| self.full_name(name, &class.name).replace(self.separator, &separator));
            for place in spellings(&source.text, &old).into_iter().map(|span| source.at(span.start)) {
                let is_whole = !place.before().trim_end_matches(['.', '\\']).ends_with(is_word);
                if is_whole && (!is_comment(&place) || place.line_text().contains('@')) {
                    relocation.change.rename(&place, &old, &new);
                }
            }
        }
        let group = format!("{}{}{{", class.old, self.separator);
        let grouped = source.text.match_indices(&group).map(|(at, _)| source.at(at));
        for place in grouped
            .filter(|place| !spellings(place.rest().split('}').next().unwrap_or_default(), &class.name).is_empty())
        {
            relocation.change.doubt(place, "the class is one of a group of imports");
        }
    }

    /// `import a.b.*` of a namespace that is gone is an error.
    fn mend_wildcards(&self, relocation: &mut Relocation, emigrants: &[Emigrant]) {
        for class in
            emigrants.iter().filter(|class| relocation.is_moving(folder_of(&class.source.path))).collect::<Vec<_>>()
        {
            let head = format!("{} ", self.import);
            let wildcard = format!("{head}{}.*", class.old);
            for source in relocation.codebase.code_with(self.family, &[&wildcard]) {
                let places = source.text.match_indices(&wildcard).map(|(at, _)| source.at(at + head.len()));
                places.for_each(|place| relocation.change.rename(&place, &class.old, &class.new));
            }
        }
    }

    /// Each with the offset of its start.
    fn import_lines<'s>(&self, source: &'s Source) -> impl Iterator<Item = (usize, &'s str)> {
        let head = format!("{} ", self.import);
        let lines =
            source.text.split_inclusive('\n').map(|line| (line.as_ptr().addr() - source.text.as_ptr().addr(), line));
        lines.filter(move |(_, line)| line.starts_with(&head) && !line.starts_with("import static"))
    }

    /// In order among the file's other imports, or else after its clause.
    fn add_imports(&self, relocation: &mut Relocation, source: &Arc<Source>, names: &BTreeSet<String>) {
        let (ending, lines) = (source.line_end(), self.import_lines(source).collect::<Vec<_>>());
        let after_clause =
            self.clause_of(source).and_then(|span| Some(span.end + source.text[span.end..].find('\n')? + 1));
        let Some(end) = lines.last().map(|(start, line)| start + line.len()).or(after_clause) else { return };
        for name in names.iter().rev() {
            let line = format!("{} {name};{ending}", self.import);
            let next = lines.iter().find(|(_, other)| **other > *line).map(|(start, _)| *start);
            relocation.change.insert(source, next.unwrap_or(end), &line);
        }
        if lines.is_empty() && !names.is_empty() {
            relocation.change.insert(source, end, ending);
        }
    }
}
