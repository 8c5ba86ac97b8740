//! Cross-validates the thresholds of service diagnosis on labelled case folders.
//!
//! `cross_validate DIR` reads `DIR/<system>/<case>/`. Each system is held out in turn: the best
//! thresholds on the others are picked from a grid, and scored on it.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use tracewhy_input::{Input, Source};
use tracewhy_services::{Thresholds, explain_services};
use tracewhy_summary::{Collector, Summary};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Of some cases, how many have the true service as the first cause, and how many other causes
/// are named.
#[derive(Debug, Clone, Copy, Default)]
struct Score {
    cases: i32,
    right: i32,
    others: i32,
}

fn folders(parent: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(parent)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.is_dir());
    paths.sort();
    Ok(paths)
}

fn summarise(sources: &[Source]) -> Result<Summary> {
    let collector = Collector::new(1 << 30);
    let (sinks, _) = tracewhy_telemetry::read(sources, &Default::default(), || collector.sink())?;
    Ok(collector.finish(sinks)?.summary()?)
}

fn score_system(system: &Path, grid: &[Thresholds]) -> Result<Vec<Score>> {
    let mut scores = vec![Score::default(); grid.len()];
    for case in folders(system)? {
        let Input::Case {
            baseline,
            candidate,
        } = tracewhy_input::open(&case)?
        else {
            return Err(format!("{} is not a case folder", case.display()).into());
        };
        let (baseline, candidate) = (summarise(&baseline)?, summarise(&candidate)?);
        let injection: serde_json::Value =
            serde_json::from_slice(&fs::read(case.join("injection.json"))?)?;
        let truth = &injection["engine_config"][0]["app"];
        for (score, &thresholds) in scores.iter_mut().zip(grid) {
            let causes = explain_services(&baseline, &candidate, thresholds).root_causes;
            score.cases += 1;
            score.right += i32::from(
                causes
                    .first()
                    .is_some_and(|cause| *truth == cause.component),
            );
            score.others += causes
                .iter()
                .filter(|cause| *truth != cause.component)
                .count() as i32;
        }
    }
    Ok(scores)
}

fn main() -> Result<()> {
    let folder = std::env::args_os()
        .nth(1)
        .ok_or("usage: cross_validate DIR")?;
    let mut grid = Vec::new();
    for alpha in [0.001, 0.01, 0.05] {
        for slowdown in [1.5, 2.0, 3.0] {
            grid.extend([0.9, 0.95, 0.99].map(|regularity| Thresholds {
                alpha,
                slowdown,
                regularity,
            }));
        }
    }
    let systems = folders(Path::new(&folder))?;
    let scores = systems.iter().map(|system| score_system(system, &grid));
    let scores = scores.collect::<Result<Vec<_>>>()?;
    for (held_out, (system, own)) in systems.iter().zip(&scores).enumerate() {
        let merit = |&point: &usize| -> i32 {
            let others = scores
                .iter()
                .enumerate()
                .filter(|(index, _)| *index != held_out);
            others
                .map(|(_, scores)| 2 * scores[point].right - scores[point].others)
                .sum()
        };
        let picked = (0..grid.len())
            .max_by_key(merit)
            .ok_or("the grid is empty")?;
        let right = || own.iter().map(|score| score.right);
        println!(
            "{}, held out: first cause right in {} of {} with {:?}; {} to {} over the grid",
            system.file_name().unwrap_or_default().display(),
            own[picked].right,
            own[picked].cases,
            grid[picked],
            right().min().unwrap_or(0),
            right().max().unwrap_or(0),
        );
    }
    Ok(())
}
