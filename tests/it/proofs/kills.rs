//! `kill -9` of writers that share a store: as they open it, recover it and write to it.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use annal::{Engine, Import, Input, ListElements};

use super::*;

const TEST: &str = "proofs::kills::killed_writers";
const WRITERS: usize = 4;
const PARTS: usize = 3;

/// Each command is an import of several records. A writer named `hasty` acknowledges too soon.
async fn write_for_ever(store: &str, name: &str) {
    Player::say("starting");
    let engine = Engine::open_with(store, workload::options()).await.unwrap();
    for command in 1.. {
        let line = |part| format!(r#"{{"id": "{name}.{command}.{part}", "content": "text"}}"#);
        if name.starts_with("hasty") {
            Player::say(command);
        }
        engine
            .import_memories(Import::new(Input::text((0..PARTS).map(line).collect::<String>())))
            .await
            .unwrap();
        Player::say(command);
        // Each purge copies the whole log, which must not outgrow the test.
        if name.starts_with("slow") {
            std::thread::sleep(Duration::from_millis(20 + command));
        }
    }
}

/// `acknowledged` has the number of each writer's commands. One more may have committed unheard.
async fn check(store: &Path, acknowledged: &BTreeMap<String, usize>) -> Finding {
    let engine = Engine::open(store).await?;
    let (mut filter, mut stored) =
        (ListElements::default().limit(1000), BTreeMap::<_, usize>::new());
    loop {
        let page = engine.list_elements(filter.clone()).await?;
        for element in page.elements {
            *stored.entry(element.id.split('.').next().unwrap().to_owned()).or_default() += 1;
        }
        let Some(cursor) = page.next_cursor else { break };
        filter.cursor = Some(cursor);
    }
    for (name, &commands) in acknowledged {
        let found = stored.get(name).copied().unwrap_or(0);
        let is_right = [commands, commands + 1].map(|commands| commands * PARTS).contains(&found);
        require(
            is_right,
            format!("{name} was told of {commands} commands, and has {found} memories"),
        )?;
    }
    check_sound(&engine).await
}

/// Kills `kills` writers on each of `stores` new stores. Returns how many commands were acknowledged.
async fn massacre(family: &str, stores: usize, kills: usize) -> Finding<usize> {
    let (mut dice, mut total) = (Dice::new("kills"), 0);
    for _ in 0..stores {
        let store = tempfile::tempdir()?;
        let (mut alive, mut acknowledged, mut started) = (Vec::new(), BTreeMap::new(), 0);
        while acknowledged.len() < kills {
            // With one writer at a time, the next has to recover the file. With more, a survivor goes on.
            while started < kills && alive.len() <= dice.below(WRITERS) {
                let name = format!("{family}{started}");
                let mut writer = Player::start(TEST, store.path(), &name);
                writer.hear().ok_or("a writer did not start")?;
                alive.push((name, writer));
                started += 1;
            }
            let (name, mut writer) = alive.swap_remove(dice.below(alive.len()));
            let first = (dice.below(2) == 0).then(|| writer.hear()).flatten();
            std::thread::sleep(Duration::from_micros(dice.below(30_000) as u64));
            writer.child.kill()?;
            let last = std::iter::from_fn(|| writer.hear()).last().or(first);
            require(writer.child.wait()?.signal() == Some(9), format!("{name} failed by itself"))?;
            acknowledged.insert(name, last.map_or(Ok(0), |command| command.parse())?);
        }
        check(store.path(), &acknowledged).await?;
        total += acknowledged.values().sum::<usize>();
    }
    require(total > 0, "nothing was written")?;
    Ok(total)
}

#[tokio::test]
async fn killed_writers_lose_nothing_that_was_acknowledged() {
    if let Some((store, name)) = Player::cast() {
        return write_for_ever(&store, &name).await;
    }
    let (stores, kills) = (sized(1, 20), 20);
    let acknowledged = massacre("writer", stores, kills).await.unwrap();
    println!("kills: {} writers, {acknowledged} acknowledged commands", stores * kills);
}

#[tokio::test]
async fn the_kills_find_a_writer_that_acknowledges_before_it_commits() {
    let finding = massacre("hasty", 20, 4).await.unwrap_err().to_string();
    assert!(finding.contains("was told of"), "{finding}");
}

#[tokio::test]
async fn writers_in_other_processes_lose_nothing_to_purges_that_end_or_are_killed() {
    let (home, mut dice) = (crate::cli::Home::new(), Dice::new("purges"));
    let store = home.path("store");
    let mut writers =
        ["a", "b"].map(|name| (name, Player::start(TEST, &store, &format!("slow-{name}"))));
    for (_, writer) in &mut writers {
        assert_eq!([writer.hear(), writer.hear()].map(Option::unwrap), ["starting", "1"]);
    }
    let (mut span, mut killed) = (Duration::ZERO, 0);
    for round in 0..sized(8, 200) {
        let mut purge = home.command_in("", "purge");
        let start = std::time::Instant::now();
        let mut purge = purge.stdout(Stdio::null()).spawn().unwrap();
        if round % 4 != 0 {
            std::thread::sleep(span * dice.below(100) as u32 / 100);
            purge.kill().unwrap();
        }
        let status = purge.wait().unwrap();
        assert!(status.success() || status.signal() == Some(9), "{status}");
        span = if status.success() { start.elapsed() } else { span };
        killed += usize::from(!status.success());
    }
    let mut acknowledged = BTreeMap::new();
    for (name, writer) in &mut writers {
        writer.child.kill().unwrap();
        let last = std::iter::from_fn(|| writer.hear()).last().unwrap();
        assert_eq!(writer.child.wait().unwrap().signal(), Some(9), "a write failed");
        acknowledged.insert(format!("slow-{name}"), last.parse().unwrap());
    }
    check(&store, &acknowledged).await.unwrap();
    assert!(killed > 0);
    println!("purges: {killed} killed, beside {acknowledged:?} acknowledged commands");
}
