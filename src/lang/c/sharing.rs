//! Letting another unit see a definition.

use super::enclosures;
use super::units::FAMILY;
use crate::lang::members::is_static;
use crate::lang::names::top_declarations;
use crate::lang::{Change, Codebase, FilePosition};
use crate::syntax::Kind;
use crate::syntax::words::{is_name, split};

/// Whether no other unit could see it.
pub fn is_kept_in(place: &FilePosition) -> bool {
    let is_linked = |own: &crate::syntax::Declaration| {
        (own.kind.is_function() || own.kind == Kind::Variable) && !is_static(place, own)
    };
    has_no_namespace_name(place) || place.declaration().is_some_and(|own| !is_linked(own) || is_a_constant(place))
}

fn has_no_namespace_name(place: &FilePosition) -> bool {
    enclosures::around(&place.source, place.offset).iter().any(|own| own.name.as_deref() == Some(""))
}

fn is_a_constant(place: &FilePosition) -> bool {
    let is_one = |own: &crate::syntax::Declaration| {
        own.kind == Kind::Variable && place.source.text[own.span.start..own.name.start].contains("const")
    };
    place.language().has_overloads() && place.declaration().is_some_and(is_one)
}

/// Takes `static` from a function or a variable, and gives its prototype. `None` for what a prototype cannot share.
pub fn export(place: &FilePosition, codebase: &dyn Codebase, change: &mut Change) -> Option<String> {
    let source = &place.source;
    let all = top_declarations(source, place.word());
    let own = all.iter().filter_map(FilePosition::declaration).find(|own| own.has_body).or(place.declaration())?;
    let is_generic = source.text[source.syntax.extent(own).start..own.name.start].contains("template");
    if !(own.kind == Kind::Function || own.kind == Kind::Variable)
        || is_generic
        || is_a_constant(place)
        || has_no_namespace_name(place)
    {
        return None;
    }
    let mut hiding = Vec::new();
    for declaration in all.iter().filter_map(FilePosition::declaration) {
        let start = source.language().extent_of(source, declaration).start;
        let words = split(&source.text[start..declaration.name.start]).map(|word| source.at(start + word.start));
        for word in words.filter(|word| is_name(word.word()) && !source.syntax.is_in_comment(word.offset)) {
            hiding.extend(hides(word.word(), codebase)?.then_some(word));
        }
    }
    let is_a_rival =
        |other: &FilePosition| other.declaration().is_some_and(|it| it.kind != Kind::Macro && !is_static(other, it));
    let others = codebase.code_with(FAMILY, &[place.word()]).into_iter().filter(|other| other.path != source.path);
    let mut rivals = others.flat_map(|other| top_declarations(&other, place.word())).filter(is_a_rival);
    if let Some(rival) = rivals.next().filter(|_| !hiding.is_empty()) {
        change.doubt(rival, "the linker may meet this, now that the other of its name is no longer static");
    }
    let with_space = |word: &FilePosition| word.offset..source.text.len() - word.after().trim_start().len();
    hiding.iter().for_each(|word| change.replace(source, with_space(word), ""));
    let rest = source.text[own.name.start..own.span.end]
        .split(if own.kind == Kind::Function { &['{', ';'][..] } else { &['=', ';'] })
        .next()?;
    let kept = (own.span.start..own.name.start).filter(|at| !hiding.iter().any(|word| with_space(word).contains(at)));
    let head: String = kept.filter_map(|at| source.text.get(at..)?.chars().next()).collect();
    Some(format!(
        "{}{head}{};",
        if own.kind == Kind::Variable && !head.contains("extern") { "extern " } else { "" },
        rest.trim_end()
    ))
}

/// Whether a word before a name keeps it from the linker. `None` for a macro that does so, and more.
fn hides(word: &str, codebase: &dyn Codebase) -> Option<bool> {
    let is_hiding = |word: &str| word == "static" || word.to_lowercase().contains("inline");
    if is_hiding(word) || word.contains(char::is_lowercase) {
        return Some(is_hiding(word));
    }
    let head = format!("define {word} ");
    let files: Vec<_> = codebase.containing(&head).iter().map(|path| codebase.source(path)).collect();
    let bodies = files.iter().flat_map(|file| file.text.lines()).filter_map(|line| Some(line.split_once(&head)?.1));
    let words: Vec<&str> = bodies.flat_map(str::split_whitespace).collect();
    let hides = words.iter().any(|word| is_hiding(word));
    (!hides || words.iter().all(|word| is_hiding(word) || word.starts_with("__attribute__"))).then_some(hides)
}
