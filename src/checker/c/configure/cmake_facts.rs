//! What CMake tells of a run: in the replies of its file API, and in its trace.
//!
//! Only the trace shows a file that a script reads by itself, such as a header with the version.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::cmake_tests;
use super::system::{Facts, Site, matters_to_linker};
use crate::checker::c::is_c;

pub const TRACE: &str = "sextant-trace.log";
const API: &str = ".cmake/api/v1";
/// The commands that may read any file among their arguments.
const READERS: [&str; 4] = ["file", "execute_process", "try_compile", "try_run"];
/// The forms of `file` that take a path only as a name.
const NAMING_FORMS: [&str; 6] =
    ["GLOB", "GLOB_RECURSE", "RELATIVE_PATH", "REAL_PATH", "TO_CMAKE_PATH", "TO_NATIVE_PATH"];

#[derive(Deserialize)]
struct Call {
    cmd: String,
    args: Vec<String>,
    file: PathBuf,
}

/// Asks for the replies, before a run.
pub fn ask(build: &Path) -> std::io::Result<()> {
    let queries = build.join(API).join("query");
    std::fs::create_dir_all(&queries)?;
    ["codemodel-v2", "cmakeFiles-v1"].iter().try_for_each(|name| std::fs::write(queries.join(name), ""))
}

pub fn read(site: &Site) -> Option<Facts> {
    let (mut facts, listed) = (Facts::default(), replies(site, "cmakeFiles-")?.pop()?);
    let inputs = each(&listed["inputs"]).filter(|input| input["isCMake"] != true);
    facts.inputs.extend(inputs.filter_map(|input| site.input(Path::new(input["path"].as_str()?))));
    let targets = replies(site, "target-")?;
    facts.links = links(site, &targets);
    facts.tests = cmake_tests::of(site, &targets);
    // The names of C files are followed anyway, and any other that is listed must exist too.
    let sources = targets.iter().flat_map(|target| each(&target["sources"]));
    let sources = sources.filter_map(|source| source["path"].as_str().map(Path::new).filter(|path| !is_c(path)));
    facts.inputs.extend(sources.filter_map(|path| site.input(path)));
    let mut folder = site.source.clone();
    for call in calls(site)? {
        if call.file.ends_with("CMakeLists.txt") {
            folder = call.file.with_file_name("");
        }
        facts.inputs.extend(call.inputs(&folder, site));
        let test = cmake_tests::added_by(&call.cmd, &call.args, (&folder, site), &facts.tests);
        facts.tests.tests.extend(test);
        facts.steps.extend(call.is_a_step().then(|| site.plain(&call.args.join(" "))));
    }
    Some(facts)
}

/// The names of what the scripts would have downloaded.
pub fn downloads(site: &Site) -> BTreeSet<String> {
    let name = |call: Call| match (&*call.cmd, &call.args[..]) {
        ("fetchcontent_declare", [name, ..]) => Some(name.clone()),
        ("file", [form, address, ..]) if form == "DOWNLOAD" => address.rsplit('/').next().map(str::to_owned),
        _ => None,
    };
    calls(site).into_iter().flatten().filter_map(name).collect()
}

fn calls(site: &Site) -> Option<impl Iterator<Item = Call>> {
    let lines = std::io::BufReader::new(std::fs::File::open(site.build.join(TRACE)).ok()?).split(b'\n');
    let calls = lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice::<Call>(&line).ok());
    Some(calls.map(|call| Call { cmd: call.cmd.to_lowercase(), ..call }))
}

impl Call {
    /// `folder` is that of the last `CMakeLists.txt`, where relative paths begin.
    fn inputs(&self, folder: &Path, site: &Site) -> Vec<PathBuf> {
        let files = &site.job.files;
        if ["if", "elseif"].contains(&&*self.cmd) {
            let asked = self.args.windows(2).filter(|pair| pair[0] == "EXISTS").map(|pair| folder.join(&pair[1]));
            let asked = asked.filter(|path| !path.is_dir()).filter_map(|path| site.input(&path));
            return asked.filter(|path| path.starts_with(&site.origin.top)).collect();
        }
        if !READERS.contains(&&*self.cmd) || self.args.first().is_some_and(|form| NAMING_FORMS.contains(&&**form)) {
            return Vec::new();
        }
        let copies = self.args.first().is_some_and(|form| form == "COPY" || form == "INSTALL");
        let words = self.args.iter().take_while(|word| *word != "DESTINATION").flat_map(|word| word.split(';'));
        let named = words.filter(|word| !word.is_empty()).map(|word| folder.join(word)).filter(|path| path.exists());
        let read = |path: PathBuf| match copies {
            true => files.below(&path).cloned().collect(),
            false => Vec::from_iter(files.has(&path).then_some(path)),
        };
        named.filter_map(|path| site.input(&path)).flat_map(read).collect()
    }

    fn is_a_step(&self) -> bool {
        self.cmd == "add_custom_command"
            || (self.cmd == "add_custom_target" && self.args.get(1).is_some_and(|word| word == "ALL"))
    }
}

/// A library of the project goes by its target, since its file's name follows the version.
fn links(site: &Site, targets: &[Value]) -> BTreeMap<String, Vec<String>> {
    let named = targets.iter().filter_map(|target| Some((target["nameOnDisk"].as_str()?, target)));
    let own: BTreeMap<&str, &Value> = named.collect();
    let target_of = |word: &str| {
        let file = word.rsplit('/').next().filter(|_| !word.starts_with(['-', '/']))?;
        let unversioned = |name: &str| name.split('.').next().map(str::to_owned);
        let (_, target) = own.iter().find(|(name, _)| **name == file || unversioned(name) == unversioned(file))?;
        Some(format!("{} {}", target["type"], target["name"]))
    };
    let line = |target: &Value| {
        let fragments = each(&target["link"]["commandFragments"]).filter_map(|it| it["fragment"].as_str());
        let words = fragments.flat_map(str::split_whitespace).filter(|word| matters_to_linker(word));
        let objects = each(&target["sources"]).filter_map(|source| source["path"].as_str()?.split_once(".dir/"));
        let objects = objects.filter(|(_, file)| file.ends_with(".o") || file.ends_with(".obj"));
        let mut line = vec![target["type"].to_string()];
        line.extend(words.map(|word| target_of(word).unwrap_or_else(|| site.plain(word))));
        line.extend(objects.map(|(library, _)| site.plain(library)).collect::<BTreeSet<_>>());
        line
    };
    // An archive is not linked, but the objects of other targets that it takes in reach those that are.
    let linked = targets.iter().map(|target| (target, line(target)));
    let linked = linked.filter(|(target, line)| target["link"].is_object() || line.len() > 1);
    linked.filter_map(|(target, line)| Some((target["name"].as_str()?.to_owned(), line))).collect()
}

fn replies(site: &Site, kind: &str) -> Option<Vec<Value>> {
    let files = std::fs::read_dir(site.build.join(API).join("reply")).ok()?.flatten();
    let mut files: Vec<_> = files.filter(|file| file.file_name().to_string_lossy().starts_with(kind)).collect();
    files.sort_by_key(std::fs::DirEntry::file_name);
    files.iter().map(|file| serde_json::from_slice(&std::fs::read(file.path()).ok()?).ok()).collect()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
