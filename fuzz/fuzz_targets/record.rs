#![no_main]

use annal_fuzz::{Parser, fuzz, sow};

libfuzzer_sys::fuzz_target!(init: sow("record", &[Parser::Record]), |data: &[u8]| fuzz(&[Parser::Record], data));
