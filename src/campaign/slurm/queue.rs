//! What `squeue` says of each task of an array.

use std::collections::HashMap;

/// The job's name, the task's index, its state and the reason for that.
pub const FORMAT: &str = "--format=%j|%K|%T|%r";

/// Reasons for which a job waits for ever, or until an administrator steps in.
const HOPELESS: [&str; 9] = [
    "PartitionTimeLimit",
    "PartitionConfig",
    "BadConstraints",
    "InvalidAccount",
    "InvalidQOS",
    "DependencyNeverSatisfied",
    "MaxMemPerLimit",
    "AccountNotAllowed",
    "QOSNotAllowed",
];

/// A limit on one job or node stays as it is. One on all of a user's jobs eases as others end.
fn is_hopeless(reason: &str) -> bool {
    let is_limit = reason.starts_with("QOSMax") || reason.starts_with("AssocMax");
    let is_own = reason.contains("PerJob") || reason.contains("PerNode");
    HOPELESS.contains(&reason) || is_limit && is_own || reason.starts_with("QOSMin") || reason.ends_with("held")
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// Waiting, running, or about to run again.
    Alive,
    Completed,
    /// The controller keeps a job for only minutes after its end.
    Forgotten,
    /// The task itself gave up, and its log says why.
    Failed,
    /// Another try may succeed. The text completes "the job ...".
    Lost(&'static str),
    /// It has reached its time limit.
    TimedOut,
    /// Another try would end alike. The text completes "the job ...", and says what to change.
    Doomed(String),
}

/// By the job's name and the task's index. A line without a single index speaks for the tasks that have no line.
#[derive(Debug, Default)]
pub struct Queue(HashMap<(String, Option<usize>), State>);

impl Queue {
    pub fn parse(listing: &str) -> Self {
        let entry = |line: &str| {
            let [name, task, state, reason] = line.splitn(4, '|').map(str::trim).collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(((name.to_owned(), task.parse().ok()), State::of(state, reason)))
        };
        Self(listing.lines().filter_map(entry).collect())
    }

    pub fn state(&self, name: &str, task: usize) -> State {
        let listed = [Some(task), None].into_iter().find_map(|task| self.0.get(&(name.to_owned(), task)));
        listed.cloned().unwrap_or(State::Forgotten)
    }
}

impl State {
    /// A state that is not known here counts as alive, so that no run is paid for twice.
    fn of(state: &str, reason: &str) -> Self {
        match state {
            "COMPLETED" => Self::Completed,
            "CANCELLED" => Self::Lost("was cancelled"),
            "PREEMPTED" => Self::Lost("was preempted"),
            "NODE_FAIL" | "BOOT_FAIL" => Self::Lost("lost its node"),
            "FAILED" | "SPECIAL_EXIT" => Self::Failed,
            "PENDING" if reason.replace('_', " ") == "launch failed requeued held" => {
                Self::Lost("could not be launched")
            }
            "TIMEOUT" => Self::TimedOut,
            "DEADLINE" => Self::Doomed("could not end before its deadline; move that".into()),
            "OUT_OF_MEMORY" => Self::Doomed("ran out of memory; ask for more, as in --slurm-option=--mem=8G".into()),
            "PENDING" if is_hopeless(reason) => Self::Doomed(format!(
                "can never start ({reason}); change --slurm-time, --slurm-partition or --slurm-option"
            )),
            _ => Self::Alive,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_can_never_start_is_told_from_one_that_waits_its_turn() {
        let never = "QOSMaxCpuPerJobLimit,QOSMaxMemoryPerNode,AssocMaxWallDurationPerJobLimit,AssocMaxGRESPerJob,\
                     QOSMinCpuNotSatisfied,MaxMemPerLimit,QOSNotAllowed,user env retrieval failed requeued held";
        let later = "Priority,Resources,QOSMaxJobsPerUserLimit,AssocMaxJobsLimit,QOSGrpCpuLimit,JobArrayTaskLimit";
        for (reasons, is_doomed) in [(never, true), (later, false)] {
            for reason in reasons.split(',') {
                assert_eq!(matches!(State::of("PENDING", reason), State::Doomed(_)), is_doomed, "{reason}");
            }
        }
    }

    #[test]
    fn a_task_is_alive_unless_the_listing_says_otherwise() {
        let queue = Queue::parse(
            "CLUSTER: x\na|0|COMPLETING|None\na|1|CANCELLED|None\na|2|NEW_STATE|a|b\nb|0|COMPLETED|None\nb|1-9%2|PENDING|None\n",
        );
        let states =
            [("a", 0), ("a", 1), ("a", 2), ("a", 3), ("b", 0), ("b", 7)].map(|(name, task)| queue.state(name, task));
        use State::*;
        assert_eq!(states, [Alive, Lost("was cancelled"), Alive, Forgotten, Completed, Alive]);
    }
}
