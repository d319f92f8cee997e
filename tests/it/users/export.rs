//! The export of a user or a project, and importing it again.

use annal::ErrorCode::*;
use annal::{Engine, Import, Input, NewElement, PutFrame, TreeOptions};
use serde_json::{Value, json};

use super::{fill, say};
use crate::desk::Desk;
use crate::fixture::*;

fn file(text: &str) -> Import {
    Import::new(Input::text(text))
}

/// What an owner is served, whatever its id.
async fn standing(engine: &Engine) -> Value {
    let memory = engine.get_element("m").await.unwrap();
    let mut sessions = Vec::new();
    for id in ["chat", "fork"] {
        sessions.push(json!(engine.export_session(id).await.unwrap()));
    }
    let tree = engine.context_tree("chat", TreeOptions::default()).await.unwrap().prompt;
    json!([
        [memory.content, memory.created_at, memory.key],
        engine.element_links("m").await.unwrap(),
        sessions,
        tree.replace(engine.project().unwrap(), ""),
        engine.get_pattern("p").await.unwrap().tool,
        engine.list_tools().await.unwrap().tools[0].description,
    ])
}

#[tokio::test]
async fn a_users_export_has_all_of_theirs_and_nothing_else() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    shop.add_element(NewElement::memory("sharedmark")).await.unwrap();
    fill(&shop.for_user("ada"), "adamark").await;
    fill(&shop.for_user("bob"), "bobmark").await;
    let export = shop.export_user("ada").await.unwrap();
    assert!(!export.json.contains("bobmark") && !export.json.contains("sharedmark"));
    let document: Value = export.json.parse().unwrap();
    let column = |list: &str, field: &str| -> Value {
        document[list].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    };
    assert_eq!(
        column("memories", "status"),
        json!(["superseded", "current", "forgotten", "expired"])
    );
    assert_eq!(column("earlier_revisions", "content"), json!(["m orders adamark"]));
    assert_eq!(column("receipts", "query"), json!(["orders adamark", "orders"]));
    assert_eq!(column("sessions", "forked_from"), json!([null, "chat"]));
    assert_eq!(document["sessions"][0]["popped"][0]["content"], "popped orders adamark");
    assert_eq!(document["counts"], json!(export.owner.counts));
    refused(shop.export_user("eve").await, NotFound, "user not found: eve");
}

#[tokio::test]
async fn an_imported_user_is_served_as_before_under_any_id_and_a_repeat_changes_nothing() {
    let (store, second) = (Store::new().await, Store::new().await);
    let ada = store.in_project("shop").for_user("ada");
    fill(&ada, "adamark").await;
    let (text, blog) = (ada.export_user("ada").await.unwrap().json, second.in_project("blog"));
    let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(blog.import_user("c17", file(&saved_on_windows)).await.unwrap().created, 8);
    assert_eq!(standing(&blog.for_user("c17")).await, standing(&ada).await);
    assert_eq!(
        blog.get_project("blog").await.unwrap().counts,
        blog.get_user("c17").await.unwrap().counts
    );

    let position = second.position().await;
    assert_eq!(blog.import_user("c17", file(&text)).await.unwrap().created, 0);
    assert_eq!(second.position().await, position);
    say(&blog.for_user("c18"), "fork", "another conversation").await;
    let position = second.position().await;
    refused(blog.import_user("c18", file(&text)).await, AlreadyExists, "other entries");
    refused(blog.import_project("blog", file(&text)).await, InvalidInput, "a user's export");
    refused(blog.import_user("c19", file(&text[..text.len() / 2])).await, InvalidInput, "line");
    refused(blog.import_user("c19", file("{}")).await, InvalidInput, "not the export");
    assert_eq!(second.position().await, position);
    second.assert_sound().await;
}

#[tokio::test]
async fn an_imported_project_keeps_its_users_apart() {
    let desk = Desk::new(&[("a.md", "# A\n")]).await;
    desk.store.add_element(NewElement::memory("globalmark")).await.unwrap();
    fill(&desk.in_project("p2"), "othermark").await;
    fill(&desk, "sharedmark").await;
    fill(&desk.for_user("ada"), "adamark").await;
    desk.put_frame(PutFrame::new("a.md", "A note.")).await.unwrap();
    let text = desk.export_project("p").await.unwrap().json;
    assert!(!text.contains("othermark") && !text.contains("globalmark"));
    refused(desk.import_user("eve", file(&text)).await, InvalidInput, "a project's export");

    desk.import_project("copy", file(&text)).await.unwrap();
    let copy = desk.in_project("copy");
    let tree_free = |mut standing: Value| standing[3].take().is_string().then_some(standing);
    assert_eq!(tree_free(standing(&copy).await), tree_free(standing(&desk).await));
    assert_eq!(
        tree_free(standing(&copy.for_user("ada")).await),
        tree_free(standing(&desk.for_user("ada")).await)
    );
    assert_eq!(copy.get_project("copy").await.unwrap().counts.frames, 1);
}

#[tokio::test]
async fn a_pattern_of_a_shared_session_that_is_missing_is_skipped() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    say(&shop, "faq", "for all").await;
    let pattern = annal::NewPattern::new("go", "t");
    for pattern in [pattern.clone().session("faq"), pattern] {
        shop.for_user("ada").add_pattern(pattern).await.unwrap();
    }
    let text = shop.export_user("ada").await.unwrap().json;
    let counts = store.in_project("blog").import_user("ada", file(&text)).await.unwrap();
    assert_eq!([counts.created, counts.skipped], [1, 1]);
}
