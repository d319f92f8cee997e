use annal::ErrorCode::*;
use annal::{
    Audience, BuildContext, ElementType, Engine, NewElement, Options, Rebuild, RemoveElement,
    Scope, SearchMemories, UpdateElement,
};

use crate::fixture::*;
use crate::recall::{found, saying};

fn query(text: &str) -> SearchMemories {
    SearchMemories::new(text)
}

async fn index(engine: &Engine) {
    engine.rebuild(Rebuild::default().view("search")).await.unwrap();
}

#[tokio::test]
async fn each_query_finds_its_memory_first_from_the_tail_and_from_the_index() {
    let store = Store::new().await;
    let cases: &[(&str, &[&str])] = &[
        ("部署前先备份db-main数据库", &["备份", "数据库", "db-main", "库"]),
        ("サーバーを再起動してください", &["再起動", "サーバー"]),
        ("데이터베이스를 백업하세요", &["백업", "데이터베이스"]),
        ("Never run rm -rf on the main db", &["rm -rf", "-rf"]),
        ("The entry point is src/main.rs.", &["src/main.rs", "main.rs"]),
        ("Say \"cheese\"", &["\"", "\"cheese", "title:cheese AND (*"]),
        ("Call parse_config() first", &["parse_config", "parseConfig", "config"]),
        ("HttpServer listens", &["http server", "httpserver", "HTTP_SERVER"]),
        ("The Café in Zürich on Große Straße", &["cafe", "ZURICH", "strasse", "cafe\u{301}"]),
        ("She was running deployments", &["runs deployment", "what is the deployment?"]),
        ("Written in C++, with a => b 🎉", &["c++", "=>", "🎉"]),
        ("To be, or not to be", &["to be or not"]),
        ("Plain C, with rs in the src folder", &["folder"]),
        ("我的猫很可爱", &["猫在哪里"]),
        ("The US office has a long name", &["US office", "US"]),
        ("Ask IT about the office, in writing", &["IT office"]),
        ("Tell us about it: office", &["office", "tell us"]),
        ("Needs python3 and utf8", &["python", "python 3", "UTF-8", "python2"]),
    ];
    add_all(&store, cases.iter().map(|(text, _)| saying(text, text))).await;
    for _ in ["the tail", "the index"] {
        for (text, asked) in
            cases.iter().flat_map(|(text, queries)| queries.iter().map(move |asked| (text, asked)))
        {
            assert_eq!(found(&store, query(asked).limit(1)).await, [*text], "{asked}");
        }
        assert!(found(&store, query("the unicorn")).await.is_empty());
        index(&store).await;
    }
    refused(store.search_memories(query(" ")).await, InvalidInput, "empty");
}

#[tokio::test]
async fn a_piece_of_a_query_s_word_counts_for_less_than_the_word() {
    let store = Store::new().await;
    let texts = ["先备份数据库再部署", "库", "We run python3 on the build servers", "Python"];
    add_all(&store, texts.map(memory)).await;
    assert_eq!(found(&store, query("数据库")).await, texts[..2]);
    assert_eq!(found(&store, query("python3")).await, texts[2..]);
}

#[tokio::test]
async fn filters_and_scopes_apply_before_the_cut() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    let shop = store.in_project("shop");
    import(
        &shop,
        &(0..30)
            .map(|n| format!(r#"{{"id": "{n}", "content": "deploy deploy"}}"#))
            .collect::<String>(),
    )
    .await;
    let weak =
        |id| saying(id, "a long note that mentions deploy only in passing among many other words");
    let old = time("2020-01-01T00:00:00Z");
    let rare = weak("rare")
        .tag("t")
        .tag("u")
        .kind("k")
        .source("s")
        .scope(Scope::Repo)
        .repo_id("r")
        .created_at(old);
    add_all(
        &shop,
        [
            rare,
            weak("task").scope(Scope::Task).task_id("t"),
            weak("agent").agent_id("a"),
            weak("other").project_id("shop2"),
        ],
    )
    .await;
    for _ in ["the tail", "the index"] {
        let one = || query("deploy").limit(1);
        for request in [
            one().tags(["t".into(), "u".into()]),
            one().kind("k"),
            one().source("s"),
            one().scope(Scope::Repo),
            one().from(old).to(old),
        ] {
            assert_eq!(found(&shop, request.clone()).await, ["rare"], "{request:?}");
        }
        let total = async |engine: &Engine, audience| {
            engine.search_memories(one().audience(audience)).await.unwrap().total
        };
        assert_eq!(total(&shop, Audience::default()).await, 31);
        assert_eq!(total(&shop, Audience::default().task("t").agent("a")).await, 33);
        assert_eq!(total(&shop, Audience::default().repo("x").task("x").agent("x")).await, 30);
        assert_eq!(total(&store, Audience::default()).await, 0);
        index(&store).await;
    }
}

#[tokio::test]
async fn a_search_sees_another_engine_s_writes_and_nothing_retired() {
    let store = Store::new().await;
    let expiring = saying("expired", "word").expires_at(time("2026-02-01T00:00:00Z"));
    add_all(
        &store,
        ["kept", "forgotten", "erased", "edited", "inactive"].map(|id| saying(id, "word")),
    )
    .await;
    add_all(
        &store,
        [expiring, saying("superseded", "word").key("k"), element(ElementType::Skill, "word")],
    )
    .await;
    index(&store).await;
    assert_eq!(found(&store, query("word")).await.len(), 7);

    let other = store.reopen().await;
    other.remove_element(RemoveElement::new("forgotten")).await.unwrap();
    other.remove_element(RemoveElement::new("erased").erase(true)).await.unwrap();
    other.update_element(UpdateElement::new("edited").content("changed")).await.unwrap();
    other.update_element(UpdateElement::new("inactive").is_active(false)).await.unwrap();
    other.add_element(saying("new", "word and more").key("k")).await.unwrap();
    store.set_time("2026-02-01T00:00:00Z");
    let from_tail = store.search_memories(query("word")).await.unwrap();
    assert_eq!(
        (found(&store, query("word")).await, from_tail.total),
        (vec!["kept".into(), "new".into()], 2)
    );
    assert_eq!(found(&store, query("changed")).await, ["edited"]);

    other.in_project("elsewhere").add_element(saying("noise", "word word")).await.unwrap();
    index(&store).await;
    assert_eq!(
        store.search_memories(query("word")).await.unwrap(),
        from_tail,
        "scores are the same from the index"
    );
}

#[tokio::test]
async fn a_missing_damaged_or_foreign_index_is_made_again() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    import(
        &store,
        &(0..300).map(|n| format!(r#"{{"id": "{n}", "content": "fact {n}"}}"#)).collect::<String>(),
    )
    .await;
    let folder = store.dir.path().join("search/memories.5");
    assert!(!folder.exists(), "no write waits for the index");
    let files = |folder: &std::path::Path| {
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
    };
    let foreign = Store::new().await;
    foreign.add_element(memory("fact 7")).await.unwrap();
    index(&foreign).await;
    let harms: [&dyn Fn(); 5] = [
        &|| {},
        &|| std::fs::remove_dir_all(&folder).unwrap(),
        &|| std::fs::write(folder.join("meta.json"), "{").unwrap(),
        &|| {
            let postings = files(&folder)
                .into_iter()
                .find(|path| path.extension().is_some_and(|end| end == "idx"))
                .unwrap();
            let mut bytes = std::fs::read(&postings).unwrap();
            bytes[20] ^= 1;
            std::fs::write(postings, bytes).unwrap();
        },
        &|| {
            for file in files(&foreign.dir.path().join("search/memories.5")) {
                std::fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
            }
        },
    ];
    for harm in harms {
        harm();
        let before = std::fs::read(folder.join("meta.json")).ok();
        let engine = store.reopen().await;
        assert_eq!(found(&engine, query("7")).await, ["7"]);
        engine.close().await;
        assert_ne!(Some(std::fs::read(folder.join("meta.json")).unwrap()), before);
    }
}

#[tokio::test]
async fn a_memory_borrows_from_its_neighbours_in_one_source_and_stays_below_them() {
    let store = Store::new().await;
    let turns = [
        saying("before", "Hello").source("monday"),
        saying("question", "Which instrument do you play?").source("monday"),
        saying("elsewhere", "The weather is fine").source("tuesday"),
        saying("private", "Not for you").source("monday").agent_id("other"),
        saying("answer", "The clarinet").source("monday"),
        saying("far", "Goodbye").source("monday"),
        saying("sourceless", "Nothing"),
    ];
    add_all(&store, turns).await;
    let hits = store.search_memories(query("instrument")).await.unwrap();
    let ranking: Vec<_> = hits.memories.iter().map(|hit| (&*hit.memory.id, hit.matched)).collect();
    assert_eq!(
        (ranking, hits.total),
        (vec![("question", true), ("answer", false), ("before", false)], 3)
    );
    for limit in 0..3 {
        assert_eq!(store.search_memories(query("instrument").limit(limit)).await.unwrap().total, 3);
    }

    let filler = "and a great many other words that make this match a weak one indeed ".repeat(20);
    add_all(
        &store,
        [
            saying("strong", "oboe oboe"),
            saying("between", "Yes"),
            saying("weak", &format!("oboe {filler}")),
        ]
        .map(|turn| turn.source("s")),
    )
    .await;
    assert_eq!(found(&store, query("oboe")).await, ["strong", "weak", "between"]);
}

#[tokio::test]
async fn confidence_and_scope_count_before_a_context_s_cuts() {
    // The crowd is under the threshold, then over it but unsure, then sure but of a wider scope.
    for crowd in [r#""confidence": 0.1"#, r#""confidence": 0.3"#, r#""scope": "global""#] {
        let store = Store::with(Options::default().tokenizer(Words)).await;
        let shop = store.in_project("shop");
        let good = saying("good", "Deploy on Monday").scope(Scope::Agent);
        let good = (0..25).fold(good, |good, n| good.related_to(format!("off{n}")));
        let (good, always) = (good.related_to("skill"), saying("always", "Be brief").tag("pinned"));
        add_all(&shop, [good, always, element(ElementType::Skill, "skill")]).await;
        let off =
            (0..25).map(|n| format!(r#"{{"id": "off{n}", "content": "x y", "active": false}}"#));
        let many = (0..110).map(|n| {
            format!(
                r#"{{"id": "m{n}", "content": "Deploy now", {crowd}}}
                {{"id": "p{n}", "content": "x", "tags": "pinned", "confidence": 0.1}}"#
            )
        });
        import(&shop, &off.chain(many).collect::<String>()).await;
        for _ in ["the tail", "the index"] {
            let context =
                shop.build_context(BuildContext::default().query("deploy")).await.unwrap();
            let ids: Vec<_> = context.included.iter().filter_map(|it| it.id.as_deref()).collect();
            assert_eq!(ids[..2], ["always", "good"], "{crowd}");
            assert!(ids.contains(&"skill"), "{crowd}");
            index(&store).await;
        }
    }
}

#[tokio::test]
async fn a_query_chooses_a_context_s_memories_and_brings_what_they_link_to() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let elements = [
        saying("unsure", "Deploy on Friday").confidence(0.4),
        saying("global", "Deploy on Sunday").scope(Scope::Global),
        saying("sure", "Deploy on Monday")
            .related_to("skill")
            .related_to("secret")
            .related_to("off")
            .related_to("gone"),
        saying("rumour", "Deploy on Tuesday").confidence(0.1),
        saying("unrelated", "Lunch is at noon"),
        saying("always", "Be brief").tag("pinned"),
        saying("secret", "Another task's note").scope(Scope::Task).task_id("t"),
        NewElement::new(ElementType::Skill, "Release").id("skill").content("Run make release"),
        element(ElementType::Skill, "off").is_active(false),
    ];
    add_all(&shop, elements).await;
    let context =
        shop.build_context(BuildContext::default().query("When do we deploy?")).await.unwrap();
    let items = context
        .included
        .iter()
        .chain(&context.left_out)
        .map(|item| format!("{}: {}\n", item.id.as_ref().unwrap(), item.reason));
    insta::assert_snapshot!(format!("{}\n{}", context.prompt(), items.collect::<String>()));
    shop.update_element(UpdateElement::new("skill").content("changed")).await.unwrap();
    assert_eq!(shop.show_context(context.receipt.as_ref().unwrap()).await.unwrap(), context);
}
