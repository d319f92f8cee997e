//! Power loss. One run of the workload is recorded call by call, and each prefix of the recording
//! is turned into what a disk could hold if the power had failed there.

use std::path::Path;
use std::sync::{Arc, Mutex};

use annal::{Engine, Hash, Options};

use super::disk::{Answer, Call, tapped};
use super::*;
use crate::fixture::memory;

/// How things stood when a call began.
struct Moment {
    call: Call,
    /// The last position that a caller had been told of.
    acknowledged: u64,
    /// A new store's file is built under another name.
    is_in_place: bool,
}

#[derive(Default)]
struct Tape {
    moments: Vec<Moment>,
    acknowledged: u64,
}

/// Which syncs take effect, by their number.
type Honours = fn(usize) -> bool;

fn recorded(store: &Path, tape: &Arc<Mutex<Tape>>) -> Options {
    let (file, tape) = (store.join(FILE), tape.clone());
    tapped(workload::options(), move |call| {
        let mut tape = tape.lock().unwrap();
        let acknowledged = tape.acknowledged;
        tape.moments.push(Moment { call, acknowledged, is_in_place: file.exists() });
        Answer::Do
    })
}

/// What becomes of the writes since the last sync.
#[derive(Debug, Clone, Copy)]
enum Fate {
    Dropped,
    Kept,
    /// Each is dropped, kept, or torn at any byte.
    Mixed,
    /// Only the last is kept, as if the disk had reordered them.
    Overtaken,
}

const FATES: [Fate; 4] = [Fate::Dropped, Fate::Kept, Fate::Mixed, Fate::Overtaken];

struct Recording {
    start: Vec<u8>,
    /// The last is the moment after all calls.
    moments: Vec<Moment>,
    /// The hash at each position, from 1.
    hashes: Vec<Hash>,
    /// The positions in the middle of a command.
    partial: Vec<u64>,
}

impl Recording {
    async fn finish(
        start: Vec<u8>,
        engine: Engine,
        store: &Path,
        tape: &Mutex<Tape>,
    ) -> Finding<Self> {
        engine.close().await;
        let reader = Engine::open(store).await?;
        let hashes = whole_log(&reader).await?.iter().map(|record| record.hash).collect();
        let Tape { mut moments, acknowledged } = std::mem::take(&mut *tape.lock().unwrap());
        moments.push(Moment { call: Call::Len, acknowledged, is_in_place: true });
        Ok(Self { start, moments, hashes, partial: Vec::new() })
    }

    async fn of_workload() -> Finding<Self> {
        let (store, workspace, tape) =
            (tempfile::tempdir()?, workload::workspace(), Arc::default());
        let engine = Engine::open_with(&store, recorded(store.path(), &tape)).await?;
        let (mut partial, mut position) = (Vec::new(), 0);
        for (number, step) in workload::steps().iter().enumerate() {
            step.run(number, &engine, workspace.path()).await?;
            let replied = tape.lock().unwrap().moments.len();
            let before = std::mem::replace(&mut position, engine.stats().await?.position);
            partial.extend((before + 1..position).filter(|_| step.is_one_command));
            let mut tape = tape.lock().unwrap();
            tape.acknowledged = position;
            tape.moments[replied..].iter_mut().for_each(|moment| moment.acknowledged = position);
        }
        require(!partial.is_empty(), "no command of the workload has several records")?;
        Ok(Self { partial, ..Self::finish(Vec::new(), engine, store.path(), &tape).await? })
    }

    /// A cut before a read leaves what a cut before the next other call does, and no more is owed.
    fn cuts(&self) -> Vec<usize> {
        let last = self.moments.len() - 1;
        (0..=last)
            .filter(|&at| at == last || !matches!(self.moments[at].call, Call::Read(_) | Call::Len))
            .collect()
    }

    /// The file if the power fails before the call at `cut`.
    fn image(&self, cut: usize, fate: Fate, honours: Honours, dice: &mut Dice) -> Vec<u8> {
        let calls = || self.moments[..cut].iter().map(|moment| &moment.call).enumerate();
        let syncs = calls().filter(|(_, call)| **call == Call::Sync).enumerate();
        let durable =
            syncs.filter(|(number, _)| honours(*number)).last().map_or(0, |(_, (at, _))| at);
        let last = calls().rfind(|(_, call)| matches!(call, Call::Write(..))).map(|(at, _)| at);
        let mut file = self.start.clone();
        for (at, call) in calls() {
            let (is_kept, is_torn) = match fate {
                _ if at < durable => (true, false),
                Fate::Dropped => (false, false),
                Fate::Kept => (true, false),
                Fate::Mixed => (dice.below(3) > 0, dice.below(2) > 0),
                Fate::Overtaken => (Some(at) == last, false),
            };
            match call {
                Call::SetLen(len) if is_kept => file.resize(*len, 0),
                Call::Write(offset, data) if is_kept => {
                    let kept = match is_torn.then(|| (dice.below(2), dice.below(data.len()))) {
                        None => 0..data.len(),
                        Some((0, tear)) => 0..tear,
                        Some((_, tear)) => tear..data.len(),
                    };
                    file.resize(file.len().max(offset + data.len()), 0);
                    file[*offset..][kept.clone()].copy_from_slice(&data[kept]);
                }
                _ => {}
            }
        }
        file
    }

    /// Starts an engine on what a cut left, checks it and writes to it. Returns a recording of that.
    async fn recover(&self, cut: usize, image: Vec<u8>) -> Finding<Self> {
        let Moment { acknowledged, is_in_place, .. } = self.moments[cut];
        let store = store_of(&image);
        if !is_in_place {
            std::fs::rename(store.path().join(FILE), store.path().join(".new-draft"))?;
        }
        let tape = Arc::new(Mutex::new(Tape { acknowledged, ..Tape::default() }));
        let engine = Engine::open_with(&store, recorded(store.path(), &tape)).await?;
        let head = engine.stats().await?;
        let position = head.position;
        require(
            position >= acknowledged,
            format!("{acknowledged} was acknowledged, and the log ends at {position}"),
        )?;
        require(
            !self.partial.contains(&position),
            format!("the log ends inside a command, at {position}"),
        )?;
        let is_same = position == 0 || self.hashes.get(position as usize - 1) == Some(&head.hash);
        require(is_same, "the log is not the one that was written")?;
        // What a reader has been shown is owed from now on.
        tape.lock().unwrap().acknowledged = position;
        engine.add_element(memory(&format!("after-{position}"))).await?;
        tape.lock().unwrap().acknowledged = position + 1;
        check_sound(&engine).await?;
        Self::finish(if is_in_place { image } else { Vec::new() }, engine, store.path(), &tape)
            .await
    }
}

/// Returns how many calls the workload makes, and how many first and second cuts were tried.
async fn sweep(most: usize, honours: Honours) -> Finding<[usize; 3]> {
    let (recording, mut dice) = (Recording::of_workload().await?, Dice::new("power"));
    let cases = recording.cuts().into_iter().flat_map(|cut| FATES.map(|fate| (cut, fate)));
    let (cases, mut second_cuts) = (dice.sample(cases, most), 0);
    for (number, &(cut, fate)) in cases.iter().enumerate() {
        let failed = |error| format!("cut at call {cut}, {fate:?}: {error}");
        let image = recording.image(cut, fate, honours, &mut dice);
        let recovery = within(HANG, recording.recover(cut, image)).await.map_err(failed)?;
        let how_many =
            if number % 101 == 50 { usize::MAX } else { usize::from(dice.below(4) == 0) };
        for again in dice.sample(recovery.cuts(), how_many) {
            let fate = FATES[dice.below(FATES.len())];
            let image = recovery.image(again, fate, honours, &mut dice);
            let recovered = within(HANG, recovery.recover(again, image)).await;
            recovered.map_err(|error| {
                failed(format!("and at call {again} of recovery, {fate:?}: {error}").into())
            })?;
            second_cuts += 1;
        }
    }
    Ok([recording.moments.len() - 1, cases.len(), second_cuts])
}

#[tokio::test]
async fn a_power_cut_at_any_call_loses_nothing_that_was_acknowledged() {
    let [calls, cuts, second_cuts] = sweep(sized(52, usize::MAX), |_| true).await.unwrap();
    println!("power: {calls} calls, {cuts} cuts, {second_cuts} more during recovery");
}

#[tokio::test]
async fn the_sweep_finds_a_disk_that_skips_every_other_sync() {
    for honours in [|number| number % 2 == 0, |number| number % 2 == 1] as [Honours; 2] {
        let finding = sweep(400, honours).await.unwrap_err().to_string();
        assert!(finding.starts_with("cut at call"), "{finding}");
    }
}
