//! JavaScript and TypeScript, and the components of Vue and Svelte.

mod bindings;
mod components;
mod declarations;
mod dialect;
mod events;
mod extractions;
mod imports;
mod jest;
mod locating;
mod mocks;
mod moves;
mod node_test;
mod renames;
mod scopes;
mod shorthands;
mod signatures;
mod specifiers;
mod spreads;
mod strings;
mod suites;
mod tags;
#[cfg(test)]
mod tests;
mod vitest;

pub use self::dialect::EcmaScript;
