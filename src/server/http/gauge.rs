//! An amount in use, which can be waited on.

use tokio::sync::watch;

#[derive(Default)]
pub struct Gauge(watch::Sender<usize>);

/// A part of a gauge's amount, until it is dropped.
pub struct Charge {
    gauge: watch::Sender<usize>,
    amount: usize,
}

impl Gauge {
    pub fn get(&self) -> usize {
        *self.0.borrow()
    }

    pub fn charge(&self, amount: usize) -> Charge {
        // Nobody waits for it to rise.
        self.0.send_if_modified(|total| {
            *total += amount;
            false
        });
        Charge { gauge: self.0.clone(), amount }
    }

    pub async fn wait_for(&self, is_low_enough: impl Fn(usize) -> bool) {
        let _ = self.0.subscribe().wait_for(|total| is_low_enough(*total)).await;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.gauge.send_modify(|total| *total -= self.amount);
    }
}
