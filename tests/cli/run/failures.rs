//! An FMU that fails is named, with its time and its log, and the rows so far are kept.

use crate::probe::{CRASH, Fault, Probe};
use crate::support::Project;

/// Enough rows that some are on the disk and some only in memory when the fault strikes, at 900 s.
fn project(faulty: Probe) -> Project {
    let project = Project::new();
    project.write("good.fmu", Probe::integrator().bytes()).write("bad.fmu", faulty.bytes());
    project.write(
        "w.yaml",
        "
time: {stop: 1000, step: 0.125}
modules:
  clock: {fmu: good.fmu, parameters: {u: 1}}
  pump: {fmu: good.fmu, update: {fmu: bad.fmu}}
  gauge: {fmu: good.fmu}
connections: [clock.y -> pump.u, pump.y -> gauge.u]
",
    );
    project
}

fn fails(fault: Fault, cause: &str) {
    for fmi in [2, 3] {
        let project = project(Probe::integrator().fmi(fmi).fault(fault, 900.0));
        let ran = project.adioss("run w.yaml --update pump -o t.csv --timeout 1 --json").exits(3);
        let failure = &ran.json()["failure"];
        assert_eq!([&failure["module"], &failure["version"], &failure["scenario"]], ["pump", "updated", "default"]);
        assert!((900.0..=900.125).contains(&failure["time"].as_f64().unwrap()), "{failure}");
        let logged = if matches!(fault, Fault::Nan | Fault::End) { "" } else { "fault at time=900" };
        assert!(
            [cause, logged, "updated version of pump"].iter().all(|part| ran.stderr.contains(part)),
            "{}",
            ran.stderr
        );
        let table = project.csv("t.csv");
        assert_eq!(table["clock.y"], table["time"]);
        assert!((7200..=7201).contains(&table["time"].len()), "{} rows", table["time"].len());
    }
}

#[test]
fn a_crash() {
    fails(Fault::Crash, &format!("crashed ({CRASH}"));
}

#[test]
fn a_call_to_exit() {
    fails(Fault::Exit, "exit code 7");
}

#[test]
fn a_hang() {
    fails(Fault::Hang, "--timeout");
}

#[test]
fn an_error_status() {
    fails(Fault::Error, "`error`");
    fails(Fault::Fatal, "`fatal`");
    fails(Fault::Discard, "`discard`");
}

#[test]
fn nan() {
    fails(Fault::Nan, "gave NaN for `y`");
}

#[test]
fn an_early_end() {
    fails(Fault::End, "before the stop time");
}

#[test]
fn an_end_at_the_stop_time_is_no_failure() {
    project(Probe::integrator().fault(Fault::End, 1000.0)).adioss("run w.yaml --update pump").exits(0);
}

#[test]
fn a_crash_among_threads_is_put_down_to_the_right_module() {
    let project = project(Probe::integrator().burns(0.001).fault(Fault::Crash, 2.0));
    project.write("good.fmu", Probe::integrator().burns(0.003).bytes());
    project.adioss("run w.yaml --update pump --jobs 3").exits(3).says(&["at 2 s", "updated version of pump crashed"]);
}

#[cfg(target_os = "linux")]
mod signals {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use super::*;
    use crate::support::Ran;

    /// The live processes whose working folder is in the project.
    fn processes(project: &Project) -> usize {
        let folder = project.path("").canonicalize().unwrap();
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        entries.filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&folder))).count()
    }

    fn eventually(condition: impl Fn() -> bool) -> bool {
        (0..1500).any(|_| {
            std::thread::sleep(Duration::from_millis(20));
            condition()
        })
    }

    fn signalled(signal: &str) -> (Project, Ran) {
        let project = project(Probe::integrator().fault(Fault::Hang, 900.0));
        project.edit("w.yaml", "update:", "isolate: true, update:").write("tmp/keep", "");
        // The tests themselves may run under `nohup`.
        let mut command = Command::new("env");
        command.args(["--default-signal=HUP", env!("CARGO_BIN_EXE_adioss")]).current_dir(project.path(""));
        command.args("run w.yaml --update pump -o t.csv".split(' '));
        let child =
            command.env("TMPDIR", project.path("tmp")).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The command, its worker, the run, and the isolated module; and the run has written its first rows.
        let written = || {
            let scratch = std::fs::read_dir(project.path(".adioss/scratch")).into_iter().flatten().flatten();
            let mut files = scratch.flat_map(|folder| std::fs::read_dir(folder.path()).into_iter().flatten().flatten());
            files.any(|file| file.metadata().is_ok_and(|file| file.len() > 100_000))
        };
        let was_under_way = eventually(|| processes(&project) == 4 && written());
        assert!(Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap().success());
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert!(was_under_way, "{ran:?}");
        assert!(
            eventually(|| processes(&project) == 0 && std::fs::read_dir(project.path("tmp")).unwrap().count() == 1)
        );
        (project, ran)
    }

    #[test]
    fn ctrl_c_keeps_the_rows_and_leaves_nothing_behind() {
        let (project, ran) = signalled("-INT");
        ran.exits(130).says(&["interrupted"]);
        assert!(project.csv("t.csv")["time"].len() > 4000);
    }

    #[test]
    fn so_does_a_lost_terminal() {
        let (project, ran) = signalled("-HUP");
        ran.exits(130);
        assert!(project.csv("t.csv")["time"].len() > 4000);
    }

    #[test]
    fn workers_do_not_outlive_a_killed_command() {
        signalled("-KILL").1.exits(-1);
    }
}

/// W0 ends after 20 steps, W1 after 200, and the `stop` is at 1000.
#[test]
fn a_budget_holds_when_w1_outlasts_w0() {
    let project = Project::new();
    project.write("m.fmu", Probe::integrator().bytes()).write(
        "w.yaml",
        "time: {stop: 1000, step: 1}\nscenarios: {s: {until: m.y >= 20}}\nkpis: {t: {value: final(time), tolerance: 1}}
modules: {m: {fmu: m.fmu, parameters: {u: 1}, update: {parameters: {gain: 0.1}}}}\n",
    );
    for (budget, verdict) in [(3.0, "inconclusive"), (10.5, "inconclusive"), (100.0, "explained")] {
        let report = project.adioss(&format!("diagnose w.yaml --json --budget {budget} --store s{budget}")).json();
        assert!(report["verdict"] == verdict && report["cost"]["runs"].as_f64().unwrap() <= budget, "{report}");
    }
}
