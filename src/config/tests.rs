use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::*;
use crate::text::uri::real_path;

const DECLARED: &str = r#"{"plugin": ["other", ["./.opencode/plugins/sextant", {"directories": ["shared"]}]]}"#;

/// A folder with `home` and `team/app`, which is the opened directory.
struct Place {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Place {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let place = Self { root: real_path(folder.path()), _folder: folder };
        std::fs::create_dir_all(place.root.join("team/app")).unwrap();
        files.iter().for_each(|(path, text)| place.write(path, text.as_bytes()));
        place
    }

    fn write(&self, path: &str, bytes: &[u8]) {
        std::fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        std::fs::write(self.root.join(path), bytes).unwrap();
    }

    fn load(&self, declaration: Option<Declaration>) -> Settings {
        let at = |path| Some(self.root.join(path));
        let home = Home {
            servers: None,
            cache: None,
            folder: at(""),
            settings: at("home/config.toml"),
            opencode: at("home/opencode"),
            state: at("home/state"),
        };
        Settings::load_at(&self.root.join("team/app"), declaration.as_ref(), home, trust::Consent::Given)
    }
}

pub fn load(files: &[(&str, &str)]) -> Settings {
    Place::with(files).load(None)
}

#[track_caller]
fn check_problem(settings: &Settings, code: &str, parts: &[&str]) {
    let [problem] = &settings.problems[..] else { panic!("expected one problem: {:#?}", settings.problems) };
    assert_eq!(problem.code, code);
    parts.iter().for_each(|part| assert!(problem.to_string().contains(part), "no {part:?} in: {problem}"));
}

fn is_team(folder: &Option<PathBuf>) -> bool {
    folder.as_deref().is_some_and(|folder| folder.ends_with("team"))
}

#[test]
fn without_files_the_defaults_hold() {
    let settings = load(&[]);
    assert_eq!((settings.config_directory, settings.presets, settings.problems), (None, None, vec![]));
    assert_eq!(settings.search.exclude_patterns, ["node_modules", ".git", "dist"]);
    assert_eq!((settings.query_timeout.as_secs(), settings.idle.as_secs()), (60, 600));
    assert!(settings.origins.contains(&("search.maxResults".into(), "50".into(), None)));
}

#[test]
fn a_shell_finds_the_nearest_file_that_declares_the_plugin() {
    let declared = r#"{"lsp": true, "plugin": [["./.opencode/plugins/sextant/", {"maxResults": 7}]]}"#;
    let settings = load(&[("team/app/opencode.json", "{}"), ("team/opencode.jsonc", declared), (".git", "gitdir: x")]);
    assert!(is_team(&settings.config_directory));
    assert_eq!((settings.search.max_results, &settings.opencode_lsp), (7, &json!(true)));
    assert_eq!(settings.worktree.as_deref(), settings.opened.ancestors().nth(2));
    let file = settings.config_directory.map(|folder| folder.join("opencode.jsonc"));
    assert!(settings.origins.contains(&("search.maxResults".into(), "7".into(), file)));
}

#[test]
fn every_form_of_declaration_is_found() {
    for (file, text) in [
        ("team/opencode.json", r#"{"plugin": ["file:///x/sextant"]}"#),
        ("team/opencode.json", r#"{"plugins": [{"package": "./sextant", "options": {}}]}"#),
        ("team/.opencode/opencode.json", r#"{"plugin": ["./plugins/sextant/index.ts"]}"#),
    ] {
        assert!(is_team(&load(&[(file, text)]).config_directory), "{text}");
    }
}

#[test]
fn the_plugins_options_win_over_the_file() {
    let place = Place::with(&[("team/opencode.json", DECLARED)]);
    for file in [None, Some(place.root.join("team/opencode.json"))] {
        let settings = place.load(Some(Declaration { file, options: json!({"directories": ["given"]}) }));
        assert!(is_team(&settings.config_directory));
        assert_eq!(settings.search.directories, ["given"]);
    }
}

#[test]
fn a_global_declaration_has_no_config_directory() {
    for file in ["home/opencode/opencode.json", ".opencode/opencode.json"] {
        let place = Place::with(&[(file, DECLARED)]);
        assert_eq!(place.load(None).search.directories, ["shared"]);
        let options = json!({"strict_path_restrictions": true});
        let settings = place.load(Some(Declaration { file: Some(place.root.join(file)), options }));
        assert_eq!(settings.config_directory, None);
        check_problem(&settings, "NO_CONFIG_DIRECTORY", &["strict_path_restrictions is off", "sextant init"]);
    }
}

#[test]
fn sextant_toml_serves_unless_the_plugin_has_options() {
    let toml = ("team/app/sextant.toml", "[search]\ndirectories = ['toml']");
    let bare = load(&[toml, ("team/opencode.json", r#"{"plugin": [["./sextant", {}]]}"#)]);
    assert_eq!((bare.search.directories, bare.config_directory), (vec!["toml".to_owned()], Some(bare.opened)));
    assert_eq!(load(&[toml, ("team/opencode.json", DECLARED)]).search.directories, ["shared"]);
}

#[test]
fn the_project_overrides_the_user() {
    let user = "presets = ['gopls']\n[query]\ntimeout = 5\n[daemon]\nidle_timeout = 0.25\n[index]\nenabled = false";
    let settings = load(&[("home/config.toml", user), ("team/sextant.toml", "query.timeout = 9")]);
    assert_eq!((settings.query_timeout, settings.idle), (Duration::from_secs(9), Duration::from_millis(250)));
    assert_eq!((settings.presets, settings.index.enabled), (Some(vec!["gopls".to_owned()]), false));
}

#[test]
fn a_project_cannot_name_a_program() {
    let settings = load(&[("team/sextant.toml", "presets = []\n[servers.x]\ncommand = ['x']")]);
    assert!(settings.servers.is_empty());
    check_problem(&settings, "SETTING_REFUSED", &["sextant.toml:2", "config.toml"]);
}

#[test]
fn the_values_of_a_servers_environment_are_not_shown() {
    let settings = load(&[("home/config.toml", "[servers.x]\nenv = { TOKEN = 'hush' }")]);
    assert_eq!(settings.servers["x"].env["TOKEN"], "hush");
    assert!(!format!("{:?}", settings.origins).contains("hush"));
}

#[test]
fn an_unknown_key_names_the_nearest_known_one() {
    let settings = load(&[("team/opencode.json", "{\"plugin\": [[\"./sextant\", {\n\"max_results\": 3}]]}")]);
    check_problem(&settings, "UNKNOWN_SETTING", &["opencode.json:2", "`max_results`", "`maxResults`"]);
    assert!(!settings.problems[0].is_error);
    check_problem(
        &load(&[("home/config.toml", "[servers.x]\n\ncomand = []")]),
        "UNKNOWN_SETTING",
        &[":3", "`command`"],
    );
}

#[test]
fn a_wrong_type_names_its_line_and_costs_only_itself() {
    let text = "{\"plugin\": [[\"./sextant\", {\r\n\"maxResults\": 3,\r\n\"directories\": \"shared\"}]]}";
    let settings = load(&[("team/opencode.json", text)]);
    check_problem(&settings, "WRONG_TYPE", &["opencode.json:3", "a list of strings"]);
    assert!(settings.problems[0].is_error && settings.search.max_results == 3);
    for text in ["\nquery.timeout = -1", "\nquery.timeout = '1'", "\nquery = 3", "[servers.x]\ncommand = []"] {
        check_problem(&load(&[("home/config.toml", text)]), "WRONG_TYPE", &["config.toml:2"]);
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let json = "// ours\r\n{\"plugin\": [[\"./sextant\", {\"root\": \"папка\", /* x */},],],}\r\n";
    for (file, text) in [("team/opencode.json", json), ("team/sextant.toml", "[search]\r\nroot = 'папка' # x\r\n")]
    {
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            let place = Place::with(&[]);
            place.write(file, bytes);
            let settings = place.load(None);
            assert_eq!((settings.search.root.as_deref(), settings.problems), (Some("папка"), vec![]));
        }
    }
}

#[test]
fn a_broken_file_is_named_with_its_line() {
    check_problem(&load(&[("team/opencode.json", "{\"plugin\":\n[\"sextant\" 1]}")]), "SETTINGS_BROKEN", &[".json:2"]);
    check_problem(&load(&[("team/sextant.toml", "\n\n[search")]), "SETTINGS_BROKEN", &["sextant.toml:3"]);
    check_problem(&load(&[("team/sextant.toml/x", "")]), "SETTINGS_UNREADABLE", &["it is a folder"]);
    assert_eq!(load(&[("team/opencode.json", "{ not ours")]).problems, []);
    assert_eq!(parse_jsonc(Path::new("no such file")).unwrap_err().code, "SETTINGS_UNREADABLE");
}

#[test]
fn deep_nesting_is_refused() {
    for depth in [70, 100_000] {
        let nested = "[".repeat(depth) + &"]".repeat(depth);
        let json = format!(r#"{{"sextant": {nested}}}"#);
        check_problem(&load(&[("team/opencode.json", &json)]), "SETTINGS_BROKEN", &["nesting"]);
        for toml in [format!("a = {nested}"), format!("{}a = 1", "a.".repeat(depth))] {
            check_problem(&load(&[("team/sextant.toml", &toml)]), "SETTINGS_BROKEN", &[]);
        }
    }
}

#[test]
fn one_machine_adds_its_own_directories() {
    let with = |text| load(&[("team/opencode.json", DECLARED), ("team/.ext-search.json", text)]);
    assert_eq!(with(r#"{"user_dirs": ["~/mine"]}"#).user_directories, ["~/mine"]);
    let broken = with("{\"user_dirs\": [");
    check_problem(&broken, "SETTINGS_BROKEN", &[".ext-search.json"]);
    assert_eq!(broken.search.directories, ["shared"]);
    check_problem(&with("[]"), "WRONG_TYPE", &[".ext-search.json"]);
}

#[test]
fn a_whole_number_may_be_written_with_a_point() {
    let with = |number| load(&[("team/sextant.toml", &format!("[search]\nmaxResults = {number}"))]);
    assert_eq!(with("20.0").search.max_results, 20);
    check_problem(&with("20.5"), "WRONG_TYPE", &["sextant.toml:2", "a whole number"]);
}
