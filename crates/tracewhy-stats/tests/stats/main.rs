//! Each statistic against an independent reference, and its error rate by seeded simulation.

mod counts;
mod differences;
mod regression;
