//! What the user can say about a table.

use tracewhy_input::Unit;

/// How to read tables whose names do not explain themselves.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Pairs of a field and the column that holds it.
    pub columns: Vec<(String, String)>,
    /// The unit of a duration column whose name and type do not give one.
    pub duration_unit: Option<Unit>,
}
