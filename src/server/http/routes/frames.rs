//! The workspace's tree, and frames on it.

use super::Nothing;
use crate::server::http::operation::{Operation, Reach, operation};

pub fn operations() -> Vec<Operation> {
    let operations = [
        operation(
            "GET /v1/workspace",
            "get_tree_status",
            "Get what has changed, and how much has fresh frames",
            async |call, Nothing {}| call.tree_status().await,
        ),
        operation(
            "POST /v1/scans",
            "scan",
            "Record the workspace's files as a tree of hashes",
            async |call, Nothing {}| call.scan().await,
        ),
        operation("GET /v1/frames", "list_frames", "List frames, by path", async |call, filter| {
            call.list_frames(filter).await
        }),
        operation(
            "POST /v1/frames",
            "put_frame",
            "Store a note on a file or a folder",
            async |call, note| call.put_frame(note).await,
        )
        .requires(&["content"]),
        operation(
            "GET /v1/frames/history",
            "get_frames",
            "Get the frames of a file or a folder",
            async |call, request| call.get_frames(request).await,
        ),
        operation(
            "GET /v1/frames/diff",
            "diff_frames",
            "Compare two frames: by default the newest two",
            async |call, request| call.diff_frames(request).await,
        ),
        operation(
            "POST /v1/frames/generate",
            "generate_frames",
            "Generate the frames that a file or a folder lacks",
            async |call, request| call.generate_frames(request).await,
        ),
        operation(
            "POST /v1/imports/frames",
            "import_frames",
            "Import frames from JSON Lines",
            async |call, options| call.import_frames(call.import(options)).await,
        )
        .takes_file(),
    ];
    operations.map(|operation| operation.reach(Reach::Workspace)).into()
}
