//! The process that holds one instance for another.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::guard::Guarded;
use super::protocol::{MAX_REPLY, MAX_REQUEST, Opening, Replies, Reply, Request, Sign};
use crate::fmu::error::DESCRIPTION;
use crate::fmu::native::Unpacked;
use crate::fmu::{Description, Log, Model, ModelError, Progress, Setup, Severity, in_this_process};
use crate::os::messages::Receiver;
use crate::os::streams;
use crate::table::Texts;

/// Who uses the instance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Peer {
    /// The run that started this process.
    Parent,
    /// A server's client, whose FMU it is.
    Owner,
    /// The client of a supplier's server, who is not trusted.
    Customer,
}

/// Passes the FMU's messages on, also from threads of its own.
struct Messages {
    /// Without it, they go to standard error.
    replies: Option<Arc<Replies>>,
    traces: bool,
}

impl Log for Messages {
    fn line(&self, severity: Severity, text: &str) {
        // If the peer is gone, the next reply finds that out.
        _ = match &self.replies {
            Some(replies) => replies.send(&Reply::Line(severity, text.into()), &[]),
            None => writeln!(io::stderr(), "{severity}: {text}"),
        };
    }

    fn traces(&self) -> bool {
        self.traces
    }
}

/// Holds an instance of the FMU that is unpacked in `folder`, until the peer closes the pipe or dies.
pub fn hold(folder: &Path, library: &str, peer: Peer) -> io::Result<()> {
    let pipes = streams::take_pipes()?;
    let requests = Receiver::bounded(pipes.from_parent, if peer == Peer::Customer { MAX_REQUEST } else { u32::MAX });
    let replies = Arc::new(Replies::new(pipes.to_parent));
    let work = || answer_all(requests, &replies, |opening| open(folder, library, peer, opening, &replies));
    match peer {
        Peer::Parent => work(),
        // Nobody else would end an FMU that hangs on this machine.
        Peer::Owner | Peer::Customer => replies.with_signs(Sign::Running, || std::process::exit(1), work),
    }
}

fn answer_all(
    mut requests: Receiver<File>,
    replies: &Replies,
    open: impl FnOnce(&Opening) -> Result<Box<dyn Model>, ModelError>,
) -> io::Result<()> {
    let opening: Opening = requests.receive(&mut [])?;
    let mut model = match open(&opening) {
        Ok(model) => model,
        Err(error) => return replies.send(&Reply::Failed(error), &[]),
    };
    let (mut inputs, mut outputs) = (vec![0.0; opening.setup.inputs.len()], vec![0.0; opening.setup.outputs.len()]);
    replies.send(&Reply::Done, &[])?;
    while let Ok(request) = requests.receive(&mut inputs) {
        let is_last = matches!(request, Request::Finish { .. });
        let reply = answer(&mut *model, request, &inputs, &mut outputs).unwrap_or_else(Reply::Failed);
        replies.send(&reply, if matches!(reply, Reply::Outputs(..)) { &outputs } else { &[] })?;
        if is_last {
            break;
        }
    }
    Ok(())
}

fn open(
    folder: &Path,
    library: &str,
    peer: Peer,
    opening: &Opening,
    replies: &Arc<Replies>,
) -> Result<Box<dyn Model>, ModelError> {
    let description =
        std::fs::read(folder.join(DESCRIPTION)).map_err(Into::into).and_then(|xml| Description::read(&xml));
    let description = Arc::new(description.map_err(|problem| ModelError::Load(problem.to_string()))?);
    let fmu = Unpacked { description: &description, folder, library };
    if peer != Peer::Customer {
        let log = Messages { replies: Some(replies.clone()), traces: opening.traces };
        return in_this_process(&fmu, &opening.setup, Arc::new(log));
    }
    let start = |setup: &Setup| in_this_process(&fmu, setup, Arc::new(Messages { replies: None, traces: false }));
    Ok(Box::new(Guarded::new(description.clone(), &opening.setup, start)?))
}

fn answer(model: &mut dyn Model, request: Request, inputs: &[f64], outputs: &mut [f64]) -> Result<Reply, ModelError> {
    let done = |()| Reply::Done;
    match request {
        Request::Exchange(texts) => {
            let (inputs, mut texts) = (texts.is_some().then_some(inputs), texts.unwrap_or_default());
            model.exchange(inputs, outputs, &mut texts).map(|()| Reply::Outputs(Progress::Continues, texts))
        }
        Request::ExchangePart(part, mut texts) => {
            model.exchange_part(&part, inputs, outputs, &mut texts).map(|()| Reply::Outputs(Progress::Continues, texts))
        }
        Request::LeaveInitialisation => {
            let mut texts = Texts::default();
            model.leave_initialisation(outputs, &mut texts).map(|()| Reply::Outputs(Progress::Continues, texts))
        }
        Request::Start => {
            let mut texts = Texts::default();
            model.start(outputs, &mut texts).map(|()| Reply::Outputs(Progress::Continues, texts))
        }
        Request::Step(span, mut texts) => {
            model.step(span, inputs, outputs, &mut texts).map(|progress| Reply::Outputs(progress, texts))
        }
        Request::Get(name) => model.get(&name).map(Reply::Value),
        Request::Tune(parameters) => model.tune(&parameters).map(done),
        Request::Slopes(slopes) => model.set_slopes(&slopes).map(done),
        Request::Ticked(watched) => model.ticked(&watched).map(Reply::Ticked),
        Request::Save => model.save().map(done),
        Request::Restore => model.restore().map(done),
        Request::Serialise(patience) => {
            let fits = |state: &Vec<u8>| state.len() < MAX_REPLY as usize - 16;
            model.serialise(patience).map(|state| Reply::Serialised(state.filter(fits)))
        }
        Request::Deserialise(state) => model.deserialise(&state).map(done),
        Request::States => model.states().map(Reply::States),
        Request::SetStates(time, states) => model.set_states(time, &states).map(done),
        Request::Finish { unload } => model.finish(unload).map(done),
    }
}
