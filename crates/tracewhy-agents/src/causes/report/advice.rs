//! A hypothesis to check, drawn by rule from a cause and from what differs in the set-up.

use tracewhy_explain::SetupChange;
use tracewhy_model::FaultKind;

use super::description::Description;
use crate::causes::divergence_kind::DivergenceKind as Kind;

/// Runs that hit a limit are overlong if they make this many times the baseline's calls.
const OVERLONG: f64 = 1.5;

pub(super) fn next_step(
    description: &Description<'_>,
    left_out: Option<&str>,
    changes: &[SetupChange],
) -> String {
    let step = by_kind(description, left_out);
    let is_the_tools_doing = matches!(
        description.fault_kind,
        FaultKind::ToolError | FaultKind::ResultChanged
    );
    let own = changes.iter().find(|change| {
        change.what.starts_with("tool") && description.components.contains(&change.component)
    });
    let general = changes
        .iter()
        .filter(|change| !change.what.starts_with("tool_"));
    let general: Vec<_> = general
        .map(|change| change.what.replace('_', " "))
        .collect();
    match (own, general.as_slice()) {
        (Some(change), _) => format!(
            "{step} The {} of {} changed too: try the baseline's first.",
            change.what.replace('_', " "),
            change.component
        ),
        (None, []) => step,
        _ if is_the_tools_doing => step,
        (None, [one]) => format!("{step} The {one} changed too: try the baseline's first."),
        (None, several) => format!(
            "{step} These changed too, so put them back one at a time: {}.",
            several.join(", ")
        ),
    }
}

fn by_kind(description: &Description<'_>, left_out: Option<&str>) -> String {
    let left_out = left_out.map_or(String::new(), |tool| {
        format!(" Many of the lost runs never call {tool}.")
    });
    let (tool, detail) = (&description.component, &description.detail);
    let typical = description.typical();
    let instance = |parts: Option<&[String; 2]>| {
        parts.map_or(String::new(), |[old, new]| {
            format!(" In one run, {old} became {new}.")
        })
    };
    let arguments = instance(typical.and_then(|it| it.arguments.as_ref()));
    let results = instance(
        typical
            .and_then(|it| it.results.as_ref())
            .filter(|_| description.quoted.is_none()),
    );
    match description.fault_kind {
        _ if description.kind == Kind::REPLACES => format!(
            "Check whether the description of {detail} names the requests for which {tool} is now picked; add them to it as examples, and say when {tool} is not the one to use."
        ),
        FaultKind::WrongTool => format!(
            "Check whether the description of {tool}, or the prompt, invites it on these tasks, and say there when it is not to be used."
        ),
        _ if description.kind == Kind::UNPARSED => format!(
            "Check whether the model's output is cut off, or escaped wrongly, in calls to {tool}; strict tool schemas would rule that out."
        ),
        _ if description.kind == Kind::DROPS_ARGUMENT => format!(
            "Check whether the schema of {tool} still marks {detail} as required, and says what it is for.{arguments}"
        ),
        _ if description.kind == Kind::UNFOUNDED_ARGUMENT => format!(
            "Check where {detail} should come from, and tell the agent to copy it from there, or have {tool} reject unknown values.{arguments}"
        ),
        FaultKind::BadArguments => format!(
            "Check whether the schema of {tool} or the system prompt says what form its arguments must have; state the rule there, or have the tool escape and normalise them.{arguments}"
        ),
        FaultKind::ToolError | FaultKind::ResultChanged if description.is_spread => format!(
            "Check for a layer that all {} tools share, such as a filter, a proxy or a wrapper, and run without it.{results}",
            description.components.len()
        ),
        FaultKind::ToolError if typical.is_some_and(|it| it.same_arguments == Some(true)) => format!(
            "Check {tool} and what it depends on, by replaying a call that the baseline made with the same arguments."
        ),
        FaultKind::ToolError => format!(
            "Check whether {tool} or its input is at fault, by replaying the baseline's call and the candidate's.{arguments}"
        ),
        FaultKind::ResultChanged => format!(
            "Check what changed in {tool} or in its data, by replaying the baseline's call.{results}"
        ),
        FaultKind::StepMissing => format!(
            "Check whether {tool} is still on offer, and whether the prompt still says when it is needed."
        ),
        FaultKind::Loop => format!(
            "Check whether the result of {tool} tells the agent how to go on, and cap how often one call may be repeated."
        ),
        FaultKind::OrderChanged => format!(
            "Check whether {tool} must wait for {detail}; if so, say that in its description, or have it refuse an early call."
        ),
        _ if description.kind == Kind::GIVES_UP => format!(
            "Check what the prompt says must be tried before {tool}, and make that explicit.{left_out}"
        ),
        FaultKind::EarlyStop => format!(
            "Check what tells the agent that it is done, and have it go through the request once more before it ends.{left_out}"
        ),
        FaultKind::LimitReached => limit(description),
        FaultKind::Crash => {
            "Check the harness's log of one of these runs, and rerun them once the crash is fixed.".to_owned()
        }
        _ => "Check what the prompt says of the answer's content and form, and whether the scorer still accepts it.".to_owned(),
    }
}

fn limit(description: &Description<'_>) -> String {
    let median = |side: usize| {
        let mut calls: Vec<_> = description
            .occurrences
            .iter()
            .map(|(it, _)| it.calls[side])
            .collect();
        calls.sort_unstable();
        calls.get(calls.len() / 2).copied().unwrap_or_default()
    };
    let (before, after) = (median(0), median(1));
    match after > before && after as f64 >= OVERLONG * before as f64 {
        true => format!(
            "Check whether the plan is split too finely: a typical run of these makes {after} calls where the baseline makes {before}. Tell the agent to merge steps and to keep to about {}, or give it a tool that does several at once.",
            before + 1
        ),
        false => "Check whether the limit was lowered or the steps got slower, since these runs make no more calls than the baseline's.".to_owned(),
    }
}
