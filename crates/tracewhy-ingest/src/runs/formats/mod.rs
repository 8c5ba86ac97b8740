//! The logs of harnesses and coding agents, one module each.

pub(super) mod agentdojo;
pub(super) mod atif;
pub(super) mod claude_code;
pub(super) mod harbor;
pub(super) mod inspect;
mod inspect_scores;
pub(super) mod inspect_zip;
pub(super) mod plain;
pub(super) mod swe_agent;
pub(super) mod swe_bench;
pub(super) mod tau;
pub(super) mod tau2;
pub(super) mod team;
