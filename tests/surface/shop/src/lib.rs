/// Refunds an order.
pub fn refund() {}
