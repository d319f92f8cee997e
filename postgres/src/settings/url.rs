//! Reading an upstream's URL. No message quotes a part of it that could be a password.

use percent_encoding::percent_decode_str;

use super::parameters::{Values, is_known};

fn decode(text: &str) -> Vec<u8> {
    percent_decode_str(text).collect()
}

/// A parameter after the `?` wins over the same one before it.
pub(super) fn parse(url: &str) -> Result<Values, String> {
    let url = url.trim();
    let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
    let rest = rest.ok_or("it does not start with postgres://")?;
    let (credentials, rest) = rest.split_once('@').unwrap_or(("", rest));
    // Or a part of the password would pass for a host, and be shown as one.
    if rest.contains('@') || credentials.contains(['/', '?']) {
        return Err("write @, / and ? in a name or a password as %40, %2F and %3F".into());
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) =
        servers.split(',').map(host_and_port).collect::<Result<_, _>>()?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    let given = parts.into_iter().filter(|(_, text)| !text.is_empty());
    let mut values: Values = given.map(|(name, text)| (name.into(), decode(text))).collect();
    values.extend(parameters(query)?);
    Ok(values)
}

fn host_and_port(server: &str) -> Result<(&str, &str), &'static str> {
    let Some(rest) = server.strip_prefix('[') else {
        return Ok(server.split_once(':').unwrap_or((server, "")));
    };
    let parts = rest.split_once("]:").or_else(|| Some((rest.strip_suffix(']')?, "")));
    parts.ok_or("write an IPv6 host as [ADDRESS] or [ADDRESS]:PORT")
}

fn parameters(query: &str) -> Result<Values, String> {
    let (mut values, mut requires_tls) = (Values::new(), false);
    // What follows a password may be the rest of it.
    let mut may_quote = true;
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or("a parameter has no =")?;
        let (name, value) = (percent_decode_str(name).decode_utf8_lossy(), decode(value));
        let name = match (&*name, value.as_slice()) {
            ("ssl", b"true") | ("requiressl", b"1") => {
                requires_tls = true;
                continue;
            }
            ("requiressl", b"0") => continue,
            // The driver's name for it.
            ("keepalives_retries", _) => "keepalives_count",
            (name, _) if name == "log" || is_known(name) => name,
            (name, _) if may_quote => return Err(format!("there is no parameter {name}")),
            _ => return Err("a parameter is unknown; write & in a password as %26".into()),
        };
        may_quote &= !name.contains("password") && !name.contains("secret");
        let is_repeated = values.insert(name.into(), value).is_some();
        if is_repeated && ["log", "sslmode", "sslrootcert"].contains(&name) {
            return Err(format!("{name} is given twice"));
        }
    }
    let is_optional = |mode: &Vec<u8>| matches!(&mode[..], b"disable" | b"allow" | b"prefer");
    if requires_tls && values.get("sslmode").is_none_or(is_optional) {
        values.insert("sslmode".into(), b"require".into());
    }
    Ok(values)
}
