use super::definitions;

/// Each definition as `kind parent.name first-signature-last`.
#[track_caller]
fn check(path: &str, text: &str, expected: &[&str]) {
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let all = definitions(path, &text);
        let shown = all.iter().map(|it| {
            let parent = it.parent.map_or(String::new(), |at| format!("{}.", all[at].name));
            let lines = format!("{}-{}-{}", it.lines.start(), it.signature_line, it.lines.end());
            format!("{:?} {parent}{} {lines}", it.kind, it.name)
        });
        assert_eq!(shown.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn lines_start_at_documentation_and_attributes() {
    let text = "// Apart.\n\n/// Doc.\n#[derive(Debug)]\nstruct A;\nimpl<T> From<T> for b::B<T> {\n    fn from() {\n        fn inner() {}\n    }\n}";
    let expected = [
        "Type A 3-5-5",
        "Implementation B 6-6-10",
        "Function B.from 7-7-9",
        "Function from.inner 8-8-8",
    ];
    check("a.rs", text, &expected);
    let text = "# Doc.\n@cached\ndef a():\n    local = 1\nLIMIT = 1\napp = make()\nb, c = 1, 2\n";
    check("a.py", text, &["Function a 1-3-4", "Constant LIMIT 5-5-5", "Variable app 6-6-6"]);
    let text = "class A {\n  /** Doc. */\n  @Test\n  void b() {}\n}";
    check("A.java", text, &["Class A 1-1-5", "Function A.b 2-4-4"]);
}

#[test]
fn definitions_within_rust_s_macro_calls_are_found() {
    let text = "cfg_rt! {\n    /// Doc.\n    pub fn spawn() {}\n    cfg_io! {\n        const A: u8 = 1;\n    }\n}\nfn after() { vec![1]; }";
    check("a.rs", text, &["Function spawn 2-3-3", "Constant A 5-5-5", "Function after 8-8-8"]);
}

#[test]
fn functions_that_are_values_have_the_name_that_they_are_given() {
    let text = "(function () {\n  var local = 1;\n  A.prototype.b = function () {};\n})();\nconst c = { d() {}, e: () => 1, f: 2 };\nexport default function () {}";
    let expected = [
        "Function b 3-3-3",
        "Variable c 5-5-5",
        "Function c.d 5-5-5",
        "Function c.e 5-5-5",
        "Function default 6-6-6",
    ];
    check("a.js", text, &expected);
}

#[test]
fn names_are_found_within_declarators_and_qualifiers() {
    let text = "int *Shop::find(int id) {}\nvoid (*hook)(int);\nconst A &get();\nShop::~Shop() {}";
    let expected = [
        "Function find 1-1-1",
        "Variable hook 2-2-2",
        "Prototype get 3-3-3",
        "Function ~Shop 4-4-4",
    ];
    check("a.cpp", text, &expected);
    let text = "package p\nconst (\n\t// Doc.\n\tA = 1\n)\nfunc (s *S) Run() {}\n";
    check("a.go", text, &["Module p 1-1-1", "Constant A 3-4-4", "Function Run 6-6-6"]);
}

#[test]
fn a_notebook_s_definitions_are_within_its_cells() {
    let text = "# %% cell 1\n%time (\n# %% cell 2\ndef a():\n    pass\n";
    check("a.ipynb", text, &["Cell  1-1-2", "Cell  3-3-5", "Function .a 4-4-5"]);
}

#[test]
fn a_file_without_a_grammar_has_none() {
    check("a.txt", "fn a() {}", &[]);
    check("rs", "fn a() {}", &[]);
}

#[test]
fn deep_nesting_is_cut_off() {
    for (path, open) in
        [("a.rs", "a! { fn b() {} "), ("a.js", "function a() {"), ("A.java", "class A {")]
    {
        let found = definitions(path, &(open.repeat(3000) + &"}".repeat(3000))).len();
        assert!((5..=40).contains(&found), "{path}: {found}");
    }
}
