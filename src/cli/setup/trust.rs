//! `sextant trust`.

use crate::config::{Settings, trust};

/// Gives the trust or takes it back, and returns the line that says so.
pub fn trust(Settings { opened, home, .. }: &Settings, removes: bool) -> Result<String, String> {
    if removes {
        let line = match trust::withdraw(opened, home)? {
            true => "The project is no longer trusted. `sextant stop` ends the programs of it that still run.",
            false => "Nothing to change: the project is not trusted.",
        };
        return Ok(line.to_owned());
    }
    let top = trust::give(opened, home)?;
    Ok(format!("Trusted {} and its worktrees: Sextant may run its programs for an agent.", top.display()))
}
