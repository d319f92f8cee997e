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

/// Unlike the snapshot above, a release's copy of it cannot be accepted anew.
#[test]
fn the_golden_bytes_of_each_release_read_back_and_are_written_again_as_they_were() {
    let released = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released"));
    let folders = released.unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_dir());
    let read = |folder: std::path::PathBuf| std::fs::read_to_string(folder.join("events.txt"));
    let golden: String = folders.map(|folder| read(folder).unwrap()).collect();
    let unhex = |hex: &str| -> Vec<u8> {
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        (0..hex.len()).step_by(2).map(byte).collect()
    };
    let records: Vec<_> = golden.split("  header  ").skip(1).collect();
    assert!(records.len() >= 43);
    for mut lines in records.into_iter().map(str::lines) {
        let row = unhex(lines.next().unwrap());
        let payload = lines.next().and_then(|line| line.strip_prefix("  payload ")).map(unhex);
        let (_, header) = Header::decode(7, &row).unwrap();
        let EventHeader { kind, version, skeleton, .. } = &header.events[0];
        let event = Event::decode(kind, *version, skeleton, payload.as_deref()).unwrap();
        let body = payload.map(|row| row[1 + size_of::<Salt>()..].to_vec());
        assert_eq!(event.encode().unwrap(), (skeleton.to_vec(), body), "{kind}");
    }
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

/// A later release, in which one kind has moved on.
#[allow(dead_code)]
mod later {
    use crate::event::{Goals, Mask, OfSession};
    use crate::record::{decode_part, decode_payload};
    use crate::{Json, JsonError, Result, StoreError};

    events! {
        with_payload {
            GoalsSet(OfSession, Goals) = "session.goals_set" version 2,
            MaskSet(OfSession, Mask) = "session.mask_set" version 1,
        }
        without {
            SessionErased(OfSession) = "session.erased" version 1,
        }
    }
}

#[test]
fn each_kind_reads_its_own_older_versions_and_refuses_its_own_newer_ones() {
    use crate::event::{Goals, Mask, OfSession};
    let session = OfSession { session: EventId::new(5, 0) };
    let event = later::Event::GoalsSet(session, Some(Box::default()));
    let (skeleton, body) = event.encode().unwrap();
    let row = |version: u8| [&[version][..], &[9; 16], body.as_ref().unwrap()].concat();
    let reads =
        |kind, version| match later::Event::decode(kind, version, &skeleton, Some(&row(version))) {
            Ok(_) => true,
            Err(StoreError::Newer(_)) => false,
            Err(other) => panic!("{other}"),
        };
    assert_eq!(event.version(), 2);
    assert_eq!([0, 1, 2, 3].map(|it| reads("session.goals_set", it)), [false, true, true, false]);
    assert_eq!([1, 2].map(|it| reads("session.mask_set", it)), [true, false]);
    assert_eq!([1, 2].map(|it| reads("session.erased", it)), [true, false]);
    assert_eq!(later::Event::payload_version::<Goals>(), 2);
    assert_eq!(later::Event::payload_version::<Mask>(), 1);
    assert_eq!(later::Event::payload_version::<serde::de::IgnoredAny>(), 2);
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
