//! The plan of moving declarations into another file. Their language does the moving.

use std::path::Path;

use async_trait::async_trait;

use super::decisions::Decisions;
use super::draft::Draft;
use super::plan::Limits;
use super::resolver::Asking;
use super::symbols::{Planner, check_of, declarations_of, doubt_unsettled};
use super::{mentions, notes};
use crate::backend::Backend;
use crate::lang::layout::joined_spans;
use crate::lang::names::is_at_top;
use crate::lang::texts::{is_in_tests, name_before};
use crate::lang::{Change, Extraction, FilePosition, ImplicitUse, Moved, not_movable, part_at, whole_declaration};
use crate::note::Note;
use crate::query::{Evidence, ReferenceCheck, Subject, cover};
use crate::syntax::Grammar;
use crate::text::paths::folder_of;

pub struct Extract<'a> {
    pub to: &'a Path,
    pub limits: &'a Limits<'a>,
}

#[async_trait]
impl Planner for Extract<'_> {
    async fn draft(&self, backend: &dyn Backend, subjects: &[Subject]) -> Result<Draft, Note> {
        let (resolver, mut change) = (Asking::new(backend.workspace(), &backend), Change::default());
        let decisions: &Decisions = self.limits.decisions;
        let (mut checks, mut symbols, mut pieces, mut decided) =
            (Vec::new(), Vec::<Moved>::new(), Vec::new(), Vec::new());
        for subject in subjects {
            let (mut check, pointed) = check_of(backend, subject).await?;
            decided.extend(decisions.decide(&mut check));
            let declarations = declarations_of(&check, &pointed);
            let declared = pointed.language().declaration_for(self.to, &pointed, &declarations);
            self.refuse_unless_movable(declared, symbols.first())?;
            let own = declarations
                .iter()
                .filter(|place| place.path() == declared.path())
                .filter_map(FilePosition::declaration);
            let parts = check.references.iter().filter(|place| place.path() == declared.path()).filter_map(part_at);
            for declaration in own.chain(parts) {
                pieces.push(whole_declaration(&declared.source, declaration)?);
            }
            let (texts, references) = check.references.iter().cloned().partition(|place| check.texts.contains(place));
            symbols.push(Moved { place: declared.clone(), references, texts });
            checks.push(check);
        }
        let (from, to) = (symbols[0].place.source.clone(), backend.workspace().source(self.to));
        let extraction = Extraction { resolver: &resolver, pieces: joined_spans(&from, pieces), from, to, symbols };
        refuse_undecoded(&extraction)?;
        let mut rewrites = Vec::new();
        for (check, symbol) in checks.iter_mut().zip(&extraction.symbols) {
            add_doubts(check, symbol, &extraction, backend, &mut change);
            let found = mentions::of(backend, check).into_iter().filter(|place| !check.texts.contains(place));
            rewrites.extend(found.filter_map(|place| mentions::in_new_module(&place, &extraction.from.path, self.to)));
        }
        rewrites.retain(|rewrite| !change.unverified.contains_key(&rewrite.mention));
        change.mentions.extend(rewrites.iter().map(|rewrite| rewrite.mention.clone()));
        mentions::rewrite(std::mem::take(&mut rewrites), self.limits.rewrites_mentions, &mut change);
        extraction.from.language().extract(&extraction, &mut change).await?;
        decisions.settle(&mut change, None, decided)?;
        change.old_name = subjects.first().map(|subject| subject.name.clone());
        let mut draft = Draft::new(change, cover(backend, Evidence::Checks(&Vec::from_iter(&checks))).await);
        draft.trial.files = extraction
            .symbols
            .iter()
            .flat_map(|symbol| &symbol.references)
            .map(|place| place.path().to_owned())
            .collect();
        Ok(draft)
    }
}

impl Extract<'_> {
    fn refuse_unless_movable(&self, declared: &FilePosition, first: Option<&Moved>) -> Result<(), Note> {
        self.limits.admit(self.to)?;
        let (family, source) = (|path: &Path| Grammar::of(path).map(Grammar::family), &declared.source);
        let is_free = |own: &crate::syntax::Declaration| {
            let is_a_method = !own.qualifiers.is_empty() && declared.language().moves_methods();
            (is_a_method || is_at_top(source, own))
                && (source.syntax.has_preprocessor()
                    || !source.syntax.may_be_skipped(own.span.start)
                    || source.syntax.conditions().next().is_some())
        };
        let is_inside_a_statement = || {
            !crate::lang::layout::indent_at(&source.text, declared.offset).is_empty()
                && declared.language().hoists_locals()
        };
        let why = match () {
            () if self.to.is_dir() => "that is a folder; name a file",
            () if self.to.exists() && !self.to.is_file() => "that is no file",
            () if self.to == declared.path() => "it is declared there already",
            () if family(self.to) != family(declared.path()) => "that is a file of another language",
            () if first.is_some_and(|first| first.place.path() != declared.path()) => {
                "one move takes its symbols from one file"
            }
            () if !declared.declaration().is_some_and(is_free) || is_inside_a_statement() => {
                "only what a file declares at its top can move"
            }
            () => return Ok(()),
        };
        Err(not_movable(Path::new(&format!("`{}`", declared.word())), why))
    }
}

/// Bytes that are not UTF-8 have no text to write into another file.
fn refuse_undecoded(Extraction { from, pieces, .. }: &Extraction) -> Result<(), Note> {
    match !from.is_utf8 && pieces.iter().any(|piece| from.text[piece.clone()].contains(char::REPLACEMENT_CHARACTER)) {
        true => Err(notes::inexact(&from.path)),
        false => Ok(()),
    }
}

fn add_doubts(
    check: &mut ReferenceCheck,
    symbol: &Moved,
    extraction: &Extraction,
    backend: &dyn Backend,
    change: &mut Change,
) {
    let (language, from, to) = (symbol.place.language(), &extraction.from.path, &extraction.to.path);
    let stays_in_scope = (language.folder_is_a_scope() && folder_of(from) == folder_of(to))
        || (language.has_prototypes()
            && from.extension() == to.extension()
            && symbol.place.declaration().is_some_and(|own| own.kind.is_function() && own.has_body));
    let module = language.module_name(from);
    // The name stays, so only what also names the old module can miss it.
    let cannot_matter = |hit: &FilePosition| {
        let is_bare_data =
            !hit.syntax().is_clean(hit.offset) || hit.syntax().region(hit.offset) != crate::syntax::Region::Code;
        let names_module = hit.path() == from || name_before(hit) == Some(&module) || hit.source.text.contains(&module);
        stays_in_scope || extraction.holds(hit) || (is_bare_data && !names_module)
    };
    check.dismiss(cannot_matter);
    doubt_unsettled(check, backend, cannot_matter, change);
    // Where modules have exports, an old one that is taken as a whole goes on handing the name out.
    let unnamed = language.unnamed_uses(&symbol.place, extraction.codebase());
    unnamed.into_iter().filter(|_| !language.has_nameless_exports()).for_each(|(place, why)| change.doubt(place, why));
    extraction.doubt_order(symbol, change);
    let is_used_in = |is_there: &dyn Fn(&Path) -> bool| {
        symbol.references.iter().any(|place| !extraction.holds(place) && is_there(place.path()))
    };
    let why = match language.implicit_use(&symbol.place, extraction.codebase()) {
        _ if stays_in_scope
            || (is_in_tests(from)
                && is_in_tests(to)
                && folder_of(from) == folder_of(to)
                && !is_used_in(&|_| true)
                && extraction.to.exists) =>
        {
            None
        }
        Some(ImplicitUse::Certain(why)) if !is_used_in(&|path| path == from) => Some(why),
        Some(ImplicitUse::Possible(why)) if !is_used_in(&|path| !is_in_tests(path)) => Some(why),
        _ => None,
    };
    why.into_iter().for_each(|why| change.doubt(symbol.place.clone(), format!("{why}, and may not in the new file")));
}
