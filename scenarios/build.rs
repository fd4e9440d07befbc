//! Takes Plotly's script out of its crate, for the report to hold.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    // It is the first of two elements; the second is for formulas.
    let elements = plotly::Plot::offline_js_sources();
    let (_, rest) = elements
        .split_once('>')
        .expect("an element begins with a tag");
    let (script, _) = rest.split_once("</script>").expect("and ends with one");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(folder.join("plotly.js"), script)
}
