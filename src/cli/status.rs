//! `status` and `stop`.

use anyhow::{Error, Result};

use super::print;
use crate::host;

pub async fn status(json: bool) -> Result<bool> {
    let status = host::status().await.map_err(Error::msg)?;
    if json {
        return print(serde_json::to_string(&status)?).map(|()| true);
    }
    let daemon = status.daemon.map_or("not running".to_owned(), |daemon| {
        let budget = daemon.memory_budget.map(|bytes| format!(", {} MB for servers", bytes >> 20));
        format!("pid {}, version {}{}", daemon.pid, daemon.version, budget.unwrap_or_default())
    });
    print(format_args!("Daemon: {daemon}\nLog: {}", status.log.unwrap_or_default()))?;
    let mut rows = vec![["PID", "STATE", "CLIENTS", "RESTARTS", "MEMORY", "ROOT", "COMMAND"].map(String::from)];
    rows.extend(status.servers.iter().map(|server| {
        [
            server.pid.map_or("-".to_owned(), |pid| pid.to_string()),
            server.state.clone(),
            server.clients.to_string(),
            server.restarts.to_string(),
            server.memory.map_or("-".to_owned(), |bytes| format!("{} MB", bytes >> 20)),
            server.root.clone(),
            server.command.join(" "),
        ]
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in rows.iter().filter(|_| !status.servers.is_empty()) {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:width$}  ", width = width(column)));
        print(cells.collect::<String>().trim_end())?;
    }
    status.servers.iter().filter_map(|server| server.error.as_ref()).try_for_each(print).map(|()| true)
}

pub async fn stop() -> Result<bool> {
    let was_running = host::stop().await.map_err(Error::msg)?;
    print(if was_running { "Stopped the daemon and its servers." } else { "No daemon is running." }).map(|()| true)
}
