//! Go names packages, never files. So a file moves freely within its folder, while its name says the same of its build.

use std::path::Path;

use super::paths::{folder_of, stem_of};
use super::{Relocation, is_of};
use crate::edit::notes;
use crate::query::Note;

/// The endings of a file's name that `go build` reads: `go tool dist list`, and `test`.
const CONSTRAINTS: &str = "test aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 \
    solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm";

pub fn refuse(relocation: &Relocation) -> Result<(), Note> {
    for path in relocation.files.iter().filter(|path| is_of("go", path)) {
        let new = relocation.moved(path);
        if folder_of(path) != folder_of(&new) {
            return Err(notes::not_movable(path, "a Go file moves only within its package"));
        }
        if constraints(path) != constraints(&new) {
            return Err(notes::not_movable(path, "the name of a Go file decides in which builds it is"));
        }
    }
    Ok(())
}

fn constraints(path: &Path) -> Vec<String> {
    let stem = stem_of(path);
    let endings: Vec<&str> = stem.split('_').skip(1).collect();
    let endings = endings.into_iter().rev().take_while(|it| CONSTRAINTS.split(' ').any(|known| known == *it));
    endings.chain((stem.is_empty() || stem.starts_with('_')).then_some("ignored")).map(str::to_owned).collect()
}
