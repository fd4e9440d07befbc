//! `sim new`: a crate with a model, a test and a scenario. They are the gossip example's.

use super::exit::{Failure, print};
use crate::input::InputError;
use clap::Args;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const MAIN: &str = include_str!("../../examples/gossip/main.rs");
const SCENARIO: &str = include_str!("../../examples/gossip/scenario.yaml");

#[derive(Args)]
pub(super) struct New {
    /// The folder for the crate; it must be empty or not exist
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Depend on Paceline from this git repository
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Depend on Paceline from this checkout [default: the one that this command was built from]
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
}

/// Text as a TOML string, whose escapes are JSON's.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The folder of the `paceline` crate, given that or the root of its repository.
fn crate_in(checkout: &Path) -> Option<PathBuf> {
    let is_paceline = |folder: &PathBuf| {
        fs::read_to_string(folder.join("Cargo.toml"))
            .is_ok_and(|text| text.lines().any(|line| line == "name = \"paceline\""))
    };
    [checkout.join("scenarios"), checkout.to_owned()]
        .into_iter()
        .find(is_paceline)?
        .canonicalize()
        .ok()
}

/// A name that Cargo accepts for a program, from a folder's.
fn crate_name(folder: &Path) -> String {
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let name = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let is_taken = name.starts_with("paceline")
        || ["build", "deps", "examples", "incremental", "test"].contains(&name.as_str());
    if is_taken || !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("my-{name}-model").replace("--", "-")
    } else {
        name
    }
}

impl New {
    fn dependency(&self) -> Result<String, InputError> {
        if let Some(url) = &self.git {
            return Ok(format!("{{ git = {} }}", quoted(url)));
        }
        let checkout = self
            .path
            .as_deref()
            .unwrap_or(Path::new(env!("CARGO_MANIFEST_DIR")));
        match (crate_in(checkout), &self.path) {
            (Some(folder), _) => Ok(format!(
                "{{ path = {} }}",
                quoted(&folder.to_string_lossy())
            )),
            (None, Some(path)) => Err(InputError::new(format!(
                "{} is not a checkout of Paceline",
                path.display()
            ))),
            (None, None) => Err(InputError::new(
                "say where Paceline's source is, with --git URL or --path DIR",
            )),
        }
    }

    fn write(&self, dependency: &str) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        if self.folder.read_dir()?.next().is_some() {
            return Err(io::Error::other("it is not empty"));
        }
        let name = crate_name(&self.folder.canonicalize()?);
        let manifest = include_str!("new_manifest.txt")
            .replace("NAME", &name)
            .replace("DEPENDENCY", dependency);
        let main = MAIN.replace(
            "include_str!(\"scenario.yaml\")",
            "include_str!(\"../scenario.yaml\")",
        );
        fs::create_dir(self.folder.join("src"))?;
        let files = [
            ("Cargo.toml", &*manifest),
            ("src/main.rs", &main),
            ("scenario.yaml", SCENARIO),
            (".gitignore", "/target\n"),
        ];
        files.into_iter().try_for_each(|(path, text)| {
            fs::File::create_new(self.folder.join(path))?.write_all(text.as_bytes())
        })
    }

    pub fn execute(self) -> Result<(), Failure> {
        let dependency = self.dependency()?;
        let folder = self.folder.display();
        self.write(&dependency).map_err(|error| {
            InputError::new(format!("cannot make a crate in {folder}: {error}"))
        })?;
        print(|output| {
            writeln!(
                output,
                "Made a crate in {folder}. Its model is in src/main.rs. In that folder:"
            )?;
            writeln!(
                output,
                "  cargo run --release -- run scenario.yaml\n  cargo test"
            )
        })
    }
}
