//! Importing a transcript into a session.

use annal_actors::limits::ENTRY_BYTES;
use annal_actors::session::check_message;

use crate::input::{Piece, Shape, Spool, split};
use crate::{AppendEntries, Engine, Error, Input, Result, Session};

const SHAPE: Shape = Shape {
    item: "a message",
    lists: &["messages"],
    limit: ENTRY_BYTES,
    raw_limit: 2 * ENTRY_BYTES,
};

pub(crate) async fn transcript(engine: &Engine, id: &str, input: Input) -> Result<Session> {
    engine.access()?.check_writer()?;
    let check = |piece: Piece<'_>| match piece {
        Piece::Item(item) => check_message(&item.json).map(drop),
        Piece::Envelope(_) => Ok(()),
    };
    let mut spool = engine
        .blocking(move |_| Spool::fill(input, |input, emit| split(input, &SHAPE, emit), check))
        .await?;
    let mut session = None;
    for part in 0.. {
        let chunk;
        (chunk, spool) = engine.blocking(move |_| Ok((spool.next_chunk()?, spool))).await?;
        if chunk.is_empty() {
            break;
        }
        let mut entries =
            AppendEntries::new(id).messages(chunk.into_iter().map(|item| item.json).collect());
        entries.part_of = Some((spool.hash, part));
        session = Some(engine.for_part(part).write(entries).await?);
    }
    session.ok_or_else(|| Error::invalid(format!("{} holds no messages", spool.name)))
}
