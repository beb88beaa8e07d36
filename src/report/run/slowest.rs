//! Names the module in whose calls a command's runs have spent most time.

use serde_json::{Value, json};

use crate::campaign::Campaign;
use crate::engine::SIMULATOR;
use crate::report::{Report, ReportError};

/// In seconds. Less has been seen too few times to tell.
const LEAST: f64 = 1.0;

impl Report {
    pub fn with_slowest(mut self, campaign: &Campaign) -> Result<Self, ReportError> {
        let Some((module, seconds, wall)) =
            campaign.slowest().filter(|(module, seconds, _)| *seconds > LEAST && module != SIMULATOR)
        else {
            return Ok(self);
        };
        let (mut result, part) = (serde_json::from_str::<Value>(&self.json)?, seconds / wall);
        result["slowest"] = json!({"module": module, "seconds": seconds, "part": part});
        self.page
            .summary
            .push(format!("The slowest module is {module}, with {:.0} % of the runs' time.", 100.0 * part).into());
        Self::new(&result, self.page, self.checks)
    }
}
