//! The `tracewhy` command.

fn main() -> std::process::ExitCode {
    tracewhy::cli::main(std::env::args_os().skip(1).collect()).into()
}
