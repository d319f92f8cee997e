//! Frames, which a model knows as notes on files.

use annal::{ErrorCode, GetFrames, ListFrames, PutFrame, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shape;
use crate::server::mcp::paging::Reply;
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Tries a write again after a scan if its path is not in the tree, as a model cannot run one.
pub async fn scanned<T, F>(cx: &ToolContext, write: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    match write().await {
        Err(error) if error.code() == ErrorCode::PathNotInTree => {}
        outcome => return outcome,
    }
    cx.engine.scan().await?;
    write().await
}

/// Read the notes on a file or folder, newest first, then its outline. A note's state is stale if the file has
/// changed since it was written.
#[derive(Deserialize, JsonSchema)]
pub struct Read {
    /// Relative to the workspace's root
    path: String,
    /// Default: 10
    limit: Option<usize>,
}

impl Call for Read {
    const NAME: &str = "read_notes";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let range = cx.range(self.limit.unwrap_or(10))?;
        let request = GetFrames::new(self.path.as_str()).max_frames(usize::MAX);
        let found = match cx.engine.get_frames(request).await {
            Err(error) if error.code() == ErrorCode::PathNotInTree => {
                // A listing refuses only a path that is outside the workspace.
                cx.engine.list_frames(ListFrames::default().under(&self.path).limit(0)).await?;
                return Reply::of(json!({"in_tree": false, "notes": [], "total": 0}));
            }
            found => found?,
        };
        let (outlines, mut frames): (Vec<_>, Vec<_>) = found
            .frames
            .into_iter()
            .partition(|frame| frame.provider.as_deref() == Some("outline"));
        frames.extend(outlines.into_iter().min_by_key(|outline| outline.state));
        let notes = shape::each(range.of(&frames), |frame| {
            let names = "frame_id content state head writer author created_at renamed_from";
            Ok(shape::filled(shape::only(frame, names)?))
        })?;
        let page = Reply::of(json!({"path": found.path, "notes": notes, "total": frames.len()}))?;
        Ok(page.followed_by(range.next(frames.len())))
    }
}

/// Write a note on a file or folder as it is now: its purpose, invariants or traps. Contexts serve
/// only your newest note on a path, so make it complete.
#[derive(Deserialize, JsonSchema)]
pub struct Write {
    /// Relative to the workspace's root
    path: String,
    content: String,
}

impl Call for Write {
    const NAME: &str = "write_note";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let request = PutFrame::new(self.path.as_str(), self.content);
        let frame = scanned(&cx, || cx.engine.put_frame(request.clone())).await?;
        Reply::of(shape::only(&frame, "frame_id path state writer")?)
    }
}

/// Confirm that a stale note is still true, or retract one that is wrong.
#[derive(Deserialize, JsonSchema)]
pub struct Review {
    frame_id: String,
    still_true: bool,
}

impl Call for Review {
    const NAME: &str = "review_note";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(match self.still_true {
            true => {
                shape::only(&cx.engine.confirm_frame(&self.frame_id).await?, "frame_id path state")?
            }
            false => {
                let retracted = cx.engine.retract_frame(&self.frame_id).await?;
                json!({"frame_id": retracted.frame_id, "path": retracted.path, "state": "retracted"})
            }
        })
    }
}
