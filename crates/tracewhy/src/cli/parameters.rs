//! The arguments of the commands as data, read from their declarations. The Python functions and
//! the tools of `mcp` are made from it.

use std::any::TypeId;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Arg, Command, CommandFactory, Parser};
use serde::Serialize;

use super::Failure;
use super::args::Cli;
use super::flags::OUTPUT;
use super::reading::InputFlags;
use crate::Options;

/// What one value of an argument is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Switch,
    Path,
    Integer,
    Number,
    /// `NAME=VALUE`.
    Pair,
    Size,
    Duration,
    Time,
    Text,
}

/// A flag or a positional argument.
#[derive(Debug, Serialize)]
pub struct Parameter {
    /// The long flag with underscores, or the field of a positional argument.
    pub(crate) name: String,
    pub(crate) flag: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) help: String,
    pub(crate) choices: Vec<String>,
    pub(crate) is_repeated: bool,
    /// Whether it says where or how the result is written.
    pub(crate) is_output: bool,
    is_required: bool,
    /// Whether it takes all that follows `--`.
    is_trailing: bool,
    value_name: String,
    default: Option<String>,
}

/// The declaration of the whole command line.
pub fn declaration() -> Command {
    Cli::command()
}

/// The arguments that the help of `command` shows.
pub fn parameters(command: &Command) -> Vec<Parameter> {
    let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
    shown.map(parameter).collect()
}

fn parameter(arg: &Arg) -> Parameter {
    let value_name = arg.get_value_names().and_then(<[_]>::first);
    let value_name = value_name.map_or("", |name| name.as_str());
    let choices = arg.get_possible_values();
    let default = arg.get_default_values().first();
    Parameter {
        name: (arg.get_long().unwrap_or(arg.get_id().as_str())).replace('-', "_"),
        flag: arg.get_long().map(|long| format!("--{long}")),
        kind: kind(arg, value_name),
        help: help(arg),
        choices: Vec::from_iter(choices.iter().map(|choice| choice.get_name().to_owned())),
        is_repeated: matches!(arg.get_action(), clap::ArgAction::Append),
        is_output: arg.get_help_heading() == Some(OUTPUT),
        is_required: arg.is_required_set(),
        is_trailing: arg.is_last_set(),
        value_name: value_name.to_owned(),
        default: default.map(|value| value.to_string_lossy().into_owned()),
    }
}

fn kind(arg: &Arg, value_name: &str) -> Kind {
    let parsed = arg.get_value_parser().type_id();
    let integers = [
        TypeId::of::<u8>(),
        TypeId::of::<u16>(),
        TypeId::of::<u32>(),
        TypeId::of::<u64>(),
        TypeId::of::<usize>(),
        TypeId::of::<NonZeroUsize>(),
    ];
    match value_name {
        _ if !arg.get_action().takes_values() => Kind::Switch,
        _ if parsed == TypeId::of::<PathBuf>() => Kind::Path,
        _ if value_name.contains('=') => Kind::Pair,
        "SIZE" => Kind::Size,
        "DURATION" => Kind::Duration,
        "TIME" => Kind::Time,
        _ if parsed == TypeId::of::<f64>() => Kind::Number,
        _ if integers.iter().any(|integer| parsed == *integer) => Kind::Integer,
        _ => Kind::Text,
    }
}

/// The help, without what holds only in a shell.
fn help(arg: &Arg) -> String {
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let help = help
        .replace(". May be repeated", "")
        .replace(", - for standard input", "");
    let Some((list, rest)) = help.split_once(", or - for standard input") else {
        return help;
    };
    match list.rsplit_once(", ") {
        Some((others, last)) => format!("{others} or {last}{rest}"),
        None => format!("{list}{rest}"),
    }
}

/// The inputs that these arguments of `explain` or `sql` name, and how they are read.
pub(crate) fn inputs(arguments: Vec<OsString>) -> Result<(Vec<PathBuf>, Options), Failure> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Inputs {
        #[command(flatten)]
        flags: InputFlags,
    }
    let Inputs { flags } = Inputs::try_parse_from(arguments)?;
    let options = flags.options();
    Ok((flags.inputs, options))
}
