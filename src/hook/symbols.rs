//! What a grep for one name cannot say: that its hits are several symbols, and which uses it missed.

use std::path::Path;

use crate::check::{shown, survey};
use crate::lang::FilePosition;
use crate::locate::spellings;
use crate::mux::State;
use crate::note::Code;
use crate::os::clock::Clock;
use crate::query::{Answer, Asker, Choices, Item, Operation, Question, Route, Servers, Status, answer};
use crate::text::{Place, count, one_line};

const MAX_SYMBOLS: usize = 5;
const MAX_QUESTIONS: usize = 8;
const MAX_PLACES: usize = 8;
/// With more, the name is too common for a few lines to help.
const MAX_HITS: usize = 500;

/// `None` unless running servers show that the hits in the grep's `output` belong to several symbols.
pub async fn note(host: &dyn Servers, asker: &Asker, name: &str, output: &str) -> Option<String> {
    let (mut hits, base) = (hits_in(host, asker, name, output).await?, &asker.scope.opened);
    let mut lines = Vec::new();
    for _ in 0..MAX_QUESTIONS {
        let Some(hit) = hits.first().filter(|_| lines.len() < MAX_SYMBOLS).cloned() else { break };
        let Place { line, column } = hit.place();
        let question = Question {
            file_path: Some(hit.path().to_string_lossy().into_owned()),
            position: Some((line as usize, column as usize)),
            limit: Some(4 * MAX_HITS),
            ..Question::of(Operation::FindReferences)
        };
        let found = answer(Route::Any(host), asker, &question, &|_| {}).await;
        let is_listed = |hit: &FilePosition| {
            let is_it = |it: &Item| hit.place() == Place { line: it.line, column: it.column } && hit.path() == &it.path;
            found.results.iter().any(is_it)
        };
        let is_sound = found.status == Status::Complete || found.notes.iter().all(|note| note.code == Code::Unverified);
        if is_sound && is_listed(&hit) {
            let own: Vec<_> = hits.extract_if(.., |hit| is_listed(hit)).collect();
            lines.push(describe(name, &own, &found, base));
        } else {
            hits.rotate_left(1);
        }
    }
    let at_least = if hits.is_empty() { "" } else { "at least " };
    let head = format!("Sextant: the hits of `{name}` in code belong to {at_least}{}:", count(lines.len(), "symbol"));
    (lines.len() > 1).then(|| format!("{head}\n{}", lines.join("\n")))
}

/// The hits in code that the grep showed, in the languages whose server runs.
async fn hits_in(host: &dyn Servers, asker: &Asker, name: &str, output: &str) -> Option<Vec<FilePosition>> {
    let mut warm = host.running();
    warm.retain(|server| *server.mux().state() == State::Running);
    let choices = Choices::new(asker);
    let presets = choices.presets().filter(|it| warm.iter().any(|own| own.name() == it.name));
    let (workspace, mut hits) = (survey(host, asker, Clock::start(asker.timeout)).await.ok()?, Vec::new());
    for preset in presets {
        let Some(like) = workspace.files().find(|path| preset.is_source(path)) else { continue };
        let mut found = workspace.hits(name, preset, &like).await.ok()?.code;
        found.retain(|hit| {
            let is_served = |root: &Path| hit.path().starts_with(root) || asker.scope.is_external(hit.path());
            warm.iter().any(|server| server.name() == preset.name && is_served(&server.launch.root))
        });
        hits.extend(found);
    }
    let mut met = std::collections::BTreeSet::new();
    hits.retain(|hit| met.insert(hit.clone()));
    // A grep may show lines without their files' names, or the names alone.
    let is_named = |hit: &FilePosition| output.contains(&*hit.path().file_name().unwrap_or_default().to_string_lossy());
    let is_quoted = |hit: &FilePosition| output.contains(&hit.line_text());
    let (has_names, has_lines) = (hits.iter().any(is_named), hits.iter().any(is_quoted));
    hits.retain(|hit| (!has_names || is_named(hit)) && (!has_lines || is_quoted(hit)));
    ((has_names || has_lines) && (2..=MAX_HITS).contains(&hits.len())).then_some(hits)
}

fn describe(name: &str, hits: &[FilePosition], found: &Answer, base: &Path) -> String {
    let list = |mut places: Vec<String>| {
        places.dedup();
        let more = places.len().saturating_sub(MAX_PLACES);
        places.truncate(MAX_PLACES);
        if more > 0 { format!("{} and {more} more", places.join(", ")) } else { places.join(", ") }
    };
    let place = |item: &Item| format!("{}:{}", shown(Path::new(&item.path), base), item.line);
    let label = match found.results.iter().find(|item| item.role.is_some()) {
        Some(item) => {
            let owner = item.container.as_ref().map(|it| format!(" in `{}`", one_line(it, 60)));
            format!("declared{} at {}", owner.unwrap_or_default(), place(item))
        }
        None => "declared elsewhere".to_owned(),
    };
    let own = list(hits.iter().map(|hit| format!("{}:{}", shown(hit.path(), base), hit.place().line)).collect());
    let missed: Vec<_> = found.results.iter().filter(|it| spellings(&it.text, name).is_empty()).map(place).collect();
    match missed.is_empty() {
        true => format!("  {label}: {own}"),
        false => format!("  {label}: {own}; used under another name, which grep missed, at {}", list(missed)),
    }
}
