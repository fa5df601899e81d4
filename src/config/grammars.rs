//! The tree-sitter grammars, each with its name in `config/grammars/grammars.toml` and its queries.

use tree_sitter::Language;

macro_rules! queries {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../config/grammars/", $name, ".scm"))),+) };
}

pub fn grammars() -> Vec<(&'static str, Language, &'static str)> {
    vec![
        ("c", tree_sitter_c::LANGUAGE.into(), queries!("c")),
        ("cpp", tree_sitter_cpp::LANGUAGE.into(), queries!("c", "cpp")),
        ("javascript", tree_sitter_javascript::LANGUAGE.into(), queries!("ecmascript", "javascript", "jsx")),
        ("typescript", tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), queries!("ecmascript", "typescript")),
        ("tsx", tree_sitter_typescript::LANGUAGE_TSX.into(), queries!("ecmascript", "typescript", "jsx")),
        ("vue", tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), queries!("ecmascript", "typescript")),
        ("svelte", tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), queries!("ecmascript", "typescript")),
        ("python", tree_sitter_python::LANGUAGE.into(), queries!("python")),
        ("go", tree_sitter_go::LANGUAGE.into(), queries!("go")),
        ("rust", tree_sitter_rust::LANGUAGE.into(), queries!("rust")),
        ("java", tree_sitter_java::LANGUAGE.into(), queries!("java")),
        ("csharp", tree_sitter_c_sharp::LANGUAGE.into(), queries!("csharp")),
        ("php", tree_sitter_php::LANGUAGE_PHP.into(), queries!("php")),
        ("lua", tree_sitter_lua::LANGUAGE.into(), queries!("lua")),
        ("dart", tree_sitter_dart::LANGUAGE.into(), queries!("dart")),
        ("bash", tree_sitter_bash::LANGUAGE.into(), queries!("bash")),
    ]
}
