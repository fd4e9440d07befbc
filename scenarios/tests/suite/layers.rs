//! Within a crate, imports run one way between its folders.

use std::path::{Path, PathBuf};

/// Each may import only from those before it.
const LAYERS: [(&str, &[&str]); 4] = [
    (
        "sim-core",
        &[
            "units", "random", "messages", "stats", "network", "events", "port", "model", "engine",
        ],
    ),
    (
        "sync",
        &[
            "error",
            "guard",
            "partition",
            "control",
            "mpi",
            "run",
            "tests",
        ],
    ),
    (
        "models",
        &[
            "timers",
            "cc",
            "queues",
            "program",
            "ip",
            "routing",
            "switch",
            "link_state",
            "host",
            "transport",
            "app",
            "workload",
            "fluid",
            "internet",
            "results",
        ],
    ),
    (
        "scenarios",
        &[
            "input", "output", "language", "topology", "traffic", "builtin", "steering", "study",
            "explain", "cli",
        ],
    ),
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| sources(entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|path| path.exists())),
    }
}

#[test]
fn no_folder_imports_from_a_later_one() {
    let mut backwards = Vec::new();
    for (name, layers) in LAYERS {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"))
            .with_file_name(name)
            .join("src");
        for (rank, layer) in layers.iter().enumerate() {
            let files = sources(root.join(layer));
            assert!(!files.is_empty(), "{name} has no {layer}");
            for file in files {
                let text = std::fs::read_to_string(&file).unwrap();
                let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
                let code = String::from_iter(
                    product
                        .lines()
                        .filter(|line| !line.trim_start().starts_with("//")),
                );
                let later = layers[rank + 1..].iter();
                let imported = later.filter(|folder| code.contains(&format!("crate::{folder}::")));
                backwards
                    .extend(imported.map(|folder| format!("{} imports {folder}", file.display())));
            }
        }
    }
    assert!(backwards.is_empty(), "{backwards:#?}");
}
