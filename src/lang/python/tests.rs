use crate::lang::testing::{moved, reading, renamed};

const SHOP: [(&str, &str); 2] =
    [("shop/__init__.py", ""), ("shop/till.py", "class Till:\n    def §ring(self):\n        pass\n")];

#[track_caller]
fn reads(name: &str, text: &str, expected: &str) {
    assert_eq!(reading(&[&SHOP[..], &[(name, text)]].concat()), expected, "{text}");
}

#[test]
fn a_dotted_path_is_resolved_as_code() {
    let probe = "_sextant_.Till.|ring";
    reads("test_a.py", "@mock.patch('shop.till.Till.¦ring')\ndef test(m): ...\n", probe);
    reads("test_a.py", "monkeypatch.setattr(\"shop.till.Till.¦ring\", 1)\n", probe);
    reads("pyproject.toml", "[project.scripts]\nshop = \"shop.till:Till.¦ring\"\n", probe);
    reads("setup.cfg", "console_scripts =\n    shop = shop.till:Till.¦ring\n", probe);
    reads("test_a.py", "patch(f'{MODULE}.Till.¦ring')\n", "unknown");
    let command = ("pyproject.toml", "ring = \"shop.¦ring:main\"\n");
    assert_eq!(reading(&[SHOP[0], SHOP[1], ("shop/ring.py", ""), command]), "other");
    reads("test_a.py", "patch('os.bell.¦ring')\n", "other");
}

#[test]
fn an_attribute_is_a_member_of_the_value_before_it() {
    reads("a.py", "patch.object(Till, '¦ring')\n", "member of Till");
    reads("a.py", "mocker.patch.object(target=shop.Till, attribute='¦ring')\n", "member of shop.Till");
    reads("a.py", "getattr(make(), \"¦ring\", None)\n", "member of make()");
}

#[test]
fn a_string_is_a_doubt_unless_its_use_shows_it_to_be_words() {
    reads("a.py", "ACTIONS = ['¦ring']\n", "unknown");
    reads("a.py", "call(till, '¦ring')\n", "unknown");
    reads("a.py", "eval('till.¦ring() + 1')\n", "unknown");
    reads("Makefile", "run:\n\tpython -c \"from shop.till import Till; Till().¦ring()\"\n", "unknown");
    reads("a.py", "'%(¦ring)s' % vars(till)\n", "unknown");
    reads("a.py", "print('¦ring')\n", "other");
    reads("a.py", "x = 'the bells ¦ring twice'\n", "other");
    reads("a.py", "x = row['¦ring']\n", "other");
    reads("a.py", "@pytest.fixture(scope='¦ring')\ndef bell(): ...\n", "other");
    reads("a.py", "# ¦ring\n", "other");
}

#[test]
fn parametrize_names_the_parameters_of_its_own_test() {
    let test = |first: &str, second: &str| {
        let text = format!(
            "@pytest.mark.parametrize('a, {first}size', [])\ndef test_a(a, §size): ...\n\
             @pytest.mark.parametrize(['{second}size'], [])\ndef test_b(size): ...\n"
        );
        reading(&[("test_a.py", &text)])
    };
    assert_eq!([test("¦", ""), test("", "¦")], ["same", "other"]);
}

#[tokio::test]
async fn a_name_that_a_framework_looks_for_is_a_doubt() {
    let doubts =
        async |text: &str| renamed(&[("a.py", text)], "other").await.iter().any(|line| line.starts_with("doubt"));
    assert!(doubts("class V(NodeVisitor):\n    def §visit_Call(self): ...\n").await);
    assert!(doubts("@cli.command()\ndef §serve(): ...\n").await);
    assert!(doubts("class User(BaseModel):\n    §name: str\n").await);
    assert!(doubts("def §on_open(): ...\ndef run(e):\n    globals()[f'on_{e}']()\n").await);
    assert!(doubts("def greet(§name): ...\ngreet(**dict(¦name=1))\n").await);
    assert!(!doubts("@cli.command('serve')\ndef §serve(): ...\n").await);
    assert!(!doubts("class User:\n    §name: str\n").await);
}

#[tokio::test]
async fn a_name_that_changes_meaning_by_its_spelling_is_refused() {
    assert_eq!(renamed(&[("test_a.py", "def §test_sum(): ...\n")], "check_sum").await, ["INVALID_NAME"]);
    let files = [("a.py", "def §fee(): ...\n"), ("b.py", "from a import *\nfee()\n")];
    assert_eq!(renamed(&files, "_fee").await, ["INVALID_NAME"]);
    let files = [("a.py", "class A:\n    def §fee(self): ...\nA().fee()\n")];
    assert_eq!(renamed(&files, "__fee").await, ["INVALID_NAME"]);
}

#[tokio::test]
async fn a_move_follows_dotted_strings_and_doubts_what_a_module_finds_beside_itself() {
    let files = [
        ("shop/__init__.py", ""),
        ("shop/fees.py", "RATES = open(Path(__file__).parent / 'rates.csv')\n"),
        ("shop/rates.csv", ""),
        ("shop/core/__init__.py", ""),
        ("pyproject.toml", "run = \"shop.fees:main\"\n"),
    ];
    let expected = ["pyproject.toml: run = \"shop.core.fees:main\"", "doubt shop/fees.py:1"];
    assert_eq!(moved(&files, "shop/fees.py", "shop/core/fees.py").await, expected);
    assert_eq!(moved(&files, "shop/fees.py", "shop/costs.py").await, ["pyproject.toml: run = \"shop.costs:main\""]);
}
