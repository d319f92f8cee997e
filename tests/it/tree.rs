use std::fs::File;
use std::time::Duration;

use annal::{Engine, ErrorCode, GenerateFrames, GetFrames, Hash, LogFilter, PutFrame};

use crate::desk::*;
use crate::fixture::*;

const FILES: &[(&str, &str)] =
    &[("README.md", "# Shop"), ("src/a.rs", "fn a() {}"), ("src/db/b.rs", "fn b() {}")];

async fn node(engine: &Engine, path: &str) -> Hash {
    engine.get_frames(GetFrames::new(path)).await.unwrap().node_id.unwrap()
}

/// The text files and folders that a scan finds, sorted.
async fn paths(engine: &Engine) -> Vec<String> {
    engine.scan().await.unwrap();
    let plan = engine.generate_frames(GenerateFrames::default().dry_run(true)).await.unwrap().plan;
    let mut paths: Vec<_> =
        plan.unwrap().into_iter().map(|call| call.path).filter(|path| path != ".").collect();
    paths.sort();
    paths
}

#[tokio::test]
async fn node_ids_survive_a_move_and_a_clone_and_depend_on_path_and_content() {
    let desk = Desk::new(FILES).await;
    let (root, file) = (node(&desk, ".").await, node(&desk, "src/a.rs").await);
    let clone = folder(FILES);
    write_file(&clone, ".git/HEAD", "ref: refs/heads/main");
    std::fs::create_dir(clone.path().join("empty")).unwrap();
    assert_eq!(at(&desk, &clone).scan().await.unwrap().root, root);
    let moved = tempfile::tempdir().unwrap();
    std::fs::rename(&clone, moved.path().join("shop")).unwrap();
    assert_eq!(at(&desk, moved.path().join("shop")).scan().await.unwrap().root, root);

    let before = [node(&desk, "src").await, node(&desk, "src/db").await];
    desk.write("src/copy.rs", "fn a() {}");
    assert_ne!(desk.scan().await.unwrap().root, root);
    assert_ne!(node(&desk, "src/copy.rs").await, file);
    assert_ne!(node(&desk, "src").await, before[0]);
    assert_eq!((node(&desk, "src/db").await, node(&desk, "src/a.rs").await), (before[1], file));
    // The other workspace has its own tree.
    assert_eq!(at(&desk, moved.path().join("shop")).scan().await.unwrap().changed, 0);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn ignore_rules_are_git_s_and_annal_toml_s() {
    let desk = Desk::new(&[
        (".git/info/exclude", "private.txt"),
        (".gitignore", "*.log\n!keep.log\n/target\n"),
        (".ignore", "kept.txt"),
        ("annal.toml", "ignore = ['vendor/', '*.gen.rs']"),
        ("kept.txt", ""),
        ("keep.log", ""),
        ("private.txt", ""),
        ("run.log", ""),
        ("target/out", ""),
        ("vendor/lib.rs", ""),
        ("web/.gitignore", "dist/\r\n!debug.log\r\n"),
        ("web/api.gen.rs", ""),
        ("web/debug.log", ""),
        ("web/dist/app.js", ""),
        ("web/target/kept.txt", ""),
    ])
    .await;
    let inner = [".gitignore", "api.gen.rs", "debug.log", "target", "target/kept.txt"];
    assert_eq!(
        paths(&desk).await.join(" "),
        ".gitignore .ignore annal.toml keep.log kept.txt web web/.gitignore web/debug.log web/target web/target/kept.txt"
    );
    // A workspace within a repository is under the rules above it too.
    desk.write("web/other.log", "");
    assert_eq!(paths(&at(&desk, desk.path("web"))).await, inner);

    let worktree = folder(&[("private.txt", ""), ("kept.txt", "")]);
    desk.write(".git/worktrees/fix/commondir", "../..\n");
    write_file(
        &worktree,
        ".git",
        format!("gitdir: {}\n", desk.path(".git/worktrees/fix").display()),
    );
    assert_eq!(paths(&at(&desk, &worktree)).await, ["kept.txt"]);

    desk.write("annal.toml", "ignore = ['{a']");
    refused(desk.scan().await, ErrorCode::InvalidInput, "`ignore` in annal.toml");
}

#[tokio::test]
async fn a_store_in_the_workspace_is_skipped() {
    let dir = folder(FILES);
    let engine = at(&Engine::open(dir.path().join("src/store")).await.unwrap(), &dir);
    let first = engine.scan().await.unwrap();
    let second = engine.scan().await.unwrap();
    assert_eq!((second.root, second.files, second.changed), (first.root, 3, 0));
    refused(
        at(&engine, dir.path().join("src/store")).scan().await,
        ErrorCode::InvalidInput,
        "store's own folder",
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn odd_names_and_unreadable_files_are_warnings() {
    use std::os::unix::ffi::OsStrExt;

    let odd = ["with space.txt", "-dash", "back\\slash", "数据.md", "cafe\u{301}/menu.txt"];
    let desk = Desk::new(&odd.map(|name| (name, name))).await;
    std::fs::write(desk.path("").join(std::ffi::OsStr::from_bytes(b"latin\xe9")), "").unwrap();
    desk.write("new\nline/inside.txt", "");
    desk.write("twin\u{e9}", "one");
    desk.write("twine\u{301}", "other");
    // Even root cannot open a path that is too long.
    desk.write("deep/file.txt", "");
    for _ in 0..17 {
        std::fs::create_dir(desk.path("next")).unwrap();
        desk.rename("deep", &format!("next/{}", "d".repeat(250)));
        desk.rename("next", "deep");
    }

    let scanned = desk.scan().await.unwrap();
    assert_eq!((scanned.files, scanned.warnings.len()), (5, 4), "{:?}", scanned.warnings);
    for cause in ["latin", "new\\nline", "Unicode forms", "too long"] {
        assert!(scanned.warnings.iter().any(|warning| warning.contains(cause)), "{cause}");
    }
    assert_eq!(desk.generate(".").await.calls, 7);
    for path in odd.into_iter().chain(["caf\u{e9}/menu.txt"]) {
        assert!(!desk.frames(path).await[0].stale, "{path}");
    }
}

#[tokio::test]
async fn a_name_has_one_node_id_in_either_unicode_form() {
    let (desk, composed) =
        (Desk::new(&[("cafe\u{301}/a", "x")]).await, folder(&[("caf\u{e9}/a", "x")]));
    assert_eq!(at(&desk, &composed).scan().await.unwrap().root, node(&desk, ".").await);
}

#[cfg(unix)]
#[tokio::test]
async fn symlinks_are_not_followed() {
    use std::os::unix::fs::symlink;

    let (desk, outside) = (Desk::new(FILES).await, folder(&[("b.rs", "fn b() {}")]));
    symlink(&outside, desk.path("linked")).unwrap();
    symlink(outside.path().join("b.rs"), desk.path("link.rs")).unwrap();
    symlink(".", desk.path("loop")).unwrap();
    symlink("nowhere", desk.path("broken")).unwrap();
    let scanned = desk.scan().await.unwrap();
    assert_eq!((scanned.files, scanned.changed, scanned.warnings.len()), (3, 0, 0));
    for path in ["link.rs", "linked/b.rs"] {
        refused(
            desk.generate_frames(GenerateFrames::new(path)).await,
            ErrorCode::PathNotInTree,
            path,
        );
    }

    // Nor when one takes the place of a folder that was scanned.
    desk.generate("src/db/b.rs").await;
    std::fs::remove_dir_all(desk.path("src/db")).unwrap();
    symlink(&outside, desk.path("src/db")).unwrap();
    assert_eq!(desk.frames("src/db/b.rs").await[0].state, annal::FrameState::Missing);

    // A way into the workspace may be one.
    symlink(desk.path("src"), outside.path().join("way")).unwrap();
    let found = desk.get_frames(GetFrames::new(&*outside.path().join("way/a.rs"))).await;
    assert_eq!(found.unwrap().path, "src/a.rs");
}

#[tokio::test]
async fn a_rescan_hashes_only_what_changed_and_sees_an_edit_that_keeps_size_and_time() {
    let desk = Desk::new(FILES).await;
    let edit_in_secret = |content| {
        let modified = desk.path("src/a.rs").metadata().unwrap().modified().unwrap();
        desk.write("src/a.rs", content);
        File::options()
            .write(true)
            .open(desk.path("src/a.rs"))
            .unwrap()
            .set_modified(modified)
            .unwrap();
    };
    edit_in_secret("fn x() {}");
    assert_eq!(desk.scan().await.unwrap().changed, 1);

    // A file's stamp is trusted once the file has been left alone for two seconds.
    tokio::time::sleep(Duration::from_millis(2100)).await;
    desk.scan().await.unwrap();
    let position = desk.store.position().await;
    let idle = desk.scan().await.unwrap();
    assert_eq!((idle.hashed, idle.changed, desk.store.position().await), (0, 0, position));

    edit_in_secret("fn y() {}");
    let scanned = desk.scan().await.unwrap();
    assert_eq!((scanned.hashed, scanned.changed), (1, 1));
    let mut log = desk.subscribe(LogFilter::default().from(position + 1)).unwrap();
    let record = log.next_committed().await.unwrap().unwrap();
    let payload: serde_json::Value = record.events[0].payload.as_ref().unwrap().decode().unwrap();
    let logged: Vec<_> =
        payload["changes"].as_array().unwrap().iter().map(|change| &change[0]).collect();
    assert_eq!(logged, [".", "src", "src/a.rs"]);

    // The stamps are only a cache.
    for stamps in desk.store.dir.path().join("stamps").read_dir().unwrap() {
        std::fs::write(stamps.unwrap().path(), [7; 100]).unwrap();
    }
    let again = desk.scan().await.unwrap();
    assert_eq!((again.hashed, again.root), (3, scanned.root));
}

#[tokio::test]
async fn a_file_and_a_folder_can_trade_places() {
    let desk = Desk::new(&[("a", "file"), ("b/c", "inner")]).await;
    for (from, to) in [("a", "t"), ("b", "a"), ("t", "b")] {
        desk.rename(from, to);
    }
    assert_eq!(paths(&desk).await, ["a", "a/c", "b"]);
    assert_eq!(desk.generate(".").await.calls, 4);
    desk.remove("a/c");
    desk.remove("b");
    let emptied = desk.scan().await.unwrap();
    assert_eq!((emptied.files, emptied.changed, emptied.removed), (0, 2, 2));
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn status_counts_coverage_on_disk_and_writes_nothing() {
    let desk = Desk::new(FILES).await;
    desk.generate("src").await;
    desk.write("src/a.rs", "edited");
    desk.write("logo.png", b"\x89PNG\0");
    let position = desk.store.position().await;
    let status = desk.tree_status().await.unwrap();
    let counts = [status.coverage, status.folder_coverage].map(|it| (it.fresh, it.stale, it.none));
    assert_eq!((status.files, status.changed, status.excluded), (4, 2, 1));
    assert_eq!(counts, [(1, 1, 1), (1, 1, 1)]);
    assert_ne!(status.scanned_root, Some(status.root));
    assert_eq!(desk.store.position().await, position);

    desk.put_frame(PutFrame::new("src/a.rs", "Edited.")).await.unwrap();
    assert_eq!(desk.tree_status().await.unwrap().coverage.fresh, 2);
}
