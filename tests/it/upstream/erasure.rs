//! Erasure reaches the upstream and every replica.

use std::path::Path;

use annal::{BuildContext, MinPosition, NewElement, Purge, RemoveElement, SearchMemories};

use super::Replica;
use super::cluster::Cluster;
use crate::fixture::assert_sound;
use crate::proofs::workload::{options, steps, workspace};
use crate::users::{fill, holds};

const MARKER: &str = "zanzibar4711";

fn holds_marker(folder: &Path) -> bool {
    holds(folder, MARKER)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn erased_text_leaves_the_upstream_a_live_replica_and_one_that_was_offline() {
    let cluster = Cluster::new();
    let url = cluster.url("");
    let writer = Replica::of(&url).await;
    writer.add_element(NewElement::memory(format!("The code is {MARKER}")).id("m")).await.unwrap();
    let receipt = writer.build_context(BuildContext::default()).await.unwrap().receipt.unwrap();
    let (live, offline) = (Replica::of(&url).await, Replica::of(&url).await.offline().await);
    assert_eq!(live.search_memories(SearchMemories::new(MARKER)).await.unwrap().total, 1);
    let rows = format!("SELECT count(*) FROM annal_rows WHERE position('{MARKER}' IN bytes) > 0");
    assert!(cluster.sql(&rows) == "1" && holds_marker(offline.path()));
    cluster.sql("ANALYZE");
    cluster.sql("CHECKPOINT");
    assert!(holds_marker(&cluster.path("data/base")));

    writer.remove_element(RemoveElement::new("m").erase(true)).await.unwrap();
    assert_eq!(cluster.sql(&rows), "0");
    cluster.sql("VACUUM FULL annal_rows");
    cluster.sql("CHECKPOINT");
    assert!(!holds_marker(&cluster.path("data/base")));

    let back = Replica::in_folder(offline, &url, options()).await;
    for node in [&writer, &live, &back, &Replica::of(&url).await] {
        node.catch_up(MinPosition::Newest).await.unwrap();
        assert_eq!(node.search_memories(SearchMemories::new(MARKER)).await.unwrap().total, 0);
        assert!(node.show_context(&receipt).await.unwrap().prompt().contains("[erased]"));
        node.purge(Purge::default()).await.unwrap();
        assert!(!holds_marker(node.dir.path()));
        assert_sound(node).await;
    }
    back.add_element(NewElement::memory("It is still a replica.")).await.unwrap();
    assert_eq!(live.newest().await.len(), 1);
}

/// Such a replica has folded some of an erasure's payloads and never sees the others.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_that_went_offline_after_any_step_ends_with_the_views_of_a_replay() {
    let (cluster, workspace) = (Cluster::new(), workspace());
    let url = cluster.url("");
    let (writer, mut offline) = (Replica::with(&url, options()).await, Vec::new());
    for (number, step) in steps().iter().enumerate() {
        step.run(number, &writer, workspace.path()).await.unwrap();
        offline.push(Replica::of(&url).await.offline().await);
    }
    for dir in offline {
        let back = Replica::in_folder(dir, &url, options()).await;
        assert_eq!(back.head().await.unwrap(), writer.head().await.unwrap());
        assert_sound(&back).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_erased_user_and_an_erased_project_leave_the_upstream_and_every_replica() {
    let cluster = Cluster::new();
    let url = cluster.url("");
    let writer = Replica::of(&url).await;
    let (shop, id) = (writer.in_project("shop"), format!("user-{MARKER}"));
    fill(&shop.for_user(&id), MARKER).await;
    fill(&writer.in_project("blog"), MARKER).await;
    let kept = fill(&shop.for_user("bob"), "kept").await;
    let (live, offline) = (Replica::of(&url).await, Replica::of(&url).await.offline().await);
    cluster.sql("CHECKPOINT");
    assert!(holds_marker(&cluster.path("data/base")) && holds_marker(offline.path()));

    shop.erase_user(&id).await.unwrap();
    live.erase_project("blog").await.unwrap();
    cluster.sql("VACUUM FULL annal_rows");
    cluster.sql("CHECKPOINT");
    assert!(!holds_marker(&cluster.path("data/base")));
    let back = Replica::in_folder(offline, &url, options()).await;
    for node in [&writer, &live, &back, &Replica::of(&url).await] {
        node.catch_up(MinPosition::Newest).await.unwrap();
        assert_sound(node).await;
        node.purge(Purge::default()).await.unwrap();
        assert!(!holds_marker(node.dir.path()));
        assert!(
            node.in_project("shop").for_user("bob").show_context(&kept).await.unwrap().verified
        );
    }
}
