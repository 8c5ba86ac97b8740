//! The `explain` and `sql` commands.

use super::answer::{GATE_TRIPPED, Of};
use super::args::{Explain, Reading};
use super::{Answer, Failure, Host, output};

pub(super) fn explain(arguments: &Explain, host: &Host) -> Result<Answer, Failure> {
    let (
        Reading {
            inputs, side_table, ..
        },
        mut options,
    ) = (&arguments.reading, arguments.options());
    options.workers.clone_from(&host.workers);
    output::check_targets(&arguments.targets(), &[&inputs[..], side_table].concat())?;
    let explanation = match &arguments.table {
        None => crate::explain(inputs, &options)?,
        Some(path) => {
            let (explanation, table) = crate::explain::explain_with_table(inputs, &options)?;
            output::write_file(path, &table)?;
            explanation
        }
    };
    let checks = explanation.gate(&arguments.tolerances());
    let gated = if arguments.gate {
        checks.clone()
    } else {
        Vec::new()
    };
    let tripped: Vec<_> = gated
        .iter()
        .filter(|it| !it.passed)
        .map(|it| ("gate tripped", it.message.clone()))
        .collect();
    let mut answer = Of::new(explanation, arguments.json, tracewhy_report::terminal)
        .html(&arguments.html, tracewhy_report::html)
        .markdown(&arguments.markdown, move |it| {
            tracewhy_report::markdown(it, &gated)
        })
        .junit(&arguments.junit, move |it| {
            tracewhy_report::junit(it, &checks)
        })
        .warning(|it| &it.warnings);
    answer.status = if tripped.is_empty() { 0 } else { GATE_TRIPPED };
    answer.notes.extend(tripped);
    Ok(answer)
}

pub(super) fn sql(reading: &Reading, query: &str, json: bool) -> Result<Answer, Failure> {
    let table = crate::sql(&reading.inputs, &reading.options())?.query(query)?;
    let text = |it: &crate::Table, _| {
        tracewhy_report::table(&it.columns, &it.rows, output::terminal_width())
    };
    Ok(Of::new(table, json, text).warning(|it| &it.warnings))
}
