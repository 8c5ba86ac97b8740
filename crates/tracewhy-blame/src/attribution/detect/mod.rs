//! Finds the signals of every turn. None reads a score or a label.

mod calls;
mod copies;
mod cuts;
mod messages;
mod passing;
mod results;
mod roles;
mod spread;
mod unusual;

use tracewhy_agents::index::text::{differing_parts, excerpt};
use tracewhy_agents::index::{IndexedRun, Role, Turn};
use tracewhy_model::run::Run;

use super::flow::Flow;
use super::profiles::ToolProfiles;
use super::signal::{Marks, Signal};

/// How much of a text is quoted in a reason.
const QUOTED: usize = 60;

/// What the detectors look at.
pub(super) struct Input<'a> {
    pub run: &'a Run,
    pub turns: &'a [Turn<'a>],
    pub flow: &'a Flow<'a>,
    /// Passing runs of the same task.
    pub passing: &'a [IndexedRun<'a>],
    /// How the tools answer in other passing runs.
    pub profiles: &'a ToolProfiles,
}

/// Each file declares the signals that it finds. A detector sees the marks of those before it.
const DETECTORS: &[fn(&Input<'_>, &mut Marks)] = &[
    roles::detect,
    results::detect,
    unusual::detect,
    copies::detect,
    cuts::detect,
    calls::detect,
    messages::detect,
    passing::detect,
    spread::detect,
];

pub(super) fn detect(input: &Input<'_>) -> Marks {
    let mut marks = Marks(vec![Vec::new(); input.turns.len()]);
    DETECTORS
        .iter()
        .for_each(|detect| detect(input, &mut marks));
    marks
}

pub(super) use results::is_empty;

/// The turns of one role, each with its index.
fn of_role<'a>(
    turns: &'a [Turn<'a>],
    role: Role,
) -> impl DoubleEndedIterator<Item = (usize, &'a Turn<'a>)> + Clone {
    let all = turns.iter().enumerate();
    all.filter(move |(_, turn)| turn.role == role)
}

/// The results of tools that show nothing wrong so far, and that no passing run bears out.
fn unmarked<'m, 'a>(turns: &'m [Turn<'a>], marks: &Marks) -> Vec<(usize, &'m Turn<'a>)> {
    let is_open = |&(index, turn): &(usize, &Turn<'_>)| {
        turn.answered().is_some()
            && !marks.any(index, results::UNUSABLE)
            && !marks.has(index, Signal::USUAL_RESULT)
    };
    turns.iter().enumerate().filter(is_open).collect()
}

fn quote(text: &str) -> String {
    format!("\"{}\"", excerpt(text, QUOTED))
}

/// Two results around the place where they differ.
fn contrast(old: &str, new: &str) -> [String; 2] {
    differing_parts(old, new, QUOTED).map(|part| match part.is_empty() {
        true => "nothing".to_owned(),
        false => part,
    })
}

/// Whether a text has any of some phrases, which are in lower case.
fn mentions(text: &str, phrases: &[&'static str]) -> Option<&'static str> {
    let text = text.to_lowercase();
    phrases.iter().copied().find(|phrase| text.contains(phrase))
}
