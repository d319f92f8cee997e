//! Service files, whose sections each name a set of parameters.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Environment;
use super::parameters::{Values, is_known};

/// libpq's is chosen when it is built. This is Debian's.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// A service's values from the user's file, or else from the system's, and which file that was.
pub(super) fn find(service: &str, environment: &Environment) -> Result<(Values, PathBuf), String> {
    let named = environment.variable("PGSERVICEFILE").map(PathBuf::from);
    let folder = environment.variable("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.as_ref());
    let own = named.clone().or_else(|| environment.service_file());
    for file in own.into_iter().chain([Path::new(folder).join("pg_service.conf")]) {
        let bytes = match std::fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound && named.as_ref() != Some(&file) => {
                continue;
            }
            read => read.map_err(|error| format!("cannot read {}: {error}", file.display()))?,
        };
        let values = section(&bytes, service).map_err(|line| {
            format!(
                "line {line} of {} is not PARAMETER=VALUE, or not for a service",
                file.display()
            )
        })?;
        if let Some(values) = values {
            return Ok((values, file));
        }
    }
    Err(format!(
        "there is no service {service}; define it in ~/.pg_service.conf, or set PGSERVICEFILE"
    ))
}

/// The first value of each name. An error is the number of a line, which may hold a password.
fn section(file: &[u8], service: &str) -> Result<Option<Values>, usize> {
    let heading = format!("[{service}]");
    let mut lines = (1_usize..).zip(file.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii));
    if !lines.any(|(_, line)| line.starts_with(heading.as_bytes())) {
        return Ok(None);
    }
    let mut values = Values::new();
    for (number, line) in lines.take_while(|(_, line)| !line.starts_with(b"[")) {
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let at = line.iter().position(|&byte| byte == b'=').ok_or(number)?;
        let name = str::from_utf8(&line[..at]).ok();
        let name = name.filter(|name| is_known(name) && *name != "service").ok_or(number)?;
        values.entry(name.into()).or_insert_with(|| line[at + 1..].into());
    }
    Ok(Some(values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_section_is_read_and_its_first_values_win() {
        let file =
            b"[ab]\nnonsense\n[a]\r\n # note\n\n port=1 \nport=2\npassword=x=#\n[b]\nuser =u";
        let values = [("port".into(), b"1".into()), ("password".into(), b"x=#".into())];
        assert_eq!(section(file, "a"), Ok(Some(values.into())));
        assert_eq!(section(file, "c"), Ok(None));
        assert_eq!((section(file, "ab"), section(file, "b")), (Err(2), Err(10)));
    }
}
