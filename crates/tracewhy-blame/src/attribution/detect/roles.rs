//! What sort of step a turn is.

use tracewhy_agents::index::Role;

use super::Input;
use crate::attribution::signal::{Marks, Signal, signals};

signals! {
    /// It is a result.
    RESULT = "result", Context, 1.0;
    /// It calls a tool.
    CALL = "call", Context, 0.2;
    /// It is a message, in a run that also calls tools.
    NARRATION = "narration", Context, -1.0;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let turns = input.turns;
    let has_calls = turns.iter().any(|turn| !turn.calls.is_empty());
    for (index, turn) in turns.iter().enumerate() {
        match turn.role {
            Role::Result => marks.add(index, Signal::RESULT, ""),
            Role::Act if !turn.calls.is_empty() => marks.add(index, Signal::CALL, ""),
            Role::Act if has_calls => marks.add(index, Signal::NARRATION, ""),
            Role::Act | Role::User => {}
        }
    }
}
