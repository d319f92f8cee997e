//! What a context serves of the files, and its proof.

use std::collections::HashSet;

use annal::{ErrorCode, ListReceipts, LogFilter, Omission, Options, Purge, PutFrame};

use super::*;
use crate::desk::*;
use crate::fixture::*;

async fn logged_excerpts(desk: &Desk) -> usize {
    let records = desk.log_page(LogFilter::default(), 1000).await.unwrap().records;
    records.iter().flat_map(|it| &it.events).filter(|it| it.kind == "excerpt.added").count()
}

#[tokio::test]
async fn a_question_gets_the_lines_inside_a_function_with_no_scan() {
    let (store, dir) = (Store::new().await, folder(FILES));
    let context =
        at(&store, &dir).build_context(asking("Where is a reversal posted?")).await.unwrap();
    assert_eq!(excerpts(&context)[0].0, "src/billing.rs");
    assert!(context.prompt().starts_with("## Code\n- src/billing.rs:"), "{}", context.prompt());
    assert!(context.prompt().contains("\n  8:         ledger::post_reversal(cents);\n"));
    assert_eq!(context.included[0].reason, "has words of the query");
    let without = at(&store, &dir).build_context(asking("reversal").no_code(true)).await.unwrap();
    assert!(
        without.included.is_empty() && without.warnings[0].contains("nothing in scope matches")
    );
}

#[tokio::test]
async fn a_receipt_replays_after_its_file_is_deleted_and_its_excerpt_is_logged_once() {
    let desk = Desk::new(FILES).await;
    desk.build_context(asking("postfix").dry_run(true)).await.unwrap();
    assert_eq!(logged_excerpts(&desk).await, 0);
    let (first, second) =
        tokio::join!(desk.build_context(asking("postfix")), desk.build_context(asking("connect")));
    let first = first.unwrap();
    assert_eq!(first.prompt(), second.unwrap().prompt());
    assert_eq!(logged_excerpts(&desk).await, 1);

    desk.remove("src/mail.rs");
    assert!(desk.build_context(asking("postfix")).await.unwrap().included.is_empty());
    let replayed = desk.show_context(first.receipt.as_ref().unwrap()).await.unwrap();
    assert!(replayed.verified && replayed.prompt().contains("connect(\"postfix\")"));
    assert_eq!(replayed, first);
    let served = ListReceipts::default().served(first.included[0].id.clone().unwrap());
    assert_eq!(desk.list_receipts(served).await.unwrap().receipts.len(), 2);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn erasing_an_excerpt_takes_those_that_share_its_lines_and_leaves_no_bytes() {
    let desk = Desk::new(&[("a.py", "def gate():\n    open_with('zanzibar')\n"), FILES[1]]).await;
    let other = desk.build_context(asking("postfix")).await.unwrap();
    let old = desk.build_context(asking("zanzibar")).await.unwrap();
    desk.write("a.py", "def gate(wide):\n    open_with('zanzibar')\n");
    let new = desk.build_context(asking("zanzibar")).await.unwrap();
    desk.remove("a.py");

    let id = new.included[0].id.as_ref().unwrap();
    refused(desk.in_project("other").erase_frame(id).await, ErrorCode::NotFound, "not found");
    assert_eq!(desk.erase_frame(id).await.unwrap().receipts, 2);
    for context in [old, new] {
        let replayed = desk.show_context(context.receipt.as_ref().unwrap()).await.unwrap();
        assert_eq!((replayed.verified, replayed.prompt()), (false, "## Code\n- [erased]\n"));
    }
    assert!(desk.show_context(other.receipt.as_ref().unwrap()).await.unwrap().verified);
    desk.store.assert_sound().await;
    desk.purge(Purge::default()).await.unwrap();
    let bytes = std::fs::read(desk.store.dir.path().join("annal.redb")).unwrap();
    assert!(!bytes.windows(9).any(|it| it == b"open_with"));
    let left = desk.store.dir.path().join("code").read_dir().into_iter().flatten().flatten();
    assert!(left.map(|it| it.metadata().unwrap()).all(|it| it.is_file() && it.len() == 0));
}

#[tokio::test]
async fn each_worktree_and_branch_gets_its_own_lines_and_notes() {
    let (stripe, adyen) = ("fn charge_stripe() {}", "fn charge_adyen() {}");
    let desk = Desk::new(&[("pay.rs", stripe)]).await;
    desk.put_frame(PutFrame::new("pay.rs", "Webhooks come from Dublin.")).await.unwrap();
    desk.write("pay.rs", adyen);
    desk.put_frame(PutFrame::new("pay.rs", "Webhooks come from Amsterdam.")).await.unwrap();
    let worktree = folder(&[("pay.rs", adyen)]);
    desk.write("pay.rs", stripe);

    let prompt = async |engine: &Engine, query| {
        engine.build_context(asking(query).scan(true)).await.unwrap().prompt().to_owned()
    };
    assert!(prompt(&at(&desk, &worktree), "adyen").await.contains("Amsterdam"));
    let main = prompt(&desk, "stripe").await;
    assert!(main.contains(stripe) && main.contains("Dublin") && !main.contains("Amsterdam"));
    assert!(prompt(&desk, "dublin").await.contains("Dublin"));
    assert_eq!([prompt(&desk, "adyen").await, prompt(&desk, "amsterdam").await], ["", ""]);
}

#[tokio::test]
async fn secrets_and_ignored_files_are_neither_served_nor_logged() {
    let desk = Desk::new(&[
        (".gitignore", "local.py"),
        ("local.py", "database = 'hunter1'"),
        (".env", "DATABASE=hunter2"),
        (
            "config/database.yml",
            "database:\n  password: hunter3\n  url: postgres://app:hunter4@db/shop\n",
        ),
    ])
    .await;
    let named = ["local.py", ".env", "config/database.yml"].map(Into::into);
    let context =
        desk.build_context(asking("database password").paths(named).scan(true)).await.unwrap();
    assert!(context.prompt().contains("password: [masked]"), "{}", context.prompt());
    assert!(!context.prompt().contains("hunter"));
    assert!(found(&desk, SearchCode::new("hunter1 hunter2 hunter3 hunter4")).await.is_empty());
    let log = desk.log_page(LogFilter::default(), 1000).await.unwrap();
    assert!(!serde_json::to_string(&log).unwrap().contains("hunter"));
}

fn handlers(file: usize) -> String {
    let body: String =
        (0..20).map(|n| format!("    total += invoice.line({n}) * {file}\n")).collect();
    (0..10).map(|n| format!("def settle_{n}(invoice):\n{body}\n")).collect()
}

#[tokio::test]
async fn ten_or_more_files_fit_the_default_budget_and_a_larger_one_is_used() {
    let desk = Desk::with(Options::default(), &[]).await;
    (0..60).for_each(|n| desk.write(&format!("m{n}.py"), handlers(n)));
    let mut files_before = 9;
    for budget in [4000, 30_000] {
        let context = desk.build_context(asking("settle an invoice").budget(budget)).await.unwrap();
        let served = excerpts(&context);
        let files = served.iter().map(|it| it.0).collect::<HashSet<_>>().len();
        assert!(files > files_before, "{files} files in {budget}");
        assert!((budget / 10 * 9..=budget).contains(&context.tokens), "{}", context.tokens);
        let lines: Vec<_> =
            served.iter().flat_map(|&(path, [a, b])| (a..=b).map(move |n| (path, n))).collect();
        assert_eq!(lines.iter().collect::<HashSet<_>>().len(), lines.len(), "a line came twice");
        files_before = files;
    }
}

#[tokio::test]
async fn a_named_line_comes_first_under_its_signature_and_a_missing_path_is_reported() {
    let desk = Desk::with(Options::default(), &[("long.py", &handlers(1)), FILES[0]]).await;
    let paths = ["gone.rs", "long.py:106"].map(Into::into);
    let context = desk.build_context(asking("refund").paths(paths).budget(300)).await.unwrap();
    let (path, [first, last]) = excerpts(&context)[0];
    assert!(
        path == "long.py" && (90..=106).contains(&first) && last >= 106,
        "{}",
        context.prompt()
    );
    assert!(context.prompt().contains("  89: def settle_4(invoice):\n"), "{}", context.prompt());
    assert_eq!(context.left_out_counts, [(Omission::NoSuchPath, 1)].into());
    assert_eq!(context.warnings, ["gone.rs is not in the workspace, or is ignored"]);
}

#[tokio::test]
async fn a_named_file_s_outline_is_cut_to_fit_and_repeats_no_excerpt() {
    let source: String = (0..300).map(|n| format!("fn step{n}() {{}}\n\n\n\n\n")).collect();
    let desk = Desk::with(Options::default(), &[("long.rs", &source), FILES[0]]).await;
    let named = BuildContext::default().paths(["long.rs".into()]).budget(400).scan(true);
    let context = desk.build_context(named.clone()).await.unwrap();
    assert!(context.prompt().contains("long.rs [excerpt]") && context.prompt().contains("step0()"));
    let context = desk.build_context(named.query("step277")).await.unwrap();
    assert_eq!(context.included[0].kind, ItemKind::Excerpt);
    assert!(context.included.iter().any(|item| item.kind == ItemKind::Frame));
    assert_eq!(context.prompt().matches("step277()").count(), 1, "{}", context.prompt());
}

#[tokio::test]
async fn an_outline_that_was_stored_with_a_password_is_served_without_it() {
    let desk = Desk::new(&[("db.yml", "host: db\npassword: hunter\n")]).await;
    let old = r#"{"path": "db.yml", "content": "host: db\npassword: hunter", "writer": "outline", "provider": "outline"}"#;
    desk.import_frames(annal::Import::new(annal::Input::text(old)).allow_secrets(true))
        .await
        .unwrap();
    let context =
        desk.build_context(BuildContext::default().paths(["db.yml".into()])).await.unwrap();
    assert!(context.prompt().contains("host: db") && !context.prompt().contains("hunter"));
    assert_eq!(contents(&desk.frames("db.yml").await), ["host: db\npassword: [masked]"]);

    desk.write(".gitignore", "db.yml");
    let context = desk.build_context(BuildContext::default().paths(["db.yml".into()])).await;
    assert_eq!(context.unwrap().prompt(), "");
}

#[tokio::test]
async fn every_named_line_is_served_and_a_named_folder_s_matches_come_first() {
    let desk = Desk::with(
        Options::default(),
        &[("long.py", &handlers(1)), ("b/weak.txt", "a b c d zebra")],
    )
    .await;
    let lines = ["long.py:10", "long.py:190"].map(Into::into);
    let context =
        desk.build_context(BuildContext::default().paths(lines).budget(500)).await.unwrap();
    assert!(context.prompt().contains("\n  10: ") && context.prompt().contains("\n  190: "));

    (0..30).for_each(|n| desk.write(&format!("a/zebra{n}.py"), format!("def zebra(): return {n}")));
    let context = desk.build_context(asking("zebra").paths(["b".into()])).await.unwrap();
    assert_eq!((excerpts(&context)[0].0, context.left_out.len()), ("b/weak.txt", 0));
}
