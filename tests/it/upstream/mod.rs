//! Replicas of a log on PostgreSQL. Each test starts its own servers, from the programs in the
//! folder that `ANNAL_TEST_POSTGRES` names. `.ci/postgres` runs them.
#![cfg(all(unix, feature = "postgres"))]

mod cli;
mod cluster;
mod erasure;
mod failover;
mod faults;
mod libpq;
mod node;
mod proxy;
mod queue;
mod reads;
mod security;

use std::ops::Deref;

use annal::{Engine, ListElements, MinPosition, Options, Upstream};
use tempfile::TempDir;

use crate::fixture::{Words, listed};

/// An engine on a store of its own.
struct Replica {
    engine: Engine,
    dir: TempDir,
}

impl Deref for Replica {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Replica {
    async fn of(url: &str) -> Self {
        Self::with(url, Options::default().tokenizer(Words)).await
    }

    async fn with(url: &str, options: Options) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), url, options).await
    }

    async fn in_folder(dir: TempDir, url: &str, options: Options) -> Self {
        let options = options.upstream(Upstream::new(url).unwrap());
        Self { engine: Engine::open_with(&dir, options).await.unwrap(), dir }
    }

    async fn offline(self) -> TempDir {
        self.engine.close().await;
        self.dir
    }

    /// Its memories' ids once it has caught up, oldest first.
    async fn newest(&self) -> Vec<String> {
        self.catch_up(MinPosition::Newest).await.unwrap();
        listed(self, ListElements::default()).await.into_iter().rev().collect()
    }
}
