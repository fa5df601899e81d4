//! Lombok makes methods from a field's name, such as `getPrice` from `price`. Their uses take the new name with it.
//!
//! The server leads from such a use to the field, or for a builder's method to the annotation on the class.

use std::collections::BTreeSet;

use super::members::{preamble, type_at};
use super::texts::is_comment;
use crate::lang::{Change, FilePosition, Renaming, Resolver, SymbolIdentity, member_of, owner_of};
use crate::locate::spellings;
use crate::note::Note;
use crate::os::files::has_extension;
use crate::syntax::{Kind, Region};

/// With these, Lombok derives names in other ways too.
const OTHER_NAMINGS: [&str; 4] = ["Singular", "setterPrefix", "prefix", "FieldNameConstants"];
const OTHER_SETTINGS: [&str; 2] = ["lombok.accessors.prefix", "lombok.accessors.capitalization"];
/// A library's types that have no method which an accessor could override.
const MARKERS: [&str; 4] = ["Serializable", "Cloneable", "Comparable", "Object"];

/// A field of a class that uses Lombok.
struct Field<'a> {
    place: &'a FilePosition,
    owner: FilePosition,
    resolver: &'a dyn Resolver,
}

pub(super) async fn follow_name(renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
    let Some((place, own)) = renaming.declared.filter(|(place, _)| place.source.text.contains("lombok")) else {
        return Ok(());
    };
    if own.kind == Kind::Parameter && is_of_a_builder(place) {
        change.doubt(place.clone(), "Lombok's builder has a method of this name");
    }
    let Some(owner) = owner_of(place).filter(|_| own.kind == Kind::Field) else { return Ok(()) };
    let field = Field { place, owner, resolver: renaming.resolver };
    if field.is_named_otherwise() {
        change.doubt(place.clone(), "Lombok derives other names from this one, which are not followed");
    }
    field.follow_uses(renaming.old, renaming.new, change).await?;
    let is_flag = place.before().trim_end().ends_with("boolean");
    for (old, new) in accessors(renaming.old, is_flag).iter().zip(accessors(renaming.new, is_flag)) {
        if field.makes(old) {
            field.follow_uses(old, &new, change).await?;
            field.doubt_texts(old, change).await?;
            field.doubt_overrides(old, change).await?;
            field.doubt_overrides(&new, change).await?;
        }
    }
    Ok(())
}

/// The getter, the setter and the method that copies. Those of `boolean isOpen` are `isOpen`, `setOpen` and `withOpen`.
fn accessors(field: &str, is_flag: bool) -> [String; 3] {
    let says_is = |rest: &&str| is_flag && rest.starts_with(|first: char| !first.is_lowercase());
    let mut letters = field.strip_prefix("is").filter(says_is).unwrap_or(field).chars();
    let stem: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    [if is_flag { "is" } else { "get" }, "set", "with"].map(|prefix| format!("{prefix}{stem}"))
}

fn is_of_a_builder(parameter: &FilePosition) -> bool {
    let function = parameter.declaration().and_then(|own| parameter.syntax().parent(own));
    function.is_some_and(|function| preamble(&parameter.source, function).contains("Builder"))
}

impl Field<'_> {
    fn is_named_otherwise(&self) -> bool {
        let codebase = self.resolver.codebase();
        let folders = self.place.path().ancestors().skip(1);
        let mut settings = folders.map(|folder| codebase.source(&folder.join("lombok.config")));
        let is_in_an_annotation = |line: &str| line.contains('@') && OTHER_NAMINGS.iter().any(|it| line.contains(it));
        self.place.source.text.lines().any(is_in_an_annotation)
            || settings.any(|file| OTHER_SETTINGS.iter().any(|key| file.text.contains(key)))
    }

    /// Whether an annotation on the field or on its class asks for such a method.
    fn makes(&self, accessor: &str) -> bool {
        let asking: &[&str] = match &accessor[..2] {
            "se" => &["Setter", "Data"],
            "wi" => &["With", "Wither"],
            _ => &["Getter", "Data", "Value"],
        };
        let heads = [self.place.declaration(), type_at(&self.owner)].into_iter().flatten();
        let mut heads = heads.map(|own| preamble(&self.place.source, own));
        heads.any(|head| asking.iter().any(|name| !spellings(head, name).is_empty()))
    }

    /// Renames the uses of one generated method.
    async fn follow_uses(&self, old: &str, new: &str, change: &mut Change) -> Result<(), Note> {
        let mut uses = self.resolver.hits(old, self.place.path()).await?;
        let is_method = |hit: &FilePosition| hit.site().is_call || hit.before().trim_end().ends_with("::");
        uses.retain(|hit| hit.declaration().is_none() && (is_method(hit) || hit.site().is_import));
        for (hit, identity) in uses.iter().zip(self.resolver.identities(&uses).await?) {
            if self.generates(&identity) {
                change.rename(hit, old, new);
            } else if identity.is_unknown() {
                change.doubt(hit.clone(), "it may be a method that Lombok makes from the field");
            }
        }
        Ok(())
    }

    fn generates(&self, method: &SymbolIdentity) -> bool {
        let heads = [self.place.declaration(), type_at(&self.owner)].into_iter().flatten();
        let heads: Vec<_> = heads.map(|own| self.place.syntax().extent(own).start..=own.name.start).collect();
        let is_in_a_head = |place: &FilePosition| heads.iter().any(|head| head.contains(&place.offset));
        method.definitions.iter().any(|place| place.path() == self.place.path() && is_in_a_head(place))
    }

    /// A template, another language of the JVM, or a string for reflection may name the method.
    async fn doubt_texts(&self, accessor: &str, change: &mut Change) -> Result<(), Note> {
        for path in self.resolver.files_with([accessor.to_owned()].into()).await? {
            let source = self.resolver.codebase().source(&path);
            for hit in spellings(&source.text, accessor).into_iter().map(|span| source.at(span.start)) {
                if is_comment(&hit) || has_extension(&path, &["md", "adoc", "txt"]) {
                    change.mentions.insert(hit);
                } else if !has_extension(&path, &["java"]) || source.syntax.region(hit.offset) != Region::Code {
                    change.doubt(hit, "it may name a method that Lombok makes from the field");
                }
            }
        }
        Ok(())
    }

    /// A method that is written out may override the generated one, be overridden by it, or stand in its place.
    async fn doubt_overrides(&self, accessor: &str, change: &mut Change) -> Result<(), Note> {
        let (above, library) = self.lineage(&self.owner).await?;
        if let Some(base) = library {
            change.doubt(base, "a method that Lombok makes from the field may override one of this type's");
        }
        let mut methods = self.resolver.hits(accessor, self.place.path()).await?;
        methods.retain(|hit| hit.declaration().is_some_and(|own| own.kind.is_function()));
        for hit in methods {
            let Some(class) = owner_of(&hit).filter(|class| member_of(class, accessor).contains(&hit)) else {
                continue;
            };
            if above.contains(&class) || self.lineage(&class).await?.0.contains(&self.owner) {
                change.doubt(hit, "it is tied to a method that Lombok makes from the field");
            }
        }
        Ok(())
    }

    /// A type with its supertypes, and the name of the first whose source the project lacks.
    async fn lineage(&self, class: &FilePosition) -> Result<(BTreeSet<FilePosition>, Option<FilePosition>), Note> {
        let (mut known, mut waiting, mut library) = (BTreeSet::from([class.clone()]), vec![class.clone()], None);
        while let Some(class) = waiting.pop() {
            let bases = type_at(&class).into_iter().flat_map(|own| &own.bases).map(|offset| class.source.at(*offset));
            for base in bases.collect::<Vec<_>>() {
                let definitions = self.resolver.identity(&base).await?.definitions;
                match definitions.into_iter().find(|place| *place != base && type_at(place).is_some()) {
                    Some(place) => waiting.extend(known.insert(place.clone()).then_some(place)),
                    None => library = library.or(Some(base).filter(|base| !MARKERS.contains(&base.word()))),
                }
            }
        }
        Ok((known, library))
    }
}
