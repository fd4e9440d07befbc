//! A scenario file, and the changes that are made to it before it is built.

use crate::input::document::Document;
use crate::input::{InputError, Source, limits};
use crate::language;
use crate::language::setup::Files;
use crate::language::{Experiment, Registry};
use paceline_models::fluid::IntactLatencies;
use std::path::Path;
use std::sync::Arc;

/// A scenario that has been read as YAML, and not yet checked.
#[derive(Clone)]
pub struct Scenario {
    pub(crate) document: Arc<Document>,
    pub(crate) files: Files,
    /// It is there in the runs of a sweep that differ only in their events.
    pub(crate) intact_latencies: Option<IntactLatencies>,
}

impl Scenario {
    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        let unreadable =
            |error| InputError::new(format!("cannot read {}: {error}", path.display()));
        let source = Source::read(path, limits::SCENARIO_BYTES).map_err(unreadable)??;
        Ok(Self {
            document: Arc::new(Document::parse(source)?),
            files: Files {
                folder: path.parent().unwrap_or(path).to_owned(),
                ..Files::default()
            },
            intact_latencies: None,
        })
    }

    /// Reads YAML text. Its paths are relative to the current folder.
    pub fn parse(text: &str) -> Result<Self, InputError> {
        Ok(Self {
            document: Arc::new(Document::parse(Source::new("scenario", text))?),
            files: Files::default(),
            intact_latencies: None,
        })
    }

    /// Replaces or adds a value, as `--set PATH=VALUE` does.
    pub fn set(mut self, assignment: &str) -> Result<Self, InputError> {
        Arc::make_mut(&mut self.document).set(assignment)?;
        Ok(self)
    }

    /// Gives it a text, which is read wherever it names a text file of this name.
    pub fn with_file(mut self, name: &str, text: &str) -> Self {
        self.files.given.insert(name.to_owned(), text.into());
        self
    }

    /// Checks the scenario, and builds its network from these models.
    pub fn build(&self, registry: &Registry) -> Result<Experiment, InputError> {
        self.build_for_ranks(registry, 1)
    }

    /// The same for one of so many processes, each of which needs memory only for its own nodes.
    pub fn build_for_ranks(
        &self,
        registry: &Registry,
        ranks: usize,
    ) -> Result<Experiment, InputError> {
        language::build(self, registry, ranks).map_err(|fault| self.document.explain(fault))
    }
}
