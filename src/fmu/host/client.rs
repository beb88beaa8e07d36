//! An FMU that runs behind a `host` command.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::link::{Link, Signs, out_of_turn};
use super::protocol::{Order, Reply, Served, Sign, Wanted};
use super::{Remote, described};
use crate::digest::Digest;
use crate::fmu::{Description, Fmu, FmuError, Model, ModelError, Place, Setup, Severity, Source};
use crate::words;

/// A file is sent in parts of so many bytes.
const PART: u64 = 1 << 16;

/// A module's `host`. Its words may hold a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostCommand {
    pub words: Vec<String>,
    /// The workflow's, as an absolute path. The command starts there.
    pub folder: String,
}

impl HostCommand {
    pub fn command(&self) -> Command {
        let (folder, program) = (Path::new(&self.folder), Path::new(self.words.first().map_or("", String::as_str)));
        let mut command = Command::new(if program.iter().count() > 1 { folder.join(program) } else { program.into() });
        command.args(self.words.iter().skip(1)).current_dir(folder);
        command
    }
}

impl std::fmt::Debug for HostCommand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("HostCommand").field(&self.words.first()).finish()
    }
}

/// An FMU, with all that one instance needs on its host. Its [`Place::own_process`] is the command that leads there.
pub struct Hosted<'a> {
    pub fmu: &'a Fmu,
    pub files: &'a BTreeMap<String, Digest>,
    /// Where those are on this machine.
    pub paths: &'a BTreeMap<Digest, PathBuf>,
    pub env: BTreeMap<String, String>,
    pub signs: Signs,
}

impl std::fmt::Debug for Hosted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Hosted").field(&self.fmu.path).finish()
    }
}

impl Hosted<'_> {
    /// The hash by which the server knows the FMU. No secret and no file goes to one that would not take it.
    fn hash_for(&self, served: &[Served]) -> Result<Digest, ModelError> {
        let unfit = |cause: &str| Err(ModelError::Machine(format!("cannot run on its host: {cause}")));
        match (served, self.fmu.find_among(served)) {
            ([], _) if self.fmu.is_description() => unfit("its FMU has no binary, and the host has no `--fmu` for it"),
            ([], _) => Ok(self.fmu.digest),
            _ if !self.files.is_empty() || !self.env.is_empty() => unfit("a supplier's takes no `files` and no `env`"),
            (_, Some(hash)) => Ok(hash),
            (_, None) => Err(ModelError::Withdrawn {
                wanted: self.fmu.hash_on_host().unwrap_or(self.fmu.digest).short(),
                served: words::some_of(served.iter().rev().map(|it| it.fmu.short()), 3),
            }),
        }
    }

    fn send(&self, digest: Digest, link: &mut Link) -> io::Result<()> {
        let own = self.paths.get(&digest).filter(|_| self.files.values().any(|file| *file == digest));
        let path = own.or((digest == self.fmu.digest).then_some(&self.fmu.path));
        let mut file =
            File::open(path.ok_or_else(|| io::Error::other("it asked for a file that is not the module's"))?)?;
        let mut part = Vec::new();
        loop {
            part.clear();
            (&mut file).take(PART).read_to_end(&mut part)?;
            if !link.send(&part, &[]) || part.is_empty() {
                return Ok(());
            }
            (self.signs)(Sign::Preparing);
        }
    }
}

impl Source for Hosted<'_> {
    fn path(&self) -> &Path {
        self.fmu.path()
    }

    fn description(&self) -> &Arc<Description> {
        self.fmu.description()
    }

    fn digest(&self) -> Digest {
        self.fmu.digest
    }

    fn copy_to(&self, file: &Path) -> Result<(), FmuError> {
        self.fmu.copy_to(file)
    }

    fn instantiate(&self, setup: &Setup, Place { log, own_process, .. }: Place) -> Result<Box<dyn Model>, ModelError> {
        let command = own_process.ok_or_else(|| ModelError::Unsupported("run without its host".into()))?;
        let mut link = Link::to_server(command, Some(log.clone()), self.signs.clone())?;
        let Reply::Serves(served) = link.receive(&mut [])? else { return Err(out_of_turn()) };
        let (fmu, files, env) = (self.hash_for(&served)?, self.files.clone(), self.env.clone());
        if served.last().is_some_and(|newest| newest.fmu != fmu) {
            log.line(Severity::Warning, "its host also serves a newer version, which `adioss describe` gets");
        }
        link.send(&Order::Start(Wanted { fmu, interface: setup.interface, files, env }), &[]);
        loop {
            match link.receive(&mut [])? {
                Reply::Done => break,
                Reply::Lacks(digest) if served.is_empty() => (self.send(digest, &mut link))
                    .map_err(|error| ModelError::Machine(format!("cannot be sent to its host: {error}")))?,
                _ => return Err(out_of_turn()),
            }
        }
        Ok(Box::new(Remote::open(link, &self.fmu.description, setup, log.traces())?))
    }
}

/// The newest FMU of the supplier's server that `command` leads to: its hash, and the file that stands for it.
pub fn describe(command: Command) -> Result<(Digest, Vec<u8>), ModelError> {
    let mut link = Link::to_server(command, None, Arc::new(|_| ()))?;
    let Reply::Serves(served) = link.receive(&mut [])? else { return Err(out_of_turn()) };
    let none = || ModelError::Machine("is not on that host, which was started without `--fmu`".into());
    let hash = served.last().ok_or_else(none)?.fmu;
    let Reply::Description(description, terminals) = link.call(&Order::Describe(hash), &[], &mut [])? else {
        return Err(out_of_turn());
    };
    Description::read(&description).map_err(|problem| ModelError::Load(problem.to_string()))?;
    let archive = described::archive(hash, &description, terminals.as_deref());
    Ok((hash, archive.map_err(|error| ModelError::Machine(error.to_string()))?))
}
