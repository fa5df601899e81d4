//! Sextant lets a coding agent navigate code by name. The library is its locator: see [`locate`].

pub mod locate;
mod text;
mod wire;
