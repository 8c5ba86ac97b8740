//! A wrapper around a list of records, each of which has its own format.

use super::Format;

pub(super) static FORMAT: Format = Format::new(
    "",
    |record, _| record.bulk.is_some(),
    |record, entry| match entry.is_item {
        true => entry.unknown(&record.head),
        false => entry.each_item(&record, |item, entry| entry.take(item)),
    },
)
.showing_agent_if(|_, _| false);
