use annal::ErrorCode::*;
use proptest::prelude::*;

use super::*;
use crate::fixture::*;

async fn map(patterns: &[(&str, &str)]) -> Store {
    let store = Store::new().await;
    add(&store, patterns.iter().map(|(trigger, tool)| pattern(trigger, tool))).await;
    store
}

#[tokio::test]
async fn case_spaces_courtesies_and_closing_punctuation_are_ignored() {
    let store =
        map(&[("Can you run the tests?", "test"), ("größe von café", "size"), ("please", "p")])
            .await;
    for text in [
        "run the tests",
        "  RUN \t the\u{a0}Tests ",
        "Please, run the tests!!",
        "can you please run the tests ?",
        "run the tests please.",
        "run the tests…",
    ] {
        check(&store, &[(text, "test {}")]).await;
    }
    check(
        &store,
        &[
            ("GRÖSSE VON CAFE\u{301}", "size {}"),
            ("Please!", "p {}"),
            ("rerun the tests", "no_pattern test"),
            ("run the tests twice", "no_pattern test"),
            ("what is my balance", "no_pattern"),
            ("", "no_pattern"),
            ("?!.", "no_pattern"),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_capture_keeps_its_case_and_bytes() {
    let store = map(&[
        ("open {path}", "open"),
        ("copy {from} to {to}", "copy"),
        ("打开{path}文件", "zh"),
        ("say \"{text}\"", "say"),
        ("2 \\* \\{{n}\\}", "plain"),
    ])
    .await;
    check(
        &store,
        &[
            ("OPEN My  İİ Notes.MD.", r#"open {"path":"My  İİ Notes.MD"}"#),
            ("open .", r#"open {"path":"."}"#),
            ("open ../..", r#"open {"path":"../.."}"#),
            ("open a.rs, please", r#"open {"path":"a.rs"}"#),
            ("open", "no_pattern open"),
            ("open ?", "no_pattern open"),
            ("open.rs", "no_pattern open"),
            ("copy how-to.md to a/to/b", r#"copy {"from":"how-to.md","to":"a/to/b"}"#),
            ("打开 配置.toml 文件。", r#"zh {"path":"配置.toml"}"#),
            ("say “Hi, you!”", r#"say {"text":"Hi, you!"}"#),
            ("2 * {x}", r#"plain {"n":"x"}"#),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_value_that_fails_its_type_is_no_match() {
    let store = map(&[
        ("show {n:integer} commits", "log"),
        ("wait {t:number}s", "wait"),
        ("turn colour {on:boolean}", "colour"),
        ("stage {files:list}", "stage"),
        ("deploy to {env:Staging|prod|prod eu}", "deploy"),
        ("lint {tools:list:clippy|fmt}", "lint"),
    ])
    .await;
    check(
        &store,
        &[
            ("show -05 commits", r#"log {"n":-5}"#),
            ("show 1.5 commits", "no_pattern log"),
            ("show 99999999999999999999999 commits", "no_pattern log"),
            ("wait 1.50s", r#"wait {"t":1.50}"#),
            ("wait -1.5e-3s", r#"wait {"t":-1.5e-3}"#),
            ("wait .5 s", r#"wait {"t":0.5}"#),
            ("wait NaN s", "no_pattern wait"),
            ("turn colour OFF", r#"colour {"on":false}"#),
            ("turn colour no", r#"colour {"on":false}"#),
            ("turn colour blue", "no_pattern colour"),
            ("stage a.rs,My Band.md, and C", r#"stage {"files":["a.rs","My Band.md","C"]}"#),
            ("stage and", "no_pattern stage"),
            ("deploy to STAGING", r#"deploy {"env":"Staging"}"#),
            ("deploy to prod  EU", r#"deploy {"env":"prod eu"}"#),
            ("deploy to production", "no_pattern deploy"),
            ("lint fmt and Clippy", r#"lint {"tools":["fmt","clippy"]}"#),
            ("lint fmt and miri", "no_pattern lint"),
        ],
    )
    .await;
    let found = store.match_command(MatchCommand::new("show five commits")).await.unwrap();
    assert_eq!(found.candidates[0].why, "\"five\" does not fit {n:integer}");
}

#[tokio::test]
async fn the_most_specific_pattern_wins_in_any_order_of_registration() {
    let ladder =
        ["show *", "show {x}", "show {x:number}", "show {x:integer}", "show {x:1|2}", "show 1"];
    let cases =
        [("show", 0), ("show me", 1), ("show 1.5", 2), ("show 7", 3), ("show 2", 4), ("show 1", 5)];
    for order in [[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0], [3, 0, 5, 1, 4, 2]] {
        let store = Store::new().await;
        // The freer a pattern, the more confident: that must not decide.
        add(
            &store,
            order.map(|n| pattern(ladder[n], &n.to_string()).confidence(1.0 - n as f64 / 10.0)),
        )
        .await;
        for (text, winner) in cases {
            let found = store.match_command(MatchCommand::new(text)).await.unwrap();
            assert_eq!(found.tool, Some(winner.to_string()), "{text}");
        }
    }
}

#[tokio::test]
async fn a_negated_request_is_no_match_but_a_slot_s_text_is_only_text() {
    let store = map(&[
        ("* deploy *", "deploy"),
        ("run the tests", "test"),
        ("grep {text}", "grep"),
        ("delete {files:list}", "delete"),
        ("do not disturb", "quiet"),
        ("{who} may merge", "allow"),
    ])
    .await;
    check(
        &store,
        &[
            ("don’t deploy", "negated deploy"),
            ("please never deploy", "negated deploy"),
            ("deploy? no, wait", "negated deploy"),
            ("deploy, no wait", "negated deploy"),
            ("Don't run the tests.", "negated test"),
            ("delete a and not b", "negated delete"),
            ("no one may merge", "negated allow"),
            ("deploy --no-verify not.rs", "deploy {}"),
            ("grep not found", r#"grep {"text":"not found"}"#),
            ("do not disturb", "quiet {}"),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_verb_of_stopping_negates_only_a_command_that_follows_it() {
    let store = map(&[
        ("* deploy *", "deploy"),
        ("search for *", "search"),
        ("install {names:list}", "add"),
    ])
    .await;
    check(
        &store,
        &[
            ("stop deploy", "negated deploy"),
            ("cancel deploy", "negated deploy"),
            ("cant deploy", "negated deploy"),
            ("deploy all except prod", "negated deploy"),
            ("search for stop words", "search {}"),
            ("install avoid and skip", r#"add {"names":["avoid","skip"]}"#),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_typed_slot_never_takes_a_piece_of_a_number() {
    let store = map(&[
        ("keep {n:integer} *", "keep"),
        ("weigh {n:integer}{unit}", "weigh"),
        ("bump *{n:integer}", "bump"),
        ("use {major:integer}.{minor:integer}", "use"),
    ])
    .await;
    check(
        &store,
        &[
            ("keep 1,000 backups", "no_pattern keep"),
            ("keep 1, thanks", r#"keep {"n":1}"#),
            ("keep １２ backups", r#"keep {"n":12}"#),
            ("keep 5² backups", "no_pattern keep"),
            ("weigh 1.5kg", "no_pattern weigh"),
            ("weigh 15kg", r#"weigh {"n":15,"unit":"kg"}"#),
            ("bump v1.5", "no_pattern bump"),
            ("bump v15", r#"bump {"n":15}"#),
            ("use 1.5", r#"use {"major":1,"minor":5}"#),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_true_tie_is_no_match_until_learning_breaks_it() {
    let store = map(&[("open {x}", "editor"), ("open {x}", "browser"), ("open *", "any")]).await;
    add(
        &store,
        [NewPattern::new("{x} now", "same").id("a"), NewPattern::new("{x} now", "same").id("b")],
    )
    .await;
    check(&store, &[("open it", "tie browser editor"), ("go now", r#"same {"x":"go"}"#)]).await;
    record(&store, "editor", true, 1).await;
    check(&store, &[("open it", r#"editor {"x":"it"}"#)]).await;
}

#[tokio::test]
async fn a_command_lost_amid_other_words_is_weak() {
    let store = map(&[("* test *", "test"), ("note *", "note")]).await;
    let long = "I have a test at school tomorrow so wake me early";
    check(
        &store,
        &[("now test it", "test {}"), (long, "weak test"), ("note a b c d e f g h i", "note {}")],
    )
    .await;
    let found = store.match_command(MatchCommand::new(long).min_score(0.1)).await.unwrap();
    assert_eq!(found.wildcards, ["I have a", "at school tomorrow so wake me early"]);
    assert!(found.score < found.confidence);
}

#[tokio::test]
async fn templates_give_json_values_and_never_evaluate_a_capture() {
    let store = Store::new().await;
    let templates = json(
        r#"{"q": "${q}", "n": "${n}", "all": "[${q}, ${l}]", "same": "${q == 'X}'}", "other": "${n != '2'}",
            "text": "${n}: ${l} $${q}", "deep": [{"rest": "${1}"}, 1.10, null]}"#,
    );
    add(&store, [pattern("find {q} top {n:integer} of {l:list} via *", "f").parameters(templates)])
        .await;
    check(&store, &[
        ("find x} top 2 of a, b via c", r#"f {"q":"x}","n":2,"all":["x}","a","b"],"same":true,"other":false,"text":"2: a, b ${q}","deep":[{"rest":"c"},1.10,null]}"#),
        (r#"find ${n}","z":"$(ls) top 3 of ${q} via"#, r#"f {"q":"${n}\",\"z\":\"$(ls)","n":3,"all":["${n}\",\"z\":\"$(ls)","${q}"],"same":false,"other":true,"text":"3: ${q} ${q}","deep":[{"rest":""},1.10,null]}"#),
    ]).await;
}

#[tokio::test]
async fn a_faulty_pattern_is_refused_and_nothing_is_written() {
    let store = Store::new().await;
    let with = |parameters| pattern("go {x}", "t").parameters(json(parameters));
    for (new, code, saying) in [
        (pattern(" ", "t"), InvalidInput, "no word"),
        (pattern("* {x}", "t"), InvalidInput, "no word"),
        (pattern("go {x", "t"), InvalidInput, "never closed"),
        (pattern("go x}", "t"), InvalidInput, "closes nothing"),
        (pattern("go {}", "t"), InvalidInput, "not a slot's name"),
        (pattern("go {x} {x}", "t"), InvalidInput, "twice"),
        (pattern("go {x:intger}", "t"), InvalidInput, "unknown type"),
        (pattern("go {x:integer:1|a}", "t"), InvalidInput, "cannot allow"),
        (pattern(&"go ".repeat(513), "t"), LimitExceeded, "512"),
        (NewPattern::new("go", ""), InvalidInput, "tool's name"),
        (pattern("go", "t").confidence(f64::NAN), InvalidInput, "between 0 and 1"),
        (pattern(&format!("use AKIA{}", "A1".repeat(8)), "t"), SecretDetected, "AWS"),
        (with(r#"{"a": "${y}"}"#), InvalidInput, "does not capture"),
        (with(r#"{"a": "${1}"}"#), InvalidInput, "does not capture"),
        (with(r#"{"a": "${x == y}"}"#), InvalidInput, "invalid template"),
        (with(r#"{"a": 1, "a": 2}"#), InvalidInput, "twice"),
        (with("[]"), InvalidInput, "JSON object"),
    ] {
        refused(store.add_pattern(new).await, code, saying);
    }
    refused(
        store.match_command(MatchCommand::new("a".repeat(2 << 20))).await,
        LimitExceeded,
        "1 MiB",
    );
    assert_eq!(store.position().await, 0);
}

/// Plain backtracking would not finish either of these.
#[tokio::test]
async fn many_wildcards_and_overlapping_values_do_not_backtrack() {
    let choices: String = (0..60).map(|n| format!("{{s{n}:a|a a}} ")).collect();
    let store = map(&[
        (&format!("{}b", "a * ".repeat(250)), "stars"),
        (&format!("c {choices}b"), "choices"),
    ])
    .await;
    let many = |count| " a".repeat(count);
    check(
        &store,
        &[
            (&format!("a b{}", many(1000)), "no_pattern stars choices"),
            (&format!("{} b", many(1000)), "stars {}"),
        ],
    )
    .await;
    let found =
        store.match_command(MatchCommand::new(format!("c{} b a", many(100)))).await.unwrap();
    assert_eq!((found.matched, found.candidates.len()), (false, 2));
}

fn glob(trigger: &[&str], words: &[&str]) -> bool {
    match trigger.split_first() {
        None => words.is_empty(),
        Some((&"*", rest)) => (0..=words.len()).any(|taken| glob(rest, &words[taken..])),
        Some((word, rest)) => words.first() == Some(word) && glob(rest, &words[1..]),
    }
}

fn words(
    choices: &'static [&'static str],
    most: usize,
) -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(prop::sample::select(choices), 1..most)
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_index_finds_what_trying_every_trigger_finds(
        triggers in prop::collection::vec((words(&["a", "b", "c", "d", "e", "*", "*", "*"], 6), any::<bool>()), 1..20),
        requests in prop::collection::vec(words(&["a", "b", "c", "d", "e", "f"], 7), 60),
    ) {
        block_on(async {
            let store = Store::new().await;
            let literals = |trigger: &[&str]| trigger.iter().filter(|word| **word != "*").count();
            let triggers: Vec<_> = triggers.into_iter().filter(|(it, _)| literals(it) > 0).collect();
            for (n, (trigger, runtime)) in triggers.iter().enumerate() {
                let new = NewPattern::new(trigger.join(" "), "tool").id(n.to_string());
                add(&store, [new.runtime(*runtime)]).await;
            }
            for request in requests {
                let fitting = triggers.iter().filter(|(it, _)| glob(it, &request));
                let found = store.match_command(MatchCommand::new(request.join(" ")).min_score(0.0)).await.unwrap();
                let winner = found.pattern.map(|id| &triggers[id.parse::<usize>().unwrap()].0);
                assert!(winner.is_none_or(|it| glob(it, &request)));
                assert_eq!(winner.map(|it| literals(it)), fitting.map(|(it, _)| literals(it)).max());
            }
        });
    }

    #[test]
    fn any_text_is_a_trigger_or_invalid_and_is_captured_as_it_is(
        texts in prop::collection::vec("[ab İß\u{301}文1.,?'*{}:|\\\\/]{0,10}", 40),
    ) {
        block_on(async {
            let store = map(&[("echo <{text}>", "echo")]).await;
            for text in &texts {
                let added = store.ensure_pattern(NewPattern::new(text, "t").id("t").runtime(true)).await;
                assert!(added.err().is_none_or(|error| error.code() == InvalidInput));
                store.match_command(MatchCommand::new(text)).await.unwrap();
            }
            store.remove_pattern("t").await.ok();
            for text in texts.iter().map(|text| format!("x{text}x")) {
                let expected = format!("echo {}", serde_json::json!({"text": text}));
                check(&store, &[(&format!("echo <{text}>"), &expected)]).await;
            }
        });
    }
}
