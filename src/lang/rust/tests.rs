use crate::lang::testing::{reading, renamed};

#[track_caller]
fn reads(text: &str, expected: &str) {
    let manifest = ("Cargo.toml", "[package]\nname = \"my-shop\"\n");
    assert_eq!(reading(&[manifest, ("src/lib.rs", &format!("pub fn §port() {{}}\n{text}\n"))]), expected, "{text}");
}

#[test]
fn an_attribute_s_path_is_resolved_in_the_scope_of_its_item() {
    reads("struct A { #[serde(default = \"crate::¦port\")] a: u8 }", "const _: () = { let _ = crate::|port; };");
    reads("struct A { #[serde(rename = \"¦port\")] a: u8 }", "other");
    reads("struct A { #[builder(default = \"¦port()\")] a: u8 }", "unknown");
    reads("const A: &str = \"¦port\";", "other");
    assert_eq!(reading(&[("a.rs", "enum E { #[error(\"{¦path} is gone\")] Gone { §path: String } }")]), "same");
}

#[test]
fn links_and_compiled_examples_are_code() {
    reads("/// Like [`¦port`].\nfn a() {}", "link");
    reads("/// Opens a ¦port.\nfn a() {}", "other");
    reads("/// ```text\n/// ¦port()\n/// ```\nfn a() {}", "other");
    reads("/// ```\n/// my_shop::¦port();\n/// ```\nfn a() {}", ";} }");
}

#[test]
fn an_example_in_another_form_is_a_doubt() {
    for example in [
        "/// ~~~\n/// my_shop::¦port();\n/// ~~~",
        "/// Opens it:\n///\n///     my_shop::¦port();",
        "/// > ```\n/// > my_shop::¦port();\n/// > ```",
        "/**\n```\nmy_shop::¦port();\n```\n*/",
        "#[doc = \"my_shop::¦port();\"]",
    ] {
        reads(&format!("{example}\nfn a() {{}}"), "unknown");
    }
    reads("/// - It opens\n///     a ¦port.\nfn a() {}", "other");
    reads("/** Opens a ¦port. */\nfn a() {}", "other");
    let shorthand = "/// ```\n/// P { ¦size };\n/// ```\npub struct P { pub §size: u8 }";
    assert_eq!(reading(&[("src/lib.rs", shorthand)]), "unknown");
}

#[test]
fn a_name_that_a_type_displays_by_its_debug_form_is_a_doubt() {
    let color =
        "#[derive(Debug)]\nenum Color { §Red }\nimpl Display for Color { fn fmt() { write!(f, \"{self:?}\") } }";
    assert_eq!(reading(&[("a.rs", color), ("tests/a.rs", "fn a() { assert_eq!(shown, \"¦Red\"); }")]), "unknown");
}

#[tokio::test]
async fn a_serialised_field_keeps_its_key() {
    let rename = async |attributes: &str, own: &str, new: &str| {
        renamed(&[("a.rs", &format!("{attributes}\nstruct A {{\n    {own}§port: u8,\n}}\n"))], new).await
    };
    let expected = ["a.rs: #[serde(rename = \"port\")]", "a.rs: door: u8,"];
    assert_eq!(rename("#[derive(Serialize)]", "", "door").await, expected);
    assert_eq!(rename("#[derive(Serialize)]", "#[serde(rename = \"door\")] ", "door").await, ["a.rs: door: u8,"]);
    assert_eq!(rename("#[derive(Debug)]", "", "door").await, ["a.rs: door: u8,"]);
    assert_eq!(rename("#[derive(Parser)]", "", "door").await, ["a.rs: door: u8,", "doubt a.rs:3"]);
}

#[tokio::test]
async fn a_shorthand_keeps_its_other_side_and_a_linked_name_stays() {
    let files = [("a.rs", "struct A { §size: u8 }\nfn f(¦size: u8) -> A {\nA { size }\n}\n")];
    assert_eq!(renamed(&files, "width").await, ["a.rs: struct A { width: u8 }", "a.rs: A { width: size }"]);
    assert_eq!(renamed(&[("a.rs", "#[no_mangle]\nfn §run() {}\n")], "go").await, ["NOT_RENAMEABLE"]);
}
