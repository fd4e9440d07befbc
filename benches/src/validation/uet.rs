//! The suites of uet-htsim, case by case beside that program. Its folder is given by path, and must have been built.

use super::beside;
use crate::measure::{Bench, Result, median};
use clap::Args;
use paceline::{Registry, Scenario};
use std::path::{Path, PathBuf};
use std::process::Command;

const SUITES: [&str; 6] = [
    "uec_sender",
    "uec_rcv",
    "load_balancing_snd",
    "load_balancing_rcv",
    "load_balancing_failed_snd",
    "load_balancing_failed_rcv",
];
const SEEDS: u32 = 5;
const TOLERANCE: f64 = 0.05;

#[derive(Args)]
pub struct UetHtsim {
    /// uet-htsim's folder, with `htsim_uec` built in `htsim/sim/build`
    #[arg(long, value_name = "DIR")]
    uet_htsim: PathBuf,
    /// Keeps what it prints for each case in this folder, and takes what is there in place of running it again
    #[arg(long, value_name = "DIR")]
    outputs: Option<PathBuf>,
}

/// The arguments of one run of `htsim_uec`.
struct Case {
    matrix: String,
    flags: Vec<String>,
}

/// The mean and the longest completion time, in microseconds.
type Times = [f64; 2];

fn times(micros: impl Iterator<Item = f64>) -> (Times, usize) {
    let micros = Vec::from_iter(micros);
    let mean = micros.iter().sum::<f64>() / micros.len() as f64;
    (
        [mean, micros.iter().copied().fold(0.0, f64::max)],
        micros.len(),
    )
}

impl Case {
    fn value(&self, flag: &str) -> Option<&str> {
        let mut flags = self.flags.iter().skip_while(|word| *word != flag);
        flags.nth(1).map(String::as_str)
    }

    /// The same run as a scenario. docs/switching.md sets the flags beside these keys.
    fn scenario(&self, folder: &Path) -> Result<String> {
        let matrix = folder.join(&self.matrix);
        let text = std::fs::read_to_string(&matrix)?;
        let hosts: f64 = text
            .split_whitespace()
            .nth(1)
            .ok_or("the matrix is empty")?
            .parse()?;
        let topology = match self.value("-topo") {
            Some(file) => format!("{{type: htsim, file: {:?}}}", folder.join(file)),
            None => format!("{{type: fat_tree, k: {:.0}}}", (4.0 * hosts).cbrt()),
        };
        let has_credits = self.flags.iter().any(|flag| flag == "-receiver_cc_only");
        let key = |flag, key: &str, unit| {
            self.value(flag)
                .map_or(String::new(), |value| format!("{key}: {value}{unit}, "))
        };
        let transport = [
            key("-load_balancing_algo", "spraying", ""),
            key("-paths", "entropies", ""),
            key("-sack_threshold", "ack_every", "B"),
            // Credits alone take no notice of it there.
            if has_credits {
                "cc: rccc".into()
            } else {
                key("-cwnd", "initial_window", " packets")
            },
        ]
        .concat();
        let switch = key("-q", "trim", " packets");
        let failed = self.value("-failed").unwrap_or("0");
        let slow = format!(
            "{{at: 0, link: {{between: [core, agg], count: {failed}}}, set: {{forward: {{rate: 25Gbps}}}}}}"
        );
        let events = if failed == "0" { "" } else { &slow };
        Ok(format!(
            "topology: {topology}\ndefaults: {{link: {{rate: 100Gbps, latency: 1us}}, switch: {{{switch}}}}}\nevents: [{events}]\n\
             traffic: {{t: {{type: flow_file, file: {matrix:?}, start_unit: 1us, transport: {{type: uet, {transport}}}}}}}"
        ))
    }

    /// The medians of several seeds, as the longest of many flows is much a matter of chance; and how many flows finish.
    fn ours(&self, folder: &Path) -> Result<(Times, usize)> {
        let run = |seed| {
            let scenario = Scenario::parse(&format!("seed: {seed}\n{}", self.scenario(folder)?))?;
            let results = scenario.build(&Registry::new())?.run()?;
            let ends = results.flows().filter_map(|flow| flow.acknowledged);
            Ok(times(ends.map(|time| time.as_secs_f64() * 1e6)))
        };
        let runs: Vec<_> = (1..=SEEDS).map(run).collect::<Result<_>>()?;
        let medians = [0, 1].map(|index| median(runs.iter().map(|run| run.0[index])));
        Ok((medians, runs.iter().map(|run| run.1).min().unwrap_or(0)))
    }

    fn label(&self) -> String {
        let name = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        let end = self
            .value("-end")
            .map(|end| format!("-end {end}"))
            .unwrap_or_default();
        let flags = Vec::from_iter(self.flags.iter().map(|flag| name(flag))).join(" ");
        let flags = [
            &end,
            "-sender_cc_only",
            "-receiver_cc_only",
            "-load_balancing_algo",
        ]
        .iter()
        .fold(flags, |flags, common| flags.replace(common, ""));
        let matrix = name(&self.matrix).replace("_1024c_0u_2000000b", "");
        Vec::from_iter([&*matrix].into_iter().chain(flags.split_whitespace())).join(" ")
    }
}

impl UetHtsim {
    fn folder(&self) -> Result<PathBuf> {
        Ok(self.uet_htsim.canonicalize()?.join("htsim/sim/datacenter"))
    }

    fn command(&self, case: &Case, scratch: &Path) -> Result<Command> {
        let folder = self.folder()?;
        let mut command = Command::new(folder.join("../build/datacenter/htsim_uec"));
        let in_folder = |word: &String| {
            if word.contains('/') {
                folder.join(word)
            } else {
                word.into()
            }
        };
        command
            .current_dir(scratch)
            .arg("-tm")
            .arg(folder.join(&case.matrix));
        command.args(case.flags.iter().map(in_folder));
        Ok(command)
    }

    fn cases(&self, suite: &str) -> Result<Vec<Case>> {
        let text = std::fs::read_to_string(self.folder()?.join(format!("validate_{suite}.txt")))?;
        let mut cases = Vec::<Case>::new();
        for line in text.lines().map(str::trim) {
            if let (Some(flags), Some(case)) = (line.strip_prefix("!Param"), cases.last_mut()) {
                case.flags
                    .extend(flags.split_whitespace().map(str::to_owned));
            } else if line.starts_with(char::is_alphabetic) {
                cases.push(Case {
                    matrix: line.to_owned(),
                    flags: Vec::new(),
                });
            }
        }
        Ok(cases)
    }

    /// The times at which its flows finished, and how many did.
    fn theirs(&self, name: &str, case: &Case, scratch: &Path) -> Result<(Times, usize)> {
        let kept = self
            .outputs
            .as_deref()
            .unwrap_or(scratch)
            .join(format!("{name}.txt"));
        if !kept.exists() {
            std::fs::write(&kept, self.command(case, scratch)?.output()?.stdout)?;
        }
        let text = std::fs::read_to_string(kept)?;
        let finish = |after: &str| after.split(' ').next()?.parse().ok();
        Ok(times(text.split("finished at ").skip(1).filter_map(finish)))
    }

    /// The rows of the table, and the sentence that sums them up.
    pub fn tables(&self, scratch: &Path) -> Result<[Vec<String>; 2]> {
        let mut rows = Vec::new();
        let mut close = 0;
        for suite in SUITES {
            for (index, case) in self.cases(suite)?.iter().enumerate() {
                let (theirs, finished) = self.theirs(&format!("{suite}-{index}"), case, scratch)?;
                let (ours, flows) = case.ours(&self.folder()?)?;
                let is_close =
                    |index: usize| (ours[index] / theirs[index] - 1.0).abs() <= TOLERANCE;
                let is_close = finished == flows && is_close(0) && is_close(1);
                close += usize::from(is_close);
                let cells = [0, 1].map(|index| {
                    format!(
                        "{} | {:.0}",
                        beside(ours[index], theirs[index], 0),
                        theirs[index]
                    )
                });
                let mark = if is_close { "" } else { " **\\***" };
                let left = if finished < flows {
                    format!(", {} unfinished there", flows - finished)
                } else {
                    String::new()
                };
                let control = if suite.ends_with("rcv") {
                    "RCCC"
                } else {
                    "NSCC"
                };
                rows.push(format!(
                    "| {control} | `{}`{left}{mark} | {} |",
                    case.label(),
                    cells.join(" | ")
                ));
            }
        }
        let sum = format!(
            "In {close} of {} cases both times are within 5%. The others have a star.",
            rows.len()
        );
        Ok([rows, vec![sum]])
    }

    /// Times both programs on permutations of 2MB flows.
    pub fn race(&self, bench: &Bench) -> Result<()> {
        println!(
            "| hosts | simulator | seconds | times the peer | peak MB |\n|---|---|---|---|---|"
        );
        for (hosts, size, rounds) in [(1_024, "0u_2000000b", bench.rounds), (8_192, "2MB", 1)] {
            let case = Case {
                matrix: format!("connection_matrices/perm_{hosts}n_{hosts}c_{size}.cm"),
                flags: ["-sender_cc_only", "-end", "3000"]
                    .map(str::to_owned)
                    .into(),
            };
            let scenario = bench.file("uet.yaml", &case.scenario(&self.folder()?)?)?;
            let mut commands =
                Vec::from(["1", "2"].map(|engines| bench.sim(&scenario, engines, &[])));
            commands.push(self.command(&case, bench.scratch.path())?);
            let mut round = |_| {
                commands
                    .iter_mut()
                    .map(|command| bench.once(command))
                    .collect()
            };
            let rounds: Vec<Vec<_>> = (0..rounds).map(&mut round).collect::<Result<_>>()?;
            for (index, name) in [
                "Paceline, one engine",
                "Paceline, two engines",
                "`htsim_uec`",
            ]
            .into_iter()
            .enumerate()
            {
                let seconds = median(rounds.iter().map(|runs| runs[index].wall_s));
                let ratio = median(
                    rounds
                        .iter()
                        .map(|runs| runs[2].wall_s / runs[index].wall_s),
                );
                let peak = median(rounds.iter().map(|runs| runs[index].peak_mb));
                println!("| {hosts} | {name} | {seconds:.2} | {ratio:.1} | {peak:.0} |");
            }
        }
        Ok(())
    }
}
