//! Connections that know when the kernel received their newest bytes. The time from then until the
//! engine turns to a request is its own delay, and no error of a client's.

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::{Duration, SystemTime};

use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::{TcpListener, TcpStream};

pub struct Wires(TcpListener);

pub struct Wire {
    stream: TcpStream,
    received: Received,
}

#[derive(Clone, Default)]
pub struct Received(Arc<Mutex<Option<SystemTime>>>);

impl Wires {
    pub fn new(listener: TcpListener) -> Self {
        setsockopt(&listener, sockopt::ReceiveTimestampns, &true).unwrap();
        Self(listener)
    }
}

impl Received {
    pub fn elapsed(&self) -> Duration {
        self.0.lock().unwrap().and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }
}

impl Connected<IncomingStream<'_, Wires>> for Received {
    fn connect_info(incoming: IncomingStream<'_, Wires>) -> Self {
        incoming.io().received.clone()
    }
}

impl Listener for Wires {
    type Io = Wire;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Wire, SocketAddr) {
        let (stream, address) = Listener::accept(&mut self.0).await;
        stream.set_nodelay(true).unwrap();
        (Wire { stream, received: Received::default() }, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl Wire {
    fn receive(&self, bytes: &mut [u8]) -> io::Result<usize> {
        let (mut bytes, mut control) = ([io::IoSliceMut::new(bytes)], nix::cmsg_space!(TimeSpec));
        let socket = self.stream.as_raw_fd();
        let message = recvmsg::<()>(socket, &mut bytes, Some(&mut control), MsgFlags::empty())?;
        *self.received.0.lock().unwrap() = message.cmsgs()?.find_map(|control| match control {
            ControlMessageOwned::ScmTimestampns(time) => {
                Some(SystemTime::UNIX_EPOCH + Duration::from(time))
            }
            _ => None,
        });
        Ok(message.bytes)
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        loop {
            ready!(self.stream.poll_read_ready(context))?;
            let receive = || self.receive(buffer.initialize_unfilled());
            match self.stream.try_io(Interest::READABLE, receive) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                length => return Poll::Ready(length.map(|length| buffer.advance(length))),
            }
        }
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
