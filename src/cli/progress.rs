//! Shows how far the runs are: as a bar in a terminal, as a line a minute in a log, and as JSON for the Python package.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::console;
use crate::campaign::{Progress, ProgressDisplay};
use crate::engine::Run;
use crate::escape::printable;
use crate::os::locked;
use crate::words::{duration, significant, some_of};

const LINE_EVERY: Duration = Duration::from_secs(60);

pub fn display() -> ProgressDisplay {
    if std::env::var_os("ADIOSS_PROGRESS").is_some_and(|form| form == "json") {
        return Arc::new(|Progress { round, runs, runs_done, steps, steps_done, .. }| {
            let fields =
                json!({"round": round, "runs": runs, "runs_done": runs_done, "steps": steps, "steps_done": steps_done});
            _ = io::stderr().write_all(format!("progress: {fields}\n").as_bytes());
        });
    }
    if !io::stderr().is_terminal() {
        let last = Mutex::new(Instant::now());
        return Arc::new(move |progress| {
            let mut last = locked(&last);
            if last.elapsed() >= LINE_EVERY && progress.runs_done < progress.runs {
                *last = Instant::now();
                console::note(&line(&progress));
            }
        });
    }
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3} %{msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let current: Mutex<Option<ProgressBar>> = Mutex::default();
    Arc::new(move |progress| {
        let mut current = locked(&current);
        if progress.runs_done == progress.runs {
            current.take().inspect(ProgressBar::finish_and_clear);
        } else {
            let bar = current.get_or_insert_with(|| ProgressBar::new(progress.steps).with_style(style.clone()));
            bar.set_prefix(round(&progress));
            bar.set_message(time_left(&progress));
            bar.set_position(progress.steps_done);
        }
    })
}

fn round(progress: &Progress) -> String {
    format!("Round {}: {} of {} runs done", progress.round, progress.runs_done, progress.runs)
}

fn time_left(progress: &Progress) -> String {
    progress.seconds_left.map(|left| format!(", about {} left", duration(left))).unwrap_or_default()
}

fn line(progress: &Progress) -> String {
    let under_way = progress.under_way.filter(|(run, _)| run.invocation.is_none()).map(|(run, rows)| {
        let [time, stop] = [rows.saturating_sub(1), run.steps].map(|row| significant(run.grid.time(row), 6));
        format!(". {} is at {time} of {stop} s", name(run))
    });
    printable(&format!("{}{}{}.", round(progress), time_left(progress), under_way.unwrap_or_default()))
}

fn name(run: &Run) -> String {
    let updated = run.updated();
    let mix = if updated.is_empty() { "nothing".into() } else { some_of(updated, 3) };
    format!("The {} of {} with {mix} updated", if run.recorded().is_some() { "replay" } else { "run" }, run.scenario)
}
