//! What was seen in one run, and its row once the base rates of all runs are known.

use tracewhy_model::{Component, ComponentRow, Reference};

use super::base_rates::{BaseRates, Deviation};

#[derive(Default)]
pub(super) struct Assessment {
    /// Whether a component without a mistake is fine, rather than unknown.
    is_judged: [bool; 5],
    mistakes: Vec<Mistake>,
    pub(super) against: Reference,
    pub(super) has_failed_call: bool,
}

struct Mistake {
    step: usize,
    component: Component,
    tool: Option<String>,
    /// The deviation that it rests on, which base rates may excuse.
    deviation: Option<Deviation>,
}

impl Assessment {
    pub(super) fn judge(&mut self, component: Component, is_judged: bool) {
        self.is_judged[component as usize] = is_judged;
    }

    /// Notes what is wrong whatever other runs do.
    pub(super) fn fault(&mut self, step: usize, component: Component, tool: Option<&str>) {
        self.mistakes.push(Mistake {
            step,
            component,
            tool: tool.map(str::to_owned),
            deviation: None,
        });
    }

    /// Notes a deviation from the path.
    pub(super) fn deviate(&mut self, step: usize, deviation: Deviation) {
        let (component, tool) = match &deviation {
            Deviation::Omits(tool) | Deviation::Swaps(_, tool) => (Component::Plan, tool),
            Deviation::Varies(tool, _) => (Component::Arguments, tool),
            Deviation::Adds(tool) | Deviation::CallsBeside(tool) => (Component::ToolChoice, tool),
        };
        self.mistakes.push(Mistake {
            step,
            component,
            tool: Some(tool.clone()),
            deviation: Some(deviation),
        });
    }

    pub(super) fn row(&self, base_rates: &BaseRates) -> ComponentRow {
        let counts = |mistake: &&Mistake| {
            mistake
                .deviation
                .as_ref()
                .is_none_or(|it| base_rates.counts_against(it))
        };
        let mut mistakes: Vec<_> = self.mistakes.iter().filter(counts).collect();
        // A tool off the path is wrong only in place of a missing call, which it then accounts for.
        let is_missing =
            |mistake: &&Mistake| matches!(mistake.deviation, Some(Deviation::Omits(_)));
        let is_off_path =
            |mistake: &&Mistake| matches!(mistake.deviation, Some(Deviation::CallsBeside(_)));
        let missing = mistakes.iter().copied().filter(is_missing).count();
        if missing == 0 {
            mistakes.retain(|mistake| !is_off_path(mistake));
        } else if missing <= mistakes.iter().copied().filter(is_off_path).count() {
            mistakes.retain(|mistake| !is_missing(mistake));
        }
        let first = mistakes
            .iter()
            .min_by_key(|mistake| (mistake.step, mistake.component));
        ComponentRow {
            fine: Component::ALL.map(|component| {
                let is_wrong = mistakes
                    .iter()
                    .any(|mistake| mistake.component == component);
                (is_wrong || self.is_judged[component as usize]).then_some(!is_wrong)
            }),
            first_wrong: first.map(|mistake| mistake.component),
            tool: first.and_then(|mistake| mistake.tool.clone()),
            judged_against: self.against,
        }
    }
}
