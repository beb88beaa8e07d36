//! The bundle's README. It is plain text, so that no name can turn into markup.

use std::path::Path;

use super::disclosure::Disclosure;
use super::files::{DATA, FMUS, INPUTS, OUTPUTS, README, UPDATED_WORKFLOW, WORKFLOW};
use super::outputs::Outputs;
use super::workflow::Draft;
use crate::fmu;
use crate::words;
use crate::workflow::{Scale, Side};

const TITLE: &str = "adioss bundle, format 1";
const LISTED: usize = 12;

pub fn is_bundle(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join(README)).is_ok_and(|text| text.starts_with(TITLE))
}

pub fn text(draft: &Draft, outputs: &Outputs) -> String {
    let Draft { module, inputs, .. } = draft;
    let ([reference, updated], [expected, actual]) = (draft.files, OUTPUTS);
    let [old, new] = module.pair().map(|version| version.source.digest());
    let (name, findings) = (&module.name, findings(draft, outputs).join("\n  "));
    // Converting a unit rounds, so the comparison cannot be exact then.
    let is_converted = module.version(Side::Updated).outputs.iter().any(|output| output.scale != Scale::IDENTITY);
    let tolerance = if is_converted { "1e-9+1e-9%" } else { "0" };
    let units = [inputs, &outputs.tables[0]].into_iter().flat_map(|table| table.columns.iter().skip(1));
    let units = units.filter_map(|column| Some(format!("\n  {}: {}", column.name(), column.header.unit.as_ref()?)));
    let (units, needs): (String, _) = (units.collect(), needs(draft));
    let (withheld, commands) = match !draft.disclosure.has_reference {
        true => (
            format!(
                "; it is not known to be yours, and is not included\n  {UPDATED_WORKFLOW}    the new version alone, which runs without it"
            ),
            format!("adioss run {UPDATED_WORKFLOW}"),
        ),
        false => {
            (String::new(), format!("adioss run {WORKFLOW} -o reference-run.csv\n  adioss run {WORKFLOW} --update all"))
        }
    };
    format!(
        "{TITLE}

Two versions of the module {name} were given the same inputs, recorded in a whole system.

  {findings}

Files

  {reference}   the version in use, BLAKE3 {old}{withheld}
  {updated}     the new version, BLAKE3 {new}
  {WORKFLOW}   the parameters and the step
  {INPUTS}      a row is set before the step that starts at its time, and is held during that step
  {expected}    the outputs of {reference}; a row is read after the step that ends at its time
  {actual}      the outputs of {updated}
{needs}
To reproduce it, run this in this folder. The last command fails for as long as the versions differ, so it also tests
a corrected version that is saved as {updated}.

  {commands} -o updated-run.csv
  adioss compare {expected} updated-run.csv --tolerance {tolerance}

adioss is a command-line program under the MIT licence, which the sender can pass on. Any other FMI tool will do too:
set the parameters of {WORKFLOW}, and feed it {INPUTS}.

Units

  time: s{units}
"
    )
}

/// What each version needs beside its FMU.
fn needs(draft: &Draft) -> String {
    let module = draft.module;
    let with_files = draft.disclosure.files.iter().zip(DATA).zip(FMUS).filter(|((names, _), _)| !names.is_empty());
    let mut text: String =
        with_files.map(|((_, data), fmu)| format!("  {data:<15} what {fmu} finds in its working folder\n")).collect();
    let left_out = Disclosure::whole(module).files[1].len() - draft.disclosure.files[1].len();
    if left_out > 0 {
        let files = words::count(left_out, "data file");
        text +=
            &format!("\nIt ran beside {files} of the version in use, which the sender may not be free to pass on.\n");
    }
    for (version, file) in module.pair().into_iter().zip(FMUS) {
        if let Some(fmu) = version.source.as_fmu().filter(|fmu| fmu.is_description()) {
            let hash = fmu.hash_on_host().map(|hash| format!(" with the BLAKE3 hash {hash}")).unwrap_or_default();
            text += &format!("\n{file} is only a description. Replace it by the FMU{hash} that your host served.\n");
        }
    }
    let env = &module.reference.needs.env.0;
    if !env.is_empty() {
        text += &format!(
            "\nIt ran with {} set in its environment. The values are not included.\n",
            words::list(env.keys())
        );
    }
    text
}

fn findings(draft: &Draft, outputs: &Outputs) -> Vec<String> {
    let (failure, differing) = (outputs.failure.iter(), &outputs.differing);
    let mut lines: Vec<String> =
        failure.map(|failure| format!("At {} s the new version {}.", failure.time, failure.cause)).collect();
    let parting = differing.iter().map(|divergence| divergence.first_time).reduce(f64::min);
    lines.extend(parting.map(|time| {
        format!("The versions part at {time} s. To see that, a run can stop there: set `stop` in the workflow.")
    }));
    lines.extend(differing.iter().take(LISTED).map(|divergence| format!("{divergence}.")));
    if differing.len() > LISTED {
        lines.push(format!("So do {}.", words::count(differing.len() - LISTED, "more output")));
    }
    let [old, new] = draft.module.pair().map(|version| &*version.source);
    // These lines name variables of the old version.
    let breaking =
        fmu::differences(old, new).into_iter().filter(|it| it.breaks_interface && draft.disclosure.has_reference);
    let breaking: Vec<String> =
        breaking.take(LISTED).map(|difference| format!("The interface changed: {difference}.")).collect();
    if lines.is_empty() {
        let rest = if breaking.is_empty() { " What was found lies elsewhere: its sender can tell you." } else { "" };
        lines.push(format!("Their outputs are the same.{rest}"));
    }
    lines.extend(breaking);
    lines
}
