//! Importing frames, as `context export` prints them.

use annal_actors::frames::{ImportFrames, ImportedFrame, Site};
use annal_actors::limits::ELEMENT_BYTES;

use super::fields::Fields;
use crate::input::{Item, Piece, Shape, Spool, split};
use crate::{Engine, Error, Hash, Import, ImportCounts, Period, Result};

const SHAPE: Shape = Shape {
    item: "a frame",
    lists: &["frames"],
    limit: ELEMENT_BYTES,
    raw_limit: 8 * ELEMENT_BYTES,
};

fn frame(item: &Item) -> Result<ImportedFrame> {
    let invalid = |error: annal_events::JsonError| {
        Error::invalid(error.to_string().split(" at line ").next().unwrap_or_default())
    };
    let mut frame: ImportedFrame = item.json.decode().map_err(invalid)?;
    frame.created = Fields::of(&item.json)?.period("created_at", "created")?.map(Period::start);
    Ok(frame)
}

pub(crate) async fn frames(engine: &Engine, site: Site, request: Import) -> Result<ImportCounts> {
    let access = engine.access()?;
    access.check_writer()?;
    let Import { input, allow_secrets } = request;
    let chunk =
        move |frames, input| ImportFrames { site: site.clone(), frames, allow_secrets, input };
    let checker = chunk(Vec::new(), Hash::default());
    let fill = move |services: &annal_actors::Services| {
        let check = |piece: Piece<'_>| match piece {
            Piece::Item(item) => {
                services.journal.store().read(|views| checker.check(views, &access, &frame(item)?))
            }
            Piece::Envelope(_) => Ok(()),
        };
        Spool::fill(input, |input, emit| split(input, &SHAPE, emit), check)
    };
    let (mut spool, mut counts) = (engine.blocking(fill).await?, ImportCounts::default());
    for part in 0.. {
        let frames: Vec<_>;
        (frames, spool) = engine
            .blocking(move |_| {
                Ok((spool.next_chunk()?.iter().map(frame).collect::<Result<_>>()?, spool))
            })
            .await?;
        if frames.is_empty() {
            break;
        }
        counts += engine.for_part(part).write(chunk(frames, spool.hash)).await?;
    }
    Ok(counts)
}
