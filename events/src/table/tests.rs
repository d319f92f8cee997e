//! A table with a tail, beside a plain map.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redb::backends::InMemoryBackend;

use super::*;
use crate::views::rows_of;

#[derive(Debug, Clone)]
enum Step {
    /// So many neighbouring rows, which makes runs that span pages.
    Put([u8; 2], u8, u64),
    Take([u8; 2]),
    DeleteBetween([u8; 2], [u8; 2]),
    Checkpoint,
    /// Each bit chooses the end that a row is taken from.
    Read([u8; 2], [u8; 2], u64),
}

fn key([tag, byte]: [u8; 2]) -> Key {
    Key::new(tag).bytes(&[byte])
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let place = || (0..3u8, any::<u8>()).prop_map(<[u8; 2]>::from);
    let step = prop_oneof![
        3 => (place(), prop_oneof![Just(1), 1..200u8], any::<u64>())
            .prop_map(|(at, count, value)| Step::Put(at, count, value)),
        3 => place().prop_map(Step::Take),
        1 => (place(), place()).prop_map(|(first, last)| Step::DeleteBetween(first, last)),
        1 => Just(Step::Checkpoint),
        3 => (place(), place(), prop_oneof![Just(0), Just(u64::MAX), any::<u64>()])
            .prop_map(|(first, last, ends)| Step::Read(first, last, ends)),
    ];
    prop::collection::vec(step, 1..50)
}

fn pair(row: Result<crate::Row<'_>>) -> ([u8; 2], u64) {
    let row = row.unwrap();
    (row.last_bytes().unwrap(), row.value().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_table_reads_as_a_map_whenever_its_tail_is_stored(steps in steps()) {
        let database = redb::Builder::new().create_with_backend(InMemoryBackend::new()).unwrap();
        let txn = database.begin_write().unwrap();
        let stored = OpenTable::Writing(txn.open_table(rows_of("rows")).unwrap());
        let (mut table, mut map) = (Table::new(stored, Tail::default()), BTreeMap::new());
        for step in steps.into_iter().chain([Step::Checkpoint]) {
            match step {
                Step::Put([tag, first], count, value) => {
                    for at in (first..=u8::MAX).take(count.into()).map(|byte| [tag, byte]) {
                        let is_new = table.insert(&key(at), &value).unwrap();
                        assert_eq!(is_new, map.insert(at, value).is_none());
                    }
                }
                Step::Take(at) => {
                    assert_eq!(table.get(&key(at)).unwrap(), map.get(&at).copied());
                    assert_eq!(table.take(&key(at)).unwrap().is_some(), map.remove(&at).is_some());
                }
                Step::DeleteBetween(first, last) => {
                    table.delete_between(&key(first), &key(last)).unwrap();
                    map.retain(|at, _| !(first..=last).contains(at));
                }
                Step::Checkpoint => {
                    table.tail.position += 1;
                    table.checkpoint().unwrap();
                    assert!(table.tail.rows.is_empty());
                    assert_eq!(BTreeMap::from_iter(table.all().unwrap().map(pair)), map);
                }
                Step::Read(first, last, ends) => {
                    let mut rows = table.between(&key(first), &key(last)).unwrap().map(pair);
                    let mut expected =
                        map.clone().into_iter().filter(|(at, _)| (first..=last).contains(at));
                    for turn in 0.. {
                        let (row, wanted) = match ends.rotate_right(turn) & 1 {
                            0 => (rows.next(), expected.next()),
                            _ => (rows.next_back(), expected.next_back()),
                        };
                        assert_eq!(row, wanted);
                        if row.is_none() {
                            break;
                        }
                    }
                }
            }
        }
    }
}
