//! The stored answers of a peer: a line for each case, with a hash of the files that it was given.

use super::{Answer, Case, Peer, SCENARIO};
use crate::measure::{Result, in_repository};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

pub struct References {
    path: PathBuf,
    answers: BTreeMap<String, (String, Answer)>,
}

fn input_hash(case: &Case) -> String {
    let files = case.experiment.files();
    let inputs = Vec::from_iter(
        files
            .iter()
            .filter(|(name, _)| *name != SCENARIO)
            .map(|(_, text)| &**text),
    );
    format!("{:08x}", paceline::random::hash_name(0, &inputs) >> 32)
}

impl References {
    pub fn load(peer: Peer) -> Result<Self> {
        let path = in_repository(&format!("benches/references/{}.csv", peer.name()));
        let mut answers = BTreeMap::new();
        for line in std::fs::read_to_string(&path)?.lines().skip(1) {
            let [name, hash, figure, share] = line.split(',').collect::<Vec<_>>()[..] else {
                return Err(
                    format!("{}: `{line}` does not have four fields", path.display()).into(),
                );
            };
            let answer = Answer {
                figure: figure.parse()?,
                share: share.parse().ok(),
            };
            answers.insert(name.to_owned(), (hash.to_owned(), answer));
        }
        Ok(Self { path, answers })
    }

    /// The answer to a case, unless the case has changed since.
    pub fn answer(&self, case: &Case) -> Option<Answer> {
        let (hash, answer) = self.answers.get(&case.name())?;
        (*hash == input_hash(case)).then_some(*answer)
    }

    pub fn store(&mut self, case: &Case, answer: Answer) -> Result<()> {
        self.answers.insert(case.name(), (input_hash(case), answer));
        let mut text = "case,input,figure,share\n".to_owned();
        for (name, (hash, Answer { figure, share })) in &self.answers {
            let share = share.map(|share| format!("{share:.4}")).unwrap_or_default();
            writeln!(text, "{name},{hash},{figure:.6},{share}")?;
        }
        Ok(std::fs::write(&self.path, text)?)
    }
}
