//! One module a format.

pub(super) mod dify;
pub(super) mod dot;
pub(super) mod langgraph;
pub(super) mod markdown;
mod markup;
pub(super) mod mermaid;
pub(super) mod n8n;
pub(super) mod plain;
pub(super) mod runs;
pub(super) mod taskbench;
pub(super) mod worfbench;
