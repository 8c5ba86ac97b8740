//! Runs the command as users do.

use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) struct Done {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub(crate) fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracewhy"));
    command
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::null());
    command
}

pub(crate) fn finish(command: &mut Command) -> Done {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Done {
        status: output.status.code().unwrap(),
        out,
        err,
    }
}
