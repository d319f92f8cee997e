//! Erasing by age.

use std::time::Duration;

use annal::ErrorCode::*;
use annal::{
    BuildContext, CompactSession, Engine, Expired, FailureKind, ForkSession, Form, Maintain,
    UpdateElement,
};

use super::{holds, receipt, say};
use crate::desk::{Desk, until};
use crate::fixture::*;
use crate::sessions::on;

fn configure(store: &Store, text: &str) {
    write_file(&store.dir, "config.toml", text);
}

/// Memories, sessions, receipts, calls and users, which a dry run has to foretell.
async fn run(engine: &Engine) -> [u64; 5] {
    let foretold = engine.preview_retention().await.unwrap();
    let expired = engine.run_retention().await.unwrap();
    assert_eq!(expired, foretold);
    let Expired { memories, sessions, receipts, calls, users, .. } = expired;
    [memories, sessions, receipts, calls, users]
}

#[tokio::test]
async fn each_kind_expires_by_its_own_age_from_its_last_activity() {
    let desk = Desk::new(&[]).await;
    let store = &desk.store;
    add_all(
        &desk,
        [memory("idle"), memory("revised"), element(annal::ElementType::Skill, "skill")],
    )
    .await;
    for session in ["idle", "written", "built", "parent"] {
        say(&desk, session, "one").await;
    }
    say(&desk, "written", "two").await;
    desk.model.will_fail(FailureKind::Permanent);
    desk.compact_session(CompactSession::new("written").keep(1).summary_writer("docs"))
        .await
        .unwrap();
    desk.work().await;
    let old = receipt(&desk, BuildContext::default().query("old")).await;

    store.set_time("2026-03-01T00:00:00Z");
    desk.update_element(UpdateElement::new("revised").content("again")).await.unwrap();
    say(&desk, "written", "three").await;
    receipt(&desk, on("built", Form::Text)).await;
    desk.fork_session(ForkSession::new("parent", "fork")).await.unwrap();
    store.set_time("2026-03-10T00:00:00Z");
    assert_eq!(run(store).await, [0; 5]);

    configure(store, "[retention]\nsessions = '30 days'\nmemories = '1 year'");
    assert_eq!(run(store).await, [0, 1, 0, 0, 0]);
    refused(desk.session_summary("idle").await, NotFound, "session");
    configure(store, "[retention]\nmemories = '2 months'\nreceipts = '30d'\ncalls = 'P1W'");
    assert_eq!(run(store).await, [1, 0, 1, 1, 0]);
    assert_eq!(listed(&desk, Default::default()).await, ["skill", "revised"]);
    assert!(desk.show_context(&old).await.unwrap().erased);
    assert_eq!(desk.jobs().await[0].error.as_deref(), Some("[erased]"));
    assert_eq!(run(store).await, [0; 5]);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_project_has_ages_of_its_own_and_a_hold_exempts_it_or_a_user() {
    let store = Store::new().await;
    let [shop, blog, court] = ["shop", "blog", "court"].map(|id| store.in_project(id));
    say(&shop, "template", "one").await;
    shop.for_user("held").fork_session(ForkSession::new("template", "chat")).await.unwrap();
    for engine in
        [&*store, &shop, &blog, &court, &shop.for_user("held"), &shop.for_user("ada-0451")]
    {
        engine.add_element(memory("m")).await.unwrap();
    }
    store.set_time("2027-01-01T00:00:00Z");
    configure(
        &store,
        "[retention]\nmemories = '90 days'\nsessions = '90 days'
        [retention.projects.blog]\nmemories = 'forever'
        [retention.projects.court]\nhold = true
        [retention.projects.shop]\nhold_users = ['held']",
    );
    assert_eq!(run(&shop).await, [2, 0, 0, 0, 1]);
    assert_eq!(run(&store).await, [1, 0, 0, 0, 0]);
    for kept in [&blog, &court, &shop.for_user("held")] {
        kept.get_element("m").await.unwrap();
    }
    store.purge(Default::default()).await.unwrap();
    assert!(!holds(store.dir.path(), "ada-0451"));
    store.assert_sound().await;
}

#[tokio::test]
async fn an_age_that_could_be_misread_is_refused_with_its_line() {
    let store = Store::new().await;
    store.add_element(memory("m")).await.unwrap();
    store.set_time("2030-01-01T00:00:00Z");
    for (setting, saying) in [
        ("memories = 30", "an age is a text"),
        ("memories = '30'", "an age is a text"),
        ("memories = '0 days'", "an age is a text"),
        ("memories = '-1d'", "an age is a text"),
        ("memories = '6m'", r#""months" or "minutes""#),
        ("memory = '1d'", "unknown field"),
    ] {
        configure(&store, &format!("[retention]\n{setting}"));
        refused(store.run_retention().await, InvalidInput, saying);
        refused(store.run_retention().await, InvalidInput, "line 2");
    }
    store.get_element("m").await.unwrap();
}

#[tokio::test]
async fn maintenance_erases_what_is_due_and_purges_after_it() {
    let store = Store::new().await;
    store.add_element(memory("oldmark")).await.unwrap();
    store.set_time("2027-01-01T00:00:00Z");
    store.add_element(memory("newmark")).await.unwrap();
    configure(&store, "[retention]\nmemories = '90 days'");
    tokio::select! {
        ended = store.maintain(Maintain::default().purge_after(Duration::ZERO)) => panic!("{ended:?}"),
        () = until(async || !holds(store.dir.path(), "oldmark")) => {}
    }
    assert_eq!(listed(&store, Default::default()).await, ["newmark"]);
}

#[tokio::test]
async fn an_expiring_session_takes_no_receipt_and_nothing_that_a_held_user_needs() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let (held, mut receipts) = (shop.for_user("held"), Vec::new());
    for session in ["built", "bound", "idle"] {
        say(&shop, session, "one").await;
    }
    for (engine, session) in [(&held, "built"), (&shop, "idle")] {
        receipts.push(receipt(engine, on(session, Form::Text).query("asked")).await);
    }
    held.add_pattern(annal::NewPattern::new("go", "t").session("bound")).await.unwrap();
    store.set_time("2027-01-01T00:00:00Z");
    configure(&store, "[retention.projects.shop]\nsessions = '1 day'\nhold_users = ['held']");
    assert_eq!(run(&store).await, [0, 1, 0, 0, 0]);
    assert!(held.show_context(&receipts[0]).await.unwrap().verified);
    let gapped = shop.show_context(&receipts[1]).await.unwrap();
    assert!(!gapped.erased && !gapped.verified && gapped.prompt().contains("[erased]"));
    assert_eq!(held.get_user("held").await.unwrap().counts.patterns, 1);
    store.assert_sound().await;
}
