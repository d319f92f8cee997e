use std::fs;
use std::sync::Mutex;

use tempfile::TempDir;

use super::*;

struct Fixture {
    folder: TempDir,
    site: Site,
    index: CodeIndex,
}

fn query(text: &str) -> CodeQuery<'static> {
    CodeQuery { text: text.into(), max_files: 10, ..CodeQuery::default() }
}

/// Lines that match no question.
fn filler(count: usize) -> String {
    (0..count).map(|number| format!("    step({number})\n")).collect()
}

/// Until then, files are too fresh to have stamps.
fn settle() {
    std::thread::sleep(Duration::from_millis(2100));
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("tree");
        fs::create_dir(&root).unwrap();
        let index = CodeIndex::new(folder.path().join("store"));
        let fixture = Self { folder, site: Site { root, ..Site::default() }, index };
        files.iter().for_each(|(path, text)| fixture.write(path, text));
        fixture
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.site.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn search(&self, query: &CodeQuery) -> CodeMatches {
        self.index.search(&self.site, query).unwrap()
    }

    fn found(&self, query: &CodeQuery) -> Vec<String> {
        self.search(query).files.into_iter().map(|file| file.path).collect()
    }

    fn paths(&self, text: &str) -> Vec<String> {
        self.found(&query(text))
    }

    fn best(&self, text: &str) -> FileMatch {
        self.search(&query(text)).files.remove(0)
    }

    fn index_folder(&self) -> PathBuf {
        disk::folder(&self.index.store, &self.site.root)
    }

    fn index_files(&self) -> Vec<PathBuf> {
        self.index_folder().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// How many rows on disk have a term, outdated ones included.
    fn stored(&self, term: &str) -> usize {
        let (snapshot, mut count) = (disk::Snapshot::open(&self.index_folder()), 0);
        let each =
            |_, it: segment::Posting| count += usize::from(it.field() == document::Field::Text);
        snapshot.postings(terms::digest(term), each).unwrap();
        count
    }
}

#[test]
fn identifiers_match_whole_in_parts_and_abbreviated() {
    let tree = Fixture::new(&[
        ("a.rs", "fn run() { let pool = ThreadPool::new(); env(\"SHOP_WORKER_THREADS\"); }"),
        ("config.rs", "fn open() {}"),
        ("c.py", "# 连接数据库失败\nretry = 1"),
    ]);
    for text in ["threadpool", "thread pools", "thread_pool", "workers", "SHOP_WORKER_THREADS"] {
        assert_eq!(tree.paths(text), ["a.rs"], "{text}");
    }
    assert_eq!(tree.paths("the configuration"), ["config.rs"]);
    assert_eq!(tree.paths("数据库"), ["c.py"]);
}

#[test]
fn a_bare_name_brings_its_definition_first() {
    let tree = Fixture::new(&[
        ("total.rs", &"fn show(cart: Cart) { print(cart.total()); }\n".repeat(20)),
        ("a.rs", "impl Bill {\n    fn total(&self) {}\n}\n"),
        (
            "b.rs",
            &format!(
                "impl Cart {{\n    fn fill() {{\n{}    }}\n    fn total(&self) {{}}\n}}\n",
                filler(40)
            ),
        ),
    ]);
    assert_eq!(tree.best("fn Cart::total").path, "b.rs");
    assert_eq!(tree.paths("total").last().unwrap(), "total.rs");
    let best = tree.best("Cart::total");
    assert_eq!((best.path.as_str(), best.reasons[0]), ("b.rs", Reason::Definition));
    assert_eq!((&best.passages[0].lines, &best.passages[0].enclosing), (&(44..=44), &vec![1]));
}

#[test]
fn a_trace_and_an_error_message_find_their_line() {
    let long = format!(
        "def pay():\n{0}    fail(\"the card was not accepted by %s\")\n{0}    fail(f'bad card {{number}} for {{name}}')\n",
        filler(80)
    );
    let tree =
        Fixture::new(&[("shop/pay.py", &long), ("card.py", "def accept_card(card):\n    pass\n")]);
    let cases = [
        ("File \"/srv/x/shop/pay.py\", line 140\nKeyError: card", Reason::Trace, 140),
        ("Error: the card was not accepted by Visa", Reason::Phrase, 82),
        ("bad card 4711 for Ann Lee", Reason::Phrase, 163),
    ];
    for (text, reason, line) in cases {
        let FileMatch { path, reasons, passages, .. } = tree.best(text);
        assert_eq!(
            (path.as_str(), reasons[0], passages[0].best_line),
            ("shop/pay.py", reason, line)
        );
        assert!(passages[0].lines.contains(&line) && passages[0].lines.clone().count() <= 30);
        assert_eq!(passages[0].enclosing, [1]);
    }
}

#[test]
fn a_file_gains_from_defining_what_the_best_match_uses() {
    let tree = Fixture::new(&[
        ("a.py", "def retry_once():\n    pass\n"),
        ("b.py", "def retry_later():\n    pass\n"),
        ("upload.py", "def send():\n    retry_later()\n"),
    ]);
    let files = tree.search(&query("retry an upload")).files;
    let place = |path| files.iter().position(|file| file.path == path).unwrap();
    assert!(place("b.py") < place("a.py"));
    assert_eq!(files[place("b.py")].reasons, [Reason::Words, Reason::Referenced]);
}

#[test]
fn source_comes_first_unless_the_question_asks_for_something_else() {
    let text = "def refund(order):\n    return order.refund()\n";
    let others = ["tests/test_a.py", "docs/a.md", "examples/a.py", "vendor/a.py", "CHANGELOG.md"];
    let tree = Fixture::new(&others.map(|path| (path, text)));
    tree.write("z.py", text);
    assert_eq!(tree.best("refund an order").path, "z.py");
    assert_eq!(tree.best("tests of refunds").path, "tests/test_a.py");
    assert_eq!(tree.best("refund in the changelog").path, "CHANGELOG.md");
}

#[test]
fn a_search_keeps_to_its_paths_its_literal_and_source() {
    let tree = Fixture::new(&[
        ("a/x.py", "refund = 1\n"),
        ("ab/x.py", &format!("refund = 2\n{}prefunded->[0]\n", filler(60))),
        ("tests/x.py", "refund = 3\n"),
    ]);
    assert_eq!(tree.found(&CodeQuery { under: vec!["a".into()], ..query("refund") }), ["a/x.py"]);
    assert_eq!(tree.found(&CodeQuery { without_tests: true, ..query("refund") }).len(), 2);
    for text in ["", "refund"] {
        let files =
            tree.search(&CodeQuery { literal: Some("unded->[".into()), ..query(text) }).files;
        let lines: Vec<_> =
            files.iter().flat_map(|it| &it.passages).map(|it| it.best_line).collect();
        assert_eq!(lines, [62]);
    }
}

#[test]
fn any_text_is_a_question_and_any_file_can_be_cut() {
    let texts =
        ["", " ", "\"", "a AND (b", "*", "_", "x.py:0", "x.py:99999999", "é::猫", "\0\r\n", "``"];
    let tree = Fixture::new(&[
        ("x.py", "a = b\r\n\r\n"),
        ("empty.py", ""),
        ("odd.rs", &texts[..9].join("\n")),
    ]);
    for text in texts.into_iter().chain([&*"a b ".repeat(5000)]) {
        for literal in [None, Some(text.to_owned())] {
            for file in tree.search(&CodeQuery { literal, ..query(text) }).files {
                let count = file.text.lines().count() as u32;
                for Passage { lines, best_line, .. } in file.passages {
                    assert!(
                        *lines.start() > 0 && *lines.end() <= count && lines.contains(&best_line)
                    );
                }
            }
        }
    }
    assert_eq!(tree.paths("NOT (b").len(), 2);
}

#[test]
fn a_named_file_gives_its_matches_or_its_main_definitions() {
    let text = format!(
        "# Licence\nimport os\n\ndef small():\n    refund()\n\ndef large():\n{}",
        filler(50)
    );
    let best = |text_of_query| passages("a.py", &text, &query(text_of_query)).remove(0).lines;
    assert_eq!(best("refund"), 4..=5);
    assert_eq!(best("nothing"), 7..=36);
}

#[test]
fn answers_follow_edits_back_and_forth() {
    let tree = Fixture::new(&[]);
    for (now, before) in [("stripe", "adyens"), ("adyens", "stripe"), ("stripe", "adyens")] {
        tree.write("pay.rs", &format!("fn charge_{now}() {{}}"));
        assert!(tree.best(now).text.contains(now));
        assert!(tree.paths(before).is_empty());
    }
}

#[test]
fn a_later_search_reads_only_what_changed() {
    let tree =
        Fixture::new(&[("a.rs", "fn alpha() {}"), ("b.rs", "fn beta() {}"), ("c.bin", "\0")]);
    tree.write("large.txt", &"x".repeat(3 << 20));
    let read_by_search = || {
        let calls = Mutex::new(0);
        let progress = |_, _| *calls.lock().unwrap() += 1;
        let matches = tree.search(&CodeQuery { progress: Some(&progress), ..query("alpha") });
        assert_eq!((matches.indexed, matches.too_large), (2, 1));
        (calls.into_inner().unwrap(), matches.files.len())
    };
    settle();
    assert_eq!(read_by_search(), (4, 1));
    assert_eq!(read_by_search(), (0, 1));
    tree.write("b.rs", "fn b() { alpha() }");
    assert_eq!(read_by_search(), (1, 2));
}

#[test]
fn a_file_that_is_deleted_ignored_or_secret_leaves_no_terms() {
    let tree = Fixture::new(&[
        ("a.rs", "quartz"),
        ("b.rs", "zircon"),
        ("c.rs", "garnet"),
        ("d.rs", "topaz"),
    ]);
    tree.write(".env", "KEY=onyx");
    tree.index.catch_up(&tree.site, None).unwrap();
    let stored = || ["quartz", "zircon", "garnet", "topaz", "onyx"].map(|term| tree.stored(term));
    assert_eq!(stored(), [1, 1, 1, 1, 0]);
    tree.write(".gitignore", "a.rs");
    assert!(tree.paths("quartz").is_empty());
    assert_eq!(stored(), [0, 1, 1, 1, 0]);
    let key = ["-----BEGIN RSA PRIVATE", " KEY-----\n", &"MIIEow3x".repeat(8), "\n"].concat();
    tree.write("b.rs", &format!("zircon\n{key}"));
    fs::remove_file(tree.site.root.join("c.rs")).unwrap();
    assert_eq!(tree.paths("zircon garnet topaz"), ["d.rs"]);
    assert_eq!(stored(), [0, 0, 0, 1, 0]);
}

#[test]
fn damage_to_any_file_of_the_index_changes_no_answer() {
    let tree = Fixture::new(&[("a.rs", "fn alpha() {}"), ("b.rs", "fn beta() { alpha() }")]);
    let damages: [fn(&Path); 4] = [
        |file| {
            let mut bytes = fs::read(file).unwrap();
            // In a segment, these are blocks.
            bytes.iter_mut().rev().take(2048).for_each(|byte| *byte ^= 1);
            fs::write(file, bytes).unwrap();
        },
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "").unwrap(),
        |file| {
            let mut bytes = fs::read(file).unwrap();
            bytes.iter_mut().take(20).for_each(|byte| *byte ^= 1);
            fs::write(file, bytes).unwrap();
        },
    ];
    settle();
    tree.index.catch_up(&tree.site, None).unwrap();
    assert_eq!(tree.index_files().len(), 2);
    let kind = |file: &PathBuf| file.extension().or(file.file_name()).map(ToOwned::to_owned);
    for damaged in tree.index_files().iter().map(kind) {
        for damage in damages {
            tree.index_files().iter().filter(|it| kind(it) == damaged).for_each(|it| damage(it));
            assert_eq!(tree.paths("alpha"), ["a.rs", "b.rs"], "{damaged:?}");
            assert_eq!(tree.stored("alpha"), 2, "{damaged:?}");
        }
    }
}

#[test]
fn it_answers_beside_another_writer_and_without_a_store() {
    let mut tree = Fixture::new(&[("a.rs", "fn alpha() {}")]);
    let _held = disk::Lock::take(&tree.index_folder(), Duration::ZERO).unwrap();
    assert_eq!(tree.paths("alpha"), ["a.rs"]);
    assert!(tree.index_files().is_empty());

    fs::write(tree.folder.path().join("file"), "").unwrap();
    tree.index = CodeIndex::new(tree.folder.path().join("file/store"));
    assert_eq!(tree.paths("alpha"), ["a.rs"]);
    assert!(tree.index.catch_up(&tree.site, None).is_err());
}

#[test]
fn a_late_answer_counts_what_is_pending_and_a_catch_up_finishes_it() {
    let tree = Fixture::new(&[]);
    (0..100).for_each(|number| tree.write(&format!("{number}.rs"), "fn alpha() {}"));
    let partial = tree.search(&CodeQuery { deadline: Some(Duration::ZERO), ..query("alpha") });
    assert!(partial.pending > 0 && partial.files.len() == 10);
    assert_eq!(partial.indexed + partial.pending, 100);
    tree.index.catch_up(&tree.site, None).unwrap();
    assert_eq!(tree.stored("alpha"), 100);
}

#[test]
fn many_rounds_of_edits_leave_few_segments_and_the_same_answers() {
    let mut tree = Fixture::new(&[]);
    for round in 0..12 {
        for number in round * 30..round * 30 + 40 {
            tree.write(&format!("{number}.rs"), &"alpha beta\n".repeat(1 + (round + number) % 7));
        }
        tree.index.catch_up(&tree.site, None).unwrap();
    }
    assert!(tree.index_files().len() <= 10);
    let all = CodeQuery { max_files: 1000, ..query("alpha") };
    let followed = tree.found(&all);
    tree.index = CodeIndex::new(tree.folder.path().join("new"));
    assert_eq!((followed.len(), followed), (370, tree.found(&all)));
}

#[test]
fn each_workspace_has_its_own_index_and_only_indexes_are_removed() {
    let (one, mut two) = (Fixture::new(&[("a.rs", "alpha")]), Fixture::new(&[("a.rs", "beta")]));
    two.index = one.index.clone();
    assert_eq!((one.paths("alpha").len(), two.paths("alpha").len()), (1, 0));
    let foreign = one.index.store.join("code/mine.1");
    fs::create_dir(&foreign).unwrap();
    CodeIndex::remove_all(&one.index.store).unwrap();
    assert!(foreign.exists() && !one.index_folder().exists() && !two.index_folder().exists());
}
