use std::time::Duration;

use annal::{Engine, ErrorCode, FailureKind, Scanned, Watch, WatchOptions};

use crate::desk::*;
use crate::fixture::*;

fn quick() -> WatchOptions {
    WatchOptions::default().debounce(Duration::from_millis(10))
}

/// Follows the watch until it reports what is on disk now.
async fn caught_up(watch: &mut Watch, engine: &Engine) -> Scanned {
    let root = engine.tree_status().await.unwrap().root;
    let follow = async {
        loop {
            let scanned = watch.next().await.unwrap();
            if scanned.root == root {
                return scanned;
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(120), follow).await.expect("the change was missed")
}

/// Lets the watch finish any scan that is due, so that only an event can bring the next.
async fn assert_quiet(watch: &mut Watch) {
    let reported = tokio::time::timeout(Duration::from_millis(200), watch.next()).await;
    assert!(reported.is_err(), "{reported:?}");
}

#[tokio::test]
async fn a_watch_follows_edits_into_new_remade_and_renamed_folders() {
    let desk = Desk::new(&[("src/a.rs", "1")]).await;
    let mut watch = desk.watch(quick()).unwrap();
    assert_eq!(watch.next().await.unwrap().files, 1);
    let remake = || {
        std::fs::remove_dir_all(desk.path("new")).unwrap();
        desk.write("new/deep/b.rs", "5");
    };
    let replace = || {
        desk.rename("new", "old");
        desk.write("new/deep/b.rs", "7");
    };
    let changes: [&dyn Fn(); 9] = [
        &|| desk.write("src/a.rs", "2"),
        &|| desk.write("new/deep/b.rs", "3"),
        &|| desk.write("new/deep/b.rs", "4"),
        &remake,
        &|| desk.write("new/deep/b.rs", "6"),
        &replace,
        &|| desk.write("new/deep/b.rs", "8"),
        &|| desk.write("old/deep/b.rs", "9"),
        &|| desk.write(".gitignore", "old/"),
    ];
    for change in changes {
        assert_quiet(&mut watch).await;
        change();
        caught_up(&mut watch, &desk).await;
    }
    assert_eq!(desk.scan().await.unwrap().changed, 0);

    // It reports a change even if someone else has logged it first.
    desk.remove("src/a.rs");
    desk.scan().await.unwrap();
    assert_eq!(caught_up(&mut watch, &desk).await.files, 2);
    desk.close().await;
    refused(watch.next().await, ErrorCode::Closed, "closed");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn ignored_folders_and_the_store_have_no_watch_and_make_no_change() {
    use std::os::unix::fs::MetadataExt;

    let dir =
        folder(&[("web/.gitignore", "dist/\n*.log"), ("web/dist/app.js", ""), (".git/HEAD", "")]);
    let engine = at(&Engine::open(dir.path().join("store")).await.unwrap(), &dir);
    let mut watch = engine.watch(quick()).unwrap();
    let root = watch.next().await.unwrap().root;
    for n in 0..20 {
        for folder in ["web/dist", "web/dist/new", "store", ".git"] {
            write_file(&dir, &format!("{folder}/churn{n}"), "x");
        }
        write_file(&dir, "web/run.log", n.to_string());
    }
    assert_quiet(&mut watch).await;
    assert_eq!(
        (engine.scan().await.unwrap().root, engine.stats().await.unwrap().position),
        (root, 1)
    );

    // The kernel lists each watcher's inodes. This one's is the list that has the workspace.
    let inode = |path: &str| format!(" ino:{:x} ", dir.path().join(path).metadata().unwrap().ino());
    let lists = std::fs::read_dir("/proc/self/fdinfo").unwrap().flatten();
    let list = lists
        .filter_map(|entry| std::fs::read_to_string(entry.path()).ok())
        .find(|list| list.contains(&inode("web")));
    let list = list.unwrap();
    assert!(list.contains(&inode("")) && list.matches("inotify wd:").count() == 2, "{list}");
}

#[tokio::test]
async fn generate_keeps_frames_fresh_and_does_not_try_a_failed_job_at_every_change() {
    let desk = Desk::new(&[("bad", "1"), ("src/a.rs", "2")]).await;
    let mut watch = desk.watch(quick().generate(true)).unwrap();
    desk.model.will_fail(FailureKind::Permanent);
    assert_eq!(watch.next().await.unwrap().queued, 4);
    assert_eq!(desk.jobs().await[0].priority, annal::Priority::Low);
    desk.work().await;
    desk.write("src/a.rs", "3");
    caught_up(&mut watch, &desk).await;
    desk.work().await;
    assert_eq!(desk.model.calls(), ["bad", "src/a.rs", "src", "src/a.rs", "src"]);

    desk.write("bad", "mended");
    caught_up(&mut watch, &desk).await;
    desk.work().await;
    assert_eq!(desk.model.calls()[5..], ["bad", "."]);
    assert!(!desk.frames(".").await[0].stale);
}

#[tokio::test]
async fn a_watch_outlives_a_broken_annal_toml() {
    let desk = Desk::new(&[("a", "1")]).await;
    let mut watch = desk.watch(quick()).unwrap();
    watch.next().await.unwrap();
    desk.write("annal.toml", "ignore = [");
    refused(watch.next().await, ErrorCode::InvalidInput, "annal.toml");
    desk.write("annal.toml", "ignore = ['a']");
    assert_eq!(caught_up(&mut watch, &desk).await.files, 1);
}
