//! What a request for a user sees and writes.

use annal::ErrorCode::*;
use annal::{
    BuildContext, Caller, Engine, FindRelated, ForkSession, Form, Import, Input, ListElements,
    LoadPatterns, LogFilter, MatchCommand, NewElement, NewLink, NewPattern, PackRequest, PutFrame,
    RemoveElement, Scope, SearchMemories, SearchSessions, Status, UpdateElement,
};

use super::{fill, say};
use crate::desk::Desk;
use crate::fixture::*;
use crate::sessions::on;

/// All that searches and contexts serve to a handle.
async fn served(engine: &Engine) -> String {
    let session = engine.build_context(on("chat", Form::Text).query("orders")).await;
    format!(
        "{:?}",
        (
            engine.search_memories(SearchMemories::new("orders")).await.unwrap(),
            engine.search_sessions(SearchSessions::new("orders")).await.unwrap(),
            engine.build_context(BuildContext::default()).await.unwrap(),
            engine.pack_memories(PackRequest::default()).await.unwrap(),
            engine.match_command(MatchCommand::new("open orders")).await.unwrap(),
            engine.graph().await.unwrap(),
            session.ok(),
        )
    )
}

#[tokio::test]
async fn a_user_is_served_their_own_and_the_shared_and_nobody_else_is_served_theirs() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    shop.add_element(NewElement::memory("orders take a week")).await.unwrap();
    let [ada, bob] = ["ada", "bob"].map(|id| shop.for_user(id));
    let adas = fill(&ada, "adamark").await;
    fill(&bob, "bobmark").await;

    let text = served(&ada).await;
    assert!(text.contains("adamark") && text.contains("take a week") && !text.contains("bobmark"));
    let elsewhere = store.in_project("blog").for_user("ada");
    for other in [&shop, &shop.for_user("Ada"), &shop.for_user("ada "), &elsewhere, &store] {
        assert!(!served(other).await.contains("mark"), "{other:?}");
        refused(other.show_context(&adas).await, NotFound, "receipt");
        refused(other.get_element("m").await, NotFound, "not found");
    }
    assert!(ada.show_context(&adas).await.unwrap().verified);
    refused(store.for_user("ada").get_element("m").await, InvalidInput, "belongs to a project");
    refused(shop.for_user(" ").get_element("m").await, InvalidInput, "empty");
    refused(store.in_project("shop\0user:2").get_element("m").await, InvalidInput, "NUL");
    store.assert_sound().await;
}

#[tokio::test]
async fn keys_repeats_and_likeness_work_within_one_user() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let [ada, bob] = ["ada", "bob"].map(|id| shop.for_user(id));
    let global = store.add_element(NewElement::memory("Parcels go by road")).await.unwrap();
    let shared = shop.add_element(NewElement::memory("Lives in Ghent").key("city")).await.unwrap();
    for known in [&global, &shared] {
        let own = ada.remember(NewElement::memory(&known.content)).await.unwrap();
        assert!(own.memory.id != known.id && own.similar.is_empty(), "{own:?}");
        assert_eq!(own.memory.user_id.as_deref(), Some("ada"));
        assert_eq!(own.memory.project_id.as_deref(), Some("shop"));
        assert_eq!(ada.add_element(NewElement::memory(&known.content)).await.unwrap(), own.memory);
    }
    let bobs = bob.add_element(NewElement::memory("Lives in Ghent now").key("city")).await.unwrap();
    let first = ada.remember(NewElement::memory("Lives in Lille").key("city")).await.unwrap();
    assert_eq!((first.superseded.len(), first.similar.len()), (0, 1));
    let moved = ada.remember(NewElement::memory("Moved to Oslo").key("city")).await.unwrap();
    assert_eq!(moved.superseded[0].id, first.memory.id);
    for id in [&bobs.id, &shared.id] {
        assert_eq!(bob.get_element(id).await.unwrap().status, Status::Current);
    }

    let under_a_key = async |user: &Engine, text: &str| {
        user.with_idempotency_key("k").add_element(NewElement::memory(text)).await.unwrap()
    };
    let new = shop.for_user("new");
    let written = under_a_key(&new, "one").await;
    assert_eq!(under_a_key(&bob, "two").await.content, "two");
    assert_eq!(under_a_key(&new, "one").await, written);
}

#[tokio::test]
async fn a_request_for_a_user_changes_nothing_shared() {
    let desk = Desk::new(&[("a.md", "# A\n")]).await;
    add_all(&desk, [memory("rule"), memory("other")]).await;
    let (ada, position) = (desk.for_user("ada"), desk.store.position().await);
    refused(ada.update_element(UpdateElement::new("rule").content("x")).await, Forbidden, "share");
    refused(ada.remove_element(RemoveElement::new("rule")).await, Forbidden, "share");
    refused(ada.add_element(memory("x").supersedes("rule")).await, Forbidden, "share");
    refused(ada.link(NewLink::new("rule", "needs", "other")).await, Forbidden, "share");
    refused(ada.put_frame(PutFrame::new("a.md", "A note.")).await, Forbidden, "share");
    refused(ada.generate_frames(Default::default()).await, Forbidden, "share");
    refused(ada.add_element(memory("x").scope(Scope::Global)).await, InvalidInput, "global");
    assert_eq!(desk.store.position().await, position);
    assert!(desk.list_users(Default::default()).await.unwrap().users.is_empty());
}

#[tokio::test]
async fn two_users_use_one_session_id_without_meeting_and_a_fork_stays_its_users() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let [ada, bob] = ["ada", "bob"].map(|id| shop.for_user(id));
    say(&shop, "template", "for all").await;
    say(&ada, "chat", "from ada").await;
    say(&bob, "chat", "from bob").await;
    for (user, own) in [(&ada, "from ada"), (&bob, "from bob")] {
        let fork = user.fork_session(ForkSession::new("chat", "again")).await.unwrap();
        assert_eq!((fork.user_id.as_deref(), fork.entries), (user.user(), 1));
        assert_eq!(user.restore_entries("again", "0").await.unwrap().entries[0].text, own);
    }
    refused(shop.fork_session(ForkSession::new("chat", "x")).await, NotFound, "session");

    // Each has a window of its own on a shared session.
    ada.add_element(NewElement::memory("adamark")).await.unwrap();
    assert!(
        ada.build_context(on("template", Form::Text)).await.unwrap().prompt().contains("adamark")
    );
    for other in [&bob, &shop] {
        let context = other.build_context(on("template", Form::Text)).await.unwrap();
        assert!(context.prompt().contains("for all") && !context.prompt().contains("adamark"));
    }
}

#[tokio::test]
async fn a_link_between_a_users_element_and_a_shared_one_is_the_users() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let [ada, bob] = ["ada", "bob"].map(|id| shop.for_user(id));
    add_all(&shop, [memory("rule"), memory("base").related_to("rule")]).await;
    add_all(&ada, [memory("mine").related_to("rule"), memory("target")]).await;
    link_all(&ada, &[("rule", "fits", "target", 1.0), ("base", "about", "mine", 1.0)]).await;
    let counts = async |engine: &Engine| {
        let links = engine.element_links("rule").await.unwrap();
        let related = engine.related_memories(FindRelated::new("rule")).await.unwrap();
        [links.outgoing.len(), links.incoming.len(), related.total_memories as usize]
    };
    assert_eq!(counts(&ada).await, [1, 2, 2]);
    assert_eq!([counts(&bob).await, counts(&shop).await], [[0, 1, 1]; 2]);
    shop.erase_user("ada").await.unwrap();
    assert_eq!(counts(&ada).await, [0, 1, 1]);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_bound_caller_names_no_other_user_and_learns_nothing_of_them() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    fill(&shop.for_user("ada"), "adamark").await;
    fill(&shop.for_user("bobby"), "bobmark").await;
    let bound = store.as_caller(Caller::new("app").bound_to("shop").bound_to_user("ada"));
    assert_eq!(bound.get_element("m").await.unwrap().user_id.as_deref(), Some("ada"));
    refused(bound.for_user("bobby").get_element("m").await, Forbidden, "another user");
    refused(bound.export_user("bobby").await, Forbidden, "another user");
    refused(bound.erase_user("bobby").await, Forbidden, "another user");
    refused(bound.export_project("shop").await, Forbidden, "whole project");
    refused(bound.erase_project("shop").await, Forbidden, "whole project");
    refused(
        import_bytes(&bound, r#"{"content": "x", "user_id": "bobby"}"#).await,
        Forbidden,
        "another user",
    );
    let widened = bound.as_caller(Caller::new("app"));
    refused(widened.for_user("bobby").get_element("m").await, Forbidden, "another user");

    let all = ListElements::default().statuses(Status::ALL);
    let seen = format!(
        "{:?}",
        (
            bound.log_page(LogFilter::default(), 1000).await.unwrap(),
            bound.list_elements(all).await.unwrap(),
            bound.list_sessions(Default::default()).await.unwrap(),
            bound.list_receipts(Default::default()).await.unwrap(),
            bound.list_patterns(Default::default()).await.unwrap(),
            bound.list_users(Default::default()).await.unwrap(),
        )
    );
    assert!(seen.contains("adamark") && !seen.contains("bobmark") && !seen.contains("bobby"));
    assert!(bound.verify(None).await.unwrap().ok);
    assert_eq!(bound.erase_user("ada").await.unwrap().counts.memories, 4);
    assert_eq!(shop.list_users(Default::default()).await.unwrap().users.len(), 1);
}

#[tokio::test]
async fn a_users_runtime_pattern_is_theirs_and_goes_with_them() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let [ada, bob] = ["ada", "bob"].map(|id| shop.for_user(id));
    ada.add_pattern(NewPattern::new("go home", "drive").runtime(true)).await.unwrap();
    let tool =
        async |it: &Engine| it.match_command(MatchCommand::new("go home")).await.unwrap().tool;
    assert_eq!([tool(&ada).await, tool(&bob).await], [Some("drive".into()), None]);
    shop.erase_user("ada").await.unwrap();
    let all = annal::ListPatterns::default().all_projects(true);
    assert_eq!((tool(&ada).await, store.list_patterns(all).await.unwrap().total), (None, 0));
}

#[tokio::test]
async fn lines_of_a_file_go_to_the_users_that_they_name() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let lines = r#"{"id": "m", "content": "one", "user_id": "ada"}
        {"id": "m", "content": "two", "userId": 17}
        {"id": "m", "content": "three"}"#;
    assert_eq!([import(&shop, lines).await, import(&shop, lines).await], [[3, 0, 0], [0, 0, 3]]);
    for (engine, content) in
        [(shop.for_user("ada"), "one"), (shop.for_user("17"), "two"), (shop.clone(), "three")]
    {
        assert_eq!(engine.get_element("m").await.unwrap().content, content);
    }
    refused(import_bytes(&store, lines).await, InvalidInput, "belongs to a project");
    refused(
        import_bytes(&shop, r#"{"content": "x", "usr_id": "ada"}"#).await,
        InvalidInput,
        "usr_id",
    );
    store.assert_sound().await;
}

#[tokio::test]
async fn a_user_that_a_whole_file_names_is_never_passed_over() {
    let desk = Desk::new(&[("a.md", "# A\n")]).await;
    let file = |list: &str, item: &str| {
        Input::text(format!(r#"{{"{list}": [{item}], "user_id": "ada"}}"#))
    };
    desk.import_memories(Import::new(file("memories", r#"{"content": "adamark orders"}"#)))
        .await
        .unwrap();
    let chat = || file("messages", r#"{"role": "user", "content": "adamark orders"}"#);
    assert_eq!(desk.import_session("chat", chat()).await.unwrap().user_id.as_deref(), Some("ada"));
    refused(desk.for_user("bob").import_session("chat", chat()).await, Forbidden, "another user");
    let patterns =
        || LoadPatterns::new(file("patterns", r#"{"trigger": "open orders", "tool": "adamark"}"#));
    refused(desk.load_patterns(patterns()).await, InvalidInput, "not for that user");
    assert_eq!(desk.for_user("ada").load_patterns(patterns()).await.unwrap().created, 1);
    let frames = Import::new(file("frames", r#"{"path": "a.md", "content": "adamark"}"#));
    refused(desk.import_frames(frames).await, InvalidInput, "not for that user");
    refused(import_bytes(&desk, r#"{"content": "x", "user_id": ""}"#).await, InvalidInput, "empty");
    assert!(!served(&desk).await.contains("adamark"));
    refused(desk.for_user("bob").work_queue(Default::default()).await, Forbidden, "share");
}
