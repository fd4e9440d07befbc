//! Runs programs in turn, so that a noisy machine slows them alike, and takes medians.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One run of a whole process.
pub struct Run {
    pub wall_s: f64,
    /// The time of set-up and the time after it, for a `sim` that was given `--out`.
    pub setup_s: f64,
    pub loop_s: f64,
    pub cpu_s: f64,
    pub peak_mb: f64,
    pub output: String,
}

fn figure(json: &str, pointer: &str) -> f64 {
    let json: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
    json.pointer(pointer)
        .and_then(serde_json::Value::as_f64)
        .unwrap_or(f64::NAN)
}

impl Run {
    /// A number in the JSON that the program printed, by its pointer.
    pub fn figure(&self, pointer: &str) -> f64 {
        figure(&self.output, pointer)
    }

    pub fn hops_a_second(&self) -> f64 {
        self.figure("/packets/hops") / self.wall_s
    }
}

pub struct Bench {
    pub rounds: usize,
    /// Where release builds are.
    pub binaries: PathBuf,
    /// The programs' working folder.
    pub scratch: tempfile::TempDir,
}

/// A path from the root of the repository, unless it is absolute.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

impl Bench {
    pub fn new(rounds: usize) -> Result<Self> {
        let binaries = std::env::current_exe()?.with_file_name("");
        Ok(Self {
            rounds: rounds.max(1),
            binaries,
            scratch: tempfile::tempdir()?,
        })
    }

    /// `program run SCENARIO --json` on so many engines, with these `--set`s.
    pub fn program(&self, program: &str, scenario: &str, engines: &str, sets: &[&str]) -> Command {
        let mut command = Command::new(self.binaries.join(program));
        command.arg("run").arg(in_repository(scenario)).args([
            "--json",
            "--quiet",
            "--engines",
            engines,
        ]);
        command.args(sets.iter().flat_map(|set| ["--set", set]));
        command
    }

    pub fn sim(&self, scenario: &str, engines: &str, sets: &[&str]) -> Command {
        self.program("sim", scenario, engines, sets)
    }

    /// Writes a file into the programs' folder, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> Result<String> {
        let path = self.scratch.path().join(name);
        std::fs::write(&path, text)?;
        Ok(path.display().to_string())
    }

    pub fn once(&self, command: &mut Command) -> Result<Run> {
        let started = Instant::now();
        let mut output = String::new();
        let child = command
            .current_dir(self.scratch.path())
            .stdout(Stdio::piped())
            .spawn();
        let mut child =
            child.map_err(|error| format!("cannot start {:?}: {error}", command.get_program()))?;
        child
            .stdout
            .take()
            .ok_or("no output")?
            .read_to_string(&mut output)?;
        let ended = child.wait4()?;
        if !ended.status.success() {
            return Err(format!("{command:?} failed: {}", ended.status).into());
        }
        let cpu_s = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        let wall_s = started.elapsed().as_secs_f64();
        let folder = command
            .get_args()
            .skip_while(|&argument| argument != "--out")
            .nth(1);
        let facts = folder
            .map(|folder| {
                std::fs::read_to_string(self.scratch.path().join(folder).join("run.json"))
            })
            .and_then(std::io::Result::ok)
            .unwrap_or_default();
        Ok(Run {
            setup_s: figure(&facts, "/setup_s"),
            loop_s: figure(&facts, "/wall_s"),
            wall_s,
            cpu_s,
            peak_mb: ended.rusage.maxrss as f64 / 1e6,
            output,
        })
    }

    /// Runs each command once in each round.
    pub fn alternate(&self, commands: impl IntoIterator<Item = Command>) -> Result<Rounds> {
        let mut commands: Vec<_> = commands.into_iter().collect();
        let round = |_| {
            commands
                .iter_mut()
                .map(|command| self.once(command))
                .collect()
        };
        Ok(Rounds((0..self.rounds).map(round).collect::<Result<_>>()?))
    }
}

pub struct Rounds(Vec<Vec<Run>>);

impl Rounds {
    /// The median over the rounds of a figure from one round's runs.
    pub fn median(&self, figure: impl Fn(&[Run]) -> f64) -> f64 {
        median(self.0.iter().map(|round| figure(round)))
    }
}

pub fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// The same command, writing its results into a folder.
pub fn with_out(mut command: Command, folder: &str) -> Command {
    command.args(["--out", folder, "--replace"]);
    command
}
