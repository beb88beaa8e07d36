//! An instance in a process of its own. [`serve`] is that process, and [`Remote`] stands in for it in ours.

mod protocol;
mod remote;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub(super) use remote::Remote;

use super::file::DESCRIPTION;
use super::native::Unpacked;
use super::{Description, Log, Model, ModelError, Progress, Running, Severity};
use crate::os::messages::{Receiver, Sender};
use crate::os::{locked, streams};
use crate::table::Texts;
use protocol::{Opening, Reply, Request};

/// The pipe to the parent, which the FMU's own threads may use too when they log.
struct Parent {
    pipe: Mutex<Sender<File>>,
    traces: bool,
}

impl Parent {
    fn send(&self, reply: &Reply, cells: &[f64]) -> io::Result<()> {
        locked(&self.pipe).send(reply, cells)
    }
}

impl Log for Parent {
    fn line(&self, severity: Severity, text: &str) {
        // If the parent is gone, the next reply finds that out.
        drop(self.send(&Reply::Line(severity, text.into()), &[]));
    }

    fn traces(&self) -> bool {
        self.traces
    }
}

/// Holds one instance for the parent process, until that closes the pipe or dies.
pub fn serve() -> io::Result<()> {
    let pipes = streams::take_pipes()?;
    let mut requests = Receiver::new(pipes.from_parent);
    let opening: Opening = requests.receive(&mut [])?;
    let parent = Arc::new(Parent { pipe: Sender::new(pipes.to_parent).into(), traces: opening.traces });
    let mut model = match open(&opening, parent.clone()) {
        Ok(model) => model,
        Err(error) => return parent.send(&Reply::Failed(error), &[]),
    };
    let (mut inputs, mut outputs) = (vec![0.0; opening.setup.inputs.len()], vec![0.0; opening.setup.outputs.len()]);
    parent.send(&Reply::Done, &[])?;
    while let Ok(request) = requests.receive(&mut inputs) {
        let reply = answer(&mut *model, request, &inputs, &mut outputs).unwrap_or_else(Reply::Failed);
        parent.send(&reply, if matches!(reply, Reply::Outputs(..)) { &outputs } else { &[] })?;
    }
    Ok(())
}

fn open(opening: &Opening, log: Arc<dyn Log>) -> Result<Running, ModelError> {
    let folder = Path::new(&opening.folder);
    let description =
        std::fs::read(folder.join(DESCRIPTION)).map_err(Into::into).and_then(|xml| Description::read(&xml));
    let description = Arc::new(description.map_err(|problem| ModelError::Load(problem.to_string()))?);
    super::in_this_process(
        &Unpacked { description: &description, folder, library: &opening.library },
        &opening.setup,
        log,
    )
}

fn answer(model: &mut dyn Model, request: Request, inputs: &[f64], outputs: &mut [f64]) -> Result<Reply, ModelError> {
    let done = |()| Reply::Done;
    match request {
        Request::Exchange(texts) => {
            let (inputs, mut texts) = (texts.is_some().then_some(inputs), texts.unwrap_or_default());
            model.exchange(inputs, outputs, &mut texts).map(|()| Reply::Outputs(Progress::Continues, texts))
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
        Request::Save => model.save().map(done),
        Request::Restore => model.restore().map(done),
        Request::States => model.states().map(Reply::States),
        Request::SetStates(time, states) => model.set_states(time, &states).map(done),
        Request::Finish { unload } => model.finish(unload).map(done),
    }
}
