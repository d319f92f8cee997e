//! Erasing one receipt, pattern, tool or provider's message.

use annal::ErrorCode::*;
use annal::{
    BuildContext, CompactSession, FailureKind, Form, ListReceipts, MatchCommand, NewElement,
    NewPattern, NewTool, ProviderError, Purge, RemoveElement, UpdatePattern,
};
use serde_json::json;

use super::{holds, receipt, say};
use crate::desk::Desk;
use crate::fixture::*;
use crate::sessions::on;

async fn assert_gone(store: &Store, mark: &str) {
    store.assert_sound().await;
    store.purge(Purge::default()).await.unwrap();
    assert!(!holds(store.dir.path(), mark));
}

#[tokio::test]
async fn an_erased_receipt_says_so_and_shows_no_form_or_count() {
    let store = Store::new().await;
    say(&store, "chat", "hello").await;
    let request = on("chat", Form::Anthropic);
    let earlier = receipt(&store, request.clone()).await;
    let keyed = store.with_idempotency_key("k");
    let doomed = receipt(&keyed, request.clone().query("querymark")).await;
    assert_eq!(store.erase_receipt(&doomed).await.unwrap().payloads, 3);

    let shown = json!(store.show_context(&doomed).await.unwrap());
    let listed = json!(store.list_receipts(ListReceipts::default()).await.unwrap().receipts[0]);
    for erased in [shown, listed] {
        assert_eq!(json!([erased["erased"], erased["receipt"]]), json!([true, doomed]));
        for name in ["form", "tokens", "budget", "reused_tokens", "tokenizer"] {
            assert!(erased.get(name).is_none(), "{erased}");
        }
    }
    assert!(store.show_context(&earlier).await.unwrap().verified);
    assert!(store.build_context(request.clone()).await.unwrap().prompt().contains("hello"));
    // Only the erasure of its latest receipt costs a session its prefix.
    store.erase_receipt(&earlier).await.unwrap();
    assert!(store.build_context(request).await.unwrap().reused_tokens > 0);
    assert_eq!(store.erase_receipt(&doomed).await.unwrap().payloads, 0);
    refused(
        store.in_project("p").erase_receipt(&receipt(&store, BuildContext::default()).await).await,
        Forbidden,
        "another owner",
    );
    assert_gone(&store, "querymark").await;
}

#[tokio::test]
async fn an_erasure_names_the_same_owners_receipts_whose_queries_may_repeat_it() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let [ada, bob] = ["ada", "bob"].map(|id| shop.for_user(id));
    ada.add_element(NewElement::memory("Lives at 12 Elm Street").id("m")).await.unwrap();
    say(&ada, "chat", "My card is 4111").await;
    let asked =
        async |engine, query: &str| receipt(engine, BuildContext::default().query(query)).await;
    let (whole, part) =
        (asked(&ada, "is it 12 Elm Street?").await, asked(&ada, "which street?").await);
    let card = asked(&ada, "charge 4111").await;
    asked(&ada, "what is at the weather").await;
    asked(&bob, "12 Elm Street").await;
    asked(&shop, "12 Elm Street").await;
    let removed = ada.remove_element(RemoveElement::new("m").erase(true)).await.unwrap();
    assert_eq!(removed.receipts_to_check, [whole, part]);
    assert_eq!(ada.erase_entries("chat", "0").await.unwrap().receipts_to_check, [card]);
}

#[tokio::test]
async fn a_pattern_and_a_tool_are_erased_in_every_revision_also_once_removed() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    store.add_pattern(NewPattern::new("for all", "kept").id("p")).await.unwrap();
    shop.add_pattern(NewPattern::new("call oldmark", "phone").id("p")).await.unwrap();
    shop.update_pattern(UpdatePattern::new("p").trigger("ring oldmark")).await.unwrap();
    shop.remove_pattern("p").await.unwrap();
    for text in ["oldmark", "oldmark again"] {
        shop.register_tool(NewTool::new("t").description(text).nlp("use oldmark")).await.unwrap();
    }
    assert_eq!(shop.erase_pattern("p").await.unwrap().payloads, 2);
    assert_eq!(shop.erase_tool("t").await.unwrap().payloads, 2);
    refused(shop.erase_pattern("p").await, NotFound, "pattern");
    assert_eq!(shop.get_pattern("p").await.unwrap().tool, "kept");
    assert!(shop.list_tools().await.unwrap().tools.is_empty());
    assert!(shop.match_command(MatchCommand::new("use oldmark")).await.unwrap().tool.is_none());
    assert_gone(&store, "oldmark").await;
}

#[tokio::test]
async fn a_providers_error_is_erased_by_itself_or_with_what_it_may_quote() {
    for way in ["job", "entry", "session"] {
        let desk = Desk::new(&[]).await;
        say(&desk, "chat", "first").await;
        say(&desk, "chat", "second").await;
        desk.model.will_answer(Err(ProviderError::new(FailureKind::Permanent, "bad echomark")));
        desk.compact_session(CompactSession::new("chat").keep(1).summary_writer("docs"))
            .await
            .unwrap();
        desk.work().await;
        let job = desk.jobs().await.remove(0);
        assert_eq!(job.error.as_deref(), Some("bad echomark"));
        match way {
            "job" => desk.erase_job_errors(&job.id).await,
            "entry" => desk.erase_entries("chat", "0").await,
            _ => desk.erase_session("chat").await,
        }
        .unwrap();
        assert_gone(&desk.store, "echomark").await;
    }
}
