//! The `sizes` of a traffic: the built-in distributions, and CDF files in their four dialects.

use super::SizesModel;
use crate::input::table::Notation;
use crate::input::{Fault, InputError, Part, Source};
use crate::language::{File, Setup};
use paceline_core::units::{Bytes, Invalid};
use paceline_models::workload::{Interpolation, SizeDistribution};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Between {
    /// What lies between two points of the CDF.
    interpolation: Interpolation,
}

/// The web-search cluster of the DCTCP paper (Alizadeh et al., 2010); the mean is 1.7MB.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WebSearch(Between);

impl SizesModel for WebSearch {
    fn distribution(self, _: &Setup) -> Result<SizeDistribution, Fault> {
        Ok(SizeDistribution::web_search(self.0.interpolation))
    }
}

/// Facebook's Hadoop cluster (Roy et al., 2015); the mean is 120kB.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Hadoop(Between);

impl SizesModel for Hadoop {
    fn distribution(self, _: &Setup) -> Result<SizeDistribution, Fault> {
        Ok(SizeDistribution::hadoop(self.0.interpolation))
    }
}

/// Pareto's heavy tail, cut off at a greatest size.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Pareto {
    /// The lower it is, the heavier the tail.
    #[serde(default = "usual_shape")]
    shape: f64,
    /// The mean size, with the cut counted in.
    mean: Option<Bytes>,
    /// The least size, in place of the mean.
    min: Option<Bytes>,
    /// The greatest size.
    #[serde(default = "usual_max")]
    max: Bytes,
}

fn usual_shape() -> f64 {
    1.2
}

fn usual_max() -> Bytes {
    Bytes(1_000_000_000)
}

impl SizesModel for Pareto {
    fn distribution(self, _: &Setup) -> Result<SizeDistribution, Fault> {
        Invalid::unless(
            (0.1..=100.0).contains(&self.shape),
            "shape",
            "be from 0.1 to 100",
        )?;
        let most = self.max.0 as f64;
        let from = |least| SizeDistribution::pareto(self.shape, least, most);
        match (self.mean, self.min) {
            (None, Some(min)) => {
                Invalid::unless(
                    min.0 > 0 && min < self.max,
                    "min",
                    "be above zero and below `max`",
                )?;
                Ok(from(min.0 as f64))
            }
            (Some(mean), None) => {
                Invalid::unless(mean < self.max, "mean", "be below `max`")?;
                let mean = mean.0 as f64;
                Invalid::unless(
                    from(1.0).mean() <= mean,
                    "mean",
                    "be more than that of sizes from 1B up",
                )?;
                let mut bounds = 1.0..mean;
                for _ in 0..60 {
                    let middle = f64::midpoint(bounds.start, bounds.end);
                    bounds = if from(middle).mean() < mean {
                        middle..bounds.end
                    } else {
                        bounds.start..middle
                    };
                }
                Ok(from(bounds.start))
            }
            _ => Err("`pareto` needs either `mean` or `min`".into()),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Located {
    /// Lines of a size and the share of flows up to it, as a fraction or in percent.
    file: Part<File>,
    /// What a size of 1 stands for: 1B, or a packet's payload. pFabric's and Homa's files need it.
    unit: Option<Bytes>,
}

/// A CDF from a file.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CdfFile(Located, Between);

/// A file's points, with shares as it writes them.
struct Table<'a> {
    points: Vec<(f64, f64)>,
    columns: usize,
    stated_mean: Option<f64>,
    last_share: &'a str,
}

fn read(source: &Source) -> Result<Table<'_>, Fault> {
    let mut table = Table {
        points: Vec::new(),
        columns: 0,
        stated_mean: None,
        last_share: source.text(),
    };
    let lines = source
        .text()
        .lines()
        .map(|line| line.split('#').next().unwrap_or(line));
    let is_title = |line: &&str| {
        line.trim_start_matches([' ', '\t', '"', ',', ';'])
            .starts_with(char::is_alphabetic)
    };
    let mut lines = lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .skip_while(is_title)
        .peekable();
    let numbers = lines
        .peek()
        .map_or("", |first| &source.text()[source.offset_of(first)..]);
    let notation = Notation::of(numbers, numbers.contains(';'));
    let decimal = |word: &str, what: &str| -> Result<f64, InputError> {
        let number = notation
            .with_point(word)
            .map_err(|message| source.error(word, message))?
            .parse()
            .ok();
        let number = number.filter(|number: &f64| number.is_finite() && *number >= 0.0);
        number.ok_or_else(|| {
            source.error(
                word,
                format!("expected {what}, a number, but found `{word:.40}`"),
            )
        })
    };
    for (index, line) in lines.enumerate() {
        // Beside another separator, a comma with no space after it is for decimals.
        let has_other =
            line.contains(';') || line.trim().replace(", ", ",").contains(char::is_whitespace);
        let words = line.split(|c: char| c.is_whitespace() || c == ';' || (c == ',' && !has_other));
        let words = Vec::from_iter(
            words
                .map(|word| word.trim_matches('"'))
                .filter(|word| !word.is_empty()),
        );
        let (size, share) = match words[..] {
            [mean] if index == 0 => {
                table.stated_mean = Some(decimal(mean, "the mean size")?);
                continue;
            }
            [size, share] | [size, "1", share] if [0, words.len()].contains(&table.columns) => {
                (size, share)
            }
            _ => {
                return Err(source
                    .error(
                        line.trim(),
                        "every line must be `size share`, or every line `packets 1 share`",
                    )
                    .into());
            }
        };
        let point = (
            decimal(size, "a size")?,
            decimal(share.trim_end_matches('%'), "a share of the flows")?,
        );
        if table
            .points
            .last()
            .is_some_and(|before| point.0 < before.0 || point.1 < before.1)
        {
            return Err(source
                .error(
                    size,
                    "a CDF must ascend in both size and share, and this line is below the one above it",
                )
                .into());
        }
        table.points.push(point);
        table.columns = words.len();
        table.last_share = share;
    }
    Ok(table)
}

impl SizesModel for CdfFile {
    fn distribution(self, setup: &Setup) -> Result<SizeDistribution, Fault> {
        let Self(Located { file, unit }, Between { interpolation }) = self;
        let source = setup.file(file)?;
        let Table {
            points,
            columns,
            stated_mean,
            last_share,
        } = read(&source)?;
        Invalid::unless(unit != Some(Bytes(0)), "unit", "be above zero")?;
        let unit = match (unit, stated_mean) {
            (Some(unit), _) => unit.0 as f64,
            (None, _) if columns == 3 => {
                return Err(file.fault("with three columns this is a file of pFabric's, whose sizes are packets: add their payload, such as `unit: 1460B`"));
            }
            (None, Some(_)) => {
                let advice =
                    "add `unit: 1B` for bytes, or a packet's payload, such as `unit: 1442B`";
                return Err(file.fault(format!("with a mean on its first line this is a file of Homa's, whose sizes may be bytes or packets: {advice}")));
            }
            (None, None) => 1.0,
        };
        let whole = points.last().map(|last| last.1).filter(|share| {
            [1.0, 100.0]
                .iter()
                .any(|whole| (share / whole - 1.0).abs() < 1e-6)
        });
        let whole = whole.ok_or_else(|| {
            source.error(
                last_share,
                "a CDF must end at a share of 1, or of 100 in percent",
            )
        })?;
        let points = points
            .into_iter()
            .map(|(size, share)| (size * unit, share / whole))
            .collect();
        let sizes = SizeDistribution::new(points, interpolation)
            .ok_or_else(|| file.fault("its sizes are too large"))?;
        if let Some(stated) = stated_mean
            .map(|mean| mean * unit)
            .filter(|stated| (sizes.mean() / stated - 1.0).abs() > 0.01)
        {
            let mean = sizes.mean();
            setup.assume(format!("a CDF's mean is {mean:.0}B and not the {stated:.0}B that it states; Homa reads it with `interpolation: steps`"));
        }
        Ok(sizes)
    }
}
