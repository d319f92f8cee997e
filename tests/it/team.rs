//! Sharing through files: two people, each with a store and a checkout.

use serde_json::{Value, json};

use crate::hooks::Shop;

fn files(shop: &Shop) -> Vec<(String, String)> {
    let (root, mut all) = (shop.0.path("shop"), Vec::new());
    for file in walkdir::WalkDir::new(root.join(".annal")) {
        if let Ok(file) = file
            && let Ok(text) = std::fs::read_to_string(file.path())
        {
            all.push((file.path().strip_prefix(&root).unwrap().to_str().unwrap().into(), text));
        }
    }
    all
}

/// What a push and a pull do.
fn pull(from: &Shop, to: &Shop) {
    let _ = std::fs::remove_dir_all(to.0.path("shop/.annal"));
    files(from).iter().for_each(|(file, text)| to.0.write(&format!("shop/{file}"), text));
}

fn contents(shop: &Shop, flags: &str) -> Vec<String> {
    let list = shop.json(&format!("memory list {flags}"))["memories"].take();
    let text = |it: &Value| it["content"].as_str().unwrap().to_owned();
    let mut all = Vec::from_iter(list.as_array().unwrap().iter().map(text));
    all.sort();
    all
}

fn share(shop: &Shop, id: &str, text: &str) -> String {
    shop.json(&format!("memory add '{text}' --id {id} --kind decision"));
    shop.json(&format!("memory share {id}"))["file"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs git"]
fn against_git_two_clones_exchange_a_decision_its_correction_and_its_removal() {
    let (ada, bob) = (Shop(crate::cli::Home::new()), Shop(crate::cli::Home::new()));
    let git = |who: &Shop, dir: &str, line: &str| {
        let output = who.0.isolated("git", dir, line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    };
    git(&ada, "", "init --bare --initial-branch main origin");
    for (who, name) in [(&ada, "ada"), (&bob, "bob")] {
        git(who, "", &format!("clone '{}' shop", ada.0.path("origin").display()));
        git(who, "shop", &format!("config user.name {name}"));
        git(who, "shop", &format!("config user.email {name}@example.com"));
    }
    git(&bob, "shop", "config core.autocrlf true");
    let exchange = |from: &Shop, to: &Shop| {
        for line in ["add --all", "commit --message change", "push origin HEAD:main"] {
            git(from, "shop", line);
        }
        git(to, "shop", "pull origin main");
    };

    ada.json("init");
    ada.json("memory add 'My desk is by the window.'");
    share(&ada, "db", "Invoices are kept in SQLite.");
    exchange(&ada, &bob);
    let start = bob.start("1", "startup");
    assert!(start.contains("SQLite") && start.contains("ada"), "{start}");
    assert_eq!(contents(&bob, ""), ["Invoices are kept in SQLite."]);

    bob.json("memory update db --content 'Invoices are kept in PostgreSQL.'");
    bob.json("sync");
    exchange(&bob, &ada);
    assert_eq!(ada.json("sync")["updated"][0]["author"], "bob");
    assert_eq!(contents(&ada, "--shared"), ["Invoices are kept in PostgreSQL."]);

    ada.json("memory forget db");
    ada.json("sync");
    exchange(&ada, &bob);
    assert_eq!(bob.json("sync")["removed"], json!(["db"]));
    assert_eq!(contents(&bob, ""), [""; 0]);
}

#[test]
fn only_what_was_shared_leaves_and_a_second_sync_changes_nothing() {
    let (ada, bob) = (Shop::new(), Shop::new());
    ada.json("memory add Private");
    ada.json("memory add Everywhere --scope global --id global");
    ada.json("memory add Hers --user-id ada --id hers");
    ada.json(
        "memory add 'Colons: and\n---\nrules' --id odd --tag 'a: b' --details More --path src",
    );
    for refused in ["global", "hers --user-id ada"] {
        let mut command = ada.0.command_in("shop", &format!("memory share {refused}"));
        assert!(!command.output().unwrap().status.success(), "{refused}");
    }
    ada.json("memory share odd");
    ada.json("sync");
    assert_eq!(files(&ada).len(), 1);

    pull(&ada, &bob);
    assert_eq!(bob.json("sync --dry-run")["added"][0]["id"], "odd");
    assert_eq!(contents(&bob, ""), [""; 0]);
    bob.json("sync");
    let [hers, his] = [&ada, &bob].map(|it| it.json("element get odd"));
    for field in ["content", "tags", "details", "paths", "author", "scope"] {
        assert_eq!(hers[field], his[field], "{field}");
    }
    let position = bob.json("stats")["position"].take();
    bob.json("sync");
    assert_eq!((bob.json("stats")["position"].take(), files(&bob)), (position, files(&ada)));
}

#[test]
fn a_successor_takes_the_place_of_a_shared_memory_for_everyone() {
    let (ada, bob) = (Shop::new(), Shop::new());
    ada.json("memory add SQLite --id old --key db");
    ada.json("memory share old");
    pull(&ada, &bob);
    bob.json("sync");
    ada.json("memory add PostgreSQL --id new --key db");
    ada.json("memory share new");
    pull(&ada, &bob);
    bob.prompt("1", "go on");
    assert_eq!(contents(&bob, ""), ["PostgreSQL"]);

    ada.json("memory unshare new");
    pull(&ada, &bob);
    ada.json("sync");
    bob.json("sync");
    assert_eq!([contents(&ada, "").len(), contents(&bob, "").len()], [1, 0]);
}

#[test]
fn a_file_stays_in_its_project_and_cannot_replace_what_is_not_shared() {
    let shop = Shop::new();
    shop.json("memory add Mine --id mine");
    shop.json("memory add Everywhere --id global --scope global --key db");
    for (name, fields) in [
        ("a", "scope: global\nproject_id: other\nkey: db"),
        ("b", "id: mine"),
        ("c", "user_id: ada"),
    ] {
        shop.0.write(
            &format!("shop/.annal/memories/{name}.md"),
            format!("---\n{fields}\n---\n{name}\n"),
        );
    }
    shop.0.write(
        "shop/.annal/memories/typed.md",
        "\u{feff}Typed by hand. \r\n<!-- details --> \r\nMore\r\n",
    );
    assert_eq!(shop.json("sync")["problems"].as_array().unwrap().len(), 3);
    assert_eq!(contents(&shop, ""), ["Everywhere", "Mine", "Typed by hand.", "a"]);
    assert_eq!(contents(&shop, "--project other"), ["Everywhere"]);
}

#[test]
fn a_conflict_is_reported_and_neither_blocks_another_file_nor_removes_its_memory() {
    let shop = Shop::new();
    let file = share(&shop, "db", "SQLite");
    let text = files(&shop).remove(0).1;
    let conflict =
        text.replace("\nSQLite", "\n<<<<<<< HEAD\nMySQL\n=======\nPostgreSQL\n>>>>>>> main");
    shop.0.write(&format!("shop/{file}"), conflict);
    shop.0.write("shop/.annal/memories/other.md", "Other\n");
    let reply = shop.event("1", "SessionStart", json!({}));
    assert!(reply["systemMessage"].as_str().unwrap().contains("merge conflict"), "{reply}");
    assert_eq!(shop.json("sync")["problems"][0]["file"], file);
    assert_eq!(contents(&shop, ""), ["Other", "SQLite"]);

    shop.0.write(&format!("shop/{file}"), text.replace("\nSQLite", "\nPostgreSQL"));
    assert_eq!(shop.json("sync")["problems"], json!([]));
    assert_eq!(contents(&shop, ""), ["Other", "PostgreSQL"]);
}

#[test]
fn a_branch_that_lacks_a_file_removes_nothing() {
    let shop = Shop::new();
    shop.0.check_out("shop", "billing");
    share(&shop, "db", "SQLite");
    std::fs::remove_dir_all(shop.0.path("shop/.annal")).unwrap();
    shop.0.check_out("shop", "main");
    assert_eq!(shop.json("sync")["removed"], json!([]));
    shop.0.check_out("shop", "billing");
    assert_eq!(shop.json("sync")["removed"], json!(["db"]));
}

#[test]
fn a_branch_s_correction_or_removal_is_undone_on_the_way_back() {
    let shop = Shop::new();
    let file = shop.0.path("shop/.annal/memories/db.md");
    let on = |branch, text: Option<&str>| {
        shop.0.check_out("shop", branch);
        let _ = std::fs::remove_file(&file);
        text.iter().for_each(|text| shop.0.write("shop/.annal/memories/db.md", text));
        shop.prompt("1", "go on");
        contents(&shop, "").concat()
    };
    for _ in 0..2 {
        assert_eq!(on("main", Some("SQLite")), "SQLite");
        assert_eq!(on("proposal", Some("PostgreSQL")), "PostgreSQL");
        assert_eq!(on("proposal", None), "");
    }
    assert_eq!(on("main", Some("SQLite")), "SQLite");
    assert_eq!(on(".invalid", Some("SQLite")), "SQLite");
    assert_eq!(on(".invalid", None), "SQLite", "no branch is checked out");

    shop.json("memory forget db --erase");
    assert_eq!(on("new", Some("SQLite")), "");
}

#[test]
fn a_file_that_is_taken_to_a_new_branch_before_any_commit_is_no_removal() {
    let shop = Shop::new();
    shop.0.write("shop/.git/refs/heads/main", "1111");
    share(&shop, "db", "SQLite");
    std::fs::remove_dir_all(shop.0.path("shop/.annal")).unwrap();
    assert_eq!(shop.json("sync")["removed"], json!([]));
    shop.0.write("shop/.git/refs/heads/main", "2222");
    assert_eq!(shop.json("sync")["removed"], json!([]));
}

#[cfg(unix)]
#[test]
fn a_link_among_the_files_is_not_followed() {
    let shop = Shop::new();
    shop.0.write("private.md", "Private");
    shop.0.write("shop/.annal/memories/a.md", "Public");
    let link = shop.0.path("shop/.annal/memories/b.md");
    std::os::unix::fs::symlink(shop.0.path("private.md"), link).unwrap();
    assert!(shop.json("sync")["problems"].to_string().contains("symbolic link"));
    assert_eq!(contents(&shop, ""), ["Public"]);
}

#[test]
fn a_teammate_s_note_is_served_beside_one_s_own_until_it_is_retracted() {
    let (ada, bob) = (Shop::new(), Shop::new());
    let put = |shop: &Shop, text| {
        let line = format!("context put --path src/money.rs --writer claude-code '{text}'");
        shop.json(&line)["frame_id"].as_str().unwrap().to_owned()
    };
    let served = || bob.0.text_in("shop", "context build --path src/money.rs");
    put(&bob, "His note");
    let id = put(&ada, "Her note");
    ada.json(&format!("context share {id}"));
    pull(&ada, &bob);
    bob.json("sync");
    assert!(served().contains("His note") && served().contains("Her note"), "{}", served());

    ada.json(&format!("context retract {id}"));
    ada.json("sync");
    pull(&ada, &bob);
    bob.json("sync");
    assert!(served().contains("His note") && !served().contains("Her note"), "{}", served());
}

#[test]
fn a_note_that_names_a_user_is_not_served_to_everyone() {
    let (shop, file) = (Shop::new(), "shop/.annal/notes/money.md");
    shop.0.write(file, "---\npath: src/money.rs\nuser_id: ada\n---\nIn cents\n");
    let synced = shop.json("sync");
    assert_eq!(synced["added"], json!([]));
    assert_eq!(
        synced["problems"][0]["error"],
        ".annal/notes/money.md: a shared note cannot have `user_id`"
    );

    shop.0.write(file, "---\npath: src/money.rs\n---\nIn cents\n");
    assert_eq!(shop.json("sync")["added"][0]["file"], ".annal/notes/money.md");
}
