//! Two aligned runs: side by side on a page, and else as lines in the manner of a diff.

use textwrap::core::display_width;
use tracewhy_model::{Notation, counted};
use tracewhy_report::{Format, Template, clip, differing, shorten};

use crate::{AlignedStep, Example, ExampleRun, Part, RootCause, ShownStep, Writer};

/// The columns before a step's text: its sign, its part and its number.
const MARGIN: usize = 13;
/// The most columns of the name of a tool or an agent.
const NAME_COLUMNS: usize = 40;

/// The width of an example in Markdown.
const MARKDOWN_COLUMNS: usize = 120;
const TEMPLATE: Template = Template {
    name: "example.html",
    source: include_str!("example.html"),
    style: include_str!("example.css"),
};

impl Writer<'_> {
    /// A cause's example. A terminal has room for only that of the first.
    pub(crate) fn example(&mut self, cause: &RootCause, is_first: bool) {
        let Some(runs) = cause
            .exposure
            .as_ref()
            .and_then(|exposure| exposure.example.as_ref())
        else {
            return;
        };
        let columns = match self.format {
            Format::Terminal(width) if is_first && self.detail.steps > 0 => width.max(20) - 2,
            Format::Terminal(_) => return,
            Format::Markdown => MARKDOWN_COLUMNS,
            Format::Html => {
                let sides = [&runs.baseline, &runs.candidate].map(|run| (run.run, ending(run)));
                let rows = Vec::from_iter(runs.steps.iter().map(|aligned| {
                    let steps = [&aligned.baseline, &aligned.candidate]
                        .map(|step| step.as_ref().map(|step| (action(step), step)));
                    (aligned.part, part(aligned.part), steps, &aligned.note)
                }));
                self.report
                    .drawing(TEMPLATE, (&runs.task, is_first, sides, rows));
                return;
            }
        };
        self.report
            .paragraph(&heading(runs))
            .code(lines(runs, self.detail.steps, columns));
    }
}

/// How one of the two runs ended.
fn ending(run: &ExampleRun) -> String {
    let score = run
        .score
        .map(|it| format!("scored {}", Notation::Plain.value(it)));
    match run.ending {
        "crashed" => "crashed".to_owned(),
        "limit" => "hit a limit".to_owned(),
        "cut_off" => "was cut off".to_owned(),
        _ => score.unwrap_or_else(|| "has no score".to_owned()),
    }
}

fn heading(example: &Example) -> String {
    format!(
        "Example, task {}: before (-) {}, after (+) {}",
        shorten(&example.task, NAME_COLUMNS),
        ending(&example.baseline),
        ending(&example.candidate)
    )
}

fn part(part: Part) -> &'static str {
    match part {
        Part::Cause => "cause",
        Part::Effect => "effect",
        Part::Same | Part::Differs => "",
    }
}

/// Who acts, and with which tool.
fn action(step: &ShownStep) -> String {
    match (&step.tool, step.actor.as_str()) {
        (Some(tool), "") => tool.clone(),
        (Some(tool), actor) => format!("{actor}: {tool}"),
        (None, "") => "says".to_owned(),
        (None, actor) => format!("{actor} says"),
    }
}

/// No more than `steps` of the steps, in lines of at most `columns`. The cause is shown first, then
/// the last effect, the other effects, and the steps nearest to the cause.
fn lines(example: &Example, steps: usize, columns: usize) -> Vec<String> {
    let all = &example.steps;
    let cause = all
        .iter()
        .position(|it| it.part == Part::Cause)
        .unwrap_or(0);
    let last_effect = all.iter().rposition(|it| it.part == Part::Effect);
    let mut shown: Vec<_> = (0..all.len()).collect();
    shown.sort_by_key(|&at| {
        let part = all[at].part;
        let ranks = [
            at == cause,
            Some(at) == last_effect,
            part == Part::Effect,
            part == Part::Differs,
        ];
        (ranks.map(|holds| !holds), at.abs_diff(cause))
    });
    shown.truncate(steps);
    shown.sort_unstable();
    let (mut lines, mut next) = (Vec::new(), 0);
    for at in shown {
        // Step numbers show what is left out before the first.
        if at > next && next > 0 {
            lines.push(format!(
                "{:MARGIN$}… {}",
                "",
                counted((at - next) as u64, "step")
            ));
        }
        lines.extend(aligned(&all[at], columns.saturating_sub(MARGIN)));
        next = at + 1;
    }
    lines.iter().map(|line| clip(line, columns)).collect()
}

fn aligned(step: &AlignedStep, columns: usize) -> Vec<String> {
    let (old, new) = (step.baseline.as_ref(), step.candidate.as_ref());
    let line = |sign: char, ours: Option<&ShownStep>, theirs| {
        let number = ours.map_or(String::new(), |it| it.step.to_string());
        let text = ours.map_or("(no such step)".to_owned(), |it| text(it, theirs, columns));
        format!("{sign} {:6} {number:>3} {text}", part(step.part))
    };
    let mut lines = match step.part {
        Part::Same => vec![line(' ', new.or(old), None)],
        _ => vec![line('-', old, new), line('+', new, old)],
    };
    lines.extend(
        step.note
            .iter()
            .map(|note| format!("{:MARGIN$}({note})", "")),
    );
    lines
}

/// A step in `columns`, most of which go to where it differs from `other`.
fn text(step: &ShownStep, other: Option<&ShownStep>, columns: usize) -> String {
    let action = shorten(&action(step), NAME_COLUMNS);
    let room = columns.saturating_sub(display_width(&action) + 1);
    let other = other.filter(|it| it.tool == step.tool);
    let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let cut = |ours: &str, theirs: Option<&str>, room| {
        differing(&flat(ours), &flat(theirs.unwrap_or_default()), room)
    };
    let their_text = other.map(|it| it.text.as_str());
    if step.result.is_none() && !step.failed {
        return format!("{action} {}", cut(&step.text, their_text, room));
    }
    let share = if their_text == Some(&step.text) {
        room / 4
    } else {
        2 * room / 3
    };
    let arrow = if step.failed { "→ fails:" } else { "→" };
    let start = format!("{action} {} {arrow} ", cut(&step.text, their_text, share));
    let room = columns.saturating_sub(display_width(&start));
    let their_result = other.and_then(|it| it.result.as_deref());
    start
        + &cut(
            step.result.as_deref().unwrap_or_default(),
            their_result,
            room,
        )
}
