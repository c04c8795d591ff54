//! The `gistr` command.

fn main() -> std::process::ExitCode {
    gistr_cli::run(std::env::args_os()).into()
}
