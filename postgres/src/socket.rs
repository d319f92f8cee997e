//! A server's addresses, and a socket to one of them.

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::settings::{Parameters, Server};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[derive(Clone, PartialEq)]
pub(crate) enum Address {
    Tcp(SocketAddr),
    /// A path, or `@` and a name in Linux's abstract namespace.
    Unix(String),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.ip().fmt(f),
            Self::Unix(path) => path.fmt(f),
        }
    }
}

pub(crate) async fn addresses(server: &Server) -> io::Result<Vec<Address>> {
    let Server { host, address, port, .. } = server;
    Ok(match address {
        Some(address) => vec![Address::Tcp((*address, *port).into())],
        None if server.is_local() => vec![Address::Unix(format!("{host}/.s.PGSQL.{port}"))],
        None => tokio::net::lookup_host((host.as_str(), *port)).await?.map(Address::Tcp).collect(),
    })
}

pub(crate) struct SocketOptions {
    keepalive: Option<TcpKeepalive>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    user_timeout: Option<Duration>,
    /// The user whom the server at a Unix socket has to run as.
    peer: Option<String>,
}

impl SocketOptions {
    pub(crate) fn read(parameters: &Parameters) -> Result<Self, String> {
        // Zero and less stand for the system's default.
        let positive = |name| -> Result<Option<u32>, String> {
            let number = parameters.number::<i64>(name)?.filter(|number| *number > 0);
            Ok(number.map(|number| number.try_into().unwrap_or(u32::MAX)))
        };
        let mut keepalive = TcpKeepalive::new();
        if let Some(seconds) = positive("keepalives_idle")? {
            keepalive = keepalive.with_time(Duration::from_secs(seconds.into()));
        }
        if let Some(seconds) = positive("keepalives_interval")? {
            keepalive = keepalive.with_interval(Duration::from_secs(seconds.into()));
        }
        if let Some(count) = positive("keepalives_count")? {
            keepalive = keepalive.with_retries(count);
        }
        Ok(Self {
            keepalive: (parameters.number::<i64>("keepalives")? != Some(0)).then_some(keepalive),
            user_timeout: positive("tcp_user_timeout")?.map(|it| Duration::from_millis(it.into())),
            peer: parameters.text("requirepeer").map(String::from),
        })
    }

    pub(crate) async fn open(&self, address: &Address) -> io::Result<Box<dyn Stream>> {
        match address {
            Address::Tcp(address) => Ok(Box::new(self.open_tcp(*address).await?)),
            Address::Unix(path) => open_unix(path, self.peer.as_deref()).await,
        }
    }

    async fn open_tcp(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        if let Some(keepalive) = &self.keepalive {
            SockRef::from(&stream).set_tcp_keepalive(keepalive).map_err(|error| {
                io::Error::other(format!("the system refuses the keepalives settings: {error}"))
            })?;
        }
        #[cfg(target_os = "linux")]
        if self.user_timeout.is_some() {
            SockRef::from(&stream).set_tcp_user_timeout(self.user_timeout)?;
        }
        Ok(stream)
    }
}

#[cfg(unix)]
async fn open_unix(path: &str, peer: Option<&str>) -> io::Result<Box<dyn Stream>> {
    let path = path.strip_prefix('@').map_or(path.into(), |name| format!("\0{name}"));
    let stream = tokio::net::UnixStream::connect(path).await?;
    if let Some(peer) = peer {
        let uid = stream.peer_cred()?.uid();
        if uzers::get_user_by_uid(uid).is_none_or(|user| user.name() != peer) {
            let message = format!("requirepeer is {peer}, but the server runs as user {uid}");
            return Err(io::Error::other(message));
        }
    }
    Ok(Box::new(stream))
}

#[cfg(not(unix))]
async fn open_unix(_: &str, _: Option<&str>) -> io::Result<Box<dyn Stream>> {
    Err(io::Error::other("annal has no Unix sockets on this system; give a host's name"))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::settings::Environment;

    #[tokio::test]
    async fn keepalives_and_the_user_timeout_reach_the_socket() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let open = async |query: &str| {
            let parameters =
                Parameters::gather(&format!("postgres://?{query}"), &Environment::default());
            let options = SocketOptions::read(&parameters.unwrap()).unwrap();
            options.open_tcp(listener.local_addr().unwrap()).await.unwrap()
        };
        let query =
            "keepalives_idle=7&keepalives_interval=8&keepalives_count=4&tcp_user_timeout=900";
        let stream = open(query).await;
        let socket = SockRef::from(&stream);
        assert!(socket.keepalive().unwrap());
        assert_eq!(socket.tcp_keepalive_time().unwrap().as_secs(), 7);
        assert_eq!(socket.tcp_keepalive_interval().unwrap().as_secs(), 8);
        assert_eq!(socket.tcp_keepalive_retries().unwrap(), 4);
        assert_eq!(socket.tcp_user_timeout().unwrap(), Some(Duration::from_millis(900)));
        assert_eq!(
            SockRef::from(&open("keepalives_retries=3").await).tcp_keepalive_retries().unwrap(),
            3
        );
        assert!(!SockRef::from(&open("keepalives=0").await).keepalive().unwrap());
    }
}
