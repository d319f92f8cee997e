//! Where a password comes from. A file has lines of `HOST:PORT:DATABASE:USER:PASSWORD`.

use std::path::{Path, PathBuf};

use super::Server;

/// The folders that builds of libpq have their socket in, which a file knows as `localhost`.
const USUAL_SOCKETS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

pub(crate) enum Password {
    Given(Vec<u8>),
    /// It is read for each connection, so a password can change under a running node.
    InFile(PathBuf),
    None,
}

impl Password {
    /// An error says why there is none, for when a server asks for one.
    pub(crate) fn find(
        &self,
        server: &Server,
        database: &str,
        user: &str,
    ) -> Result<Vec<u8>, String> {
        let file = match self {
            Self::Given(password) => return Ok(password.clone()),
            Self::InFile(file) if file.exists() => file,
            _ => return Err("give one in the URL, in PGPASSWORD or in ~/.pgpass".into()),
        };
        let (lines, port) = (read(file)?, server.port.to_string());
        let alias = if USUAL_SOCKETS.contains(&&*server.host) { "localhost" } else { &server.host };
        let found = lines.split(|&byte| byte == b'\n').find_map(|line| {
            let on = |host| password_on(line, [host, &port, database, user]);
            on(&server.host).or_else(|| on(alias))
        });
        found.filter(|password| !password.is_empty()).ok_or_else(|| {
            format!("add a line for {}:{port}:{database}:{user} to {}", server.host, file.display())
        })
    }
}

fn read(file: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot read {}: {error}", file.display());
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(format!("{} is not a plain file", file.display()));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        return Err(format!(
            "{} is not used while others have access; chmod 600 it",
            file.display()
        ));
    }
    std::fs::read(file).map_err(unreadable)
}

fn password_on(line: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
    if rest.starts_with(b"#") {
        return None;
    }
    for wanted in wanted {
        match rest.strip_prefix(b"*:") {
            Some(after) => rest = after,
            None if take_field(&mut rest) == wanted.as_bytes() => {}
            None => return None,
        }
    }
    Some(take_field(&mut rest))
}

/// Takes up to a colon that no backslash escapes.
fn take_field(rest: &mut &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b':' => break,
            b'\\' => field.push(*rest.split_off_first().unwrap_or(&byte)),
            _ => field.push(byte),
        }
    }
    field
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_matches_by_whole_fields_with_wildcards_and_escapes() {
        for (line, password) in [
            (r"\:\:1:5432:shop:me:a\:b\\c:rest", Some(r"a:b\c")),
            ("*:*:*:*:any \r", Some("any ")),
            (r"*:*:\*:*:star", None),
            ("*:543:*:*:short", None),
            ("*:*:*:you:other", None),
            ("#*:*:*:*:note", None),
        ] {
            let found = password_on(line.as_bytes(), ["::1", "5432", "shop", "me"]);
            assert_eq!(found.as_deref(), password.map(str::as_bytes), "{line}");
        }
    }
}
