//! Measures a store, and frees space in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::layout::{self, Area, Layout};
use super::{StoreError, lease, pins};
use crate::digest::Digest;

/// Longer than a cluster keeps a job waiting.
const BATCH_ABANDONED_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);

/// What to remove. With neither limit, that is everything that nothing protects.
#[derive(Clone, Debug, Default)]
pub struct Pruning {
    /// Removes what has not been used for this long.
    pub older_than: Option<Duration>,
    /// Removes what was used longest ago, until the store has at most this many bytes.
    pub max_size: Option<u64>,
    /// Baselines whose pins go first.
    pub unpin: Vec<String>,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Amount {
    pub files: usize,
    pub bytes: u64,
}

/// A store as it is after the pruning, if there was one.
#[derive(Debug, Default, Serialize)]
pub struct Survey {
    pub path: PathBuf,
    pub runs: Amount,
    pub fmus: Amount,
    /// The scenarios' tables and the modules' data files.
    pub inputs: Amount,
    /// Pins, histories, checkpoints, and the files of runs that are under way.
    pub other: Amount,
    pub total: Amount,
    /// The part that baselines and jobs on a cluster need.
    pub protected: Amount,
    pub baselines: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Amount>,
}

struct Item {
    area: Area,
    path: PathBuf,
    amount: Amount,
    idle: Duration,
    is_protected: bool,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.bytes += other.bytes;
    }
}

pub fn survey(root: &Path, pruning: Option<&Pruning>) -> Result<Survey, StoreError> {
    let layout = Layout::existing(root)?;
    let in_earnest = pruning.filter(|pruning| !pruning.dry_run);
    let _alone = in_earnest.map(|_| lease::exclude_others(&layout)).transpose()?;
    let protected = pins::protected(&layout, pruning.map_or(&[], |pruning| &pruning.unpin))?;
    let mut survey = Survey { path: layout.root.clone(), baselines: protected.baselines, ..Survey::default() };
    let mut items = items(&layout, protected.digests)?;
    for label in in_earnest.iter().flat_map(|pruning| &pruning.unpin) {
        remove(&layout, &layout.labelled(Area::Pins, label))?;
    }
    [Area::Pins, Area::Stale, Area::History, Area::Scratch]
        .iter()
        .for_each(|&area| survey.other += measure(&layout.folder(area)));
    survey.total = survey.other;
    let mut size = survey.total.bytes + items.iter().map(|item| item.amount.bytes).sum::<u64>();
    let mut removed = Amount::default();
    items.sort_by_key(|item| std::cmp::Reverse(item.idle));
    for item in items {
        if pruning.is_some_and(|pruning| pruning.takes(&item, size)) {
            in_earnest.map(|_| remove(&layout, &item.path)).transpose()?;
            size -= item.amount.bytes;
            removed += item.amount;
        } else {
            survey.count(&item);
        }
    }
    Ok(Survey { removed: pruning.map(|_| removed), ..survey })
}

impl Pruning {
    fn takes(&self, item: &Item, size: u64) -> bool {
        let limits = [self.older_than.map(|age| item.idle > age), self.max_size.map(|most| size > most)];
        !item.is_protected && (limits == [None, None] || limits.contains(&Some(true)))
    }
}

impl Survey {
    fn count(&mut self, item: &Item) {
        *match item.area {
            Area::Runs => &mut self.runs,
            Area::Fmus => &mut self.fmus,
            Area::Inputs | Area::Files => &mut self.inputs,
            _ => &mut self.other,
        } += item.amount;
        self.total += item.amount;
        if item.is_protected {
            self.protected += item.amount;
        }
    }
}

/// A batch may be on a cluster while no adioss watches it. It protects the files that it needs.
fn items(layout: &Layout, mut protected: BTreeSet<Digest>) -> Result<Vec<Item>, StoreError> {
    let item = |area, path: PathBuf, is_protected| Item {
        area,
        amount: measure(&path),
        idle: lease::idle_time(&path),
        path,
        is_protected,
    };
    let (mut items, mut ordered) = (Vec::new(), BTreeSet::new());
    for batch in layout::list(&layout.folder(Area::Batches))? {
        let orders = if lease::idle_time(&batch) < BATCH_ABANDONED_AFTER { layout::orders(&batch) } else { Vec::new() };
        orders.iter().flat_map(fs::read).for_each(|order| ordered.extend(pins::digests_in(&order)));
        items.push(item(Area::Batches, batch, !orders.is_empty()));
    }
    let checkpoints = layout.files(Area::Checkpoints)?.into_iter();
    items.extend(checkpoints.map(|(key, path)| item(Area::Checkpoints, path, ordered.contains(&key))));
    protected.extend(ordered);
    for area in [Area::Runs, Area::Fmus, Area::Inputs, Area::Files] {
        items.extend(
            layout.files(area)?.into_iter().map(|(digest, path)| item(area, path, protected.contains(&digest))),
        );
    }
    Ok(items)
}

/// Links are not followed, and what another process removes meanwhile counts as nothing.
fn measure(path: &Path) -> Amount {
    let mut amount = Amount::default();
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => layout::list(path).iter().flatten().for_each(|inner| amount += measure(inner)),
        Ok(found) => amount = Amount { files: 1, bytes: found.len() },
        Err(_) => {}
    }
    amount
}

fn remove(layout: &Layout, path: &Path) -> Result<(), StoreError> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.map_err(|error| layout.unwritable(error))
}
