//! What has changed in a map or in formulas, and which of a map's changed cells the scenarios have visited.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::compare::Pair;
use crate::error::StudyError;
use crate::words::{self, count, significant};
use crate::workflow::computed::{Axis, Definition, Map};
use crate::workflow::{Module, Side, Version, Workflow};

/// How many cells are spelled out.
const LISTED: usize = 20;
/// Two grids whose union is larger are not compared point by point.
const MOST_POINTS: usize = 4_000_000;

/// By the number of a point, the scenarios in which it counted for an output.
type Visits = BTreeMap<usize, BTreeSet<String>>;

/// One line for each change.
pub fn changes(versions: [&Version; 2]) -> Vec<String> {
    match versions.map(|version| Definition::of(&*version.source)) {
        [Some(Definition::Formulas(old)), Some(Definition::Formulas(new))] => {
            let shown = |text: Option<&String>| text.cloned().unwrap_or("none".into());
            let names = old.texts.keys().merge(new.texts.keys()).dedup();
            let changed = names.filter(|name| old.texts.get(*name) != new.texts.get(*name));
            changed
                .map(|name| format!("{name}: {} -> {}", shown(old.texts.get(name)), shown(new.texts.get(name))))
                .collect()
        }
        _ => Maps::of(versions).map(|maps| maps.lines(None)).unwrap_or_default(),
    }
}

/// The lines of [`changes`] for a module whose versions are maps, with what `pairs` have visited.
pub fn visited_changes(
    workflow: &Workflow,
    module: &Module,
    pairs: &[Pair],
) -> Result<Option<Vec<String>>, StudyError> {
    let Some(maps) = Maps::of(module.pair()) else { return Ok(None) };
    let mut visits = Visits::new();
    for pair in pairs.iter().flat_map(Pair::parts).unique_by(|pair| pair.scenario().to_owned()) {
        let (scenario, mut visited) = (workflow.scenario(pair.scenario())?, vec![false; maps.grid.size()]);
        for side in [Side::Reference, Side::Updated] {
            let (received, set) =
                (pair.outcome(side).received_inputs(&module.name)?, module.parameters(side, &scenario.parameters));
            let fixed =
                |name: &str| set.iter().flatten().find(|(own, _)| own == name).and_then(|(_, value)| value.number());
            let columns =
                maps.grid.inputs.iter().map(|axis| (received.column(&axis.name), fixed(&axis.name))).collect_vec();
            let mut point = vec![0.0; columns.len()];
            for row in 0..received.rows() {
                for (input, (column, fixed)) in point.iter_mut().zip(&columns) {
                    *input = column.map(|column| column.cells[row]).or(*fixed).unwrap_or_default();
                }
                maps.grid.corners(&point, |number, _| visited[number] = true);
            }
        }
        for number in visited.iter().positions(|visited| *visited) {
            visits.entry(number).or_default().insert(scenario.name.clone());
        }
    }
    Ok(Some(maps.lines(Some(&visits))))
}

struct Maps<'a> {
    versions: [&'a Map; 2],
    /// With the points of both, and no outputs.
    grid: Map,
}

impl<'a> Maps<'a> {
    /// `None` unless they differ, and have the same inputs in the same units.
    fn of(versions: [&'a Version; 2]) -> Option<Self> {
        let [old, new] = versions.map(|version| Definition::of(&*version.source)?.map());
        let (old, new) = old.zip(new).filter(|(old, new)| old != new && old.inputs.len() == new.inputs.len())?;
        let union = |(old, new): (&Axis, &Axis)| {
            let values = old.values.iter().merge(&new.values).dedup().copied().collect();
            ((&old.name, &old.unit) == (&new.name, &new.unit)).then(|| Axis { values, ..old.clone() })
        };
        let grid =
            Map { inputs: old.inputs.iter().zip(&new.inputs).map(union).collect::<Option<_>>()?, outputs: Vec::new() };
        (grid.size() <= MOST_POINTS).then_some(Self { versions: [old, new], grid })
    }

    /// The count, and then the cells: the visited ones first, and among those the largest changes.
    fn lines(&self, visits: Option<&Visits>) -> Vec<String> {
        let [old, new] = self.versions;
        let alike =
            |output: &Axis| new.outputs.iter().position(|it| (&it.name, &it.unit) == (&output.name, &output.unit));
        let shared = old.outputs.iter().enumerate().filter_map(|(at, output)| Some((at, alike(output)?))).collect_vec();
        let (mut before, mut after, mut cells) =
            (vec![0.0; old.outputs.len()], vec![0.0; new.outputs.len()], Vec::new());
        for number in 0..self.grid.size() {
            let point = self.grid.point(number);
            old.look_up(&point, &mut before);
            new.look_up(&point, &mut after);
            let values = shared.iter().map(|&(old, new)| (number, old, [before[old], after[new]]));
            // A new point on the old surface differs from it by rounding.
            cells.extend(values.filter(|(.., [old, new])| (new - old).abs() > 1e-14 * old.abs().max(new.abs())));
        }
        let visitors = |number: &usize| visits.and_then(|visits| visits.get(number));
        let size = |[old, new]: &[f64; 2]| (new - old).abs() / old.abs().max(new.abs());
        cells.sort_by(|a, b| {
            visitors(&b.0).is_some().cmp(&visitors(&a.0).is_some()).then(size(&b.2).total_cmp(&size(&a.2)))
        });

        let visited = cells.iter().filter(|(number, ..)| visitors(number).is_some()).count();
        let remark = visits.map(|_| format!(", and the scenarios visited {visited} of them")).unwrap_or_default();
        let total = count(self.grid.size() * shared.len(), "cell");
        let regridded = old.inputs.iter().zip(&new.inputs).filter(|(old, new)| old.values != new.values);
        let counted = format!("{} of the map's {total} changed{remark}", cells.len());
        let mut lines = Vec::from_iter((!shared.is_empty()).then_some(counted));
        lines.extend(regridded.map(|(axis, _)| format!("the map has other points along {}", axis.name)));
        for (number, output, values) in cells.iter().take(LISTED) {
            let (Axis { name, unit, .. }, point) = (&old.outputs[*output], self.grid.point(*number));
            let place = |(axis, at): (&Axis, &f64)| {
                format!("{} {}", axis.name, words::with_unit(at.to_string(), axis.unit.as_deref()))
            };
            let [from, to] = values.map(|value| significant(value, 12).parse().unwrap_or(value).to_string());
            let remark = match visitors(number) {
                Some(scenarios) => format!(" (visited in {})", words::some_of(scenarios, 3)),
                None if visits.is_some() => " (not visited)".into(),
                None => String::new(),
            };
            let place = self.grid.inputs.iter().zip(&point).map(place).join(", ");
            lines.push(format!("{name} at {place}: {from} -> {}{remark}", words::with_unit(to, unit.as_deref())));
        }
        lines.extend((cells.len() > LISTED).then(|| format!("and {}", count(cells.len() - LISTED, "more cell"))));
        lines
    }
}
