//! The frames that a context draws on.

use annal::{BuildContext, Context, Engine, ErrorCode, ItemKind, PutFrame, Rebuild};

use crate::desk::*;
use crate::fixture::*;

const FILES: &[(&str, &str)] = &[
    ("src/billing.rs", "/// Refunds a payment.\npub fn refund() {}"),
    ("src/mail.rs", "/// Sends a letter.\npub fn send() {}"),
];

fn asking(query: &str) -> BuildContext {
    BuildContext::default().query(query)
}

fn paths(context: &Context) -> Vec<&str> {
    let frames = context.included.iter().filter(|item| item.kind == ItemKind::Frame);
    frames.map(|item| item.path.as_deref().unwrap()).collect()
}

async fn found(engine: &Engine, query: &str) -> Vec<String> {
    paths(&engine.build_context(asking(query)).await.unwrap())
        .into_iter()
        .map(String::from)
        .collect()
}

#[tokio::test]
async fn scan_outlines_the_workspace_and_calls_no_model() {
    let (desk, fresh) = (Desk::new(&[]).await, folder(FILES));
    let context = at(&desk, &fresh)
        .build_context(asking("How are payments refunded?").scan(true).no_code(true))
        .await
        .unwrap();
    assert_eq!(paths(&context)[0], "src/billing.rs");
    assert!(
        context.prompt().contains("pub fn refund() — Refunds a payment."),
        "{}",
        context.prompt()
    );
    assert!(!paths(&context).contains(&"src/mail.rs") && desk.model.calls().is_empty());

    write_file(&fresh, "src/billing.rs", "pub fn refund_twice() {}");
    let later =
        at(&desk, &fresh).build_context(asking("refund").scan(true).no_code(true)).await.unwrap();
    assert!(later.prompt().contains("refund_twice") && !later.prompt().contains("stale"));
    assert_eq!(desk.show_context(context.receipt.as_ref().unwrap()).await.unwrap(), context);
}

#[tokio::test]
async fn a_workspace_cannot_turn_outlining_into_sending() {
    let settings = "[agents.outline]\nprovider = 'model'\nsystem_prompt = 's'\nmetadata = { user_prompt_file = 'f', user_prompt_directory = 'd' }";
    let desk = Desk::new(&[FILES[0], ("annal.toml", settings)]).await;
    let context = desk.build_context(asking("refund").scan(true).no_code(true)).await.unwrap();
    assert!(context.prompt().contains("pub fn refund()") && desk.model.calls().is_empty());
}

#[tokio::test]
async fn a_path_brings_the_best_frame_of_each_type_with_its_label() {
    let desk = Desk::new(FILES).await;
    desk.generate("src/mail.rs").await;
    desk.write("src/mail.rs", "edited");
    for note in ["Superseded.", "Never send twice."] {
        desk.put_frame(PutFrame::new("src/mail.rs", note)).await.unwrap();
    }
    let of = |path: &str| BuildContext::default().paths(vec![path.into()]);
    let context = desk.build_context(of("src/mail.rs")).await.unwrap();
    let stale: Vec<_> = context.included.iter().map(|item| item.stale).collect();
    assert_eq!(stale, [Some(false), Some(true)]);
    assert!(
        context.prompt().contains("Never send twice.") && !context.prompt().contains("Superseded.")
    );
    assert!(context.prompt().contains("[stale"), "{}", context.prompt());
    refused(desk.build_context(of("../mail.rs")).await, ErrorCode::PathNotInTree, "outside");
}

#[tokio::test]
async fn search_follows_edits_renames_and_deletions_within_the_project() {
    let desk = Desk::new(FILES).await;
    desk.put_frame(PutFrame::new("src/mail.rs", "Talks to Postfix.")).await.unwrap();
    let other = desk.in_project("p2");
    other.scan().await.unwrap();
    assert!(found(&other, "postfix").await.is_empty());

    desk.write("src/mail.rs", "edited");
    assert_eq!(desk.build_context(asking("postfix")).await.unwrap().included[0].stale, Some(true));
    desk.remove("src/mail.rs");
    assert!(found(&desk, "postfix").await.is_empty());
    desk.write("post.rs", FILES[1].1);
    desk.scan().await.unwrap();
    assert_eq!(found(&desk, "postfix").await, ["post.rs"]);
}

#[tokio::test]
async fn a_long_history_or_many_copies_crowd_nothing_out() {
    let desk = Desk::new(&[("busy", "1"), ("quiet", "2"), ("v1/lib", "3"), ("v2/lib", "3")]).await;
    let put = async |path, text| desk.put_frame(PutFrame::new(path, text)).await.unwrap();
    put("quiet", "A ledger, and some more words.").await;
    put("v1/lib", "Vendored.").await;
    put("v2/lib", "Vendored.").await;
    put("busy", "Obsolete.").await;
    desk.rebuild(Rebuild::default()).await.unwrap();
    let history: String =
        (0..250).map(|n| format!(r#"{{"path": "busy", "content": "Ledger {n}."}}"#)).collect();
    desk.import_frames(annal::Import::new(annal::Input::text(history))).await.unwrap();
    for _ in ["from the index and its tail", "from the index alone"] {
        assert_eq!(found(&desk, "ledger").await, ["busy", "quiet"]);
        assert_eq!(found(&desk, "vendored").await.len(), 1);
        assert!(found(&desk, "obsolete").await.is_empty());
        desk.rebuild(Rebuild::default()).await.unwrap();
    }
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_long_frame_gives_its_opening_and_the_lines_that_match() {
    let source: String = (0..100).map(|n| format!("fn step{n}() {{}}\n")).collect();
    let desk = Desk::new(&[("long.rs", &source)]).await;
    let context = desk.build_context(asking("step77").scan(true).no_code(true)).await.unwrap();
    let has = |text| context.prompt().contains(text);
    assert!(has("[excerpt]") && has("step0()") && has("step77()") && !has("step50()"));
}

#[tokio::test]
async fn a_path_that_has_no_frame_is_listed_as_left_out() {
    let desk = Desk::new(FILES).await;
    desk.generate("src/mail.rs").await;
    let paths = ["src/mail.rs", "src", "src/mail.rs"].map(Into::into);
    let context = desk.build_context(BuildContext::default().paths(paths)).await.unwrap();
    let left_out = context.left_out.iter().map(|item| (item.path.as_deref(), item.reason.as_str()));
    assert_eq!(Vec::from_iter(left_out), [(Some("src"), "no_frames")]);
    assert_eq!(context.left_out_counts, [(annal::Omission::NoFrames, 1)].into());
    assert_eq!(desk.show_context(context.receipt.as_ref().unwrap()).await.unwrap(), context);
}
