//! Tasks and processes: everything that the pure cores leave to the outside.
//!
//! A `Host` runs servers and serves connections. It is the per-user daemon or, where there can be none, the same
//! code inside a front end. A front end reaches it through a [`Link`]; an LSP client through the stdio [`proxy`].

mod capacity;
mod connection;
mod daemon;
mod exchange;
mod instance;
mod journal;
mod link;
mod log;
mod outlet;
mod process;
mod protocol;
mod registry;
mod session;
mod shim;
mod upgrade;
mod upkeep;
mod usage;
mod watchdog;
mod worker;

pub use daemon::{detach_daemon, run_daemon};
pub use link::{Link, status, stop};
pub use log::log_to_stderr;
pub use protocol::Status;
pub use shim::proxy;

use crate::os::threads::lock;

const OWN_FAULT: &str = "Sextant met a fault of its own; its log has the details";

/// One thread does all relaying, so a message wakes no other. Queries run on a second one.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
