//! OpenCode's `{env:NAME}` and `{file:PATH}`, which it expands before its plugin sees a setting.

use std::path::Path;

use serde_json::Value;

use super::{Problem, Settings, is_secret};
use crate::text::read_source;
use crate::text::uri::real_path;

/// Expands every string of a value that `file` holds.
pub fn expand(value: &mut Value, file: &Path, settings: &Settings, problems: &mut Vec<Problem>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| expand(item, file, settings, problems)),
        Value::Object(fields) => fields.values_mut().for_each(|field| expand(field, file, settings, problems)),
        Value::String(text) => {
            let with_variables = replace(text, "{env:", |name| std::env::var(name).unwrap_or_default());
            *text = replace(&with_variables, "{file:", |name| {
                let in_home =
                    name.strip_prefix("~/").zip(settings.home.folder.as_ref()).map(|(rest, home)| home.join(rest));
                let path = in_home.unwrap_or_else(|| file.with_file_name("").join(name));
                if settings.hides_secrets && is_secret(&real_path(&path)) {
                    return format!("{{file:{name}}}");
                }
                read_source(&path).map(|text| text.trim().to_owned()).unwrap_or_else(|error| {
                    let message =
                        format!("{} names {}, which cannot be read: {error}.", file.display(), path.display());
                    problems.push(Problem::error("SETTINGS_UNREADABLE", message, "Create it, or correct the path."));
                    format!("{{file:{name}}}")
                })
            });
        }
        _ => {}
    }
}

fn replace(mut rest: &str, opening: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let mut done = String::new();
    while let Some((before, (name, after))) = rest.split_once(opening).and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        done.extend([before, &value_of(name)]);
        rest = after;
    }
    done + rest
}
