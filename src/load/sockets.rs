//! Reaches the socket under a response. reqwest gives only its addresses, so it is looked up
//! among this process's descriptors.

use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering::Relaxed};

use hyper_util::client::legacy::connect::HttpInfo;
use reqwest::Response;
use rustix::net::{getpeername, getsockname};

/// What is known of each descriptor. That keeps the search short.
pub struct Sockets(Vec<Known>);

#[derive(Default)]
struct Known {
    /// Whether it is another stream's.
    taken: AtomicBool,
    /// As when it was last found.
    local_port: AtomicU16,
}

pub struct Socket<'a> {
    descriptor: RawFd,
    local: SocketAddr,
    remote: SocketAddr,
    taken: &'a AtomicBool,
}

impl Sockets {
    /// Descriptors are handed out lowest first, so they stay below the number of open files.
    pub fn among(open_files: u64) -> Self {
        Self((0..open_files).map(|_| Known::default()).collect())
    }

    pub fn find(&self, response: &Response) -> Option<Socket<'_>> {
        let info = response.extensions().get::<HttpInfo>()?;
        let (local, remote) = (info.local_addr(), info.remote_addr());
        let free = (0..).zip(&self.0).filter(|(_, known)| !known.taken.load(Relaxed));
        let likely =
            free.clone().filter(|(_, known)| known.local_port.load(Relaxed) == local.port());
        let (descriptor, known) =
            likely.chain(free).find(|(descriptor, _)| connects(*descriptor, local, remote))?;
        known.taken.store(true, Relaxed);
        known.local_port.store(local.port(), Relaxed);
        Some(Socket { descriptor, local, remote, taken: &known.taken })
    }
}

impl Socket<'_> {
    /// Has the kernel wake the reader only for this many bytes, or for the connection's end.
    pub fn wake_at(&self, bytes: u16) {
        // The HTTP library may have closed it, and its number may be another socket's by now.
        if connects(self.descriptor, self.local, self.remote) {
            let bytes = libc::c_int::from(bytes);
            let (value, size) = ((&raw const bytes).cast(), size_of_val(&bytes) as libc::socklen_t);
            // SAFETY: `value` points to `size` bytes that outlive the call.
            unsafe {
                libc::setsockopt(self.descriptor, libc::SOL_SOCKET, libc::SO_RCVLOWAT, value, size);
            }
        }
    }
}

impl Drop for Socket<'_> {
    fn drop(&mut self) {
        // The connection may serve another request.
        self.wake_at(1);
        self.taken.store(false, Relaxed);
    }
}

fn connects(descriptor: RawFd, local: SocketAddr, remote: SocketAddr) -> bool {
    // SAFETY: it is only asked for its addresses, which fails cleanly if it is closed or no socket.
    let socket = unsafe { BorrowedFd::borrow_raw(descriptor) };
    getsockname(socket) == Ok(local.into()) && getpeername(socket) == Ok(Some(remote.into()))
}
