//! Whether a word can be the symbol's name at all.

use unicode_ident::{is_xid_continue, is_xid_start};

use crate::backend::FilePosition;
use crate::edit::notes;
use crate::query::{Note, Subject};
use crate::syntax::{Declaration, Grammar, Habit, Kind, Role};

/// The new name, without the mark of a private one.
pub fn new_name<'a>(subject: &Subject, to: &'a str) -> Result<&'a str, Note> {
    let (place, old) = (&subject.position, subject.name.as_str());
    let Some(grammar) = place.syntax().grammar else {
        return Err(notes::not_renameable(old, "is in a language that Sextant has no grammar for", "Use an editor."));
    };
    if place.word() != old || grammar.is_keyword(old) && !place.site().is_member && place.declaration().is_none() {
        return Err(notes::not_renameable(old, "is a word of the language itself", ""));
    }
    let new = to.strip_prefix('#').filter(|_| place.before().ends_with('#')).unwrap_or(to);
    let new = new.strip_prefix('$').filter(|_| place.syntax().follows_a_sigil(place.offset)).unwrap_or(new);
    check_spelling(grammar, new)?;
    if new == old { Err(notes::invalid_name(new, "is its name already")) } else { Ok(new) }
}

pub fn check_spelling(grammar: &Grammar, name: &str) -> Result<(), Note> {
    let is_extra =
        |it: char| it == '_' || (it == '$' && grammar.has(Habit::Structural) && grammar.has(Habit::ModulesAreValues));
    let is_identifier = name.starts_with(|first| is_xid_start(first) || is_extra(first))
        && name.chars().all(|it| is_xid_continue(it) || is_extra(it));
    match is_identifier {
        false => Err(notes::invalid_name(name, "is not an identifier of this language")),
        true if grammar.is_keyword(name) => Err(notes::invalid_name(name, "is a keyword of this language")),
        true => Ok(()),
    }
}

/// Refuses a name whose spelling means something at one of the places.
pub fn check_places(sites: &[FilePosition], new: &str) -> Result<(), Note> {
    let is_capital = |name: &str| name.starts_with(char::is_uppercase);
    let home = sites.iter().find(|it| it.declaration().is_some()).or(sites.first());
    for site in sites {
        let (syntax, old, at) = (site.syntax(), site.word(), format!("{site:?}"));
        let Some(grammar) = syntax.grammar else { continue };
        // A C header is parsed as C++, whose further keywords a C project may use.
        if site.path().extension().is_none_or(|it| it != "h") {
            check_spelling(grammar, new)?;
        }
        if let Some(declaration) = site.declaration() {
            if declaration.kind == Kind::Constructor || grammar.is_special(old, declaration) {
                let suggestion = if declaration.kind == Kind::Constructor { "Rename its class." } else { "" };
                let is_its_class = declaration.kind == Kind::Constructor
                    && sites.iter().any(|it| it.declaration().is_some_and(|it| it.kind.is_type()));
                if !is_its_class {
                    return Err(notes::not_renameable(
                        old,
                        "has a name that the language itself looks for",
                        suggestion,
                    ));
                }
            }
            if grammar.is_special(new, declaration) {
                return Err(notes::invalid_name(new, "is a name that the language itself looks for"));
            }
            check_tools(site, declaration, new)?;
        }
        let is_elsewhere = home.is_some_and(|home| home.path().parent() != site.path().parent());
        if grammar.has(Habit::FolderIsPackage) && is_elsewhere && is_capital(old) && !is_capital(new) {
            return Err(notes::invalid_name(new, &format!("is not exported, and another package uses it at {at}")));
        }
        let is_tag = site.before().ends_with('<') && site.site().is_call && !site.after().starts_with(['(', '.']);
        if is_tag && grammar.has(Habit::ModulesAreValues) && new.starts_with(|it: char| it.is_ascii_lowercase()) {
            return Err(notes::invalid_name(new, &format!("would be an element of HTML at {at}")));
        }
        let is_starred = syntax.imports_every_name()
            && !syntax.imports(old)
            && !site.site().is_member
            && home.is_some_and(|it| it.path() != site.path());
        if is_starred
            && grammar.has(Habit::Indented)
            && new.starts_with('_')
            && !sites.iter().any(|it| it.syntax().is_quoted(it.offset))
        {
            return Err(notes::invalid_name(new, &format!("is left out by `import *`, which {at} relies on")));
        }
        let is_mangled = grammar.has(Habit::Indented) && new.starts_with("__") && !new.ends_with("__");
        let class = |it: &FilePosition| {
            let class =
                it.syntax().around(it.offset).find(|class| class.kind == Kind::Class && class.name.start != it.offset);
            class.map(|class| it.source.at(class.name.start))
        };
        if is_mangled && home.is_some_and(|home| class(home) != class(site)) {
            return Err(notes::invalid_name(new, &format!("is private to a class, and would be another name at {at}")));
        }
    }
    Ok(())
}

/// What test runners, encoders and linkers find by its spelling.
fn check_tools(site: &FilePosition, declaration: &Declaration, new: &str) -> Result<(), Note> {
    let (syntax, old, file) =
        (site.syntax(), site.word(), site.path().file_stem().unwrap_or_default().to_string_lossy());
    let is_go = syntax.has_habit(Habit::FolderIsPackage);
    let prefixes: &[&str] = match () {
        () if !declaration.kind.is_function() || !(file.starts_with("test_") || file.ends_with("_test")) => &[],
        () if is_go => &["Test", "Benchmark", "Fuzz", "Example"],
        () if syntax.has_habit(Habit::Indented) && !syntax.has_role(site.offset, Role::Provider) => &["test"],
        () => &[],
    };
    if let Some(prefix) = prefixes.iter().find(|it| old.starts_with(**it) && !new.starts_with(**it)) {
        return Err(notes::invalid_name(new, &format!("does not begin with `{prefix}`, so the test would not run")));
    }
    let text = &site.source.text[syntax.extent(declaration)];
    if is_go
        && declaration.kind == Kind::Field
        && text.contains('`')
        && old.starts_with(char::is_uppercase)
        && !new.starts_with(char::is_uppercase)
    {
        return Err(notes::invalid_name(new, "is not exported, so no encoder would read the field's tag"));
    }
    let head = &site.source.text[syntax.extent(declaration).start..site.offset];
    let is_foreign = declaration.kind == Kind::Function && !declaration.has_body && !head.contains("link_name");
    match syntax.grammar.is_some_and(|it| it.family() == "rust") && (is_foreign || head.contains("no_mangle")) {
        true => Err(notes::not_renameable(old, "is a name that the linker looks for", "")),
        false => Ok(()),
    }
}
