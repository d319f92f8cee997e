use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::event::samples;

fn sealed(events: Vec<Event>) -> (Record, StoredRecord) {
    let mut record = Record {
        position: 7,
        hash: Hash::default(),
        previous: Hash::of("previous"),
        time: samples::time(),
        by: "tester".into(),
        project: Some("shop".into()),
        events,
    };
    let stored = record.seal(|| Ok([9; 16])).unwrap();
    (record, stored)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn every_kind_of_event_has_golden_bytes_that_read_back() {
    let events = samples::every_kind();
    let kinds: BTreeSet<_> = events.iter().map(Event::kind).collect();
    assert_eq!(kinds, Event::KINDS.iter().copied().collect());
    let mut golden = String::new();
    for event in events {
        golden += &format!("{}\n", event.kind());
        let (record, stored) = sealed(vec![event]);
        golden += &format!("  header  {}\n", hex(&stored.header));
        for (_, payload) in &stored.payloads {
            golden += &format!("  payload {}\n", hex(payload));
        }
        assert_eq!(stored.open().unwrap(), record);
    }
    insta::assert_snapshot!(golden);
}

#[test]
fn the_format_page_lists_every_kind() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/format.md"));
    let page = page.unwrap();
    for kind in Event::KINDS {
        assert!(page.contains(&format!("| `{kind}` |")), "{kind} is not described");
    }
}

#[test]
fn a_record_without_its_payloads_keeps_its_hash() {
    let (record, mut stored) = sealed(samples::every_kind());
    let payloads = std::mem::take(&mut stored.payloads).len();
    let erased = stored.open().unwrap();
    assert_eq!(erased.hash, record.hash);
    assert_eq!(erased.events.iter().filter(|event| event.is_erased()).count(), payloads);
}

#[test]
fn an_unknown_kind_or_version_is_refused_as_newer() {
    let unknown_kind = Event::decode("element.teleported", 1, &[0x80], None);
    assert!(matches!(unknown_kind, Err(StoreError::Newer(_))));
    let unknown_version = Event::decode("session.started", 2, &[0x80], None);
    assert!(matches!(unknown_version, Err(StoreError::Newer(_))));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_changed_byte_is_noticed(at: prop::sample::Index, flip in 1..=255u8) {
        let (_, mut stored) = sealed(samples::every_kind());
        let payloads = stored.payloads.iter_mut().flat_map(|(_, row)| row);
        let mut bytes: Vec<_> = stored.header.iter_mut().chain(payloads).collect();
        **at.get_mut(&mut bytes) ^= flip;
        let noticed = matches!(stored.open(), Err(StoreError::BadRecord { position: 7, .. }));
        prop_assert!(noticed);
    }

    #[test]
    fn a_cut_header_with_a_matching_hash_is_an_error(at: prop::sample::Index) {
        let (_, mut stored) = sealed(samples::every_kind());
        stored.header.truncate(32 + at.index(stored.header.len() - 32));
        let hash = Hash::of(&stored.header[32..]);
        stored.header[..32].copy_from_slice(hash.as_bytes());
        prop_assert!(stored.open().is_err());
    }
}
