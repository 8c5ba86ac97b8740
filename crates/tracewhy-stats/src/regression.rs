//! Least squares with robust and clustered standard errors.

use std::borrow::Cow;
use std::iter::repeat;

use crate::estimate::{Estimate, effective_count, f_p, group_count, group_sums};
use crate::linear::{Cholesky, LinearFit, ROUNDING, dot};

/// How standard errors are worked out. Clusters are numbered from 0, one number a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Errors<'a> {
    /// Every row has the same variance.
    Classical,
    /// White (1980).
    Hc0,
    /// White's, scaled by the degrees of freedom (MacKinnon and White, 1985, as are the next two).
    Hc1,
    /// Each squared residual over one less its leverage.
    Hc2,
    /// Each residual over one less its leverage.
    Hc3,
    /// CR1 (Liang and Zeger, 1986). Fixed effects that lie within clusters cost no freedom.
    Clustered(&'a [u32]),
    /// CR1 with every fixed effect counted, as if each had a column.
    ClusteredCountingAll(&'a [u32]),
}

/// A fitted regression.
#[derive(Debug, Clone)]
pub struct Regression<'a> {
    /// The slopes. With fixed effects, the intercept and the means are 0.
    pub fit: LinearFit,
    /// What the fit leaves of the outcome.
    pub residuals: Vec<f64>,
    /// Rows less fitted parameters.
    pub freedom: f64,
    columns: Vec<Cow<'a, [f64]>>,
    errors: Errors<'a>,
    /// What each residual is multiplied by, for errors of this kind.
    scales: Vec<f64>,
}

/// Regresses `outcome` on `columns` and an intercept, or one intercept for each of `fixed_effects`.
///
/// Gives `None` if no degree of freedom is left, or there is one cluster. A column that repeats
/// earlier ones has the slope 0: see [`Regression::aliased`].
///
/// ```
/// use tracewhy_stats::{Errors, least_squares};
///
/// let treated = [[0.0, 1.0, 0.0, 1.0, 0.0, 1.0]];
/// let (score, task) = ([1.0, 3.0, 4.0, 5.0, 2.0, 5.0], [0, 0, 1, 1, 2, 2]);
/// let fit = least_squares(&treated, &score, Some(&task), Errors::Clustered(&task)).unwrap();
/// assert!((fit.coefficient(0).value - 2.0).abs() < 1e-12);
/// ```
pub fn least_squares<'a>(
    columns: &'a [impl AsRef<[f64]>],
    outcome: &[f64],
    fixed_effects: Option<&[u32]>,
    errors: Errors<'a>,
) -> Option<Regression<'a>> {
    let columns: Vec<_> = columns
        .iter()
        .map(|it| within(it.as_ref(), fixed_effects))
        .collect();
    let outcome = within(outcome, fixed_effects);
    let fit = LinearFit::new(&columns, &outcome, None);
    let (rows, levels) = (outcome.len() as f64, fixed_effects.map_or(1, group_count));
    let freedom = rows - (columns.len() - fit.factor.aliased().len() + levels) as f64;
    let cr1 = |clusters: &[u32], freedom: f64| {
        let count = group_count(clusters) as f64;
        (count > 1.0).then(|| (count / (count - 1.0) * (rows - 1.0) / freedom).sqrt())
    };
    let scale = match errors {
        _ if freedom < 1.0 => return None,
        Errors::Hc1 => (rows / freedom).sqrt(),
        Errors::Clustered(clusters) if fixed_effects.is_some_and(|it| is_nested(it, clusters)) => {
            cr1(clusters, freedom + levels as f64 - 1.0)?
        }
        Errors::Clustered(clusters) | Errors::ClusteredCountingAll(clusters) => {
            cr1(clusters, freedom)?
        }
        Errors::Classical | Errors::Hc0 | Errors::Hc2 | Errors::Hc3 => 1.0,
    };
    let mut scales = vec![scale; outcome.len()];
    if matches!(errors, Errors::Hc2 | Errors::Hc3) {
        let sizes = fixed_effects.map(|groups| (groups, group_sums(repeat(1.0), groups)));
        for (row, scale) in scales.iter_mut().enumerate() {
            let centred = columns
                .iter()
                .zip(&fit.means)
                .map(|(it, mean)| it[row] - mean);
            let white = fit.factor.whiten(&centred.collect::<Vec<_>>());
            let size = sizes
                .as_ref()
                .map_or(rows, |(of, sizes)| sizes[of[row] as usize]);
            let rest = (1.0 - 1.0 / size - dot(&white, &white)).max(1e-8);
            *scale = 1.0
                / if errors == Errors::Hc2 {
                    rest.sqrt()
                } else {
                    rest
                };
        }
    }
    let residuals = fit.residuals(&columns, &outcome);
    Some(Regression {
        fit,
        residuals,
        freedom,
        columns,
        errors,
        scales,
    })
}

/// `values` less the mean of their group.
pub fn within<'a>(values: &'a [f64], groups: Option<&[u32]>) -> Cow<'a, [f64]> {
    let Some(groups) = groups else {
        return Cow::Borrowed(values);
    };
    let (sums, sizes) = (
        group_sums(values.iter().copied(), groups),
        group_sums(repeat(1.0), groups),
    );
    let centred =
        |(value, &group): (&f64, &u32)| value - sums[group as usize] / sizes[group as usize];
    let mut rest: Vec<f64> = values.iter().zip(groups).map(centred).collect();
    if dot(&rest, &rest) <= ROUNDING * dot(values, values) {
        rest.fill(0.0);
    }
    Cow::Owned(rest)
}

fn is_nested(groups: &[u32], clusters: &[u32]) -> bool {
    let mut homes = vec![None; groups.iter().max().map_or(0, |&last| last as usize + 1)];
    let mut rows = groups.iter().zip(clusters);
    rows.all(|(&group, cluster)| *homes[group as usize].get_or_insert(cluster) == cluster)
}

impl Regression<'_> {
    /// The columns that are constant, or that the earlier ones and the fixed effects determine.
    pub fn aliased(&self) -> Vec<usize> {
        self.fit.factor.aliased()
    }

    /// The slope of one column.
    pub fn coefficient(&self, column: usize) -> Estimate {
        self.contrast(&self.only(column))
    }

    /// The contrast that picks one column.
    pub fn only(&self, column: usize) -> Vec<f64> {
        (0..self.columns.len())
            .map(|at| f64::from(at == column))
            .collect()
    }

    /// The sum of the slopes, each times its weight in `contrast`.
    ///
    /// Robust errors get the degrees of freedom of the rows or clusters that really bear on it
    /// (Carter, Schnepel and Steigerwald, 2017).
    pub fn contrast(&self, contrast: &[f64]) -> Estimate {
        let pull = self.pull(contrast);
        let terms = self.error_terms(&pull, &self.residuals);
        Estimate {
            value: dot(contrast, &self.fit.slopes),
            se: dot(&terms, &terms).sqrt(),
            freedom: self.freedom_of(&pull),
        }
    }

    /// How much a contrast moves with each row's outcome.
    pub fn pull(&self, contrast: &[f64]) -> Vec<f64> {
        self.fit.pull(&self.columns, contrast, self.residuals.len())
    }

    /// What each row adds to a contrast's error, for [`Estimate::from_influence`].
    pub fn influence(&self, contrast: &[f64]) -> Vec<f64> {
        let scale = (self.residuals.len() as f64 / self.freedom).sqrt();
        let pull = self.pull(contrast);
        pull.iter()
            .zip(&self.residuals)
            .map(|(a, e)| a * e * scale)
            .collect()
    }

    /// Independent parts of the error of a contrast with this `pull`, given any `residuals`. Their
    /// sum of squares is its variance, and that of products with another's is the covariance.
    pub fn error_terms(&self, pull: &[f64], residuals: &[f64]) -> Vec<f64> {
        let terms = pull
            .iter()
            .zip(residuals)
            .zip(&self.scales)
            .map(|((a, e), k)| a * e * k);
        match self.errors {
            Errors::Classical => {
                let spread = (dot(residuals, residuals) / self.freedom).sqrt();
                pull.iter().map(|a| a * spread).collect()
            }
            Errors::Clustered(clusters) | Errors::ClusteredCountingAll(clusters) => {
                group_sums(terms, clusters)
            }
            _ => terms.collect(),
        }
    }

    fn freedom_of(&self, pull: &[f64]) -> f64 {
        let squares = pull.iter().map(|a| a * a);
        match self.errors {
            Errors::Classical => self.freedom,
            Errors::Clustered(clusters) | Errors::ClusteredCountingAll(clusters) => {
                (effective_count(group_sums(squares, clusters)) - 1.0).max(1.0)
            }
            _ => (effective_count(squares) - 1.0).clamp(1.0, self.freedom),
        }
    }

    /// Wald's test that the slopes of `columns` are all 0: the F statistic and its p-value.
    pub fn wald(&self, columns: &[usize]) -> (f64, f64) {
        let pulls: Vec<_> = columns
            .iter()
            .map(|&it| self.pull(&self.only(it)))
            .collect();
        let terms: Vec<_> = pulls
            .iter()
            .map(|it| self.error_terms(it, &self.residuals))
            .collect();
        let factor = Cholesky::new(columns.len(), |i, j| dot(&terms[i], &terms[j]));
        let slopes: Vec<f64> = columns.iter().map(|&it| self.fit.slopes[it]).collect();
        let white = factor.whiten(&slopes);
        let tested = (columns.len() - factor.aliased().len()).max(1) as f64;
        let statistic = dot(&white, &white) / tested;
        let freedom = pulls
            .iter()
            .map(|it| self.freedom_of(it))
            .fold(f64::INFINITY, f64::min);
        // A robust covariance is itself noisy, which Hotelling's distribution allows for.
        let left = match self.errors {
            Errors::Classical => freedom,
            _ => freedom - tested + 1.0,
        };
        (statistic, f_p(statistic * left / freedom, tested, left))
    }
}
