//! Has jdtls import a Gradle build with the Gradle and the Java that the user builds it with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::preset::fill_in;
use crate::text::uri::real_path;

/// It must see the user's environment, before the server's own Java is put there.
pub(super) fn add_build_tools(env: &mut BTreeMap<String, String>, options: &mut Value, root: &Path) {
    // The server's Java may be too new for the project's Gradle.
    let java = env.get("JAVA_HOME").map(PathBuf::from).or_else(|| home_of("javac", env, root));
    if let Some(home) = java.filter(|home| home.join("release").is_file()) {
        let gradle = json!({"java": {"home": home.to_string_lossy()}});
        fill_in(options, &json!({"settings": {"java": {"import": {"gradle": gradle}}}}));
    }
    // Without this or a wrapper, jdtls downloads a Gradle of its own choice.
    if let Some(home) = home_of("gradle", env, root).filter(|home| home.join("lib/plugins").is_dir()) {
        env.entry("GRADLE_HOME".to_owned()).or_insert_with(|| home.to_string_lossy().into_owned());
    }
}

/// The folder whose `bin` holds a program of `PATH`.
fn home_of(program: &str, env: &BTreeMap<String, String>, root: &Path) -> Option<PathBuf> {
    let found = which::which_in(program, env.get("PATH"), root).ok()?;
    real_path(&found).ancestors().nth(2).map(Path::to_owned)
}
