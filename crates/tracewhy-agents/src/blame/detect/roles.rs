//! What sort of step a turn is.

use super::Input;
use crate::blame::signal::{Marks, Signal, signals};
use crate::index::Role;

signals! {
    /// It is a result.
    RESULT = "result", Context, 1.0;
    /// It calls a tool.
    CALL = "call", Context, 0.2;
    /// It is a message, in a run that also calls tools.
    NARRATION = "narration", Context, -1.0;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let moves = input.moves;
    let has_calls = moves.iter().any(|each| !each.calls.is_empty());
    for (index, each) in moves.iter().enumerate() {
        match each.role {
            Role::Result => marks.add(index, Signal::RESULT, ""),
            Role::Act if !each.calls.is_empty() => marks.add(index, Signal::CALL, ""),
            Role::Act if has_calls => marks.add(index, Signal::NARRATION, ""),
            Role::Act | Role::Told => {}
        }
    }
}
