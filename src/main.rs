//! The `sqlc` command.

/// The C library's would give each batch's buffers back to the system, and pay a page fault for every 4 KiB of the next.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sqlc::command::main(std::env::args_os(), |_| {}).into()
}
