//! The command line: arguments, progress and exit codes. Nothing else prints.

mod accept;
mod baseline;
mod bisect;
mod check;
mod compare;
mod compile;
mod console;
mod converge;
mod demo;
mod describe;
mod detect;
mod diagnose;
mod early;
mod exit;
mod flags;
mod gate;
mod history;
mod host;
mod init;
mod inspect;
mod job;
mod outputs;
mod plot;
mod progress;
mod regress;
mod run;
mod scatter;
mod schedule;
mod sensitivity;
mod slurm;
mod store;
mod sweep;
mod tables;
mod values;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::workflow::Document;
use exit::{Exit, Stop};

const AFTER_HELP: &str = "\
Example:
  adioss demo

W0 is the workflow with every module in its reference version, and W1 the one with all updates.

Exit codes:
  0  answered, or passed        3  a simulation failed
  1  the gate failed            4  inconclusive
  2  bad input or usage       130  interrupted";

#[derive(Parser)]
#[command(name = "adioss", version, about, after_help = AFTER_HELP, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// A command's help text is on its `Args`.
#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Inspect(inspect::Args),
    Compile(compile::Args),
    Check(check::Args),
    Run(run::Args),
    Sweep(sweep::Args),
    Converge(converge::Args),
    Diagnose(diagnose::Args),
    Scatter(scatter::Args),
    Baseline(baseline::Args),
    Regress(regress::Args),
    History(history::Args),
    Accept(accept::Args),
    Bisect(bisect::Args),
    Compare(compare::Args),
    Detect(detect::Args),
    Schedule(schedule::Args),
    Sensitivity(sensitivity::Args),
    Store(store::Args),
    Host(host::Args),
    Describe(describe::Args),
    /// Prints the JSON Schema of the workflow file, for editors
    #[command(after_help = "Example:\n  adioss schema > workflow.schema.json")]
    Schema,
    /// Prints a shell's completion script
    #[command(after_help = "Example:\n  source <(adioss completions bash)")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Worker(worker::Args),
    #[command(hide = true)]
    Job(job::Args),
}

/// Runs the `adioss` command on this process's arguments, and gives its exit code.
pub fn command_line() -> ExitCode {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !crate::table::is_catching_panics() {
            print_panic(panic);
        }
    }));
    let exit = dispatch(Cli::parse().command).unwrap_or_else(|stop| {
        console::error(&stop.message);
        stop.exit
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command) -> Result<Exit, Stop> {
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Init(args) => init::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Check(args) => check::run(args),
        Command::Run(args) => run::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Converge(args) => converge::run(args),
        Command::Diagnose(args) => diagnose::run(args),
        Command::Scatter(args) => scatter::run(args),
        Command::Baseline(args) => baseline::run(args),
        Command::Regress(args) => regress::run(args),
        Command::History(args) => history::run(args),
        Command::Accept(args) => accept::run(args),
        Command::Bisect(args) => bisect::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Detect(args) => detect::run(args),
        Command::Schedule(args) => schedule::run(args),
        Command::Sensitivity(args) => sensitivity::run(args),
        Command::Store(args) => store::run(args),
        Command::Schema => console::json(&schemars::schema_for!(Document)).map(|()| Exit::Answered),
        Command::Completions { shell } => console::verbatim(&completions(shell)).map(|()| Exit::Answered),
        Command::Worker(args) => worker::run(args),
        Command::Host(args) => host::run(args),
        Command::Describe(args) => describe::run(args),
        Command::Job(args) => job::run(args),
    }
}

/// Without the commands that adioss only gives itself, which `clap_complete` would offer.
fn completions(shell: clap_complete::Shell) -> String {
    let all = Cli::command();
    let offered = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let (mut command, mut script) =
        (clap::Command::new("adioss").version(env!("CARGO_PKG_VERSION")).subcommands(offered), Vec::new());
    clap_complete::generate(shell, &mut command, "adioss", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completions_offer_only_the_users_commands() {
        let script = completions(clap_complete::Shell::Fish);
        assert!(script.contains(r#"-a "diagnose""#) && script.contains("-l budget"));
        assert!(!script.contains(r#"-a "worker""#));
    }

    #[test]
    fn every_command_has_help_with_an_example() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let example = format!("adioss {}", command.get_name());
            assert!(command.get_about().is_some(), "{example} has no summary");
            assert!(
                command.get_after_help().is_some_and(|help| help.to_string().contains(&example)),
                "{example} has no example"
            );
        }
    }
}
