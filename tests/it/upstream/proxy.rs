//! A relay before a server that the test has started, which plays a failing network.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

/// What becomes of a `COMMIT`. Unless it is held, its sender is cut off.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Commit {
    Lost,
    Delivered,
    /// It arrives after its sender has begun to ask what happened.
    Late,
    /// The network goes silent just before it.
    Held,
}

#[derive(Default)]
struct Network {
    clients: Mutex<Vec<TcpStream>>,
    next_commit: Mutex<Option<Commit>>,
    is_silent: AtomicBool,
    is_over: AtomicBool,
}

pub struct Proxy {
    pub port: u16,
    address: SocketAddr,
    network: Arc<Network>,
}

impl Proxy {
    pub fn before(server: u16) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), server)
    }

    pub fn on(listener: TcpListener, server: u16) -> Self {
        let address = listener.local_addr().unwrap();
        let proxy = Self { port: address.port(), address, network: Arc::default() };
        let network = proxy.network.clone();
        spawn(move || {
            for client in
                listener.incoming().flatten().take_while(|_| !network.is_over.load(SeqCst))
            {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server)) else { continue };
                network.clients.lock().unwrap().push(client.try_clone().unwrap());
                for (from, to, is_request) in [(&client, &server, true), (&server, &client, false)]
                {
                    let (network, [from, to]) =
                        (network.clone(), [from, to].map(|it| it.try_clone().unwrap()));
                    spawn(move || network.relay(from, to, is_request));
                }
            }
        });
        proxy
    }

    pub fn has_had_no_client(&self) -> bool {
        self.network.clients.lock().unwrap().is_empty()
    }

    pub fn cut_all(&self) {
        for client in self.network.clients.lock().unwrap().drain(..) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    pub fn cut_at_next_commit(&self, fate: Commit) {
        *self.network.next_commit.lock().unwrap() = Some(fate);
    }

    pub fn has_cut(&self) -> bool {
        self.network.next_commit.lock().unwrap().is_none()
    }

    /// While it is silent, connections are accepted and nothing is passed on.
    pub fn silence(&self, is_silent: bool) {
        self.network.is_silent.store(is_silent, SeqCst);
    }
}

impl Network {
    fn relay(&self, mut from: TcpStream, mut to: TcpStream, is_request: bool) {
        let (mut buffer, _) = (vec![0; 1 << 16], to.set_nodelay(true));
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let bytes = &buffer[..length];
            let commits =
                |_: &mut Commit| is_request && bytes.windows(7).any(|it| it == b"COMMIT\0");
            let mut fate = {
                let mut next = self.next_commit.lock().unwrap();
                next.take_if(commits)
                    .inspect(|it| _ = self.is_silent.fetch_or(*it == Commit::Held, SeqCst))
            };
            fate.take_if(|it| *it == Commit::Held);
            while self.is_silent.load(SeqCst) {
                sleep(Duration::from_millis(10));
            }
            if fate.is_some() {
                let _ = from.shutdown(Shutdown::Both);
                sleep(Duration::from_millis(if fate == Some(Commit::Late) { 1200 } else { 0 }));
            }
            if fate == Some(Commit::Lost) || to.write_all(bytes).is_err() || fate.is_some() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.network.is_over.store(true, SeqCst);
        self.silence(false);
        self.cut_all();
        let _ = TcpStream::connect(self.address);
    }
}
