//! How alike the steps are that have no partner yet.

use foldhash::{HashMap, HashMapExt};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{CANDIDATE, GOLDEN, Pair};
use crate::language::{Vectors, dot};
use crate::model::{Role, Step};
use crate::words::Bag;

/// The likeness of equal steps, which no others reach.
const EQUAL: f32 = 1.25;
/// The likeness of a step to any other, when the other side has enough copies of it.
const BARRED: f32 = -1.0;

/// The weight of shared words beside that of the vectors, which blur names.
const WORDS: f32 = 0.25;

/// From about 0 for unrelated steps to 1.
pub(super) struct Likeness {
    /// The steps in question.
    pub free: [Vec<usize>; 2],
    /// Each step's place in `free`.
    slots: [Vec<usize>; 2],
    table: Vec<f32>,
    /// Whether vectors were used.
    pub by_meaning: bool,
}

struct Features<'a> {
    print: u64,
    has_copy: bool,
    role: Role,
    vector: Option<&'a [f32]>,
    words: Bag,
    settings: Bag,
}

impl Likeness {
    pub(super) fn new(pair: &Pair<'_>, vectors: &Vectors<'_>) -> Self {
        let sides = [GOLDEN, CANDIDATE];
        let free = sides.map(|side| pair.partners.free(side).collect::<Vec<_>>());
        let mut slots = sides.map(|side| vec![usize::MAX; pair.shapes[side].steps]);
        let mut copies = HashMap::<u64, [usize; 2]>::new();
        for side in sides {
            for (slot, &step) in free[side].iter().enumerate() {
                slots[side][step] = slot;
                copies.entry(pair.prints[side][step]).or_default()[side] += 1;
            }
        }
        let [golden, candidate] = sides.map(|side| {
            let features = |&at: &usize| {
                let (step, print) = (&pair.workflows[side].steps[at], pair.prints[side][at]);
                Features {
                    print,
                    has_copy: copies[&print][side] <= copies[&print][1 - side],
                    role: step.role,
                    vector: vectors.get(&step.text),
                    words: Bag::of_text(&step.text),
                    settings: settings(step),
                }
            };
            free[side].iter().map(features).collect::<Vec<_>>()
        });
        let mut table = Vec::with_capacity(golden.len() * candidate.len());
        for one in &golden {
            table.extend(candidate.iter().map(|other| one.likeness(other)));
        }
        let by_meaning = golden.iter().any(|it| it.vector.is_some());
        Self {
            free,
            slots,
            table,
            by_meaning,
        }
    }

    pub(super) fn of(&self, golden: usize, candidate: usize) -> f32 {
        let width = self.free[CANDIDATE].len();
        self.table[self.slots[GOLDEN][golden] * width + self.slots[CANDIDATE][candidate]]
    }

    /// Over the golden steps, the mean likeness of the step that is most like each.
    pub(super) fn mean_best(&self) -> f32 {
        let rows = self.table.chunks(self.free[CANDIDATE].len());
        let best = rows.map(|row| row.iter().copied().fold(0.0, f32::max));
        best.sum::<f32>() / self.free[GOLDEN].len() as f32
    }
}

impl Features<'_> {
    fn likeness(&self, other: &Self) -> f32 {
        if self.print == other.print {
            return EQUAL;
        } else if self.has_copy || other.has_copy {
            return BARRED;
        }
        let words = self.words.likeness(&other.words);
        let text = match self.vector.zip(other.vector) {
            Some((one, another)) => (1.0 - WORDS) * dot(one, another) + WORDS * words,
            None => words,
        };
        if self.settings.len() == 0 || other.settings.len() == 0 {
            return text;
        }
        // A caption may be anything, and a name says more than its arguments.
        let share = if self.role == Role::Title { 0.7 } else { 0.3 };
        (1.0 - share) * text + share * self.settings.likeness(&other.settings)
    }
}

/// The names of the settings, and each name with its value.
fn settings(step: &Step) -> Bag {
    let hashes = step.settings.iter().flat_map(|(name, setting)| {
        let name = xxh3_64(name.as_bytes());
        [name, xxh3_64_with_seed(setting.value.as_bytes(), name)]
    });
    hashes.collect()
}
