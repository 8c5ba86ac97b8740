//! The `tracewhy` command.

mod args;
mod blame;
mod experiment;
mod llm;
mod output;
mod rca;
mod record;
mod workflow;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command, Explain, Reading};
use crate::output::{Failure, note};

const GATE_TRIPPED: u8 = 1;

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let run = || match command {
        Command::Explain(arguments) => explain(&arguments),
        Command::Blame(blame) => blame.run(),
        Command::Workflow(workflow) => workflow.run(),
        Command::Experiment(experiment) => experiment.run(),
        Command::Record(record) => record.run(),
        Command::Rca(rca) => rca.run(),
        Command::Mcp { folders } => Ok(tracewhy::mcp(&folders).map(|()| ExitCode::SUCCESS)?),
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

fn explain(arguments: &Explain) -> Result<ExitCode, Failure> {
    let (
        Reading {
            inputs, side_table, ..
        },
        options,
    ) = (&arguments.reading, arguments.options());
    output::check_targets(&arguments.targets(), &[&inputs[..], side_table].concat())?;
    let explanation = match &arguments.table {
        None => tracewhy::explain(inputs, &options)?,
        Some(path) => {
            let (explanation, table) = tracewhy::explain_with_table(inputs, &options)?;
            output::write_file(path, &table)?;
            explanation
        }
    };
    let checks = explanation.gate(&arguments.tolerances());
    if let Some(path) = &arguments.html {
        output::write_file(path, &tracewhy_report::html(&explanation)?)?;
    }
    if let Some(path) = &arguments.markdown {
        let checks = if arguments.gate { &checks[..] } else { &[] };
        output::write_file(path, &tracewhy_report::markdown(&explanation, checks))?;
    }
    if let Some(path) = &arguments.junit {
        output::write_file(path, &tracewhy_report::junit(&explanation, &checks))?;
    }
    if arguments.json {
        output::print_json(&explanation)?;
    } else {
        output::print(&tracewhy_report::terminal(
            &explanation,
            output::text_width(),
        ))?;
    }
    for warning in &explanation.warnings {
        note("warning", warning);
    }
    let mut status = ExitCode::SUCCESS;
    for check in checks
        .iter()
        .filter(|check| arguments.gate && !check.passed)
    {
        note("gate tripped", &check.message);
        status = GATE_TRIPPED.into();
    }
    Ok(status)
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
