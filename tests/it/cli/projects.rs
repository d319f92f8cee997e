use super::Home;

fn repository(home: &Home, dir: &str) {
    home.check_out(dir, "main");
    home.write(&format!("{dir}/src/lib.rs"), "");
}

fn project_in(home: &Home, dir: &str) -> serde_json::Value {
    home.json_in(dir, "memory pack")["project_id"].take()
}

#[test]
fn a_project_is_a_repository_with_its_worktrees_and_subfolders() {
    let home = Home::new();
    repository(&home, "one/api");
    repository(&home, "two/api");
    home.write("one/api/.git/worktrees/fix/commondir", "../..\n");
    home.write(
        "fix/.git",
        format!("gitdir: {}\n", home.path("one/api/.git/worktrees/fix").display()),
    );
    let project = project_in(&home, "one/api");
    assert!(project.as_str().unwrap().starts_with("api-"));
    assert_eq!(project_in(&home, "one/api/src"), project);
    assert_eq!(project_in(&home, "fix"), project);
    assert_ne!(project_in(&home, "two/api"), project);
    assert!(project_in(&home, "one").is_null());
    home.write("one/api/src/annal.toml", "project = 'inner'");
    assert_eq!(project_in(&home, "one/api/src"), "inner");
}

#[test]
fn init_keeps_a_project_s_memories_through_a_move() {
    let home = Home::new();
    repository(&home, "old");
    home.write("old/annal.toml", "\u{feff}# ours\r\nignore = [\"*.log\"]\r\n");
    home.json_in("old", "memory add fact");
    let project = home.json_in("old/src", "init")["project"].take();
    assert_eq!(home.json_in("old", "init")["project"], project);
    assert!(std::fs::read_to_string(home.path("old/annal.toml")).unwrap().contains("# ours"));
    std::fs::rename(home.path("old"), home.path("new")).unwrap();
    assert_eq!(home.json_in("new", "memory list")["total"], 1);
    assert_eq!(home.json_in("new", "memory list --no-project")["total"], 0);
    assert_eq!(
        home.json_in("new", "memory add shared --scope global")["project_id"],
        serde_json::Value::Null
    );
    let from_environment = home
        .command_in("new", "memory pack --json")
        .env("ANNAL_PROJECT", "other")
        .output()
        .unwrap();
    assert!(
        String::from_utf8(from_environment.stdout).unwrap().contains(r#""project_id":"other""#)
    );
}

#[test]
fn an_unknown_key_in_annal_toml_suggests_the_nearest() {
    let home = Home::new();
    home.write("annal.toml", "\nprojet = \"x\"\n");
    let shown = home.transcript(&["memory list"]);
    assert!(
        shown.contains("annal.toml, line 2: unknown field `projet`")
            && shown.contains("did you mean `project`?"),
        "{shown}"
    );
}
