use crate::operations::Reach::Workspace;
use crate::operations::{Nothing, table};

table! {
    "frames" {
        get_tree_status, "GET /v1/workspace", "Get what has changed, and how much has fresh frames"
            .reach(Workspace)
            => |call, Nothing {}| call.tree_status().await;
        scan, "POST /v1/scans", "Record the workspace's files as a tree of hashes" .reach(Workspace)
            => |call, Nothing {}| call.scan().await;
        list_frames, "GET /v1/frames", "List frames, by path" .reach(Workspace)
            => |call, filter| call.list_frames(filter).await;
        put_frame, "POST /v1/frames", "Store a note on a file or a folder"
            .reach(Workspace).requires("content")
            => |call, note| call.put_frame(note).await;
        get_frames, "GET /v1/frames/history", "Get the frames of a file or a folder" .reach(Workspace)
            => |call, request| call.get_frames(request).await;
        diff_frames, "GET /v1/frames/diff", "Compare two frames: by default the newest two"
            .reach(Workspace)
            => |call, request| call.diff_frames(request).await;
        generate_frames, "POST /v1/frames/generate", "Generate the frames that a file or a folder lacks"
            .reach(Workspace)
            => |call, request| call.generate_frames(request).await;
        import_frames, "POST /v1/imports/frames", "Import frames from JSON Lines"
            .reach(Workspace).takes_file()
            => |call, options| call.import_frames(call.import(options)).await;
    }
}
