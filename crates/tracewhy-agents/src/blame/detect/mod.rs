//! Finds the signals of every move. None reads a score or a label.

mod calls;
mod copies;
mod cuts;
mod messages;
mod passing;
mod results;
mod spread;
mod unusual;

use tracewhy_model::run::Run;

use super::flow::Flow;
use super::habits::Habits;
use super::signal::{Marks, Signal};
use crate::index::text::excerpt;
use crate::index::{IndexedRun, Role, Turn};

/// How much of a text is quoted in a reason.
const QUOTED: usize = 60;

/// `passing` are passing runs of the same task, and `habits` are those of other passing runs.
pub(super) fn detect(
    run: &Run,
    moves: &[Turn<'_>],
    flow: &Flow<'_>,
    passing: &[IndexedRun<'_>],
    habits: &Habits,
) -> Marks {
    let mut marks = Marks(vec![Vec::new(); moves.len()]);
    let has_calls = moves.iter().any(|each| !each.calls.is_empty());
    for (index, each) in moves.iter().enumerate() {
        match each.role {
            Role::Result => marks.add(index, Signal::Result, ""),
            Role::Act if !each.calls.is_empty() => marks.add(index, Signal::Call, ""),
            Role::Act if has_calls => marks.add(index, Signal::Narration, ""),
            Role::Act | Role::Told => {}
        }
    }
    results::detect(moves, flow, &mut marks);
    unusual::detect(moves, habits, &mut marks);
    copies::detect(moves, &mut marks);
    cuts::detect(moves, &mut marks);
    calls::detect(run, moves, flow, &mut marks);
    messages::detect(moves, flow, &mut marks);
    passing::detect(moves, passing, &mut marks);
    spread::detect(moves, flow, &mut marks);
    marks
}

pub(super) use results::is_empty;

/// The results of tools that show nothing wrong so far, and that no passing run bears out.
fn unmarked<'m, 'a>(moves: &'m [Turn<'a>], marks: &Marks) -> Vec<(usize, &'m Turn<'a>)> {
    let is_open = |&(index, each): &(usize, &Turn<'_>)| {
        each.answered().is_some()
            && !marks.any(index, results::HOLLOW)
            && !marks.has(index, Signal::UsualResult)
    };
    moves.iter().enumerate().filter(is_open).collect()
}

fn quote(text: &str) -> String {
    format!("\"{}\"", excerpt(text, QUOTED))
}

/// Whether a text has any of some phrases, which are in lower case.
fn mentions(text: &str, phrases: &[&'static str]) -> Option<&'static str> {
    let text = text.to_lowercase();
    phrases.iter().copied().find(|phrase| text.contains(phrase))
}
