//! Finding code, and serving it in contexts.

mod excerpts;
mod search;
mod sessions;

use annal::{BuildContext, Context, Engine, ItemKind, SearchCode};

const BILLING: &str = "use crate::ledger;

pub struct Billing;

impl Billing {
    /// Gives money back.
    pub fn refund(&self, cents: u64) {
        ledger::post_reversal(cents);
    }
}
";

const FILES: &[(&str, &str)] = &[
    ("src/billing.rs", BILLING),
    ("src/mail.rs", "pub fn send() {\n    connect(\"postfix\");\n}\n"),
    ("tests/billing.rs", "fn refunds() {\n    Billing.refund(1);\n}\n"),
];

fn asking(query: &str) -> BuildContext {
    BuildContext::default().query(query)
}

/// Each excerpt's path and lines.
fn excerpts(context: &Context) -> Vec<(&str, [u64; 2])> {
    let items = context.included.iter().filter(|item| item.kind == ItemKind::Excerpt);
    items.map(|item| (item.path.as_deref().unwrap(), item.lines.unwrap())).collect()
}

async fn found(engine: &Engine, request: SearchCode) -> Vec<String> {
    engine.search_code(request).await.unwrap().results.into_iter().map(|it| it.path).collect()
}
