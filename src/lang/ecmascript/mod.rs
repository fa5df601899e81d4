//! JavaScript and TypeScript, and the components of Vue and Svelte.

mod components;
mod dialect;
mod events;
mod imports;
mod mocks;
mod moves;
mod renames;
mod scopes;
mod shorthands;
mod specifiers;
mod spreads;
mod strings;
#[cfg(test)]
mod tests;

pub use self::dialect::EcmaScript;
