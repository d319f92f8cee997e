//! The store as a whole: its past, its copies, and purging it.
