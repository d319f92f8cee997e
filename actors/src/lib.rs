//! The actors of annal.
