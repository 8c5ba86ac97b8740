//! Loops over rows, written so that the compiler vectorises them and keeps the order of each sum.
//!
//! They are inlined, so as to take on the instruction set of the [`vectorised`] call around them.

/// The width of the widest registers.
pub(super) const LANES: usize = 16;

/// Runs `work`, which must be `#[inline(always)]`, with the best instructions that the CPU has.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// A sum that is kept lane by lane, over slices whose length is a multiple of [`LANES`].
#[derive(Clone, Copy, Default)]
pub(super) struct Sum([f32; LANES]);

impl Sum {
    #[inline(always)]
    pub(super) fn plus_products(mut self, a: &[f32], b: &[f32]) -> Self {
        for (a, b) in (a.as_chunks::<LANES>().0.iter()).zip(b.as_chunks::<LANES>().0) {
            self.0 = std::array::from_fn(|lane| self.0[lane] + a[lane] * b[lane]);
        }
        self
    }

    #[inline(always)]
    fn plus(mut self, values: &[f32]) -> Self {
        for chunk in values.as_chunks::<LANES>().0 {
            add(&mut self.0, chunk);
        }
        self
    }

    #[inline(always)]
    pub(super) fn total(self) -> f32 {
        let eight: [f32; 8] = std::array::from_fn(|lane| self.0[lane] + self.0[lane + 8]);
        let four: [f32; 4] = std::array::from_fn(|lane| eight[lane] + eight[lane + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    }
}

#[inline(always)]
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    Sum::default().plus_products(a, b).total()
}

#[inline(always)]
pub(crate) fn add(sums: &mut [f32], values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
    }
}

#[inline(always)]
pub(super) fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    let (sums, _) = sums.as_chunks_mut::<LANES>();
    for (sums, values) in sums.iter_mut().zip(values.as_chunks::<LANES>().0) {
        *sums = std::array::from_fn(|lane| sums[lane] + factor * values[lane]);
    }
}

pub(crate) fn to_unit_length(row: &mut [f32]) {
    let length = dot(row, row).sqrt().max(f32::MIN_POSITIVE);
    row.iter_mut().for_each(|value| *value /= length);
}

/// To a mean of 0 and a variance of 1.
#[inline(always)]
pub(super) fn standardise(row: &mut [f32], epsilon: f32) {
    let count = row.len() as f32;
    let mean = Sum::default().plus(row).total() / count;
    row.iter_mut().for_each(|value| *value -= mean);
    let factor = (dot(row, row) / count + epsilon).sqrt().recip();
    row.iter_mut().for_each(|value| *value *= factor);
}

#[inline(always)]
pub(super) fn softmax(scores: &mut [f32]) {
    /// A lower score weighs nothing, and could give a subnormal number, which is slow to multiply.
    const FLOOR: f32 = -50.0;
    let top = scores.iter().copied().fold(f32::MIN, f32::max);
    let mut total = 0.0;
    for score in scores.iter_mut() {
        *score = (*score - top).clamp(FLOOR, 0.0).exp();
        total += *score;
    }
    scores.iter_mut().for_each(|score| *score /= total);
}

/// With the error function of Abramowitz and Stegun 7.1.28, which needs no call and no branch.
#[inline(always)]
pub(super) fn gelu(x: f32) -> f32 {
    const TERMS: [f32; 7] = [
        4.30638e-5,
        2.765672e-4,
        1.520143e-4,
        9.270527e-3,
        4.228201e-2,
        7.052308e-2,
        1.0,
    ];
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let base = TERMS.iter().fold(0.0, |sum, term| sum * z + term);
    let power = (0..4).fold(base, |power, _| power * power);
    let erf = (1.0 - power.recip()).copysign(x);
    0.5 * x * (1.0 + erf)
}
