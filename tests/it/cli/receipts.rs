use super::Home;

#[test]
fn explain_says_why_each_item_was_served_or_left_out() {
    let home = Home::new();
    insta::assert_snapshot!(home.transcript(&[
        "context explain last",
        "memory add 'Orders are in PostgreSQL' --id db",
        "memory add 'Orders may move' --id rumour --confidence 0.1",
        "memory add 'Be brief' --id tone --tag pinned",
        "session append chat --role user 'Where are orders?'",
        "context build --session chat",
        "context explain last",
        "memory forget db --erase",
        "context explain last",
    ]));
}

#[test]
fn last_is_the_newest_receipt_of_the_project() {
    let home = Home::new();
    home.json("memory add first --project a");
    let older = home.json("context build --project a");
    home.json("memory add second --id m --project a");
    let newer = home.json("context build --project a");
    home.json("context build --project b");
    assert_eq!(home.json("context show last --project a"), newer);
    assert_eq!(home.json("context explain last --project a")["included"], newer["included"]);
    let older = older["receipt"].as_str().unwrap();
    let diff = home.json(&format!("context diff {older} last --project a"));
    assert_eq!(diff["added"][0]["id"], "m");
}

#[test]
fn all_projects_lists_the_receipts_of_every_project() {
    let home = Home::new();
    let built = ["a", "b"].map(|id| home.json(&format!("context build --project {id}")));
    let listed = |flags| -> Vec<_> {
        let page = home.json(&format!("context receipts --project a {flags}"));
        page["receipts"].as_array().unwrap().iter().map(|it| it["receipt"].clone()).collect()
    };
    let [a, b] = built.map(|mut context| context["receipt"].take());
    assert_eq!([listed(""), listed("--all-projects")], [vec![a.clone()], vec![b, a]]);
}
