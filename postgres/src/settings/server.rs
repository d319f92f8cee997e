//! The servers that the lists in `host`, `hostaddr` and `port` name.

use std::net::IpAddr;

use super::Parameters;

pub(crate) struct Server {
    /// A name, an address, or the folder of a Unix socket.
    pub host: String,
    /// Where to connect, in the place of looking the host up.
    pub address: Option<IpAddr>,
    pub port: u16,
    /// Its host and port.
    pub name: String,
}

impl Server {
    /// There is at least one. There is no default host, since each build of libpq has its own.
    pub(super) fn all(parameters: &Parameters) -> Result<Vec<Self>, String> {
        let hosts = parameters.list("host");
        let count = if hosts.is_empty() { parameters.list("hostaddr").len() } else { hosts.len() };
        let item = |name: &str, index: usize| match parameters.list(name)[..] {
            [] => Ok(""),
            [one] => Ok(one),
            ref each if each.len() == count => Ok(each[index]),
            _ => Err(parameters.refusal(name, "needs one value, or one for each host")),
        };
        let server = |index| {
            let address = match item("hostaddr", index)? {
                "" => None,
                text => Some(
                    text.parse().map_err(|_| parameters.refusal("hostaddr", "is no address"))?,
                ),
            };
            let port = match item("port", index)?.trim() {
                "" => 5432,
                text => text.parse().map_err(|_| parameters.refusal("port", "is not valid"))?,
            };
            Self::new(item("host", index)?, address, port)
        };
        (0..count.max(1)).map(server).collect()
    }

    fn new(host: &str, address: Option<IpAddr>, port: u16) -> Result<Self, String> {
        let host = match (host, address) {
            ("", Some(address)) => address.to_string(),
            ("", None) => {
                return Err(
                    "it names no host; give a host or a socket's folder in it or in PGHOST".into(),
                );
            }
            (host, _) => host.into(),
        };
        let name =
            if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        Ok(Self { host, address, port, name })
    }

    /// Whether it is reached by a Unix socket.
    pub(crate) fn is_local(&self) -> bool {
        self.address.is_none() && self.host.starts_with(['/', '@'])
    }
}
