//! The messages between an instance and the process that uses it. Each is one write, and a call is one of each.
//!
//! They are the same on every system: none holds a path.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::fmu::{Interface, ModelError, Part, Progress, Setup, Severity, Span, States, Ticked, Value};
use crate::os::locked;
use crate::os::messages::Sender;
use crate::os::process::End;
use crate::table::Texts;

/// A server's first line starts so, and goes on with [`VERSION`]. It is text, since a login script may print before it.
pub const GREETING: &str = "adioss host ";
/// Also a client's first message. Both ends must have the same.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (protocol 4)");
/// The most bytes in a message to a server, and in one from it, which may hold a description.
pub const MAX_REQUEST: u32 = 16 << 20;
pub const MAX_REPLY: u32 = 512 << 20;
/// How often a host shows that it is there.
const BEAT: Duration = Duration::from_millis(250);
/// A host that has not done so for this long is lost.
pub const SILENCE: Duration = Duration::from_secs(60);

/// What a client asks of a server, once it knows what that serves.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The description of the FMU with this hash.
    Describe(Digest),
    /// After [`Reply::Done`], the instance takes an [`Opening`].
    Start(Wanted),
}

#[derive(Serialize, Deserialize)]
pub struct Wanted {
    pub fmu: Digest,
    pub interface: Interface,
    pub files: BTreeMap<String, Digest>,
    pub env: BTreeMap<String, String>,
}

/// An FMU that a supplier's server keeps to itself.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Served {
    pub fmu: Digest,
    /// Of its `modelDescription.xml`.
    pub description: Digest,
}

/// An instance's first message.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub setup: Setup,
    pub traces: bool,
}

/// A method of `Model`. The inputs follow as cells, and `Texts` holds the strings among them.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Exchange(Option<Texts>),
    ExchangePart(Part, Texts),
    LeaveInitialisation,
    Start,
    Step(Span, Texts),
    Get(String),
    Tune(Vec<(String, Value)>),
    Save,
    Restore,
    States,
    SetStates(f64, States),
    Finish { unload: bool },
    Slopes(Vec<(usize, f64)>),
    Serialise(Duration),
    Deserialise(Vec<u8>),
    Ticked(Vec<usize>),
}

/// Any number of log lines and signs come before the answer.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Line(Severity, String),
    Sign(Sign),
    Failed(ModelError),
    Done,
    /// The outputs follow as cells.
    Outputs(Progress, Texts),
    Value(Value),
    States(States),
    /// Oldest first. None, if the server takes any FMU that it is sent.
    Serves(Vec<Served>),
    /// The model description, and the file of the terminals if there is one.
    Description(Vec<u8>, Option<Vec<u8>>),
    /// The client sends that file in parts, of which the last is empty.
    Lacks(Digest),
    /// The instance's process is gone. A connection that ends without this was lost.
    Ended(End),
    Serialised(Option<Vec<u8>>),
    Ticked(Ticked),
}

/// Shows that a host is there, and whose fault it is if the answer never comes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sign {
    /// The FMU has not been reached.
    Preparing,
    Running,
}

/// The pipe for the replies, which several threads may use.
pub struct Replies(Mutex<Sender<File>>);

impl Replies {
    pub fn new(pipe: File) -> Self {
        Self(Sender::new(pipe).into())
    }

    pub fn send(&self, reply: &Reply, cells: &[f64]) -> io::Result<()> {
        locked(&self.0).send(reply, cells)
    }

    /// Sends signs for as long as `work` takes. If the client has gone, `abandon` is called beside it.
    pub fn with_signs<T>(&self, sign: Sign, abandon: fn(), work: impl FnOnce() -> T) -> T {
        /// How long `work` then has to end by itself, and to give a licence back.
        const GRACE: Duration = Duration::from_secs(5);

        let (working, over) = mpsc::channel::<()>();
        let goes_on = move |time| over.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while goes_on(BEAT) {
                    if self.send(&Reply::Sign(sign), &[]).is_err() && goes_on(GRACE) {
                        return abandon();
                    }
                }
            });
            let _working = working;
            work()
        })
    }
}
