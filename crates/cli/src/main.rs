//! The `gistr` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gistr_cli::run(std::env::args_os()).into()
}
