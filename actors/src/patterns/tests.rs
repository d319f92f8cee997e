//! The queries that only other actors can call.

use annal_events::event::{Erasure, Origin, SessionName};
use annal_events::{Event, EventId, Journal, Store, StoreOptions, Transaction};

use super::decide::{self, IfPresent};
use super::query::{last_change, learned, payloads_of_session};
use super::{Checked, NewPattern, PatternOutcome};
use crate::command::Decision;
use crate::{Access, Caller, Result, SCHEMA};

fn append(txn: &mut Transaction<'_>, decision: Decision) -> Result<()> {
    Ok(txn.append("test", decision.partition.as_deref(), decision.events)?)
}

fn scenario(txn: &mut Transaction<'_>) -> Result<()> {
    let access =
        |project: Option<&str>| Access::new(Caller::new("test"), project.map(Into::into), None);
    let (shared, own, foreign) = (access(None)?, access(Some("p"))?, access(Some("q"))?);
    let start = |id: &str| {
        Event::SessionStarted(Origin::default(), Some(Box::new(SessionName { id: id.into() })))
    };
    txn.append("test", Some("p"), vec![start("s"), start("t")])?;
    let session = EventId::new(1, 0);
    assert_eq!(last_change(txn.views())?, 0);

    let new = |id| NewPattern::new(id, "tool").id(id);
    for (access, new) in [
        (&own, new("bound").session("s")),
        (&shared, new("shared")),
        (&own, new("own")),
        (&own, new("elsewhere").session("t")),
        (&own, new("certain").confidence(1.0)),
        (&own, new("inactive").active(false)),
        (&foreign, new("foreign")),
    ] {
        let outcome = PatternOutcome::new(&new.trigger, true);
        let new = Checked::new(new)?;
        append(
            txn,
            decide::put(
                txn.views(),
                access,
                &new,
                IfPresent::Refuse,
                crate::session::subject_of,
                txn.moment(),
            )?,
        )?;
        append(txn, decide::record(txn.views(), access, &outcome, txn.moment())?)?;
    }
    let ids = |txn: &Transaction<'_>, limit| -> Result<Vec<String>> {
        Ok(learned(txn.views(), &own, session, limit)?.into_iter().map(|it| it.id).collect())
    };
    assert_eq!(ids(txn, 10)?, ["own", "shared", "bound"]);
    let failure = PatternOutcome::new("bound", false);
    append(txn, decide::record(txn.views(), &own, &failure, txn.moment())?)?;
    assert_eq!(ids(txn, 2)?, ["bound", "own"]);
    assert_eq!(last_change(txn.views())?, txn.views().log().position()?);

    append(txn, decide::remove(txn.views(), &own, "bound")?)?;
    assert_eq!(ids(txn, 10)?, ["own", "shared"]);
    let events = payloads_of_session(txn.views(), session)?;
    assert_eq!(events, [EventId::new(2, 0)]);
    txn.append("test", Some("p"), vec![Event::PayloadsErased(Erasure { events })])?;
    assert_eq!(payloads_of_session(txn.views(), session)?, []);
    Ok(())
}

#[tokio::test]
async fn a_session_is_told_what_it_learned_and_which_payloads_are_its_own() {
    let dir = std::env::temp_dir().join(format!("annal-{}", uuid::Uuid::new_v4()));
    let store = Store::open(&dir, &SCHEMA, StoreOptions::default()).unwrap();
    let journal = Journal::start(store.into(), 1).unwrap();
    let outcome = journal.submit(scenario).await;
    journal.stop();
    std::fs::remove_dir_all(dir).unwrap();
    outcome.unwrap();
}
