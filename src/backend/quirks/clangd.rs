//! clangd parses each file alone, under the flags of a compilation database, and guesses where it cannot resolve.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde::Deserialize;

use super::clangd_database::{database_for, listed_with, settings_files};
use super::{Quirks, Session, clangd_index};
use crate::backend::diagnostics::Published;
use crate::backend::lsp::{Located, Many};
use crate::backend::{Doubt, Feature, Listing, Report};
use crate::config::{Launch, named_database, within_checkout};
use crate::lang::{FilePosition, Source, SymbolIdentity, by_file};
use crate::mux::{Checked, Text, View};
use crate::note::Reply;
use crate::project::needle;
use crate::search::database_sources;
use crate::syntax::Kind;
use crate::text::{LineEnds, read_source};

/// Unlike `textDocument/definition`, it never guesses from the spelling.
const SYMBOL_INFO: &str = "textDocument/symbolInfo";

/// How many other choices among one file's `#if` branches are parsed.
const MAX_DRAFTS: usize = 4;

/// It gives up on a file after twenty errors.
const MAX_PROBES: usize = 12;

pub struct Clangd;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SymbolInfo {
    name: Option<String>,
    container_name: Option<String>,
    usr: Option<String>,
    declaration_range: Option<Located>,
    definition_range: Option<Located>,
}

#[async_trait]
impl Quirks for Clangd {
    fn inputs(&self, launch: &Launch, source: &Source) -> Vec<PathBuf> {
        let (Some(kind), Some(folder)) = (&launch.preset.database, source.path.parent()) else { return Vec::new() };
        let mut places: Vec<PathBuf> =
            launch.database.clone().map_or_else(|| kind.places(folder).collect(), |it| vec![it]);
        places.truncate(places.iter().position(|place| place.is_file()).map_or(usize::MAX, |found| found + 1));
        places.extend(settings_files(&source.path).filter_map(|file| named_database(&file, &kind.file)));
        places
    }

    /// No flag moves its index, so that folder is made to ignore itself.
    fn prepare_storage(&self, launch: &Launch, source: &Source) {
        let Some(folder) = index_home(launch, &source.path).map(|home| home.join(".cache/clangd")) else { return };
        let keeps_no_index = launch.command.iter().any(|word| word.ends_with("-background-index=false"));
        if !keeps_no_index && !folder.join(".gitignore").exists() {
            _ = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join(".gitignore"), "*\n"));
        }
    }

    /// It then keeps no index, and reads the open texts of headers.
    fn make_private(&self, command: &mut Vec<String>) {
        command.retain(|word| !word.contains("-background-index") && !word.contains("-use-dirty-headers"));
        command.extend(["--background-index=false", "--use-dirty-headers"].map(String::from));
    }

    fn line_ends_of_requests(&self) -> Option<LineEnds> {
        Some(LineEnds::LineFeed)
    }

    async fn check_project(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<()> {
        let (Some(kind), path) = (&session.server.launch.preset.database, &source.path) else { return Ok(()) };
        if let Some(why) = session.unconfigured.clone() {
            session.doubt(match database_for(session, path).is_some_and(|older| older.is_file()) {
                true => Doubt::NotLoaded { server: session.server.name().to_owned(), why },
                false => Doubt::NoDatabase { file: kind.file.clone(), source: path.clone(), mend: why },
            });
            return Ok(());
        }
        let Some(file) = database_for(session, path) else {
            // A library's header is read as part of the project that uses it.
            let has_flags = |path: &Path| {
                within_checkout(path).any(|it| kind.substitutes.iter().any(|name| it.join(name).is_file()))
            };
            let root = session.server.launch.root.join(&kind.file);
            let is_library =
                !session.workspace.has(path) && (has_flags(&root) || database_for(session, &root).is_some());
            if !has_flags(path) && !is_library {
                session.doubt(Doubt::NoDatabase {
                    file: kind.file.clone(),
                    source: path.clone(),
                    mend: kind.mend_for(path),
                });
            }
            return Ok(());
        };
        match session.clock.blocking("reading the compilation database", move |_| database_sources(&file)).await? {
            Err(problem) => session.doubt(Doubt::BrokenDatabase(problem)),
            Ok(listed) if listed.is_empty() => session.doubt(Doubt::NotLoaded {
                server: session.server.name().to_owned(),
                why: format!("{} lists no file", kind.file),
            }),
            Ok(listed) if kind.is_unit(path) && !listed.contains(path) => {
                let is_private = session.server.launch.origin.as_ref().is_some_and(|origin| origin.is_private());
                let again = if is_private { String::new() } else { format!(" and generate {} again", kind.file) };
                let mend = format!("Unless another unit includes it, add it to the build{again}");
                session.note_inferred(path, &mend);
            }
            Ok(_) => {}
        }
        Ok(())
    }

    async fn is_built(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<bool> {
        let is_unit = session.server.launch.preset.database.as_ref().is_some_and(|kind| kind.is_unit(&source.path));
        Ok(!is_unit || listed_with(session, &source.path).await?.is_none_or(|listed| listed.contains(&source.path)))
    }

    async fn identities(&self, session: &Session<'_>, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        let in_file = async |positions: &[FilePosition]| {
            let source = &positions[0].source;
            if !session.server.launch.preset.covers(&source.path) && session.workspace.has(&source.path) {
                return Ok(vec![SymbolIdentity::default(); positions.len()]);
            }
            let _pin = session.open(source).await?;
            let (gap, mut found) = (missing_header(session, source), Vec::new());
            for batch in positions.chunks(64) {
                found.extend(
                    try_join_all(batch.iter().map(|position| identity(session, session.view, position))).await?,
                );
            }
            found.iter_mut().for_each(|identity| identity.gap = gap.clone());
            if self.is_built(session, source).await? {
                identify_inactive(session, positions, &mut found).await?;
            }
            Ok(found)
        };
        let mut files = Vec::new();
        for positions in by_file(positions) {
            files.push(in_file(positions));
        }
        Ok(try_join_all(files).await?.concat())
    }

    /// Its index holds one definition for a name, whichever file it read last, so the text is searched for all.
    async fn definitions(&self, session: &Session<'_>, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        let own = session.identify(std::slice::from_ref(position)).await?.pop().unwrap_or_default();
        if let Some(body) = own.body {
            return Ok(vec![body]);
        }
        let Some(declared) = own.definitions.first() else {
            let _pin = session.open(&position.source).await?;
            return session.locations(Feature::Definition, position).await;
        };
        let is_whole = declared.declaration().is_some_and(|it| it.has_body && it.kind != Kind::Field);
        if is_whole || !session.workspace.has(declared.path()) {
            return Ok(vec![declared.clone()]);
        }
        let bodies = bodies(session, declared, &own).await?;
        if !bodies.is_empty() {
            return Ok(bodies);
        }
        // A macro may paste the name of the definition, or it may lie in a file that is not searched.
        let indexed = clangd_index::definitions(session, position).await?.into_iter();
        let mut unsought = indexed.filter(|it| it.word() != declared.word() || !session.workspace.has(it.path()));
        Ok(vec![unsought.next().unwrap_or(declared.clone())])
    }

    async fn references(&self, session: &Session<'_>, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing> {
        clangd_index::references(session, anchor, hits).await
    }

    /// It skips the bodies of all functions in the headers that a file begins with, and so instantiates no template.
    fn prelude(&self, launch: &Launch, source: &Source) -> Option<&'static str> {
        let is_unit = launch.preset.database.as_ref().is_some_and(|kind| kind.is_unit(&source.path));
        let is_a_module = source.text.lines().any(|line| line.trim() == "module;" || line.starts_with("export module"));
        (is_unit && !is_a_module && source.syntax.includes().next().is_some()).then_some("struct sextant_start;\n")
    }

    /// It compiles the includes at the top of a file by themselves, and the rest after them.
    fn is_invented(&self, published: &Published, source: &Source) -> bool {
        published.message.contains("requires a translation unit to contain")
            && source.syntax.includes().next().is_some()
    }

    async fn doubt_about_silence(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<Option<String>> {
        let (syntax, mut settings) = (&source.syntax, settings_files(&source.path));
        let may_suppress = settings.any(|file| read_source(&file).is_ok_and(|it| it.contains("Suppress")));
        if let Some(canary) = session.server.launch.preset.canary.as_ref().filter(|_| may_suppress) {
            let text = Text::new(&format!("{}\n{canary}\n", &*source.text));
            if session.errors_of(&[Source::new(source.path.clone(), Some(text))]).await?.is_empty() {
                return Ok(Some("a `.clangd` file suppresses its diagnostics".to_owned()));
            }
        }
        let is_a_port = !self.is_built(session, source).await?
            && syntax.declarations().iter().all(|it| syntax.is_conditional(it.name.start))
            && !syntax.declarations().is_empty();
        Ok(is_a_port.then(|| "the build does not list it, and all of it lies under an `#if`".to_owned()))
    }

    /// An `#error` is reported exactly where its branch is compiled.
    async fn first_left_out(
        &self,
        session: &Session<'_>,
        source: &Arc<Source>,
        offsets: &[usize],
    ) -> Reply<Option<usize>> {
        let mut branches: Vec<_> =
            offsets.iter().filter_map(|at| Some((source.syntax.branch_start(*at)?, *at))).collect();
        branches.sort();
        branches.dedup_by_key(|(start, _)| *start);
        for batch in branches.chunks(MAX_PROBES) {
            let mut text = source.text.to_string();
            batch.iter().rev().for_each(|(start, at)| text.insert_str(*start, &format!("\n#error sextant_{at}_")));
            let errors = session.errors_of(&[Source::new(source.path.clone(), Some(Text::new(&text)))]).await?;
            let is_reported =
                |at: &usize| errors.iter().any(|it| it.message.to_lowercase().contains(&format!("sextant_{at}_")));
            if let Some(at) = batch.iter().map(|(_, at)| *at).find(|at| !is_reported(at)) {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    async fn report(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<Report> {
        let mut report = session.report(source, false).await?;
        if !report.has_errors() && self.prelude(&session.server.launch, source).is_some() {
            report.diagnostics.extend(session.errors_of(std::slice::from_ref(source)).await?);
        }
        if !report.has_errors() {
            report.unchecked = self.doubt_about_silence(session, source).await?;
        }
        Ok(report)
    }
}

/// The folder of a database that was named to the server, or the one in which or in whose `build` it finds one.
fn index_home(launch: &Launch, path: &Path) -> Option<PathBuf> {
    let kind = launch.preset.database.as_ref()?;
    let named =
        launch.database.clone().or_else(|| settings_files(path).find_map(|file| named_database(&file, &kind.file)));
    match named {
        Some(file) => file.parent().filter(|_| file.is_file()).map(Path::to_owned),
        None => kind.find(path.parent()?)?.ancestors().find(|folder| path.starts_with(folder)).map(Path::to_owned),
    }
}

fn missing_header(session: &Session<'_>, source: &Source) -> Option<Arc<str>> {
    let Checked::Yes(items) = session.server.mux().checked(&source.key, &source.text) else { return None };
    let mut published = items.into_iter().filter_map(|item| Published::deserialize(item).ok());
    Some(published.find(|it| it.has_code("pp_file_not_found"))?.message.lines().next()?.into())
}

/// Has the server read the branches of `#if` that the build leaves out, where only types can tell what a name means.
async fn identify_inactive(
    session: &Session<'_>,
    positions: &[FilePosition],
    found: &mut [SymbolIdentity],
) -> Reply<()> {
    let (source, syntax) = (&positions[0].source, positions[0].syntax());
    let needs_types = |it: &FilePosition| {
        it.site().is_member
            || (source.language().has_implicit_this()
                && it.declaration().is_none()
                && syntax.around(it.offset).any(|it| it.kind.has_members() || !it.qualifiers.is_empty()))
    };
    let is_hidden =
        |it: &FilePosition| syntax.is_conditional(it.offset) && !syntax.is_in_directive(it.offset) && needs_types(it);
    let mut waiting: Vec<usize> = positions
        .iter()
        .zip(&*found)
        .filter(|(it, known)| known.is_unknown() && is_hidden(it))
        .map(|(it, _)| it.offset)
        .collect();
    for _ in 0..MAX_DRAFTS {
        if waiting.is_empty() {
            break;
        }
        let (text, compiled) = syntax.compiling(&waiting);
        waiting.retain(|offset| !compiled.contains(offset));
        let draft = session.draft(vec![(source.clone(), text)]);
        for (position, known) in positions.iter().zip(&mut *found).filter(|(it, _)| compiled.contains(&it.offset)) {
            // Another platform's headers are missing.
            let gap = Some("a build condition leaves the code out".into());
            *known = SymbolIdentity { gap, ..identity(session, draft.view, position).await? };
        }
    }
    Ok(())
}

/// The file must be open.
async fn identity(session: &Session<'_>, view: View, position: &FilePosition) -> Reply<SymbolIdentity> {
    let mut symbols = match session.ask_in::<Many<SymbolInfo>>(view, SYMBOL_INFO, session.at(position)).await {
        Err(fault) if fault.is_refusal() => Vec::new(),
        symbols => symbols?.0,
    };
    let place = |located: &Option<Located>| session.position_of(located.as_ref()?);
    let constructor = symbols.iter().find(|it| it.usr.as_deref().and_then(class_of).is_some());
    let constructor = constructor.and_then(|it| place(&it.definition_range).or(place(&it.declaration_range)));
    // A position can name more, such as the type behind an alias, or the macro that it stands in.
    symbols.retain(|it| it.name.as_deref().is_some_and(|name| needle(name) == needle(position.rest())));
    let ids: Vec<Arc<str>> = symbols.iter().filter_map(|it| it.usr.as_deref()).map(Arc::from).collect();
    let mut definitions: Vec<_> =
        symbols.iter().flat_map(|it| [&it.declaration_range, &it.definition_range]).filter_map(place).collect();
    definitions.dedup();
    let is_macro = ids.iter().any(|id| id.contains("@macro@"));
    // A specialization has an id of its own, and its definition is its template.
    let is_specialization = definitions.contains(position) && position.after().starts_with('<');
    if is_macro || is_specialization {
        definitions.extend(session.ask_definition(view, position).await?);
    }
    let class = ids.iter().find_map(|id| class_of(id)).map(Arc::from);
    // The id of a local holds its offset in its file.
    let is_local = !is_macro
        && !ids.is_empty()
        && ids
            .iter()
            .all(|id| id.split('@').nth(1).is_some_and(|part| part.parse::<u64>().is_ok()) && id.contains("@F@"));
    let owner = symbols.iter().find_map(|it| it.container_name.as_deref()).map(|name| name.trim_end_matches(':'));
    let body = symbols.iter().find_map(|it| place(&it.definition_range)).filter(|_| symbols.len() == 1 || !is_macro);
    let owner = owner.filter(|name| !name.is_empty()).map(Arc::from);
    let kind = ids.first().and_then(|id| kind_of(id));
    Ok(SymbolIdentity {
        ids,
        kind,
        class,
        constructor,
        definitions,
        body,
        owner,
        is_macro,
        is_local,
        ..SymbolIdentity::default()
    })
}

/// The id of the class whose constructor or destructor this is.
fn class_of(id: &str) -> Option<&str> {
    let (class, member) = id.rsplit_once("@F@")?;
    let name = member.trim_start_matches('~').split('#').next()?;
    class.split('@').any(|part| part.split('>').next() == Some(name)).then_some(class)
}

/// An id is a path of tags and names, such as `c:@S@Ledger@FI@total`; a function's ends in its signature.
fn kind_of(id: &str) -> Option<Kind> {
    let path: Vec<&str> = id.split('#').next()?.split('@').collect();
    Some(match path[..] {
        [.., "FI", _] => Kind::Field,
        [.., "S", _, "F", _] => Kind::Method,
        [_, "F", _] | [.., "N", _, "F", _] if !id.contains("@S") || id.find('#') < id.find("@S") => Kind::Function,
        [.., "macro", _] => Kind::Macro,
        [_, "T", _] => Kind::Alias,
        _ => return None,
    })
}

/// The definitions of a declared symbol in the project's text: those that the build lists, if there are any.
async fn bodies(session: &Session<'_>, declared: &FilePosition, own: &SymbolIdentity) -> Reply<Vec<FilePosition>> {
    let name = declared.declaration().map_or(declared.word(), |it| declared.syntax().name(it));
    let name = crate::locate::Symbol::parse(name).map_or(name.to_owned(), |symbol| symbol.name);
    let hits = session.workspace.hits(&name, &session.server.launch.preset, declared.path()).await?.code;
    let owner = own.owner.as_deref().map(crate::backend::bare_name);
    let may_define = |hit: &FilePosition| match hit.declaration() {
        Some(it) if hit.site().is_clean => {
            let written = it.qualifiers.last().map(|span| &hit.source.text[span.clone()]);
            it.has_body
                && it.local_to.is_none()
                && !it.is_member
                && written.is_none_or(|it| Some(it) == owner.as_deref())
        }
        _ => !hit.site().is_clean && !hit.site().is_member && !hit.syntax().is_in_directive(hit.offset),
    };
    let (mut built, mut unbuilt) = (Vec::new(), Vec::new());
    for hit in hits.into_iter().filter(|hit| hit != declared && may_define(hit)) {
        if Clangd.is_built(session, &hit.source).await? { &mut built } else { &mut unbuilt }.push(hit);
    }
    for candidates in [built, unbuilt] {
        let identities = session.identify(&candidates).await?;
        let defines = |(hit, it): &(FilePosition, SymbolIdentity)| it.meets(own) && it.body.as_ref() == Some(hit);
        let found: Vec<_> = candidates.into_iter().zip(identities).filter(defines).map(|(hit, _)| hit).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

impl crate::backend::Diagnostic {
    /// Whether clangd reports it at an `#include`, for a place in that header.
    pub fn is_of_a_header(&self) -> bool {
        self.message.starts_with("In included file")
    }

    /// Whether clang reports little or nothing after it.
    pub fn hides_others(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code == "pp_file_not_found" || code == "fatal_too_many_errors")
    }
}
