//! The languages that have one file.

use super::testing::{moved, reading, renamed};

const TILL: (&str, &str) = ("src/shop/Till.java", "package shop;\n\npublic class §Till {\n  Fees fees;\n}\n");

#[test]
fn java_names_a_class_in_links_and_in_full() {
    assert_eq!(reading(&[TILL, ("A.java", "/** {@link shop.¦Till} */ class A {}")]), "link");
    assert_eq!(reading(&[TILL, ("A.java", "class A { Object a = Class.forName(\"shop.¦Till\"); }")]), "same");
    assert_eq!(reading(&[TILL, ("beans.xml", "<bean class=\"shop.¦Till\"/>")]), "same");
    assert_eq!(reading(&[TILL, ("A.java", "// a ¦Till\nclass A {}")]), "other");
}

#[tokio::test]
async fn a_class_takes_its_file_along() {
    let expected = ["src/shop/Till.java: public class Desk {", "src/shop/Till.java -> src/shop/Desk.java"];
    assert_eq!(renamed(&[TILL], "Desk").await, expected);
    assert_eq!(renamed(&[TILL, ("src/shop/Desk.java", "")], "Desk").await, ["DESTINATION_EXISTS"]);
    assert_eq!(renamed(&[("Till.php", "<?php\nclass §Till {}\n")], "Desk").await[1], "Till.php -> Desk.php");
}

#[tokio::test]
async fn a_moved_java_class_imports_what_it_left_and_is_imported_there() {
    let files = [
        TILL,
        ("src/shop/Fees.java", "package shop;\n\nclass Fees { Till till; }\n"),
        ("src/app/Main.java", "package app;\n\nimport shop.Till;\n"),
    ];
    let expected = [
        "src/app/Main.java: import shop.desk.Till;",
        "src/shop/Fees.java: import shop.desk.Till;",
        "src/shop/Till.java: package shop.desk;",
        "src/shop/Till.java: import shop.Fees;",
    ];
    assert_eq!(moved(&files, TILL.0, "src/shop/desk/Till.java").await, expected);
    assert_eq!(moved(&files, TILL.0, "src/shop/Desk.java").await, ["NOT_MOVABLE"]);
}

#[tokio::test]
async fn a_moved_php_class_takes_the_namespace_of_its_folder() {
    let files = [
        ("composer.json", r#"{"autoload": {"psr-4": {"Shop\\": "src/"}}}"#),
        ("src/Till.php", "<?php\nnamespace Shop;\nrequire __DIR__ . '/../boot.php';\nclass Till {}\n"),
        ("boot.php", "<?php\nuse Shop\\Till;\n"),
    ];
    let expected = [
        "boot.php: use Shop\\Desk\\Till;",
        "src/Till.php: namespace Shop\\Desk;",
        "src/Till.php: require __DIR__ . '/../../boot.php';",
    ];
    assert_eq!(moved(&files, "src/Till.php", "src/Desk/Till.php").await, expected);
}

#[test]
fn compact_makes_a_key_of_a_variable() {
    assert_eq!(reading(&[("a.php", "<?php\nfunction f($§total) { return compact('¦total'); }\n")]), "unknown");
    assert_eq!(reading(&[("a.php", "<?php\nfunction f($§total) { return ['¦total' => $total]; }\n")]), "other");
}

#[tokio::test]
async fn a_c_sharp_file_stays_in_its_project() {
    let files = [("A/A.csproj", ""), ("B/B.csproj", ""), ("A/Till.cs", "class Till {}\n")];
    assert_eq!(moved(&files, "A/Till.cs", "A/Desk/Till.cs").await, [""; 0]);
    assert_eq!(moved(&files, "A/Till.cs", "B/Till.cs").await, ["doubt A/Till.cs:1"]);
}
