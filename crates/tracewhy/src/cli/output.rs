//! Writing results, warnings and errors.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tracewhy_io::ci::defuse;
use tracewhy_io::mask::mask;
use tracewhy_report::plain;

/// The width of text that goes to a file or a pipe.
pub(super) const DEFAULT_WIDTH: usize = 100;

/// An error, and the status to exit with.
#[derive(Debug)]
pub struct Failure {
    /// The file, the place and the cause.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
    /// The exit status.
    pub status: u8,
}

impl Failure {
    pub(crate) const BAD_INPUT: u8 = 2;
    pub(crate) const ENVIRONMENT: u8 = 3;

    /// One that is not the input's fault.
    pub fn environment(message: String) -> Self {
        Self {
            message,
            hint: None,
            status: Self::ENVIRONMENT,
        }
    }

    pub(crate) fn usage(message: String, hint: &str) -> Self {
        Self {
            message,
            hint: Some(hint.to_owned()),
            status: Self::BAD_INPUT,
        }
    }

    pub(crate) fn report(&self) {
        note("error", &self.message);
        self.hint.iter().for_each(|hint| note("hint", hint));
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        let status = if error.is_bad_input() {
            Self::BAD_INPUT
        } else {
            Self::ENVIRONMENT
        };
        Self {
            message: error.to_string(),
            hint: error.hint().map(str::to_owned),
            status,
        }
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next();
        Self {
            message: cause.unwrap_or_default().to_owned(),
            hint: None,
            status: Self::BAD_INPUT,
        }
    }
}

impl From<tracewhy_report::Error> for Failure {
    fn from(error: tracewhy_report::Error) -> Self {
        Self::environment(error.to_string())
    }
}

/// Writes a labelled message to standard error. Further lines are indented, so that text from an
/// input cannot pass for a message.
pub(crate) fn note(label: &str, message: &str) {
    let message = mask(message);
    let lines: Vec<_> = message.lines().map(plain).collect();
    let text = format!("{label}: {}", lines.join("\n    "));
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", defuse(&text));
}

/// A message that is handed to another program, which may print it.
pub fn safe_message(message: &str) -> String {
    defuse(&mask(message)).into_owned()
}

pub(crate) fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}

pub(crate) fn text_width() -> usize {
    terminal_width().unwrap_or(DEFAULT_WIDTH)
}

pub(crate) fn print(text: &str) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{}", defuse(text.trim_end())) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::environment(
            format!("cannot write the result: {}", tracewhy_io::describe(&error)),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn json(document: &impl Serialize) -> Result<String, Failure> {
    let text = serde_json::to_string_pretty(document);
    let text = text.map_err(|error| Failure::environment(error.to_string()))?;
    Ok(tracewhy_report::plain_json(&text) + "\n")
}

#[cfg(unix)]
pub(crate) fn print_json(document: &impl Serialize) -> Result<(), Failure> {
    print(&json(document)?)
}

/// Refuses output paths that cannot be written, or that would replace an input or one another.
pub(crate) fn check_targets(targets: &[(&str, &Path)], inputs: &[PathBuf]) -> Result<(), Failure> {
    let inputs: Vec<_> = inputs
        .iter()
        .filter_map(|input| input.canonicalize().ok())
        .collect();
    let mut taken = Vec::new();
    for &(flag, path) in targets {
        let refuse = |cause: &str| {
            let message = format!("{}: {cause}", path.display());
            Err(Failure::usage(
                message,
                &format!("choose another file for {flag}"),
            ))
        };
        let (Some(name), false) = (path.file_name(), path.is_dir()) else {
            return refuse("it is a folder");
        };
        if path == Path::new("-") {
            return refuse("standard output has the result already");
        }
        let Some(folder) = tracewhy_io::parent(path)
            .canonicalize()
            .ok()
            .filter(|it| it.is_dir())
        else {
            return refuse("its folder does not exist");
        };
        let whole = path.canonicalize().unwrap_or_else(|_| folder.join(name));
        // A stream is added to, so several outputs may share it.
        if tracewhy_io::is_stream(path) && !inputs.contains(&whole) {
            continue;
        }
        // Reports are not read as input, so they may lie in an input folder. A table would be.
        let ending = whole.extension().unwrap_or_default();
        let is_report = ["html", "htm", "md", "xml"]
            .iter()
            .any(|report| ending == *report);
        let is_inside = inputs.iter().any(|input| whole.starts_with(input));
        if inputs.contains(&whole) || (is_inside && !is_report && whole.exists()) {
            return refuse("it is one of the inputs");
        } else if is_inside && flag == "--table" {
            return refuse("it lies in an input folder, and would be read the next time");
        } else if taken.contains(&whole) {
            return refuse("another output goes there too");
        }
        taken.push(whole);
    }
    Ok(())
}

/// Refuses output paths inside an input folder, where any file may be taken for a workflow.
pub(crate) fn check_outside(targets: &[(&str, &Path)], inputs: &[PathBuf]) -> Result<(), Failure> {
    let folders: Vec<_> = inputs
        .iter()
        .filter(|it| it.is_dir())
        .filter_map(|it| it.canonicalize().ok())
        .collect();
    let is_inside = |path: &Path| {
        let whole = std::path::absolute(path).unwrap_or_default();
        let nearest = whole.ancestors().find_map(|it| it.canonicalize().ok());
        nearest.is_some_and(|nearest| folders.iter().any(|it| nearest.starts_with(it)))
    };
    let mut files = targets.iter().filter(|it| !tracewhy_io::is_stream(it.1));
    match files.find(|it| is_inside(it.1)) {
        None => Ok(()),
        Some((flag, path)) => Err(Failure::usage(
            format!(
                "{}: it lies in an input folder, and would be read the next time",
                path.display()
            ),
            &format!("choose another place for {flag}"),
        )),
    }
}

/// Makes the folder that `flag` names.
pub(crate) fn create_folder(path: &Path, flag: &str) -> Result<(), Failure> {
    std::fs::create_dir_all(path).map_err(|error| match tracewhy_io::is_disk_full(&error) {
        true => crate::Error::writing(path, error).into(),
        false => Failure::usage(
            format!("{}: cannot make it a folder: {error}", path.display()),
            &format!("choose another {flag}"),
        ),
    })
}

/// Writes a file whole or not at all.
pub(crate) fn write_file(path: &Path, content: &str) -> Result<(), Failure> {
    Ok(tracewhy_command::write(path, content)?)
}

/// A bar on standard error, if that is a terminal. It goes when it is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {pos} of {len} {bar:30} {eta} left");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn show(&self, doing: &str, done: usize, of: usize) {
        // What an earlier run did says nothing of the pace.
        let is_first = self.0.length().is_none();
        self.0.set_message(doing.to_owned());
        self.0.set_length(of as u64);
        self.0.set_position(done as u64);
        if is_first {
            self.0.reset_eta();
        }
    }
}
