//! Which ways of authenticating a server may ask for.
//!
//! The driver answers whatever it is asked, with the password in the clear if need be. It takes the
//! method from the server's first message, and then holds the server to it. So [`Guarded`] reads
//! that message on its way in, and fails before the driver can answer one that is not allowed.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

use crate::settings::Parameters;
use crate::socket::Stream;

/// The methods that annal has, by their names in `require_auth` and their codes in a request.
const SUPPORTED: [(&str, u32); 4] =
    [("none", 0), ("password", 3), ("md5", 5), ("scram-sha-256", 10)];
const UNSUPPORTED: [&str; 3] = ["gss", "sspi", "oauth"];

/// A request starts with `R`, its length and its code.
const REQUEST_BYTES: usize = 9;

/// The methods that `require_auth` allows.
#[derive(Clone)]
pub(crate) struct Methods(Vec<&'static str>);

impl Methods {
    pub(crate) fn read(parameters: &Parameters) -> Result<Self, String> {
        let refusal = |why| Err(parameters.refusal("require_auth", why));
        let (listed, supported) = (parameters.list("require_auth"), SUPPORTED.map(|it| it.0));
        let negated: Vec<_> = listed.iter().filter_map(|it| it.strip_prefix('!')).collect();
        let is_negated = negated.len() == listed.len();
        if !is_negated && !negated.is_empty() {
            return refusal("cannot mix methods with and without !");
        }
        let named = if is_negated { negated } else { listed };
        if !named.iter().all(|name| supported.contains(name) || UNSUPPORTED.contains(name)) {
            return refusal(
                "lists some of none, password, md5, scram-sha-256, gss, sspi and oauth",
            );
        }
        let allowed: Vec<_> =
            supported.into_iter().filter(|it| named.contains(it) != is_negated).collect();
        if allowed.is_empty() {
            return refusal("allows no method that annal has; allow scram-sha-256");
        }
        Ok(Self(allowed))
    }
}

/// A stream to a server, which is already encrypted if it is going to be.
pub(crate) struct Guarded {
    stream: Box<dyn Stream>,
    /// The digest of the server's certificate, which ties SCRAM to this channel.
    end_point: Option<Vec<u8>>,
    methods: Methods,
    /// Why there is no password, if there is none.
    no_password: Option<String>,
    /// The start of the server's first message.
    start: Vec<u8>,
}

impl Guarded {
    pub(crate) fn new(
        stream: Box<dyn Stream>,
        end_point: Option<Vec<u8>>,
        methods: Methods,
        no_password: Option<String>,
    ) -> Self {
        Self { stream, end_point, methods, no_password, start: Vec::new() }
    }

    fn check_request(&self) -> Result<(), String> {
        let [b'R', _, _, _, _, a, b, c, d] = self.start[..] else { return Ok(()) };
        let method = SUPPORTED.iter().find(|(_, code)| *code == u32::from_be_bytes([a, b, c, d]));
        match (method.map(|(name, _)| *name), &self.no_password) {
            (None, _) => Err("the server asks for a method that annal lacks, such as GSSAPI; \
                have it ask for scram-sha-256 or a certificate"
                .into()),
            (Some(name), _) if !self.methods.0.contains(&name) => {
                Err(format!("the server's method is {name}, which require_auth does not allow"))
            }
            (Some(name), Some(why)) if name != "none" => {
                Err(format!("the server asks for a password: {why}"))
            }
            _ => Ok(()),
        }
    }
}

impl AsyncRead for Guarded {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (before, missing) = (buffer.filled().len(), REQUEST_BYTES - self.start.len());
        std::task::ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        if missing > 0 {
            self.start.extend(buffer.filled()[before..].iter().take(missing));
            if let Err(refusal) = self.check_request() {
                buffer.set_filled(before);
                return Poll::Ready(Err(io::Error::other(refusal)));
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Guarded {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl TlsStream for Guarded {
    fn channel_binding(&self) -> ChannelBinding {
        let end_point = self.end_point.clone();
        end_point.map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// The driver binds a channel only on a stream that its own handshake gave it. This one hands a
/// stream back as it is.
pub(crate) struct Negotiated;

impl TlsConnect<Guarded> for Negotiated {
    type Stream = Guarded;
    type Error = Infallible;
    type Future = Ready<Result<Guarded, Infallible>>;

    fn connect(self, stream: Guarded) -> Self::Future {
        ready(Ok(stream))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_request_that_is_not_allowed_is_never_read_whole_however_it_arrives() {
        for piece in 1..=REQUEST_BYTES {
            let (mut server, client) = tokio::io::duplex(piece);
            tokio::spawn(async move { server.write_all(b"R\0\0\0\x08\0\0\0\x03").await });
            let mut guarded = Guarded::new(Box::new(client), None, Methods(vec!["md5"]), None);
            let mut read = Vec::new();
            let refusal = guarded.read_to_end(&mut read).await.unwrap_err().to_string();
            assert!(refusal.contains("method is password") && read.len() < REQUEST_BYTES);
        }
    }
}
