//! The way of a write, which every actor shares: from a message to a committed record.
//!
//! An actor takes its messages one at a time. A handler does what needs the actor's state, and
//! returns a [`Reply`]: the rest of the work, which holds only what it needs. So the mailbox moves
//! on while a commit is awaited, and many commands share one.

use std::sync::Arc;

use actix::{Actor, Handler, MailboxError, Recipient};
use annal_events::event::Outcome;
use annal_events::{
    Event, EventId, Hash, Journal, Moment, Store, StoreError, Transaction, Views, catch_panic,
};
use serde::Serialize;
use tracing::Span;

use crate::idempotency::{self, Digests, IdempotencyKey};
use crate::{Access, Result, users};

/// A request that writes, and so goes through the actor that owns what it changes.
pub trait Command: Serialize + Send + Sized + 'static {
    /// It is hashed into what an idempotency key stores, so it never changes.
    const STORED_NAME: &'static str;
    type Reply: Send + 'static;
    type Actor: Actor<Context = actix::Context<Self::Actor>> + Handler<Envelope<Self>>;

    /// The digest of what the caller asked for. A command that also holds what the engine has
    /// added, such as a workspace or a writer, leaves that out: it may differ at a repeat.
    fn asked(&self) -> Option<Result<Hash>> {
        None
    }
}

/// What tells a repeat from another request under the same idempotency key. It covers the names
/// of the fields too, which `digests.rs` pins.
pub(crate) fn digest<C: Command>(command: &C) -> Result<Hash> {
    digest_of::<C>(command)
}

/// The digest of a part of a command.
pub(crate) fn digest_of<C: Command>(part: &impl Serialize) -> Result<Hash> {
    Ok(Hash::of(rmp_serde::to_vec_named(&(C::STORED_NAME, part)).map_err(StoreError::from)?))
}

fn digests<C: Command>(command: &C) -> Result<Digests> {
    let whole = digest(command)?;
    Ok(Digests { asked: command.asked().unwrap_or(Ok(whole))?, whole })
}

/// What travels with a command.
#[derive(Clone)]
pub struct Ticket {
    pub access: Access,
    pub idempotency_key: Option<IdempotencyKey>,
    /// The command's place among the admitted work, held until it is committed or refused.
    pub admission: Arc<dyn Send + Sync>,
}

/// A command in a mailbox.
pub struct Envelope<C> {
    pub(crate) command: C,
    pub(crate) ticket: Ticket,
    pub(crate) span: Span,
}

impl<C> Envelope<C> {
    pub(crate) fn new(command: C, ticket: Ticket) -> Self {
        Self { command, ticket, span: Span::current() }
    }
}

impl<C: Command> actix::Message for Envelope<C> {
    type Result = Result<C::Reply>;
}

/// The way to whichever actor handles `C`, for one that may not know that actor.
pub(crate) type Mailbox<C> = Recipient<Envelope<C>>;

/// A mailbox closes only with its engine.
pub(crate) fn delivered<T>(reply: Result<Result<T>, MailboxError>) -> Result<T> {
    reply.map_err(|_| StoreError::Closed)?
}

/// What is left to do of a command once its actor has seen it.
pub(crate) type Reply<T> = actix::ResponseFuture<Result<T>>;

/// An actor's commands: for each, its stored name, its type, its reply and its handler. What
/// follows a semicolon is its [`Command::asked`].
macro_rules! commands {
    ($actor:ident { $($name:literal: $command:ty => $reply:ty = $handler:expr $(; $asked:expr)?,)* }) => {
        impl actix::Actor for $actor {
            type Context = actix::Context<Self>;
        }
    $(
        #[doc(hidden)]
        impl $crate::Command for $command {
            const STORED_NAME: &'static str = $name;
            type Reply = $reply;
            type Actor = $actor;
            $(
                fn asked(&self) -> Option<$crate::Result<annal_events::Hash>> {
                    Some($asked(self))
                }
            )?
        }

        impl actix::Handler<$crate::command::Envelope<$command>> for $actor {
            type Result = actix::ResponseFuture<$crate::Result<$reply>>;

            fn handle(&mut self, envelope: $crate::command::Envelope<$command>, _: &mut Self::Context) -> Self::Result {
                envelope.open(self.journal.clone(), self, $handler)
            }
        }
    )*};
}
pub(crate) use commands;

impl<C: Command> Envelope<C> {
    pub(crate) fn open<A>(
        self,
        journal: Journal,
        actor: &mut A,
        handler: fn(&mut A, Write, C) -> Reply<C::Reply>,
    ) -> Reply<C::Reply> {
        let Self { command, ticket, span } = self;
        let admission = ticket.admission.clone();
        let handle = || {
            let digest = ticket.idempotency_key.as_ref().map(|_| digests(&command)).transpose()?;
            Ok(handler(actor, Write { journal, ticket, digest }, command))
        };
        let rest: Result<_> = span.in_scope(|| catch_panic(handle));
        let work = async move {
            // Or closing could stop the actors between a commit and its reply.
            let _admission = admission;
            rest?.await
        };
        Box::pin(tracing::Instrument::instrument(work, span))
    }
}

/// What a command comes to. With no events, nothing is logged unless it has an idempotency key.
#[derive(Default)]
pub(crate) struct Decision {
    /// Whose the events are.
    pub partition: Option<String>,
    pub events: Vec<Event>,
    pub outcome: Outcome,
    /// The subjects whose text the request may hold.
    pub about: Vec<EventId>,
}

impl Decision {
    /// The end of a command that has appended its own records.
    pub(crate) fn counted(access: &Access, counts: Vec<u64>, about: Vec<EventId>) -> Self {
        let outcome = Outcome { events: Vec::new(), counts };
        Self {
            partition: access.partition().map(str::to_owned),
            events: Vec::new(),
            outcome,
            about,
        }
    }
}

/// Runs a command's preparation: on the actors' thread if it has few `bytes` to work through,
/// and otherwise where it stalls nobody.
pub(crate) async fn prepare<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes < 16 << 10 { catch_panic(work) } else { blocking(work).await }
}

/// Runs `work` off the actors' thread.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let span = Span::current();
    let work = move || span.in_scope(|| catch_panic(work));
    tokio::task::spawn_blocking(work).await.map_err(|_| StoreError::Closed)?
}

/// One command's access to the store.
#[derive(Clone)]
pub(crate) struct Write {
    pub journal: Journal,
    ticket: Ticket,
    /// The command's, if it has an idempotency key.
    digest: Option<Digests>,
}

impl Write {
    pub(crate) fn access(&self) -> &Access {
        &self.ticket.access
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        self.journal.store()
    }

    pub(crate) fn is_keyed(&self) -> bool {
        self.digest.is_some()
    }

    /// For a further commit that this command leads to.
    pub(crate) fn unkeyed(&self) -> Self {
        Self { digest: None, ..self.clone() }
    }

    /// Sends a command that this one leads to.
    pub(crate) async fn send<C: Command>(&self, to: &Mailbox<C>, command: C) -> Result<C::Reply> {
        let ticket = Ticket { idempotency_key: None, ..self.ticket.clone() };
        delivered(to.send(Envelope::new(command, ticket)).await)
    }

    /// Reads a snapshot off the actors' thread, so that no writer waits for it.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Store, &Views<'_>, &Access) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (store, access) = (self.store().clone(), self.access().clone());
        blocking(move || store.read(|views| query(&store, views, &*access.resolved(views)?))).await
    }

    /// Decides inside the journal's transaction, appends, and makes the reply from the outcome. A
    /// repeated idempotency key skips the decision and replies from the first outcome.
    pub(crate) fn commit<R: Send + 'static>(
        &self,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
        reply: impl Fn(&Views<'_>, &Outcome) -> Result<R> + Send + 'static,
    ) -> Reply<R> {
        self.transact(move |txn, access| decide(txn.views(), access, txn.moment()), reply)
    }

    /// The same, for a decision that appends records of its own.
    pub(crate) fn transact<R: Send + 'static>(
        &self,
        decide: impl Fn(&mut Transaction<'_>, &Access) -> Result<Decision> + Send + 'static,
        reply: impl Fn(&Views<'_>, &Outcome) -> Result<R> + Send + 'static,
    ) -> Reply<R> {
        let (ticket, digest) = (self.ticket.clone(), self.digest);
        let work = move |txn: &mut Transaction<'_>| {
            // Naming the whole of it moves the admission in here too.
            let Ticket { access, idempotency_key, .. } = std::convert::identity(&ticket);
            let keyed = idempotency_key.as_ref().zip(digest);
            let outcome = users::writing(txn, access, |txn, access| {
                if let Some((key, digest)) = keyed
                    && let Some(first) =
                        idempotency::first_outcome(txn.views(), access, key, digest)?
                {
                    return Ok(first);
                }
                let Decision { partition, mut events, outcome, about } = decide(txn, access)?;
                access.check_write(partition.as_deref())?;
                events.extend(keyed.map(|(key, digest)| {
                    idempotency::remember(access, key, digest, outcome.clone(), about)
                }));
                access.append(txn, partition.as_deref(), events).map(|()| outcome)
            })?;
            reply(txn.views(), &outcome)
        };
        // Submitted when first polled, as every reply is, so that no command overtakes an earlier one.
        let journal = self.journal.clone();
        Box::pin(async move { journal.submit(work).await })
    }
}

/// The first of a stored outcome's events or counts.
pub(crate) fn first<T: Copy>(items: &[T]) -> Result<T> {
    Ok(*items
        .first()
        .ok_or_else(|| StoreError::Damaged("a stored outcome is incomplete".into()))?)
}
