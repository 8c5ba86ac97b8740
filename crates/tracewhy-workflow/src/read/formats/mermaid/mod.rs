//! Mermaid flowcharts, LangGraph's among them.

mod chart;
mod parse;
mod tokens;

use tracewhy_input::ReadError;

use crate::model::Workflow;
use crate::read::cursor::Cursor;

pub(in crate::read) fn recognises(text: &str) -> bool {
    parse::header(&mut Cursor::new(text))
}

pub(in crate::read) fn read(text: &str) -> Result<Workflow, ReadError> {
    parse::chart(text)?.workflow()
}
