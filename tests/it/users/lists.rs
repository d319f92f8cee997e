//! Lists and counts across users, and by date.

use annal::ErrorCode::*;
use annal::{BuildContext, Engine, ListElements, ListReceipts, ListSessions, ListUsers};

use super::{receipt, say};
use crate::fixture::*;

/// On each of three days, the shared session, then Ada's and Bob's, each with a receipt.
async fn three_days() -> (Store, Engine) {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    for day in 1..=3 {
        store.set_time(&format!("2026-02-0{day}T12:00:00Z"));
        for engine in [shop.clone(), shop.for_user("ada"), shop.for_user("bob")] {
            let name = format!("{}{day}", engine.user().unwrap_or("all"));
            engine.add_element(memory(&name)).await.unwrap();
            say(&engine, &name, "hello").await;
            receipt(&engine, BuildContext::default().query(&name)).await;
        }
    }
    (store, shop)
}

#[tokio::test]
async fn lists_of_sessions_and_receipts_take_dates_and_a_cursor() {
    let (_store, shop) = three_days().await;
    let (from, to) = (time("2026-02-02T00:00:00Z"), time("2026-02-03T12:00:01Z"));
    for (engine, expected) in [
        (shop.clone(), "bob3 ada3 all3 bob2 ada2 all2"),
        (shop.for_user("ada"), "ada3 all3 ada2 all2"),
    ] {
        let (mut sessions, mut request) =
            (Vec::new(), ListSessions::default().from(from).to(to).limit(3));
        loop {
            let page = engine.list_sessions(request.clone()).await.unwrap();
            assert_eq!(page.total, expected.split(' ').count());
            sessions.extend(page.sessions.into_iter().map(|it| it.id));
            let Some(cursor) = page.next_cursor else { break };
            request = request.cursor(cursor);
        }
        let (mut queries, mut request) =
            (Vec::new(), ListReceipts::default().from(from).to(to).limit(3));
        loop {
            let page = engine.list_receipts(request.clone()).await.unwrap();
            queries.extend(page.receipts.into_iter().flat_map(|it| it.query));
            let Some(cursor) = page.next_cursor else { break };
            request = request.cursor(cursor);
        }
        assert_eq!([sessions.join(" "), queries.join(" ")], [expected; 2]);
    }
    assert_eq!(shop.list_sessions(ListSessions::default().to(from)).await.unwrap().total, 3);
    refused(shop.list_sessions(ListSessions::default().cursor("x")).await, InvalidInput, "cursor");
    refused(
        shop.list_receipts(ListReceipts::default().from(to).to(from)).await,
        InvalidInput,
        "range",
    );
}

#[tokio::test]
async fn a_list_for_no_user_shows_everyones_and_says_whose() {
    let (_store, shop) = three_days().await;
    for request in [ListElements::default(), ListElements::default().kind("fact")] {
        let page = shop.list_elements(request.limit(3)).await.unwrap();
        let users: Vec<_> = page.elements.iter().map(|it| it.user_id.as_deref()).collect();
        assert_eq!((page.total, users), (9, vec![Some("bob"), Some("ada"), None]));
    }
    let first = shop.list_users(ListUsers::default().limit(1)).await.unwrap();
    let second =
        shop.list_users(ListUsers::default().cursor(first.next_cursor.unwrap())).await.unwrap();
    let users = first
        .users
        .iter()
        .chain(&second.users)
        .map(|it| (it.user_id.as_deref(), it.counts.sessions));
    assert_eq!(users.collect::<Vec<_>>(), [(Some("ada"), 3), (Some("bob"), 3)]);
}

#[tokio::test]
async fn stats_count_the_user_or_the_project_or_else_the_store() {
    let (store, shop) = three_days().await;
    say(&store.in_project("blog"), "chat", "hello").await;
    for (engine, expected) in
        [(&*store, [9, 10, 9]), (&shop, [9; 3]), (&shop.for_user("ada"), [3; 3])]
    {
        let stats = engine.stats().await.unwrap();
        assert_eq!([stats.elements.values().sum(), stats.sessions, stats.receipts], expected);
    }
}
