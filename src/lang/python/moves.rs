//! Python's imports, and the dotted names through which `import a.b` is used.
//!
//! A module is named here by its path without `.py` or `/__init__.py`. A relative import starts at its file's folder,
//! and an absolute one at a root: the folder from which its names lead to the module that the server finds.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::modules::{FAMILY, Python, module_at};
use super::statements::{Dotted, Item, parse};
use crate::lang::codebase::is_of;
use crate::lang::{FilePosition, Move, Moves, Probe, Relocation, Source, check_spelling, not_movable};
use crate::locate::spellings;
use crate::note::Note;
use crate::os::files::has_extension;
use crate::syntax::words::{first_word, is_name, is_word};
use crate::syntax::{Grammar, Region};
use crate::text::paths::{folder_of, name_of, relative, stem_of};

const OUT_OF_REACH: &str = "the new place is outside the folder that this import starts at";

struct Mover<'r, 'a> {
    relocation: &'r mut Relocation<'a>,
    old: PathBuf,
    new: PathBuf,
}

#[async_trait]
impl Moves for Python {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        mend(relocation).await
    }

    /// Where the module is named in what the reading of imports leaves out.
    fn why_needed(&self, place: &FilePosition, _: &FilePosition, from: &Path) -> Option<&'static str> {
        let grammar =
            Grammar::of(Path::new("a.py")).filter(|_| is_of(FAMILY, from) || from.join("__init__.py").is_file())?;
        let is_an_import =
            ["import ", "from "].iter().any(|word| crate::lang::texts::line_before(place).contains(word));
        match place.syntax().grammar {
            _ if place.word() != stem_of(from) || place.before().ends_with(is_word) => None,
            None => (grammar.may_be_in(place.path()) && is_an_import).then_some("no server reads this type of file"),
            Some(_) => (place.path() == from.with_file_name("__init__.py") && place.syntax().is_quoted(place.offset))
                .then_some("`__all__` hands the module on by its name"),
        }
    }
}

async fn mend(relocation: &mut Relocation<'_>) -> Result<(), Note> {
    let Some(sample) = relocation.moving(FAMILY).into_iter().next() else { return Ok(()) };
    let Move { from, to } = relocation.change.moves[0].clone();
    let (old, new) = (module_at(&from), module_at(&to));
    let stub = from.with_extension(if has_extension(&sample.path, &["pyi"]) { "py" } else { "pyi" });
    if from.is_file() && relocation.codebase.has(&stub) {
        relocation.change.doubt(relocation.codebase.source(&stub).at(0), "a module and its stub must lie side by side");
    }
    refuse_ambiguity(relocation, &sample, &new)?;
    if name_of(&old) != name_of(&new) || folder_of(&old).join("__init__.py").is_file() {
        doubt_hiding_a_library(relocation, &sample, &new).await?;
    }
    let sources = relocation.sources([name_of(&old), "from .".to_owned()].into(), |path| is_of(FAMILY, path)).await?;
    let mut mover = Mover { relocation, old, new };
    for source in sources {
        for statement in source.syntax.import_statements() {
            match parse(&source, statement) {
                (Some(package), items) => mover.mend_from(&source, statement, &package, &items).await?,
                (None, items) => mover.mend_import(&source, &items).await?,
            }
        }
        mover.mend_attributes(&source).await?;
        mover.doubt_lost_packages(&source);
    }
    super::paths::mend(mover.relocation, &mover.old, &mover.new).await
}

/// One import must not come to mean two modules.
fn refuse_ambiguity(relocation: &Relocation, sample: &Source, new: &Path) -> Result<(), Note> {
    let Move { from, to } = &relocation.change.moves[0];
    let is_a_rival = |path: &PathBuf| {
        relocation.codebase.has(path)
            && (from.is_dir() || (!relocation.is_moving(path) && !sample.path.ends_with("__init__.py")))
    };
    match [new.with_extension("py"), new.join("__init__.py")].into_iter().find(is_a_rival) {
        Some(rival) if to.extension().is_none_or(|ending| ending == "py") => {
            Err(not_movable(from, &format!("an import of it could mean {} too", rival.display())))
        }
        _ => Ok(()),
    }
}

/// A module outside any package hides the standard or installed one of its name, or is hidden by it.
async fn doubt_hiding_a_library(relocation: &mut Relocation<'_>, sample: &Arc<Source>, new: &Path) -> Result<(), Note> {
    if !new.with_file_name("__init__.py").is_file() && is_name(&name_of(new)) {
        let found = relocation.resolver.probe(&[Probe::at_end(sample, "import ", &name_of(new))]).await?;
        if found
            .iter()
            .flat_map(|identity| &identity.definitions)
            .any(|place| relocation.codebase.is_dependency(place.path()))
        {
            relocation.change.doubt(sample.at(0), "a standard or installed module has the new name");
        }
    }
    Ok(())
}

impl Mover<'_, '_> {
    fn moved(&self, module: &Path) -> PathBuf {
        let is_alone = self.relocation.change.moves[0].from.is_file();
        match module.strip_prefix(&self.old) {
            Ok(inner) if inner == "" || !is_alone => self.new.iter().chain(inner).collect(),
            _ => module.to_owned(),
        }
    }

    /// The root from which absolute `names` lead to what moves, or through it.
    async fn root_of(&mut self, source: &Arc<Source>, names: &[Range<usize>]) -> Result<Option<PathBuf>, Note> {
        let way = |length: usize| names[..length].iter().map(|it| &source.text[it.clone()]).collect::<PathBuf>();
        let Some(length) = (1..=names.len()).rev().find(|length| self.old.ends_with(way(*length))) else {
            return Ok(None);
        };
        let root = self.old.ancestors().nth(length).unwrap_or(&self.old).to_owned();
        let (place, last) = (source.at(names[length - 1].start), source.at(names[names.len() - 1].start));
        let mut meant = self.relocation.resolver.files_meant_at(&place).await?;
        // A folder without `__init__.py` has no definition of its own.
        if meant.is_empty() && last != place {
            meant = self.relocation.resolver.files_meant_at(&last).await?;
        }
        if meant.is_empty() && !source.path.starts_with(&root) && !root.ends_with("src") {
            self.relocation.change.doubt(place, "it may mean the module, and the server cannot resolve it");
            return Ok(None);
        }
        Ok((meant.is_empty() || meant.iter().any(|path| module_at(path).starts_with(&self.old))).then_some(root))
    }

    /// The name of a module from a root. Each of its parts must be able to stand in an import.
    fn name_from(&self, root: &Path, module: &Path) -> Result<Option<String>, Note> {
        let Some(inner) = module.strip_prefix(root).ok() else { return Ok(None) };
        inner.iter().try_for_each(|part| check_spelling(Path::new("a.py"), &part.to_string_lossy()))?;
        Ok(Some(relative(root, module).replace('/', ".")))
    }

    /// How a file names a package after the move: with dots if it did so before, and they can still reach it.
    fn package_name(&self, source: &Source, root: Option<&Path>, package: &Path) -> Result<Option<String>, Note> {
        if let Some(root) = root {
            return Ok(self.name_from(root, package)?.filter(|name| !name.is_empty()));
        }
        let folder = folder_of(&self.relocation.moved(&source.path)).to_owned();
        let root_around = || {
            self.relocation.codebase.roots().into_iter().find(|root| source.path.starts_with(root)).unwrap_or_default()
        };
        let is_package = |folder: &&Path| folder.join("__init__.py").is_file();
        let top = folder_of(&source.path).ancestors().take_while(is_package).last();
        let top = top.map_or_else(root_around, |top| self.moved(top));
        match folder.ancestors().enumerate().find(|(_, above)| package.starts_with(above) && above.starts_with(&top)) {
            Some((levels, above)) => Ok(self.name_from(above, package)?.map(|name| ".".repeat(levels + 1) + &name)),
            None => Ok(self.name_from(folder_of(&top), package)?.filter(|name| !name.is_empty())),
        }
    }

    /// A script finds the modules beside it, and no longer does from another folder.
    fn doubt_siblings(&mut self, source: &Arc<Source>, name: &Dotted) {
        let (folder, Some(first)) = (folder_of(&source.path), name.names.first().filter(|_| name.dots == 0)) else {
            return;
        };
        let sibling = folder.join(&source.text[first.clone()]).with_extension("py");
        let is_left = !self.relocation.moved(&source.path).starts_with(self.relocation.moved(folder));
        if is_left
            && sibling != source.path
            && self.relocation.codebase.has(&sibling)
            && !folder.join("__init__.py").is_file()
        {
            self.relocation
                .change
                .doubt(source.at(first.start), "it is found beside the file, which leaves that folder");
        }
    }

    async fn mend_from(
        &mut self,
        source: &Arc<Source>,
        statement: &Range<usize>,
        package: &Dotted,
        items: &[Item],
    ) -> Result<(), Note> {
        let text = |span: &Range<usize>| &source.text[span.clone()];
        self.doubt_siblings(source, package);
        let mut root = None;
        if package.dots == 0 {
            let named = items.iter().map(|item| &item.name.span).find(|span| text(span) == name_of(&self.old));
            root = self.root_of(source, &package.names).await?;
            if let Some(name) = named.filter(|_| root.is_none()) {
                root = self.root_of(source, &[&package.names[..], std::slice::from_ref(name)].concat()).await?;
            }
        }
        let start = root.as_deref().or_else(|| source.path.ancestors().nth(package.dots).filter(|_| package.dots > 0));
        let Some(start) = start else { return Ok(()) };
        let old: PathBuf = start.iter().chain(package.names.iter().map(|it| text(it).as_ref())).collect();
        let stays = |item: &&Item| {
            self.moved(&old.join(text(&item.name.span))) == self.moved(&old).join(text(&item.name.span))
                || old.join(text(&item.name.span)) != self.old
        };
        let leaving = items.iter().find(|item| !stays(item));
        let (mut new, mut separate) = (self.moved(&old), None);
        if let Some(item) = leaving {
            if let Some(root) = root.as_deref().filter(|root| folder_of(&self.new) == *root) {
                let line = format!(
                    "import {}",
                    self.binding(source, item, &self.name_from(root, &self.new)?.unwrap_or_default())?
                );
                match items.len() {
                    1 => {
                        self.relocation.change.replace(source, statement.start..statement.end, line);
                        return Ok(());
                    }
                    _ => separate = Some(line),
                }
            } else if folder_of(&self.new) == new || items.len() == 1 {
                new = folder_of(&self.new).to_owned();
                let binding = self.binding(source, item, &name_of(&self.new))?;
                self.relocation.change.replace(source, item.span(), binding);
            } else if let Some(name) = self.package_name(source, root.as_deref(), folder_of(&self.new))? {
                separate = Some(format!("from {name} import {}", self.binding(source, item, &name_of(&self.new))?));
            } else {
                self.relocation.change.doubt(source.at(item.name.span.start), OUT_OF_REACH);
            }
        }
        if let Some((line, item)) = separate.zip(leaving) {
            self.split_off(source, statement, (item, items), &line);
        }
        if new != old || self.relocation.is_moving(&source.path) && package.dots > 0 {
            let same = self
                .relocation
                .moved(&source.path)
                .ancestors()
                .nth(package.dots)
                .map(|it| it.iter().chain(package.names.iter().map(|it| text(it).as_ref())).collect::<PathBuf>());
            // Where only the number of dots must change, the names after them stay.
            let names: PathBuf = package.names.iter().map(text).collect();
            let levels =
                self.relocation.moved(&source.path).ancestors().position(|it| it == start && it.join(&names) == new);
            let kept = levels
                .filter(|_| package.dots > 0)
                .map(|levels| ".".repeat(levels) + text(&package.span).trim_start_matches('.'));
            match kept.map_or_else(|| self.package_name(source, root.as_deref(), &new), |it| Ok(Some(it)))? {
                _ if package.dots > 0 && same.as_ref() == Some(&new) => {}
                Some(name) => self.relocation.change.replace(source, package.span.clone(), name),
                None => self.relocation.change.doubt(source.at(package.span.start), OUT_OF_REACH),
            }
        }
        Ok(())
    }

    /// An item for the module's new name. Its uses in the file take that too, unless the file may hand it on or has
    /// another use for the name: then it keeps the old one as an alias.
    fn binding(&mut self, source: &Arc<Source>, item: &Item, new: &str) -> Result<String, Note> {
        self.name_from(Path::new(""), Path::new(&new.replace('.', "/")))?;
        let old = &source.text[item.name.span.clone()];
        if let Some(alias) = item.alias.as_ref().map(|span| &source.text[span.clone()]) {
            return Ok(if alias == new { new.to_owned() } else { format!("{new} as {alias}") });
        }
        let code = |name: &str| {
            let all = spellings(&source.text, name).into_iter().map(|span| source.at(span.start));
            all.filter(|it| {
                source.syntax.region(it.offset) == Region::Code && !it.site().is_member && !it.site().is_import
            })
            .collect::<Vec<_>>()
        };
        let (uses, head) = (code(old), first_word(new));
        let is_plain = uses.iter().all(|it| it.after().starts_with('.')) && (head == old || code(head).is_empty());
        if old != new
            && (!is_plain
                || source.path.ends_with("__init__.py")
                || self.is_taken_from(source, old)
                || source.syntax.imports(head) && !new.contains('.'))
        {
            return Ok(format!("{new} as {old}"));
        }
        uses.iter().for_each(|it| self.relocation.change.replace(source, it.offset..it.offset + old.len(), new));
        Ok(new.to_owned())
    }

    /// Whether another file may import a name from this one.
    fn is_taken_from(&self, source: &Source, name: &str) -> bool {
        let (workspace, module) = (&self.relocation.codebase, name_of(&module_at(&source.path)));
        let takes = |other: &Source, statement: &Range<usize>| {
            let (package, items) = parse(other, statement);
            package.is_some_and(|it| it.names.last().is_some_and(|it| other.text[it.clone()] == module))
                && items.iter().any(|it| other.text[it.name.span.clone()] == *name)
        };
        let others = workspace.containing(name).into_iter().filter(|it| is_of(FAMILY, it));
        others.map(|path| workspace.source(&path)).any(|it| it.syntax.import_statements().any(|span| takes(&it, span)))
    }

    /// `import a.b` gives the file the name `a`, which it loses when `b` leaves that package.
    fn doubt_lost_packages(&mut self, source: &Arc<Source>) {
        let change = &mut self.relocation.change;
        let plain = source.syntax.import_statements().map(|it| parse(source, it)).filter(|(from, _)| from.is_none());
        let items: Vec<Item> = plain.flat_map(|(_, items)| items).filter(|it| it.alias.is_none()).collect();
        let head = |item: &Item| first_word(&source.text[item.name.span.clone()]);
        let keeps = |at: usize, name: &str| {
            let mut edits = change.replacements_in(source);
            edits.find(|(span, _)| span.contains(&at)).is_none_or(|(_, new)| first_word(new) == name)
        };
        let is_lost = |name: &&str| !items.iter().any(|it| head(it) == *name && keeps(it.name.span.start, name));
        let lost = items.iter().filter(|it| it.name.names.len() > 1).map(head).filter(is_lost);
        let uses = lost.flat_map(|name| spellings(&source.text, name)).map(|span| source.at(span.start));
        let is_left = |it: &FilePosition| {
            source.syntax.region(it.offset) == Region::Code
                && !it.site().is_import
                && !it.site().is_member
                && keeps(it.offset, it.word())
        };
        for place in uses.filter(is_left).collect::<Vec<_>>() {
            change.doubt(place, "the import that brought this package in leaves it");
        }
    }

    /// Takes an item out of its statement, and gives it a line of its own before that.
    fn split_off(
        &mut self,
        source: &Arc<Source>,
        statement: &Range<usize>,
        (item, items): (&Item, &[Item]),
        line: &str,
    ) {
        let before = source.at(statement.start);
        let indent = &before.before()[before.before().trim_end_matches([' ', '\t']).len()..];
        let starts_line =
            before.before().strip_suffix(indent).is_none_or(|it| it.is_empty() || it.ends_with(['\n', '\r']));
        let ending = source.line_end();
        let joint = if starts_line { format!("{ending}{indent}") } else { "; ".to_owned() };
        self.relocation.change.replace(
            source,
            statement.start..statement.start + "from".len(),
            format!("{line}{joint}from"),
        );
        let index = items.iter().position(|it| it.name.span == item.name.span).unwrap_or(0);
        let span = match items.get(index + 1) {
            Some(next) => item.span().start..next.span().start,
            None => items[index.saturating_sub(1)].span().end..item.span().end,
        };
        self.relocation.change.replace(source, span, "");
    }

    async fn mend_import(&mut self, source: &Arc<Source>, items: &[Item]) -> Result<(), Note> {
        for item in items {
            self.doubt_siblings(source, &item.name);
            let Some(root) = self.root_of(source, &item.name.names).await? else { continue };
            let old = root.join(source.text[item.name.span.clone()].replace('.', "/"));
            match self.name_from(&root, &self.moved(&old))?.filter(|name| !name.is_empty()) {
                Some(name) if item.name.names.len() == 1 => {
                    let binding = self.binding(source, item, &name)?;
                    self.relocation.change.replace(source, item.span(), binding);
                }
                Some(name) => self.relocation.change.replace(source, item.name.span.clone(), name),
                None => self.relocation.change.doubt(source.at(item.name.span.start), OUT_OF_REACH),
            }
        }
        Ok(())
    }

    /// `a.b.f()`, after `import a.b` or `import a`.
    async fn mend_attributes(&mut self, source: &Arc<Source>) -> Result<(), Note> {
        let name = name_of(&self.old);
        for place in spellings(&source.text, &name).into_iter().map(|span| source.at(span.start)) {
            let span = place.offset..place.offset + name.len();
            let is_open = source.syntax.region(place.offset) == Region::Code
                && !place.site().is_import
                && !self.relocation.change.touches(source, span.clone());
            let head = place.before().trim_end_matches(|it: char| is_word(it) || it == '.').len();
            let way = source.text[head..span.end].replace('.', "/");
            let is_imported = |statement: &Range<usize>| matches!(parse(source, statement), (None, items) if items.iter().any(|it| it.alias.is_none() && it.name.names.len() > 1 && Path::new(&source.text[it.name.span.clone()].replace('.', "/")).starts_with(&way)));
            let is_imported = source.syntax.import_statements().any(is_imported);
            if !is_open
                || !(place.site().is_member || is_imported)
                || !self.is_the_module(&place, is_imported && self.old.ends_with(&way)).await?
            {
                continue;
            }
            let root = self
                .old
                .ancestors()
                .nth(Path::new(&way).iter().count())
                .filter(|_| is_imported && self.old.ends_with(&way));
            match root.map(|root| self.name_from(root, &self.new)).transpose()?.flatten() {
                Some(new) => self.relocation.change.replace(source, head..span.end, new),
                None if self.is_handed_on(&place) => {}
                None if folder_of(&self.old) == folder_of(&self.new) => {
                    self.relocation.change.replace(source, span, name_of(&self.new))
                }
                None => self.relocation.change.doubt(place, "the module is reached as an attribute of its old package"),
            }
        }
        Ok(())
    }

    async fn is_the_module(&mut self, place: &FilePosition, is_likely: bool) -> Result<bool, Note> {
        let found = self.relocation.resolver.identity(place).await?.definitions;
        Ok(found.iter().any(|it| it.offset == 0 && module_at(it.path()) == self.old) || (found.is_empty() && is_likely))
    }

    /// Whether the package's `__init__.py` keeps the old name as an alias.
    fn is_handed_on(&self, place: &FilePosition) -> bool {
        let init = self.relocation.codebase.source(&folder_of(&self.old).join("__init__.py"));
        let alias = format!(" as {}", place.word());
        self.relocation.change.replacements_in(&init).any(|(_, new)| new.lines().any(|line| line.ends_with(&alias)))
    }
}
