//! Moving declarations into another module of JavaScript or TypeScript.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::bindings::{DEFAULT, ONE_EXPORT, WHOLE_EXPORTS, has_elements, is_a_pragma};
use super::declarations::{export_before, is_an_entry, is_only_a_type, start_of_statement};
use super::dialect::{EcmaScript, FAMILY, is_ambient, is_code};
use super::locating::REQUIRE;
use super::locating::{Modules, bare, dotted, rebased, specifier_for};
use super::specifiers::{in_style, resolve, specifiers};
use crate::lang::layout::{licence, line_start};
use crate::lang::loading::{Loader, refuse_failure};
use crate::lang::names::{import_at, top_declarations, top_imports, uses, uses_of};
use crate::lang::rules::bindings::{ALL, Import};
use crate::lang::rules::extractions::{Need, Origin};
use crate::lang::tree::{Argument, literal_around, nodes_around, text_of, top_nodes};
use crate::lang::{
    Bindings, Change, Drafts, Extraction, Extractions, FilePosition, Imports, Moved, Source, code_hits, files_of,
};
use crate::note::Note;
use crate::syntax::words::last_word;
use crate::text::paths::{folder_of, joined, relative, stem_of};

/// Their value is another in another file.
const OF_THE_FILE: [&str; 5] =
    ["__dirname", "__filename", "import.meta.url", "import.meta.dirname", "import.meta.glob"];

struct Mover<'m> {
    language: &'m EcmaScript,
    extraction: &'m Extraction<'m>,
    modules: Modules<'m>,
    /// The files that may import the old module.
    users: Vec<Arc<Source>>,
    is_commonjs: bool,
    /// The imports that files gain beside one that they have.
    beside: Vec<(PathBuf, Import, Import)>,
}

/// A name under which the old module exports a moving symbol.
struct Export<'m> {
    symbol: &'m Moved,
    old: String,
    new: String,
    /// Its entry in a list of exports.
    listed: Option<Import>,
}

#[async_trait]
impl Extractions for EcmaScript {
    async fn extract(&self, extraction: &Extraction<'_>, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, to, resolver, .. } = extraction;
        let mut mover = Mover::new(self, extraction).await?;
        let needs = extraction.needs();
        extraction.refuse_shared_variables(&needs)?;
        extraction.refuse_taken_names().await?;
        let (brought, exported) = mover.imports_for(&needs, change).await?;
        let exports = mover.exports(change);
        let is_handed_on = mover.follow_members(&exports, change);
        mover.mend_inner_paths(change);
        mover.doubt_mocks(&needs, change);
        let text = extraction.cut(change).join("\n\n");

        let mut drafts = Drafts::of(change, extraction.codebase())?;
        drafts.paste(&to.path, 0, if to.exists { "" } else { licence(from) }, 1);
        mover.follow_imports(&exports, is_handed_on, &mut drafts, change);
        drafts.paste(&to.path, mover.place_for(&drafts.get(&to.path)), &text, 1);
        brought.iter().for_each(|import| drafts.add_import(&to.path, import, from));
        mover.follow_exports(&exports, is_handed_on, &mut drafts);
        exported.iter().for_each(|name| mover.export(name, from, &mut drafts));
        drafts.drop_orphans(&extraction.removed(), *resolver).await?;
        mover.keep_a_module(&mut drafts);
        let needed = extraction.with_what_they_need(&needs);
        refuse_failure(&mover.modules, &drafts, (&from.path, &to.path), &needed)?;
        drafts.finish(change);
        Ok(())
    }
}

impl<'m> Mover<'m> {
    async fn new(language: &'m EcmaScript, extraction: &'m Extraction<'m>) -> Result<Self, Note> {
        let Extraction { from, to, symbols, resolver, .. } = extraction;
        let is_commonjs = |file: &Source| {
            file.text.contains("exports")
                && !file.text.lines().any(|it| it.starts_with("export ") || it.starts_with("import "))
        };
        let is_a_script = |file: &Source| {
            is_ambient(file) && !is_commonjs(file) && !file.text.trim().is_empty() && !file.text.contains("require(")
        };
        let why = match () {
            () if !is_code(&from.path) || !is_code(&to.path) => {
                Some("a component is no module to move code from or into")
            }
            () if is_a_script(from) || is_a_script(to) => {
                Some("a script or a file of global declarations has no exports")
            }
            () if !to.exists && resolve(&bare(&to.path)).is_some_and(|rival| rival.is_file()) => {
                Some("an import of it could mean another module too")
            }
            () if !to.text.trim().is_empty()
                && is_commonjs(from) != (is_commonjs(to) || is_a_script(to) || is_ambient(to)) =>
            {
                Some("only one of the two files is CommonJS")
            }
            () if extraction.codebase().has(&bare(&from.path).with_extension("d.ts")) => {
                Some("a declaration file describes the module too")
            }
            () => None,
        };
        if let Some(why) = why {
            return Err(extraction.refusal(why, ""));
        }
        let mut users = files_of(symbols.iter().flat_map(|symbol| &symbol.references));
        users.extend(extraction.codebase().code_with(FAMILY, &[&language.module_name(&from.path)]));
        let users = files_of(&Vec::from_iter(users.iter().map(|file| file.at(0))));
        let mut modules = Modules { new: &to.path, mapped: Vec::new() };
        for file in users.iter().chain([from, to]) {
            for span in specifiers(file) {
                let written = &file.text[span.clone()];
                let may_be_one = [from, to].iter().any(|end| {
                    written.ends_with(&language.module_name(&end.path)) || written.contains(&stem_of(&end.path))
                });
                if may_be_one && !written.starts_with('.') && modules.find(&file.path, written).is_none() {
                    let meant = resolver.files_meant_at(&file.at(span.start)).await?.into_iter().next();
                    modules.mapped.extend(meant.map(|path| (written.to_owned(), path)));
                }
            }
        }
        Ok(Self { language, extraction, modules, users, is_commonjs: is_commonjs(from), beside: Vec::new() })
    }

    fn is_old(&self, file: &Path, written: &str) -> bool {
        self.modules.find(file, written).as_ref() == Some(&self.extraction.from.path)
    }

    /// How a file that names the old module so names the new one. `None` where only the old one can be reached.
    fn new_specifier(&self, file: &Path, written: &str) -> Option<String> {
        let (old, new) = (&self.extraction.from.path, &self.extraction.to.path);
        if written.starts_with('.') {
            return Some(dotted(folder_of(file), &in_style(&joined(folder_of(file), written), old, new)));
        }
        // The parts that the specifier and the path end in alike lie below what the rest is mapped to.
        let named = if stem_of(Path::new(written)) == stem_of(old) {
            old.with_file_name(written.rsplit('/').next()?)
        } else {
            folder_of(old).to_owned()
        };
        let alike = written.rsplit('/').zip(named.iter().rev()).take_while(|(part, name)| name == part).count();
        let base = named
            .ancestors()
            .nth(alike)
            .filter(|base| alike > 0 && new.starts_with(base) && !named.join("package.json").is_file())?;
        let head = written.split('/').take(written.split('/').count() - alike).map(str::to_owned);
        Some(head.chain([relative(base, &in_style(&named, old, new))]).collect::<Vec<_>>().join("/"))
    }

    /// The import of a name that one of the two files declares, for the other.
    fn import_of(&self, declared: &FilePosition, module: &str) -> Import {
        let Extraction { from, to, .. } = self.extraction;
        let marks_types = || {
            [from, to].iter().any(|file| file.text.contains("import type ") || file.text.contains("{ type "))
                || !self.extraction.codebase().containing("verbatimModuleSyntax").is_empty()
        };
        let head = match () {
            () if self.is_commonjs => REQUIRE,
            () if is_only_a_type(declared) && marks_types() => "import type",
            () => "import",
        };
        Import::of(head, module, declared.word())
    }

    /// The names under which the old module exports what it declares at a place.
    fn names_of(&self, declared: &FilePosition) -> Vec<(String, Option<Import>)> {
        let inline = export_before(declared)
            .map(|words| if declared.source.text[words].contains(DEFAULT) { DEFAULT } else { declared.word() });
        let lists = top_imports(&declared.source).into_iter().map(|own| own.import);
        let listed = lists
            .filter(|own| own.module.is_empty() && own.is_of(declared.word()))
            .map(|own| (own.local.clone(), Some(own)));
        inline.map(|name| (name.to_owned(), None)).into_iter().chain(listed).collect()
    }

    /// What the new file must import, and what the old one must export for that.
    async fn imports_for(&self, needs: &[Need], change: &mut Change) -> Result<(Vec<Import>, Vec<String>), Note> {
        let (Extraction { from, to, pieces, .. }, mut imports, mut exported) =
            (self.extraction, Vec::new(), Vec::new());
        let old = specifier_for(to, &from.path, from);
        for need in needs {
            let import = match &need.origin {
                Origin::Imported(import)
                    if self.modules.find(&from.path, &import.module).as_ref() == Some(&to.path)
                        && !import.is_of(DEFAULT) =>
                {
                    self.extraction.use_own_name(need, import, ".", change);
                    continue;
                }
                Origin::Imported(import) => Some(rebased(import, &from.path, &to.path)),
                Origin::Declared(declared) => {
                    let name = self.names_of(declared).into_iter().next().map(|(name, _)| name);
                    exported.extend(name.is_none().then(|| need.name().to_owned()));
                    let import = self.import_of(declared, &old);
                    Some(Import { name: name.or(import.name.clone()), ..import })
                }
                Origin::Elsewhere
                    if ["exports", "module"].contains(&need.name())
                        && self.is_commonjs
                        && !need.uses[0].after().contains('=') =>
                {
                    change.doubt(need.uses[0].clone(), "it stands for the module that the code leaves");
                    None
                }
                Origin::Elsewhere => None,
            };
            let is_there = self.extraction.is_there_already(&need.uses[0], import.as_ref()).await?;
            imports.extend(import.filter(|_| !is_there));
        }
        if pieces.iter().any(|piece| has_elements(&from.text[piece.clone()])) {
            let pragmas = top_imports(from).into_iter().map(|own| own.import).filter(is_a_pragma);
            imports
                .extend(pragmas.filter(|pragma| !top_imports(to).iter().any(|own| own.import.local == pragma.local)));
        }
        Ok((imports, exported))
    }

    /// A module has one default export, so that of the old one gets its name unless the file is new.
    fn exports(&self, change: &mut Change) -> Vec<Export<'m>> {
        let (Extraction { from, to, symbols, .. }, mut exports) = (self.extraction, Vec::new());
        for symbol in symbols {
            for (old, listed) in self.names_of(&symbol.place) {
                let new = if old == DEFAULT && (to.exists || listed.is_some()) {
                    symbol.name().to_owned()
                } else {
                    old.clone()
                };
                if let Some(words) = export_before(&symbol.place).filter(|_| listed.is_none() && new != old) {
                    change.replace(from, words, "export ");
                }
                exports.push(Export { symbol, old, new, listed });
            }
        }
        exports
    }

    /// `old.name` and `spyOn(old, "name")`. Returns whether the old module must keep handing the names on: for the users
    /// of its package, or for code that takes it as a whole.
    fn follow_members(&mut self, exports: &[Export], change: &mut Change) -> bool {
        let mut is_taken_whole = is_an_entry(&self.extraction.from.path, self.extraction.codebase());
        for file in self.users.clone().iter().filter(|file| file.path != self.extraction.from.path) {
            let statements = self.language.statements(file);
            let is_in_a_statement = |at: usize| statements.iter().any(|own| own.span.contains(&at));
            let mut loose =
                specifiers(file).into_iter().filter(|span| self.is_old(&file.path, &file.text[span.clone()]));
            is_taken_whole |= loose.any(|span| !is_in_a_statement(span.start) && !is_a_mock(&file.at(span.start)));
            for statement in &statements {
                for import in statement
                    .bindings
                    .iter()
                    .map(|own| &own.import)
                    .filter(|own| self.is_old(&file.path, &own.module))
                    .collect::<Vec<_>>()
                {
                    is_taken_whole |= self.new_specifier(&file.path, &import.module).is_none();
                    if import.name.is_none() && !import.local.is_empty() {
                        is_taken_whole |= self.language.is_an_export(import);
                        for place in uses_of(file, statement, import) {
                            is_taken_whole |= !self.follow_member(&place, exports, change);
                        }
                    }
                }
            }
        }
        is_taken_whole
    }

    /// At one use of the old module as a value. False unless it is there for one member.
    fn follow_member(&mut self, module: &FilePosition, exports: &[Export], change: &mut Change) -> bool {
        let (file, to) = (&module.source, &self.extraction.to.path);
        let spied = nodes_around(module)
            .next()
            .and_then(|node| Argument::of(file, node))
            .filter(|it| it.index == 0 && it.all.len() > 1);
        let spied = spied
            .filter(|it| it.all[1].kind() == "string")
            .map(|it| text_of(file, it.all[1]).trim_matches(['"', '\'']));
        let Some(member) = module.after().strip_prefix('.').map(crate::syntax::words::first_word).or(spied) else {
            return false;
        };
        let Some((export, old)) = exports.iter().find(|export| export.old == member).zip(import_at(module)) else {
            return true;
        };
        let Some(specifier) = self.new_specifier(&file.path, &old.import.module).filter(|_| export.old == export.new)
        else {
            return false;
        };
        if file.path == *to && spied.is_none() {
            change.rename(module, &format!("{}.{member}", module.word()), export.symbol.name());
            return true;
        }
        let is_new = |own: &Import| {
            own.name.is_none()
                && own.head == old.import.head
                && self.modules.find(&file.path, &own.module).as_ref() == Some(to)
        };
        let new = top_imports(file).into_iter().map(|own| own.import).find(is_new).unwrap_or_else(|| {
            let name = camel_case(&self.language.module_name(to));
            let is_taken = code_hits(file, &name).iter().any(|hit| !hit.site().is_member)
                || crate::lang::check_spelling(to, &name).is_err();
            Import::of_module(&old.import.head, &specifier, &if is_taken { format!("{name}Module") } else { name })
        });
        change.rename(module, module.word(), &new.local);
        self.beside.push((file.path.clone(), new, old.import));
        true
    }

    /// The paths inside the moving code start at its new file.
    fn mend_inner_paths(&self, change: &mut Change) {
        let Extraction { from, to, .. } = self.extraction;
        for span in specifiers(from).into_iter().filter(|span| self.extraction.holds(&from.at(span.start))) {
            let written = Import::of_module("", &from.text[span.clone()], "");
            change.replace(from, span, rebased(&written, &from.path, &to.path).module);
        }
        let own = OF_THE_FILE.iter().flat_map(|name| from.text.match_indices(name)).map(|(at, _)| from.at(at));
        for place in own.filter(|place| self.extraction.holds(place)) {
            if folder_of(&from.path) != folder_of(&to.path) || place.word() == "__filename" {
                change.doubt(place, "it stands for the file that the code leaves");
            }
        }
    }

    /// A mock of either module would come to stand in for other code than before.
    fn doubt_mocks(&self, needs: &[Need], change: &mut Change) {
        let (Extraction { from, to, symbols, .. }, codebase) = (self.extraction, self.extraction.codebase());
        let is_shared = needs.iter().any(|need| matches!(need.origin, Origin::Declared(_)))
            || symbols.iter().any(|symbol| symbol.references.iter().any(|place| !self.extraction.holds(place)));
        for file in
            codebase.code_with(FAMILY, &["mock(", "Mock(", "mockModule(", "mock.module("]).iter().filter(|_| is_shared)
        {
            for place in specifiers(file)
                .into_iter()
                .map(|span| (file.at(span.start), self.modules.find(&file.path, &file.text[span])))
            {
                if place.1.is_some_and(|module| module == from.path || module == to.path) && is_a_mock(&place.0) {
                    change.doubt(place.0, "this mock would come to stand in for other code");
                }
            }
        }
    }

    /// The statements that take a moving name from the old module, by itself or with all others.
    fn follow_imports(&self, exports: &[Export], is_handed_on: bool, drafts: &mut Drafts, change: &mut Change) {
        let Extraction { from, to, .. } = self.extraction;
        self.beside.iter().for_each(|(file, new, old)| drafts.add_import_beside(file, new, old));
        let files: BTreeSet<&PathBuf> =
            self.users.iter().map(|file| &file.path).filter(|path| **path != from.path).collect();
        for (file, export) in files.into_iter().flat_map(|file| exports.iter().map(move |export| (file, export))) {
            let all: Vec<Import> = top_imports(&drafts.get(file)).into_iter().map(|own| own.import).collect();
            let takes_all_of_new =
                all.iter().any(|own| own.is_of(ALL) && self.modules.find(file, &own.module).as_ref() == Some(&to.path));
            for old in all.iter().filter(|own| self.is_old(file, &own.module)) {
                let module = self.new_specifier(file, &old.module);
                match module {
                    _ if old.is_of(&export.old) && *file == to.path && self.language.is_an_export(old) => {
                        drafts.drop_import(file, old)
                    }
                    _ if old.is_of(&export.old) && *file == to.path => {
                        drafts.drop_own_import(file, old, export.symbol.name())
                    }
                    Some(module) if old.is_of(&export.old) => {
                        drafts.replace_import(
                            file,
                            old,
                            &Import { module, name: Some(export.new.clone()), ..old.clone() },
                        );
                    }
                    Some(module)
                        if old.is_of(ALL)
                            && export.old != DEFAULT
                            && !takes_all_of_new
                            && !is_handed_on
                            && *file != to.path =>
                    {
                        drafts.add_import_beside(file, &reexport(export, &module), old);
                    }
                    _ => {}
                }
            }
        }
        let is_through_exports = |place: &&FilePosition| {
            last_word(place.before().trim_end_matches('.')) == ONE_EXPORT && place.path() == from.path
        };
        for place in exports.iter().flat_map(|export| &export.symbol.references).filter(is_through_exports) {
            if !self.extraction.holds(place) && !crate::lang::names::is_assigned(place) {
                change.doubt(place.clone(), "it reaches the name through its old module");
            }
        }
    }

    /// Above the first statement that uses what moves while the module loads, or the list of CommonJS's exports.
    fn place_for(&self, to: &Arc<Source>) -> usize {
        let mut used: Vec<FilePosition> =
            self.extraction.symbols.iter().flat_map(|symbol| uses(to, symbol.name())).collect();
        used.retain(|place| !nodes_around(place).any(|node| self.modules.is_lazy(to, node)));
        let is_next = |node: &tree_sitter::Node| {
            used.iter().any(|place| node.byte_range().contains(&place.offset))
                || text_of(to, *node).starts_with("module.exports =")
        };
        top_nodes(to)
            .into_iter()
            .find(is_next)
            .map_or(to.text.len(), |node| line_start(&to.text, to.syntax.with_leading(node.start_byte())))
    }

    /// The new module exports what others use, and the old one imports what it still does.
    fn follow_exports(&self, exports: &[Export], is_handed_on: bool, drafts: &mut Drafts) {
        let Extraction { from, to, symbols, .. } = self.extraction;
        let module = specifier_for(from, &to.path, to);
        for export in exports {
            if let Some(listed) = &export.listed {
                let stays = is_handed_on && self.is_commonjs;
                if !stays {
                    drafts.drop_import(&from.path, listed);
                }
                match export.new == export.symbol.name() {
                    true => self.export(&export.new, to, drafts),
                    false => drafts.add_import(&to.path, &Import { local: export.new.clone(), ..listed.clone() }, from),
                }
            }
            if is_handed_on && !self.is_commonjs {
                drafts.add_import(&from.path, &reexport(export, &module), from);
            }
        }
        let left = drafts.get(&from.path);
        for symbol in symbols.iter().filter(|symbol| !uses(&left, symbol.name()).is_empty()) {
            let name =
                exports.iter().find(|export| export.symbol.name() == symbol.name()).map(|export| export.new.clone());
            if name.is_none() {
                self.export(symbol.name(), to, drafts);
            }
            let import = self.import_of(&symbol.place, &module);
            drafts.add_import(&from.path, &Import { name: name.or(import.name.clone()), ..import }, from);
        }
    }

    /// Has one of the two files export what it declares.
    fn export(&self, name: &str, file: &Source, drafts: &mut Drafts) {
        let from = &self.extraction.from;
        if self.is_commonjs {
            let style = if file.text.contains("exports") { file } else { from };
            let head = if style.text.contains("module.exports = {") { WHOLE_EXPORTS } else { ONE_EXPORT };
            return drafts.add_import(&file.path, &Import::of(head, "", name), from);
        }
        let declared = top_declarations(&drafts.get(&file.path), name);
        for start in declared.iter().rev().filter(|place| export_before(place).is_none()).filter_map(start_of_statement)
        {
            drafts.splice(&file.path, start..start, "export ");
        }
    }

    /// A file without imports and exports would declare its names for all.
    fn keep_a_module(&self, drafts: &mut Drafts) {
        let Extraction { from, to, symbols, .. } = self.extraction;
        if is_ambient(&drafts.get(&to.path)) {
            symbols.iter().for_each(|symbol| self.export(symbol.name(), to, drafts));
        }
        let old = drafts.get(&from.path);
        if is_ambient(&old) && !self.is_commonjs {
            drafts.paste(
                &from.path,
                old.text.len(),
                if from.text.contains(";\n") { "export {};" } else { "export {}" },
                1,
            );
        }
    }
}

fn reexport(export: &Export, module: &str) -> Import {
    let head = if is_only_a_type(&export.symbol.place) { "export type" } else { "export" };
    Import { local: export.old.clone(), ..Import::of(head, module, &export.new) }
}

fn is_a_mock(specifier: &FilePosition) -> bool {
    let argument = literal_around(specifier).and_then(|literal| Argument::of(&specifier.source, literal));
    argument.is_some_and(|argument| argument.callee.to_lowercase().contains("mock"))
}

fn camel_case(name: &str) -> String {
    let capital = |(index, word): (usize, &str)| {
        let first = word.chars().next().filter(|_| index > 0).map_or(0, char::len_utf8);
        word[..first].to_uppercase() + &word[first..]
    };
    name.split(['-', '.', ' ']).enumerate().map(capital).collect()
}
