//! The settings files that both TypeScript servers read. With a broken one, they go on with other settings.

use std::path::{Path, PathBuf};

use super::Session;
use crate::backend::Doubt;
use crate::config::{parse_jsonc, within_checkout};
use crate::lang::Source;
use crate::wire::each;

const NAMES: [&str; 2] = ["tsconfig.json", "jsconfig.json"];
const MAX_FILES: usize = 64;

pub const WHY_UNCHECKED: &str = "only its syntax is checked: JavaScript needs `checkJs` or `// @ts-check`, and \
    `@ts-nocheck`, `noCheck` and `skipLibCheck` turn checking off";

#[derive(Default)]
pub struct Settings {
    /// Those that apply to a file, and the places where another would take over.
    pub files: Vec<PathBuf>,
    problem: Option<String>,
}

impl Settings {
    pub fn of(source: &Source) -> Self {
        let mut settings = Self::default();
        for file in within_checkout(&source.path).skip(1).flat_map(|folder| NAMES.map(|name| folder.join(name))) {
            if file.is_file() {
                settings.read(file, true);
                break;
            }
            settings.files.push(file);
        }
        settings
    }

    /// A file's project may also be one that the nearest settings refer to.
    fn read(&mut self, file: PathBuf, with_references: bool) {
        if self.files.contains(&file) || self.files.len() > MAX_FILES {
            return;
        }
        self.files.push(file.clone());
        let value = match parse_jsonc(&file) {
            Ok(value) => value,
            Err(problem) => {
                self.problem.get_or_insert(problem.message);
                return;
            }
        };
        let folder = file.parent().unwrap_or(&file);
        for base in each(&value["extends"]).iter().filter_map(|base| base.as_str()) {
            let places = places_of(base, folder);
            match places.iter().find(|place| place.is_file()) {
                Some(found) => self.read(found.clone(), false),
                // A package can map the name to any of its files.
                None if !base.starts_with('.') && is_installed(base, folder) => {}
                None => {
                    self.problem.get_or_insert(format!("{} extends {base}, which is missing", file.display()));
                    self.files.extend(places.into_iter().take(2));
                }
            }
        }
        for path in each(&value["references"]).iter().filter_map(|it| it["path"].as_str()).filter(|_| with_references) {
            let mut places = [folder.join(path), folder.join(path).join(NAMES[0])].into_iter();
            places.find(|place| place.is_file()).into_iter().for_each(|found| self.read(found, false));
        }
    }

    /// Whether a file is checked in whichever project it is.
    pub fn always_check(source: &Source) -> bool {
        let name = source.path.file_name().unwrap_or_default().to_string_lossy();
        [".ts", ".tsx", ".mts", ".cts"].iter().any(|ending| name.ends_with(ending))
            && !name.contains(".d.")
            && !source.text.to_lowercase().contains("@ts-nocheck")
            && !Self::of(source).files.iter().any(|file| Source::read(file).text.contains("noCheck"))
    }

    pub fn raise_doubt(self, session: &Session<'_>) {
        if let Some(why) = self.problem {
            session.doubt(Doubt::NotLoaded { server: session.server.name().to_owned(), why });
        }
    }
}

fn places_of(base: &str, folder: &Path) -> Vec<PathBuf> {
    let bases: Vec<PathBuf> = match base.starts_with('.') || Path::new(base).is_absolute() {
        true => vec![folder.join(base)],
        false => folder.ancestors().map(|above| above.join("node_modules").join(base)).collect(),
    };
    bases.into_iter().flat_map(|it| [it.clone(), it.with_added_extension("json"), it.join(NAMES[0])]).collect()
}

fn is_installed(name: &str, folder: &Path) -> bool {
    let package: PathBuf = Path::new(name).iter().take(1 + usize::from(name.starts_with('@'))).collect();
    let mut manifests = folder.ancestors().map(|above| above.join("node_modules").join(&package).join("package.json"));
    manifests.any(|file| parse_jsonc(&file).is_ok_and(|it| !it["exports"].is_null() || !it["tsconfig"].is_null()))
}
