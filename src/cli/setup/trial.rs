//! `doctor`'s look at each language: is its server there, does it answer, and has it the database that it needs?

use futures_util::future::join_all;
use serde_json::Value;

use super::edit::is_sextant;
use super::languages::Language;
use super::report::Report;
use super::shown;
use crate::config::folders::UNREPORTED_SETTINGS;
use crate::config::{Caller, Preset, Problem, Settings};
use crate::host::Link;
use crate::query::{Answer, Asker, Operation, Question, Status};
use crate::search::{Scope, database_sources};
use crate::text::count;

/// Returns whether any server was asked.
pub async fn servers(report: &mut Report, settings: &Settings, scope: &Scope, languages: &[Language]) -> bool {
    check_preset_names(report, settings);
    if languages.is_empty() {
        report.row("Servers", "none needed: no source file here has a preset");
        return false;
    }
    let link = Link::new();
    let answers = join_all(languages.iter().map(|language| {
        let question = Question {
            file_path: Some(language.sample.to_string_lossy().into_owned()),
            ..Question::of(Operation::DocumentSymbol)
        };
        link.query(Asker::new(settings, scope), question, |_| {})
    }));
    let answers = answers.await;
    link.close().await;
    languages.iter().for_each(|language| check_database(report, settings, language));
    check_project_files(report, settings);
    for (language, answer) in languages.iter().zip(answers) {
        describe(report, settings, language, &answer);
        check_opencode_command(report, settings, language);
    }
    true
}

fn describe(report: &mut Report, settings: &Settings, language: &Language, answer: &Answer) {
    let Preset { name, command, .. } = &language.preset;
    let program = match language.launch(settings).program {
        Ok(program) => program,
        Err(why) => {
            report.row("Servers", format!("{name}: not found"));
            let (what, mend) = why.split_once(". ").unwrap_or((&why, "Correct its command."));
            let message = format!("{}.", what.replacen("the ", "The ", 1));
            return report.problem(Problem::error("SERVER_UNAVAILABLE", message, mend));
        }
    };
    if let Some(outdated) = language.preset.outdated(&program, &language.sample) {
        let message = format!("{name} may report errors in valid code: {outdated}.");
        report.problem(Problem::error("SERVER_OUTDATED", message, "Run `sextant install`."));
    }
    let outcome = match answer.status {
        Status::Complete => format!("{}, complete", count(answer.total, "symbol")),
        Status::Partial => format!("{}, partial", count(answer.total, "symbol")),
        Status::Failed => "failed".to_owned(),
    };
    let [program, sample] = [&program, &language.sample].map(|path| shown(path, &settings.opened));
    report.row("Servers", format!("{name} ({program}): documentSymbol {sample}: {outcome}"));
    for note in answer.notes.iter().filter(|_| answer.status != Status::Complete) {
        let code = note.code.to_string();
        if (code.ends_with("_DATABASE") || note.message.contains("config.json")) && report.has(&code) {
            continue;
        }
        // The server works, and the row says that it passes over this one file.
        if note.code == crate::note::Code::FileNotChecked {
            continue;
        }
        // A note may send its reader here.
        let by_hand = format!(
            "Run `{}` yourself to see why it fails, then reinstall it or correct its command.",
            command.join(" ")
        );
        let mend = if note.suggestion.contains("sextant doctor") { &by_hand } else { &note.suggestion };
        report.problem(Problem::error(&code, format!("{name}: {}", note.message), mend));
    }
}

/// A project's settings may name any program, so only OpenCode starts it; but it can be looked for.
fn check_opencode_command(report: &mut Report, settings: &Settings, language: &Language) {
    let Some(id) = &language.preset.opencode else { return };
    let server = &settings.opencode_lsp[id];
    let words: Vec<String> = serde_json::from_value(server["command"].clone()).unwrap_or_default();
    let command = match words.first() {
        Some(program) if is_sextant(program) => words.split(|word| word == "--").nth(1).unwrap_or_default(),
        _ => &words,
    };
    let Some(program) = command.first().filter(|program| **program != language.preset.command[0]) else { return };
    let caller = Caller::new(settings);
    let base = settings.config_directory.as_ref().unwrap_or(&settings.opened);
    if server["disabled"] != true && caller.launch(caller.preset_for(command), base, base, Value::Null).program.is_err()
    {
        let message = format!("`{program}`, which lsp.{id} names in opencode.json, was not found.");
        report.problem(Problem::error(
            "SERVER_UNAVAILABLE",
            message,
            format!("Install {program}, or correct that command."),
        ));
    }
}

fn check_database(report: &mut Report, settings: &Settings, language: &Language) {
    let Some(wanted) = &language.preset.database else { return };
    let (launch, origin) =
        (language.launch(settings), Caller::new(settings).origin(&language.preset, &language.sample));
    let named = launch.database.filter(|_| launch.origin.is_none());
    if let Some(origin) = origin.as_ref().filter(|origin| named.is_none() && origin.is_private()) {
        // The trial question tells why configuring failed.
        let units = database_sources(&origin.database).map_or(0, |sources| sources.len());
        let program = origin.system.program();
        return report.row("Database", format!("Sextant's own, from {program}, lists {}", count(units, "file")));
    }
    let Some(file) = named.or(origin.map(|origin| origin.database)).or_else(|| wanted.find(&language.sample)) else {
        let places =
            language.sample.ancestors().flat_map(|above| wanted.substitutes.iter().map(|name| above.join(name)));
        if let Some(substitute) = places.into_iter().find(|file| file.is_file()) {
            return report.row("Database", format!("none; flags come from {}", shown(&substitute, &settings.opened)));
        }
        report.row("Database", format!("no {}", wanted.file));
        let message =
            format!("There is no {}, so {} sees only the files that are open.", wanted.file, language.preset.name);
        return report.problem(Problem::error("NO_COMPILATION_DATABASE", message, wanted.mend_for(&language.sample)));
    };
    let name = shown(&file, &settings.opened);
    match database_sources(&file) {
        Ok(sources) if sources.iter().any(|source| source.exists()) => {
            report.row("Database", format!("{name} lists {}", count(sources.len(), "file")));
        }
        Ok(_) => {
            report.row("Database", format!("{name} lists no file that exists"));
            let message = format!("{} lists no file that exists; it may come from another checkout.", file.display());
            report.problem(Problem::error("STALE_COMPILATION_DATABASE", message, &wanted.mend));
        }
        Err(problem) => {
            report.row("Database", format!("{name} cannot be used"));
            report.problem(problem);
        }
    }
}

fn check_project_files(report: &mut Report, settings: &Settings) {
    let files =
        super::languages::files(settings).filter(|it| UNREPORTED_SETTINGS.iter().any(|name| it.ends_with(name)));
    let files = files.filter(|file| !super::languages::is_sample(file, settings));
    for problem in files.filter_map(|file| crate::config::parse_jsonc(&file).err()).take(10) {
        report.problem(Problem::error("PROJECT_NOT_LOADED", problem.message, "Correct the file."));
    }
}

fn check_preset_names(report: &mut Report, settings: &Settings) {
    let known: Vec<_> = Caller::new(settings).all_presets().into_iter().map(|preset| preset.name).collect();
    for name in settings.presets.iter().flatten().filter(|name| !known.contains(name)) {
        let message = format!("`presets` names `{name}`, which is no preset.");
        report.problem(Problem::error("UNKNOWN_PRESET", message, format!("Use some of: {}.", known.join(", "))));
    }
}
