use crate::EventId;

words! {
    /// How a link came to be.
    #[non_exhaustive]
    pub enum LinkOrigin as "origin" {
        /// An element states it as part of itself.
        Declared = "declared" as 0,
        /// A caller linked two elements.
        Explicit = "explicit" as 1,
        /// It was inferred from a mention, and then applied.
        Inferred = "inferred" as 2,
    }
}

stored! {
    /// The subjects that a link joins. Its project is its record's.
    pub struct LinkEnds {
        pub from: EventId = "from",
        pub to: EventId = "to",
    }

    pub struct LinkBody {
        pub link_type: String = "type",
        pub strength: f64 = "strength",
        pub origin: LinkOrigin = "origin",
    }

    pub struct LinkType {
        pub link_type: String = "type",
    }
}
