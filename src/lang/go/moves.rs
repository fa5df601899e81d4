//! Go names packages, never files. So a file moves freely within its folder, while its name says the same of its build.
//! A package moves as a folder, and the paths of its imports follow.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use super::imports::{import_path, module_around};
use super::packages::{FAMILY, Go, clause_of};
use crate::lang::codebase::is_of;
use crate::lang::members::code_hits;
use crate::lang::{FilePosition, Move, Moves, Relocation, Source, check_spelling, nearest_declaration, not_movable};
use crate::note::Note;
use crate::text::paths::{folder_of, name_of, stem_of};

/// The endings of a file's name that `go build` reads: `go tool dist list`, and `test`.
const CONSTRAINTS: &str = "test aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 \
    solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm";

#[async_trait]
impl Moves for Go {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        let (moving, Move { from, to }) = (relocation.moving(FAMILY), relocation.change.moves[0].clone());
        for source in &moving {
            if relocation.leaves_its_folder(&source.path) {
                return Err(not_movable(
                    &source.path,
                    "a Go file moves only within its package; move the package's folder",
                ));
            }
            if constraints(&source.path) != constraints(&relocation.moved(&source.path)) {
                return Err(not_movable(&source.path, "the name of a Go file decides in which builds it is"));
            }
        }
        let module = module_around(&from).filter(|(top, _)| !relocation.is_moving(top));
        let Some((top, _)) = module.filter(|_| !moving.is_empty() && from.is_dir()) else { return Ok(()) };
        if module_around(&to).is_none_or(|(other, _)| other != top) {
            return Err(not_movable(&from, "a package moves only within its module"));
        }
        let Some((old, new)) = import_path(&from).zip(import_path(&to)) else { return Ok(()) };
        let names = rename_package(relocation, &moving);
        for source in relocation.sources([old.clone()].into(), |path| is_of(FAMILY, path)).await? {
            mend_imports(relocation, &source, (&old, &new), names.as_ref());
        }
        for source in relocation.sources([old.clone()].into(), |path| !is_of(FAMILY, path)).await? {
            mend_flags(relocation, &source, (&old, &new));
        }
        Ok(())
    }

    fn why_needed(&self, _: &FilePosition, path_start: &FilePosition, _: &Path) -> Option<&'static str> {
        path_start.before().ends_with("go:embed ").then_some("the compiler reads the file by this path")
    }
}

/// The linker's `-X example.org/shop/build.Version=1` is silent about a package that is not there.
fn mend_flags(relocation: &mut Relocation, source: &Arc<Source>, (old, new): (&str, &str)) {
    for place in source.text.match_indices(old).map(|(at, _)| source.at(at)) {
        let follows_the_flag = place.before().trim_end_matches([' ', '=', '"', '\'']).ends_with("-X");
        if follows_the_flag && place.rest()[old.len()..].starts_with(['.', '/']) {
            relocation.change.rename(&place, old, new);
        }
    }
}

/// A package that is named after its folder stays so. Returns its old and its new name.
fn rename_package(relocation: &mut Relocation, moving: &[Arc<Source>]) -> Option<(String, String)> {
    let Move { from, to } = relocation.change.moves[0].clone();
    let (old, new) = (name_of(&from), name_of(&to));
    let own = moving.iter().filter(|source| folder_of(&source.path) == from);
    let clauses: Vec<FilePosition> = own.filter_map(|source| Some(source.at(clause_of(source)?.start))).collect();
    let is_named_so = clauses.iter().any(|clause| clause.word() == old);
    if old == new || !is_named_so || check_spelling(&moving[0].path, &new).is_err() || new == "main" {
        return None;
    }
    let named = clauses.iter().filter(|clause| clause.word().trim_end_matches("_test") == old);
    named.for_each(|clause| relocation.change.rename(clause, &old, &new));
    Some((old, new))
}

fn mend_imports(
    relocation: &mut Relocation,
    source: &Arc<Source>,
    (old, new): (&str, &str),
    names: Option<&(String, String)>,
) {
    for place in source.text.match_indices(&format!("\"{old}")).map(|(at, _)| source.at(at + 1)) {
        let rest = &place.rest()[old.len()..];
        if !rest.starts_with(['"', '/']) || source.syntax.import_around(place.offset).is_none() {
            continue;
        }
        relocation.change.rename(&place, old, new);
        let before = crate::lang::texts::line_before(&place).trim_end_matches('"').trim();
        let is_unnamed = ["", "import", "import ("].contains(&before);
        if let Some((old_name, new_name)) = names.filter(|_| is_unnamed && rest.starts_with('"')) {
            rename_qualifiers(relocation, &place, old_name, new_name);
        }
    }
}

/// Where the file has another use for the new name, the import keeps the old one.
fn rename_qualifiers(relocation: &mut Relocation, import: &FilePosition, old: &str, new: &str) {
    let source = &import.source;
    let is_declared_beside = |file: &Arc<Source>| {
        file.path.parent() == source.path.parent()
            && code_hits(file, new).iter().any(|hit| hit.declaration().is_some_and(|own| own.local_to.is_none()))
    };
    let is_taken = code_hits(source, new).iter().any(|hit| !hit.site().is_member)
        || source.syntax.imports(new)
        || relocation.codebase.code_with(FAMILY, &[new]).iter().any(is_declared_beside);
    if is_taken {
        return relocation.change.insert(source, import.offset - 1, &format!("{old} "));
    }
    let is_the_package = |hit: &FilePosition| {
        let is_hidden = nearest_declaration(hit)
            .is_some_and(|local| local.declaration().is_none_or(|own| own.span.end <= hit.offset));
        hit.after().starts_with('.') && !hit.site().is_member && !is_hidden
    };
    code_hits(source, old)
        .iter()
        .filter(|hit| is_the_package(hit))
        .for_each(|hit| relocation.change.rename(hit, old, new));
}

pub fn constraints(path: &Path) -> Vec<String> {
    let stem = stem_of(path);
    let endings: Vec<&str> = stem.split('_').skip(1).collect();
    let endings = endings.into_iter().rev().take_while(|ending| CONSTRAINTS.split(' ').any(|known| known == *ending));
    endings.chain((stem.is_empty() || stem.starts_with('_')).then_some("ignored")).map(str::to_owned).collect()
}
