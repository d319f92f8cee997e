//! Across forms, a thing is translated, or left out and reported.

use annal::Input;

use super::*;
use crate::fixture::Store;

const PDF: &str = "JVBERi0xLjQK";

#[tokio::test]
async fn strict_crosses_between_forms() {
    let schema = json!({"type": "object"});
    let function = json!({"name": "look", "parameters": schema, "strict": true});
    let forms = [
        (Form::OpenAi, json!([{"type": "function", "function": function}])),
        (
            Form::Responses,
            json!([{"type": "function", "name": "look", "parameters": schema, "strict": true}]),
        ),
        (Form::Anthropic, json!([{"name": "look", "input_schema": schema, "strict": true}])),
    ];
    for (_, given) in &forms {
        let store = session([said("user", "Go.")]).await;
        define(&store, given).await;
        for (form, expected) in &forms {
            let context = built(&store, on("s", *form)).await;
            assert_eq!(validator::unmarked(&body(&context)["tools"]), *expected);
            assert_eq!(context.left_out, []);
        }
    }
}

#[tokio::test]
async fn the_ai_sdk_s_parts_are_a_call_and_its_result() {
    let call = |id| json!({"type": "tool-call", "toolCallId": id, "toolName": "probe", "input": {"place": "pier"}});
    let answer = |id, kind, value| json!({"type": "tool-result", "toolCallId": id, "toolName": "probe", "output": {"type": kind, "value": value}});
    let transcript = json!([
        said("user", "Check it"),
        blocks("assistant", [call("a"), call("b")]),
        blocks("tool", [answer("a", "text", "drizzle"), answer("b", "error-text", "fog")]),
    ]);
    let store = Store::new().await;
    store.import_session("s", Input::text(transcript.to_string())).await.unwrap();

    let using =
        |id| json!({"type": "tool_use", "id": id, "name": "probe", "input": {"place": "pier"}});
    let results = [
        json!({"type": "tool_result", "tool_use_id": "a", "content": [text_block("drizzle")]}),
        json!({"type": "tool_result", "tool_use_id": "b", "content": [text_block("fog")], "is_error": true}),
    ];
    let expected = [blocks("assistant", [using("a"), using("b")]), blocks("user", results)];
    assert_eq!(turns(&built(&store, on("s", Form::Anthropic)).await)[1..], expected);
    let chat = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(turns(&chat)[2..], [result("a", "drizzle"), result("b", "Error: fog")]);
    assert_eq!(chat.left_out, []);
}

#[tokio::test]
async fn arguments_that_were_cut_off_or_are_empty_become_an_object_in_every_form() {
    let cut = r#"{"line": "ls -"#;
    for (arguments, expected) in [(cut, json!({"arguments": cut})), ("", json!({}))] {
        let mut chat = calls(["a"]);
        chat["tool_calls"][0]["function"]["arguments"] = arguments.into();
        let item = json!({"type": "function_call", "call_id": "a", "name": "look", "arguments": arguments});
        for call in [chat, item] {
            let store =
                session([said("user", "Go."), call, result("a", "Error: unreadable")]).await;
            let sent = async |form| turns(&built(&store, on("s", form)).await).remove(1);
            let text = json!(expected.to_string());
            assert_eq!(sent(Form::OpenAi).await["tool_calls"][0]["function"]["arguments"], text);
            assert_eq!(sent(Form::Responses).await["arguments"], text);
            assert_eq!(sent(Form::Anthropic).await["content"][0]["input"], expected);
        }
    }
}

/// A user's part in another form, and the names of what that reports.
async fn crossed(part: &Value, form: Form) -> (Value, String) {
    let context = whole(&*session([blocks("user", [part.clone()])]).await, form).await;
    let content = turns(&context).remove(0)["content"].take();
    let part = content.as_str().map_or_else(|| content[0].clone(), text_block);
    (part, lost(&context, Omission::Unsupported).join(" "))
}

#[tokio::test]
async fn a_pdf_is_translated_between_all_three_forms() {
    let data = format!("data:application/pdf;base64,{PDF}");
    let forms = [
        (Form::OpenAi, json!({"type": "file", "file": {"filename": "a.pdf", "file_data": data}})),
        (Form::Responses, json!({"type": "input_file", "filename": "a.pdf", "file_data": data})),
        (
            Form::Anthropic,
            json!({"type": "document", "title": "a.pdf", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF}}),
        ),
    ];
    for (_, given) in &forms {
        for (form, expected) in &forms {
            assert_eq!(crossed(given, *form).await, (expected.clone(), String::new()));
        }
    }
}

#[tokio::test]
async fn one_vendor_s_uploads_addresses_and_markers_are_translated_or_reported_for_another() {
    let url = "https://example.com/a.pdf";
    let by_url = json!({"type": "input_file", "file_url": url});
    let cases = [
        (
            json!({"type": "input_file", "file_id": "f"}),
            Form::Anthropic,
            text_block("[input_file]"),
            "input_file",
        ),
        (
            json!({"type": "image", "source": {"type": "file", "file_id": "f"}}),
            Form::OpenAi,
            text_block("[image]"),
            "image",
        ),
        (
            by_url.clone(),
            Form::Anthropic,
            json!({"type": "document", "source": {"type": "url", "url": url}}),
            "",
        ),
        (by_url, Form::OpenAi, text_block("[input_file]"), "input_file"),
        (
            json!({"type": "text", "text": "Hi", "prompt_cache_breakpoint": {"mode": "explicit"}}),
            Form::Anthropic,
            text_block("Hi"),
            "prompt_cache_breakpoint",
        ),
        (
            json!({"type": "image_url", "image_url": {"url": "data:image/jpg;base64,AA"}}),
            Form::Anthropic,
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": "AA"}}),
            "",
        ),
    ];
    for (given, form, expected, names) in cases {
        assert_eq!(crossed(&given, form).await, (expected, names.into()));
    }
}

#[tokio::test]
async fn a_compaction_is_told_as_text_and_its_replay_reports_the_same() {
    let compaction = json!({"type": "compaction", "content": "They met."});
    let store = session([said("user", "Go."), blocks("assistant", [compaction])]).await;
    let chat = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(turns(&chat)[1], said("assistant", "[compaction] They met."));
    let item = json!({"kind": "content", "name": "compaction", "first": 1, "last": 1, "handle": "1", "reason": "unsupported"});
    assert_eq!(json!(chat.left_out), json!([item]));
    assert!(chat.warnings[0].contains("compaction"));
    assert_eq!(store.show_context(chat.receipt.as_ref().unwrap()).await.unwrap(), chat);
}

#[tokio::test]
async fn a_mask_can_be_said_in_the_text_too() {
    for form in [Form::OpenAi, Form::Responses] {
        let store = session([said("user", "Go.")]).await;
        define(&store, &json!([{"name": "look"}, {"name": "open"}])).await;
        let masked = || on("s", form).allow_tools(vec!["open".into()]);
        let silent = built(&store, masked()).await;
        let told = built(&store, masked().say_mask(true)).await;
        assert!(
            !silent.prompt().contains("Only these") && told.prompt().contains("Only these: open.")
        );
        assert_eq!(body(&told)["tool_choice"], body(&silent)["tool_choice"]);
        // Once it has been said, so is its end.
        let lifted = built(&store, on("s", form)).await;
        assert!(lifted.prompt().contains("All of them.") && validator::extends(&lifted, &told));
    }
}
