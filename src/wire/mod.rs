//! JSON-RPC on a byte stream, with no knowledge of any LSP method.
//!
//! [`Framer`] cuts a stream into bodies. A [`Message`] is a body with its envelope read and its bytes kept.
//! Changing one gives a [`Frame`]: pieces of the old bytes around the new ones, so nothing large is copied
//! and nothing that Sextant does not understand is lost.

mod fields;
mod frame;
mod message;

pub use fields::Span;
pub use frame::{Frame, Framer, read_body};
pub use message::{Id, Kind, Message, code};
