//! Delimited tables of spans, logs and metrics.

use csv::StringRecord;

use super::dialect::{Dialect, unquoted};
use super::rows::{Block, Rows};
use crate::cell::{Cell, Pair, Scalar, excerpt};
use crate::error::{Cause, Fault, Place};
use crate::format::Stream;
use crate::table::header::{Column, known_fields};
use crate::table::number::{self, Decimal};
use crate::table::plan::Plan;
use crate::table::{bag, row};
use crate::tally::{Out, Tally};
use crate::time;
use crate::work::Context;

pub(crate) fn read(text: Stream, file_name: &str, context: &Context<'_>) -> Result<Tally, Fault> {
    let known = |columns: &[Column]| known_fields(columns, context.options);
    let dialect = Dialect::sniff(&text.head, known)?;
    let plan = Plan::new(
        &dialect.columns,
        file_name,
        context.options,
        context.wants_attributes,
    )?;
    check_dates(&dialect, &plan)?;
    let (numeric, mut doubts) = (plan.numeric_columns(), Vec::new());
    let mut decimals = vec![None; dialect.columns.len()];
    for (&column, convention) in numeric.iter().zip(dialect.conventions(&numeric)) {
        decimals[column] = convention.decimal;
        doubts.extend(convention.doubt);
    }
    let mut rows = Rows::new(text, &dialect, &plan.needed)?;
    let mut slots = vec![0; dialect.columns.len()];
    plan.needed
        .iter()
        .enumerate()
        .for_each(|(slot, &column)| slots[column] = slot);
    let mut tally = context.run(
        || rows.next_block(),
        |block, out| {
            block.emit(&plan, &slots, &decimals, out);
            Ok(())
        },
    )?;
    tally.notes.extend(doubts.into_iter().take(1));
    Ok(plan.complete(tally))
}

/// Skipping the rows with a doubtful date would keep only the late days of each month.
fn check_dates(dialect: &Dialect, plan: &Plan) -> Result<(), Cause> {
    let is_doubtful =
        |text: &&str| time::instant(Cell::Text(text), None) == Err(time::TimeErrorKind::Ambiguous);
    match dialect.cells(plan.time.column).find(is_doubtful) {
        Some(date) if plan.second_time.is_none() => Err(Cause::AmbiguousDate {
            column: plan.names[plan.time.column].text.clone(),
            date: excerpt(date),
        }),
        _ => Ok(()),
    }
}

impl Block {
    fn emit(self, plan: &Plan, slots: &[usize], decimals: &[Option<Decimal>], out: &mut Out<'_>) {
        for (line, row) in self.rows {
            match row {
                Ok(first) => plan.emit(
                    &Row {
                        fields: &self.fields,
                        first,
                        slots,
                        decimals,
                    },
                    Place::Line(line),
                    out,
                ),
                Err(damage) => out.tally.damaged.add(Place::Line(line), || damage),
            }
        }
    }
}

struct Row<'a> {
    fields: &'a StringRecord,
    first: usize,
    /// Where each needed column is among a row's fields.
    slots: &'a [usize],
    decimals: &'a [Option<Decimal>],
}

impl Row<'_> {
    #[inline]
    fn text(&self, column: usize) -> &str {
        unquoted(
            self.fields
                .get(self.first + self.slots[column])
                .unwrap_or_default(),
        )
    }
}

impl row::Row for Row<'_> {
    #[inline]
    fn cell(&self, column: usize) -> Cell<'_> {
        match self.text(column) {
            "" | "\\N" => Cell::Null,
            text => Cell::Text(text),
        }
    }

    fn numeric(&self, column: usize) -> Scalar<'_> {
        number::localised(self.text(column), self.decimals[column])
            .map_or_else(|| self.cell(column).into(), Scalar::Owned)
    }

    /// Text is a number only if writing that number gives the same text, so `007` and `1.10` stay text.
    fn attribute(&self, column: usize) -> Scalar<'_> {
        let text = self.text(column);
        let int = text.parse().ok().map(Cell::Int);
        let number = int.or_else(|| {
            text.parse()
                .ok()
                .filter(|n: &f64| n.is_finite())
                .map(Cell::Float)
        });
        number
            .filter(|number| number.text() == text)
            .unwrap_or_else(|| self.cell(column))
            .into()
    }

    fn entries(&self, column: usize) -> Vec<Pair<'_>> {
        bag::entries(self.text(column))
    }
}
