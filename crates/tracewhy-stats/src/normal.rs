//! The normal and t distributions, as the tests here use them.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The normal deviate of a 95% interval.
pub(crate) const Z_95: f64 = 1.959_963_984_540_054;

/// The normal deviate of 80% power.
pub(crate) const Z_POWER: f64 = 0.841_621_233_572_914;

/// The two-sided p-value of a normal deviate.
pub(crate) fn two_sided(z: f64) -> f64 {
    2.0 * Normal::standard().sf(z.abs())
}

/// The normal deviate of a two-sided p-value.
pub(crate) fn deviate(p: f64) -> f64 {
    Normal::standard()
        .inverse_cdf((p / 2.0).clamp(f64::MIN_POSITIVE, 0.5))
        .abs()
}

/// The two-sided p-value of Student's t, or 1 if there is none.
pub(crate) fn two_sided_t(t: f64, freedom: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, freedom) {
        Ok(student) if !t.is_nan() => 2.0 * student.sf(t.abs()),
        _ => 1.0,
    }
}

/// The t of a 95% interval, which is infinite without degrees of freedom.
pub(crate) fn t_95(freedom: f64) -> f64 {
    t_at(freedom, 0.05)
}

/// The same for an interval that misses with the chance `alpha`.
pub(crate) fn t_at(freedom: f64, alpha: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(1.0 - alpha / 2.0))
}
