//! The claims about means, and their queries.

use tracewhy_model::{Direction, Evidence, Figure, Notation, Row, Side, counted};

use super::design::{ROUNDING, Tested};
use super::measure::{Kind, Measure};
use crate::query::literal;

/// A field, and the value that the runs of a claim share.
type Group<'a> = Option<(&'a str, &'a str)>;

/// A run without the field takes the value of its task's other runs.
fn source(group: Group) -> String {
    let Some((field, value)) = group else {
        return "runs".to_owned();
    };
    let (field, value) = (literal(field), literal(value));
    format!(
        "(\n    FROM runs\n    QUALIFY coalesce(fields[{field}], min(fields[{field}]) \
         OVER (PARTITION BY task)) = {value})"
    )
}

fn scope(group: Group) -> String {
    group.map_or(String::new(), |(field, value)| {
        format!(" where {field} is {value}")
    })
}

pub(super) fn mean(
    group: Group,
    measure: &Measure,
    side: Side,
    is_by_run: bool,
    tasks: u64,
    mean: f64,
) -> Evidence {
    let claim = format!(
        "The mean score is {} over {}{}.",
        Notation::Plain.value(mean),
        counted(tasks, "task"),
        scope(group)
    );
    let (value, source, side) = (&measure.sql, source(group), side.name());
    let sql = match is_by_run {
        true => format!(
            "SELECT count(DISTINCT task) AS tasks, avg({value}) AS mean\n\
             FROM {source} WHERE side = '{side}' AND {value} IS NOT NULL"
        ),
        false => format!(
            "SELECT count(score) AS tasks, avg(score) AS mean\nFROM (\n  \
             SELECT avg({value}) AS score FROM {source}\n  WHERE side = '{side}' GROUP BY task)"
        ),
    };
    let row = [
        ("tasks", Figure::Count(tasks)),
        ("mean", Figure::Number(mean)),
    ];
    Evidence::new(claim, sql, vec![Row::from(row)])
}

pub(super) fn effect(
    group: Group,
    measure: &Measure,
    is_paired: bool,
    tested: &Tested,
) -> Evidence {
    let effect = &tested.effect;
    let [before, after] = Notation::Plain.pair([effect.baseline, effect.candidate]);
    let mut claim = format!(
        "{} is {before} in the baseline and {after} in the candidate, over {}{}",
        measure.subject,
        counted(effect.tasks, "task"),
        scope(group)
    );
    let mut columns =
        "count(*) AS tasks, avg(baseline) AS baseline, avg(candidate) AS candidate".to_owned();
    let mut row = Row::from([
        ("tasks", Figure::Count(effect.tasks)),
        ("baseline", Figure::Number(effect.baseline)),
        ("candidate", Figure::Number(effect.candidate)),
    ]);
    if let (true, Kind::Score(_, direction)) = (is_paired, measure.kind) {
        claim += &format!(": {} gained and {} lost", tested.gained, tested.lost);
        let [gain, loss] = match direction {
            Direction::Lower => ["baseline - candidate", "candidate - baseline"],
            _ => ["candidate - baseline", "baseline - candidate"],
        };
        for (name, change, count) in [("gained", gain, tested.gained), ("lost", loss, tested.lost)]
        {
            columns += &format!(
                ",\n  count(*) FILTER ({change} > {ROUNDING:e} * abs(baseline)) AS {name}"
            );
            row.insert(name, Figure::Count(count));
        }
    }
    let (value, both) = (&measure.sql, if is_paired { "AND" } else { "OR" });
    let sql = format!(
        "SELECT {columns}\nFROM (\n  \
         SELECT avg({value}) FILTER (side = 'baseline') AS baseline,\n    \
         avg({value}) FILTER (side = 'candidate') AS candidate\n  \
         FROM {} GROUP BY task)\n\
         WHERE baseline IS NOT NULL {both} candidate IS NOT NULL",
        source(group)
    );
    Evidence::new(claim + ".", sql, vec![row])
}
