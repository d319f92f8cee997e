use annal::{ErrorCode, PrefixBreak, SetTools};

use super::validator::extends;
use super::*;
use crate::fixture::{self, Store, refused};

const READ: &str =
    r#"{"function":{"parameters":{"z":1.10,"type":"object"},"name":"fs_read"},"type":"function"}"#;

fn tools(names: &[&str]) -> SetTools {
    let tool = |name: &&str| fixture::json(&READ.replace("fs_read", name));
    SetTools::new("s").definitions(names.iter().map(tool).collect())
}

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

async fn equipped() -> Store {
    let store = Store::new().await;
    store.set_tools(tools(&["web", "fs_write", "fs_read"])).await.unwrap();
    say(&store, Role::User, "Go.").await;
    store
}

#[tokio::test]
async fn a_mask_keeps_every_definition_and_the_prefix() {
    let store = equipped().await;
    for &form in Form::ALL {
        let open = built(&store, on("s", form)).await;
        let masked = built(&store, on("s", form).allow_tools(strings(&["fs_*"]))).await;
        let lifted = built(&store, on("s", form)).await;
        assert!(extends(&masked, &open) && extends(&lifted, &masked));
        assert_eq!(
            (&masked.allowed_tools, lifted.allowed_tools.len()),
            (&strings(&["fs_write", "fs_read"]), 3)
        );
        let choice = body(&masked).get("tool_choice").cloned();
        match form {
            Form::OpenAi => {
                assert!(masked.prompt().contains(READ));
                assert_eq!(
                    choice.unwrap()["allowed_tools"]["tools"][1],
                    json!({"type": "function", "function": {"name": "fs_read"}})
                );
            }
            Form::Responses => assert_eq!(
                choice.unwrap()["tools"][1],
                json!({"type": "function", "name": "fs_read"})
            ),
            _ => assert!(
                choice.is_none()
                    && masked.prompt().contains("Only these: fs_write, fs_read.")
                    && lifted.prompt().contains("All of them.")
            ),
        }
    }
}

#[tokio::test]
async fn a_tool_that_is_left_out_is_masked_and_a_new_one_goes_last() {
    let store = equipped().await;
    let (first, position) = (built(&store, on("s", Form::OpenAi)).await, store.position().await);
    store.set_tools(tools(&["fs_read", "web", "fs_write"])).await.unwrap();
    assert_eq!(store.position().await, position);

    store.set_tools(tools(&["fs_read"])).await.unwrap();
    let fewer = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(
        (&body(&fewer)["tools"], fewer.prefix_break, &fewer.allowed_tools),
        (&body(&first)["tools"], None, &strings(&["fs_read"]))
    );
    store.set_tools(tools(&["new", "web"]).allow(strings(&["n*"]))).await.unwrap();
    let more = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(
        (&body(&more)["tools"][3]["function"]["name"], more.prefix_break, &more.allowed_tools),
        (&json!("new"), Some(PrefixBreak::Tools), &strings(&["new"]))
    );
    store.set_tools(SetTools::new("s").allow(strings(&["*"]))).await.unwrap();
    assert_eq!(store.session_summary("s").await.unwrap().allowed_tools, ["web", "new"]);
}

#[tokio::test]
async fn bad_tools_and_masks_are_refused() {
    let store = equipped().await;
    refused(
        store.set_tools(tools(&["a.b"])).await,
        ErrorCode::InvalidInput,
        "invalid tool name: a.b",
    );
    refused(store.set_tools(tools(&["a", "a"])).await, ErrorCode::InvalidInput, "defined twice");
    refused(
        store.set_tools(SetTools::new("s").definitions(vec![fixture::json("[]")])).await,
        ErrorCode::InvalidInput,
        "a tool is an object",
    );
    refused(
        store.build_context(on("s", Form::OpenAi).allow_tools(strings(&["fs_"]))).await,
        ErrorCode::InvalidInput,
        "matches fs_",
    );
}
