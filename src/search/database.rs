//! The source files of a `compile_commands.json`, read as a stream.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::lock;
use crate::config::Problem;
use crate::os::files::{Stamp, is_recent, open_regular};
use crate::text::uri::real_path;

/// How many databases are remembered.
const REMEMBERED: usize = 8;

type Outcome<T> = Result<Arc<T>, Problem>;
type Cache<T> = Mutex<Vec<(PathBuf, Stamp, Outcome<T>)>>;

/// The source files that a database lists, with the links in their folders resolved.
pub fn database_sources(file: &Path) -> Result<Arc<HashSet<PathBuf>>, Problem> {
    static CACHE: Cache<HashSet<PathBuf>> = Mutex::new(Vec::new());
    cached(&CACHE, file, |sources, folder, name| _ = sources.insert(folder.join(name)))
}

/// The real folders of those files. A huge database has few, so this takes far less memory.
pub(super) fn database_folders(file: &Path) -> Outcome<BTreeSet<PathBuf>> {
    static CACHE: Cache<BTreeSet<PathBuf>> = Mutex::new(Vec::new());
    let mut previous = PathBuf::new();
    cached(&CACHE, file, |folders, folder, _| {
        if folder.as_os_str() != previous.as_os_str() {
            folder.clone_into(&mut previous);
            folders.insert(folder.to_owned());
        }
    })
}

fn cached<T: Default>(cache: &Cache<T>, file: &Path, mut add: impl FnMut(&mut T, &Path, &Path)) -> Outcome<T> {
    // Held while parsing, so that parallel calls parse a new database once.
    let mut cache = lock(cache);
    let now = SystemTime::now();
    let metadata = file.metadata().map_err(|error| unreadable(file, &error))?;
    let stamp = Stamp::of(&metadata);
    if let Some((.., outcome)) = cache.iter().find(|(path, known, _)| path == file && *known == stamp) {
        return outcome.clone();
    }
    cache.retain(|(path, ..)| path != file);
    let mut collected = T::default();
    let outcome = parse(file, &mut |folder, name| add(&mut collected, folder, name)).map(|()| Arc::new(collected));
    if !is_recent(&metadata, now) {
        cache.truncate(REMEMBERED - 1);
        cache.insert(0, (file.to_owned(), stamp, outcome.clone()));
    }
    outcome
}

fn parse(file: &Path, add: &mut dyn FnMut(&Path, &Path)) -> Result<(), Problem> {
    let source = open_regular(file).map_err(|error| unreadable(file, &error))?;
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let text = decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(source);
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(64 << 10, text));
    let commands = Commands { base: file.parent().unwrap_or(file), add };
    json.deserialize_seq(commands).and_then(|()| json.end()).map_err(|error| {
        let message = format!("The compilation database {} is broken: {error}.", file.display());
        Problem::error("BROKEN_COMPILATION_DATABASE", message, "Generate it again with your build system.")
    })
}

fn unreadable(file: &Path, error: &io::Error) -> Problem {
    let reason = if error.kind() == io::ErrorKind::NotFound { "it does not exist".into() } else { error.to_string() };
    Problem::warning(
        "MISSING_COMPILATION_DATABASE",
        format!("Cannot read the compilation database {}: {reason}.", file.display()),
        "Have the build generate it, or correct `compile_commands_dir`.",
    )
}

#[derive(Deserialize)]
#[serde(expecting = "a compile command, with `directory` and `file`")]
struct Command {
    directory: Option<PathBuf>,
    file: Option<PathBuf>,
}

struct Commands<'a> {
    base: &'a Path,
    /// Takes each source's real folder and its name.
    add: &'a mut dyn FnMut(&Path, &Path),
}

impl<'de> Visitor<'de> for Commands<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of compile commands")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut commands: A) -> Result<(), A::Error> {
        let mut real_folders = HashMap::new();
        while let Some(Command { directory, file }) = commands.next_element()? {
            let Some(file) = file else { continue };
            let path = self.base.join(directory.unwrap_or_default()).join(file);
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
                let real = real_folders.entry(folder.as_os_str().to_owned()).or_insert_with(|| real_path(folder));
                (self.add)(real, Path::new(name));
            }
        }
        Ok(())
    }
}
