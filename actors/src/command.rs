//! The way of a write, which every actor shares: from a message to a committed record.

use std::sync::Arc;

use annal_events::event::Outcome;
use annal_events::{Event, EventId, Hash, StoreError, Transaction, Views, catch_panic};
use serde::Serialize;
use tracing::Span;

use crate::{Access, Actors, Result, Services, idempotency};

/// A request that writes, and so goes through the actor that owns what it changes.
pub trait Command: Send + Sized + 'static {
    type Reply: Send + 'static;

    fn send(
        self,
        actors: &Actors,
        ticket: Ticket,
    ) -> impl Future<Output = Result<Self::Reply>> + Send;
}

/// What travels with a command.
#[derive(Clone)]
pub struct Ticket {
    pub access: Access,
    pub idempotency_key: Option<String>,
    /// The command's place among the admitted work, held until it is committed or refused.
    pub admission: Arc<dyn Send + Sync>,
}

impl Ticket {
    /// Ties the idempotency key, if there is one, to the content of the request.
    pub(crate) fn for_request(self, name: &str, request: &impl Serialize) -> Result<Stamped> {
        let digest = match self.idempotency_key {
            Some(_) => {
                Hash::of(rmp_serde::to_vec_named(&(name, request)).map_err(StoreError::from)?)
            }
            None => Hash::default(),
        };
        Ok(Stamped { ticket: self, digest })
    }
}

/// A ticket that is ready to commit.
#[derive(Clone)]
pub(crate) struct Stamped {
    ticket: Ticket,
    digest: Hash,
}

impl Stamped {
    pub(crate) fn access(&self) -> &Access {
        &self.ticket.access
    }

    /// The ticket for a command that this one leads to.
    pub(crate) fn unkeyed(&self) -> Ticket {
        Ticket { idempotency_key: None, ..self.ticket.clone() }
    }

    pub(crate) fn is_keyed(&self) -> bool {
        self.ticket.idempotency_key.is_some()
    }
}

/// A command in a mailbox.
pub(crate) struct Letter<C> {
    pub command: C,
    pub ticket: Ticket,
    pub span: Span,
}

impl<C: Command> actix::Message for Letter<C> {
    type Result = Result<C::Reply>;
}

/// Routes each command to an async method of an actor. The method runs on a clone of the actor,
/// so the mailbox moves on while a commit is awaited, and commands share batches.
macro_rules! commands {
    ($actor:ident at $address:ident { $($command:ty => $method:ident -> $reply:ty,)* }) => {$(
        #[doc(hidden)]
        impl $crate::Command for $command {
            type Reply = $reply;

            async fn send(self, actors: &$crate::Actors, ticket: $crate::Ticket) -> $crate::Result<$reply> {
                let letter = $crate::command::Letter { command: self, ticket, span: tracing::Span::current() };
                actors.$address.send(letter).await.map_err(|_| annal_events::StoreError::Closed)?
            }
        }

        impl actix::Handler<$crate::command::Letter<$command>> for $actor {
            type Result = actix::ResponseFuture<$crate::Result<$reply>>;

            fn handle(&mut self, letter: $crate::command::Letter<$command>, _: &mut Self::Context) -> Self::Result {
                let $crate::command::Letter { command, ticket, span } = letter;
                let actor = self.clone();
                let work = async move {
                    // Or closing could stop the actors between a commit and its reply.
                    let _admission = ticket.admission.clone();
                    let ticket = ticket.for_request(stringify!($method), &command)?;
                    actor.$method(ticket, command).await
                };
                Box::pin(tracing::Instrument::instrument(work, span))
            }
        }
    )*};
}
pub(crate) use commands;

/// What a command comes to. With no events, nothing is logged unless it has an idempotency key.
#[derive(Default)]
pub(crate) struct Decision {
    /// The project that the events belong to.
    pub project: Option<String>,
    pub events: Vec<Event>,
    pub outcome: Outcome,
    /// The subjects whose text the request may hold.
    pub about: Vec<EventId>,
}

impl Decision {
    /// The end of a command that has appended its own records.
    pub(crate) fn counted(access: &Access, counts: Vec<u64>, about: Vec<EventId>) -> Self {
        let outcome = Outcome { events: Vec::new(), counts };
        Self { project: access.project().map(str::to_owned), events: Vec::new(), outcome, about }
    }
}

impl Services {
    /// Runs a command's preparation: on the actors' thread if it has few `bytes` to work through,
    /// and otherwise where it stalls nobody.
    pub(crate) async fn prepare<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if bytes < 16 << 10 {
            return catch_panic(|| work(self));
        }
        let (services, span) = (self.clone(), Span::current());
        let work = move || span.in_scope(|| catch_panic(|| work(&services)));
        tokio::task::spawn_blocking(work).await.map_err(|_| StoreError::Closed)?
    }

    /// Decides inside the journal's transaction, appends, and makes the reply from the outcome. A
    /// repeated idempotency key skips the decision and replies from the first outcome.
    pub(crate) async fn commit<R: Send + 'static>(
        &self,
        stamped: Stamped,
        decide: impl Fn(&mut Transaction<'_>, &Access) -> Result<Decision> + Send + 'static,
        reply: impl Fn(&Views<'_>, &Outcome) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let work = move |txn: &mut Transaction<'_>| {
            // Naming the whole of it moves the admission in here too.
            let Stamped { ticket, digest } = &stamped;
            let access = &ticket.access;
            let key =
                ticket.idempotency_key.as_deref().map(|key| idempotency::hash_key(access, key));
            if let Some(key) = key
                && let Some(outcome) = idempotency::first_outcome(txn.views(), key, *digest)?
            {
                return reply(txn.views(), &outcome);
            }
            let Decision { project, mut events, outcome, about } = decide(txn, access)?;
            access.check_write(project.as_deref())?;
            events
                .extend(key.map(|key| idempotency::remember(key, *digest, outcome.clone(), about)));
            txn.append(access.name(), project.as_deref(), events)?;
            reply(txn.views(), &outcome)
        };
        self.journal.submit(work).await
    }
}

/// The first `N` items of a stored outcome.
pub(crate) fn unpack<T: Copy, const N: usize>(items: &[T]) -> Result<[T; N]> {
    let short = || StoreError::Damaged("a stored outcome is incomplete".into()).into();
    items.first_chunk().copied().ok_or_else(short)
}
