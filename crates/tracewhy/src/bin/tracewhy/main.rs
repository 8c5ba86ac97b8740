//! The `tracewhy` command.

mod args;
mod output;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command, Reading};
use crate::output::{Failure, note};

const GATE_TRIPPED: u8 = 1;

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let run = || match command {
        Command::Explain {
            reading,
            json,
            html,
            gate,
        } => explain(&reading, json, html.as_deref(), gate),
        Command::Sql {
            reading,
            query,
            json,
        } => sql(&reading, &query, json),
    };
    // A bug of ours has its own exit status too, so that a gate cannot misread it.
    let result = std::panic::catch_unwind(run).unwrap_or_else(|_| {
        Err(Failure::environment(
            "tracewhy failed; this is a bug, and not a fault of the input".to_owned(),
        ))
    });
    result.unwrap_or_else(|failure| {
        failure.report();
        failure.status.into()
    })
}

fn explain(
    reading: &Reading,
    json: bool,
    html: Option<&Path>,
    gate: bool,
) -> Result<ExitCode, Failure> {
    html.map_or(Ok(()), |path| output::check_target(path, &reading.inputs))?;
    let explanation = tracewhy::explain(&reading.inputs, &reading.options())?;
    if let Some(path) = html {
        let page = tracewhy_report::html(&explanation);
        output::write_file(
            path,
            &page.map_err(|error| Failure::environment(error.to_string()))?,
        )?;
    }
    if json {
        output::print_json(&explanation)?;
    } else {
        output::print(&tracewhy_report::terminal(
            &explanation,
            output::text_width(),
        ))?;
    }
    explanation
        .warnings
        .iter()
        .for_each(|warning| note("warning", warning));
    Ok(match explanation.gate_failure().filter(|_| gate) {
        Some(reason) => {
            note("gate tripped", reason);
            GATE_TRIPPED.into()
        }
        None => ExitCode::SUCCESS,
    })
}

fn sql(reading: &Reading, query: &str, json: bool) -> Result<ExitCode, Failure> {
    let table = tracewhy::sql(&reading.inputs, &reading.options())?.query(query)?;
    if json {
        output::print_json(&table)?;
    } else {
        output::print(&tracewhy_report::table(
            &table.columns,
            &table.rows,
            output::terminal_width(),
        ))?;
    }
    table
        .warnings
        .iter()
        .for_each(|warning| note("warning", warning));
    Ok(ExitCode::SUCCESS)
}
