//! That nothing is lost, whatever fails.
