//! Reading an input so that cancelled work ends, even while a pipe or a terminal is silent.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use annal_events::cancel;

/// How often a wait for input looks whether its work has been cancelled.
const POLL: Duration = Duration::from_millis(50);

fn check() -> io::Result<()> {
    cancel::check().map_err(io::Error::other)
}

/// An input whose reads never wait, such as a regular file.
pub(super) struct Checked<R>(pub R);

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check().and_then(|()| self.0.read(buffer))
    }
}

/// An input whose reads may wait for ever, and so are left to a thread of their own.
pub(super) struct Relayed {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Relayed {
    pub(super) fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(1);
        std::thread::Builder::new().name("annal-input".into()).spawn(move || {
            let relay = || {
                let (mut stream, mut buffer) = (open()?, vec![0; 64 << 10]);
                loop {
                    match stream.read(&mut buffer) {
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                        Err(error) => return Err(error),
                        Ok(0) => return Ok(()),
                        Ok(length) if sender.send(Ok(buffer[..length].to_vec())).is_ok() => {}
                        Ok(_) => return Ok(()),
                    }
                }
            };
            // A stream that panics must not pass for one that has ended.
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(relay));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(io::Error::other("it panicked"))) {
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self { chunks, chunk: Cursor::default() })
    }
}

impl Read for Relayed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            check()?;
            match self.chunks.recv_timeout(POLL) {
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.chunk.read(buffer)
    }
}
