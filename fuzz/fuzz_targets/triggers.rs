#![no_main]

use annal_fuzz::{Parser, fuzz, sow};

libfuzzer_sys::fuzz_target!(init: sow("triggers", &[Parser::Trigger]), |data: &[u8]| fuzz(&[Parser::Trigger], data));
