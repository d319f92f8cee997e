use annal::ExportLog;

use super::*;
use crate::fixture::Store;

#[tokio::test]
async fn a_late_turn_adds_no_more_to_the_log_than_an_early_one() {
    let (store, dir) = (Store::new().await, tempfile::tempdir().unwrap());
    let mut sizes = Vec::new();
    for turn in 1..=400 {
        let role = if turn % 2 == 1 { Role::User } else { Role::Assistant };
        say(&store, role, &format!("{turn:04}{}", " word".repeat(204))).await;
        store.build_context(on("s", Form::OpenAi).budget(4000)).await.unwrap();
        if turn % 100 == 0 {
            let file = dir.path().join(turn.to_string());
            store.export_log(ExportLog::path(&file)).await.unwrap();
            sizes.push(file.metadata().unwrap().len());
        }
    }
    let (early, late) = (sizes[1] - sizes[0], sizes[3] - sizes[2]);
    assert!(late < early + early / 20, "{sizes:?}");
    // A copy of each request would take over 10 KB a turn.
    assert!((1024..5000).contains(&(late / 100)), "{sizes:?}");
}
