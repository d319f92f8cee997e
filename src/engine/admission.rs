//! Backpressure. A mailbox's capacity bounds little, so work is admitted here, by count and bytes.

use std::io;
use std::sync::Arc;

use annal_events::StoreError;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_BYTES: u32 = 64 << 20;

pub(super) struct Admission {
    max_writes: u32,
    writes: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

impl Admission {
    pub(super) fn new(max_writes: u32) -> Self {
        let semaphore = |permits| Arc::new(Semaphore::new(permits as usize));
        Self { max_writes, writes: semaphore(max_writes), bytes: semaphore(MAX_BYTES) }
    }

    /// Waits for room, first come first served. A request over the whole allowance runs alone.
    pub(super) async fn admit(
        &self,
        bytes: usize,
    ) -> Result<[OwnedSemaphorePermit; 2], StoreError> {
        let bytes = bytes.min(MAX_BYTES as usize) as u32;
        let write = self.writes.clone().acquire_owned().await.map_err(|_| StoreError::Closed)?;
        let bytes =
            self.bytes.clone().acquire_many_owned(bytes).await.map_err(|_| StoreError::Closed)?;
        Ok([write, bytes])
    }

    pub(super) fn in_flight(&self) -> u64 {
        u64::from(self.max_writes) - self.writes.available_permits() as u64
    }

    /// Waits for all that came before, and admits nothing after.
    pub(super) async fn drain(&self) {
        let _all = self.writes.acquire_many(self.max_writes).await;
        self.writes.close();
    }
}

/// Roughly how much memory a request holds.
pub(super) fn weigh(request: &impl Serialize) -> usize {
    struct ByteCounter(usize);

    impl io::Write for ByteCounter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = ByteCounter(0);
    // A request that cannot be encoded is refused by its actor, whatever it weighs.
    let _ = rmp_serde::encode::write(&mut counter, request);
    counter.0
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    fn waits(admission: &Admission, bytes: usize) -> bool {
        pin!(admission.admit(bytes)).poll(&mut Context::from_waker(Waker::noop())).is_pending()
    }

    #[tokio::test]
    async fn work_waits_at_either_bound_until_earlier_work_is_done() {
        let admission = Admission::new(2);
        let large = admission.admit(60 << 20).await.unwrap();
        assert!(waits(&admission, 5 << 20));
        let small = admission.admit(1).await.unwrap();
        assert!(waits(&admission, 1));
        drop((large, small));
        assert!(!waits(&admission, usize::MAX));
    }
}
