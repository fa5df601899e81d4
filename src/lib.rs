//! Sextant lets a coding agent navigate code by name. The library is its locator: see [`locate`].

mod config;
pub mod locate;
mod mux;
mod os;
mod route;
mod search;
mod text;
mod wire;
