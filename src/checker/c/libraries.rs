//! The first use of a library, which a program may not link yet.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use crate::checker::Files;

/// The headers of what every program is linked with. That leaves out `math.h`, whose functions may need `-lm`.
const OF_THE_C_LIBRARY: &str = "assert ctype dirent errno fcntl float getopt inttypes limits locale netdb poll setjmp signal \
    stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib string strings termios time unistd wchar wctype";
const SYSTEM_FOLDERS: [&str; 5] = ["sys/", "arpa/", "net/", "netinet/", "linux/"];

/// A header from outside the project that a unit now includes, and that no file did.
pub fn first_used(unit: &Path, before: &Files, now: &Files) -> Option<String> {
    let is_new = |header: &&str| {
        let mut spelling = now.workspace.containing(header, false, &AtomicBool::new(false)).into_iter();
        let is_own = now.named(header.rsplit('/').next().unwrap_or(header)).next().is_some();
        !is_own && !spelling.any(|path| before.source(&path).syntax.system_headers().any(|old| old == *header))
    };
    now.source(unit).syntax.system_headers().filter(|header| !is_always_linked(header)).find(is_new).map(str::to_owned)
}

/// The headers of C++'s own library have no ending.
fn is_always_linked(header: &str) -> bool {
    let Some((stem, _)) = header.rsplit_once('.') else { return true };
    OF_THE_C_LIBRARY.split_whitespace().any(|own| own == stem) || SYSTEM_FOLDERS.iter().any(|own| stem.starts_with(own))
}
