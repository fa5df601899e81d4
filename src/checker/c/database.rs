//! The commands of a `compile_commands.json`, without what they would write.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::checker::Files;
use crate::os::threads::lock;
use crate::text::decode;
use crate::text::uri::real_path;

const REMEMBERED: usize = 6;
/// Programs that only pass a compiler's command on.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];
/// Flags that name an output or a precompiled header in the next word.
const DROPPED_WITH_VALUE: [&str; 7] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "-include-pch"];
/// Flags that begin so write more files, or change how errors are told.
const DROPPED: [&str; 21] = [
    "-MD",
    "-MMD",
    "-MP",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-Wp,-M",
    "-save-temps",
    "--save-temps",
    "-fdiagnostics-",
    "-fcolor-diagnostics",
    "-fmessage-length",
    "-fmax-errors",
    "-ferror-limit",
    "-Wfatal-errors",
    "-flto",
    "-ftime-trace",
    "-gsplit-dwarf",
    "-fdump-",
    "-Winvalid-pch",
];

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub file: PathBuf,
    pub directory: PathBuf,
    pub compiler: String,
    pub arguments: Vec<String>,
    /// The build's target that links it, where the name of its output tells.
    pub target: Option<String>,
}

#[derive(Deserialize)]
struct Written {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// `None` for one that cannot be read.
pub fn entries(database: &Path, files: &Files) -> Option<Arc<Vec<Arc<Entry>>>> {
    type Cache = Vec<((PathBuf, u64), Arc<Vec<Arc<Entry>>>)>;
    static CACHE: Mutex<Cache> = Mutex::new(Vec::new());
    let key = (database.to_owned(), files.hash(database));
    if let Some((_, known)) = lock(&CACHE).iter().find(|(own, _)| *own == key) {
        return Some(known.clone());
    }
    let bytes = if files.replaced.contains_key(database) {
        files.bytes(database).ok()?
    } else {
        std::fs::read(database).ok()?.into()
    };
    let entries = Arc::new(parse(&bytes, database)?);
    let cache = &mut lock(&CACHE);
    cache.insert(0, (key, entries.clone()));
    cache.truncate(REMEMBERED);
    Some(entries)
}

pub fn parse(bytes: &[u8], database: &Path) -> Option<Vec<Arc<Entry>>> {
    let written: Vec<Written> = serde_json::from_str(&decode(bytes)).ok()?;
    Some(written.into_iter().filter_map(|entry| Entry::of(entry, database.parent()?)).map(Arc::new).collect())
}

impl Entry {
    fn of(written: Written, base: &Path) -> Option<Self> {
        let words = written.arguments.or_else(|| shlex::split(&written.command?))?;
        let is_a_launcher =
            |word: &String| Path::new(word).file_stem().is_some_and(|stem| LAUNCHERS.iter().any(|own| stem == *own));
        let mut words = words.into_iter().skip_while(is_a_launcher);
        let (compiler, words) = (words.next()?, words.collect::<Vec<_>>());
        let directory = base.join(written.directory);
        let file = real_path(&directory.join(written.file));
        let output = words.windows(2).find(|pair| pair[0] == "-o").map(|pair| &pair[1]);
        let target = output.and_then(|path| Some(path[..path.find(".dir/").or_else(|| path.find(".p/"))?].to_owned()));
        Some(Self { file, directory, compiler, arguments: without_outputs(words), target })
    }

    /// Whether its compiler takes gcc's flags, and it needs no other unit's output.
    pub fn can_be_run(&self) -> bool {
        let name = Path::new(&self.compiler).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_of_modules = |word: &String| word.starts_with("-fmodule") || word.ends_with(".modmap");
        let is_known = ["gcc", "g++", "clang", "c++"].iter().any(|part| name.contains(part))
            || name == "cc"
            || name.ends_with("-cc");
        is_known && !name.contains("clang-cl") && !self.arguments.iter().any(is_of_modules)
    }

    /// Whether it makes a precompiled header, and no object.
    pub fn is_a_header(&self) -> bool {
        self.arguments.iter().any(|word| word.ends_with("-header") || word == "-emit-pch")
    }
}

fn without_outputs(words: Vec<String>) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), words.into_iter().peekable());
    while let Some(word) = words.next() {
        if word == "-Xclang" && words.next_if(|next| next == "-include-pch").is_some() {
            words.nth(1);
        } else if DROPPED_WITH_VALUE.contains(&&*word) {
            words.next();
        } else if word != "-c"
            && word != "--"
            && !word.starts_with("-o")
            && !DROPPED.iter().any(|start| word.starts_with(start))
        {
            kept.push(word);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn outputs_and_precompiled_headers_are_dropped() {
        let command =
            "-Ia -MD -MT x.o -MF x.d -Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h -o x.o -O2 -c x.c";
        let kept = super::without_outputs(command.split(' ').map(String::from).collect());
        assert_eq!(kept.join(" "), "-Ia -Xclang -include -Xclang p.h -O2 x.c");
    }
}
