//! Error rates and power, over thousands of simulated comparisons.

mod chance;
mod power;
