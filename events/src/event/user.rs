use crate::EventId;

stored! {
    /// The id that a caller chose for an end user. Its record is in that user's partition.
    pub struct UserName {
        pub id: String = "id",
    }

    /// How far the erasure of a user, or of a project, has come. Whose it is follows from its record.
    #[derive(Copy)]
    pub struct OwnerErasure {
        pub stage: Stage = "stage",
    }

    #[derive(Copy)]
    pub enum Stage {
        Started = "started",
        /// The owner's records up to this position have lost their payloads.
        Through(u64) = "through",
        Complete = "complete",
    }

    /// The sessions whose latest receipts in this record's partition are erased.
    pub struct DroppedWindows {
        pub sessions: Vec<EventId> = "sessions",
    }
}
