//! How inputs are read.

use tracewhy_ingest::Unit;
use tracewhy_model::Nanos;

/// How to read the inputs. [`explain`](crate::explain) and [`sql`](crate::sql) take the same.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Where to split one continuous recording. Without it, tracewhy finds the onset.
    pub at: Option<Nanos>,
    /// For tables with unusual names: pairs of a field and the column that holds it.
    pub columns: Vec<(String, String)>,
    /// The unit of a duration column whose name and type do not give one.
    pub duration_unit: Option<Unit>,
    /// About how many bytes of records to hold. The rest goes to the temporary folder.
    pub memory: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            at: None,
            columns: Vec::new(),
            duration_unit: None,
            memory: 512 << 20,
        }
    }
}
