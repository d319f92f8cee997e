use annal::{
    Caller, Completion, DiffFrames, ErrorCode, FrameOrder, FrameState, GenerateFrames, GetFrames,
    Hash, ListFrames, Options, ProviderLimits, PutFrame, Usage, Writer,
};

use crate::desk::*;
use crate::fixture::*;

const FILES: &[(&str, &str)] = &[
    ("README.md", "# Shop"),
    ("src/a.rs", "fn a() {}"),
    ("src/db/b.rs", "fn b() {}"),
    ("src/db/c.rs", "fn c() {}"),
];

async fn states(desk: &Desk, path: &str) -> Vec<FrameState> {
    desk.frames(path).await.iter().map(|frame| frame.state).collect()
}

#[tokio::test]
async fn a_frame_records_how_it_was_made() {
    let desk = Desk::new(&[("{file_size}.rs", "fn a() {}")]).await;
    let generated = desk.generate("{file_size}.rs").await;
    let (prompt, frame) = (&desk.model.prompts()[0], &desk.frames("{file_size}.rs").await[0]);
    assert_eq!(prompt.system, "You document code.");
    assert_eq!(prompt.user(), "Summarise the file {file_size}.rs of 9 bytes.\n\nfn a() {}");
    assert_eq!(
        (Some(&frame.frame_id), frame.node_id),
        (generated.frame_id.as_ref(), generated.node_id)
    );
    assert_eq!((&*frame.writer, &*frame.frame_type), ("docs", "context-docs"));
    assert_eq!(
        (frame.provider.as_deref(), frame.model.as_deref()),
        (Some("model"), Some("scripted"))
    );
    assert_eq!(frame.prompt_hash, Some(Hash::of_parts([&prompt.system, &prompt.user()])));
    assert_eq!(
        (frame.content_hash, frame.usage),
        (Hash::of("fn a() {}"), Some(Usage::new(30, 4, 0)))
    );
    assert!(frame.head && !frame.stale && !frame.input_cut && !frame.output_cut);
}

#[tokio::test]
async fn a_head_is_kept_unless_forced_and_each_type_has_its_own() {
    let desk = Desk::new(FILES).await;
    let (first, position) = (desk.generate("src/a.rs").await, desk.store.position().await);
    let again = desk.generate("src/a.rs").await;
    assert_eq!((again.skipped, again.calls, &again.frame_id), (true, 0, &first.frame_id));
    assert_eq!(desk.store.position().await, position);

    let forced =
        desk.generate_frames(GenerateFrames::new(first.node_id).force(true)).await.unwrap();
    assert_ne!(forced.frame_id, first.frame_id);
    desk.generate_frames(GenerateFrames::new("src/a.rs").frame_type("risks")).await.unwrap();
    let frames = desk.frames("src/a.rs").await;
    assert_eq!(
        contents(&frames),
        ["note 3 on src/a.rs", "note 2 on src/a.rs", "note 1 on src/a.rs"]
    );
    assert_eq!(frames.iter().map(|frame| frame.head).collect::<Vec<_>>(), [true, true, false]);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn get_filters_orders_and_limits() {
    let desk = Desk::new(FILES).await;
    for (frame_type, writer) in [("b", "y"), ("a", "z"), ("b", "x"), ("c", "x")] {
        let note = PutFrame::new("README.md", format!("{frame_type}{writer}"));
        desk.put_frame(note.frame_type(frame_type).writer(writer)).await.unwrap();
    }
    let got = async |request| desk.get_frames(request).await.unwrap().combine(" ");
    let all = || GetFrames::new("README.md");
    assert_eq!(got(all()).await, "cx bx az by");
    assert_eq!(got(all().ordering(FrameOrder::Deterministic)).await, "az bx by cx");
    assert_eq!(got(all().ordering(FrameOrder::Deterministic).max_frames(1)).await, "az");
    assert_eq!(got(all().writer("x")).await, "cx bx");
    assert_eq!(got(all().frame_type("b").writer("y")).await, "by");
    for n in 0..8 {
        desk.put_frame(PutFrame::new("README.md", n.to_string())).await.unwrap();
    }
    let found = desk.get_frames(all()).await.unwrap();
    assert_eq!((found.frames.len(), found.total), (10, 12));
}

#[tokio::test]
async fn a_frame_is_stale_then_missing_then_fresh_again_with_no_call() {
    for scans in [false, true] {
        let desk = Desk::new(FILES).await;
        desk.generate("src").await;
        let expect = async |file, folder| {
            if scans {
                desk.scan().await.unwrap();
            }
            assert_eq!(
                [states(&desk, "src/a.rs").await, states(&desk, "src").await],
                [[file], [folder]]
            );
        };
        desk.write("src/a.rs", "fn z() {}");
        expect(FrameState::Stale, FrameState::Stale).await;
        desk.remove("src/a.rs");
        expect(FrameState::Missing, FrameState::Stale).await;
        desk.write("src/a.rs", "fn a() {}");
        expect(FrameState::Fresh, FrameState::Fresh).await;
        assert!(desk.generate("src").await.skipped);
        assert_eq!(desk.model.calls().len(), 5);
    }
}

#[tokio::test]
async fn a_node_id_stands_for_one_content_and_a_path_for_all() {
    let desk = Desk::new(FILES).await;
    let old = desk.generate("src/a.rs").await.node_id;
    desk.write("src/a.rs", "fn z() {}");
    assert_ne!(desk.generate("src/a.rs").await.node_id, old);
    assert_eq!(states(&desk, "src/a.rs").await, [FrameState::Fresh, FrameState::Stale]);
    let found = desk.get_frames(GetFrames::new(old)).await.unwrap();
    assert_eq!((found.node_id, &*found.combine("")), (Some(old), "[stale]\nnote 1 on src/a.rs"));
    assert!(desk.put_frame(PutFrame::new(old, "It was short.")).await.unwrap().stale);
    let forced = GenerateFrames::new(old).force(true);
    refused(desk.generate_frames(forced).await, ErrorCode::Conflict, "src/a.rs has changed");
    assert_eq!(desk.model.calls().len(), 2);
}

#[tokio::test]
async fn a_renamed_file_keeps_its_notes_and_a_copy_gets_its_own() {
    let desk = Desk::new(FILES).await;
    desk.generate("src").await;
    desk.rename("src/db", "src/store");
    desk.write("src/copy.rs", "fn a() {}");
    desk.scan().await.unwrap();
    for (path, old) in [("src/store/b.rs", "src/db/b.rs"), ("src/store", "src/db")] {
        let frame = &desk.frames(path).await[0];
        assert_eq!((frame.stale, frame.renamed_from.as_deref()), (false, Some(old)));
        assert!(frame.labelled().starts_with(&format!("[written for {old}]\n")));
    }
    assert_eq!(states(&desk, "src/db/b.rs").await, [FrameState::Missing]);
    desk.generate("src").await;
    assert_eq!(desk.model.calls()[5..], ["src/copy.rs", "src"]);
}

#[tokio::test]
async fn a_folder_is_made_from_its_children_so_an_edit_costs_one_call_a_level() {
    let desk = Desk::limited(ProviderLimits::default(), FILES).await;
    assert_eq!(desk.generate(".").await.calls, 7);
    desk.write("src/db/b.rs", "fn b(edited: bool) {}");
    assert_eq!(desk.generate(".").await.calls, 4);
    assert_eq!(desk.model.calls()[7..], ["src/db/b.rs", "src/db", "src", "."]);
    let unchanged = &desk.frames("src/db/c.rs").await[0].content;
    assert_eq!(
        desk.model.prompts()[8].user(),
        format!(
            "Summarise the directory src/db.\n\n## src/db/b.rs\nnote 8 on src/db/b.rs\n\n## src/db/c.rs\n{unchanged}\n\n"
        )
    );
    desk.generate_frames(GenerateFrames::new("src").force(true)).await.unwrap();
    assert_eq!(desk.model.calls()[11..], ["src"]);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_dry_run_foresees_the_calls_of_unscanned_edits_and_writes_nothing() {
    let desk = Desk::limited(ProviderLimits::default().max_output_tokens(100), FILES).await;
    desk.generate("src").await;
    desk.write("src/a.rs", "one two three four five");
    let position = desk.store.position().await;
    let preview = desk.generate_frames(GenerateFrames::new("src").dry_run(true)).await.unwrap();
    let plan: Vec<_> =
        preview.plan.iter().flatten().map(|call| (&*call.path, call.tokens)).collect();
    assert_eq!(plan, [("src/a.rs", 3 + 7 + 5), ("src", 3 + 4 + 2 * 100)]);
    assert_eq!((preview.calls, preview.tokens, preview.frame_id), (2, Some(222), None));
    assert_eq!((desk.store.position().await, desk.model.calls().len()), (position, 5));
    assert_eq!(desk.generate("src").await.node_id, preview.node_id);
    assert_eq!(desk.model.calls()[5..], ["src/a.rs", "src"]);
}

#[tokio::test]
async fn a_target_has_to_be_in_the_tree() {
    let desk = Desk::new(FILES).await;
    desk.write("new.rs", "");
    let outside = folder(&[("a.rs", "")]);
    for (path, saying) in [
        ("../a.rs", "outside the workspace"),
        ("src/../../a.rs", "outside the workspace"),
        (outside.path().join("a.rs").to_str().unwrap(), "outside the workspace"),
        ("src/none.rs", "not in the scanned tree"),
        ("new.rs", "not in the scanned tree"),
    ] {
        refused(desk.get_frames(GetFrames::new(path)).await, ErrorCode::PathNotInTree, saying);
        refused(
            desk.generate_frames(GenerateFrames::new(path)).await,
            ErrorCode::PathNotInTree,
            saying,
        );
        refused(desk.put_frame(PutFrame::new(path, "x")).await, ErrorCode::PathNotInTree, saying);
    }
    let unknown = Hash::of("unknown");
    refused(desk.get_frames(GetFrames::new(unknown)).await, ErrorCode::NodeNotFound, "not found");
    refused(
        desk.generate_frames(GenerateFrames::new(unknown)).await,
        ErrorCode::NodeNotFound,
        "not found",
    );
    refused(desk.store.scan().await, ErrorCode::InvalidInput, "no workspace");

    let round_trip = format!("../{}/src/a.rs", desk.dir.path().file_name().unwrap().display());
    for path in
        ["./src//a.rs", "src/db/../a.rs", desk.path("src/a.rs").to_str().unwrap(), &round_trip]
    {
        assert_eq!(desk.get_frames(GetFrames::new(path)).await.unwrap().path, "src/a.rs");
    }
}

#[tokio::test]
async fn a_writer_needs_a_provider_and_prompts() {
    let mut files_only = writer("files-only");
    files_only.user_prompt_directory = None;
    let writers = [
        Writer::new("bare"),
        writer("lost").provider("gone"),
        writer("mute").system_prompt(" "),
        files_only,
    ];
    let model = Model::default();
    let desk = Desk::with(
        writers.into_iter().fold(model.options(ProviderLimits::default()), Options::writer),
        FILES,
    )
    .await;
    desk.put_frame(PutFrame::new("README.md", "A head.").writer("mute")).await.unwrap();
    let by = async |writer: &str, path: &str| {
        desk.generate_frames(GenerateFrames::new(path).writer(writer)).await
    };
    refused(
        desk.generate_frames(GenerateFrames::default()).await,
        ErrorCode::InvalidInput,
        "one has to be named",
    );
    refused(by("nobody", ".").await, ErrorCode::NotFound, "writer not found: nobody");
    refused(by("bare", ".").await, ErrorCode::ProviderNotConfigured, "has no provider");
    refused(by("lost", ".").await, ErrorCode::ProviderNotConfigured, "gone");
    refused(by("mute", "README.md").await, ErrorCode::MissingPrompts, "system_prompt");
    refused(by("files-only", ".").await, ErrorCode::MissingPrompts, "user_prompt_directory");
    assert!(desk.jobs().await.is_empty());
    by("files-only", "README.md").await.unwrap();
    assert_eq!(model.calls(), ["README.md"]);
}

#[tokio::test]
async fn secrets_and_binaries_are_never_sent_or_outlined() {
    let key = format!("let key = \"AKIA{}\"; // MARKER", "A1".repeat(8));
    let pem = concat!("-----BEGIN ", "PRIVATE KEY-----\nMARKER");
    let barred = [
        (".env", "TOKEN=MARKER"),
        ("deploy/.env.production", "TOKEN=MARKER"),
        ("deploy/id_ed25519", "MARKER"),
        ("deploy/TLS.PEM", "MARKER"),
        ("notes.txt", pem),
        ("src/aws.rs", &key),
        ("logo.png", "MARKER\0"),
    ];
    let desk = Desk::new(&[&barred[..], &[("src/a.rs", "fn a() {}")]].concat()).await;
    for writer in ["docs", "outline"] {
        desk.generate_frames(GenerateFrames::default().writer(writer)).await.unwrap();
        for (path, _) in barred {
            let forced = GenerateFrames::new(path).writer(writer).force(true);
            refused(
                desk.generate_frames(forced).await,
                ErrorCode::InvalidInput,
                "never sent or outlined",
            );
        }
    }
    assert_eq!(desk.model.calls(), ["deploy", "src/a.rs", "src", "."]);
    assert_eq!(desk.model.prompts()[0].material, "(It holds no text files.)");
    let frames = desk.list_frames(ListFrames::default()).await.unwrap().frames;
    assert_eq!(frames.len(), 8);
    assert!(!format!("{:?}{frames:?}", desk.model.prompts()).contains("MARKER"));
}

#[tokio::test]
async fn a_file_that_gains_a_secret_or_is_ignored_after_its_scan_is_not_sent() {
    let desk = Desk::new(FILES).await;
    desk.enqueue("src/a.rs").await;
    desk.enqueue("src/db/b.rs").await;
    desk.write("src/a.rs", format!("AKIA{}", "A1".repeat(8)));
    desk.write(".gitignore", "db/");
    refused(
        desk.generate_frames(GenerateFrames::new("src/db/c.rs")).await,
        ErrorCode::PathNotInTree,
        "c.rs",
    );
    assert_eq!(desk.work().await.dropped, 2);
    assert!(desk.model.calls().is_empty());
}

#[tokio::test]
async fn input_over_the_limit_is_cut_and_the_frame_says_so() {
    let long = "数据 word ".repeat(500);
    let files = [("dir/long.txt", &*long), ("dir/short.txt", "short")];
    let desk =
        Desk::limited(ProviderLimits::default().max_concurrent(1).max_input_tokens(100), &files)
            .await;
    desk.model.will_answer(Ok(Completion::new(&long).is_cut(true)));
    desk.generate("dir").await;
    let prompts = desk.model.prompts();
    for prompt in &prompts {
        assert!(format!("{} {}", prompt.system, prompt.user()).split_whitespace().count() <= 100);
    }
    assert!(long.starts_with(&prompts[0].material) && prompts[0].material.len() > 400);
    assert!(prompts[2].material.contains("note 2 on dir/short.txt"), "the last child was lost");
    assert!(
        desk.frames("dir/long.txt").await[0]
            .labelled()
            .starts_with("[from part of the content, cut short]\n")
    );
    assert!(
        desk.frames("dir").await[0].input_cut && !desk.frames("dir/short.txt").await[0].input_cut
    );

    let cramped = Desk::limited(ProviderLimits::default().max_input_tokens(5), &files).await;
    refused(
        cramped.generate_frames(GenerateFrames::new("dir")).await,
        ErrorCode::ProviderFailed,
        "prompts alone",
    );
}

#[tokio::test]
async fn put_stores_a_note_on_what_is_there_now() {
    let desk = Desk::new(FILES).await;
    desk.write("src/a.rs", "edited");
    let keyed = desk.as_caller(Caller::new("ann")).with_idempotency_key("once");
    let frame = keyed.put_frame(PutFrame::new("src/a.rs", "Keep it pure.")).await.unwrap();
    assert_eq!(keyed.put_frame(PutFrame::new("src/a.rs", "Keep it pure.")).await.unwrap(), frame);
    assert_eq!(
        (&*frame.frame_type, frame.content_hash, &frame.provider),
        ("context-ann", Hash::of("edited"), &None)
    );
    assert_eq!(desk.frames("src/a.rs").await, [frame]);

    let put = async |content: String| desk.put_frame(PutFrame::new("src", content)).await;
    let key = format!("AKIA{}", "A1".repeat(8));
    refused(put(" \n".into()).await, ErrorCode::InvalidInput, "empty");
    refused(put("x".repeat((1 << 20) + 1)).await, ErrorCode::LimitExceeded, "1 MiB");
    refused(put(key.clone()).await, ErrorCode::SecretDetected, "AWS");
    assert!(desk.frames("src").await.is_empty());
    desk.put_frame(PutFrame::new("src", key).allow_secrets(true)).await.unwrap();
}

#[tokio::test]
async fn list_pages_and_filters() {
    let desk = Desk::new(FILES).await;
    desk.generate(".").await;
    desk.generate_frames(GenerateFrames::new("src/db/b.rs").force(true)).await.unwrap();
    desk.put_frame(PutFrame::new("src/a.rs", "mine").writer("ann")).await.unwrap();
    let count = async |request| desk.list_frames(request).await.unwrap().frames.len();
    assert_eq!(count(ListFrames::default().under("src/db")).await, 4);
    assert_eq!(count(ListFrames::default().under("src/db").heads_only(true)).await, 3);
    assert_eq!(count(ListFrames::default().under("src/d")).await, 0);
    assert_eq!(count(ListFrames::default().writer("ann")).await, 1);
    assert_eq!(count(ListFrames::default().frame_type("context-docs")).await, 8);

    let (mut request, mut paged) = (ListFrames::default().limit(2), Vec::new());
    loop {
        let page = desk.list_frames(request.clone()).await.unwrap();
        paged.extend(page.frames);
        let Some(cursor) = page.next_cursor else { break };
        request = request.cursor(cursor);
    }
    assert_eq!(paged, desk.list_frames(ListFrames::default()).await.unwrap().frames);
    assert_eq!(paged.len(), 9);
}

#[tokio::test]
async fn diff_compares_frames_of_one_type() {
    let desk = Desk::new(FILES).await;
    let put = async |text| desk.put_frame(PutFrame::new("src/a.rs", text)).await.unwrap().frame_id;
    let first = put("same\none\n").await;
    desk.generate("src/a.rs").await;
    let request = || DiffFrames::new("src/a.rs");
    refused(desk.diff_frames(request()).await, ErrorCode::NotFound, "no two frames");
    desk.write("src/a.rs", "edited");
    let second = put("same\ntwo\n").await;
    let found = desk.diff_frames(request()).await.unwrap();
    assert_eq!(
        found.diff,
        format!("--- {first}\n+++ {second}\n@@ -1,2 +1,2 @@\n same\n-one\n+two\n")
    );
    put("same\none\n").await;
    assert_eq!(desk.diff_frames(request().from(&first)).await.unwrap().diff, "");
    assert_eq!(desk.diff_frames(request().to(&second)).await.unwrap(), found);
    refused(desk.diff_frames(request().to("nothing")).await, ErrorCode::NotFound, "nothing");
}

#[tokio::test]
async fn a_project_s_worktrees_share_frames_and_other_projects_see_none() {
    let (desk, worktree) = (Desk::new(FILES).await, folder(FILES));
    let node = desk.generate(".").await.node_id;
    write_file(&worktree, "README.md", "# Branch");
    let other = at(&desk, &worktree);
    other.scan().await.unwrap();
    assert_eq!(other.generate_frames(GenerateFrames::default()).await.unwrap().calls, 2);
    assert_eq!(states(&desk, "README.md").await, [FrameState::Stale, FrameState::Fresh]);

    for stranger in [desk.in_project("p2"), desk.without_project()] {
        refused(
            stranger.get_frames(GetFrames::new(node)).await,
            ErrorCode::NodeNotFound,
            "not found",
        );
        stranger.scan().await.unwrap();
        assert_eq!(stranger.get_frames(GetFrames::new("README.md")).await.unwrap().total, 0);
        assert!(stranger.list_frames(ListFrames::default()).await.unwrap().frames.is_empty());
    }
    let bound = desk.as_caller(Caller::new("bot").bound_to("p2")).in_project("p");
    refused(bound.get_frames(GetFrames::new(".")).await, ErrorCode::NotFound, "project");
    let reader = desk.as_caller(Caller::new("bot").read_only());
    refused(reader.scan().await, ErrorCode::Forbidden, "only read");
    refused(reader.put_frame(PutFrame::new(".", "x")).await, ErrorCode::Forbidden, "only read");
    refused(
        reader.generate_frames(GenerateFrames::default().force(true)).await,
        ErrorCode::Forbidden,
        "only read",
    );
}

#[tokio::test]
async fn folders_without_a_project_do_not_share_a_path_s_history() {
    let (store, one, two) = (Store::new().await, folder(&[("a", "one")]), folder(&[("a", "two")]));
    let (one, two) = (at(&store, &one), at(&store, &two));
    one.scan().await.unwrap();
    two.scan().await.unwrap();
    one.put_frame(PutFrame::new("a", "On the first.")).await.unwrap();
    assert_eq!(two.get_frames(GetFrames::new("a")).await.unwrap().total, 0);
    assert!(two.list_frames(ListFrames::default()).await.unwrap().frames.is_empty());
}

#[tokio::test]
async fn the_first_frame_of_a_workspace_needs_no_scan_before_it() {
    let desk = Desk::new(&[("a/one.txt", "1")]).await;
    let (generating, putting) = (desk.in_project("q"), desk.in_project("r"));
    let position = desk.store.position().await;
    let foreseen =
        generating.generate_frames(GenerateFrames::new(".").dry_run(true)).await.unwrap();
    refused(
        putting.put_frame(PutFrame::new("../x", "x")).await,
        ErrorCode::PathNotInTree,
        "outside",
    );
    assert_eq!((foreseen.calls, desk.store.position().await), (3, position));

    let made = generating.generate_frames(GenerateFrames::new(".")).await.unwrap();
    assert_eq!((made.calls, made.node_id), (3, foreseen.node_id));
    assert!(!putting.put_frame(PutFrame::new("a/one.txt", "One.")).await.unwrap().stale);
}
