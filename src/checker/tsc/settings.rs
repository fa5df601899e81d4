//! Which `tsconfig.json` files are builds, and the little that Sextant must know of each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::checker::Files;
use crate::checker::files::has_name;
use crate::config::{nearest, parse_jsonc};
use crate::text::uri::real_path;
use crate::wire::each;

/// A longer chain of settings that extend each other is a loop.
const MAX_FILES: usize = 32;
const OUTPUT_KEYS: [&str; 4] = ["outDir", "declarationDir", "tsBuildInfoFile", "outFile"];

#[derive(Default)]
pub struct Settings {
    /// The file itself, and those that it extends or would.
    pub files: Vec<PathBuf>,
    pub references: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    options: Map<String, Value>,
}

/// Those that `tsc` takes by itself, and those that a script in a `package.json` or a name for tests gives it.
pub fn entry_points(files: &Files) -> BTreeSet<PathBuf> {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:tsc|tsgo)\b[^&|;"]*?([\w./-]+\.json)"#).expect("it is valid"));
    let names = ["tsconfig.json", "jsconfig.json", "tsconfig.test.json", "tsconfig.spec.json"];
    let mut found: BTreeSet<PathBuf> = files.all().iter().filter(|path| has_name(path, &names)).cloned().collect();
    for manifest in files.named("package.json") {
        let text = &files.source(manifest).text;
        let named = NAMED.captures_iter(text).map(|found| real_path(&manifest.with_file_name(&found[1])));
        found.extend(named.filter(|path| files.has(path)));
    }
    found
}

impl Settings {
    pub fn read(config: &Path) -> Self {
        let mut settings = Self::default();
        let own = settings.extend(config, config);
        let named = each(&own["references"]).iter().filter_map(|reference| reference["path"].as_str());
        let file_of = |path: PathBuf| if path.is_dir() { path.join("tsconfig.json") } else { path };
        settings.references = named.map(|path| file_of(real_path(&config.with_file_name(path)))).collect();
        settings
    }

    pub fn is_on(&self, option: &str) -> bool {
        self.options.get(option).is_some_and(|value| *value == true)
    }

    /// Takes in a file after its bases, and returns its own content.
    fn extend(&mut self, file: &Path, config: &Path) -> Value {
        if self.files.iter().any(|known| known == file) || self.files.len() >= MAX_FILES {
            return Value::Null;
        }
        self.files.push(file.to_owned());
        let (value, folder) = (parse_jsonc(file).unwrap_or_default(), file.parent().unwrap_or(file));
        for base in each(&value["extends"]).iter().filter_map(Value::as_str) {
            self.extend(&base_of(base, folder), config);
        }
        for (key, option) in value["compilerOptions"].as_object().into_iter().flatten() {
            if let Some(path) = option.as_str().filter(|_| OUTPUT_KEYS.contains(&&**key)) {
                let own_folder = config.parent().unwrap_or(config).to_string_lossy();
                self.outputs.push(real_path(&folder.join(path.replace("${configDir}", &own_folder))));
            }
            self.options.insert(key.clone(), option.clone());
        }
        value
    }
}

fn base_of(name: &str, folder: &Path) -> PathBuf {
    let forms = [name.to_owned(), format!("{name}.json"), format!("{name}/tsconfig.json")];
    let find = |form: &String| match name.starts_with('.') || Path::new(name).is_absolute() {
        true => Some(folder.join(form)),
        false => nearest(&format!("node_modules/{form}"), folder),
    };
    real_path(&forms.iter().filter_map(find).find(|path| path.is_file()).unwrap_or_else(|| folder.join(name)))
}
