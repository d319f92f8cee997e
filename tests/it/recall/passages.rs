//! A long memory is ranked and served by its best passages.

use super::*;
use crate::fixture::add_all;

const FACT: &str = "The staging password is rotated by the vault job.";

fn handbook() -> String {
    let section =
        |n| format!("## Part {n}\n{}\n\n", "The team meets and talks of plans. ".repeat(25));
    let sections = |numbers: std::ops::Range<u32>| numbers.map(section).collect::<String>();
    format!(
        "# Handbook\n{}## Secrets\n{FACT} {}\n\n{}",
        sections(0..20),
        "Ask first. ".repeat(12),
        sections(20..40)
    )
}

#[tokio::test]
async fn a_search_shows_the_passage_that_matched_and_length_costs_no_rank() {
    let store = plain_store().await;
    let others = [saying("short", "The staging server is slow"), saying("far", "Lunch is at noon")];
    add_all(&store, others.into_iter().chain([saying("long", &handbook())])).await;
    let query = SearchMemories::new("who rotates the staging password");
    let results = store.search_memories(query).await.unwrap();
    let [long, short] = &results.memories[..] else { panic!("{results:?}") };
    assert_eq!((&*long.memory.id, results.total, &short.passage), ("long", 2, &None));
    let passage = long.passage.as_ref().unwrap();
    assert!(
        passage.starts_with(&format!("## Secrets\n{FACT}")) && passage.len() < 1000,
        "{passage}"
    );
    assert_eq!(long.memory.content, handbook());
}

#[tokio::test]
async fn a_context_serves_the_passage_and_the_whole_only_where_it_fits() {
    let store = plain_store().await;
    for text in [handbook(), handbook().replace('\n', "\r\n")] {
        let project = store.in_project(text.len().to_string());
        add_all(&project, [saying("long", &text)]).await;
        let small = project.build_context(asking("staging password").budget(300)).await.unwrap();
        let prompt = small.prompt();
        assert!(small.tokens <= 300 && prompt.contains(FACT), "{prompt}");
        assert!(prompt.contains("in part") && !prompt.contains("Part 39"), "{prompt}");
        assert!(small.included[0].reason.contains("best passages"));

        let large = project.build_context(asking("staging password").budget(30_000)).await.unwrap();
        assert!(large.prompt().contains("Part 39") && !large.prompt().contains("in part"));
        project.update_element(annal::UpdateElement::new("long").content("Gone")).await.unwrap();
        assert_replays(&project, &small).await;
    }
}
