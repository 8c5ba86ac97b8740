//! A look at a Parquet footer before the decoder has it, which follows its columns by recursion.
//!
//! The footer is in Thrift's compact protocol. Its schema is a flat list, in which each group says
//! how many children follow it.

use prost::encoding::decode_varint;

use crate::error::Cause;

/// A list or a map takes two levels.
const MAX_DEPTH: usize = 64;
/// The ids of `FileMetaData.schema` and `SchemaElement.num_children`.
const SCHEMA: i64 = 2;
const CHILDREN: i64 = 5;
/// The protocol's types, other than numbers and flags.
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

pub(super) fn check(footer: &[u8]) -> Result<(), Cause> {
    let corrupt = || Cause::Corrupt("its Parquet footer does not decode".into());
    let counts = Thrift(footer).children().ok_or_else(corrupt)?;
    let mut open: Vec<i64> = Vec::new();
    for &children in &counts {
        while open.pop_if(|left| *left == 0).is_some() {}
        if let Some(left) = open.last_mut() {
            *left -= 1;
        }
        if !(0..=counts.len() as i64).contains(&children) {
            return Err(corrupt());
        } else if open.len() > MAX_DEPTH {
            return Err(Cause::DeepColumns(MAX_DEPTH));
        }
        open.push(children);
    }
    Ok(())
}

struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    /// How many children each element of the schema has.
    fn children(&mut self) -> Option<Vec<i64>> {
        let mut counts = Vec::new();
        let mut id = 0;
        loop {
            match self.field(&mut id)?? {
                _ if id == SCHEMA => break,
                kind => self.skip(kind, 0)?,
            }
        }
        for _ in 0..self.list()?.0 {
            let (mut id, mut children) = (0, 0);
            while let Some(kind) = self.field(&mut id)? {
                match id {
                    CHILDREN => children = self.number()?,
                    _ => self.skip(kind, 0)?,
                }
            }
            counts.push(children);
        }
        Some(counts)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn count(&mut self) -> Option<usize> {
        decode_varint(&mut self.0).ok()?.try_into().ok()
    }

    fn number(&mut self) -> Option<i64> {
        let zigzag = decode_varint(&mut self.0).ok()?;
        Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// The type of a structure's next field, if it has one. `id` goes from the last field's to its own.
    fn field(&mut self, id: &mut i64) -> Option<Option<u8>> {
        let byte = self.byte()?;
        *id = match byte >> 4 {
            _ if byte & 15 == 0 => return Some(None),
            0 => self.number()?,
            step => id.saturating_add(step.into()),
        };
        Some(Some(byte & 15))
    }

    /// A list's length, and the type of its items.
    fn list(&mut self) -> Option<(usize, u8)> {
        let byte = self.byte()?;
        let length = match byte >> 4 {
            15 => self.count()?,
            short => short.into(),
        };
        (length <= self.0.len()).then_some((length, byte & 15))
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let length = match kind {
            _ if depth > MAX_DEPTH => return None,
            // A flag's value is its type.
            1 | 2 => 0,
            3 => 1,
            4..=6 => return self.number().map(drop),
            7 => size_of::<f64>(),
            BINARY => self.count()?,
            LIST | SET => {
                let (length, kind) = self.list()?;
                return (0..length).try_for_each(|_| self.skip(kind.max(3), depth + 1));
            }
            STRUCT => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                0
            }
            _ => return None,
        };
        self.0.split_off(..length).map(drop)
    }
}
