//! What differs between Linux, macOS and Windows. No other module has a platform `cfg`.

pub mod clock;
pub mod exchange;
pub mod files;
pub mod memory;
pub mod owner;
mod pipes;
pub mod process;
pub mod scratch;
pub mod signals;
pub mod socket;
pub mod threads;
