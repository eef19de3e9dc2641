//! A TCP relay that makes a link slow, broken or silent.
//!
//! It runs on threads: an async timer would round each delay up to a millisecond, and stop
//! whenever its test blocks.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Open,
    Cut,
    Silent,
    Dropped,
}

#[derive(Default)]
struct Settings {
    state: State,
    round_trip: Duration,
    sockets: Vec<TcpStream>,
    accepted: usize,
}

#[derive(Default)]
struct Link {
    settings: Mutex<Settings>,
    changed: Condvar,
}

/// Listens on a loopback port until it is dropped.
pub struct Relay {
    address: SocketAddr,
    link: Arc<Link>,
}

impl Relay {
    pub fn to(target: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let relay = Self { address: listener.local_addr()?, link: Arc::default() };
        let link = relay.link.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if link.settings.lock().state == State::Dropped {
                    return;
                }
                let link = link.clone();
                thread::spawn(move || link.serve(client, target));
            }
        });
        Ok(relay)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Delays each direction by half of this, and a new connection by all of it, as its handshake would.
    pub fn set_round_trip(&self, round_trip: Duration) {
        self.link.settings.lock().round_trip = round_trip;
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.link.enter(State::Cut);
    }

    /// Keeps connections open and passes nothing, as a lost route does.
    pub fn black_hole(&self) {
        self.link.enter(State::Silent);
    }

    /// Passes traffic again, with whatever a black hole held back.
    pub fn restore(&self) {
        self.link.enter(State::Open);
    }

    /// How many connections have been made to the relay.
    pub fn connections(&self) -> usize {
        self.link.settings.lock().accepted
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.link.enter(State::Dropped);
        // Wakes the listener's thread.
        TcpStream::connect(self.address).ok();
    }
}

impl Link {
    fn enter(&self, state: State) {
        let mut settings = self.settings.lock();
        settings.state = state;
        if matches!(state, State::Cut | State::Dropped) {
            for socket in settings.sockets.drain(..) {
                socket.shutdown(Shutdown::Both).ok();
            }
        }
        self.changed.notify_all();
    }

    /// Holds the caller while the link is silent, and fails if it is cut. `socket` is closed by the next cut.
    fn pass(&self, socket: Option<&TcpStream>) -> io::Result<()> {
        let mut settings = self.settings.lock();
        self.changed.wait_while(&mut settings, |settings| settings.state == State::Silent);
        if settings.state != State::Open {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        settings.sockets.extend(socket.map(TcpStream::try_clone).transpose()?);
        Ok(())
    }

    fn round_trip(&self) -> Duration {
        self.settings.lock().round_trip
    }

    fn serve(&self, client: TcpStream, target: SocketAddr) -> io::Result<()> {
        self.settings.lock().accepted += 1;
        thread::sleep(self.round_trip());
        self.pass(None)?;
        let server = TcpStream::connect(target)?;
        for socket in [&client, &server] {
            socket.set_nodelay(true)?;
        }
        self.pass(Some(&client))?;
        thread::scope(|scope| {
            scope.spawn(|| self.carry(&client, &server));
            self.carry(&server, &client);
        });
        let peer = client.peer_addr().ok();
        self.settings.lock().sockets.retain(|socket| socket.peer_addr().ok() != peer);
        Ok(())
    }

    /// Copies one direction. Reading runs ahead of writing, so that delay costs no throughput.
    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let (sender, in_flight) = mpsc::sync_channel::<(Instant, Vec<u8>)>(1024);
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut buffer = vec![0; 64 * 1024];
                while let Ok(length @ 1..) = from.read(&mut buffer) {
                    if sender
                        .send((Instant::now() + self.round_trip() / 2, buffer[..length].to_vec()))
                        .is_err()
                    {
                        return;
                    }
                }
            });
            for (due, bytes) in in_flight {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                if self.pass(None).and_then(|()| to.write_all(&bytes)).is_err() {
                    from.shutdown(Shutdown::Both).ok();
                    break;
                }
            }
            // A black hole hides the end of a connection too.
            self.pass(None).ok();
            to.shutdown(Shutdown::Write).ok();
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relay_to_echo() -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay::to(listener.local_addr().unwrap()).unwrap();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                thread::spawn(move || io::copy(&mut &socket, &mut &socket));
            }
        });
        relay
    }

    fn echo(mut socket: &TcpStream) -> io::Result<()> {
        socket.write_all(b"x")?;
        socket.read_exact(&mut [0])
    }

    #[test]
    fn an_echo_takes_at_least_the_round_trip() {
        let relay = relay_to_echo();
        let socket = TcpStream::connect(relay.address()).unwrap();
        echo(&socket).unwrap();
        relay.set_round_trip(Duration::from_millis(40));
        let start = Instant::now();
        echo(&socket).unwrap();
        assert!(start.elapsed() >= Duration::from_millis(40));
    }

    #[test]
    fn a_cut_ends_old_and_new_connections_until_restored() {
        let relay = relay_to_echo();
        let connect = || TcpStream::connect(relay.address()).unwrap();
        let socket = connect();
        echo(&socket).unwrap();
        relay.cut();
        echo(&socket).unwrap_err();
        echo(&connect()).unwrap_err();
        relay.restore();
        echo(&connect()).unwrap();
        assert_eq!(relay.connections(), 3);
    }

    #[test]
    fn a_black_hole_holds_bytes_back_until_restored() {
        let relay = relay_to_echo();
        let mut socket = TcpStream::connect(relay.address()).unwrap();
        echo(&socket).unwrap();
        relay.black_hole();
        socket.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        assert_eq!(echo(&socket).unwrap_err().kind(), io::ErrorKind::WouldBlock);
        relay.restore();
        socket.set_read_timeout(None).unwrap();
        socket.read_exact(&mut [0]).unwrap();
    }
}
