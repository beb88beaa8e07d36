//! Ends a run at the first row where its `until` is met.

use super::layout::Layout;
use super::module_runner::ModuleRunner;
use super::{EngineError, Run};
use crate::table::{INPUTS, Kind, TIME, owner};
use crate::workflow::Until;
use crate::workflow::kpi::{Formula, Quantity};

pub(super) struct Finish {
    /// With the cell and the kind of each variable. Without it, an FMU has to ask.
    condition: Option<(Formula, Vec<(usize, Kind)>)>,
}

impl Run {
    /// The first module that the condition of `until` reads.
    pub fn watched_by_until(&self) -> Option<String> {
        let columns = self.until.as_ref()?.columns();
        columns.iter().find(|column| *column != TIME && !column.starts_with(INPUTS)).map(|it| owner(it).to_owned())
    }
}

impl Finish {
    pub fn of(run: &Run, layout: &Layout) -> Result<Option<Self>, EngineError> {
        let bind = |mut condition: Formula| -> Result<_, EngineError> {
            let cells: Vec<usize> =
                condition.variables().iter().map(|column| layout.cell(column)).collect::<Result<_, _>>()?;
            let units: Vec<Quantity> =
                cells.iter().map(|&cell| Quantity::of(layout.headers[cell].unit.as_ref())).collect();
            condition.convert(&units).map_err(|_| EngineError::Missing("units that fit its `until`".into()))?;
            Ok((condition, cells.into_iter().map(|cell| (cell, layout.headers[cell].kind)).collect()))
        };
        run.until
            .as_ref()
            .map(|until| Ok(Self { condition: Until::condition(until).map(bind).transpose()? }))
            .transpose()
    }

    /// The module that ends the run at this row, if one does.
    #[inline(never)]
    pub fn ended_by(&mut self, run: &Run, row: &[f64], runners: &[ModuleRunner]) -> Option<String> {
        let Some((condition, cells)) = &mut self.condition else {
            let ended = runners.iter().find(|runner| runner.instances.iter().any(|it| it.has_ended_by(row[0])));
            return ended.map(|runner| runner.module.name.clone());
        };
        let holds = condition.value(cells.iter().map(|&(cell, kind)| kind.number(row[cell]))).abs() > 0.0;
        holds.then(|| run.watched_by_until().unwrap_or_default())
    }
}
