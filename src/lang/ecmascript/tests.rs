use crate::lang::testing::{moved, reading, renamed};

#[track_caller]
fn reads(text: &str, expected: &str) {
    assert_eq!(reading(&[("till.ts", "export class Till { §ring() {} }\n"), ("a.ts", text)]), expected, "{text}");
}

#[test]
fn spies_keys_and_links_name_a_member() {
    reads("vi.spyOn(Till.prototype, '¦ring')", "member of Till.prototype");
    reads("jest.spyOn(till, \"¦ring\").mockReturnValue(1)", "member of till");
    reads("type Quiet = Omit<Till, 'open' | '¦ring'>", "same");
    reads("/** See {@link Till.¦ring}. */", "link");
    reads("// they ¦ring", "other");
    reads("enum Sound { Bell = '¦ring' }", "other");
    reads("describe('¦ring', () => {})", "other");
    reads("if ('¦ring' in till) {}", "unknown");
    reads("const actions = ['¦ring']", "unknown");
}

#[test]
fn no_string_reaches_a_type_or_a_local() {
    assert_eq!(reading(&[("a.ts", "interface §Till {}\nconst a = ['¦Till']")]), "other");
    assert_eq!(reading(&[("a.ts", "function f(§size) { return ['¦size'] }")]), "other");
}

#[tokio::test]
async fn the_factory_of_a_mock_follows_the_export() {
    let files =
        [("mail.ts", "export function §send() {}\n"), ("a.ts", "vi.mock('./mail', () => ({ ¦send: vi.fn() }))\n")];
    let expected = ["a.ts: vi.mock('./mail', () => ({ post: vi.fn() }))", "mail.ts: export function post() {}"];
    assert_eq!(renamed(&files, "post").await, expected);
}

#[tokio::test]
async fn a_field_that_is_encoded_or_put_together_is_a_doubt() {
    let saved = "interface Order { §total: number }\nfunction save(order: Order) { return JSON.stringify(order) }\n";
    assert_eq!(renamed(&[("a.ts", saved)], "sum").await[1..], ["doubt a.ts:1"]);
    let computed = "class A {\n  §onOpen() {}\n  run(e) { this['on' + e]() }\n}\n";
    assert_eq!(renamed(&[("a.js", computed)], "opened").await[1..], ["doubt a.js:3"]);
}

#[tokio::test]
async fn a_component_cannot_become_an_element() {
    let files = [("a.tsx", "function §Row() { return null }\nconst a = <Row />\n")];
    assert_eq!(renamed(&files, "row").await, ["INVALID_NAME"]);
}

#[tokio::test]
async fn a_template_s_shorthand_is_spelt_out() {
    let vue = "<script setup>\nconst §size = 1\n</script>\n<template><Box :size /></template>\n";
    assert_eq!(renamed(&[("A.vue", vue)], "width").await[1], "A.vue: <template><Box :size=\"width\" /></template>");
    let svelte = "<script>\nlet §size = 1\n</script>\n<Box {size} />\n";
    assert_eq!(renamed(&[("A.svelte", svelte)], "width").await[1], "A.svelte: <Box size={width} />");
}

#[tokio::test]
async fn a_move_mends_the_paths_of_manifests_and_those_that_lead_out() {
    let files = [
        ("package.json", "{\n\"main\": \"./src/cli.js\"\n}\n"),
        ("src/cli.js", ""),
        ("base.json", "{}"),
        ("app/tsconfig.json", "{\n\"extends\": \"../base.json\"\n}\n"),
    ];
    assert_eq!(moved(&files, "src/cli.js", "bin/run.js").await, ["package.json: \"main\": \"./bin/run.js\""]);
    assert_eq!(moved(&files, "app", "apps/web").await, ["app/tsconfig.json: \"extends\": \"../../base.json\""]);
}
