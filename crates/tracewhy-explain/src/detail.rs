//! How much of an explanation each format shows.

/// The most of each thing that is shown.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    pub(crate) causes: usize,
    /// For each cause.
    pub(crate) claims: usize,
    /// For each list that takes a paragraph an item.
    pub(crate) items: usize,
    /// For each list that runs on in one paragraph.
    pub(crate) names: usize,
    /// For each paragraph.
    pub(crate) columns: usize,
    /// For each table.
    pub(crate) rows: usize,
    /// Of an example. With none, the lesser facts go too.
    pub(crate) steps: usize,
}

/// For a terminal, in the order of the fields. Causes are the last thing to go.
const SERVICES: &[[usize; 7]] = &[
    [4, 3, 3, 6, 400, 0, 0],
    [4, 3, 2, 4, 400, 0, 0],
    [4, 2, 2, 4, 320, 0, 0],
    [3, 2, 1, 3, 320, 0, 0],
    [3, 1, 1, 3, 260, 0, 0],
    [2, 1, 1, 2, 260, 0, 0],
    [1, 1, 1, 2, 170, 0, 0],
];
const AGENTS: &[[usize; 7]] = &[
    [3, 3, 4, 6, 400, 12, 8],
    [3, 3, 3, 4, 400, 9, 4],
    [2, 3, 3, 3, 400, 6, 3],
    [2, 3, 3, 3, 400, 3, 3],
    [2, 3, 2, 3, 400, 2, 3],
    [2, 3, 2, 3, 400, 4, 2],
    [1, 3, 2, 3, 400, 4, 2],
    [1, 2, 2, 2, 320, 3, 2],
    [1, 2, 1, 2, 320, 2, 2],
    [1, 1, 1, 1, 260, 2, 1],
    [1, 1, 1, 1, 170, 1, 1],
    [1, 1, 1, 1, 85, 1, 1],
];

impl Detail {
    /// One line a paragraph, which always fits the screen.
    pub(crate) const LEAST: Self = Self::new([1, 1, 1, 1, 85, 1, 0]);
    /// This fits in a comment on a pull request.
    pub(crate) const MARKDOWN: Self = Self::new([5, 10, 10, 10, 400, 20, 6]);
    pub(crate) const PAGE: Self = Self::new([usize::MAX; 7]);

    /// What a terminal may show, the most first.
    pub(crate) fn levels(is_of_agents: bool) -> impl Iterator<Item = Self> {
        let levels = if is_of_agents { AGENTS } else { SERVICES };
        levels.iter().copied().map(Self::new)
    }

    const fn new([causes, claims, items, names, columns, rows, steps]: [usize; 7]) -> Self {
        Self {
            causes,
            claims,
            items,
            names,
            columns,
            rows,
            steps,
        }
    }
}
