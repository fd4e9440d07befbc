//! The `sim` command, with the built-in models.

fn main() -> std::process::ExitCode {
    paceline::Cli::new().run()
}
