//! The tests that CMake's scripts add, and the targets that they run.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::system::Site;
use crate::checker::c::is_c;
use crate::lang::{BuiltTarget, BuiltTest, BuiltTests};
use crate::wire::each;

/// The commands that add the tests which a program lists. Their first argument is its target.
const DISCOVERING: [&str; 4] =
    ["gtest_discover_tests", "catch_discover_tests", "doctest_discover_tests", "boost_test_discover_tests"];

/// From the replies for the targets. It has no test yet.
pub fn of(site: &Site, targets: &[Value]) -> BuiltTests {
    let names: BTreeMap<&str, &str> =
        targets.iter().filter_map(|target| Some((target["id"].as_str()?, target["name"].as_str()?))).collect();
    let read = |target: &Value| {
        let paths = || each(&target["sources"]).iter().filter_map(|source| source["path"].as_str().map(Path::new));
        let dependencies = each(&target["dependencies"]).iter().filter_map(|other| names.get(other["id"].as_str()?));
        let own = |path: &Path| site.input(path).filter(|real| site.job.files.has(real));
        let is_known = |path: &Path| !is_c(path) || own(path).is_some();
        let built = BuiltTarget {
            sources: paths().filter_map(own).collect(),
            is_whole: paths().all(is_known),
            dependencies: dependencies.map(|name| (*name).to_owned()).collect(),
        };
        Some((target["name"].as_str()?.to_owned(), built))
    };
    let (source, build) = (site.origin.source.clone(), site.origin.build.clone());
    BuiltTests { source, build, targets: targets.iter().filter_map(read).collect(), tests: Vec::new() }
}

/// The test that a command of a script adds. `folder` is where its relative paths begin.
pub fn added_by(
    command: &str,
    arguments: &[String],
    (folder, site): (&Path, &Site),
    built: &BuiltTests,
) -> Option<BuiltTest> {
    let words: Vec<&str> = arguments.iter().flat_map(|word| word.split(';')).collect();
    let (name, line) = match &words[..] {
        [target, ..] if DISCOVERING.contains(&command) => (None, vec![*target]),
        _ if command != "add_test" => return None,
        ["NAME", name, rest @ ..] => {
            (Some(*name), rest.iter().copied().skip_while(|word| *word != "COMMAND").skip(1).collect())
        }
        [name, rest @ ..] => (Some(*name), rest.to_vec()),
        [] => return None,
    };
    let target_of = |word: &&str| {
        let name = word.rsplit([':', '/']).next().unwrap_or(word).trim_end_matches('>');
        built.targets.contains_key(name).then(|| name.to_owned())
    };
    let files = line.iter().filter_map(|word| site.input(&folder.join(word))).filter(|path| site.job.files.has(path));
    Some(BuiltTest {
        name: name.map(str::to_owned),
        program: line.first().and_then(target_of),
        targets: line.iter().skip(1).filter_map(target_of).collect(),
        files: files.collect(),
    })
}
