//! Moving declarations from one file into another.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use crate::lang::layout::{removal, whole_lines};
use crate::lang::names::{is_assigned, is_at_top, is_free, top_declarations, top_imports, uses, uses_of, words_in};
use crate::lang::rules::bindings::Import;
use crate::lang::{Change, Codebase, FilePosition, Resolver, Source, collision};
use crate::note::{Code, Note};
use crate::syntax::Kind;

/// How many declarations are searched for what else would have to move.
const MAX_ADVISED: usize = 20;

/// A move of declarations whose references are known.
pub struct Extraction<'a> {
    pub resolver: &'a dyn Resolver,
    pub from: Arc<Source>,
    /// It does not exist if the file is new.
    pub to: Arc<Source>,
    pub symbols: Vec<Moved>,
    /// The text that moves, in order.
    pub pieces: Vec<Range<usize>>,
}

#[derive(Clone)]
pub struct Moved {
    /// Its name in the declaration.
    pub place: FilePosition,
    /// In code.
    pub references: Vec<FilePosition>,
    /// In strings, comments and settings.
    pub texts: Vec<FilePosition>,
}

/// A name that the moving code takes from outside itself.
pub struct Need {
    pub uses: Vec<FilePosition>,
    pub origin: Origin,
}

pub enum Origin {
    Imported(Import),
    /// At the top of the old file.
    Declared(FilePosition),
    /// From the language, a wildcard or another file of the same scope.
    Elsewhere,
}

#[async_trait]
pub trait Extractions: Sync {
    /// Which of a symbol's declarations goes to such a file. `pointed` is the one that the user named.
    fn declaration_for<'p>(&self, _to: &Path, pointed: &'p FilePosition, _all: &'p [FilePosition]) -> &'p FilePosition {
        pointed
    }

    /// Whether a method that is declared outside its type can move without it.
    fn moves_methods(&self) -> bool {
        false
    }

    async fn extract(&self, extraction: &Extraction<'_>, _: &mut Change) -> Result<(), Note> {
        Err(extraction.refusal("Sextant has no rules for that in this language", ""))
    }
}

impl Need {
    pub fn name(&self) -> &str {
        self.uses[0].word()
    }
}

impl Moved {
    pub fn name(&self) -> &str {
        self.place.word()
    }
}

impl Extraction<'_> {
    pub fn codebase(&self) -> &dyn Codebase {
        self.resolver.codebase()
    }

    /// Whether a place moves.
    pub fn holds(&self, place: &FilePosition) -> bool {
        place.path() == self.from.path && self.pieces.iter().any(|piece| piece.contains(&place.offset))
    }

    pub fn moves(&self, name: &str) -> bool {
        self.symbols.iter().any(|symbol| symbol.name() == name)
    }

    pub fn words(&self) -> Vec<FilePosition> {
        self.pieces.iter().flat_map(|piece| words_in(&self.from, piece)).collect()
    }

    pub fn removed(&self) -> Vec<(Arc<Source>, Range<usize>)> {
        self.pieces.iter().map(|piece| (self.from.clone(), piece.clone())).collect()
    }

    /// Where the code that stays uses a name.
    pub fn staying_uses(&self, name: &str) -> Vec<FilePosition> {
        uses(&self.from, name).into_iter().filter(|hit| !self.holds(hit)).collect()
    }

    /// In the order of their first use.
    pub fn needs(&self) -> Vec<Need> {
        let (language, mut names) = (self.from.language(), Vec::<String>::new());
        for word in self.words().iter().filter(|word| !self.moves(word.word())) {
            names.extend(
                (!names.iter().any(|name| name == word.word()) && is_free(word)).then(|| word.word().to_owned()),
            );
        }
        let mut statements = language.statements(&self.from);
        statements.retain(|statement| statement.is_for_whole_file(&self.from));
        let moving = |hits: Vec<FilePosition>| hits.into_iter().filter(|hit| self.holds(hit)).collect::<Vec<_>>();
        let mut needs = Vec::new();
        for name in &names {
            let (declared, before) = (top_declarations(&self.from, name).into_iter().next(), needs.len());
            for statement in statements.iter().filter(|_| declared.is_none()) {
                let imports = statement.bindings.iter().map(|binding| &binding.import);
                for import in imports.filter(|import| import.local == *name && language.gives_its_file(import)) {
                    needs.push(Need {
                        uses: moving(uses_of(&self.from, statement, import)),
                        origin: Origin::Imported(import.clone()),
                    });
                }
            }
            if needs.len() == before {
                needs.push(Need {
                    uses: moving(uses(&self.from, name)),
                    origin: declared.map_or(Origin::Elsewhere, Origin::Declared),
                });
            }
        }
        needs.retain(|need| !need.uses.is_empty());
        needs
    }

    /// The names of the needs that the old file declares, and of what those need of it in turn.
    pub fn with_what_they_need(&self, needs: &[Need]) -> Vec<String> {
        let declared = needs.iter().filter(|need| matches!(need.origin, Origin::Declared(_)));
        let mut names: Vec<String> = declared.map(|need| need.name().to_owned()).collect();
        let at_top = self.from.syntax.declarations().iter().filter(|own| is_at_top(&self.from, own));
        let spans: Vec<(&str, &Range<usize>)> = at_top.map(|own| (self.from.syntax.name(own), &own.span)).collect();
        for index in 0..MAX_ADVISED {
            let Some(name) = names.get(index).cloned() else { break };
            for word in spans.iter().filter(|(own, _)| *own == name).flat_map(|(_, span)| words_in(&self.from, span)) {
                let is_new =
                    spans.iter().any(|(own, _)| *own == word.word()) && !names.iter().any(|own| own == word.word());
                let is_a_logger =
                    || top_declarations(&self.from, word.word()).iter().any(|it| it.line_text().contains("(__name__)"));
                names.extend(
                    (is_new && !self.moves(word.word()) && is_free(&word) && !is_a_logger())
                        .then(|| word.word().to_owned()),
                );
            }
        }
        names
    }

    /// Takes the pieces out of their file, with the edits inside them.
    pub fn cut(&self, change: &mut Change) -> Vec<String> {
        let take = |piece: &Range<usize>| {
            let text = change.take(&self.from, whole_lines(&self.from, piece).unwrap_or(piece.clone()));
            change.replace(&self.from, removal(&self.from, piece), "");
            text.trim_end().to_owned()
        };
        self.pieces.iter().map(take).collect()
    }

    /// Whether the new file gives a name the meaning that it has at a place. Any other meaning there is a collision.
    /// `like` is the import that would bring it.
    pub async fn is_there_already(&self, place: &FilePosition, like: Option<&Import>) -> Result<bool, Note> {
        let (name, language) = (place.word(), self.to.language());
        let mut imports = top_imports(&self.to);
        imports.retain(|own| own.import.local == name && language.gives_its_file(&own.import));
        let is_like = |own: &Import| like.is_some_and(|like| (&like.module, &like.name) == (&own.module, &own.name));
        if imports.iter().any(|own| is_like(&own.import)) {
            return Ok(true);
        }
        // `import a.b` and `import a.c` agree on `a`.
        let is_a_path = |own: &Import| own.name.is_none() && own.module.split('.').next() == Some(name);
        if language.binds_the_head_of_a_path()
            && like.is_some_and(is_a_path)
            && imports.iter().any(|own| is_a_path(&own.import))
        {
            return Ok(false);
        }
        let imported = imports
            .iter()
            .filter_map(|own| words_in(&self.to, &own.item).into_iter().rfind(|word| word.word() == name));
        let bound = top_declarations(&self.to, name).into_iter().chain(imported).next();
        let Some(there) = bound.clone().or_else(|| uses(&self.to, name).into_iter().next()) else { return Ok(false) };
        let (own, other) = (self.resolver.identity(place).await?, self.resolver.identity(&there).await?);
        let is_inner =
            |place: &FilePosition| place.declaration().is_none_or(|it| it.local_to.is_some() || it.is_member);
        let is_own =
            !own.is_unknown() && own.definitions.iter().all(|defined| self.holds(defined) && is_inner(defined));
        let is_theirs = other.definitions.iter().all(|defined| defined.path() == self.to.path && is_inner(defined));
        match () {
            () if own.meets(&other) || own.definitions.contains(&there) => Ok(bound.is_some()),
            () if is_own || (bound.is_none() && is_theirs) => Ok(false),
            () if bound.is_some() => Err(self.collision(name, "is already declared", &there)),
            () if like.is_none() && !self.moves(name) => Ok(false),
            () => Err(self.collision(name, "means something else", &there)),
        }
    }

    /// Refuses a moving name that the new file has another use for.
    pub async fn refuse_taken_names(&self) -> Result<(), Note> {
        for symbol in &self.symbols {
            self.is_there_already(&symbol.place, None).await?;
        }
        Ok(())
    }

    /// Where an import copies a value, a variable that is set again cannot be shared by two files.
    pub fn refuse_shared_variables(&self, needs: &[Need]) -> Result<(), Note> {
        let needed = needs.iter().filter(|need| matches!(need.origin, Origin::Declared(_))).map(Need::name);
        let kept = self.symbols.iter().map(Moved::name).filter(|name| !self.staying_uses(name).is_empty());
        let sets_it =
            |hit: &FilePosition| is_assigned(hit) || hit.syntax().has_role(hit.offset, crate::syntax::Role::Global);
        let is_no_type = |name: &&str| {
            top_declarations(&self.from, name)
                .iter()
                .filter_map(FilePosition::declaration)
                .any(|own| !own.kind.is_type())
        };
        match needed.chain(kept).filter(is_no_type).find_map(|name| uses(&self.from, name).into_iter().find(sets_it)) {
            Some(place) => {
                let why = format!("both files would use `{}`, which is set again at {place:?}", place.word());
                let outermost = |hit: &FilePosition| {
                    Some(format!("`{}`", self.from.syntax.name(self.from.syntax.around(hit.offset).last()?)))
                };
                let users = self.staying_uses(place.word()).iter().filter_map(outermost).collect::<Vec<_>>();
                let along: std::collections::BTreeSet<String> =
                    users.into_iter().chain([format!("`{}`", place.word())]).collect();
                Err(self.refusal(&why, &format!("Move {} too.", Vec::from_iter(along).join(", "))))
            }
            None => Ok(()),
        }
    }

    /// A variable gets its value as its file is loaded, so it may then come before or after code that it depends on.
    pub fn doubt_order(&self, symbol: &Moved, change: &mut Change) {
        let (from, language) = (&self.from, self.from.language());
        let Some(own) = symbol.place.declaration().filter(|own| own.kind.is_value()) else { return };
        let outermost = |hit: &FilePosition| {
            from.syntax.around(hit.offset).filter(|it| it.kind != Kind::Namespace).last().map(|it| it.kind)
        };
        let is_in_a_value = |hit: &FilePosition| outermost(hit).is_some_and(Kind::is_value);
        let is_a_statement = |hit: &FilePosition| {
            outermost(hit).is_none() && !hit.line_text().contains("export") && !language.is_in_a_list_of_exports(hit)
        };
        let is_fixed = |name: &str| {
            top_declarations(from, name)
                .iter()
                .all(|it| it.line_text().contains("constexpr") || it.declaration().is_none_or(|it| !it.kind.is_value()))
        };
        let mut rivals = Vec::new();
        for need in self.needs().iter().filter(|need| need.uses.iter().any(|it| own.span.contains(&it.offset))) {
            let is_called = |hit: &FilePosition| hit.site().is_call && matches!(need.origin, Origin::Declared(_));
            let shares_a_call =
                |hit: &FilePosition| language.folder_is_a_scope() && is_in_a_value(hit) && is_called(hit);
            let staying =
                self.staying_uses(need.name()).into_iter().filter(|_| !matches!(need.origin, Origin::Elsewhere));
            rivals.extend(staying.filter(|hit| {
                (is_a_statement(hit) && hit.offset < own.span.start && !from.syntax.has_preprocessor())
                    || shares_a_call(hit)
            }));
            rivals.extend(need.uses.first().filter(|_| language.has_overloads() && !is_fixed(need.name())).cloned());
        }
        rivals.extend(
            self.staying_uses(symbol.name())
                .into_iter()
                .filter(|hit| language.has_overloads() && is_in_a_value(hit) && !is_fixed(symbol.name())),
        );
        rivals.into_iter().take(1).for_each(|hit| {
            change.doubt(hit, format!("this and the value of `{}` may no longer run in their order", symbol.name()))
        });
    }

    /// In the moving code, makes the uses of an import from the new file itself use that file's own name.
    pub fn use_own_name(&self, need: &Need, import: &Import, joint: &str, change: &mut Change) {
        for place in &need.uses {
            let path = if place.rest().starts_with(&import.module) { &import.module } else { &import.local };
            match &import.name {
                Some(name) => change.rename(place, &import.local, name),
                None if place.rest()[path.len()..].starts_with(joint) => {
                    change.rename(place, &format!("{path}{joint}"), "")
                }
                None => change.doubt(place.clone(), "the module that it moves into is used as a value here"),
            }
        }
    }

    pub fn refusal(&self, why: &str, suggestion: &str) -> Note {
        let names: Vec<String> = self.symbols.iter().map(|symbol| format!("`{}`", symbol.name())).collect();
        Note::failure(Code::NotMovable, format!("{} cannot be moved there: {why}.", names.join(", ")), suggestion)
    }

    pub fn collision(&self, name: &str, how: &str, place: &FilePosition) -> Note {
        Note {
            suggestion: "Rename one of the two first, or choose another file.".to_owned(),
            ..collision(name, how, place)
        }
    }
}
