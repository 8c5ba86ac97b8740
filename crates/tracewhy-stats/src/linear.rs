//! Normal equations, solved so that a column which repeats earlier ones is found and left out.

/// A column with less than this share of its variance to itself repeats the earlier ones.
const ALIASED: f64 = 1e-10;
/// A spread under this share of a column's mean square is rounding.
pub(crate) const ROUNDING: f64 = 1e-22;
/// Rows multiplied at a time, so that all columns stay in cache.
const BLOCK: usize = 256;
const LANES: usize = 8;

/// The sum of products.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

/// The mean, or 0 of nothing.
pub fn mean(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            sums[lane] += chunk[lane];
        }
    }
    sums.iter().chain(rest).sum::<f64>() / values.len().max(1) as f64
}

/// Adds `factor` times `values` to `sums`.
pub fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// The columns' means, and the square matrix of their sums of products about those means.
pub fn cross_products(columns: &[&[f64]], weights: Option<&[f64]>) -> (Vec<f64>, Vec<f64>) {
    let (size, rows) = (columns.len(), columns.first().map_or(0, |it| it.len()));
    let total = weights.map_or(1.0, mean) * rows as f64;
    let centre = |column: &&[f64]| weights.map_or_else(|| mean(column), |w| dot(w, column) / total);
    let means: Vec<f64> = columns.iter().map(centre).collect();
    let mut products = vec![0.0; size * size];
    let (mut block, mut roots) = (vec![0.0; size * BLOCK], [1.0; BLOCK]);
    for start in (0..rows).step_by(BLOCK) {
        let length = BLOCK.min(rows - start);
        for (root, weight) in roots
            .iter_mut()
            .zip(weights.map_or(&[][..], |w| &w[start..]))
        {
            *root = weight.sqrt();
        }
        for ((part, column), mean) in block.chunks_mut(BLOCK).zip(columns).zip(&means) {
            for ((cell, value), root) in part.iter_mut().zip(&column[start..]).zip(&roots) {
                *cell = (value - mean) * root;
            }
        }
        let part = |column: usize| &block[column * BLOCK..][..length];
        for i in 0..size {
            for j in 0..=i {
                products[i * size + j] += dot(part(i), part(j));
            }
        }
    }
    for i in 0..size {
        let is_constant = products[i * size + i] <= ROUNDING * total * means[i] * means[i];
        for j in 0..size {
            let (low, high) = (i.max(j) * size + i.min(j), i.min(j) * size + i.max(j));
            if is_constant {
                products[low] = 0.0;
            }
            products[high] = products[low];
        }
    }
    (means, products)
}

/// The Cholesky factor of a symmetric matrix, without the rows that earlier ones determine.
#[derive(Debug, Clone)]
pub struct Cholesky {
    lower: Vec<f64>,
    size: usize,
}

impl Cholesky {
    /// Factors the matrix whose cell at row `i` and column `j` is `cell(i, j)`.
    pub fn new(size: usize, cell: impl Fn(usize, usize) -> f64) -> Self {
        let mut lower = vec![0.0; size * size];
        for i in 0..size {
            for j in 0..=i {
                let rest = cell(i, j) - dot(&lower[i * size..][..j], &lower[j * size..][..j]);
                let pivot = lower[j * size + j];
                if j < i && pivot > 0.0 {
                    lower[i * size + j] = rest / pivot;
                } else if j == i && rest > ALIASED * cell(i, i) {
                    lower[i * size + i] = rest.sqrt();
                }
            }
        }
        Self { lower, size }
    }

    /// The factor's cell. The square of one on the diagonal is what the earlier rows leave unexplained.
    pub fn cell(&self, row: usize, column: usize) -> f64 {
        self.lower[row * self.size + column]
    }

    /// The rows that were left out.
    pub fn aliased(&self) -> Vec<usize> {
        (0..self.size).filter(|&i| self.cell(i, i) == 0.0).collect()
    }

    /// Solves by the lower factor alone. The result's squared length is the inverse's quadratic form.
    pub fn whiten(&self, right: &[f64]) -> Vec<f64> {
        let mut solution = vec![0.0; self.size];
        for i in (0..self.size).filter(|&i| self.cell(i, i) > 0.0) {
            let known = dot(&self.lower[i * self.size..][..i], &solution[..i]);
            solution[i] = (right[i] - known) / self.cell(i, i);
        }
        solution
    }

    /// Solves the equations, with 0 for each row that was left out.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut solution = self.whiten(right);
        for i in (0..self.size).rev() {
            let pivot = self.cell(i, i);
            let value = if pivot > 0.0 {
                solution[i] / pivot
            } else {
                0.0
            };
            solution[i] = value;
            add_scaled(
                &mut solution[..i],
                -value,
                &self.lower[i * self.size..][..i],
            );
        }
        solution
    }
}

/// A least-squares fit with an intercept, and no standard errors.
#[derive(Debug, Clone)]
pub struct LinearFit {
    /// The prediction where every column is 0.
    pub intercept: f64,
    /// One for each column, and 0 for one that repeats earlier columns.
    pub slopes: Vec<f64>,
    /// The columns' means.
    pub means: Vec<f64>,
    /// The factor of the columns' sums of products.
    pub factor: Cholesky,
}

impl LinearFit {
    /// Fits `outcome` on `columns`. A weight of 0 leaves a row out.
    pub fn new(columns: &[impl AsRef<[f64]>], outcome: &[f64], weights: Option<&[f64]>) -> Self {
        Self::ridge(columns, outcome, weights, &[])
    }

    /// The same with a penalty on each slope's square, for as many as `penalties` has.
    pub fn ridge(
        columns: &[impl AsRef<[f64]>],
        outcome: &[f64],
        weights: Option<&[f64]>,
        penalties: &[f64],
    ) -> Self {
        let size = columns.len();
        let all: Vec<&[f64]> = columns.iter().map(AsRef::as_ref).chain([outcome]).collect();
        let (mut means, mut products) = cross_products(&all, weights);
        for (i, penalty) in penalties.iter().enumerate() {
            products[i * (size + 2)] += penalty;
        }
        let factor = Cholesky::new(size, |i, j| products[i * (size + 1) + j]);
        let slopes = factor.solve(&products[size * (size + 1)..]);
        let level = means.pop().unwrap_or_default();
        Self {
            intercept: level - dot(&slopes, &means),
            slopes,
            means,
            factor,
        }
    }

    /// The fitted values of so many `rows`.
    pub fn predict(&self, columns: &[impl AsRef<[f64]>], rows: usize) -> Vec<f64> {
        combine(columns, self.intercept, &self.slopes, rows)
    }

    /// What the fit leaves of `outcome`.
    pub fn residuals(&self, columns: &[impl AsRef<[f64]>], outcome: &[f64]) -> Vec<f64> {
        let fitted = self.predict(columns, outcome.len());
        outcome
            .iter()
            .zip(fitted)
            .map(|(y, fitted)| y - fitted)
            .collect()
    }

    /// How much a sum of the slopes, each times its `contrast`, moves with each row's outcome,
    /// before the row's weight.
    pub fn pull(&self, columns: &[impl AsRef<[f64]>], contrast: &[f64], rows: usize) -> Vec<f64> {
        let direction = self.factor.solve(contrast);
        combine(columns, -dot(&direction, &self.means), &direction, rows)
    }
}

fn combine(columns: &[impl AsRef<[f64]>], start: f64, factors: &[f64], rows: usize) -> Vec<f64> {
    let mut sums = vec![start; rows];
    for (column, &factor) in columns.iter().zip(factors) {
        add_scaled(&mut sums, factor, column.as_ref());
    }
    sums
}
