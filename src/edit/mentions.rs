//! Which comments and documents mean the symbol or the module that changes, and what they become.

use std::path::{Path, PathBuf};

use super::draft::Rewrite;
use super::notes;
use crate::backend::Backend;
use crate::lang::names::path_up_to;
use crate::lang::texts::{is_comment, line_before, name_before};
use crate::lang::tree::literal_around;
use crate::lang::{Change, Codebase, Declared, FilePosition, Move, path_around};
use crate::locate::spellings;
use crate::os::files::has_extension;
use crate::query::ReferenceCheck;
use crate::syntax::words::is_word;
use crate::text::paths::{folder_of, joined, name_of, relative, stem_of};

/// In how many documents the mentions are sought out.
const MAX_DOCUMENTS: usize = 200;
const DOCUMENTS: [&str; 7] = ["md", "mdx", "markdown", "rst", "txt", "adoc", "dox"];
/// These tell what was, so they keep the names of then.
const HISTORIES: [&str; 8] = ["changelog", "changes", "changeset", "history", "news", "release", "whatsnew", "upgrad"];

/// The places outside code that spell a symbol's name.
pub fn of(backend: &dyn Backend, check: &ReferenceCheck) -> Vec<FilePosition> {
    let documents = check.mentions.iter().take(MAX_DOCUMENTS).map(|(path, _)| backend.workspace().source(path));
    let in_documents = documents.flat_map(|source| {
        Vec::from_iter(spellings(&source.text, &check.name).into_iter().map(|span| source.at(span.start)))
    });
    in_documents.chain(check.not_code().filter(|hit| hit.word() == check.name).cloned()).collect()
}

/// Makes the edits if they are wanted, and otherwise says how many there would be.
pub fn rewrite(mut rewrites: Vec<Rewrite>, is_wanted: bool, change: &mut Change) {
    rewrites.retain(|Rewrite { mention, span, .. }| {
        change.mentions.contains(mention) && !change.touches(&mention.source, span.clone())
    });
    change.remarks.extend((!is_wanted && !rewrites.is_empty()).then(|| notes::would_rewrite(rewrites.len())));
    for Rewrite { mention, span, text } in rewrites.into_iter().filter(|_| is_wanted) {
        change.replace(&mention.source, span, text);
        change.mentions.remove(&mention);
    }
}

/// For a rename.
pub fn renamed(check: &ReferenceCheck, change: &Change, new: &str) -> Vec<Rewrite> {
    let Some(symbol) = check.symbol() else { return Vec::new() };
    let meant = change.mentions.iter().filter(|place| is_for_readers(place) && means(place, &symbol, check));
    meant.map(|place| with_underline(place, check.name.len(), new)).collect()
}

/// A title's underline stays as long as the title.
fn with_underline(place: &FilePosition, length: usize, new: &str) -> Rewrite {
    let (text, end) = (&place.source.text, place.offset + length);
    let (rest, below) =
        text[end..].split_once('\n').map_or(("", ""), |(rest, below)| (rest, below.lines().next().unwrap_or_default()));
    let is_underlined = below.len() == place.line_text().chars().count()
        && ['=', '-', '~', '^'].iter().any(|mark| below.chars().all(|own| own == *mark));
    match below.get(..1).filter(|_| is_underlined && !rest.contains(place.word())) {
        Some(mark) => {
            let text = format!("{new}{rest}\n{}", mark.repeat(below.len() + new.len() - length));
            Rewrite { mention: place.clone(), span: place.offset..end + rest.len() + 1 + below.len(), text }
        }
        None => Rewrite { mention: place.clone(), span: place.offset..end, text: new.to_owned() },
    }
}

/// Whether a heading above a place says that its section tells what was.
fn is_in_a_history(place: &FilePosition) -> bool {
    let mut level = usize::MAX;
    place.before().lines().rev().filter(|line| line.starts_with('#') && line.contains("# ")).any(|heading| {
        let own = heading.bytes().take_while(|byte| *byte == b'#').count();
        let is_above = own < level;
        level = level.min(own);
        let title = heading[own..].trim().to_lowercase();
        is_above && HISTORIES.iter().any(|word| title.starts_with(word))
    })
}

/// Whether its document takes the name from a library, or links it to a page elsewhere.
fn is_anothers(place: &FilePosition, home: &FilePosition) -> bool {
    let is_foreign = |line: &str| {
        let words: Vec<&str> = crate::syntax::words::split(line).texts().collect();
        let module = words
            .iter()
            .skip_while(|word| **word != "from")
            .nth(1)
            .filter(|_| words.contains(&"import") && words.contains(&place.word()));
        module.is_some_and(|module| {
            !line.contains(['/', '"', '\'']) && !home.path().with_extension("").iter().any(|part| part == *module)
        })
    };
    let sample = place.before().rsplit("```").next().unwrap_or_default();
    let is_linked = place.after().trim_start_matches(['`', '(', ')']).starts_with("](http");
    is_linked || is_foreign(&place.line_text()) || sample.lines().any(is_foreign)
}

/// Whether a place is in a comment, a docstring or a document that tells what is.
fn is_for_readers(place: &FilePosition) -> bool {
    let is_a_history =
        |name: &std::ffi::OsStr| HISTORIES.iter().any(|word| name.to_string_lossy().to_lowercase().contains(word));
    match place.syntax().grammar {
        Some(_) => {
            is_comment(place)
                || literal_around(place)
                    .and_then(|literal| literal.parent())
                    .is_some_and(|it| it.kind() == "expression_statement")
        }
        None => {
            has_extension(place.path(), &DOCUMENTS)
                && !place.path().ends_with("CMakeLists.txt")
                && !place.path().iter().rev().take(3).any(is_a_history)
                && !is_in_a_history(place)
        }
    }
}

fn means(place: &FilePosition, symbol: &Declared, check: &ReferenceCheck) -> bool {
    let (own, home, name) = (symbol.declaration, symbol.place, place.word());
    let around = own.local_to.as_ref().and_then(|_| home.syntax().parent(own)).unwrap_or(own);
    let is_its_own = place.path() == home.path() && home.syntax().extent(around).contains(&place.offset);
    let is_in_a_path =
        place.before().ends_with(['/', '-']) || place.after().starts_with(['/']) || is_a_file_name(place);
    let is_distinctive = name.trim_matches('_').contains('_')
        || (name.chars().skip(1).any(char::is_uppercase) && name.contains(char::is_lowercase));
    let begins_its_comment = is_its_own && home.language().folder_is_a_scope() && line_before(place).trim() == "//";
    if is_in_a_path || is_anothers(place, home) || (own.local_to.is_some() && !is_its_own) {
        return false;
    }
    let rivals: Vec<&FilePosition> = symbol
        .rivals
        .iter()
        .copied()
        .filter(|rival| rival.declaration().is_some_and(|it| it.local_to.is_none()))
        .collect();
    let is_used_here = check.references.iter().any(|reference| reference.path() == place.path());
    let has_a_namesake_here = check
        .others()
        .any(|other| other.path() == place.path() && other.declaration().is_none_or(|it| it.local_to.is_none()));
    let is_the_only_one = is_its_own || (!has_a_namesake_here && (rivals.is_empty() || is_used_here));
    match name_before(place).filter(|before| !before.is_empty() && !line_before(place).ends_with(": ")) {
        Some(before) if symbol.qualifiers.iter().any(|own| own == before) => {
            rivals.iter().all(|rival| !is_qualified_by(rival, before)) || is_qualified_by(home, before)
        }
        Some(before) if symbol.is_member => {
            let names_owner = symbol
                .qualifiers
                .first()
                .is_some_and(|owner| place.source.text.contains(owner) || owner.eq_ignore_ascii_case(before));
            is_the_only_one && !before.starts_with(char::is_uppercase) && (is_distinctive || names_owner)
        }
        Some(_) => false,
        None => {
            is_the_only_one
                && (is_distinctive
                    || begins_its_comment
                    || is_marked_as_code(place)
                    || (is_its_own && is_a_tags_name(place)))
        }
    }
}

/// Whether a declaration's own module or owner has this name.
fn is_qualified_by(declared: &FilePosition, name: &str) -> bool {
    let owner = declared.declaration().and_then(|own| declared.syntax().path_to(own).into_iter().rev().nth(1));
    owner.map_or_else(
        || declared.language().module_name(declared.path()) == name || name_of(folder_of(declared.path())) == name,
        |owner| owner == name,
    )
}

fn is_a_file_name(place: &FilePosition) -> bool {
    let ending = place.after().strip_prefix('.').map(crate::syntax::words::first_word).unwrap_or_default();
    let sample = Path::new("a").with_extension(ending);
    crate::syntax::Grammar::of(&sample).is_some() || has_extension(&sample, &DOCUMENTS)
}

/// `@param name`, `:param name:` or `name: what it is`.
fn is_a_tags_name(place: &FilePosition) -> bool {
    let line = line_before(place).trim_end_matches('[').trim_end();
    let is_tagged =
        ["param", "type"].iter().any(|tag| line.ends_with(tag)) || (line.contains("@param") && line.ends_with('}'));
    is_tagged
        || (line.trim().is_empty()
            && place.after().starts_with([':', ' '])
            && place.after().trim_start().starts_with([':', '(']))
}

/// In a code span, a link, a directive or a sample, or with the brackets of a call.
fn is_marked_as_code(place: &FilePosition) -> bool {
    let line = line_before(place);
    let spans = line.replace("``", "`");
    let is_a_directive = line.trim_start().starts_with(".. ") && line.contains("::");
    let is_a_link = ["@link ", "@see ", "@ref ", "\\ref ", "<code>"].iter().any(|mark| line.ends_with(mark));
    let is_a_fence = |line: &&str| line.trim_start_matches([' ', '\t', '/', '!', '*']).starts_with("```");
    let is_fenced = place.before().lines().filter(is_a_fence).count() % 2 == 1;
    let is_indented = place.syntax().grammar.is_none()
        && line.starts_with("   ")
        && line.contains(['=', '(']) | line.contains("import ");
    let is_a_sample = is_fenced || is_indented || line.trim_start().starts_with(">>> ");
    let is_prose = line.matches(['"', '\'']).count() % 2 == 1
        || line.trim_start_matches([' ', '/', '!', '*']).contains(['#'])
        || line.trim_start_matches([' ', '/', '!']).contains("//");
    // A word of a shell's command, or a key of settings, is not the symbol.
    let is_a_word = place.after().trim_start().starts_with("= ")
        || (place.after().starts_with(' ')
            && line.ends_with(' ')
            && line.trim_end().ends_with(is_word)
            && !line.contains("import ")
            && !line.contains(['=', '(']));
    (spans.matches('`').count() % 2 == 1 && !is_a_word)
        || line.ends_with("](#")
        || is_a_directive
        || is_a_link
        || place.after().starts_with('(')
        || (is_a_sample && !is_prose && !is_a_word)
}

/// A module's path without its ending, or that of its folder where that gives it its name.
fn module_of(file: &Path) -> PathBuf {
    let language = crate::lang::of(file);
    match language.folder_is_a_scope() || language.module_name(file) != stem_of(file) {
        true => folder_of(file).to_owned(),
        false => file.with_file_name(stem_of(file)),
    }
}

/// For the dotted name of the module `old` that ends at a place: that of `new`, from the same start.
fn dotted(last: &FilePosition, old: &Path, new: &Path, mention: &FilePosition) -> Option<Rewrite> {
    let joint = if last.after().starts_with("::") || last.before().ends_with("::") { "::" } else { "." };
    let span = path_up_to(last, joint);
    let names: Vec<&str> = last.source.text[span.clone()].split(joint).collect();
    let alike = names.iter().rev().zip(old.iter().rev()).take_while(|(name, part)| part == *name).count();
    let base = old.ancestors().nth(alike).filter(|base| alike > 0 && new.starts_with(base) && new != *base)?;
    let text = names[..names.len() - alike].iter().map(|name| format!("{name}{joint}")).collect::<String>()
        + &relative(base, new).replace('/', joint);
    Some(Rewrite { mention: mention.clone(), span, text })
}

/// For a mention of a symbol that moves: `old.name`, or a sample's import of that name alone.
pub fn in_new_module(place: &FilePosition, from: &Path, to: &Path) -> Option<Rewrite> {
    let before = place.before().trim_end_matches(['.', ':']);
    let imports_it = place.before().strip_suffix(" import ").filter(|_| !place.after().starts_with(','));
    let end =
        imports_it.or(Some(before).filter(|before| before.len() < place.offset)).filter(|_| is_for_readers(place))?;
    let last = place.source.at(end.trim_end_matches(is_word).len());
    // A sample's own import gives it that name.
    let is_bound = !last.before().ends_with(['.', ':'])
        && imports_it.is_none()
        && last.before().contains(&format!("import {}", last.word()));
    dotted(&last, &module_of(from), &module_of(to), place).filter(|_| !is_bound)
}

/// For the mentions of a file or a folder that moves.
pub fn moved(change: &Change, codebase: &dyn Codebase) -> Vec<Rewrite> {
    let rewrite = |place: &FilePosition| change.moves.iter().find_map(|one| at_new_path(place, one, codebase));
    change.mentions.iter().filter(|place| is_for_readers(place)).filter_map(rewrite).collect()
}

fn at_new_path(place: &FilePosition, Move { from, to }: &Move, codebase: &dyn Codebase) -> Option<Rewrite> {
    let (text, name) = (&place.source.text, name_of(from));
    let start = path_around(text, place.offset..place.offset).start;
    let head = &text[start..place.offset];
    if head.ends_with('.') && !head.contains('/') {
        let [old, new] = [from, to].map(|path| if from.is_dir() { path.clone() } else { module_of(path) });
        return dotted(place, &old, &new, place);
    }
    let has_name = place.rest().starts_with(&name);
    let end = place.offset + if has_name { name.len() } else { stem_of(from).len() };
    let (written, own) = (Path::new(head.trim_start_matches('/')).join(&name), folder_of(place.path()));
    let is_unique =
        || codebase.files().iter().all(|file| file.ancestors().all(|path| path == from || !path.ends_with(&written)));
    let base = match joined(own, head) == folder_of(from) {
        true => own,
        false => {
            let alike = written.iter().rev().zip(from.iter().rev()).take_while(|(one, other)| one == other).count();
            from.ancestors().nth(alike).filter(|_| alike == written.iter().count() && is_unique())?
        }
    };
    let new = if has_name { to.clone() } else { to.with_file_name(stem_of(to)) };
    let way = if base == own || to.starts_with(base) {
        relative(base, &new)
    } else {
        head.is_empty().then(|| name_of(&new))?
    };
    let kept =
        ["./", "/"].into_iter().find(|start| head.starts_with(start) && !way.starts_with("..")).map_or(0, str::len);
    Some(Rewrite { mention: place.clone(), span: start + kept..end, text: way })
}
