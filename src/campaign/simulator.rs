//! Carries out a run of the user's own simulator: starts its command, passes on what it prints, and stores its table.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;
use walkdir::WalkDir;

use super::job::{Environments, Job};
use super::note::Note;
use super::protocol::{Unfinished, broken};
use super::run_folder::{NO_ROOM, RunFolder};
use crate::engine::{Call, CallCounters, Fault, FaultKind, Invocation};
use crate::fmu::{Log, Severity};
use crate::os::process::{self, End};
use crate::table::{self, Kind, Table, native};

const CALL: Call = Call { slot: 0, version: 0 };
const OUTPUT: &str = "adioss-output";
/// The shortest and the longest pause between two looks at the command.
const LOOKS: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(250)];

/// A longer line of the command's is passed on in parts.
const LONGEST_LINE: u64 = 1 << 16;

pub struct Simulation<'a> {
    pub job: &'a Job,
    pub invocation: &'a Invocation,
    pub env: &'a Environments,
    pub folder: &'a RunFolder,
    pub counters: CallCounters<'a>,
    pub log: &'a dyn Log,
}

impl Simulation<'_> {
    pub fn run(&self) -> Result<Note, Unfinished> {
        let (job, slots, cpu_before) = (self.job, self.job.run.slots(), process::cpu_seconds());
        let files = slots.iter().flat_map(|slot| slot.files);
        let own = self.folder.furnish(0, files.filter_map(|(name, it)| Some((name, job.files.get(it)?.as_path()))));
        let own = own
            .and_then(std::path::absolute)
            .map_err(|error| broken(format!("cannot prepare a folder in TMPDIR: {error}")))?;
        let output = own.join(OUTPUT).with_extension("csv");
        let status = self.execute(&own, &output);
        let table = match status {
            _ if self.folder.is_full() => return Err(self.fault(FaultKind::Machine, NO_ROOM)),
            Err(error) => Err(not_started(&own, &self.invocation.command[0], &error)),
            Ok(None) => return Err(self.fault(FaultKind::Hang, "was stopped at its `time_limit`")),
            Ok(Some(status)) if status.success() => read(&output).map(|table| self.without_secrets(table)),
            Ok(Some(status)) => match End::from(status) {
                End { how, was_killed: true } => {
                    return Err(self.fault(FaultKind::Machine, &format!("was killed from outside ({how})")));
                }
                End { how, .. } => Err(format!("failed ({how})")),
            },
        };
        let table = table.map_err(|cause| self.fault(FaultKind::Error, &cause))?;
        _ = std::fs::remove_file(&job.partial);
        let writer = native::write_rows(&job.partial, &table).map_err(broken)?;
        let note = Note {
            span: Some([table.time()[0], table.time()[table.rows() - 1]]),
            ..Note::new(job, table.rows() as u64, writer.checksum(), process::cpu_seconds() - cpu_before)
        };
        writer.finish(&serde_json::to_vec(&note).map_err(broken)?).map_err(broken)?;
        job.store_table().map(|()| note).map_err(broken)
    }

    fn fault(&self, kind: FaultKind, cause: &str) -> Unfinished {
        Unfinished::Fault(Fault { call: CALL, time: 0.0, kind, cause: self.redact(cause) })
    }

    fn redact(&self, text: &str) -> String {
        self.env.values().fold(text.to_owned(), |text, env| env.variables.redact(&text))
    }

    fn without_secrets(&self, mut table: Table) -> Table {
        let written = std::mem::take(&mut table.texts);
        for column in table.columns.iter_mut().filter(|column| column.header.kind == Kind::Text) {
            column.cells.iter_mut().for_each(|cell| *cell = table.texts.cell(&self.redact(written.text(*cell))));
        }
        table
    }

    fn pass_on(&self, line: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(line);
        (!text.trim_end().is_empty()).then(|| self.log.line(Severity::Info, text.trim_end()));
        line.clear();
    }

    /// Gives no status if it has reached its time limit. To the supervisor, a call ends whenever it prints or writes.
    fn execute(&self, own: &Path, output: &Path) -> io::Result<Option<ExitStatus>> {
        let Invocation { command, updates, scenario, seed, time_limit, .. } = self.invocation;
        let (copied, printed) = (own.join(&command[0]), own.with_file_name("printed"));
        let is_copied = Path::new(&command[0]).is_relative() && copied.is_file();
        if is_copied {
            crate::os::files::allow_to_run(&copied)?;
        }
        let console = File::create(&printed)?;
        let mut child = Command::new(if is_copied { copied.as_os_str() } else { command[0].as_ref() })
            .args(&command[1..])
            .current_dir(own)
            .envs(self.env.values().flat_map(|secrets| &secrets.variables.0))
            .env("ADIOSS_UPDATES", updates.iter().join(","))
            .env("ADIOSS_SCENARIO", scenario)
            .env("ADIOSS_OUTPUT", output)
            .env("ADIOSS_SEED", seed.to_string())
            .stdin(Stdio::null())
            .stderr(console.try_clone()?)
            .stdout(console)
            .spawn()?;
        let (mut printed, mut line, mut read) = (BufReader::new(File::open(printed)?), Vec::new(), 0);
        let (started, mut counter, mut seen) = (Instant::now(), self.counters.of(CALL), None);
        let is_late = || time_limit.is_some_and(|limit| started.elapsed().as_secs() >= limit);
        loop {
            let (status, was_late) = (child.try_wait()?, is_late());
            // It, or what it has left running, may print faster than this reads.
            let mut new = printed.get_ref().metadata()?.len().saturating_sub(read);
            while new > 0 && (status.is_some() || !is_late() || was_late && new < LONGEST_LINE) {
                let bytes = (&mut printed).take(new.min(LONGEST_LINE)).read_until(b'\n', &mut line)? as u64;
                (read, new) = (read + bytes, if bytes > 0 { new - bytes } else { 0 });
                if line.ends_with(b"\n") || line.len() as u64 >= LONGEST_LINE {
                    self.pass_on(&mut line);
                }
                counter.enter();
            }
            if status.is_some() || was_late {
                self.pass_on(&mut line);
                counter.leave();
                return if status.is_some() { Ok(status) } else { child.kill().map(|()| None) };
            }
            let written = Some(written(own.parent().unwrap_or(own)));
            if std::mem::replace(&mut seen, written) != written {
                counter.enter();
            }
            std::thread::sleep((started.elapsed() / 10).clamp(LOOKS[0], LOOKS[1]));
        }
    }
}

/// The system says that a script is missing if its interpreter is.
fn not_started(own: &Path, program: &str, error: &io::Error) -> String {
    let mut start = Vec::new();
    let is_there = File::open(own.join(program)).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok();
    let line = String::from_utf8_lossy(start.split(|&byte| byte == b'\n').next().unwrap_or_default());
    let remedy = match line.strip_prefix("#!") {
        Some(rest) if rest.ends_with('\r') => "it has the line ends of Windows, so save it with those of Unix".into(),
        Some(rest) => format!("check that it may be run, and that `{}` is installed", rest.trim()),
        None if is_there => "if it is a script, put its interpreter before it in `command`".into(),
        None => "install it, or give its whole path in `command`".to_owned(),
    };
    format!("could not be started ({program}: {error}); {remedy}")
}

/// The bytes in a folder, and when it was last written to.
fn written(folder: &Path) -> (u64, Option<SystemTime>) {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.fold((0, None), |(bytes, time), file| (bytes + file.len(), time.max(file.modified().ok())))
}

/// A column that happens to hold only whole numbers in one run is the same quantity as in the others.
fn read(output: &Path) -> Result<Table, String> {
    if !output.exists() {
        let files = output.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        let mut names = files.map(|file| file.file_name().to_string_lossy().into_owned());
        let other = names.find(|name| name.starts_with(OUTPUT)).map(|name| format!("; rename its `{name}` to that"));
        return Err(format!(
            "ended without writing a table to the file that ADIOSS_OUTPUT names{}",
            other.unwrap_or_default()
        ));
    }
    let unusable = |error: table::TableError| error.to_string().replace(&*output.to_string_lossy(), "ADIOSS_OUTPUT");
    let mut table = table::read(output).map_err(|error| format!("wrote no usable table ({})", unusable(error)))?;
    if table.rows() == 0 {
        return Err("wrote a table without a row".into());
    }
    for column in table.columns.iter_mut().filter(|column| column.header.kind == Kind::Integer) {
        column.header.kind = Kind::Real;
    }
    Ok(table)
}
