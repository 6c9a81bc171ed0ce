//! What a bisection has measured, so that it can go on after an interruption. Its choices follow
//! from the outcomes alone, so handing those back in order leads it to where it was.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::model::{Config, Failure, Measurement};

type Outcome = Result<Measurement, Failure>;

pub struct Notebook {
    path: PathBuf,
    file: File,
    earlier: HashMap<(String, Config), VecDeque<Outcome>>,
}

impl Notebook {
    pub fn open(path: PathBuf) -> Result<Self> {
        let trouble = || Failure::new(format!("cannot use `{}`", path.display()));
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .with_context(trouble)?;
        file.try_lock()
            .context("the same bisection is running in this folder")
            .with_context(trouble)?;
        let mut text = Vec::new();
        file.read_to_end(&mut text).with_context(trouble)?;
        let mut earlier = HashMap::<_, VecDeque<_>>::new();
        // A line that was cut off is simply measured again.
        for (arm, config, outcome) in
            text.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice)
        {
            earlier.entry((arm, config)).or_default().push_back(outcome);
        }
        Ok(Self { path, file, earlier })
    }

    /// How many outcomes are still to be handed back.
    pub fn unread(&self) -> usize {
        self.earlier.values().map(VecDeque::len).sum()
    }

    pub fn recall(&mut self, arm: &str, config: &Config) -> Option<Outcome> {
        self.earlier.get_mut(&(arm.to_owned(), config.clone()))?.pop_front()
    }

    pub fn write(&mut self, arm: &str, config: &Config, outcome: &Outcome) -> Result<()> {
        let line = format!("\n{}", serde_json::to_string(&(arm, config, outcome))?);
        let written = self.file.write_all(line.as_bytes());
        written.with_context(|| Failure::new(format!("cannot write `{}`", self.path.display())))
    }

    /// A notebook that is left behind only spares the next run its measurements.
    pub fn discard(self) {
        let _ = fs::remove_file(self.path);
    }
}
