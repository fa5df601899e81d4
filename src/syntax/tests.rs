use std::path::Path;

use proptest::prelude::*;

use super::*;

fn parse(file: &str, text: &str) -> FileSyntax {
    FileSyntax::new(text.into(), Path::new(file))
}

/// Each word `call`, `member`, `import`, `plain`, `note` and `text` must be what it says. `both` is a called member.
#[track_caller]
fn check_sites(file: &str, text: &str) {
    let syntax = parse(file, text);
    let mut checked = 0;
    for span in words::split(text) {
        let Site { is_call, is_member, is_import, .. } = syntax.site(span.start);
        let found = match (syntax.region(span.start), is_import, is_call, is_member) {
            (Region::Comment, ..) => "note",
            (Region::String, ..) => "text",
            (_, true, ..) => "imported",
            (_, _, true, true) => "both",
            (_, _, true, _) => "call",
            (_, _, _, true) => "member",
            _ => "plain",
        };
        if ["note", "text", "imported", "both", "call", "member", "plain"].contains(&&text[span.clone()]) {
            assert_eq!(found, &text[span.clone()], "after {:?}", &text[..span.start]);
            checked += 1;
        }
    }
    assert!(checked > 0);
}

/// Each declaration as `Kind path`, with `?` for one without a body and `@` for a local one.
#[track_caller]
fn check_declarations(file: &str, text: &str, expected: &str) {
    let syntax = parse(file, text);
    let show = |it: &Declaration| {
        let marks = [(it.local_to.is_some(), "@"), (!it.has_body && it.local_to.is_none(), "?")];
        let marks: String = marks.iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| *mark).collect();
        let bases: String = it.bases.iter().map(|at| format!("<{}", words::first_word(&text[*at..]))).collect();
        format!("{:?} {}{marks}{bases}", it.kind, syntax.path_to(it).join("."))
    };
    assert_eq!(syntax.declarations().iter().map(show).collect::<Vec<_>>().join(", "), expected);
}

/// The text between `[[` and `]]` is the extent of the declaration of `it`.
#[track_caller]
fn check_extent(file: &str, marked: &str) {
    let text = marked.replace("[[", "").replace("]]", "");
    let syntax = parse(file, &text);
    let declaration = syntax.declarations().iter().find(|it| syntax.name(it) == "it").unwrap();
    assert_eq!(&text[syntax.extent(declaration)], marked.split_once("[[").unwrap().1.split_once("]]").unwrap().0);
}

#[test]
fn every_query_compiles() {
    assert!(Grammar::all().iter().all(|grammar| grammar.query().pattern_count() > 0));
}

#[test]
fn text_that_looks_like_syntax_is_none() {
    check_sites(
        "a.py",
        "from a import (\n  # note )\n  imported)\nimportance = call(plain, 'text', f'{x.member}')\n@call\ndef f(): x.both()",
    );
    check_sites("a.py", "x = 1\r# note\rcall()\r");
    check_sites(
        "a.ts",
        "// note import\nexport interface I { from: plain }\nimport { imported } from 'text';\nx['both'](); x?.both!(); call<T>(); new call; `text ${plain}`",
    );
    check_sites(
        "a.jsx",
        "const { imported } = require('text'); <call a={plain} />; <b>text's</b>; /text/; call.apply(this); call`text`",
    );
    check_sites(
        "a.rs",
        "/// note use\nuse a::{\n// note\nimported};\nfn f() { call::<u8>(plain); println!(\"text {plain}\", x.both(), call(1)); x.member; }",
    );
    check_sites(
        "a.go",
        "package a\nimport imported \"text\"\nfunc f() { call[int](plain); x.both(); _ = `text` } // note",
    );
    check_sites(
        "a.cpp",
        "#error text's\n#define M(x) call(x->member)\nusing a::imported;\nint f() { return a::call<int>(plain) + x->both(); } // note",
    );
}

#[test]
fn declarations_have_owners_kinds_and_scopes() {
    check_declarations(
        "a.py",
        "class A(b.B, C[int]):\n  size = 1\n  def __init__(self):\n    self.total = n = 0\n  @property\n  def p(s): ...\ndef f(): [x for x in y]",
        "Class A<B<C, Field A.size, Constructor A.__init__, Parameter A.__init__.self@, Field A.total, Variable A.__init__.n@, \
         Accessor A.p, Parameter A.p.s@, Function f, Variable f.x@",
    );
    check_declarations(
        "a.js",
        "pen.draw = function draw() {};\nA.prototype.b = () => {};\nexports.c = function () {};\nconst d = require('d');\nfunction t() { var o = { lift() {} }; }",
        "Method pen.draw, Method A.b, Function c, Function t, Variable t.o@, Method t.o.lift",
    );
    check_declarations(
        "a.ts",
        "export class A extends B<C> implements n.D { #e() {} constructor(private f: F) {} }\nfunction g(): void;\nconst h = (i) => {};",
        "Class A<B<D, Method A.e, Constructor A.constructor, Field A.f, Function g?, Function h, Parameter h.i@",
    );
    check_declarations(
        "a.h",
        "#ifndef A\n#define A\nnamespace n {\nclass API_ B : public C<D> { B(); virtual int *e() = 0; int (*f)(); };\n}\nint n::B::g() { V v(w); }\n#endif",
        "Macro A, Namespace n, Class n.B<C, Constructor n.B.B?, Method n.B.e?, Field n.B.f, Function n.B.g, Variable n.B.g.v@",
    );
    check_declarations(
        "a.go",
        "package a\ntype S[T any] struct { io.Reader; n int }\nfunc (s *S[T]) Run() {}\nvar x, y = 1, 2",
        "Struct S<Reader, TypeParameter S.T@, Field S.n, Method S.Run, Parameter S.Run.s@, Variable x, Variable y",
    );
    check_declarations(
        "a.rs",
        "trait T { fn a(); }\nimpl<X> m::T for S<X> { fn a() { let b = 1; } }",
        "Interface T, Method T.a?, Impl S<T, TypeParameter S.X@, Method S.a, Variable S.a.b@",
    );
}

#[test]
fn an_error_spoils_only_its_own_statement() {
    let text = "int a() {\n  one();\n  two( @ ;\n  three();\n}\n";
    let syntax = parse("a.c", text);
    assert_eq!(["one", "two", "three"].map(|name| syntax.is_clean(text.find(name).unwrap())), [true, false, true]);
    assert!(!parse("a.unknown", text).is_clean(0));
}

#[test]
fn an_include_guard_is_no_condition() {
    let text = "#ifndef G\n#define G\nint a;\n#if X /* \n */\nint b;\n#endif\n#include <p/q.h>\n#endif\n";
    let syntax = parse("a.h", text);
    assert_eq!(["a;", "b;"].map(|name| syntax.is_conditional(text.find(name).unwrap())), [false, true]);
    assert_eq!(syntax.includes().collect::<Vec<_>>(), ["p/q.h"]);
    assert_eq!(parse("a.h", "#include NAME\n").included(), [None]);
}

#[test]
fn an_extent_takes_in_documentation_and_decorators() {
    check_extent("a.py", "x = 1  # other\n[[# doc\n@a\ndef it():\n  pass]]\ny = 2");
    check_extent("a.ts", "// other\n\n[[/** doc */\nexport const it = () => 1;]]\nlet y;");
    check_extent("a.ts", "export class A {\n  [[@a\n  it() {}]]\n}");
    check_extent("a.rs", "fn a() {}\n[[/// doc\n#[inline]\npub fn it() {}]]");
    check_extent("a.cpp", "[[// doc\ntemplate <class T>\nstruct it { T t; };]]");
    check_extent("a.go", "package a\n[[// doc\ntype it struct{}]]");
    check_extent("a.go", "package a\nconst (\n  a = 1\n  [[// doc\n  it = 2]]\n)");
}

#[test]
fn a_test_is_the_container_of_its_calls() {
    let container = |file, text: &str| parse(file, text).container(text.find("here").unwrap());
    assert_eq!(container("a.js", "it('pays twice', () => { const a = here(); });").as_deref(), Some("pays twice"));
    assert_eq!(container("a.cc", "TEST_F(Bank, Pays) { here(); }").as_deref(), Some("Bank.Pays"));
    assert_eq!(container("a.ts", "const top = { a: here() };").as_deref(), Some("top"));
}

proptest! {
    #![proptest_config(crate::locate::tests::seeded(64))]

    #[test]
    fn no_text_makes_a_question_panic(text in "([a-c#é(){};:.'\"=<>/*\\\\\r\n ]|#if |#define |class |def |function |import )*") {
        for file in ["a.c", "a.cpp", "a.js", "a.tsx", "a.py", "a.go", "a.rs"] {
            let syntax = parse(file, &text);
            for (offset, _) in text.char_indices() {
                _ = (syntax.region(offset), syntax.site(offset), syntax.container(offset), syntax.qualifier(offset));
            }
            for declaration in syntax.declarations() {
                prop_assert!(text[syntax.extent(declaration)].contains(syntax.name(declaration)));
            }
        }
    }
}

#[test]
fn the_grammars_of_languages_whose_server_decides() {
    check_sites(
        "A.java",
        "import a.imported; // note\nclass A { void f() { call(plain, \"text\"); x.both(); y = x.member; } }",
    );
    check_sites(
        "a.cs",
        "/// <b>note</b>\n// note\nclass A { void F() { call(plain, $\"text {x.member}\"); x.both(); x?.both(); } }",
    );
    check_sites("a.php", "<p>text</p><?php use A\\imported; # note\ncall('text', \"text {$x->member}\"); $x->both();");
    check_sites("a.lua", "--[[ note ]] call(plain, [[text]]); x:both(); y = x.member");
    check_sites("a.dart", "// note\nvoid f() { call(plain, 'text $plain ${x.member}'); x.both(); }");
    check_sites("a.sh", "# note\ncall \"$plain $(call)\"");
    check_extent("a.sh", "#!/bin/sh\n[[# Does it.\nit() { :; }]]\n");
}

#[test]
fn a_component_is_code_only_in_its_scripts_and_expressions() {
    check_sites(
        "a.vue",
        "<script setup>\nimport { imported } from 'text'; call(); // note\n</script>\n\
         <template><!-- note --><p title=\"text\" :a=\"plain\">text {{ plain + 'text' }}</p></template>",
    );
    check_sites(
        "a.svelte",
        "<p>{a.replace(/}/g, plain) + b({}, plain)} text</p><p a={() => { /* } */ plain }}>text</p>",
    );
    check_sites("a.vue", "<style>.text { top: v-bind('abs(1) + plain'); left: v-bind(plain); text: 0 }</style>");
    check_sites("a.svelte", "<script>call();</script><!-- note --><p title=\"text {plain}\">text's {plain}</p>");
}
