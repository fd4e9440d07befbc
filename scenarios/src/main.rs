//! The `sim` command, with the built-in models.

/// It packs small values closely on huge pages, which makes large networks about a tenth faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    paceline::Cli::new().run()
}
