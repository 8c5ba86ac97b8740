//! `blame --compare`: WM-SAR beside its baselines.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_blame::graph::Comparison;
use tracewhy_blame::{compare_regions, testbed};

use crate::Error;
use crate::inputs::Files;

/// Ways to choose a region, on one graph file or on both testbeds.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.compare/1")]
pub(crate) struct Comparisons {
    pub comparisons: Vec<Named>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Named {
    pub name: String,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// For the command's `--compare`. Without a graph file, `count` graphs are made from `seed` on.
pub(crate) fn compare(
    graph: Option<&Path>,
    seed: u64,
    count: u64,
    budget: Option<f64>,
) -> Result<Comparisons, Error> {
    let named = |name: &str, graphs: &[_]| Named {
        name: name.to_owned(),
        comparison: compare_regions(graphs, budget),
    };
    let (comparisons, mut warnings) = match graph.map(Files::open).transpose()? {
        Some(files) => {
            let (graph, warnings) =
                tracewhy_blame::read_graph(&files.sources).map_err(Error::reading)?;
            (vec![named(&files.name, &[(graph, None)])], warnings)
        }
        None => {
            let made = |cyclic| -> Vec<_> {
                let graphs = (0..count).map(|index| testbed(seed.wrapping_add(index), cyclic));
                graphs.map(|(graph, root)| (graph, Some(root))).collect()
            };
            (
                vec![
                    named("Simulated, with cycles", &made(true)),
                    named("Simulated, without cycles", &made(false)),
                ],
                Vec::new(),
            )
        }
    };
    warnings.extend(
        comparisons
            .iter()
            .flat_map(|it| it.comparison.warnings.clone()),
    );
    Ok(Comparisons {
        comparisons,
        warnings,
    })
}
