//! The `sim` command, with the built-in models.

/// It packs small values closely on huge pages, which makes large networks about a tenth faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A freed block of this size goes back to the system at once. The allocator would keep the lists of the set-up
/// for seconds, and cannot use their room for small values.
const RETURNED_KIB: std::ffi::c_long = 1_024;

fn main() -> std::process::ExitCode {
    // Each run of a sweep needs the same blocks again.
    if std::env::args_os()
        .nth(1)
        .is_none_or(|command| command != "sweep")
    {
        mimalloc::option_set(
            mimalloc::sys::mi_option_arena_purge_immediate_size,
            RETURNED_KIB,
        );
    }
    paceline::Cli::new().run()
}
