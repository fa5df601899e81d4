//! Moving declarations into another file of their package, or into another package.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::bindings::usual_name;
use super::imports::import_path;
use super::moves::constraints;
use super::packages::{FAMILY, Go, is_exported};
use crate::lang::layout::licence;
use crate::lang::names::{import_at, is_at_top, path_up_to, top_declarations, top_imports};
use crate::lang::rules::bindings::Import;
use crate::lang::rules::extractions::{Need, Origin};
use crate::lang::{Change, Drafts, Extraction, Extractions, FilePosition, Scopes, Source, code_hits, part_at};
use crate::note::{Code, Note};
use crate::syntax::Role;
use crate::text::paths::{folder_of, name_of};

/// A move from one package into another.
struct Crossing<'c> {
    extraction: &'c Extraction<'c>,
    old: Import,
    new: Import,
    /// Each with its file.
    imports: Vec<(PathBuf, Import)>,
}

#[async_trait]
impl Extractions for Go {
    fn moves_methods(&self) -> bool {
        true
    }

    async fn extract(&self, extraction: &Extraction<'_>, change: &mut Change) -> Result<(), Note> {
        let Extraction { from, to, resolver, .. } = extraction;
        let (package, needs) = (package_of(extraction), extraction.needs());
        let mut imports = imports_for(extraction, &needs, change).await?;
        if folder_of(&from.path) != folder_of(&to.path) {
            let is_for_effect = |own: &crate::lang::Binding| {
                own.import.local == "_" && own.import.module != "embed" && !to.text.contains(&own.import.module)
            };
            for blank in top_imports(from).into_iter().filter(is_for_effect).filter(|_| !imports.is_empty()) {
                change.doubt(from.at(blank.item.start), "the code that moves may need what this registers");
            }
            imports.extend(Crossing::plan(extraction, &package, &needs, change).await?);
        } else if self.package_name(from) != Some(&package) {
            return Err(extraction.refusal("that file is of the folder's other package", ""));
        }
        let conditions = |file: &Source| {
            file.syntax.conditions().map(|span| format!("{}\n", &file.text[span.clone()])).collect::<String>()
        };
        if constraints(&from.path) != constraints(&to.path) || (to.exists && conditions(from) != conditions(to)) {
            change.doubt(extraction.symbols[0].place.clone(), "the two files are not in the same builds");
        }
        let texts = extraction.cut(change);

        let mut drafts = Drafts::of(change, extraction.codebase())?;
        for part in [licence(from), &conditions(from), &format!("package {package}")].into_iter().filter(|_| !to.exists)
        {
            drafts.paste(&to.path, drafts.get(&to.path).text.len(), part, 1);
        }
        for (piece, text) in extraction.pieces.iter().zip(texts) {
            drafts.paste(&to.path, drafts.get(&to.path).text.len(), &standing_alone(from, piece, text), 1);
        }
        imports.iter().for_each(|(file, import)| drafts.add_import(file, import, from));
        drafts.drop_orphans(&extraction.removed(), *resolver).await?;
        drafts.finish(change);
        Ok(())
    }
}

/// The name of the new file's package.
fn package_of(extraction: &Extraction) -> String {
    let Extraction { from, to, .. } = extraction;
    let beside =
        files_in(folder_of(&to.path), extraction).into_iter().filter(|file| !name_of(&file.path).ends_with("_test.go"));
    let own =
        [to].into_iter().chain([from].into_iter().filter(|_| folder_of(&from.path) == folder_of(&to.path))).cloned();
    let named = own.chain(beside).find_map(|file| Go.package_name(&file).map(str::to_owned));
    named.unwrap_or_else(|| usual_name(&name_of(folder_of(&to.path))).to_owned())
}

fn files_in(folder: &Path, extraction: &Extraction) -> Vec<Arc<Source>> {
    let mut files = extraction.codebase().files();
    files.retain(|path| folder_of(path) == folder && crate::lang::codebase::is_of(FAMILY, path));
    files.iter().map(|path| extraction.codebase().source(path)).collect()
}

/// One line of a block such as `var (...)` gets the block's keyword.
fn standing_alone(from: &Arc<Source>, piece: &Range<usize>, text: String) -> String {
    let start = from.at(piece.start);
    let group = crate::lang::tree::nodes_around(&start)
        .find(|node| node.kind().ends_with("_declaration") && node.start_byte() < piece.start);
    let Some(keyword) = group.map(|node| from.syntax.word_at(node.start_byte())) else { return text };
    let is_a_head = |line: &str| !line.starts_with(['\t', '/', '}', ')', ' ']) && !line.is_empty();
    let lines = text.lines().map(|line| line.strip_prefix('\t').unwrap_or(line));
    lines.map(|line| if is_a_head(line) { format!("{keyword} {line}\n") } else { format!("{line}\n") }).collect()
}

async fn imports_for(
    extraction: &Extraction<'_>,
    needs: &[Need],
    change: &mut Change,
) -> Result<Vec<(PathBuf, Import)>, Note> {
    let (Extraction { from, to, pieces, .. }, mut imports) = (extraction, Vec::new());
    for need in needs {
        match &need.origin {
            Origin::Imported(import) if import.module == "C" => {
                return Err(extraction.refusal("it uses its file's own C code", ""));
            }
            Origin::Imported(import)
                if Some(&import.module) == import_path(folder_of(&to.path)).as_ref()
                    && folder_of(&from.path) != folder_of(&to.path) =>
            {
                extraction.use_own_name(need, &Import::of_module("", &import.local, &import.local), ".", change);
            }
            Origin::Imported(import) => match top_imports(to)
                .into_iter()
                .find(|own| own.import.module == import.module && own.import.local != "_")
            {
                Some(own) => need.uses.iter().for_each(|place| change.rename(place, &import.local, &own.import.local)),
                None if extraction.is_there_already(&need.uses[0], Some(import)).await? => {}
                None => imports.push(import.clone()),
            },
            _ => {}
        }
    }
    if let Some(piece) = pieces.iter().find(|piece| from.text[(*piece).clone()].contains("//go:embed")) {
        imports.extend(
            top_imports(from).into_iter().map(|own| own.import).filter(|own| own.module == "embed" && own.local == "_"),
        );
        if folder_of(&from.path) != folder_of(&to.path) {
            change.doubt(from.at(piece.start), "what it embeds lies in the folder that it leaves");
        }
    }
    Ok(imports.into_iter().map(|import| (to.path.clone(), import)).collect())
}

impl<'c> Crossing<'c> {
    /// Returns the imports that files gain.
    async fn plan(
        extraction: &'c Extraction<'c>,
        package: &str,
        needs: &[Need],
        change: &mut Change,
    ) -> Result<Vec<(PathBuf, Import)>, Note> {
        let Extraction { from, to, symbols, .. } = extraction;
        let import = |file: &Source, name: &str| {
            let path = import_path(folder_of(&file.path))
                .ok_or_else(|| extraction.refusal("no go.mod gives the packages their paths", ""))?;
            Ok::<_, Note>(Import::of_module("", &path, name))
        };
        let (old, new) = (import(from, Go.package_name(from).unwrap_or_default())?, import(to, package)?);
        let mut crossing = Self { extraction, old, new, imports: Vec::new() };
        let mut references = symbols.iter().flat_map(|symbol| &symbol.references);
        if let Some(method) = references.find(|place| !extraction.holds(place) && part_at(place).is_some()) {
            return Err(
                extraction.refusal(&format!("it has a method at {method:?}"), "Move that into the type's file first.")
            );
        }
        if symbols.iter().any(|symbol| symbol.place.declaration().is_some_and(|own| own.is_member)) {
            return Err(extraction.refusal("a method stays in the package of its type", "Move the type."));
        }
        let needed = crossing.qualify_needs(needs, change).await?;
        crossing.follow_users(change)?;
        let is_imported_back =
            crossing.imports.iter().any(|(file, own)| folder_of(file) == folder_of(&from.path) && *own == crossing.new);
        if !needed.is_empty() && (is_imported_back || crossing.old.local == "main") {
            let names = Vec::from_iter(needed.iter().map(|name| format!("`{name}`"))).join(", ");
            let message = format!(
                "Package {package} would need {names} of package {}, which it cannot import then.",
                crossing.old.local
            );
            return Err(Note::failure(
                Code::ImportCycle,
                message,
                &format!("Move {names} too, or choose another file."),
            ));
        }
        Ok(crossing.imports)
    }

    /// What the moving code takes from its old package gets that package's name, and a capital. Returns those names.
    async fn qualify_needs(&mut self, needs: &[Need], change: &mut Change) -> Result<BTreeSet<String>, Note> {
        let (Extraction { from, to, resolver, .. }, mut needed) = (self.extraction, BTreeSet::new());
        for need in needs.iter().filter(|need| !matches!(need.origin, Origin::Imported(_))) {
            let is_of_the_package = |place: &FilePosition| {
                folder_of(place.path()) == folder_of(&from.path)
                    && place.declaration().is_some_and(|own| is_at_top(&place.source, own))
            };
            for (place, identity) in need.uses.iter().zip(resolver.identities(&need.uses).await?) {
                let Some(declared) = identity.definitions.into_iter().find(is_of_the_package) else {
                    // The key of a literal names a field, whatever else has that name.
                    if !place.syntax().has_role(place.offset, Role::Key) {
                        self.refuse_rival(need.name(), folder_of(&to.path))?;
                    }
                    continue;
                };
                if needed.insert(need.name().to_owned()) && !is_exported(need.name()) {
                    self.export(&declared, change).await?;
                }
                change.rename(place, need.name(), &format!("{}.{}", self.old.local, capitalised(need.name())));
                self.imports.push((to.path.clone(), self.old.clone()));
            }
        }
        Ok(needed)
    }

    async fn export(&self, declared: &FilePosition, change: &mut Change) -> Result<(), Note> {
        let (old, new) = (declared.word(), capitalised(declared.word()));
        self.refuse_rival(&new, folder_of(declared.path()))?;
        let references = self.extraction.resolver.references(declared).await?;
        references
            .found
            .iter()
            .chain(&first_word_of_comment(declared))
            .for_each(|place| change.rename(place, old, &new));
        references
            .unverified
            .into_iter()
            .chain(references.gap.map(|why| (declared.clone(), why)))
            .for_each(|(place, why)| change.doubt(place, why));
        Ok(())
    }

    fn refuse_rival(&self, name: &str, folder: &Path) -> Result<(), Note> {
        let files = self
            .extraction
            .codebase()
            .code_with(FAMILY, &[name])
            .into_iter()
            .filter(|file| folder_of(&file.path) == folder);
        match files.flat_map(|file| top_declarations(&file, name)).next() {
            Some(rival) => Err(self.extraction.collision(name, "is already declared", &rival)),
            None => Ok(()),
        }
    }

    /// Each use gets the name of the new package, or none inside that.
    fn follow_users(&mut self, change: &mut Change) -> Result<(), Note> {
        let extraction = self.extraction;
        let is_inside = |place: &FilePosition| {
            extraction.holds(place)
                || (folder_of(place.path()) == folder_of(&extraction.to.path)
                    && Go.package_name(&place.source) == Some(&self.new.local))
        };
        for symbol in &extraction.symbols {
            let name = if symbol.references.iter().all(is_inside) {
                symbol.name().to_owned()
            } else {
                capitalised(symbol.name())
            };
            self.refuse_rival(&name, folder_of(&extraction.to.path))?;
            first_word_of_comment(&symbol.place).iter().for_each(|place| change.rename(place, symbol.name(), &name));
            for place in symbol.references.iter().filter(|place| place.word() == symbol.name()) {
                let span = path_up_to(place, ".");
                let is_of_a_package =
                    import_at(&place.source.at(span.start)).is_some_and(|own| own.import.module == self.old.module);
                if is_inside(place) || (place.site().is_member && !is_of_a_package) {
                    change.replace(&place.source, if is_of_a_package { span } else { place.offset..span.end }, &name);
                    continue;
                }
                let import = self.import_in(&place.source);
                change.replace(&place.source, span, format!("{}.{name}", import.local));
                self.imports.push((place.path().to_owned(), import));
            }
        }
        Ok(())
    }

    /// A file that has another use for the package's name gives it a second one.
    fn import_in(&self, file: &Arc<Source>) -> Import {
        let known = top_imports(file)
            .into_iter()
            .map(|own| own.import)
            .find(|own| own.module == self.new.module && own.local != "_");
        let is_taken =
            || code_hits(file, &self.new.local).iter().any(|hit| !hit.site().is_member && !self.extraction.holds(hit));
        known.unwrap_or_else(|| Import {
            local: format!("{}{}", self.new.local, if is_taken() { "pkg" } else { "" }),
            ..self.new.clone()
        })
    }
}

fn capitalised(name: &str) -> String {
    let first = name.chars().next().map_or(0, char::len_utf8);
    name[..first].to_uppercase() + &name[first..]
}

/// A declaration's comment begins with its name.
fn first_word_of_comment(declared: &FilePosition) -> Option<FilePosition> {
    let start = declared.syntax().extent(declared.declaration()?).start;
    let first = declared.source.at(start + "// ".len());
    (declared.source.text[start..].starts_with("// ") && first.word() == declared.word()).then_some(first)
}
