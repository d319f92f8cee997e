//! Who may read what annal exports.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use super::Home;

#[test]
fn only_its_owner_can_read_an_export() {
    let home = Home::new();
    home.write("shop/lib.rs", "fn a() {}");
    home.write("store/config.toml", "");
    home.write("out/older.jsonl", "an earlier export");
    for file in ["store/config.toml", "out/older.jsonl"] {
        set_permissions(home.path(file), Permissions::from_mode(0o644)).unwrap();
    }
    for line in [
        "session append chat --role user Hi",
        "context generate --path lib.rs",
        "session export chat --dir ../out/sessions/chat",
        "context export ../out/frames.jsonl",
        "context export ../out/older.jsonl",
        "export ../out/log.jsonl",
        "backup ../out/backup",
    ] {
        home.json_in("shop", line);
    }
    let mut files = 0;
    for entry in walkdir::WalkDir::new(home.path("out")).min_depth(1).into_iter().flatten() {
        let metadata = entry.metadata().unwrap();
        // A lock is empty.
        if entry.path().extension().is_none_or(|extension| extension != "lock") {
            let private = if metadata.is_dir() { 0o700 } else { 0o600 };
            assert_eq!(metadata.permissions().mode() & 0o777, private, "{entry:?}");
            files += usize::from(metadata.is_file());
        }
    }
    assert_eq!(files, 8);
}
