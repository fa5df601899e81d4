//! JSON-RPC on a byte stream, with no knowledge of any LSP method.
//!
//! [`Framer`] cuts a stream into bodies. A [`Message`] is a body with its envelope read and its bytes kept.
//! Changing one gives a [`Frame`]: the old bytes with the new ones beside them, so nothing large is copied
//! and nothing that Sextant does not understand is lost.

mod fields;
mod frame;
mod framer;
mod id;
mod message;

pub use fields::Span;
pub use frame::Frame;
pub use framer::{Framer, read_body};
pub use id::Id;
pub use message::{Kind, Message, code, each};
