//! `impact`.

use anyhow::Result;

use super::arguments::Impact;
use super::navigate::spinner;
use super::{print, settings, warn};
use crate::host::Link;
use crate::impact::Request;
use crate::query::{Asker, Question, Status};
use crate::search::Scope;

pub async fn impact(Impact { since, symbol, file, fragment, all, timeout, json }: Impact) -> Result<bool> {
    let settings = settings()?;
    let scope = Scope::resolve(&settings);
    scope.problems.iter().for_each(warn);
    let mut asker = Asker::new(&settings, &scope);
    asker.timeout = timeout.unwrap_or(asker.timeout);
    let request =
        symbol.map_or(Request::Changes(since), |symbol| Request::Symbol(Question::about(symbol, file, fragment)));
    let (link, (spinner, show)) = (Link::new(), spinner());
    let outcome = link.impact(asker, request, show).await;
    spinner.finish_and_clear();
    print(if json { serde_json::to_string(&outcome)? } else { outcome.to_text(&settings.opened, all) })?;
    link.close().await;
    Ok(outcome.status != Status::Failed)
}
