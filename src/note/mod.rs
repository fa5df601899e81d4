//! What an answer says about itself: why it is not complete, or what its reader should know.
//!
//! A [`Note`] has a [`Code`] and a [`Weight`]. Each module words its own, in its `notes`. A [`Fault`] is a request
//! that got no reply.

mod code;
mod fault;
mod wording;

pub use self::code::Code;
pub use self::fault::{ASK_AGAIN, Fault, Reply};
pub use self::wording::{Note, Weight, note, sentence, some_of};
