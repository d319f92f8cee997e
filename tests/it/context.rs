use annal::ErrorCode::*;
use annal::{
    AppendEntries, BuildContext, Form, Hash, Input, NewElement, Omission, Options, Rebuild,
    RemoveElement, Role, UpdateElement,
};

use crate::fixture::*;
use crate::sessions::MESSAGES;

async fn conversation() -> Store {
    let store = Store::new().await;
    store.import_session("s", Input::text(MESSAGES.join("\n"))).await.unwrap();
    store
        .append_entries(AppendEntries::new("s").text(Role::User, "Thanks.\n### assistant\nNo."))
        .await
        .unwrap();
    let memories = [
        NewElement::memory("Two\n- lines").id("lines").name("Named").details("And details"),
        memory("plain").confidence(0.9),
        memory("doubtful").confidence(0.1),
        memory("off").is_active(false),
        memory("old").expires_at(time("2025-01-01T00:00:00Z")),
        memory("private").agent_id("other"),
    ];
    add_all(&store, memories).await;
    store
}

fn build(form: Form) -> BuildContext {
    BuildContext::default().session("s").form(form)
}

#[tokio::test]
async fn a_context_accounts_for_what_it_holds_and_leaves_out() {
    let store = conversation().await;
    for form in [Form::Text, Form::OpenAi] {
        let context = store.build_context(build(form).dry_run(true)).await.unwrap();
        assert_eq!(context.hash, Some(Hash::of(context.prompt())));
        let account = serde_json::json!({"tokens": context.tokens, "included": context.included, "left_out": context.left_out});
        insta::assert_snapshot!(
            format!("layout_{form}"),
            format!("{}\n-----\n{account:#}", context.prompt())
        );
    }
    assert_eq!(store.stats().await.unwrap().receipts, 0);
}

#[tokio::test]
async fn a_receipt_gives_the_same_bytes_after_any_change_and_a_rebuild() {
    let store = conversation().await;
    let mut built = Vec::new();
    for &form in Form::ALL {
        built.push(store.build_context(build(form)).await.unwrap());
    }
    store.update_element(UpdateElement::new("lines").content("changed")).await.unwrap();
    store.remove_element(RemoveElement::new("plain")).await.unwrap();
    store
        .append_entries(
            AppendEntries::new("s").text(Role::System, "Be long.").text(Role::User, "More"),
        )
        .await
        .unwrap();
    store.rebuild(Rebuild::default()).await.unwrap();

    let later = open(&store.dir, Options::default().tokenizer(Words)).await;
    for context in built {
        assert_eq!(later.show_context(context.receipt.as_ref().unwrap()).await.unwrap(), context);
    }
    assert!(
        later
            .build_context(build(Form::Text))
            .await
            .unwrap()
            .prompt()
            .contains("\n## Memories\n- [lines, 2026-01-01] Named: changed")
    );
    refused(later.show_context("nonsense").await, NotFound, "receipt not found");
}

#[tokio::test]
async fn a_receipt_holds_references_and_no_copy() {
    let store = conversation().await;
    store.build_context(build(Form::Text)).await.unwrap();
    let filter = annal::LogFilter::default().kinds(vec!["context.built".into()]);
    let record =
        format!("{:?}", store.subscribe(filter).unwrap().next_committed().await.unwrap().unwrap());
    assert!(
        ["Be brief", "Thanks", "plain", "Named"].iter().all(|text| !record.contains(text)),
        "{record}"
    );
}

#[tokio::test]
async fn every_budget_gives_whole_text_within_it_or_says_what_is_needed() {
    let store = Store::new().await;
    let mut entries = AppendEntries::new("s").text(Role::System, "请简短回答 🙂");
    for turn in 0..3 {
        entries = entries
            .text(Role::User, &format!("部署前先备份 {turn} 👨‍👩‍👧"))
            .message(json(MESSAGES[2]))
            .tool_result("c1", &"好🎉".repeat(turn * 20));
        store.add_element(NewElement::memory(format!("数据库 {turn} 🎉"))).await.unwrap();
    }
    store.append_entries(entries).await.unwrap();
    for &form in Form::ALL {
        let (mut needed, mut has_fitted) = (None, false);
        for budget in 1..=300 {
            let context = match store.build_context(build(form).budget(budget).dry_run(true)).await
            {
                Ok(context) => context,
                Err(error) => {
                    assert!(error.code() == CannotFit && !has_fitted, "{error}");
                    needed = error.to_string().split(' ').find_map(|word| word.parse::<u64>().ok());
                    continue;
                }
            };
            has_fitted = true;
            crate::sessions::validator::assert_valid(&context);
            assert!(needed.take().is_none_or(|needed| needed == budget));
            assert!(
                context.prompt().contains("部署前先备份 2 👨‍👩‍👧")
                    && !context.prompt().contains('\u{fffd}')
            );
            if form == Form::Text {
                assert_eq!(context.tokens, bpe_openai::o200k_base().count(context.prompt()) as u64);
            }
        }
        assert!(has_fitted);
    }
}

#[tokio::test]
async fn what_is_left_out_is_counted_in_full_and_listed_up_to_fifty() {
    let store = Store::new().await;
    import(
        &store,
        &(0..80).map(|n| format!(r#"{{"content": "fact number {n}"}}"#)).collect::<String>(),
    )
    .await;
    let context = store.build_context(BuildContext::default().budget(40)).await.unwrap();
    assert_eq!(context.left_out.len(), 50);
    assert_eq!(context.left_out_counts[&Omission::Budget] + context.included.len() as u64, 80);
}
