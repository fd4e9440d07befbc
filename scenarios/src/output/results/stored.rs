//! Results that are read back from a folder.

use super::{FORMAT, folder};
use crate::input::{InputError, Source};
use crate::output::RunSummary;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::Path;

const MOST_BYTES: u64 = 1 << 30;

/// Reads one of the JSON files that carry a `format`.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, InputError> {
    let source = Source::read(path, MOST_BYTES)
        .map_err(|error| InputError::new(format!("cannot read {}: {error}", path.display())))??;
    let located = |error: serde_json::Error| {
        source.error_on_line(
            error.line(),
            error.column(),
            format!("these are not Paceline's results: {error}"),
        )
    };
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    match serde_json::from_str::<Versioned>(source.text())
        .map_err(located)?
        .format
    {
        ..=FORMAT => serde_json::from_str(source.text()).map_err(located),
        later => Err(InputError::new(format!(
            "{} has format {later}, from a later release; this one reads up to {FORMAT}",
            path.display()
        ))),
    }
}

/// The summary and run.json of a folder; or a summary's file alone.
pub(crate) fn read_run(path: &Path) -> Result<(RunSummary, Value), InputError> {
    if path.is_file() {
        return Ok((read_json(path)?, Value::Null));
    }
    if path.join(crate::output::results::folder::SWEEP).exists() {
        let advice =
            "its report.html compares its runs, and with --keep each has a folder under runs/";
        return Err(InputError::new(format!(
            "{} holds a sweep and not a run; {advice}",
            path.display()
        )));
    }
    Ok((
        read_json(&path.join(folder::SUMMARY))?,
        read_json(&path.join(folder::RUN))?,
    ))
}
