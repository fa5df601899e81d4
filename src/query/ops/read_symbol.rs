//! `readSymbol`: a whole declaration, with its documentation and its overloads.

use std::fmt::Write;
use std::ops::Range;

use super::{Context, definition};
use crate::backend::{Backend, Feature};
use crate::lang::{FilePosition, type_at};
use crate::note::{Note, Reply};
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::{Evidence, cover};
use crate::query::{Item, Operation, Outcome};
use crate::syntax::{Declaration, FileSyntax, Kind, Role};

/// A longer class is given as its outline, and anything else is cut.
const MAX_BYTES: usize = 16_000;

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::Definition, Operation::ReadSymbol)?;
    let (mut places, identity) = definition::find(context.backend, &subject.position).await?;
    // Of a name that is taken out of a record, the server gives the record's key.
    if is_taken_apart(&subject.position) {
        places = vec![subject.position.clone()];
    }
    crate::query::prefer(&mut places, |it| it.word() == subject.name);
    let (mut items, mut notes, mut read) = (Vec::new(), Vec::new(), Vec::<(&FilePosition, Vec<Range<usize>>)>::new());
    for place in places.iter().filter(|it| it.source.exists) {
        if read
            .iter()
            .any(|(other, spans)| other.path() == place.path() && spans.iter().any(|it| it.contains(&place.offset)))
        {
            continue;
        }
        let spans = extents(context.backend, place).await?;
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else { continue };
        let (start, end_line) = (place.source.at(first.start), place.source.at(last.end).place().line);
        let mut body =
            spans.iter().map(|span| whole_lines(place, span)).collect::<Vec<_>>().join("\n").replace("\r\n", "\n");
        if body.len() > MAX_BYTES {
            let outline = type_at(place).map(|class| outline(place, class));
            notes.push(Note::abridged(&subject.name, (start.place().line, end_line), outline.is_some()));
            body = outline.unwrap_or(body);
            body.truncate(
                body[..body.floor_char_boundary(MAX_BYTES)]
                    .rfind('\n')
                    .filter(|_| body.len() > MAX_BYTES)
                    .unwrap_or(body.floor_char_boundary(MAX_BYTES)),
            );
        }
        let kind = place.declaration().map(|it| it.kind.name().to_owned());
        items.push(Item {
            name: Some(subject.name.clone()),
            kind,
            body: Some(body),
            end_line: Some(end_line),
            start_line: Some(start.place().line),
            ..context.item(place).await
        });
        read.push((place, spans));
    }
    let total = items.len();
    Ok(Findings {
        notes,
        ..Findings::new(items, total, cover(context.backend, Evidence::Resolved(&subject.name, &identity)).await)
    })
}

/// The text of the declaration at a place, and of its overloads in that file.
async fn extents(backend: &dyn Backend, place: &FilePosition) -> Reply<Vec<Range<usize>>> {
    let syntax = place.syntax();
    if let Some(statement) = syntax.binding_statement(place.offset).filter(|_| is_taken_apart(place)) {
        return Ok(vec![statement]);
    }
    if let Some(own) = place.declaration() {
        let is_overload = |it: &&Declaration| {
            // A template's specializations, or the parts of an interface, belong together as overloads do.
            let is_alike = ((own.kind.is_function() && it.kind.is_function())
                || (own.kind.is_type() && own.kind == it.kind))
                && it.local_to == own.local_to
                && syntax.name(it) == syntax.name(own);
            let is_prototype = !it.has_body && own.has_body && place.language().has_prototypes();
            it.name == own.name || (is_alike && !is_prototype && syntax.path_to(it) == syntax.path_to(own))
        };
        return Ok(syntax.declarations().iter().filter(is_overload).map(|it| syntax.extent(it)).collect());
    }
    // A module is defined by its whole file.
    if place.offset == 0 {
        return Ok(std::iter::once(0..place.source.text.trim_end().len()).collect());
    }
    let outline =
        if backend.supports(Feature::Outline) { backend.outline(&place.source).await? } else { Default::default() };
    let line = place.source.lines.span(&place.source.text, place.source.lines.line_of(place.offset));
    Ok(vec![outline.declared_at(place.offset).map_or(line, |entry| entry.span.clone())])
}

/// Whether a name is bound by a pattern, as in `host, port = address` or `const { size } = box`.
fn is_taken_apart(place: &FilePosition) -> bool {
    let site = place.site();
    match place.declaration() {
        Some(own) => own.kind == Kind::Variable && own.span == own.name && own.local_to.is_none(),
        None => place.syntax().has_role(place.offset, Role::Shorthand) && site.is_member && !site.is_import,
    }
}

/// With the indentation before it.
fn whole_lines<'p>(place: &'p FilePosition, span: &Range<usize>) -> &'p str {
    let text = &place.source.text;
    text[text[..span.start].trim_end_matches([' ', '\t']).len()..span.end].trim_end()
}

/// The head of a class, and the first line of each member with its number.
fn outline(place: &FilePosition, class: &Declaration) -> String {
    let syntax: &FileSyntax = place.syntax();
    let members =
        syntax.declarations().iter().filter(|it| syntax.parent(it).is_some_and(|parent| parent.name == class.name));
    let head = place.source.lines.span(&place.source.text, place.source.lines.line_of(place.offset)).end;
    let mut text = crate::text::clip(whole_lines(place, &(syntax.extent(class).start..head)), MAX_BYTES / 8);
    let mut names = std::collections::HashSet::new();
    for member in members
        .filter(|it| it.kind.is_function() || names.insert(syntax.name(it)))
        .map(|it| place.source.at(it.name.start))
    {
        _ = write!(text, "\n  {}: {}", member.place().line, member.line_text());
    }
    text
}
