//! One connection, and a log's operations on it.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use annal_events::upstream::{Batch, Session, StoredRecord, UpstreamHead};
use annal_events::{EventId, FORMAT_VERSION, Hash, Result, StoreError};
use tokio::sync::Notify;
use tokio_postgres::{AsyncMessage, Client, Error, Row};

use crate::Postgres;
use crate::connect::{self, Started};
use crate::settings::Server;
use crate::socket::Address;
use crate::sql::{self, BEGIN, CREATE, ERASE, Statements};
use crate::wire::{Failure, Wire};

pub(crate) struct Connection {
    client: Client,
    statements: Statements,
    wire: Wire,
    patience: Duration,
    log: String,
    /// The log's own, so that no node wakes for another log's writes.
    channel: String,
    sender: String,
    notified: Arc<Notify>,
    is_listening: bool,
}

/// A record's header is part 0, and the payload of its event `i` is part `i + 1`.
fn part(id: EventId) -> i32 {
    id.index() as i32 + 1
}

impl Connection {
    pub(crate) fn open(
        postgres: &Postgres,
        server: &Server,
        address: &Address,
        wire: Wire,
    ) -> Result<Self> {
        let (settings, sender) = (&postgres.settings, &postgres.sender);
        let (log, notified) = (&settings.binding.log, Arc::new(Notify::new()));
        let Started { client, mut connection, withheld } =
            wire.run(settings.patience, connect::start(settings, server, address))?;
        let statements = wire.run(settings.patience, async {
            let (notified, own) = (notified.clone(), sender.clone());
            tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
                    if matches!(message, AsyncMessage::Notification(it) if it.payload() != own) {
                        notified.notify_one();
                    }
                }
                // Whoever waits finds the connection closed when it next asks.
                notified.notify_one();
            });
            sql::configure(&client, withheld).await?;
            Ok::<_, Failure>(Statements::prepare(&client).await?)
        })?;
        Ok(Self {
            client,
            statements,
            wire,
            patience: settings.patience,
            log: log.clone(),
            channel: format!("annal_{:.32}", Hash::of(log).to_string()),
            sender: sender.clone(),
            notified,
            is_listening: false,
        })
    }

    fn read_tip(&self, row: &Row) -> Result<UpstreamHead> {
        let failed = |error: Error| self.wire.explain(error);
        let format: i16 = row.try_get(0).map_err(failed)?;
        if format > FORMAT_VERSION.into() {
            return Err(StoreError::Newer(format!("the upstream's log has format {format}")));
        }
        let bad = || self.wire.unavailable("the log's head row is malformed");
        let hash = |column| {
            let bytes: &[u8] = row.try_get(column).map_err(failed)?;
            <[u8; 32]>::try_from(bytes).map(Hash::from).map_err(|_| bad())
        };
        Ok(UpstreamHead {
            store_id: hash(1)?,
            position: row.try_get::<_, i64>(2).map_err(failed)?.try_into().map_err(|_| bad())?,
            hash: hash(3)?,
            now: row.try_get::<_, SystemTime>(4).map_err(failed)?.try_into().map_err(|_| bad())?,
        })
    }

    async fn insert(&self, records: &[StoredRecord]) -> Result<(), Error> {
        let Some(last) = records.last() else { return Ok(()) };
        let (mut positions, mut parts, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        for StoredRecord { position, header, payloads } in records {
            let payloads = payloads.iter().map(|(id, payload)| (part(*id), payload));
            for (part, row) in [(0, header)].into_iter().chain(payloads) {
                positions.push(*position as i64);
                parts.push(part);
                bytes.push(row.as_slice());
            }
        }
        let (head, hash) = (last.position as i64, last.hash());
        let (append, hash) = (&self.statements.append, hash.as_bytes().as_slice());
        self.client.execute(append, &[&self.log, &positions, &parts, &bytes, &head, &hash]).await?;
        Ok(())
    }

    async fn write(&self, batch: &Batch) -> Result<(), Error> {
        self.insert(&batch.records).await?;
        if !batch.erased.is_empty() {
            let rows = batch.erased.iter().map(|&id| (id.position() as i64, part(id)));
            let (positions, parts): (Vec<_>, Vec<_>) = rows.unzip();
            self.client.execute(ERASE, &[&self.log, &positions, &parts]).await?;
        }
        Ok(())
    }

    /// A commit waits for the disk and the standbys, and is given a second more for each megabyte.
    fn patience_for(&self, batch: &Batch) -> Duration {
        let bytes: usize = batch.records.iter().map(StoredRecord::size).sum();
        self.patience * 2 + Duration::from_micros(bytes as u64 + 100 * batch.erased.len() as u64)
    }
}

impl Session for Connection {
    fn create(&mut self, store_id: Hash) -> Result<()> {
        let (format, id) = (i16::from(FORMAT_VERSION), store_id.as_bytes().as_slice());
        let create = async {
            // It waits, without the usual limit, for a node that is doing the same.
            self.client.batch_execute(&format!("{BEGIN}; SET LOCAL lock_timeout = 0")).await?;
            self.client.execute(CREATE, &[&self.log, &format, &id]).await?;
            self.client.batch_execute("COMMIT").await
        };
        self.wire.run(self.patience * 2, create)
    }

    fn upstream_head(&mut self) -> Result<Option<UpstreamHead>> {
        let query =
            async { self.client.query_opt(&self.statements.upstream_head, &[&self.log]).await };
        self.wire.run(self.patience, query)?.map(|row| self.read_tip(&row)).transpose()
    }

    fn page(&mut self, after: u64, limit: usize) -> Result<Vec<StoredRecord>> {
        let (after, last) = (after as i64, after as i64 + limit as i64);
        let query = async {
            let mut records: Vec<StoredRecord> = Vec::new();
            for row in self.client.query(&self.statements.page, &[&self.log, &after, &last]).await?
            {
                let position = row.try_get::<_, i64>(0)? as u64;
                let (part, bytes): (i32, _) = (row.try_get(1)?, row.try_get(2)?);
                match records.last_mut().filter(|record| record.position == position) {
                    Some(record) => {
                        let index = (part as u16).wrapping_sub(1).into();
                        record.payloads.push((EventId::new(position, index), bytes));
                    }
                    None => {
                        records.push(StoredRecord {
                            position,
                            header: bytes,
                            payloads: Vec::new(),
                        });
                    }
                }
            }
            Ok::<_, Error>(records)
        };
        self.wire.run(self.patience * 5, query)
    }

    fn lock(&mut self) -> Result<Option<UpstreamHead>> {
        let locked = self.wire.run(self.patience, async {
            tokio::try_join!(
                biased;
                self.client.batch_execute(BEGIN),
                async { self.client.query_opt(&self.statements.lock, &[&self.log]).await },
            )
        });
        if matches!(locked, Err(StoreError::Locked)) {
            self.unlock()?;
        }
        locked?.1.map(|row| self.read_tip(&row)).transpose()
    }

    fn append(&mut self, batch: &Batch) -> Result<()> {
        self.wire.run(self.patience_for(batch), self.write(batch))
    }

    fn commit(&mut self, batch: &Batch) -> Result<()> {
        // The requests below are sent together and in order, so each has to be a single one.
        let rest = match batch.erased.is_empty() {
            true => batch.records.as_slice(),
            false => self.append(batch).map(|()| &[])?,
        };
        let commit = async {
            // A transaction that notifies holds a lock on the whole server while it commits, which
            // would put all logs in one queue. So the hint follows on its own.
            let (inserted, committed, _) = tokio::join!(
                biased;
                self.insert(rest),
                self.client.batch_execute("COMMIT"),
                async { self.client.execute(&self.statements.notify, &[&self.channel, &self.sender]).await },
            );
            inserted.and(committed)
        };
        self.wire.run(self.patience_for(batch), commit)
    }

    fn unlock(&mut self) -> Result<()> {
        self.wire.run(self.patience, self.client.batch_execute("ROLLBACK"))
    }

    fn wait(&mut self, patience: Duration) -> Result<()> {
        // What was committed before now has sent its notification to nobody.
        if !std::mem::replace(&mut self.is_listening, true) {
            let listen = format!("LISTEN {}", self.channel);
            return self.wire.run(self.patience, self.client.batch_execute(&listen));
        }
        self.wire.run(patience * 2, async {
            let _ = tokio::time::timeout(patience, self.notified.notified()).await;
            Ok::<_, Error>(())
        })
    }
}
