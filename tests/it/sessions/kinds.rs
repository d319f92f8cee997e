//! Seeded histories of every kind of item that the makers' SDKs have, at budgets from none to ample.
//!
//! `.ci/forms` fails if an SDK has a kind that the samples lack. `ANNAL_PROOF=long` tries more
//! histories, and budgets that lie closer together.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use annal::{ContextItem, ErrorCode, ItemKind, Options};
use regex::Regex;

use super::*;
use crate::fixture::{Store, Words};

const SAMPLES: &str = include_str!("../../forms/samples.json");
const TURNS_IN_A_HISTORY: usize = 6;

/// A word of the samples that has to be sent or reported.
static PROBE: LazyLock<Regex> = LazyLock::new(|| Regex::new("[a-z]+-p[0-9]+").unwrap());

/// Entries that belong together.
struct Turn {
    name: String,
    form: Form,
    given: Vec<Value>,
    entries: Range<u64>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn kind(value: &Value) -> &str {
    value["type"].as_str().unwrap_or_default()
}

fn is_result(unit: &Value) -> bool {
    unit["role"] == "tool"
        || kind(unit).ends_with("_output")
        || kind(&unit["content"]) == "tool_result"
}

fn history(samples: &[Value], first: u64) -> Vec<Turn> {
    let mut end = first;
    let turn = |(number, sample): (usize, &Value)| {
        let text = sample["entries"].to_string().replace('§', &number.to_string());
        let given: Vec<Value> =
            serde_json::from_str(&text.replace("LONG", &"word ".repeat(150))).unwrap();
        let start = end;
        // Each result is an entry of its own.
        for message in &given {
            let is_answer = |it: &&Value| matches!(kind(it), "tool_result" | "tool-result");
            end += list(&message["content"]).iter().filter(is_answer).count().max(1) as u64;
        }
        let form = sample["form"].as_str().unwrap().parse().unwrap();
        Turn { name: sample["name"].to_string(), form, given, entries: start..end }
    };
    samples.iter().enumerate().map(turn).collect()
}

/// Each probe in a value, with the fields and types that lead to it.
fn probes(value: &Value, path: &[&str], found: &mut Vec<(String, Vec<String>)>) {
    match value {
        Value::String(text) => {
            found.extend(PROBE.find_iter(text).map(|probe| {
                (probe.as_str().into(), path.iter().map(ToString::to_string).collect())
            }))
        }
        Value::Array(items) => items.iter().for_each(|item| probes(item, path, found)),
        Value::Object(fields) => {
            for (name, field) in fields {
                probes(field, &[path, &[kind(value), name]].concat(), found);
            }
        }
        _ => {}
    }
}

/// What a provider reads of a message or a whole reply. Anthropic joins neighbouring messages of
/// one role, so there each block stands alone.
fn units(form: Form, message: &Value) -> Vec<Value> {
    let mut message = validator::unmarked(message);
    match form {
        Form::OpenAi if message["choices"].is_array() => {
            let mut inner = message["choices"][0]["message"].take();
            inner.as_object_mut().unwrap().remove("annotations");
            vec![inner]
        }
        Form::Responses if message["object"] == "response" => list(&message["output"]).to_vec(),
        Form::Anthropic => {
            let unit = |it| json!({"role": message["role"], "clear_at": message["clear_at"], "content": it});
            list(&message["content"]).iter().map(unit).collect()
        }
        _ => vec![message],
    }
}

fn indexes(items: &[ContextItem], is_wanted: impl Fn(&ContextItem) -> bool) -> BTreeSet<u64> {
    items
        .iter()
        .filter(|it| is_wanted(it))
        .flat_map(|it| it.first.unwrap()..=it.last.unwrap())
        .collect()
}

/// How many turns the request has, or the rule that it breaks.
fn judge(history: &[Turn], context: &Context) -> Result<usize, String> {
    let (form, mut sent, mut count) = (context.form, Vec::new(), 0);
    probes(&body(context), &[], &mut sent);
    let cut = indexes(&context.included, |it| it.kind == ItemKind::Preview);
    let shown = &indexes(&context.included, |it| it.kind == ItemKind::Entries) | &cut;
    let archived = indexes(&context.left_out, |it| it.reason == "archived");
    let sent_units: Vec<_> = match form {
        Form::Text => Vec::new(),
        _ => turns(context).iter().flat_map(|it| units(form, it)).collect(),
    };
    for Turn { name, form: own, given, entries } in history {
        if !entries.clone().all(|index| shown.contains(&index)) {
            match entries.clone().all(|it| !shown.contains(&it) && archived.contains(&it)) {
                true => continue,
                false => return Err(format!("{name} was parted")),
            }
        }
        count += 1;
        let is_cut = entries.clone().any(|index| cut.contains(&index));
        let is_its = |it: &&ContextItem| it.first.is_some_and(|index| entries.contains(&index));
        let reported: Vec<_> =
            context.left_out.iter().filter(is_its).filter_map(|it| it.name.clone()).collect();
        if *own == form && form != Form::Text {
            // A signature holds only while all that came before it is sent.
            let is_unsigned = |unit: &Value| {
                let kind = kind(&unit["content"]).to_owned();
                let is_shortened = !archived.is_empty() || !cut.is_empty();
                kind.ends_with("thinking") && is_shortened && reported.contains(&kind)
            };
            // A call of a computer has no way to be answered by a preview, which is text.
            let is_excused = |unit: &Value| {
                is_unsigned(unit)
                    || is_cut && (is_result(unit) || reported.contains(&kind(unit).into()))
            };
            let mut rest = sent_units.iter();
            let expected = given.iter().flat_map(|it| units(form, it));
            for unit in expected.filter(|unit| !is_excused(unit)) {
                rest.find(|it| **it == unit).ok_or_else(|| format!("{name} changed: {unit}"))?;
            }
        }
        let mut wanted = Vec::new();
        let is_whole = |it: &&Value| !is_cut || !is_result(it) && it["role"] != "user";
        given.iter().filter(is_whole).for_each(|it| probes(it, &[], &mut wanted));
        for (probe, path) in wanted {
            if sent.iter().all(|it| it.0 != probe) && !path.iter().any(|it| reported.contains(it)) {
                return Err(format!("{name} silently lost {probe}"));
            }
        }
    }
    Ok(count)
}

async fn stored(samples: &[Value]) -> (Store, Vec<Turn>) {
    let (store, history) =
        (Store::with(Options::default().tokenizer(Words)).await, history(samples, 2));
    let given = history.iter().flat_map(|turn| turn.given.clone());
    append(&store, [said("system", "Be brief."), said("user", "Go.")].into_iter().chain(given))
        .await;
    let entries = store.session_summary("s").await.unwrap().entries;
    assert_eq!(Some(entries), history.last().map(|turn| turn.entries.end));
    (store, history)
}

fn samples() -> Vec<Value> {
    list(&SAMPLES.parse::<Value>().unwrap()["turns"]).to_vec()
}

#[tokio::test]
async fn every_kind_goes_back_or_is_reported_and_stays_with_its_turn_at_every_budget() {
    let is_long = std::env::var("ANNAL_PROOF").is_ok_and(|setting| setting == "long");
    let (mut samples, mut counts) = (samples(), BTreeSet::new());
    for seed in 0..if is_long { 6 } else { 1 } {
        fastrand::Rng::with_seed(seed).shuffle(&mut samples);
        for chosen in samples.chunks(TURNS_IN_A_HISTORY) {
            let (store, history) = stored(chosen).await;
            for &form in Form::ALL {
                let (mut budget, mut has_fit) = (0, false);
                loop {
                    budget += if is_long { 1 + budget / 50 } else { 3 + budget / 10 };
                    let request = on("s", form).budget(budget).dry_run(true);
                    let context = match store.build_context(request).await {
                        Err(error) if error.code() == ErrorCode::CannotFit && !has_fit => continue,
                        context => context.unwrap(),
                    };
                    has_fit = true;
                    let count = judge(&history, &context).unwrap_or_else(|fault| {
                        panic!("seed {seed}, {form}, budget {budget}: {fault}\n{}", json!(context))
                    });
                    assert!(context.tokens <= budget);
                    counts.insert(count);
                    if count == history.len()
                        && context.included.iter().all(|it| it.kind != ItemKind::Preview)
                    {
                        break;
                    }
                }
            }
        }
    }
    // The budgets have left none of a history, some of it, and all.
    assert!([0, 1, 2, TURNS_IN_A_HISTORY].iter().all(|it| counts.contains(it)), "{counts:?}");
}

#[tokio::test]
async fn every_kind_extends_the_request_before_it_and_survives_an_export() {
    let (store, mut last) = (Store::with(Options::default().tokenizer(Words)).await, Vec::new());
    let request = |session, form| on(session, form).budget(1_000_000);
    for turn in history(&samples(), 0) {
        append(
            &store,
            [said("user", "Next.")]
                .into_iter()
                .chain(turn.given)
                .chain([said("assistant", "Done.")]),
        )
        .await;
        let before = std::mem::take(&mut last);
        for (at, &form) in Form::ALL.iter().enumerate() {
            let context = store.build_context(request("s", form)).await.unwrap();
            assert!(
                before.get(at).is_none_or(|it| validator::extends(&context, it)),
                "{form}: {}",
                turn.name
            );
            last.push(context);
        }
    }
    let exported = json!(store.export_session("s").await.unwrap());
    store.import_session("copy", annal::Input::text(exported.to_string())).await.unwrap();
    for original in last {
        let copy = store.build_context(request("copy", original.form)).await.unwrap();
        let [before, after] = [&original, &copy].map(|it| {
            BTreeSet::from_iter(PROBE.find_iter(it.prompt()).map(|probe| probe.as_str()))
        });
        assert_eq!(Vec::from_iter(before.difference(&after)), [&""; 0], "{}", original.form);
    }
}

#[tokio::test]
async fn a_change_a_silent_loss_and_a_parted_turn_are_noticed() {
    let mut samples = samples();
    samples.retain(|sample| sample["name"] == "a custom call");
    let (store, history) = stored(&samples).await;
    let (own, other) = (whole(&store, Form::Responses).await, whole(&store, Form::OpenAi).await);
    assert_eq!([judge(&history, &own), judge(&history, &other)], [Ok(1), Ok(1)]);

    let (mut changed, mut silent, mut parted) = (own.clone(), other, own);
    changed.request = changed.prompt().replace("rs_0", "rs_1").parse().unwrap();
    silent.left_out.clear();
    parted.included[1].first = Some(3);
    for (context, fault) in [(changed, "changed"), (silent, "silently lost"), (parted, "parted")] {
        assert!(judge(&history, &context).unwrap_err().contains(fault));
    }
}
