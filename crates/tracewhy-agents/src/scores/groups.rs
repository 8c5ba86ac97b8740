//! The score by each value of a field.

use std::collections::BTreeMap;

use tracewhy_explain::{Effect, Group, GroupScore, Standing};
use tracewhy_model::{Side, counted};
use tracewhy_stats::holm;

use super::design::{Design, LEVEL, Selection, standing};
use super::fields;

/// Each group's effect, corrected over the groups of all fields that are large enough to test.
pub(super) fn compared(design: &Design, warnings: &mut Vec<String>) -> Vec<Group> {
    let mut groups = each(design, warnings, |selection| {
        Some(GroupScore::Compared {
            effect: design.test(selection, &design.headline)?.effect,
            corrected_p_value: 1.0,
        })
    });
    let scores = groups.iter_mut().map(|group| &mut group.score);
    let tested: Vec<(&mut Effect, &mut f64)> = scores
        .filter_map(|score| match score {
            GroupScore::Compared {
                effect,
                corrected_p_value,
            } if effect.standing != Standing::TooFew => Some((effect, corrected_p_value)),
            _ => None,
        })
        .collect();
    let p_values: Vec<_> = tested.iter().map(|(effect, _)| effect.p_value).collect();
    for ((effect, corrected), p_value) in tested.into_iter().zip(holm(&p_values)) {
        effect.standing = standing(p_value, LEVEL);
        *corrected = p_value;
    }
    groups
}

/// Each group's mean, with no baseline.
pub(super) fn of_one_set(design: &Design, warnings: &mut Vec<String>) -> Vec<Group> {
    each(design, warnings, |selection| {
        design
            .mean(selection, Side::Candidate)
            .map(GroupScore::Alone)
    })
}

fn each(
    design: &Design,
    warnings: &mut Vec<String>,
    score: impl Fn(&Selection) -> Option<GroupScore>,
) -> Vec<Group> {
    let mut groups = Vec::new();
    for field in &design.group_fields {
        let tasks = design.runs.tasks().iter();
        let of_task: Vec<_> = tasks
            .map(|task| fields::values(design.runs, task, field).min())
            .collect();
        let mut by_value = BTreeMap::<_, Vec<_>>::new();
        for (task, entry) in design.everything().runs {
            let value = entry.head.fields.get(field).or(of_task[task]);
            by_value.entry(value).or_default().push((task, entry));
        }
        let mut left_out = 0;
        for (value, runs) in by_value {
            let group = value.map(|value| (field.as_str(), value.as_str()));
            let selection = Selection { group, runs };
            match value.and_then(|value| Some((value, score(&selection)?))) {
                Some((value, score)) => groups.push(Group {
                    field: field.clone(),
                    value: value.clone(),
                    score,
                }),
                None => left_out += selection.runs.len() as u64,
            }
        }
        if left_out > 0 {
            warnings.push(format!(
                "the groups by {field} leave out {}, which lack that field or scores to compare",
                counted(left_out, "run")
            ));
        }
    }
    groups
}
