//! Where a run departs from passing runs of its task.

use foldhash::{HashMap, HashSet};
use tracewhy_model::run::{Run, Step, ToolCall};

use crate::agents::text::{differing_parts, steady_hash};
use crate::blame::moves::{Move, Role, moves};
use crate::blame::signal::{Marks, Signal};

/// Arguments with more words than this are prose, which differs between any two runs.
const PROSE_WORDS: usize = 12;

pub(super) fn detect(ours: &[Move<'_>], passing: &[Run], marks: &mut Marks) {
    let mut results = HashMap::<_, Vec<&str>>::default();
    for call in passing
        .iter()
        .flat_map(|run| &run.steps)
        .filter_map(Step::call)
    {
        results
            .entry(identity(call))
            .or_default()
            .push(call.reply.text().unwrap_or_default());
    }
    let speeches = passing.iter().flat_map(moves).filter(Move::is_speech);
    let said: HashSet<_> = speeches.map(|each| steady_hash(each.text)).collect();
    let (mut is_same_so_far, mut spoke_alike) = (true, false);
    for (index, each) in ours.iter().enumerate().filter(|_| !passing.is_empty()) {
        let unseen = each
            .calls
            .iter()
            .find(|call| !results.contains_key(&identity(call)));
        let differs = match (each.role, unseen, each.calls.first()) {
            (Role::Told, ..) | (Role::Result, Some(_), _) | (Role::Result, _, None) => continue,
            (Role::Act, Some(call), _) => {
                marks.add(
                    index,
                    Signal::OtherCall,
                    format!("no passing run makes this call to {}", call.tool),
                );
                true
            }
            (Role::Act, None, Some(_)) => false,
            (Role::Act, None, None) if said.contains(&steady_hash(each.text)) => {
                spoke_alike = true;
                false
            }
            // Wording varies, so another message counts only where the last one was word for word.
            (Role::Act, None, None) if std::mem::take(&mut spoke_alike) => true,
            (Role::Act, None, None) => continue,
            (Role::Result, None, Some(call)) => {
                let theirs = &results[&identity(call)];
                let differs = theirs
                    .iter()
                    .all(|text| steady_hash(text) != steady_hash(each.text));
                if differs {
                    let [old, new] = differing_parts(theirs[0], each.text, super::QUOTED);
                    marks.add(
                        index,
                        Signal::OtherResult,
                        format!("for the same call a passing run gets {old}, not {new}"),
                    );
                }
                differs
            }
        };
        if !differs {
            marks.add(index, Signal::InPassingRun, "");
        } else if std::mem::take(&mut is_same_so_far) {
            marks.add(
                index,
                Signal::FirstDivergence,
                "it is the first step that differs from all passing runs",
            );
        }
    }
}

fn identity(call: &ToolCall) -> (&str, u64) {
    let arguments = call
        .arguments
        .text()
        .filter(|text| text.split_whitespace().count() <= PROSE_WORDS);
    (&call.tool, arguments.map_or(0, steady_hash))
}
