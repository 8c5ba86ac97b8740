//! Mermaid flowcharts, LangGraph's among them.

mod chart;
mod parse;
mod tokens;

use tracewhy_input::ReadError;
use tracewhy_model::workflow::Workflow;

use crate::workflow::cursor::Cursor;

pub(in crate::workflow) fn recognises(text: &str) -> bool {
    parse::header(&mut Cursor::new(text))
}

pub(in crate::workflow) fn read(text: &str) -> Result<Workflow, ReadError> {
    parse::chart(text)?.workflow()
}
