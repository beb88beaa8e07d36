//! Calls Slurm's commands.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::runtime::Runtime;

use super::queue::{self, Queue};
use super::{MODULE_ENV, SlurmError};
use crate::campaign::job::Environments;
use crate::campaign::tail::plain_line;
use crate::os::process::{Family, describe_exit};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(150);
/// What `sbatch` says when it cannot know whether the controller took the job, or when that is only busy.
const PASSING: [&str; 7] =
    ["unable to contact", "timed out", "zero bytes", "temporarily", "standby mode", "try again", "no answer"];
/// What it says when an array is above the cluster's limit, or the user's.
const TOO_MANY: [&str; 2] = ["invalid job array", "maxsubmit"];
/// With these, adioss would lose sight of its jobs.
const RESERVED: [(&str, &str); 9] = [
    ("--array", "-a"),
    ("--job-name", "-J"),
    ("--output", "-o"),
    ("--error", "-e"),
    ("--clusters", "-M"),
    ("--wait", "-W"),
    ("--hold", "-H"),
    ("--wrap", "--wrap"),
    ("--test-only", "--test-only"),
];

/// What a command printed, or else its complaint.
pub type Reply<T> = Result<T, String>;

pub enum Submission {
    Accepted { id: String },
    Unanswered(String),
    TooMany(String),
    Refused(String),
}

pub struct Client(Runtime);

/// Says why a user's option cannot be passed on to `sbatch`.
pub fn check_option(option: &str) -> Result<(), String> {
    let name = option.split('=').next().unwrap_or(option);
    if !option.starts_with('-') || name.contains(' ') {
        return Err("give one sbatch option with its value, as in --slurm-option=--mem=4G".into());
    }
    // `sbatch` takes the start of a long option for the whole of it.
    match RESERVED.iter().find(|(long, short)| long.starts_with(name) || name.starts_with(short)) {
        Some(("--clusters", _)) => Err("set SLURM_CLUSTERS instead, which squeue and scancel obey too".into()),
        Some((long, _)) => Err(format!("adioss could not follow its jobs with {long}; leave it out")),
        None => Ok(()),
    }
}

impl Client {
    pub fn new() -> io::Result<Self> {
        tokio::runtime::Builder::new_current_thread().enable_all().build().map(Self)
    }

    /// The most tasks that an array may have, if the cluster tells.
    pub fn array_limit(&self) -> Option<usize> {
        array_limit(&self.call(command("scontrol").args(["show", "config"]), "scontrol").ok()?.ok()?)
    }

    /// The script opens its own log, since no escape lets every path through Slurm's patterns for file names.
    pub fn submit(
        &self,
        name: &str,
        array: &str,
        options: &[String],
        script: &Path,
        env: &Environments,
    ) -> Result<Submission, SlurmError> {
        let mut sbatch = command("sbatch");
        sbatch.env(MODULE_ENV, serde_json::json!(env).to_string());
        sbatch.args(options).args(["--parsable", "--output=/dev/null", "--error=/dev/null"]);
        sbatch.args([format!("--job-name={name}"), format!("--array={array}")]).arg(script);
        let says = |complaint: &str, signs: &[&str]| signs.iter().any(|sign| complaint.to_lowercase().contains(sign));
        Ok(match self.call(&mut sbatch, "sbatch")? {
            Ok(printed) => {
                let id = printed.lines().last().and_then(|line| line.split(';').next());
                Submission::Accepted { id: plain_line(id.unwrap_or_default()) }
            }
            Err(complaint) if says(&complaint, &TOO_MANY) => Submission::TooMany(complaint),
            Err(complaint) if says(&complaint, &PASSING) => Submission::Unanswered(complaint),
            Err(complaint) => Submission::Refused(complaint),
        })
    }

    /// By name, which is known before `sbatch` answers, and is no error once the controller has forgotten the job.
    pub fn queue(&self, names: &[&str]) -> Result<Reply<Queue>, SlurmError> {
        let mut squeue = command("squeue");
        squeue.args(["--noheader", "--me", "--all", "--array", "--states=all", queue::FORMAT]);
        Ok(self.call(squeue.arg(format!("--name={}", names.join(","))), "squeue")?.map(|text| Queue::parse(&text)))
    }

    pub fn cancel(&self, name: &str, only_pending: bool) -> Reply<()> {
        let mut scancel = command("scancel");
        scancel.arg(format!("--name={name}")).args(only_pending.then_some("--state=PENDING"));
        self.call(&mut scancel, "scancel").map_err(|error| error.to_string())?.map(drop)
    }

    /// In a process group of its own, so that Ctrl-C cannot cut a submission in half.
    fn call(&self, command: &mut Command, program: &'static str) -> Result<Reply<String>, SlurmError> {
        self.0.block_on(async {
            let missing = |source| SlurmError::Missing { program, source };
            let mut family = Family::spawn(command).map_err(missing)?;
            let (stdout, stderr) = (text_of(family.child.stdout.take()), text_of(family.child.stderr.take()));
            let output = async { Ok((tokio::try_join!(stdout, stderr)?, family.child.wait().await?)) };
            let Ok(output) = tokio::time::timeout(COMMAND_TIMEOUT, output).await else {
                return Ok(Err(format!("{program} gave no answer in {} s", COMMAND_TIMEOUT.as_secs())));
            };
            let ((stdout, stderr), status) = output.map_err(missing)?;
            Ok(match plain_line(&stderr) {
                _ if status.success() => Ok(stdout),
                complaint if complaint.is_empty() => Err(format!("{program} ended with {}", describe_exit(status))),
                complaint => Err(complaint),
            })
        })
    }
}

async fn text_of(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Without the variables by which a user's habits would hide jobs from it, or make it wait.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        // The last is what a job that runs this adioss was given, not what the new jobs get.
        let is_ours = ["SBATCH_WAIT", "SLURM_CPUS_PER_TASK"].contains(&name.as_str());
        if is_ours || name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") {
            command.env_remove(name);
        }
    }
    command.envs(std::env::var_os("SBATCH_CLUSTERS").map(|clusters| ("SLURM_CLUSTERS", clusters)));
    command
}

fn array_limit(configuration: &str) -> Option<usize> {
    let number_after = |key: &str| {
        let value = configuration.split_once(key)?.1.trim_start_matches([' ', '=']);
        value.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    };
    ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(number_after).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lower_of_the_two_array_limits_holds() {
        assert_eq!(array_limit("MailProg = x\nMaxArraySize            = 1001\nMaxJobCount = 7\n"), Some(1001));
        assert_eq!(array_limit("MaxArraySize = 1001\nSchedulerParameters = defer,max_array_tasks=50,x=1"), Some(50));
        assert_eq!(array_limit("nothing of the kind"), None);
    }

    #[test]
    fn options_that_would_hide_the_jobs_are_refused() {
        for option in ["--mem=4G", "-c4", "--exclusive", "--comment=two words", "--wait-all-nodes=1", "--account=a"] {
            assert_eq!(check_option(option), Ok(()));
        }
        for option in [
            "mem=4G",
            "--mem 4G",
            "--array=1-3",
            "-Jname",
            "--wait",
            "--clusters=other",
            "--cluster=other",
            "--arr=1",
            "--hold",
            "-H",
            "",
        ] {
            assert!(check_option(option).is_err(), "{option}");
        }
    }
}
