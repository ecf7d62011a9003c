//! The command, run as users run it, and its result file.

mod command;
mod gpu;
mod report;

use std::path::{Path, PathBuf};
use std::process::Command;

use maskscope_gpu_bench::Report;

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
    folder: PathBuf,
}

/// Runs the command in a new folder that holds `files`.
fn run(name: &str, files: &[(&str, &str)], args: &str, configure: impl FnOnce(&mut Command)) -> Run {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpu-bench").join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(file, text)| std::fs::write(folder.join(file), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskscope-gpu-bench"));
    configure(command.current_dir(&folder).args(args.split_whitespace()));
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr), folder }
}

impl Run {
    fn report(&self) -> Report {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        Report::parse(&std::fs::read_to_string(self.folder.join("gpu-bench.json")).unwrap()).unwrap()
    }

    fn assert_refused(&self, reason: &str) {
        assert!(self.status == Some(2) && self.stderr.contains(reason), "{:?}: {}", self.status, self.stderr);
    }
}
