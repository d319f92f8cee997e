//! Daily work in a repository: projects that change, branches, paths, and notes that age.

use crate::hooks::Shop;

fn text(shop: &Shop, line: &str) -> String {
    shop.0.text_in("shop", line)
}

#[test]
fn a_teammate_s_annal_toml_brings_a_warning_and_a_merge_brings_the_memories_back() {
    let shop = Shop::new();
    std::fs::remove_file(shop.0.path("shop/annal.toml")).unwrap();
    let old = shop.json("memory add Invoices --id m")["project_id"].as_str().unwrap().to_owned();
    shop.prompt("1", "Port the refund job");
    shop.0.write("shop/annal.toml", "project = 'team'");
    let merge = format!("project merge {old} team");
    assert!(text(&shop, "memory list").contains(&merge), "{}", text(&shop, "memory list"));
    assert!(shop.event("2", "SessionStart", serde_json::json!({})).to_string().contains(&merge));

    shop.json(&merge);
    let list = text(&shop, "memory list");
    assert!(list.contains("Invoices") && !list.contains("warning"), "{list}");
    assert!(shop.prompt("2", "refund job").contains("Port the refund job"));
}

#[test]
fn a_submodule_is_one_project_in_every_worktree() {
    let shop = Shop::new();
    let own = [("shop", ".git/modules/lib"), ("fix", ".git/worktrees/fix/modules/lib")];
    let [first, second] = own.map(|(worktree, git)| {
        shop.0.write(&format!("shop/{git}/HEAD"), "ref: refs/heads/main\n");
        let pointer = format!("gitdir: {}\n", shop.0.path("shop").join(git).display());
        shop.0.write(&format!("{worktree}/lib/.git"), pointer);
        shop.0.json_in(&format!("{worktree}/lib"), "memory pack")["project_id"].take()
    });
    assert!(first == second && first.is_string() && first != "shop", "{first} {second}");
}

#[test]
#[ignore = "needs git"]
fn against_git_a_new_repository_at_a_deleted_one_s_path_is_warned_of() {
    let home = super::Home::new();
    let init = || assert!(home.isolated("git", "", "init shop").output().unwrap().status.success());
    init();
    home.json_in("shop", "memory add Invoices");
    assert!(!home.text_in("shop", "memory list").contains("warning"));
    std::fs::remove_dir_all(home.path("shop")).unwrap();
    // A file's time is coarser than a record's.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    init();
    assert!(home.text_in("shop", "memory list").contains("an earlier repository"));
}

#[test]
fn a_memory_about_a_path_is_served_for_it() {
    let shop = Shop::new();
    shop.0.write("shop/README.md", "# Shop\n");
    shop.0.json_in("shop/src", "memory add 'Whole cents' --path ./money.rs");
    assert_eq!(
        shop.json("memory add 'Never panic' --related-to src/money.rs")["paths"][0],
        "src/money.rs"
    );
    for (path, served) in [("src/money.rs", 2), ("src", 2), ("README.md", 0)] {
        shop.json(&format!("context build --path {path} zebra"));
        let items = text(&shop, "context explain last");
        assert_eq!(items.matches("its path was asked for, project").count(), served, "{items}");
    }
    assert_eq!(shop.json("memory list --path src/money.rs")["total"], 2);
}

#[test]
fn a_decision_of_a_feature_branch_is_labelled_with_it() {
    let shop = Shop::new();
    shop.json("memory add 'Invoices are numbered.' --kind decision");
    shop.0.check_out("shop", "adyen");
    shop.json("memory add 'Invoices go through Adyen.' --kind decision");
    shop.0.check_out("shop", "main");
    let context = text(&shop, "context build invoices");
    let labelled = Vec::from_iter(context.lines().filter(|line| line.contains("branch ")));
    assert!(matches!(labelled[..], [line] if line.contains("branch adyen")), "{context}");
}

#[test]
fn a_note_follows_its_file_and_can_be_confirmed_or_retracted() {
    let shop = Shop::new();
    let code: String = (0..12).map(|n| format!("pub const RATE_{n}: u64 = {n};\n")).collect();
    shop.0.write("shop/src/tax.rs", &code);
    let id = shop.json("context put --path src/tax.rs 'Zebra rules'")["frame_id"].take();
    std::fs::remove_file(shop.0.path("shop/src/tax.rs")).unwrap();
    shop.0.write("shop/src/vat.rs", code + "// Edited\n");
    shop.json("scan");
    let served = || {
        let context = text(&shop, "context build zebra");
        context
            .contains("Zebra rules")
            .then(|| (context.contains("vat.rs"), context.contains("stale")))
    };
    assert_eq!(served(), Some((true, true)));

    let confirmed = shop.json(&format!("context confirm {id}"))["frame_id"].take();
    assert_eq!(served(), Some((true, false)));
    let receipt = shop.json("context receipts")["receipts"][0]["receipt"].take();
    shop.json(&format!("context retract {confirmed}"));
    assert_eq!(served(), None);
    assert!(text(&shop, &format!("context show {receipt}")).contains("Zebra rules"));
    assert_eq!(shop.json("rebuild --check")["ok"], true);
}

#[test]
fn why_not_says_why_a_context_lacks_something() {
    let shop = Shop::new();
    shop.0.write("shop/.gitignore", "*.log\n");
    shop.0.write("shop/run.log", "invoices\n");
    let reasons = [
        ("served", "Invoices"),
        ("expired", "'Invoices 1' --expires 2020-01-01"),
        ("other_task", "'Invoices 2' --scope task --task t"),
        ("other_project", "'Invoices 3' --project other"),
        ("other_user", "'Invoices 4' --user-id ada"),
        ("low_confidence", "'Invoices 5' --confidence 0.1"),
        ("superseded", "'Invoices 6' --key k"),
        ("forgotten", "'Invoices 7'"),
    ];
    for (id, flags) in reasons {
        shop.json(&format!("memory add {flags} --id {id}"));
    }
    shop.json("memory add 'Invoices 8' --key k");
    shop.json("memory forget forgotten");
    shop.json("context build invoices");
    shop.json("memory add 'Invoices 9' --id not_written_yet");
    let why_not = |item: &str| shop.json(&format!("context explain last --why-not {item}"));
    for id in reasons.map(|it| it.0).into_iter().chain(["not_written_yet"]) {
        assert_eq!(why_not(id)["reason"], id);
    }
    assert_eq!(why_not("run.log")["reason"], "ignored");
    assert_eq!(why_not("src/money.rs")["reason"], "no_match");
}
