//! Whether one text hit, which the server did not list, refers to the symbol.

use std::path::Path;

use super::census::{Census, references_at};
use super::meaning::Meaning;
use super::source::Spot;
use super::{Outcome, aliases};

pub enum Verdict {
    Reference,
    /// A reference to this generated declaration of the symbol.
    Through(Spot),
    Other,
    /// Only a part of a name that a macro makes.
    Pasted,
    Unverified,
}

impl Census<'_> {
    pub async fn judge(&self, hit: &Spot, meaning: &Meaning) -> Outcome<Verdict> {
        // `{ settle }` both refers to the symbol and defines a name, which stands for it when called, taken or imported.
        let import = self.inquiry.preset().syntax.import.as_ref();
        let stands_for_it = |place: &Spot| {
            let is_so_used =
                hit.is_call() || hit.follows_dot() || hit.is_in_import(import) || place.is_in_import(import);
            is_so_used && self.references.contains(place)
        };
        if self.inquiry.places(meaning).iter().chain(&meaning.dead_ends).any(stands_for_it) {
            return Ok(Verdict::Reference);
        }
        if meaning.is_unknown() && self.inquiry.has_index() && aliases::is_pasted(self.inquiry, hit).await? {
            return Ok(Verdict::Pasted);
        }
        if meaning.is_unknown() || self.meaning.is_unknown() || (self.is_cut && self.macros.contains(hit.word())) {
            return Ok(Verdict::Unverified);
        }
        let mut places = self.inquiry.places(meaning);
        if meaning.meets(&self.meaning) || meaning.constructs(&self.meaning, &self.name) {
            return Ok(Verdict::Reference);
        }
        // A specialization has an id of its own, and its definition is its template.
        if meaning.declaration.as_ref().is_some_and(|(path, at)| path == hit.path() && *at == hit.offset)
            && hit.after().starts_with('<')
        {
            let _pin = self.inquiry.open(&hit.source).await?;
            let templates = self.inquiry.places_for("textDocument/definition", hit).await?;
            if templates.iter().any(|template| self.references.contains(template)) {
                return Ok(Verdict::Reference);
            }
        }
        // A method that implements a generated declaration is its own definition; its references lead there.
        let package = |spot: &Spot| aliases::package_of(self.inquiry.preset(), spot.path()).map(Path::to_owned);
        if places.contains(hit) && hit.is_call() && package(hit) != package(&self.anchors[0]) {
            let is_member =
                self.inquiry.outline(&hit.source).await?.declared_at(hit.offset).is_some_and(|it| it.kind == "method");
            if is_member {
                places.extend(
                    self.inquiry
                        .spots(&self.inquiry.try_ask("textDocument/references", references_at(hit, true)).await?),
                );
            }
        }
        let mut verdict = Verdict::Other;
        for (theirs, own) in places
            .iter()
            .flat_map(|theirs| self.inquiry.places(&self.meaning).into_iter().map(move |own| (theirs, own)))
        {
            match aliases::is_generated_twin(self.inquiry, theirs, &own).await? {
                Some(true) => return Ok(Verdict::Through(theirs.clone())),
                None => verdict = Verdict::Unverified,
                Some(false) => {}
            }
        }
        Ok(verdict)
    }
}
