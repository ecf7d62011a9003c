use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(maskscope::main(std::env::args_os().collect()))
}
