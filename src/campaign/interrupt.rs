//! A request to stop, from Ctrl-C or from a caller.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::os::process;

#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<Flags>);

#[derive(Debug, Default)]
struct Flags {
    requested: AtomicBool,
    /// A round is under way, which will notice a request and wind up in order.
    busy: AtomicBool,
}

pub(super) struct Busy<'a>(&'a Flags);

impl Interrupt {
    /// Listens for Ctrl-C, a request to terminate and, if asked, a hang-up. Calls `leave` when there is no round to
    /// wind up, and when the user insists.
    pub fn on_signals(on_hangup: bool, leave: fn()) -> io::Result<Self> {
        let interrupt = Self::default();
        let flags = interrupt.0.clone();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let listen = async move {
            while process::stop_request(on_hangup).await.is_ok() {
                if flags.requested.swap(true, SeqCst) || !flags.busy.load(SeqCst) {
                    leave();
                }
            }
        };
        std::thread::Builder::new().spawn(move || runtime.block_on(listen))?;
        Ok(interrupt)
    }

    pub(super) fn request(&self) {
        self.0.requested.store(true, SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        self.0.requested.load(SeqCst)
    }

    pub(super) fn busy(&self) -> Busy<'_> {
        self.0.busy.store(true, SeqCst);
        Busy(&self.0)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.busy.store(false, SeqCst);
    }
}
