//! The flags that say which two workflows are compared, and what is written of them.

use std::path::{Path, PathBuf};

use super::{Subject, inputs_of};
use crate::cli::exit::Stop;
use crate::cli::outputs;
use crate::error::StudyError;
use crate::release::Releases;
use crate::workflow::Workflow;

/// One file with `update` keys, two files, or two revisions of one file.
#[derive(clap::Args, Clone)]
#[command(about = None, long_about = None)]
pub struct Sides {
    #[command(flatten)]
    pub subject: Subject,
    /// A later workflow file. It is W1 and gives the KPIs, and the first file is W0
    #[arg(value_name = "NEW.yaml")]
    new: Option<PathBuf>,
    /// W0 is the workflow in this Git revision
    #[arg(long, value_name = "REV", conflicts_with = "new")]
    from: Option<String>,
    /// W1 is the workflow in this Git revision [default: the files on disk]
    #[arg(long, value_name = "REV", requires = "from")]
    to: Option<String>,
}

impl From<Subject> for Sides {
    fn from(subject: Subject) -> Self {
        Self { subject, new: None, from: None, to: None }
    }
}

impl Sides {
    /// W1's file.
    pub fn path(&self) -> &Path {
        self.new.as_ref().unwrap_or(&self.subject.workflow)
    }

    pub fn are_releases(&self) -> bool {
        self.new.is_some() || self.from.is_some()
    }

    /// As they were typed.
    pub fn words(&self) -> Vec<String> {
        let files = [Some(&self.subject.workflow), self.new.as_ref()].into_iter().flatten();
        let revisions = [("--from", &self.from), ("--to", &self.to)];
        let revisions = revisions.into_iter().filter_map(|(flag, it)| Some([flag.to_owned(), it.clone()?]));
        files.map(|file| file.display().to_string()).chain(revisions.flatten()).collect()
    }

    /// All that the command reads of the disk, or `None` if a workflow cannot be read.
    pub fn inputs(&self) -> Option<Vec<PathBuf>> {
        let new = self.new.as_deref().map_or(Some(Vec::new()), inputs_of);
        Some([inputs_of(&self.subject.workflow)?, new?].concat())
    }

    pub fn load(&self) -> Result<Releases, StudyError> {
        let path = &self.subject.workflow;
        match (&self.new, &self.from) {
            (Some(new), _) => Releases::of_files(path, new),
            (None, Some(from)) => Releases::of_revisions(path, from, self.to.as_deref()),
            (None, None) => Ok(Releases::of_updates(Workflow::load(path)?)),
        }
    }
}

#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None)]
pub struct Ship {
    /// Write the workflow that takes as many changes as it can and still passes
    #[arg(long = "ship", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

impl Ship {
    /// An earlier command's file must not pass for this one's, and no input may be replaced.
    pub fn clear(&self, inputs: Option<&[PathBuf]>) -> Result<(), Stop> {
        let Some((file, inputs)) = self.file.as_ref().zip(inputs) else { return Ok(()) };
        outputs::check(file, inputs)?;
        crate::release::remove_shipped(file).map_err(Stop::from)
    }
}
