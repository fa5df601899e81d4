//! The tags of a union, such as `kind: "max"`. One that is only ever compared names no member.

use tree_sitter::Node;

use super::dialect::FAMILY;
use crate::lang::tree::{Argument, descendants, field, literal_around, nodes_around, text_of};
use crate::lang::{Codebase, FilePosition, Source, code_hits};

const COMPARISONS: [&str; 4] = ["===", "!==", "==", "!="];

/// Whether a type declares this string for the key or the parameter that takes it, and no code does more with that name
/// than compare its value.
pub fn is_only_compared(hit: &FilePosition, codebase: &dyn Codebase) -> bool {
    let Some(literal) = literal_around(hit) else { return false };
    let slots = match Argument::of(&hit.source, literal) {
        Some(argument) => parameters_for(hit.word(), &argument, codebase),
        None => key_of(hit, literal, codebase).map(|key| vec![key]),
    };
    let stays = |slot: &String| hits_of(slot, codebase).all(|place| keeps_its_value(&place));
    slots.is_some_and(|slots| !slots.is_empty() && slots.iter().all(stays))
}

fn hits_of<'n>(name: &'n str, codebase: &dyn Codebase) -> impl Iterator<Item = FilePosition> + use<'n> {
    codebase.code_with(FAMILY, &[name]).into_iter().flat_map(move |file| code_hits(&file, name))
}

fn key_of(hit: &FilePosition, literal: Node, codebase: &dyn Codebase) -> Option<String> {
    let pair = literal.parent().filter(|pair| pair.kind() == "pair")?;
    let key = field(&hit.source, pair, "key").filter(|_| pair.child_by_field_name("value") == Some(literal))?;
    let declares_it = |place: FilePosition| {
        let member = nodes_around(&place).nth(1).filter(|member| member.kind() == "property_signature");
        member.is_some_and(|member| takes_tag(&place.source, member, hit.word()))
    };
    hits_of(key, codebase).any(declares_it).then(|| key.to_owned())
}

/// `None` unless each function of the callee's name declares the tag there.
fn parameters_for(tag: &str, argument: &Argument, codebase: &dyn Codebase) -> Option<Vec<String>> {
    let parameter_of = |function: FilePosition| {
        let list = nodes_around(&function).nth(1)?.child_by_field_name("parameters")?;
        let own = *crate::lang::tree::children(list).get(argument.index)?;
        let name = own.child_by_field_name("pattern").filter(|name| name.kind() == "identifier")?;
        takes_tag(&function.source, own, tag).then(|| text_of(&function.source, name).to_owned())
    };
    hits_of(argument.function(), codebase).filter(|place| place.declaration().is_some()).map(parameter_of).collect()
}

/// Whether the type of a member or a parameter has that string among its choices.
fn takes_tag(source: &Source, declaration: Node, tag: &str) -> bool {
    let is_inner = |node: Node| !["type_annotation", "union_type", "literal_type"].contains(&node.kind());
    let mut choices = declaration.child_by_field_name("type").into_iter().flat_map(|own| descendants(own, is_inner));
    choices.any(|choice| choice.kind() == "literal_type" && text_of(source, choice).trim_matches(['"', '\'']) == tag)
}

/// Whether this place lets the value go nowhere but under the same name.
fn keeps_its_value(place: &FilePosition) -> bool {
    let Some(name) = nodes_around(place).next() else { return false };
    let value = name.parent().filter(|parent| parent.child_by_field_name("property") == Some(name)).unwrap_or(name);
    let Some(around) = value.parent() else { return false };
    let is_its = |part: &str| around.child_by_field_name(part) == Some(value);
    match around.kind() {
        "object" | "object_pattern" => true,
        "pair" => is_its("key"),
        "property_signature" | "public_field_definition" => is_its("name"),
        "required_parameter" | "optional_parameter" => is_its("pattern"),
        "binary_expression" => field(&place.source, around, "operator").is_some_and(|own| COMPARISONS.contains(&own)),
        "parenthesized_expression" => around.parent().is_some_and(|outer| outer.kind() == "switch_statement"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::testing::Sample;

    #[track_caller]
    fn check(text: &str, expected: bool) {
        let sample =
            Sample::new(&[("check.ts", "export type Check = { kind: 'max' } | { kind: 'min' }"), ("a.ts", text)]);
        assert_eq!(super::is_only_compared(sample.marked('¦'), &sample), expected, "{text}");
    }

    #[test]
    fn a_tag_names_nothing_until_its_value_goes_elsewhere() {
        check("add({ kind: '¦max' }); if (c.kind === 'min') {} switch (c.kind) {}", true);
        check("function set(kind: 'min' | 'max') { add({ kind }) }\nset('¦max')", true);
        check("add({ sort: '¦max' })", false);
        check("function set(kind: string) {}\nset('¦max')", false);
        check("imported('¦max')", false);
        for lookup in ["a[c.kind]()", "const k = c.kind", "call(c.kind)", "const { kind: k } = c", "({ k: c.kind })"] {
            check(&format!("add({{ kind: '¦max' }}); {lookup}"), false);
        }
        check("function set(how: 'max') { (this as any)[how]() }\nset('¦max')", false);
    }
}
