//! Each operation, once its server is ready and its target is known.

use std::sync::Arc;

use serde_json::Value;

use super::calls::PREPARE;
use super::census::Census;
use super::inquiry::Inquiry;
use super::outline::kind_name;
use super::source::{Source, Spot};
use super::symbols::Declaration;
use super::target::Found;
use super::{Answer, Item, Note, Operation, Outcome, Question};
use crate::text::clip;
use crate::wire::each;

const MAX_UNVERIFIED: usize = 50;
const MAX_HOVER_CHARACTERS: usize = 6000;
/// Up to this many definitions show the head of their body.
const MAX_PREVIEWS: usize = 5;

pub async fn perform(
    inquiry: &Inquiry<'_>,
    question: &Question,
    source: &Arc<Source>,
    found: Option<&Found>,
    answer: &mut Answer,
) -> Outcome<()> {
    let Some(Found { spot, name, .. }) = found else {
        let mut items = match question.operation {
            Operation::Diagnostics => inquiry.problems(source).await?,
            _ => inquiry.file_symbols(source).await?,
        };
        items.sort_by(|a, b| {
            (&a.severity, a.line, a.column, &a.message).cmp(&(&b.severity, b.line, b.column, &b.message))
        });
        items.dedup();
        answer.results = answer.page(items, question);
        return Ok(());
    };
    let mut unverified = Vec::new();
    match question.operation {
        Operation::FindReferences | Operation::IncomingCalls => {
            unverified = references(inquiry, question, spot, name, answer).await?
        }
        Operation::GoToImplementation => {
            let places;
            (places, unverified) = inquiry.implementations(spot, name).await?;
            answer.roots = inquiry.project.root_names();
            definitions(inquiry, question, places, answer).await;
        }
        Operation::GoToTypeDefinition => {
            definitions(inquiry, question, inquiry.places_for("textDocument/typeDefinition", spot).await?, answer)
                .await;
        }
        Operation::OutgoingCalls => {
            let callees;
            (callees, unverified) = inquiry.callees(spot, name).await?;
            let page = answer.page(callees, question);
            answer.results =
                page.into_iter().map(|(spot, item)| Item { container: inquiry.container(&spot), ..item }).collect();
        }
        Operation::PrepareCallHierarchy => {
            let item = |(spot, value): (Spot, Value)| Item {
                name: value["name"].as_str().map(str::to_owned),
                kind: Some(kind_name(&value["kind"]).to_owned()),
                container: inquiry.container(&spot),
                ..spot.item()
            };
            let items = inquiry.ask_fresh(PREPARE, spot.params(), false).await?.into_iter().map(item).collect();
            answer.results = answer.page(items, question);
        }
        Operation::Hover => {
            let contents = hover_text(&inquiry.ask("textDocument/hover", spot.params()).await?["contents"]);
            let item = |contents| Item { contents: Some(contents), container: inquiry.container(spot), ..spot.item() };
            answer.results = answer.page(contents.map(item).into_iter().collect(), question);
        }
        _ => {
            let places = inquiry.definitions(spot, true).await?;
            let meaning = if inquiry.has_index() { Some(inquiry.meaning(spot).await?) } else { None };
            // A server may guess from the text, or stop at an import that it cannot follow.
            let is_guess =
                meaning.as_ref().map_or_else(|| places.iter().all(|it| inquiry.is_dead_end(it)), |it| it.is_unknown());
            if is_guess || places.is_empty() {
                inquiry.note(Note::unresolved(inquiry.server.name(), name));
            }
            let is_declaration =
                meaning.is_some_and(|meaning| places.iter().all(|place| meaning.lacks_body_at(inquiry, place)));
            definitions(inquiry, question, places, answer).await;
            answer
                .results
                .iter_mut()
                .filter(|_| is_declaration)
                .for_each(|item| item.role = Some("declaration".to_owned()));
        }
    }
    // Nothing is an answer only about a name that the server knows.
    if answer.total == 0 && inquiry.supports("textDocument/definition") && inquiry.meaning(spot).await?.is_unknown() {
        inquiry.note(Note::unresolved(inquiry.server.name(), name));
    }
    let shown = unverified.iter().take(MAX_UNVERIFIED);
    answer.unverified = shown.map(|spot| Item { container: inquiry.container(spot), ..spot.item() }).collect();
    if !unverified.is_empty() {
        inquiry.note(Note::unverified(name, unverified.len(), answer.unverified.len()));
    }
    Ok(())
}

/// Returns the hits that could not be settled.
async fn references(
    inquiry: &Inquiry<'_>,
    question: &Question,
    spot: &Spot,
    name: &str,
    answer: &mut Answer,
) -> Outcome<Vec<Spot>> {
    let census = Census::take(inquiry, spot, name, false).await?;
    let is_calls = question.operation == Operation::IncomingCalls;
    let roles = census.roles().await.or_else(|note| {
        inquiry.note(note.clone());
        if note.is_time_limit() { Ok(Default::default()) } else { Err(note) }
    })?;
    let all = if is_calls {
        inquiry.callers(&census, &roles, name).await?
    } else {
        census.references.iter().cloned().collect()
    };
    let page = answer.page(all, question);
    if !inquiry.has_index() {
        inquiry.learn_outlines(&page).await;
    }
    let item = |spot: &Spot| {
        let container = inquiry.container(spot).or_else(|| census.containers.get(spot).cloned());
        let role = roles.get(spot).map(|role| role.to_string());
        Item { name: container.clone().filter(|_| is_calls), container, role, ..spot.item() }
    };
    answer.results = page.iter().map(item).collect();
    answer.roots = inquiry.project.root_names();
    Ok(census.unverified.iter().cloned().collect())
}

async fn definitions(inquiry: &Inquiry<'_>, question: &Question, places: Vec<Spot>, answer: &mut Answer) {
    let page = answer.page(places, question);
    // An index would parse a library's header only to name a container.
    let cheap = page.iter().filter(|place| !inquiry.has_index() || inquiry.project.has(place.path()));
    inquiry.learn_outlines(&cheap.cloned().collect::<Vec<_>>()).await;
    let item = |place: &Spot| {
        let preview = (page.len() <= MAX_PREVIEWS && place.source.exists).then(|| place.preview());
        Item { container: inquiry.container(place), preview, ..place.item() }
    };
    answer.results = page.iter().map(item).collect();
}

/// Names that hold the query, the exact ones first. The server's looser matches count only when there is none.
pub fn list_symbols(mut found: Vec<Declaration>, query: &str, question: &Question, answer: &mut Answer) {
    let holds = |it: &Declaration| it.name().to_lowercase().contains(&query.to_lowercase());
    found.retain(|it| !it.is_local);
    if found.iter().any(holds) {
        found.retain(holds);
    }
    found.sort_by_key(|it| it.name() != query);
    answer.results = answer.page(found, question).iter().map(Declaration::item).collect();
}

/// Markup, a marked string, or a list of those.
fn hover_text(contents: &Value) -> Option<String> {
    let parts = each(contents).iter().filter_map(|part| part.as_str().or(part["value"].as_str()));
    let lines: Vec<&str> =
        parts.flat_map(str::lines).map(str::trim_end).filter(|line| !line.is_empty() && *line != "---").collect();
    (!lines.is_empty()).then(|| clip(&lines.join("\n"), MAX_HOVER_CHARACTERS))
}
