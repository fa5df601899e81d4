//! Moving a definition into another unit, or a declaration into another header.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use super::enclosures::{self, guard_for, open_conditions};
use super::headers::{self, Include};
use super::listings::{listings_of, lists_with};
use super::sharing::{export, is_kept_in};
use super::units::{C, FAMILY, is_unit};
use crate::lang::layout::{joined_spans, licence, line_end};
use crate::lang::names::{is_at_top, stands_alone, top_declarations};
use crate::lang::tree::{nodes_of_kind, text_of};
use crate::lang::{
    Change, Declarations, Drafts, Extraction, Extractions, FilePosition, Source, code_hits, files_of, whole_declaration,
};
use crate::note::{Code, Note};
use crate::syntax::Kind;
use crate::text::paths::{folder_of, joined, name_of, relative, stem_of};

/// Each with the definition that it is for.
type Prototypes = Vec<(FilePosition, String)>;

struct Mover<'m> {
    /// With what only the moving code uses, and no other file could see.
    extraction: Extraction<'m>,
    /// What it uses of the old file, and that stays there.
    needed: Vec<FilePosition>,
    includes: Vec<Include>,
}

#[async_trait]
impl Extractions for C {
    fn declaration_for<'p>(&self, to: &Path, pointed: &'p FilePosition, all: &'p [FilePosition]) -> &'p FilePosition {
        let fits = |place: &&FilePosition| {
            is_unit(place.path()) == is_unit(to)
                && (!is_unit(to) || place.declaration().is_some_and(|own| own.has_body))
        };
        [pointed].into_iter().chain(all).find(fits).unwrap_or(pointed)
    }

    fn moves_methods(&self) -> bool {
        true
    }

    async fn extract(&self, extraction: &Extraction<'_>, change: &mut Change) -> Result<(), Note> {
        let mover = Mover::new(extraction, change).await?;
        let (Extraction { from, to, resolver, pieces, .. }, moving) = (&mover.extraction, &mover.extraction);
        mover.refuse_collisions().await?;
        let wanted = headers::needed_by(from, pieces, &mover.includes, *resolver).await?;
        let (for_new, for_old) = mover.share(change)?;
        mover.list_in_builds(change);
        super::surroundings::doubt(moving, change);
        let texts = moving.cut(change);

        let mut drafts = Drafts::of(change, extraction.codebase())?;
        mover.begin_file(&wanted, &mut drafts);
        let usings = mover.usings().into_iter().map(|span| (span.start, from.text[span].to_owned()));
        let prototypes = for_new.iter().map(|(place, text)| (place.offset, text.clone()));
        for (offset, text) in usings.chain(prototypes).chain(pieces.iter().map(|piece| piece.start).zip(texts)) {
            enclosures::paste(
                &to.path,
                &text,
                &enclosures::around(from, offset),
                mover.first_use_in_new(&drafts.get(&to.path)),
                &mut drafts,
            );
        }
        for (place, text) in &for_old {
            let first = code_hits(&drafts.get(&from.path), place.word()).first().map(|hit| hit.offset);
            enclosures::paste(&from.path, text, &enclosures::around(from, place.offset), first, &mut drafts);
        }
        mover.include_new_header(&mut drafts);
        self.drop_unneeded(&moving.removed(), &mut drafts, *resolver).await?;
        drafts.finish(change);
        Ok(())
    }
}

impl<'m> Mover<'m> {
    async fn new(asked: &Extraction<'m>, change: &mut Change) -> Result<Self, Note> {
        let Extraction { from, to, resolver, symbols, pieces } = asked;
        let is_c = |path: &Path| crate::os::files::has_extension(path, &["c"]);
        if is_unit(&to.path) && (!is_unit(&from.path) || is_c(&from.path) != is_c(&to.path)) {
            return Err(
                asked.refusal("a unit takes only the definitions of another unit in its language", "Name a header.")
            );
        }
        let extraction = Extraction {
            resolver: *resolver,
            from: from.clone(),
            to: to.clone(),
            symbols: symbols.clone(),
            pieces: pieces.clone(),
        };
        let mut mover = Self { extraction, needed: Vec::new(), includes: headers::includes_of(from, *resolver).await? };
        let mut taken = Vec::new();
        while let Some((name, spans)) = mover.next_companion().await? {
            mover.extraction.pieces = joined_spans(from, [mover.extraction.pieces.clone(), spans].concat());
            taken.push(format!("`{name}`"));
        }
        if !taken.is_empty() {
            let message = format!(
                "Only the moving code uses {}, which no other file could see, so that moves along.",
                taken.join(", ")
            );
            change.remarks.push(Note::remark(Code::Derived, message, ""));
        }
        for piece in mover.extraction.pieces.iter().filter(|piece| !open_conditions(from, piece.start).is_empty()) {
            change.doubt(from.at(piece.start), "it stands under an `#if`, which does not move with it");
        }
        Ok(mover)
    }

    /// Finds what the moving code uses of its file, and gives one thing of that which must move along.
    async fn next_companion(&mut self) -> Result<Option<(String, Vec<Range<usize>>)>, Note> {
        let (extraction, from) = (&self.extraction, &self.extraction.from);
        let outermost = |place: &FilePosition| {
            let own = from.syntax.around(place.offset).filter(|own| own.kind != Kind::Namespace).last()?;
            (own.local_to.is_none() && (!own.kind.is_function() || own.name.start == place.offset))
                .then(|| from.at(own.name.start))
        };
        let mut words = extraction.words();
        words.retain(|word| {
            from.syntax.declarations().iter().any(|own| own.local_to.is_none() && from.syntax.name(own) == word.word())
        });
        let mut needed = BTreeSet::new();
        for (word, identity) in words.iter().zip(extraction.resolver.identities(&words).await?) {
            // The server reads neither a macro's body nor what this build leaves out.
            let meant = if identity.is_unknown() && stands_alone(word) {
                top_declarations(from, word.word())
            } else {
                identity.definitions
            };
            let is_in_a_header = meant.iter().any(|place| place.path() != from.path && !is_unit(place.path()));
            let own =
                meant.iter().filter(|place| place.path() == from.path && !is_in_a_header && !extraction.holds(place));
            needed.extend(
                own.filter(|place| place.declaration().is_some_and(|own| own.kind != Kind::Namespace))
                    .filter_map(outermost),
            );
        }
        self.needed = needed.into_iter().collect();
        for place in self.needed.iter().filter(|place| is_unit(&from.path) && is_kept_in(place)) {
            let alike = top_declarations(from, place.word());
            let spans: Vec<_> = alike.iter().filter_map(|it| whole_declaration(from, it.declaration()?).ok()).collect();
            let is_inside = |offset: usize| spans.iter().any(|span| span.contains(&offset));
            let names = from
                .syntax
                .declarations()
                .iter()
                .filter(|own| is_inside(own.name.start) && own.local_to.is_none() && !own.is_member);
            let mut hits = names.flat_map(|own| code_hits(from, from.syntax.name(own)));
            if !spans.is_empty()
                && hits.all(|hit| is_inside(hit.offset) || extraction.holds(&hit) || hit.site().is_member)
            {
                return Ok(Some((place.word().to_owned(), spans)));
            }
        }
        Ok(None)
    }

    async fn refuse_collisions(&self) -> Result<(), Note> {
        let Extraction { from, to, resolver, .. } = &self.extraction;
        let mut words = self.extraction.words();
        words.retain(|word| stands_alone(word) && !top_declarations(to, word.word()).is_empty());
        for (word, own) in words.iter().zip(resolver.identities(&words).await?) {
            let rivals = top_declarations(to, word.word());
            let is_inner = own.is_local
                || own
                    .definitions
                    .iter()
                    .any(|place| place.declaration().is_some_and(|it| !is_at_top(&place.source, it)));
            let is_an_overload =
                from.language().has_overloads() && word.declaration().is_some_and(|own| own.kind.is_function());
            let is_shared = resolver.identities(&rivals).await?.iter().any(|other| other.meets(&own));
            let is_a_namespace = rivals[0].declaration().is_some_and(|rival| rival.kind == Kind::Namespace);
            if !(is_inner || is_an_overload || is_shared || is_a_namespace) {
                return Err(self.extraction.collision(word.word(), "is already declared", &rivals[0]));
            }
        }
        Ok(())
    }

    /// Gives external linkage to what two units come to share. Returns the prototypes that the new and the old one need.
    fn share(&self, change: &mut Change) -> Result<(Prototypes, Prototypes), Note> {
        let Extraction { from, to, symbols, .. } = &self.extraction;
        let is_used_in_old = |symbol: &&crate::lang::Moved| {
            symbol.references.iter().any(|place| place.path() == from.path && !self.extraction.holds(place))
        };
        if !is_unit(&to.path) {
            let is_circular = is_unit(&from.path)
                || symbols.iter().any(|symbol| is_used_in_old(&symbol) || self.stays_public(symbol));
            return match self.needed.first().filter(|_| is_circular) {
                Some(place) => Err(self.cannot_share(place)),
                None => Ok(Default::default()),
            };
        }
        let is_in_a_header = |symbol: &&crate::lang::Moved| {
            symbol.references.iter().any(|place| place.declaration().is_some() && !is_unit(place.path()))
        };
        let used =
            symbols.iter().filter(is_used_in_old).filter(|symbol| !is_in_a_header(symbol)).map(|symbol| &symbol.place);
        let mut prototypes = |places: Vec<&FilePosition>| {
            let each = places.into_iter().map(|place| {
                Ok((
                    place.clone(),
                    export(place, self.extraction.codebase(), change).ok_or_else(|| self.cannot_share(place))?,
                ))
            });
            each.collect::<Result<Vec<_>, Note>>()
        };
        let mut needed: Vec<&FilePosition> = self.needed.iter().collect();
        needed.dedup_by_key(|place| place.word().to_owned());
        Ok((prototypes(needed)?, prototypes(used.collect())?))
    }

    fn cannot_share(&self, place: &FilePosition) -> Note {
        let why = format!("both files would need `{}`, which only {} can see", place.word(), name_of(place.path()));
        self.extraction.refusal(&why, &format!("Move `{}` too, or into a header first.", place.word()))
    }

    /// Whether the users of a library expect it in its old header.
    fn stays_public(&self, symbol: &crate::lang::Moved) -> bool {
        !is_unit(symbol.place.path())
            && symbol.place.language().is_public(&symbol.place, &[], self.extraction.codebase())
    }

    fn list_in_builds(&self, change: &mut Change) {
        let (Extraction { from, to, symbols, .. }, codebase) = (&self.extraction, self.extraction.codebase());
        let (listings, place) = (listings_of(&from.path, codebase), symbols[0].place.clone());
        if !to.exists && is_unit(&from.path) == is_unit(&to.path) {
            listings.iter().for_each(|listed| listed.add(&to.path, change));
        }
        let is_used_elsewhere = symbols
            .iter()
            .flat_map(|symbol| &symbol.references)
            .any(|place| !self.extraction.holds(place) && place.path() != to.path);
        let (old, new) = (lists_with(&from.path, codebase), lists_with(&to.path, codebase));
        match () {
            () if !is_unit(&to.path) => {}
            () if to.exists && is_used_elsewhere && !old.is_subset(&new) => {
                change.doubt(place, "the build lists the two units for different targets")
            }
            () if !to.exists && listings.is_empty() && folder_of(&from.path) != folder_of(&to.path) => {
                change.doubt(place, "no build file lists the old unit, so nothing may take in the new one");
            }
            () if !to.exists && listings.is_empty() => {
                let message = format!("No build file lists {}, so none lists the new unit.", from.path.display());
                change.remarks.push(Note::remark(Code::GeneratedFile, message, "Configure the build again."));
            }
            () => {}
        }
    }

    /// Gives the new file its head, and the lines that the moving code needs.
    fn begin_file(&self, wanted: &BTreeSet<usize>, drafts: &mut Drafts) {
        let Extraction { from, to, .. } = &self.extraction;
        let is_wanted = |(index, include): &(usize, &Include)| {
            let is_plain = open_conditions(from, include.line.start).is_empty();
            (wanted.contains(index) || (include.sets_up() && is_plain && !to.exists))
                && include.file.as_ref() != Some(&to.path)
        };
        let lines: Vec<&Include> =
            self.includes.iter().enumerate().filter(is_wanted).map(|(_, include)| include).collect();
        if to.exists {
            lines.iter().for_each(|include| headers::add(&to.path, &include.written_in(&from.path, &to.path), drafts));
        } else {
            let guard = if is_unit(&to.path) { String::new() } else { guard_for(&to.path, from) };
            let first = self.includes.first().map_or(0, |include| include.line.start);
            let settings =
                from.text[..first].lines().filter(|line| line.starts_with("#define _") && is_unit(&from.path));
            let mut block: String = settings.map(|line| format!("{line}\n")).collect();
            for (index, include) in lines.iter().enumerate() {
                let is_apart = index > 0
                    && from.text[lines[index - 1].line.end..include.line.start]
                        .lines()
                        .any(|line| line.trim().is_empty());
                block += &format!(
                    "{}#include {}\n",
                    if is_apart { "\n" } else { "" },
                    include.written_in(&from.path, &to.path)
                );
            }
            [licence(from), &guard]
                .into_iter()
                .for_each(|part| drafts.paste(&to.path, drafts.get(&to.path).text.len(), part, 1));
            enclosures::paste(&to.path, block.trim_end(), &[], None, drafts);
        }
        if !is_unit(&to.path) && !self.needed.is_empty() {
            headers::add(&to.path, &self.spelling(&to.path, &from.path), drafts);
        }
    }

    /// The `using` lines that the moving code may rely on, and that the new unit lacks.
    fn usings(&self) -> Vec<Range<usize>> {
        let (Extraction { from, to, pieces, .. }, words) = (&self.extraction, self.extraction.words());
        let is_needed = |text: &str| {
            text.contains("namespace ") || words.iter().any(|word| text.ends_with(&format!("::{};", word.word())))
        };
        let mut nodes = nodes_of_kind(from, "using_declaration");
        nodes.retain(|node| {
            node.parent().is_some_and(|parent| ["translation_unit", "declaration_list"].contains(&parent.kind()))
        });
        nodes.retain(|node| {
            is_unit(&to.path)
                && node.end_byte() < pieces[0].start
                && is_needed(text_of(from, *node))
                && !to.text.contains(text_of(from, *node))
        });
        nodes.iter().map(|node| node.start_byte()..line_end(&from.text, node.end_byte())).collect()
    }

    /// Where the new file's own code first needs what moves, if no header declares it there.
    fn first_use_in_new(&self, file: &Source) -> Option<usize> {
        let Extraction { to, symbols, .. } = &self.extraction;
        let is_declared_above = |symbol: &&crate::lang::Moved| {
            is_unit(&to.path) && symbol.references.iter().any(|it| it.declaration().is_some() && !is_unit(it.path()))
        };
        let references =
            symbols.iter().filter(|symbol| !is_declared_above(symbol)).flat_map(|symbol| &symbol.references);
        let first = references.filter(|place| place.path() == to.path).map(|place| place.offset).min()?;
        // Nothing after that place has changed.
        Some(file.text.len() - (to.text.len() - first))
    }

    /// How a file includes a header: by the folder through which it, or else any file, finds the old one.
    fn spelling(&self, file: &Path, header: &Path) -> String {
        let (from, codebase) = (&self.extraction.from, self.extraction.codebase());
        let includers = [codebase.source(file)]
            .into_iter()
            .chain(codebase.code_with(FAMILY, &[&name_of(&from.path), &name_of(header)]));
        let through_a_folder = |source: Arc<Source>| {
            headers::lines_of(&source).into_iter().find_map(|include| {
                let known = [header, &from.path].into_iter().find(|known| known.ends_with(include.name()))?;
                let base = known
                    .ancestors()
                    .nth(Path::new(include.name()).iter().count())
                    .filter(|base| header.starts_with(base))?;
                let is_beside = joined(folder_of(&source.path), include.name()) == known
                    && folder_of(&source.path) != folder_of(file);
                (!is_beside).then(|| include.written.replace(include.name(), &relative(base, header)))
            })
        };
        includers
            .into_iter()
            .find_map(through_a_folder)
            .unwrap_or_else(|| format!("\"{}\"", relative(folder_of(file), header)))
    }

    /// Each user includes the new header, and no longer an old one that has nothing else for it.
    fn include_new_header(&self, drafts: &mut Drafts) {
        let Extraction { from, to, symbols, .. } = &self.extraction;
        if is_unit(&to.path) {
            return;
        }
        let mut users: Vec<FilePosition> = symbols
            .iter()
            .flat_map(|symbol| symbol.references.clone())
            .filter(|place| !self.extraction.holds(place))
            .collect();
        users.extend(symbols.iter().filter(|symbol| self.stays_public(symbol)).map(|symbol| symbol.place.clone()));
        let old = drafts.get(&from.path);
        for file in files_of(&users).iter().filter(|file| file.path != to.path) {
            let includes = |header: &Path| {
                headers::lines_of(file)
                    .into_iter()
                    .find(|include| header.ends_with(include.name().trim_start_matches(['.', '/'])))
            };
            if includes(&to.path).is_none() {
                headers::add(&file.path, &self.spelling(&file.path, &to.path), drafts);
            }
            let is_spelt = |own: &crate::syntax::Declaration| {
                own.local_to.is_none()
                    && !code_hits(file, old.syntax.name(own)).is_empty()
                    && own.kind != Kind::Namespace
            };
            let has_it_too = |include: &Include| {
                [file.clone(), drafts.get(&to.path)].iter().any(|it| it.text.contains(&include.written))
            };
            let is_useless = is_unit(&file.path)
                && stem_of(&file.path) != stem_of(&from.path)
                && !old.syntax.declarations().iter().any(is_spelt)
                && headers::lines_of(&old).iter().all(has_it_too);
            if let Some(include) = includes(&from.path).filter(|_| is_useless) {
                headers::drop(&file.path, &include.written, drafts);
            }
        }
    }
}
