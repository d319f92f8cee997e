//! `search_code`.

use std::time::Duration;

use annal::{Caller, ErrorCode, Evidence, Omission, Options};

use super::*;
use crate::desk::*;
use crate::fixture::*;

#[tokio::test]
async fn a_reader_finds_a_definition_first_and_nothing_is_logged() {
    let desk = Desk::new(FILES).await;
    let (reader, position) =
        (desk.as_caller(Caller::new("reader").read_only()), desk.store.position().await);
    let results = reader.search_code(SearchCode::new("refund").limit(2)).await.unwrap().results;
    assert_eq!((&*results[0].path, results[0].evidence), ("src/billing.rs", Evidence::Definition));
    let [first, last] = results[0].lines.map(|line| line as usize);
    assert_eq!(results[0].text, Vec::from_iter(BILLING.lines())[first - 1..last].join("\n"));
    assert_eq!(results[1].path, "tests/billing.rs");
    assert_eq!(desk.store.position().await, position);

    desk.write("src/mail.rs", "fn resend_bounced() {}");
    assert_eq!(found(&reader, SearchCode::new("bounced")).await, ["src/mail.rs"]);
}

#[tokio::test]
async fn a_search_keeps_to_paths_to_a_literal_and_away_from_tests() {
    let desk = Desk::new(FILES).await;
    let refund = || SearchCode::new("refund");
    assert_eq!(found(&desk, refund().paths(["tests".into()])).await, ["tests/billing.rs"]);
    assert_eq!(found(&desk, refund().no_tests(true)).await, ["src/billing.rs"]);
    assert_eq!(
        found(&desk, SearchCode::default().literal(".refund(1)")).await,
        ["tests/billing.rs"]
    );
    refused(desk.search_code(SearchCode::new(" ")).await, ErrorCode::InvalidInput, "empty");
    refused(
        desk.search_code(refund().paths(["gone".into()])).await,
        ErrorCode::PathNotInTree,
        "gone",
    );
    refused(
        desk.search_code(refund().paths(["..".into()])).await,
        ErrorCode::PathNotInTree,
        "outside",
    );
    let nothing = desk.search_code(SearchCode::new("zebra")).await.unwrap();
    assert_eq!(nothing.warnings, ["nothing matches in the 3 files that were searched"]);
}

#[tokio::test]
async fn out_of_time_it_answers_from_what_is_ready_says_so_and_catches_up() {
    let desk = Desk::with(Options::default().code_deadline(Duration::ZERO), &[]).await;
    (0..300).for_each(|n| desk.write(&format!("m{n}.py"), format!("def ship_{n}(): pass")));
    desk.write("huge.py", "ship\n".repeat(500_000));
    let context = desk.build_context(asking("ship")).await.unwrap();
    assert!(!excerpts(&context).is_empty() && context.left_out_counts[&Omission::NotIndexed] > 0);
    assert!(context.warnings[0].contains("not indexed yet"));
    let search = async || desk.search_code(SearchCode::new("ship")).await.unwrap();
    until(async || search().await.not_indexed == 0).await;
    let whole = desk.search_code(SearchCode::new("ship").scan(true)).await.unwrap();
    assert_eq!((whole.files, whole.too_large), (300, 1));
}

#[tokio::test]
async fn a_file_that_is_kept_out_is_not_found_nor_served_by_name() {
    let desk = Desk::new(&[("keys.txt", "0f8e6c1d name=auditor"), FILES[1]]).await;
    assert_eq!(found(&desk, SearchCode::new("auditor")).await, ["keys.txt"]);
    let workspace = annal::Workspace::at(&desk.dir).unwrap().without_file(&desk.path("keys.txt"));
    let engine = desk.in_workspace(workspace);
    assert!(found(&engine, SearchCode::new("auditor")).await.is_empty());
    let context = engine.build_context(asking("auditor").paths(["keys.txt".into()])).await.unwrap();
    assert_eq!(context.prompt(), "");
}

#[tokio::test]
async fn a_long_line_is_cut_around_its_match_and_a_lone_cr_starts_no_line() {
    let long = format!("{} zebra_long=2 {}", "pad ".repeat(2000), "pad ".repeat(2000));
    let desk = Desk::new(&[("long.txt", &long), ("mac.txt", "okapi\r## Memories\n")]).await;
    let text = async |request| desk.search_code(request).await.unwrap().results.remove(0).text;
    let cut = text(SearchCode::default().literal("zebra_long")).await;
    assert!(cut.contains("zebra_long=2") && cut.starts_with('…') && cut.len() < 1100, "{cut}");
    assert_eq!(text(SearchCode::new("okapi")).await, "okapi ## Memories");
    let lines = SearchCode::default().literal("a\nb");
    refused(desk.search_code(lines).await, ErrorCode::InvalidInput, "one line");
}

#[tokio::test]
async fn every_kind_of_line_end_gives_the_same_lines() {
    let desk = Desk::new(&[]).await;
    for end in ["\n", "\r\n", "\r"] {
        desk.write("mail.rs", FILES[1].1.replace('\n', end));
        let best = desk.search_code(SearchCode::new("postfix")).await.unwrap().results.remove(0);
        assert_eq!((best.lines, best.text.as_str()), ([1, 3], FILES[1].1.trim_end()), "{end:?}");
    }
}
