//! Moving functions, classes and variables into another module.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::bindings::{CONDITIONAL, prefers_dots, rebased};
use super::locating::FOR_TYPES;
use super::locating::{Modules, below, is_in_a_lazy_annotation, postpones_annotations};
use super::modules::Python;
use super::patches::{Access, Span, accesses};
use super::{copies, exports};
use crate::lang::layout::{licence, line_start};
use crate::lang::loading::refuse_failure;
use crate::lang::names::{top_declarations, top_imports, uses};
use crate::lang::rules::bindings::{ALL, Import};
use crate::lang::rules::extractions::{Need, Origin};
use crate::lang::tree::{text_of, top_nodes};
use crate::lang::{
    Bindings, Change, Drafts, Extraction, Extractions, FilePosition, Imports, Scopes, Source, check_spelling,
    wildcard_importers,
};
use crate::note::Note;
use crate::text::paths::folder_of;

/// Their value is another in another module.
const OF_THE_MODULE: [&str; 4] = ["__name__", "__package__", "__doc__", "globals"];

struct Mover<'m> {
    extraction: &'m Extraction<'m>,
    modules: Modules<'m>,
    /// The imports that files gain beside one that they have.
    beside: Vec<(PathBuf, Import, Import)>,
}

#[async_trait]
impl Extractions for Python {
    async fn extract(&self, extraction: &Extraction<'_>, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, to, resolver, .. } = extraction;
        check_spelling(&to.path, &self.module_name(&to.path))?;
        let mut mover = Mover::new(extraction);
        mover.refuse_rivals()?;
        let mut needs = extraction.needs();
        let copied: Vec<_> = needs.iter().filter_map(|need| copies::statement_for(need, extraction)).collect();
        mover.follow_patched_needs(&needs, change);
        if needs.iter().any(|need| copies::logger_for(need, extraction).is_some()) {
            copies::doubt_loggers(&mover.modules.absolute(&from.path), extraction, change);
        }
        if !copied.is_empty() {
            needs.retain(|need| copies::statement_for(need, extraction).is_none());
            let making = Extraction {
                pieces: copied.clone(),
                from: from.clone(),
                to: to.clone(),
                symbols: Vec::new(),
                resolver: *resolver,
            };
            needs.extend(making.needs().into_iter().filter(|need| matches!(need.origin, Origin::Imported(_))));
        }
        extraction.refuse_shared_variables(&needs)?;
        extraction.refuse_taken_names().await?;
        let brought = mover.imports_for(&needs, change).await?;
        mover.follow_accesses(change);
        mover.mend_inner_imports(change);
        doubt_examples(extraction, &needs, change);
        let text = extraction.cut(change).join("\n\n\n");

        let mut drafts = Drafts::of(change, extraction.codebase())?;
        drafts.paste(&to.path, 0, if to.exists { "" } else { licence(from) }, 1);
        mover.follow_imports(&mut drafts, change);
        drafts.paste(&to.path, place_for(extraction, &drafts.get(&to.path)), &text, self.blank_lines());
        brought.iter().for_each(|import| drafts.add_import(&to.path, import, from));
        copied.iter().for_each(|statement| copies::add(statement, extraction, &mut drafts));
        mover.follow_exports(&mut drafts);
        drafts.drop_orphans(&extraction.removed(), *resolver).await?;
        let needed = extraction.with_what_they_need(&needs);
        refuse_failure(&mover.modules, &drafts, (&from.path, &to.path), &needed)?;
        drafts.finish(change);
        Ok(())
    }
}

/// The examples in a docstring see the names of their module.
fn doubt_examples(extraction: &Extraction, needs: &[Need], change: &mut Change) {
    let Extraction { from, to, pieces, .. } = extraction;
    let has = |file: &Arc<Source>, name: &str| {
        !top_declarations(file, name).is_empty() || top_imports(file).iter().any(|own| own.import.local == name)
    };
    let is_lost = |name: &str| {
        has(from, name) && !has(to, name) && !extraction.moves(name) && needs.iter().all(|need| need.name() != name)
    };
    for piece in pieces {
        let examples = from.text[piece.clone()].match_indices(">>> ").map(|(at, _)| from.at(piece.start + at));
        let (imports, others): (Vec<_>, Vec<_>) = examples.partition(|example| example.line_text().contains("import "));
        let is_imported = |name: &str| imports.iter().any(|line| line.line_text().contains(name));
        for example in others {
            if crate::syntax::words::split(&example.line_text()).texts().any(|name| is_lost(name) && !is_imported(name))
            {
                change.doubt(example, "the example uses a name of the module that it leaves");
            }
        }
    }
}

/// Above the first statement that uses what moves, or the block that runs the file as a script.
fn place_for(extraction: &Extraction, to: &Arc<Source>) -> usize {
    let used = extraction.symbols.iter().flat_map(|symbol| uses(to, symbol.name()));
    let mut offsets: Vec<usize> =
        used.filter(|place| !Python.is_in_a_list_of_exports(place)).map(|place| place.offset).collect();
    offsets.retain(|at| {
        to.syntax
            .around(*at)
            .all(|around| !around.kind.is_function() || to.text[around.span.start..*at].find(":\n").is_none())
    });
    let mut nodes = top_nodes(to).into_iter();
    let first = nodes.find(|node| {
        offsets.iter().any(|at| node.byte_range().contains(at)) || text_of(to, *node).starts_with("if __name__")
    });
    first.map_or(to.text.len(), |node| line_start(&to.text, to.syntax.with_leading(node.start_byte())))
}

impl<'m> Mover<'m> {
    fn new(extraction: &'m Extraction<'m>) -> Self {
        let mut modules = Modules::of(&extraction.from.path, &extraction.to.path, extraction.codebase());
        for file in crate::lang::files_of(extraction.symbols.iter().flat_map(|symbol| &symbol.references)) {
            for import in top_imports(&file).iter().map(|own| &own.import) {
                modules.learn(&extraction.from.path, &import.module);
                modules.learn(&extraction.from.path, &below(&import.module, &import.local));
            }
        }
        Self { extraction, modules, beside: Vec::new() }
    }

    fn refuse_rivals(&self) -> Result<(), Note> {
        let (Extraction { from, to, .. }, codebase) = (self.extraction, self.extraction.codebase());
        match () {
            () if !to.exists && codebase.has(&to.path.with_extension("").join("__init__.py")) => {
                Err(self.extraction.refusal("a package has that module's name", "Choose another file."))
            }
            () if [from, to].iter().any(|file| codebase.has(&file.path.with_extension("pyi"))) => {
                Err(self.extraction.refusal("a stub declares the module's names too", "Move it by hand, in both."))
            }
            () => Ok(()),
        }
    }

    /// Whether the old module is a package, whose users keep finding the name there.
    fn stays_public(&self, name: &str) -> bool {
        let from = &self.extraction.from;
        from.path.ends_with("__init__.py")
            && (exports::has(from, name) || (exports::lists(from).is_empty() && !name.starts_with('_')))
    }

    fn staying_uses(&self, name: &str) -> Vec<FilePosition> {
        let mut all = self.extraction.staying_uses(name);
        all.retain(|place| !Python.is_in_a_list_of_exports(place));
        all
    }

    /// What the new file must import.
    async fn imports_for(&self, needs: &[Need], change: &mut Change) -> Result<Vec<Import>, Note> {
        let (Extraction { from, to, symbols, .. }, mut imports) = (self.extraction, Vec::new());
        let old = self.modules.name_in(&to.path, &from.path, prefers_dots(to, from));
        let is_imported_back = symbols
            .iter()
            .any(|symbol| !self.staying_uses(symbol.name()).is_empty() || self.stays_public(symbol.name()));
        for need in needs {
            let import = match &need.origin {
                Origin::Imported(import) if import.head != CONDITIONAL => {
                    Some(rebased(import, &from.path, to, &self.modules))
                }
                Origin::Elsewhere => self.through_a_wildcard(need, change).await?,
                _ if is_imported_back && need.uses.iter().all(is_in_a_lazy_annotation) => {
                    Some(Import::of(FOR_TYPES, &old, need.name()))
                }
                _ => Some(Import::of("", &old, need.name())),
            };
            match import.as_ref().and_then(|import| self.as_own(import)) {
                Some(own) => self.extraction.use_own_name(need, &own, ".", change),
                None if self.extraction.is_there_already(&need.uses[0], import.as_ref()).await? => {
                    let is_only_for_types =
                        |own: &crate::lang::Binding| own.import.local == need.name() && own.import.head == FOR_TYPES;
                    imports
                        .extend(import.filter(|import| {
                            import.head != FOR_TYPES && top_imports(to).iter().any(is_only_for_types)
                        }));
                }
                None => imports.extend(import),
            }
        }
        let has_annotations = self
            .extraction
            .words()
            .iter()
            .any(|word| crate::lang::tree::nodes_around(word).any(|it| it.kind() == "type"));
        if postpones_annotations(from) && (has_annotations || !to.exists) {
            imports.insert(0, Import::of("", "__future__", "annotations"));
        }
        Ok(imports)
    }

    /// The import in the form that the new file would give it, if that is the module which it leads to.
    fn as_own(&self, import: &Import) -> Option<Import> {
        let to = &self.extraction.to.path;
        let is_own = |written: &str| self.modules.find(to, written).as_ref() == Some(to);
        match &import.name {
            Some(name) if is_own(&below(&import.module, name)) => {
                Some(Import::of_module("", &import.local, &import.local))
            }
            Some(name) if self.modules.find(to, &below(&import.module, name)).is_some() => None,
            _ => is_own(&import.module).then(|| import.clone()),
        }
    }

    /// A name that a wildcard gives is imported by itself.
    async fn through_a_wildcard(&self, need: &Need, change: &mut Change) -> Result<Option<Import>, Note> {
        let (Extraction { from, to, resolver, .. }, place) = (self.extraction, &need.uses[0]);
        let is_a_label = place.before().ends_with("getLogger(");
        if (OF_THE_MODULE.contains(&need.name()) && !is_a_label)
            || (need.name() == "__file__" && folder_of(&from.path) != folder_of(&to.path))
        {
            change.doubt(place.clone(), "it stands for the module that the code leaves");
        }
        let mut wildcards = top_imports(from);
        wildcards.retain(|own| own.import.is_of(ALL));
        let Some(last) = wildcards.last() else { return Ok(None) };
        let defined = resolver.identity(place).await?.definitions;
        let Some(home) =
            defined.iter().find(|home| !self.extraction.holds(home) && !home.path().ends_with("builtins.pyi"))
        else {
            return Ok(None);
        };
        let module = match self.extraction.codebase().has(home.path()) {
            true => self.modules.name_in(&to.path, home.path(), prefers_dots(to, from)),
            false => last.import.module.clone(),
        };
        Ok(Some(Import::of("", &module, need.name())))
    }

    /// `old.name` in code, and the strings that name it so.
    fn follow_accesses(&mut self, change: &mut Change) {
        let extraction = self.extraction;
        for symbol in &extraction.symbols {
            let all = accesses(symbol.name(), &extraction.from.path, &self.modules, extraction.codebase());
            let is_used_in_old = !self.staying_uses(symbol.name()).is_empty() || self.stays_public(symbol.name());
            let is_inner = |place: &FilePosition| {
                extraction.holds(place)
                    && !symbol.place.declaration().is_some_and(|own| own.span.contains(&place.offset))
            };
            let is_used_in_new = (!self.stays_public(symbol.name())
                && all
                    .iter()
                    .any(|access| !access.is_a_patch && !extraction.holds(&access.place) && !is_in_tests(access)))
                || symbol.references.iter().any(is_inner);
            for access in &all {
                match access.is_a_patch && is_used_in_old {
                    true if is_used_in_new => change
                        .doubt(access.place.clone(), "the patch would reach the uses in only one of the two modules"),
                    true => {}
                    false if self.stays_public(symbol.name()) && !extraction.holds(&access.place) => {}
                    false => self.redirect(access, change),
                }
            }
            let goes_through_old = |text: &&FilePosition| {
                crate::lang::texts::name_before(text) == Some(&Python.module_name(&extraction.from.path))
            };
            for text in symbol
                .texts
                .iter()
                .filter(goes_through_old)
                .filter(|text| !all.iter().any(|access| access.place == **text))
            {
                change.doubt(text.clone(), "it reaches the name through its old module");
            }
            let is_an_example =
                |text: &&FilePosition| !extraction.holds(text) && text.line_text().starts_with(['>', '.']);
            for text in symbol
                .texts
                .iter()
                .filter(is_an_example)
                .filter(|text| !all.iter().any(|access| access.place == **text) && !is_used_in_old)
            {
                change.doubt(text.clone(), "an example may look for the name in its old module");
            }
        }
    }

    /// A patch of what the moving code uses must reach it in its new module.
    fn follow_patched_needs(&mut self, needs: &[Need], change: &mut Change) {
        let extraction = self.extraction;
        for need in needs.iter().filter(|need| !matches!(need.origin, Origin::Elsewhere)) {
            let all = accesses(need.name(), &extraction.from.path, &self.modules, extraction.codebase());
            let is_declared = matches!(need.origin, Origin::Declared(_));
            let is_shared = !self.staying_uses(need.name()).is_empty()
                || (is_declared && all.iter().any(|access| !access.is_a_patch && !is_in_tests(access)));
            for access in &all {
                match (access.is_a_patch, is_shared) {
                    (true, true) => {
                        change.doubt(access.place.clone(), "the patch would no longer reach the code that moves")
                    }
                    (is_a_patch, false) if is_a_patch || (!is_declared && matches!(access.module, Span::Text(_))) => {
                        self.redirect(access, change)
                    }
                    _ => {}
                }
            }
        }
    }

    /// Puts the new module in the place of the old one.
    fn redirect(&mut self, access: &Access, change: &mut Change) {
        let (source, to) = (&access.place.source, &self.extraction.to.path);
        let (span, old) = match &access.module {
            Span::Text(span) => return change.replace(source, span.clone(), self.modules.absolute(to)),
            Span::Code(span, _)
                if (source.path == *to || self.extraction.holds(&access.place))
                    && span.end + 1 == access.place.offset =>
            {
                return change.replace(source, span.start..span.end + 1, "");
            }
            Span::Code(span, old) => (span.clone(), old),
        };
        let name = self.modules.name_in(&source.path, to, old.module.starts_with('.'));
        let stem = Python.module_name(to);
        let package = name
            .strip_suffix(&stem)
            .map(|rest| if rest.trim_matches('.').is_empty() { rest } else { rest.trim_end_matches('.') });
        let is_plain = old.name.is_none() && old.module.split('.').next() == Some(&old.local);
        let mut new = match package.filter(|package| !package.is_empty() && !is_plain) {
            Some(package) => Import::of(&old.head, package, &stem),
            None => Import::of_module(
                &old.head,
                &self.modules.absolute(to),
                crate::syntax::words::first_word(&self.modules.absolute(to)),
            ),
        };
        let is_it = |own: &Import| {
            self.modules
                .find(&source.path, &own.name.as_ref().map_or(own.module.clone(), |name| below(&own.module, name)))
                .as_ref()
                == Some(to)
        };
        let is_taken =
            crate::lang::code_hits(source, &new.local).iter().any(|hit| !hit.site().is_member && !hit.site().is_import)
                && !(new.name.is_none() && new.local == old.local);
        match top_imports(source).into_iter().find(|own| own.import.head.is_empty() && is_it(&own.import)) {
            Some(known) => new = known.import,
            None => {
                new.local = if is_taken { format!("{stem}_module") } else { new.local };
                self.beside.push((source.path.clone(), new.clone(), old.clone()));
            }
        }
        let is_a_path = new.name.is_none() && new.module.split('.').next() == Some(&new.local);
        change.replace(source, span, if is_a_path { new.module } else { new.local });
    }

    /// A relative import inside a function starts at its new file's package.
    fn mend_inner_imports(&self, change: &mut Change) {
        let Extraction { from, to, .. } = self.extraction;
        for statement in Python.statements(from).iter().filter(|own| self.extraction.holds(&from.at(own.span.start))) {
            let Some(old) = statement.bindings.first().map(|own| &own.import) else { continue };
            let start = statement.span.start + from.text[statement.span.clone()].find(&old.module).unwrap_or(0);
            change.rename(&from.at(start), &old.module, &rebased(old, &from.path, to, &self.modules).module);
        }
    }

    /// The statements that take a moving name from the old module, by itself or by a wildcard.
    fn follow_imports(&self, drafts: &mut Drafts, change: &mut Change) {
        let (Extraction { from, to, symbols, .. }, codebase) = (self.extraction, self.extraction.codebase());
        self.beside.iter().for_each(|(file, new, old)| drafts.add_import_beside(file, new, old));
        for symbol in symbols {
            let (name, is_public) = (symbol.name(), self.stays_public(symbol.name()));
            let mut files: BTreeSet<PathBuf> = symbol.references.iter().map(|place| place.path().to_owned()).collect();
            let is_in_a_wildcard =
                if exports::lists(from).is_empty() { !name.starts_with('_') } else { exports::has(from, name) };
            let has_users = |file: &Path| {
                file.ends_with("__init__.py")
                    || !uses(&codebase.source(file), name).is_empty()
                    || !wildcard_importers(&codebase.source(file), codebase).is_empty()
            };
            files.extend(
                wildcard_importers(from, codebase).into_iter().filter(|file| is_in_a_wildcard && has_users(file)),
            );
            for file in files.iter().filter(|file| **file != from.path && (!is_public || **file == to.path)) {
                let imports = drafts.statements(file).into_iter().flat_map(|own| own.bindings).map(|own| own.import);
                for old in imports
                    .filter(|own| self.modules.find(file, &own.module).as_ref() == Some(&from.path))
                    .collect::<Vec<_>>()
                {
                    let module = self.modules.name_in(file, &to.path, old.module.starts_with('.'));
                    match () {
                        () if old.is_of(name) && *file == to.path => drafts.drop_own_import(file, &old, name),
                        () if old.is_of(name) => drafts.replace_import(file, &old, &Import { module, ..old.clone() }),
                        () if old.is_of(ALL) && *file != to.path => {
                            drafts.add_import_beside(file, &Import::of(&old.head, &module, name), &old)
                        }
                        () => {}
                    }
                }
            }
            for file in wildcard_importers(to, codebase)
                .iter()
                .map(|file| codebase.source(file))
                .filter(|file| file.path != from.path)
            {
                let is_a_rival = |place: &FilePosition| !symbol.references.contains(place);
                let rival = top_declarations(&file, name).into_iter().chain(uses(&file, name)).find(is_a_rival);
                rival
                    .into_iter()
                    .for_each(|rival| change.doubt(rival, "a wildcard would bring the moved name here too"));
            }
        }
    }

    /// The old module imports what it still uses, and each list of exports has the names of its own module.
    fn follow_exports(&self, drafts: &mut Drafts) {
        let Extraction { from, to, symbols, .. } = self.extraction;
        let module = self.modules.name_in(&from.path, &to.path, prefers_dots(from, to));
        let listed: Vec<&str> =
            symbols.iter().map(|symbol| symbol.name()).filter(|name| exports::has(from, name)).collect();
        if !to.exists && !listed.is_empty() {
            let source = drafts.get(&to.path);
            let first = source.syntax.declarations().first().map_or(0, |own| source.syntax.extent(own).start);
            drafts.paste(&to.path, line_start(&source.text, first), "__all__ = []", 1);
            let at = drafts
                .get(&to.path)
                .text
                .find("__all__ = []")
                .map_or(0, |at| crate::lang::layout::line_end(&drafts.get(&to.path).text, at));
            drafts.splice(&to.path, at..at, "\n");
        }
        listed.iter().for_each(|name| exports::add(name, &to.path, drafts));
        for name in symbols.iter().map(|symbol| symbol.name()) {
            let staying = self.staying_uses(name);
            if !self.stays_public(name) {
                exports::remove(name, &from.path, drafts);
            }
            let is_for_types = !self.stays_public(name)
                && staying.iter().all(is_in_a_lazy_annotation)
                && top_imports(&drafts.get(&to.path))
                    .iter()
                    .any(|own| self.modules.find(&to.path, &own.import.module).as_ref() == Some(&from.path));
            if !staying.is_empty() || self.stays_public(name) {
                drafts.add_import(
                    &from.path,
                    &Import::of(if is_for_types { FOR_TYPES } else { "" }, &module, name),
                    from,
                );
            }
        }
    }
}

fn is_in_tests(access: &Access) -> bool {
    crate::lang::texts::is_in_tests(access.place.path())
}
