//! `--executor slurm` against mock commands. `tests/outside/test_slurm.py` has the real ones.
#![cfg(unix)]

mod cluster;

use std::process::{Child, Command};

use crate::probe::{Fault, Probe};
use crate::store::{assert_ramps, entries};
use crate::support::Ran;
use cluster::{Cluster, WAITING};

const RUN: &str = "run w.yaml --json";
const UNREACHABLE: &str = "Unable to contact slurm controller (connect failure)";

fn ended(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

fn interrupted(child: Child) -> Ran {
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    ended(child)
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_round_is_one_array_with_the_users_options_and_any_path() {
    let cluster = Cluster::new(3);
    let flags = "--jobs 2 --slurm-partition long --slurm-time 2-12 --slurm-option --mem=4G";
    let store = "it's 100%j \"$HOME\" `x` \\ é";
    let run = || Ran::from(cluster.command(&format!("{RUN} {flags}")).args(["--store", store]).output().unwrap());
    assert_ramps(&run().says(&["Submitted 3 runs as Slurm job 4711"]), 3, 3);
    assert_ramps(&run(), 3, 0);
    assert_eq!(cluster.arrays(), ["0-2%2"]);
    assert!(cluster.calls("sbatch")[0].contains("--partition=long --time=2-12 --mem=4G"));
    assert_eq!(entries(&cluster.project.path(store).join("batches")).len(), 0);
}

#[test]
fn runs_beyond_the_limits_of_an_array_share_its_tasks() {
    let cluster = Cluster::new(7).complaints("sbatch", &["QOSMaxSubmitJobPerUserLimit"]);
    cluster.project.write("cluster/config", "MaxArraySize            = 4\n");
    assert_ramps(&cluster.adioss(RUN), 7, 7);
    assert_ramps(&cluster.adioss(&format!("{RUN} --fresh --slurm-array-size 3")), 7, 7);
    assert_eq!(cluster.arrays(), ["0-3", "0-1", "0-2"]);
    cluster.project.write("cluster/config", "MaxArraySize            = 0\n");
    cluster.adioss(&format!("{RUN} --fresh")).exits(2).says(&["no job arrays"]);
}

#[test]
fn only_lost_runs_are_submitted_again() {
    let held = "PENDING|launch failed requeued held";
    let cluster = Cluster::new(6).fates(&["CANCELLED|None", "PREEMPTED|None", "", "NODE_FAIL|None", "unlisted", held]);
    assert_ramps(&cluster.adioss(RUN).says(&["was preempted", "submitted again"]), 6, 6);
    assert_eq!(cluster.arrays(), ["0-5", "0-4"]);
    assert!(!cluster.project.read("cluster/queue").contains("PENDING"));
}

#[test]
fn retries_end_and_what_was_finished_is_kept() {
    let cluster = Cluster::new(2).fates(&["", "FAILED|None", "FAILED|None"]);
    cluster.adioss(&format!("{RUN} --slurm-retries 1")).exits(4).says(&["2 attempts", "must see the store"]);
    assert_ramps(&cluster.adioss(RUN), 2, 1);
}

#[test]
fn what_another_try_cannot_mend_says_what_to_change() {
    for (fate, mend) in [
        ("TIMEOUT|TimeLimit", "raise --slurm-time"),
        ("OUT_OF_MEMORY|None", "--mem="),
        ("PENDING|PartitionTimeLimit", "can never start"),
    ] {
        let cluster = Cluster::new(2).fates(&[fate, WAITING]);
        cluster.adioss(RUN).exits(4).says(&[mend]);
        assert_eq!(cluster.arrays().len(), 1);
        assert!(!cluster.project.read("cluster/queue").contains("PENDING"));
    }
}

#[test]
fn a_job_at_its_time_limit_goes_on_for_as_long_as_it_makes_progress() {
    for (serialises, jobs) in [(true, 3), (false, 2)] {
        let cluster = Cluster::new(1).fates(&["+TIMEOUT|TimeLimit"; 2]);
        // The first job is killed in its fourth step, and the second in its seventh, or else in its third.
        let (starts, second) = (cluster.project.path("starts"), if serialises { 0.75 } else { 0.25 });
        let script = format!(
            "echo >>{0}; case $(wc -l <{0}) in *1) printf 'fault kill\\nfault_time 0.375';; *2) printf 'fault kill\\nfault_time {second}';; esac",
            starts.display()
        );
        let probe = Probe::integrator().first_runs(script);
        let probe = if serialises { probe.serialises("rightly") } else { probe };
        probe.write(cluster.project.path("ramp.fmu"));
        let ran = cluster.adioss(&format!("{RUN} --checkpoint 1e-9 --slurm-retries 0"));
        let ran = ran.says(&["time limit", "go on from their checkpoints"]);
        if serialises {
            assert_ramps(&ran, 1, 1);
        } else {
            ran.exits(4).says(&["without a new checkpoint"]);
        }
        assert_eq!(cluster.arrays().len(), jobs);
    }
}

#[test]
fn a_models_failure_reads_as_it_does_locally_once_it_has_repeated() {
    for fault in [Fault::Crash, Fault::Hang] {
        let cluster = Cluster::new(1);
        Probe::integrator().fault(fault, 0.5).write(cluster.project.path("ramp.fmu"));
        let there = cluster.adioss(&format!("{RUN} --timeout 1 -o there.csv")).exits(3).says(&["fault at time=0.5"]);
        let here = cluster.project.adioss(&format!("{RUN} --timeout 1 -o here.csv")).exits(3);
        assert_eq!(there.json(), here.json());
        assert_eq!(cluster.project.read("there.csv"), cluster.project.read("here.csv"));
        assert_eq!(cluster.arrays(), ["0-0", "0-0%1"]);
    }
}

#[test]
fn a_model_is_not_blamed_for_a_crash_in_a_job_that_slurm_ended() {
    let cluster = Cluster::new(1).fates(&["+TIMEOUT|TimeLimit"]);
    Probe::integrator().fault(Fault::Crash, 0.5).write(cluster.project.path("ramp.fmu"));
    cluster.adioss(RUN).exits(4).says(&["time limit"]);
}

#[test]
fn nor_for_one_in_a_job_that_slurm_has_forgotten() {
    let cluster = Cluster::new(1).fates(&["+unlisted"; 2]);
    Probe::integrator().fault(Fault::Crash, 0.5).write(cluster.project.path("ramp.fmu"));
    cluster.adioss(&format!("{RUN} --slurm-retries 1")).exits(4).says(&["left the queue"]);
}

#[test]
fn files_env_and_seats_hold_on_the_nodes() {
    let cluster = Cluster::new(3);
    let store = cluster.project.path(".adioss");
    let script =
        format!(r#"[ -e map.txt -a "${{#KEY}}$ADIOSS_MODULE_ENV" = 8 ] && ! grep -rq "$KEY" {}"#, store.display());
    Probe::integrator().first_runs(script).write(cluster.project.path("ramp.fmu"));
    cluster.project.edit("w.yaml", "ramp.fmu", "ramp.fmu, files: [map.txt], env: {KEY: a-secret}, seats: 2");
    cluster.project.write("map.txt", "1");
    assert_ramps(&cluster.adioss(&format!("{RUN} --timeout 5")), 3, 3);
    assert_eq!(cluster.arrays(), ["0-2%2"]);
}

#[test]
fn a_stored_run_is_no_answer_to_a_request_to_simulate_again() {
    let cluster = Cluster::new(1).fates(&["", "CANCELLED|None"]);
    cluster.adioss("baseline w.yaml").exits(0);
    cluster.adioss("baseline w.yaml --fresh").exits(0);
    assert_eq!(cluster.arrays().len(), 3);
}

#[test]
fn a_silent_controller_is_waited_for_and_gets_no_job_twice() {
    let cluster = Cluster::new(1)
        .fates(&[WAITING])
        .complaints("sbatch", &[UNREACHABLE, "Socket timed out on send/recv operation (too late)"])
        .complaints("squeue", &["", UNREACHABLE]);
    let child = cluster.start(RUN);
    crate::store::wait_until(|| cluster.calls("squeue").len() > 3);
    assert!(cluster.run_task(0));
    assert_ramps(&ended(child).says(&["Slurm does not answer"]), 1, 1);
    assert_eq!(cluster.arrays().len(), 2);
}

#[test]
fn patience_ends_and_the_jobs_go_on() {
    let cluster = Cluster::new(1).fates(&[WAITING]).complaints("squeue", &[UNREACHABLE; 9]);
    cluster.adioss(&format!("{RUN} --slurm-patience 1")).exits(4).says(&[UNREACHABLE, "reattaches"]);
    assert!(cluster.run_task(0));
    assert_ramps(&cluster.adioss(RUN), 1, 0);
    assert_eq!(cluster.batches().len(), 0);
}

#[test]
fn a_restart_reattaches_and_pruning_spares_what_the_jobs_need() {
    let cluster = Cluster::new(3).fates(&["", WAITING, WAITING]);
    kill(cluster.start(RUN));
    assert_eq!(cluster.project.adioss("store --prune --max-size 1GB --json").exits(0).json()["fmus"]["files"], 1);
    let dry = cluster.project.adioss("store --prune --dry-run --json").json();
    assert_eq!([&dry["fmus"]["files"], &dry["runs"]["files"]], [1, 0]);
    let child = cluster.start(RUN);
    assert!(cluster.run_task(1) && cluster.run_task(2));
    assert_ramps(&ended(child).says(&["Reattached", "2 runs"]), 3, 2);
    assert_eq!((cluster.arrays().len(), cluster.batches().len()), (1, 0));
}

#[test]
fn jobs_that_were_lost_during_a_restart_cost_no_retry() {
    let cluster = Cluster::new(1).fates(&[WAITING]);
    kill(cluster.start(RUN));
    cluster.project.write("cluster/queue", "");
    assert_ramps(&cluster.adioss(&format!("{RUN} --slurm-retries 0")), 1, 1);
    assert_eq!(cluster.batches().len(), 0);
}

#[test]
fn a_damaged_order_is_refused_by_its_task_and_written_anew() {
    let cluster = Cluster::new(1).fates(&[WAITING]);
    let child = cluster.start(RUN);
    crate::store::alter(&cluster.batches()[0].join("0.order"));
    assert!(!cluster.run_task(0));
    cluster.project.edit("cluster/queue", WAITING, "FAILED|None");
    assert_ramps(&ended(child).says(&["damaged"]), 1, 1);
}

#[test]
fn a_completed_job_whose_result_never_shows_is_submitted_again() {
    let cluster = Cluster::new(1).fates(&["COMPLETED|None"]);
    assert_ramps(&cluster.adioss(&format!("{RUN} --slurm-patience 0")).says(&["no sound result"]), 1, 1);
}

#[test]
fn ctrl_c_cancels_the_jobs_or_says_how_to() {
    let cluster = Cluster::new(1).fates(&[WAITING, WAITING]).complaints("scancel", &["", UNREACHABLE]);
    interrupted(cluster.start(RUN)).exits(130);
    assert!(cluster.project.read("cluster/queue").contains("CANCELLED"));
    assert_eq!(cluster.batches().len(), 0);
    interrupted(cluster.start(RUN)).says(&["cancel them with `scancel --name=adioss-"]);
}

#[test]
fn mistakes_are_usage_errors_that_leave_nothing_behind() {
    let cluster = Cluster::new(1).complaints("sbatch", &["Invalid partition name specified"]);
    cluster.adioss(RUN).exits(2).says(&["sbatch refused", "Invalid partition"]);
    let without_slurm = cluster.command(RUN).env("PATH", cluster.project.path("nowhere")).output().unwrap();
    Ran::from(without_slurm).exits(2).says(&["cannot start sbatch", "--executor local"]);
    cluster.adioss(&format!("{RUN} --slurm-option=--array=1-9")).exits(2).says(&["--array"]);
    cluster.project.adioss(&format!("{RUN} --slurm-time 5")).exits(2).says(&["--executor"]);
    assert_eq!(cluster.batches().len(), 0);
}
