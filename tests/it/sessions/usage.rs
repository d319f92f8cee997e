//! A budget is the provider's.

use annal::{ErrorCode, ForkSession};

use super::*;
use crate::fixture::refused;

/// A PDF with so many blank pages, in base64.
fn pdf(pages: usize) -> String {
    let kids: String = (0..pages).map(|page| format!("{} 0 R ", page + 3)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Count {pages}/Kids[{kids}]>>"),
    ];
    objects.resize(pages + 2, "<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>".into());
    let (mut file, mut offsets) = ("%PDF-1.4\n".to_owned(), String::new());
    for (number, object) in (1..).zip(&objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (pages + 3, file.len());
    file += &format!("xref\n0 {size}\n0000000000 65535 f \n{offsets}");
    file += &format!("trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{start}\n%%EOF\n");
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, file)
}

#[tokio::test]
async fn a_pdf_counts_by_its_pages_and_one_that_is_damaged_as_an_attachment() {
    for (data, tokens) in [(pdf(1), 2300), (pdf(30), 69_000), (pdf(30)[..40].into(), 1600)] {
        let source = json!({"type": "base64", "media_type": "application/pdf", "data": data});
        let store =
            session([blocks("user", [json!({"type": "document", "source": source})])]).await;
        for form in PROVIDER_FORMS {
            let counted = whole(&store, form).await.tokens;
            assert!((tokens..tokens + 20).contains(&counted), "{counted} for {tokens}");
            let tight = store.build_context(on("s", form).budget(tokens - 1)).await;
            refused(tight, ErrorCode::CannotFit, &format!("need {counted} tokens"));
        }
    }
}

/// A reply of this form to a request that its provider counted as so many tokens.
fn reply(form: Form, tokens: u64) -> Value {
    let message = said("assistant", "Yes.");
    match form {
        Form::OpenAi => {
            json!({"choices": [{"message": message}], "usage": {"prompt_tokens": tokens}})
        }
        Form::Responses => {
            let usage =
                json!({"input_tokens": tokens, "input_tokens_details": {"cached_tokens": 9}});
            json!({"output": [{"type": "message", "role": "assistant", "content": "Yes."}], "usage": usage})
        }
        _ => {
            let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 7, "cache_read_input_tokens": tokens - 10});
            json!({"role": "assistant", "content": [text_block("Yes.")], "stop_reason": "end_turn", "usage": usage})
        }
    }
}

fn question() -> Value {
    said("user", "word ".repeat(100))
}

#[tokio::test]
async fn builds_stay_within_the_budget_of_a_provider_that_counts_half_as_much_again() {
    for form in PROVIDER_FORMS {
        let (store, mut receipts) = (session([question()]).await, Vec::new());
        for turn in 0..14 {
            let context = built(&store, on("s", form).budget(1000)).await;
            let counted = context.estimated_tokens.unwrap_or(context.tokens) * 3 / 2;
            assert!(counted <= 1000 && (turn == 0 || context.tokens.abs_diff(counted) < 10));
            append(&store, [reply(form, counted), question()]).await;
            receipts.push(context);
        }
        let breaks = Vec::from_iter(receipts.iter().filter_map(|it| it.prefix_break));
        assert!((1..7).contains(&breaks.len()), "{breaks:?}");
        assert!(breaks.iter().all(|&it| it == annal::PrefixBreak::Compaction), "{breaks:?}");
        for context in receipts {
            assert_eq!(
                store.show_context(context.receipt.as_ref().unwrap()).await.unwrap(),
                context
            );
        }
        store.assert_sound().await;
    }
}

#[tokio::test]
async fn a_correction_belongs_to_one_session_with_its_forks_and_to_one_form() {
    let store = session([question()]).await;
    store.append_entries(AppendEntries::new("other").text(Role::User, "Hi")).await.unwrap();
    let first = built(&store, on("s", Form::Anthropic)).await;
    let usage = Json::encode(&json!({"inputTokens": first.tokens * 3 / 2})).unwrap();
    let answer = AppendEntries::new("s").text(Role::Assistant, "Yes.");
    store.append_entries(answer.usage(usage)).await.unwrap();
    store.fork_session(ForkSession::new("s", "fork")).await.unwrap();
    for (session, form, is_corrected) in [
        ("s", Form::Anthropic, true),
        ("fork", Form::Anthropic, true),
        ("s", Form::OpenAi, false),
        ("other", Form::Anthropic, false),
    ] {
        let context = built(&store, on(session, form)).await;
        let is_half_more =
            context.estimated_tokens.map(|it| context.tokens.abs_diff(it * 3 / 2) <= 1);
        assert_eq!(is_half_more, is_corrected.then_some(true));
    }
}

#[tokio::test]
async fn usage_that_says_nothing_of_the_request_corrects_nothing() {
    let mut searched = reply(Form::Responses, 9000);
    searched["output"][0] = json!({"type": "web_search_call", "id": "ws"});
    for given in [
        vec![reply(Form::Responses, 0)],
        vec![searched],
        vec![question(), reply(Form::Responses, 9000)],
    ] {
        let store = session([question()]).await;
        built(&store, on("s", Form::Responses)).await;
        append(&store, given).await;
        assert_eq!(whole(&store, Form::Responses).await.estimated_tokens, None);
    }
    let empty = AppendEntries::new("s").text(Role::User, "Hi").usage(crate::fixture::json("{}"));
    refused(session([]).await.append_entries(empty).await, ErrorCode::InvalidInput, "`usage`");
}

#[tokio::test]
async fn what_a_provider_adds_to_a_short_request_does_not_multiply_a_long_one() {
    let store = session([said("user", "Hi")]).await;
    built(&store, on("s", Form::Anthropic)).await;
    append(&store, [reply(Form::Anthropic, 400), said("user", "word ".repeat(2000))]).await;
    let tokens = built(&store, on("s", Form::Anthropic)).await.tokens;
    assert!((2400..2450).contains(&tokens), "{tokens}");
}
