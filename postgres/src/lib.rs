//! The log of annal on PostgreSQL.
