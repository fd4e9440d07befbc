//! Each YAML block of the manual is a scenario that runs, and each `sim` command in it works.

use crate::common::*;
use std::fs;
use std::path::Path;

/// Goes through a page in a folder that has the examples. A block that begins with `# NAME` is saved under that name.
fn follow(page: &Path) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(page).unwrap();
    let folder = folder.path();
    for (from, to) in [
        (example(""), folder.to_owned()),
        (example("data"), folder.join("data")),
    ] {
        fs::create_dir_all(&to).unwrap();
        for (name, text) in files_in(&from).iter() {
            fs::write(to.join(name), text).unwrap();
        }
    }
    let mut commands = Vec::new();
    for (language, block) in text
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
    {
        let name = block
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# "))
            .filter(|name| !name.contains(' '));
        let name = name.map_or(format!("block{}.yaml", commands.len()), str::to_owned);
        match language {
            "yaml" | "text" => {
                fs::write(folder.join(&name), block).unwrap();
                commands.extend((language == "yaml").then(|| format!("run {name}")));
            }
            _ => {
                let lines = block.lines().map(|line| {
                    line.replace("cargo run --release -- run scenarios/examples/", "sim run ")
                });
                commands
                    .extend(lines.filter_map(|line| Some(line.strip_prefix("sim ")?.to_owned())));
            }
        }
    }
    for arguments in &commands {
        let (status, _, errors) = sim(folder, arguments);
        assert_eq!(status, 0, "{}: sim {arguments}\n{errors}", page.display());
    }
    commands.len()
}

#[test]
fn the_manuals_scenarios_and_commands_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let pages = root
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let run: usize = pages
        .filter(|page| page.extension().is_some_and(|kind| kind == "md"))
        .map(|page| follow(&page))
        .sum();
    assert!(run > 12);
}
