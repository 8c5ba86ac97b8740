//! What was seen in one run, and its row once the base rates of all runs are known.

use tracewhy_model::{Component, ComponentRow, Reference};

use super::base_rates::{BaseRates, Habit};

#[derive(Default)]
pub(super) struct Assessment {
    /// Whether a component without a slip is fine, rather than unknown.
    is_judged: [bool; 5],
    slips: Vec<Slip>,
    pub(super) against: Reference,
    pub(super) has_failed_call: bool,
}

struct Slip {
    step: usize,
    component: Component,
    tool: Option<String>,
    /// The departure that it rests on, which base rates may excuse.
    habit: Option<Habit>,
}

impl Assessment {
    pub(super) fn judge(&mut self, component: Component, is_judged: bool) {
        self.is_judged[component as usize] = is_judged;
    }

    /// Notes what is wrong whatever other runs do.
    pub(super) fn fault(&mut self, step: usize, component: Component, tool: Option<&str>) {
        self.slips.push(Slip {
            step,
            component,
            tool: tool.map(str::to_owned),
            habit: None,
        });
    }

    /// Notes a departure from the path.
    pub(super) fn depart(&mut self, step: usize, habit: Habit) {
        let (component, tool) = match &habit {
            Habit::Omits(tool) | Habit::Swaps(_, tool) => (Component::Plan, tool),
            Habit::Varies(tool, _) => (Component::Arguments, tool),
            Habit::Adds(tool) | Habit::CallsBeside(tool) => (Component::ToolChoice, tool),
        };
        self.slips.push(Slip {
            step,
            component,
            tool: Some(tool.clone()),
            habit: Some(habit),
        });
    }

    pub(super) fn row(&self, base_rates: &BaseRates) -> ComponentRow {
        let counts = |slip: &&Slip| {
            slip.habit
                .as_ref()
                .is_none_or(|it| base_rates.counts_against(it))
        };
        let mut slips: Vec<_> = self.slips.iter().filter(counts).collect();
        // A tool off the path is wrong only in place of a missing call, which it then accounts for.
        let is_missing = |slip: &&Slip| matches!(slip.habit, Some(Habit::Omits(_)));
        let is_off_path = |slip: &&Slip| matches!(slip.habit, Some(Habit::CallsBeside(_)));
        let missing = slips.iter().copied().filter(is_missing).count();
        if missing == 0 {
            slips.retain(|slip| !is_off_path(slip));
        } else if missing <= slips.iter().copied().filter(is_off_path).count() {
            slips.retain(|slip| !is_missing(slip));
        }
        let first = slips.iter().min_by_key(|slip| (slip.step, slip.component));
        ComponentRow {
            fine: Component::ALL.map(|component| {
                let is_wrong = slips.iter().any(|slip| slip.component == component);
                (is_wrong || self.is_judged[component as usize]).then_some(!is_wrong)
            }),
            first_wrong: first.map(|slip| slip.component),
            tool: first.and_then(|slip| slip.tool.clone()),
            judged_against: self.against,
        }
    }
}
