//! `adioss host`: gets an FMU ready for its client, starts the instance's process, and tells how that ended.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::cache::{Cache, Scratch};
use super::protocol::{GREETING, MAX_REQUEST, Order, Replies, Reply, Served, Sign, VERSION, Wanted};
use crate::digest::Digest;
use crate::escape::blanked;
use crate::fmu::{Fmu, ModelError, Source};
use crate::os::messages::Receiver;
use crate::os::{Launcher, platform, streams};

/// Serves one client, on standard input and output.
pub struct Server<'a> {
    pub launcher: &'a Launcher,
    /// A supplier's FMUs, oldest first. With none, the client is trusted and sends its own.
    pub fmus: &'a [PathBuf],
    /// Where a supplier reads what its client is not told.
    pub log: Option<&'a Path>,
}

impl Server<'_> {
    /// An error is the client's: it has gone, or does not follow the protocol.
    pub fn serve(&self) -> io::Result<()> {
        let streams::Pipes { from_parent, mut to_parent } = streams::take_pipes()?;
        to_parent.write_all(format!("\n{GREETING}{VERSION}\n").as_bytes())?;
        let mut requests = Receiver::bounded(from_parent.try_clone()?, MAX_REQUEST);
        let replies = Replies::new(to_parent.try_clone()?);
        let version: String = requests.receive(&mut [])?;
        if version != VERSION {
            return Err(io::Error::other(format!("it is adioss {}, and this is {VERSION}", blanked(&version, 40))));
        }
        let (scratch, mut instance) =
            match replies.with_signs(Sign::Preparing, || (), || self.prepare(&mut requests, &replies)) {
                Ok(Some(prepared)) => prepared,
                Ok(None) => return Ok(()),
                Err(error) => return replies.send(&Reply::Failed(self.refusal(&error)), &[]),
            };
        // The client sends nothing before this reply, so no byte that is meant for the instance has been read here.
        replies.send(&Reply::Done, &[])?;
        // What a supplier's FMU prints and logs goes only into the supplier's log.
        let printed =
            if self.fmus.is_empty() { Stdio::inherit() } else { self.open_log().map_or(Stdio::null(), Stdio::from) };
        let ended = instance.stdin(from_parent).stdout(to_parent).stderr(printed).status();
        drop(scratch);
        // A client that has had its last answer need not wait for this one.
        _ = replies
            .send(&ended.map_or_else(|error| Reply::Failed(self.refusal(&error)), |it| Reply::Ended(it.into())), &[]);
        Ok(())
    }

    /// The instance's folder and the command that starts it, unless the client has asked only for a description.
    fn prepare(&self, requests: &mut Receiver<File>, replies: &Replies) -> io::Result<Option<(Scratch, Command)>> {
        let own = self.fmus.iter().map(|path| Fmu::open(path).map_err(io::Error::other));
        let own = own.collect::<io::Result<Vec<Fmu>>>()?;
        let description = |fmu: &Fmu| fmu.description_bytes().ok_or_else(|| io::Error::other("the FMU has changed"));
        let served = |fmu: &Fmu| Ok(Served { fmu: fmu.digest, description: Digest::of_bytes(&description(fmu)?) });
        replies.send(&Reply::Serves(own.iter().map(served).collect::<io::Result<_>>()?), &[])?;
        let find = |digest: Digest| {
            let found = own.iter().find(|fmu| fmu.digest == digest);
            found.ok_or_else(|| io::Error::other("the client asked for an FMU that is not served"))
        };
        let wanted = match requests.receive(&mut [])? {
            Order::Start(wanted) => wanted,
            Order::Describe(digest) => {
                let fmu = find(digest)?;
                return replies
                    .send(&Reply::Description(description(fmu)?, fmu.terminal_bytes().ok()), &[])
                    .map(|()| None);
            }
        };
        let (scratch, mut instance) = (Scratch::create()?, self.launcher.command("host"));
        let (unpacked, working) = (scratch.join("fmu"), scratch.join("work"));
        fs::create_dir(&working)?;
        let fmu = if own.is_empty() {
            instance.arg("--for-owner").envs(&wanted.env);
            receive(&wanted, &working, requests, replies)?
        } else if wanted.files.is_empty() && wanted.env.is_empty() {
            instance.arg("--for-customer");
            find(wanted.fmu)?.clone()
        } else {
            return Err(io::Error::other("the client asked for `files` or `env`"));
        };
        let library = fmu.library(wanted.interface).ok_or_else(|| {
            io::Error::other(format!("the FMU has no binary for that machine, which is {}", platform::tuple()))
        })?;
        fmu.unpack(&unpacked).map_err(io::Error::other)?;
        instance.arg("--unpacked").arg(unpacked).args(["--library", &library.name]).current_dir(working);
        Ok(Some((scratch, instance)))
    }

    fn refusal(&self, error: &io::Error) -> ModelError {
        if self.fmus.is_empty() {
            return ModelError::Machine(format!("cannot run on its host: {error}"));
        }
        self.open_log().into_iter().for_each(|mut log| _ = writeln!(log, "{error}"));
        ModelError::Machine("cannot run on its host: only the supplier's log says why".into())
    }

    fn open_log(&self) -> Option<File> {
        File::options().create(true).append(true).open(self.log?).ok()
    }
}

/// Puts the client's `files` into the working folder, and gives its FMU. It is asked for each that the cache lacks.
fn receive(wanted: &Wanted, working: &Path, requests: &mut Receiver<File>, replies: &Replies) -> io::Result<Fmu> {
    let cache = Cache::open()?;
    let mut get = |digest: Digest| {
        cache.get(digest, |file| {
            replies.send(&Reply::Lacks(digest), &[])?;
            loop {
                match requests.receive::<Vec<u8>>(&mut [])? {
                    part if part.is_empty() => return Ok(()),
                    part => file.write_all(&part)?,
                }
            }
        })
    };
    for (name, digest) in &wanted.files {
        let is_plain = |part: &str| !["", ".", ".."].contains(&part) && platform::is_plain_name(part);
        if !name.split(['/', '\\']).all(is_plain) {
            return Err(io::Error::other(format!("no file can be called `{name}` there")));
        }
        let copy = working.join(name);
        copy.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::copy(get(*digest)?, &copy)?;
        // It may be a program that the FMU starts.
        platform::make_executable(&File::open(copy)?)?;
    }
    Fmu::open(&get(wanted.fmu)?).map_err(io::Error::other)
}
