//! The targets share their samples and their checks with the property tests, which keeps those compiling.

#[path = "../../tests/it/proofs/feed.rs"]
mod feed;

use std::path::Path;
use std::sync::LazyLock;

pub use feed::{IMPORTERS, Mill, Parser};

/// Puts the parsers' samples in the target's corpus.
pub fn sow(target: &str, parsers: &[Parser]) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    std::fs::create_dir_all(&corpus).unwrap();
    for (choice, parser) in parsers.iter().enumerate() {
        for (number, sample) in parser.samples().iter().enumerate() {
            let input = [&[choice as u8], &sample[..]].concat();
            std::fs::write(corpus.join(format!("{parser:?}-{number}")), input).unwrap();
        }
    }
}

/// The first byte chooses the parser.
pub fn fuzz(parsers: &[Parser], data: &[u8]) {
    static MILL: LazyLock<Mill> = LazyLock::new(Mill::default);
    if let Some((&choice, bytes)) = data.split_first() {
        MILL.feed(parsers[usize::from(choice) % parsers.len()], bytes);
    }
}
