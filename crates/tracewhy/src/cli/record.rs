//! The `record` command.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::{Address, Notice, RecordOptions, Recorded};
use bytesize::ByteSize;
use clap::Args;
use tracewhy_model::counted;
use tracewhy_report::plain;

use crate::cli::flags::{JsonFlag, parse_duration_or_zero, parse_size};
use crate::cli::output::{self, Failure, note};

const MIN_SIZE: ByteSize = ByteSize::kb(1);

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  tracewhy record -o before
  tracewhy record -o after -- python eval.py
  tracewhy record -o staging --listen 0.0.0.0:4317

With a COMMAND, the exit status is its own, or 128 plus the signal that ended it.")]
pub(crate) struct Record {
    /// The folder to record into. A recording that is already there is added to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Take OTLP over HTTP and gRPC here. Port 0 is any free one. May be repeated [default: 4318
    /// and 4317 on loopback, or with a COMMAND, 0]
    #[arg(long, value_name = "[IP:]PORT")]
    listen: Vec<Address>,
    /// Refuse a request that is larger, as sent or once decompressed [default: 20MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size(MIN_SIZE))]
    max_request: Option<usize>,
    /// Begin a new file at this size [default: 32MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size(MIN_SIZE))]
    rotate_size: Option<usize>,
    /// Begin a new file at this age [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration_or_zero)]
    rotate_age: Option<Duration>,
    /// Wait this long for processes that outlive the COMMAND [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration_or_zero, requires = "command")]
    linger: Option<Duration>,
    #[command(flatten)]
    printed: JsonFlag,
    /// Run this with its exporters pointed at the recorder, and stop when it ends
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Record {
    pub(crate) fn run(&self) -> Result<u8, Failure> {
        let until = match self.command.is_empty() {
            true => "; Ctrl-C stops",
            false => "",
        };
        let recorded = crate::record(&self.output, &self.options(), move |notice| match notice {
            Notice::Listening(urls) => note(
                "listening",
                &format!("{} (OTLP over HTTP and gRPC){until}", urls.join(" and ")),
            ),
            Notice::Lingering => note("waiting", "for processes that the command started"),
            Notice::Warning(warning) => note("warning", warning),
            _ => {}
        })?;
        match (self.printed.json, recorded.command_status) {
            (true, _) => output::print_json(&recorded)?,
            (false, None) => output::print(&summary(&recorded))?,
            // Standard output is the command's.
            (false, Some(_)) => {
                _ = writeln!(
                    io::stderr(),
                    "{}",
                    output::safe_message(&summary(&recorded))
                )
            }
        }
        Ok(recorded.command_status.unwrap_or_default())
    }

    fn options(&self) -> RecordOptions {
        let mut options = RecordOptions::default();
        options.listen.clone_from(&self.listen);
        options.command.clone_from(&self.command);
        options.linger = self.linger.unwrap_or(options.linger);
        options.max_request = self.max_request.unwrap_or(options.max_request);
        options.rotate_size = self.rotate_size.map_or(options.rotate_size, |it| it as u64);
        options.rotate_age = self.rotate_age.unwrap_or(options.rotate_age);
        options
    }
}

fn summary(recorded: &Recorded) -> String {
    let folder = plain(&recorded.folder);
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    let mut lines = vec![format!(
        "Recorded {}, {} and {} in {folder} ({}).",
        counted(recorded.spans, "span"),
        counted(recorded.logs, "log record"),
        counted(recorded.samples, "metric sample"),
        ByteSize(recorded.bytes),
    )];
    if recorded.damaged > 0 {
        let damaged = counted(recorded.damaged, "damaged record");
        lines.push(format!("Readers will skip {damaged}."));
    }
    if !recorded.refused.is_empty() {
        let total = counted(recorded.refused.values().sum(), "request");
        let each = |(reason, count): (&&str, _)| format!("{} {count}", reason.replace('_', " "));
        let reasons: Vec<_> = recorded.refused.iter().map(each).collect();
        lines.push(format!("Refused {total}: {}.", reasons.join(", ")));
    }
    if recorded.spans > 0 {
        lines.push(format!("Next: tracewhy explain {folder}"));
    } else if recorded.requests > 0 {
        lines.push(format!("Next: tracewhy sql {folder} -c 'SHOW TABLES'"));
    }
    lines.join("\n")
}
