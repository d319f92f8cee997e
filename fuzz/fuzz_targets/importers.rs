#![no_main]

use annal_fuzz::{IMPORTERS, fuzz, sow};

libfuzzer_sys::fuzz_target!(init: sow("importers", &IMPORTERS), |data: &[u8]| fuzz(&IMPORTERS, data));
