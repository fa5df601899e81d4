//! Moving items into another module of their crate.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::crates::{FAMILY, Rust, files_of_module, module_at};
use super::moves::children;
use super::paths::Crate;
use super::{traits, visibility};
use crate::lang::layout::{licence, line_end, line_start};
use crate::lang::members::preamble;
use crate::lang::names::{import_at, is_at_top, path_up_to, stands_alone, top_declarations, top_imports};
use crate::lang::rules::bindings::{ALL, Binding, Import, TOP};
use crate::lang::rules::extractions::{Need, Origin};
use crate::lang::{
    Bindings, Change, Drafts, Extraction, Extractions, FilePosition, Imports, Moved, Source, check_spelling, code_hits,
};
use crate::note::Note;
use crate::syntax::Kind;
use crate::text::paths::{folder_of, name_of};

/// What they give depends on the file that they stand in.
const OF_THE_FILE: [&str; 5] = ["module_path", "file", "include", "include_str", "include_bytes"];

struct Mover<'m> {
    extraction: &'m Extraction<'m>,
    own: Crate,
    old: Vec<String>,
    new: Vec<String>,
    /// The imports that files gain: at their top, or beside one that they have.
    imports: Vec<(PathBuf, Import, Option<Import>)>,
}

#[async_trait]
impl Extractions for Rust {
    async fn extract(&self, extraction: &Extraction<'_>, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, to, resolver, symbols, .. } = extraction;
        let own =
            Crate::around(&from.path, extraction.codebase()).filter(|own| own.has(&from.path) && own.has(&to.path));
        let own = own.filter(|own| {
            Crate::around(&to.path, extraction.codebase()).is_some_and(|other| other.folder == own.folder)
        });
        let own = own.ok_or_else(|| {
            extraction.refusal("an item moves only among the modules of a library or of a program", "")
        })?;
        let mut mover =
            Mover { extraction, old: own.path_of(&from.path), new: own.path_of(&to.path), own, imports: Vec::new() };
        let parent = mover.parent_of_new_module()?;
        extraction.refuse_taken_names().await?;
        mover.bring_needs(change).await?;
        mover.widen_members(change).await?;
        mover.rebase_paths(change);
        for symbol in symbols {
            mover.follow_users(symbol, change).await?;
        }
        mover.doubt_conditions(change);
        let text = extraction.cut(change).join("\n\n");

        let mut drafts = Drafts::of(change, extraction.codebase())?;
        drafts.paste(&to.path, 0, if to.exists { "" } else { licence(from) }, 1);
        symbols.iter().for_each(|symbol| mover.follow_imports(symbol, &mut drafts));
        drafts.paste(&to.path, before_tests(&drafts.get(&to.path)), &text, 1);
        for (file, import, beside) in &mover.imports {
            match beside {
                Some(other) => drafts.add_import_beside(file, import, other),
                None => drafts.add_import(file, import, from),
            }
        }
        parent.iter().for_each(|parent| mover.declare_module(parent, &mut drafts));
        drafts.drop_orphans(&extraction.removed(), *resolver).await?;
        drafts.finish(change);
        Ok(())
    }
}

/// The end of a file, or the start of the tests there.
fn before_tests(file: &Source) -> usize {
    let is_of_tests = |own: &&crate::syntax::Declaration| {
        own.kind == Kind::Module
            && preamble(file, own).contains("cfg(test)")
            && file.text[own.span.clone()].ends_with('}')
    };
    file.syntax
        .declarations()
        .iter()
        .find(is_of_tests)
        .map_or(file.text.len(), |own| line_start(&file.text, file.syntax.extent(own).start))
}

impl Mover<'_> {
    /// The `mod` item of a module.
    fn item_of(&self, path: &[String]) -> Option<FilePosition> {
        let (name, above) = path.split_last()?;
        let parents = files_of_module(
            &self.own.folder.iter().chain(above.iter().map(AsRef::as_ref)).collect::<PathBuf>(),
            self.extraction.codebase(),
        );
        parents.iter().flat_map(children).map(|(item, _)| item).find(|item| item.word() == name)
    }

    /// The `mod` items on the way to a module.
    fn way_to(&self, path: &[String]) -> Vec<FilePosition> {
        (1..=path.len()).filter_map(|length| self.item_of(&path[..length])).collect()
    }

    /// The file that must get a `mod` item, if there is none yet.
    fn parent_of_new_module(&self) -> Result<Option<Arc<Source>>, Note> {
        let (to, name) = (&self.extraction.to, Rust.module_name(&self.extraction.to.path));
        if self.new.is_empty() || (to.exists && self.item_of(&self.new).is_some()) {
            return Ok(None);
        }
        check_spelling(&to.path, &name)?;
        let parents = files_of_module(folder_of(&module_at(&to.path)), self.extraction.codebase())
            .into_iter()
            .find(|file| self.own.has(&file.path));
        let parent = parents.ok_or_else(|| {
            self.extraction.refusal("that folder is no module, as it has no `mod.rs` or file of its name", "")
        })?;
        let is_like_a_module = |place: &FilePosition| {
            place.declaration().is_some_and(|own| !own.kind.is_function() && !own.kind.is_value())
        };
        let imported = top_imports(&parent)
            .into_iter()
            .filter(|own| own.import.local == name)
            .map(|own| parent.at(own.item.start));
        match top_declarations(&parent, &name).into_iter().filter(is_like_a_module).chain(imported).next() {
            Some(rival) => Err(self.extraction.collision(&name, "is already declared", &rival)),
            None => Ok(Some(parent)),
        }
    }

    /// Whether other crates could no longer reach a public item, unless its old module hands it on.
    fn stays_public(&self, symbol: &Moved) -> bool {
        let is_open = |path: &[String]| self.way_to(path).iter().all(|item| visibility::of(item) == "pub ");
        let is_a_root = self.old.is_empty() && name_of(&self.extraction.from.path) == "lib.rs";
        visibility::of(&symbol.place) == "pub "
            && (is_a_root || (is_open(&self.old) && !is_open(&self.new) && !self.old.is_empty()))
    }

    /// The new module is as visible as the old one must have been, and is built when that is.
    fn declare_module(&self, parent: &Source, drafts: &mut Drafts) {
        let (name, old) = (Rust.module_name(&self.extraction.to.path), self.item_of(&self.old));
        let has_public = self.extraction.symbols.iter().any(|symbol| visibility::of(&symbol.place) == "pub ");
        let words = match old.as_ref().map(visibility::of) {
            Some("pub ") if has_public => "pub ",
            _ if self.new.len() > 1 => "pub(crate) ",
            _ => "",
        };
        let conditions: String = self
            .conditions_of(&self.old)
            .difference(&self.conditions_of(&self.new))
            .map(|line| format!("{line}\n"))
            .collect();
        let (line, file) = (format!("{conditions}{words}mod {name};"), drafts.get(&parent.path));
        let is_plain = |own: &crate::syntax::Declaration| {
            file.syntax.parent(own).is_none() && !preamble(&file, own).contains("cfg(test)")
        };
        let items: Vec<_> = children(&file).filter(|(_, own)| is_plain(own)).collect();
        let is_alike = |item: &FilePosition| {
            visibility::of(item) == words || items.iter().all(|(other, _)| visibility::of(other) != words)
        };
        let alike: Vec<_> = items.iter().filter(|(item, _)| is_alike(item)).collect();
        match (alike.iter().rfind(|(item, _)| item.word() < &*name), alike.first()) {
            (Some((_, own)), _) => drafts.splice(
                &file.path,
                line_end(&file.text, own.span.end)..line_end(&file.text, own.span.end),
                &(line + "\n"),
            ),
            (None, Some((_, own))) => {
                let at = line_start(&file.text, file.syntax.extent(own).start);
                drafts.splice(&file.path, at..at, &(line + "\n"));
            }
            (None, None) => drafts.paste(&file.path, Rust.start_of_code(&file), &line, 1),
        }
    }

    fn conditions_of(&self, path: &[String]) -> BTreeSet<String> {
        let lines = |item: &FilePosition| {
            let head = item.declaration().map_or("", |own| preamble(&item.source, own));
            head.lines().map(str::trim).filter(|line| line.starts_with("#[cfg(")).map(str::to_owned).collect::<Vec<_>>()
        };
        self.way_to(path).iter().flat_map(lines).collect()
    }

    fn doubt_conditions(&self, change: &mut Change) {
        let Extraction { from, to, symbols, .. } = self.extraction;
        let (old, new) = (self.conditions_of(&self.old), self.conditions_of(&self.new));
        if (to.exists && old != new)
            || !new.is_subset(&old)
            || [from, to].iter().any(|file| file.text.contains("#![cfg("))
        {
            change.doubt(symbols[0].place.clone(), "the two modules are not in the same builds");
        }
        let is_own = |word: &FilePosition| OF_THE_FILE.contains(&word.word()) && word.after().starts_with('!');
        let stays_right =
            |word: &FilePosition| word.word().starts_with("include") && folder_of(&from.path) == folder_of(&to.path);
        for word in self.extraction.words().into_iter().filter(|word| is_own(word) && !stays_right(word)) {
            change.doubt(word, "it stands for the file that the code leaves");
        }
    }

    async fn bring_needs(&mut self, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, to, pieces, resolver, .. } = self.extraction;
        let (mut needs, imported) = (self.extraction.needs(), top_imports(from));
        for name in Rust.used_unspelt(from, &imported, pieces, *resolver).await? {
            let binding =
                imported.iter().filter(|own| own.import.local == name && !needs.iter().any(|need| need.name() == name));
            let found: Vec<Need> = binding
                .map(|own| Need { uses: vec![from.at(own.item.start)], origin: Origin::Imported(own.import.clone()) })
                .collect();
            needs.extend(found);
        }
        for own in from.syntax.declarations().iter().filter(|own| own.kind == Kind::Interface && is_at_top(from, own)) {
            let place = from.at(own.name.start);
            if !self.extraction.holds(&place) && traits::is_used_in(&place, pieces, *resolver).await? {
                needs.push(Need { uses: vec![place.clone()], origin: Origin::Declared(place) });
            }
        }
        for need in &needs {
            for import in self.imports_for(need, &imported, change).await? {
                let leads_to = self.own.resolve(&import.module, &to.at(0));
                if leads_to.as_ref() == Some(&self.new) {
                    let spelt = need.uses.iter().filter(|place| self.extraction.holds(place));
                    spelt.for_each(|place| {
                        change.rename(
                            place,
                            place.word(),
                            import.name.as_ref().filter(|it| *it != ALL).map_or(place.word(), |it| it),
                        )
                    });
                } else if import.is_of(ALL) || !self.extraction.is_there_already(&need.uses[0], Some(&import)).await? {
                    self.imports.push((to.path.clone(), import, None));
                }
            }
            if matches!(need.origin, Origin::Elsewhere) {
                self.extraction.is_there_already(&need.uses[0], None).await?;
            }
        }
        Ok(())
    }

    async fn imports_for(&self, need: &Need, imported: &[Binding], change: &mut Change) -> Result<Vec<Import>, Note> {
        let Extraction { from, to, resolver, .. } = self.extraction;
        let rebased = |own: &Binding| self.own.rebased(&own.import, &from.at(own.item.start), &to.path);
        Ok(match &need.origin {
            Origin::Imported(import) => imported.iter().filter(|own| own.import == *import).map(rebased).collect(),
            Origin::Declared(place) if place.declaration().is_some_and(|own| own.kind == Kind::Macro) => Vec::new(),
            Origin::Declared(_) => {
                for place in top_declarations(from, need.name()).iter().filter(|_| !self.new.starts_with(&self.old)) {
                    visibility::widen(place, change);
                    if self.extraction.pieces.iter().any(|piece| uses_fields(from, piece, need.name())) {
                        visibility::widen_tuple(place, change);
                    }
                }
                vec![Import::of("use", &self.own.written_in(&to.path, &self.old), need.name())]
            }
            Origin::Elsewhere if imported.iter().any(|own| own.import.is_of(ALL)) => {
                let is_known_anyway = |place: &FilePosition| {
                    let is_standard =
                        ["core", "std", "alloc"].iter().any(|name| place.path().iter().any(|part| part == *name));
                    place.offset == 0
                        || self.extraction.holds(place)
                        || (is_standard && !self.extraction.codebase().has(place.path()))
                };
                let is_given =
                    resolver.identity(&need.uses[0]).await?.definitions.iter().any(|place| !is_known_anyway(place));
                imported.iter().filter(|own| is_given && own.import.is_of(ALL)).map(rebased).collect()
            }
            Origin::Elsewhere => Vec::new(),
        })
    }

    /// The private fields and methods that the move parts from their uses.
    async fn widen_members(&self, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, resolver, .. } = self.extraction;
        let members = from.syntax.declarations().iter().filter(|own| own.is_member).map(|own| from.at(own.name.start));
        for member in members
            .filter(|member| !visibility::of(member).starts_with("pub ") && visibility::of(member) != "pub(crate) ")
        {
            let is_moving = self.extraction.holds(&member);
            let below = self
                .extraction
                .codebase()
                .code_with(FAMILY, &[member.word()])
                .into_iter()
                .filter(|file| is_moving && file.path.starts_with(module_at(&from.path)));
            let files = crate::lang::files_of(&Vec::from_iter(below.chain([from.clone()]).map(|file| file.at(0))));
            let mut hits: Vec<FilePosition> = files.iter().flat_map(|file| code_hits(file, member.word())).collect();
            hits.retain(|hit| self.extraction.holds(hit) != is_moving && hit.declaration().is_none());
            let is_seen = !is_moving && self.new.starts_with(&self.old);
            let is_it = |(hit, meant): (&FilePosition, crate::lang::SymbolIdentity)| {
                meant.definitions.contains(&member)
                    || hit.syntax().has_role(hit.offset, crate::syntax::Role::Shorthand)
                    || (meant.is_unknown() && !stands_alone(hit))
            };
            if !is_seen && !hits.is_empty() && hits.iter().zip(resolver.identities(&hits).await?).any(is_it) {
                visibility::widen(&member, change);
            }
        }
        Ok(())
    }

    /// A path that begins with `self` or `super` starts at the module that the code leaves.
    fn rebase_paths(&self, change: &mut Change) {
        let (from, are_siblings) =
            (&self.extraction.from, self.old.split_last().map(|it| it.1) == self.new.split_last().map(|it| it.1));
        for place in ["self", "super"].iter().flat_map(|word| code_hits(from, word)) {
            let is_a_start =
                self.extraction.holds(&place) && place.after().starts_with("::") && !place.before().ends_with("::");
            let ups = place
                .rest()
                .split("::")
                .take_while(|name| ["self", "super"].contains(name))
                .collect::<Vec<_>>()
                .join("::");
            if is_a_start && !(are_siblings && place.word() == "super") {
                let path = self.own.resolve(&ups, &place).map(|path| self.own.written_from(true, &path));
                path.into_iter().for_each(|path| change.rename(&place, &ups, &path));
            }
        }
    }

    async fn follow_users(&mut self, symbol: &Moved, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, to, pieces, resolver, .. } = self.extraction;
        let is_outside = |place: &&FilePosition| {
            !self.extraction.holds(place) && place.path() != to.path && !place.path().starts_with(module_at(&to.path))
        };
        let is_called_unspelt =
            traits::is_used_in(&symbol.place, &crate::lang::importing::outside(from, pieces), *resolver).await?;
        if is_called_unspelt || symbol.references.iter().any(|place| is_outside(&place)) {
            for place in top_declarations(from, symbol.name()).iter().filter(|place| self.extraction.holds(place)) {
                visibility::widen(place, change);
                if crate::lang::importing::outside(from, pieces)
                    .iter()
                    .any(|span| uses_fields(from, span, symbol.name()))
                {
                    visibility::widen_tuple(place, change);
                }
            }
            let way = self
                .way_to(&self.new)
                .into_iter()
                .skip(1)
                .filter(|item| !from.path.starts_with(module_at(item.path())));
            way.for_each(|item| visibility::widen(&item, change));
        }
        let import = |head| Import::of(head, &self.own.written_from(true, &self.new), symbol.name());
        if self.stays_public(symbol) {
            self.imports.push((from.path.clone(), import("pub use"), None));
        } else if is_called_unspelt {
            self.imports.push((from.path.clone(), import("use"), None));
        }
        for place in symbol
            .references
            .iter()
            .chain(&symbol.texts)
            .filter(|place| place.word() == symbol.name() && place.declaration().is_none())
        {
            let is_in_code = symbol.references.contains(place);
            match () {
                () if is_in_code && place.site().is_import && !place.after().starts_with("::") => {}
                () if place.before().ends_with("::") => self.follow_path(symbol, place, change),
                () if is_in_code && !self.extraction.holds(place) && place.path() != to.path => {
                    self.follow_bare_name(symbol, place)
                }
                () if !is_in_code && self.is_in_an_examples_list(place) && !self.stays_public(symbol) => {
                    change.doubt(place.clone(), "an example imports it from its old module");
                }
                () => {}
            }
        }
        Ok(())
    }

    /// `use shop::till::{open, ring};` in documentation.
    fn is_in_an_examples_list(&self, place: &FilePosition) -> bool {
        let statement = place.before().rsplit([';', '`']).next().unwrap_or_default();
        statement.contains("use ") && self.old.last().is_some_and(|name| statement.contains(&format!("{name}::{{")))
    }

    /// `old::name`, in code or in documentation.
    fn follow_path(&mut self, symbol: &Moved, place: &FilePosition, change: &mut Change) {
        let (file, path) = (&place.source, path_up_to(place, "::"));
        let span = path.start..place.offset.saturating_sub("::".len()).max(path.start);
        let (written, is_in_code) = (&file.text[span.clone()], symbol.references.contains(place));
        let is_foreign = !self.own.has(place.path())
            || (!is_in_code && !["crate", "self", "super"].contains(&file.at(span.start).word()));
        let leads_to = self.own.resolve(written, &file.at(span.start));
        let names_old = leads_to
            .as_ref()
            .map_or(!is_in_code && self.old.last().is_some_and(|name| name == written), |path| *path == self.old);
        if !names_old || (is_foreign && self.stays_public(symbol)) || change.touches(file, span.clone()) {
            return;
        }
        let name = Rust.module_name(&self.extraction.to.path);
        let through =
            import_at(&file.at(span.start)).filter(|_| is_in_code && !written.contains("::") && !self.new.is_empty());
        let is_free = code_hits(file, &name).iter().all(|hit| !stands_alone(hit));
        let is_beside = |path: &[String]| self.new.split_last().is_some_and(|(_, above)| above == path);
        let new = match through {
            _ if is_in_code
                && (self.extraction.holds(place) || self.own.path_at(place) == self.new)
                && self.own.has(place.path()) =>
            {
                return change.replace(file, span.start..place.offset, "");
            }
            _ if leads_to.is_none() => {
                return change.doubt(place.clone(), "an example reaches it through its old module");
            }
            Some(old) if is_free => {
                let import =
                    Import::of("use", &self.own.written_in(place.path(), &self.new[..self.new.len() - 1]), &name);
                self.imports.push((file.path.clone(), import, Some(old.import)));
                name
            }
            _ if is_in_code && self.own.has(place.path()) && is_beside(&self.own.path_at(place)) => name,
            _ => self.own.written_from(!is_foreign, &self.new),
        };
        change.replace(file, span, new);
    }

    /// A use in the old module, or in one that takes all of its names.
    fn follow_bare_name(&mut self, symbol: &Moved, place: &FilePosition) {
        if import_at(place).is_some() || (self.stays_public(symbol) && place.path() == self.extraction.from.path) {
            return;
        }
        let import = Import::of("use", &self.own.written_in(place.path(), &self.new), symbol.name());
        let is_in_old = |place: &FilePosition| {
            place.path() == self.extraction.from.path
                && self.own.path_at(place) == self.old
                && !self.extraction.holds(place)
        };
        let statements = Rust.statements(&place.source).into_iter().filter(|own| own.scope.contains(&place.offset));
        let mut wildcards = statements.flat_map(|own| own.bindings).filter(|own| own.import.is_of(ALL));
        let of_old = wildcards.find(|own| {
            self.own.resolve(&own.import.module, &place.source.at(own.item.start)).as_ref() == Some(&self.old)
        });
        match of_old {
            _ if is_in_old(place) => self.imports.push((place.path().to_owned(), import, None)),
            Some(_)
                if self.own.path_at(place).starts_with(&self.old)
                    && symbol.references.iter().any(|it| is_in_old(it) && stands_alone(it)) => {}
            Some(wildcard) if !Rust.is_an_export(&wildcard.import) => {
                self.imports.push((place.path().to_owned(), import, Some(wildcard.import)))
            }
            _ => {}
        }
    }

    /// The `use` declarations that take the name from the old module, by itself or to hand all of them on.
    fn follow_imports(&self, symbol: &Moved, drafts: &mut Drafts) {
        let (to, codebase) = (&self.extraction.to.path, self.extraction.codebase());
        let mut files: BTreeSet<PathBuf> = symbol.references.iter().map(|place| place.path().to_owned()).collect();
        let wildcard = format!("{}::*", self.old.last().map_or("crate", |name| name));
        files.extend(codebase.code_with(FAMILY, &[&wildcard]).iter().map(|file| file.path.clone()));
        for file in files.iter().filter(|file| self.own.has(file) || !self.stays_public(symbol)) {
            let source = drafts.get(file);
            for (block, Binding { import, item }) in Rust
                .statements(&source)
                .into_iter()
                .flat_map(|own| own.bindings.into_iter().map(move |it| (own.block, it)))
            {
                let is_handed_on =
                    import.is_of(ALL) && Rust.is_an_export(&import) && !visibility::of(&symbol.place).is_empty();
                if !(import.is_of(symbol.name()) || is_handed_on)
                    || self.own.resolve(&import.module, &source.at(item.start)).as_ref() != Some(&self.old)
                {
                    continue;
                }
                let are_siblings = self.old.split_last().zip(self.new.split_last()).filter(|(old, new)| old.1 == new.1);
                let beside = are_siblings
                    .and_then(|((old, _), (new, _))| Some(format!("{}{new}", import.module.strip_suffix(&**old)?)));
                let is_direct = |module: &String| {
                    module.contains("::") || super::paths::child_modules(&source).contains(&&*import.module)
                };
                let module = beside.filter(is_direct).unwrap_or_else(|| self.own.written_in(file, &self.new));
                match () {
                    () if file == to && block == TOP && is_handed_on => {}
                    () if file == to && block == TOP => drafts.drop_own_import(file, &import, symbol.name()),
                    () if is_handed_on => {
                        drafts.add_import_beside(file, &Import::of(&import.head, &module, symbol.name()), &import)
                    }
                    () => {
                        drafts.replace_import(file, &import, &Import { module, mark: String::new(), ..import.clone() })
                    }
                }
            }
        }
    }
}

/// Whether some code may make or read a tuple of this type.
fn uses_fields(source: &Source, span: &std::ops::Range<usize>, name: &str) -> bool {
    let text = &source.text[span.clone()];
    text.contains(&format!("{name}(")) || (text.contains(name) && text.contains(".0"))
}
