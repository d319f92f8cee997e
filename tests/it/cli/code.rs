//! `annal code`, and paths as people type them.

use super::*;

fn shop() -> Home {
    let home = Home::new();
    home.write("shop/annal.toml", "project = 'shop'");
    home.write("shop/main.rs", "fn walk_shop() {}\n");
    home.write("shop/src/walk.rs", "fn walk_tree() {\n    step(\"\u{1b}[2J\");\n}\n");
    home
}

#[test]
fn a_search_prints_numbered_lines_that_cannot_drive_a_terminal() {
    let output = shop().command_in("shop", "code search step").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.starts_with("src/walk.rs:1-3\n     1  fn walk_tree() {\n"), "{text}");
    assert!(text.contains("[2J") && !text.contains('\u{1b}'));
}

#[test]
fn in_a_subfolder_a_path_means_what_was_meant() {
    let home = shop();
    let first = |line: &str, list: &str| home.json_in("shop/src", line)[list][0]["path"].clone();
    for path in [".", "./walk.rs", "walk.rs", "src/walk.rs", "walk.rs:2", "../src"] {
        assert_eq!(
            first(&format!("code search 'shop walk' --path {path}"), "results"),
            "src/walk.rs"
        );
        assert_eq!(
            first(&format!("context build 'shop walk' --path {path}"), "included"),
            "src/walk.rs"
        );
    }
    assert_eq!(first("context build --path main.rs", "included"), "main.rs");
    assert_eq!(home.json_in("shop/src", "context put --path . 'The sources.'")["path"], "src");
    assert_eq!(first("context list --path .", "frames"), "src");
}

#[test]
fn a_home_folder_is_searched_only_when_asked() {
    let home = shop();
    let context = home.json("context build walk");
    assert_eq!(context["request"], "");
    assert!(context["warnings"].to_string().contains("home folder"));
    assert!(!home.run("code search walk").status.success());
    assert_eq!(home.json("code search walk_tree --scan")["results"][0]["path"], "shop/src/walk.rs");
}
