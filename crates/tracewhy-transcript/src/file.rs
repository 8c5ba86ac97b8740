//! Reads one source of runs.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tracewhy_input::content::{self, Content, Stream};
use tracewhy_input::json::{Frame, Framer, is_json};
use tracewhy_input::parallel::read_pieces;
use tracewhy_input::table::reader::{Layout, Reader};
use tracewhy_input::{Cause, Found, Place, ReadError, table};
use tracewhy_telemetry::{Tally, read_in_full};

use crate::context::Context;
use crate::entry::{Count, Entry};
use crate::error::RunError;
use crate::formats::inspect_zip;
use crate::spans::telemetry::Collector;
use crate::{record, sniff};

/// What the source held, with where it is cut off if it is.
pub(crate) fn read(context: &Context<'_>, index: u32) -> Result<Tally, ReadError> {
    let source = context.source(index);
    let ends_early = Arc::new(AtomicBool::new(false));
    let opened = content::open(source, Some(Arc::clone(&ends_early)));
    let count = opened.and_then(|content| read_content(context, index, content));
    let early = (ends_early.load(Ordering::Relaxed))
        .then(|| ReadError::from(Cause::CutOff("its compressed data ends early".into())));
    let Count {
        mut tally,
        outcomes,
        mut foreign,
        typed,
        ignores_typed,
        unfinished,
    } = match count {
        Ok(count) => count,
        Err(error) => {
            return Err(match error.cause {
                Cause::EmptyInside => early.unwrap_or(error),
                Cause::UnknownFormat(what) => RunError::UnknownFormat(what.into()).into(),
                _ => error,
            });
        }
    };
    if let Some(corrupt) = tally
        .stop
        .take_if(|stop| matches!(stop.cause, Cause::Corrupt(_)))
    {
        return Err(corrupt);
    }
    tally.stop = tally.stop.or(early);
    if !ignores_typed {
        foreign.merge(typed);
    }
    // In a folder, a table of scores lies beside the logs that it is about.
    if tally.records() > 0 || source.found == Found::Named {
        tally.runs += outcomes;
    }
    // Half a run is no ground for a result, unless the files beside it hold others.
    let is_all_cut = source.found == Found::Named && tally.records() == unfinished;
    if tally.records() > 0 && !is_all_cut {
        context.fragments.close(index, tally.stop.is_some());
        tally.damaged.merge(foreign);
        return Ok(tally);
    }
    let count = tally.damaged.count;
    Err(match (tally.stop, foreign.first, tally.damaged.first) {
        _ if outcomes > unfinished => {
            let what = "tasks and outcomes without steps, which can be given as a side table";
            RunError::UnknownFormat(what.into()).into()
        }
        (_, Some((_, what)), _) if foreign.count > count => RunError::UnknownFormat(what).into(),
        (Some(stop), ..) => stop,
        (_, _, Some((place, first))) => {
            Cause::from(RunError::AllDamaged { count, first }).at(place)
        }
        _ => RunError::NoRuns.into(),
    })
}

fn read_content(context: &Context<'_>, index: u32, content: Content) -> Result<Count, ReadError> {
    let tally = match content {
        _ if sniff::is_telemetry(&content) => read_in_full(content, context.source(index), || {
            Collector::new(context, index)
        })?,
        Content::Text(text) if is_json(&text.head) => return read_json(context, index, text),
        Content::Zip(file) if !table::is_workbook(file.path()) => {
            inspect_zip::read(file.path(), context, index)?
        }
        table => return read_table(context, index, table),
    };
    Ok(Count {
        tally,
        ..Count::default()
    })
}

fn read_json(context: &Context<'_>, index: u32, text: Stream) -> Result<Count, ReadError> {
    let mut framer = Framer::new(text, u64::MAX);
    read_pieces(
        || framer.next_batch(),
        |batch| {
            let mut count = Count::default();
            let parsed = batch.parse(|frame| {
                let place = Place::Line(frame.line);
                let mut entry = Entry {
                    context,
                    index,
                    frame,
                    place,
                    is_item: false,
                    count: &mut count,
                };
                record::each(frame.bytes, |record| entry.take(record))
            });
            let mut tally = Tally::default();
            tally.stop = parsed.stop;
            tally.damaged.add_failures(parsed.records);
            count.tally = count.tally.merge(tally);
            Ok(count)
        },
        Count::merge,
    )
}

fn read_table(context: &Context<'_>, index: u32, table: Content) -> Result<Count, ReadError> {
    let (mut frame, mut count, mut layout) =
        (Frame::default(), Count::default(), Layout::default());
    context.roles.in_table(|wanted| {
        Reader::new(table, wanted, &mut layout)?.records(wanted, &mut layout, &mut |place, row| {
            let mut entry = Entry {
                context,
                index,
                frame,
                place,
                is_item: true,
                count: &mut count,
            };
            match row {
                Ok(row) => entry.take(row.into()),
                Err(damage) => entry.damage(damage),
            }
            frame.rank += 1;
            ControlFlow::Continue(())
        })
    })?;
    count.tally.notes = layout.warnings();
    Ok(count)
}
