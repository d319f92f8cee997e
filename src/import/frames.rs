//! Importing frames, as `context export` prints them.

use std::fmt::Display;
use std::str::FromStr;

use annal_actors::frames::{ImportFrames, ImportedFrame};
use annal_actors::limits::ELEMENT_BYTES;

use super::fields::{Fields, check_user};
use crate::input::{Item, Piece, Shape, Spool, split};
use crate::{Engine, Error, Hash, Import, ImportCounts, Json, Period, Result, Usage};

const SHAPE: Shape = Shape {
    item: "a frame",
    lists: &["frames"],
    limit: ELEMENT_BYTES,
    raw_limit: 8 * ELEMENT_BYTES,
};

/// A typo in one of these would pass a stale frame off as fresh, or file it under the wrong name.
const GUARDED: &[&str] =
    &["node_id", "content_hash", "frame_id", "frame_type", "writer", "created_at"];

fn parsed<T: FromStr<Err: Display>>(fields: &mut Fields, name: &str) -> Result<Option<T>> {
    let wrong = |why| Error::invalid(why).at(format!("`{name}`"));
    fields.text(name)?.map(|text| text.trim().parse().map_err(wrong)).transpose()
}

fn usage(object: Json) -> Result<Usage> {
    let mut fields = Fields::of(&object)?;
    if !fields.has("input_tokens") && !fields.has("output_tokens") {
        return Err(Error::invalid("`input_tokens` or `output_tokens` is required"));
    }
    let mut count = |name| fields.count(name).map(Option::unwrap_or_default);
    Ok(Usage::new(count("input_tokens")?, count("output_tokens")?, count("cached_tokens")?))
}

fn frame(item: &Item) -> Result<ImportedFrame> {
    let fields = Fields::of(&item.json)?;
    check_user(&item.json, None)?;
    from_fields(fields)
}

pub(super) fn from_fields(mut fields: Fields) -> Result<ImportedFrame> {
    let frame = ImportedFrame {
        path: fields.required("path")?,
        content: fields.required("content")?,
        frame_id: fields.text("frame_id")?,
        node_id: parsed(&mut fields, "node_id")?,
        content_hash: parsed(&mut fields, "content_hash")?,
        node_kind: parsed(&mut fields, "node_kind")?,
        frame_type: fields.text("frame_type")?,
        writer: fields.text("writer")?.or(fields.text("agent")?).or(fields.text("agent_id")?),
        provider: fields.text("provider")?,
        model: fields.text("model")?,
        prompt_hash: parsed(&mut fields, "prompt_hash")?,
        usage: fields.raw("usage").map(usage).transpose().map_err(|error| error.at("`usage`"))?,
        input_cut: fields.flag("input_cut")?.unwrap_or(false),
        output_cut: fields.flag("output_cut")?.unwrap_or(false),
        created: fields.period("created_at", "created")?.map(Period::start),
        author: fields.text("author")?,
        retracted: fields.flag("retracted")?.unwrap_or(false),
    };
    fields.ignore_rest(GUARDED)?;
    Ok(frame)
}

/// `are_own` if they are a whole project's, and no teammate's.
pub(crate) async fn frames(
    engine: &Engine,
    request: Import,
    are_own: bool,
) -> Result<ImportCounts> {
    let (site, access) = (engine.site()?, engine.access()?);
    access.check_writer()?;
    let Import { input, allow_secrets, .. } = request;
    let chunk = move |frames, input| ImportFrames {
        site: site.clone(),
        frames,
        allow_secrets,
        input,
        are_own,
    };
    let checker = chunk(Vec::new(), Hash::default());
    let fill = move |store: &annal_events::Store, _: &_| {
        let name = input.name().to_owned();
        let check = |piece: Piece<'_>| {
            let (item, checked): (_, Result<()>) = match piece {
                Piece::Item(item) => {
                    (item, store.read(|views| checker.check(views, &access, &frame(item)?)))
                }
                Piece::Envelope(envelope) => (envelope, check_user(&envelope.json, None)),
            };
            checked.map_err(|error| error.at(item.place(&name)))
        };
        Spool::fill(input, |input, emit| split(input, &SHAPE, emit), check)
    };
    let (mut spool, mut counts) = (engine.cancellable(fill).await?, ImportCounts::default());
    for part in 0.. {
        let frames: Vec<_>;
        (frames, spool) = engine
            .blocking(move |_, _| {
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
