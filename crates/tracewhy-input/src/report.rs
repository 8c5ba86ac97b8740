//! What was read of an input, and what was not.

use tracewhy_model::{TOLERATED_GAP, Unchecked, counted};

use crate::Place;

/// Why one record was skipped.
pub type Damage = String;

/// How often something happened, and the earliest instance.
#[derive(Debug, Default)]
pub struct Occurrences {
    /// How often.
    pub count: u64,
    /// The first place, and what happened there.
    pub first: Option<(Place, String)>,
}

impl Occurrences {
    /// Calls must come in file order.
    pub fn add(&mut self, place: Place, describe: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(|| (place, describe()));
    }

    /// Counts the records that are damaged.
    pub fn add_failures<T>(&mut self, records: Vec<(Place, Result<T, Damage>)>) {
        for (place, record) in records {
            if let Err(damage) = record {
                self.add(place, || damage);
            }
        }
    }

    /// Gives the same result in any order.
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first = self.first.take().into_iter().chain(other.first).min();
    }
}

/// What was read. The same whatever the number of threads.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ReadReport {
    /// Spans handed to the sinks.
    pub spans: u64,
    /// Log lines handed to the sinks.
    pub logs: u64,
    /// Metric samples handed to the sinks.
    pub samples: u64,
    /// Runs of an agent handed to the sink.
    pub runs: u64,
    /// Records skipped as damaged. A line that is not JSON counts as one.
    pub damaged: u64,
    /// What was skipped and why, in file order.
    pub warnings: Vec<String>,
    /// What was met and could not be read or understood.
    pub unchecked: Vec<Unchecked>,
}

impl ReadReport {
    /// Adds the report on further sources.
    pub fn merge(&mut self, other: Self) {
        self.spans += other.spans;
        self.logs += other.logs;
        self.samples += other.samples;
        self.runs += other.runs;
        self.damaged += other.damaged;
        self.warnings.extend(other.warnings);
        self.unchecked.extend(other.unchecked);
    }

    /// Adds the damaged records of an input to what was not checked.
    pub fn weigh_damage(&mut self, input: &str) {
        let records = if self.runs > 0 {
            self.runs
        } else {
            self.spans + self.logs + self.samples
        };
        let is_much = self.damaged as f64 > TOLERATED_GAP * (records + self.damaged) as f64;
        let what = format!("{} in {input}", counted(self.damaged, "record"));
        let item = Unchecked::new(what, "the input is damaged there").hiding_harm_if(
            is_much,
            "A whole copy of the input; the warnings say where it is damaged.",
        );
        self.unchecked.extend((self.damaged > 0).then_some(item));
    }
}
