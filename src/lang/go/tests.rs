use crate::lang::testing::{moved, reading, renamed};

const MODULE: (&str, &str) = ("go.mod", "module example.org/shop\n");

#[test]
fn templates_directives_and_the_linker_look_names_up() {
    let field = ("a.go", "package shop\ntype A struct { §Total int }\n");
    assert_eq!(reading(&[field, ("a.tmpl", "{{ .¦Total }}")]), "unknown");
    assert_eq!(reading(&[field, ("a.tmpl", "¦Total: {{ . }}")]), "other");
    let methods = ("a.go", "package shop\ntype A struct{}\nfunc (a A) §Sum() {}\nfunc (a A) Open() {}\n");
    let template = ("a.tmpl", "{{if .Open}}{{.¦Sum}}{{end}}");
    assert_eq!(reading(&[methods, template]), "unrivalled");
    assert_eq!(reading(&[methods, template, ("b.go", "package shop\nvar m = M{\"Sum\": 1}\n")]), "unknown");
    let variable = ("a.go", "package main\nvar §version string\n");
    assert_eq!(reading(&[variable, ("Makefile", "\tgo build -ldflags '-X main.¦version=1'")]), "unknown");
}

#[tokio::test]
async fn an_example_follows_its_function_and_an_encoded_field_is_a_doubt() {
    let files = [("a.go", "package a\nfunc §Ring() {}\n"), ("a_test.go", "package a\nfunc ExampleRing_twice() {}\n")];
    assert_eq!(renamed(&files, "Sound").await, ["a.go: func Sound() {}", "a_test.go: func ExampleSound_twice() {}"]);
    let encoded =
        |tag: &str| format!("package a\ntype A struct {{ §Total int {tag} }}\nfunc f(a A) {{ json.Marshal(a) }}\n");
    assert_eq!(renamed(&[("a.go", &encoded(""))], "Sum").await[1..], ["doubt a.go:2"]);
    assert_eq!(renamed(&[("a.go", &encoded("`json:\"total\"`"))], "Sum").await.len(), 1);
    assert_eq!(renamed(&[("a.go", &encoded("`json:\"total\"`"))], "sum").await, ["INVALID_NAME"]);
}

#[tokio::test]
async fn a_package_moves_as_a_folder() {
    let main = |more: &str| format!("package main\nimport \"example.org/shop/fees\"\nvar a = fees.Rate\n{more}");
    let (plain, taken) = (main(""), main("var costs = 1\n"));
    let fees = ("fees/a.go", "package fees\nconst Rate = 1\n");
    let expected =
        ["fees/a.go: package costs", "main.go: import \"example.org/shop/lib/costs\"", "main.go: var a = costs.Rate"];
    assert_eq!(moved(&[MODULE, fees, ("main.go", &plain)], "fees", "lib/costs").await, expected);
    let expected = ["fees/a.go: package costs", "main.go: import fees \"example.org/shop/costs\""];
    assert_eq!(moved(&[MODULE, fees, ("main.go", &taken)], "fees", "costs").await, expected);
    let flags = ("Makefile", "\tgo build -ldflags '-X example.org/shop/fees.Rate=2'\n");
    let mended = moved(&[MODULE, fees, flags], "fees", "costs").await;
    assert_eq!(mended[0], "Makefile: go build -ldflags '-X example.org/shop/costs.Rate=2'");
    for to in ["b.go", "fees/a_linux.go", "fees/a_test.go"] {
        assert_eq!(moved(&[MODULE, fees], "fees/a.go", to).await, ["NOT_MOVABLE"]);
    }
}
