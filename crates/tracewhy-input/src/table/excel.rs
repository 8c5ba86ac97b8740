//! A sheet of an Excel workbook as CSV, so that its titles and header are found in the same way.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use calamine::{DataRef, Reader, Xlsx, XlsxError};
use zip::ZipArchive;

use super::error::{MAX_CELLS, MAX_COLUMNS, TableError};
use crate::error::{Cause, ReadError};
use crate::inflate::Ratio;
use crate::table::parquet::guarded;

type Workbook = Xlsx<BufReader<File>>;

/// Of its XML, which is held in memory in part. A full sheet of 20 columns has about 800 MB.
const MAX_UNPACKED: usize = 1 << 30;

fn archive(path: &Path) -> Option<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(path).ok()?)).ok()
}

/// Whether the zip archive at `path` is an Excel workbook.
pub fn is_workbook(path: &Path) -> bool {
    archive(path).is_some_and(|it| it.index_for_name("xl/workbook.xml").is_some())
}

/// Unpacks every entry once, since the sizes that an archive states may be false.
fn check_size(path: &Path) -> Result<(), ReadError> {
    let Some(mut archive) = archive(path) else {
        return Ok(());
    };
    let (ratio, mut unpacked) = (Ratio::of_file(path), 0);
    let most = ratio.most().min(MAX_UNPACKED as u64);
    for index in 0..archive.len() {
        if let Ok(entry) = archive.by_index(index) {
            unpacked += io::copy(&mut entry.take(most + 1 - unpacked), &mut io::sink())?;
        }
        ratio.check(unpacked)?;
        if unpacked > most {
            let (what, limit) = ("the workbook, once unpacked,", MAX_UNPACKED);
            return Err(Cause::TooLarge { what, limit }.into());
        }
    }
    Ok(())
}

pub(super) fn as_csv(
    path: &Path,
    sheet: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Vec<u8>, ReadError> {
    check_size(path)?;
    let opened = guarded(|| calamine::open_workbook::<Workbook, _>(path));
    let mut workbook = opened.map_err(|_| {
        TableError::NotATable("a zip archive that is no .xlsx workbook, or a damaged one")
    })?;
    let names = workbook.sheet_names();
    let is_wanted =
        |name: &&String| sheet.is_none_or(|it| it.to_lowercase() == name.to_lowercase());
    if let Some(sheet) = sheet.filter(|_| !names.iter().any(|it| is_wanted(&it))) {
        return Err(TableError::NoSheet(sheet.to_owned(), names.join(", ")).into());
    }
    for name in names.iter().filter(is_wanted) {
        let rows = guarded(|| rows(&mut workbook, name))?.ok_or(TableError::TooLarge)?;
        let Some(width) = rows.iter().map(Vec::len).max() else {
            continue;
        };
        if sheet.is_none() && names.len() > 1 {
            warnings.push(format!(
                "read the sheet `{name}` of {}, which is the first with cells",
                names.len()
            ));
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        for mut row in rows {
            row.resize(width, String::new());
            writer
                .write_record(row)
                .map_err(|it| Cause::Corrupt(it.to_string()))?;
        }
        return Ok(writer.into_inner().unwrap_or_default());
    }
    Err(TableError::NoRows.into())
}

/// The rows that have a cell, or `None` past the limits.
fn rows(workbook: &mut Workbook, sheet: &str) -> Result<Option<Vec<Vec<String>>>, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let (mut rows, mut last, mut width) = (Vec::<Vec<String>>::new(), None, 0);
    let mut bytes = 0;
    while let Some(cell) = cells.next_cell()? {
        let (Some(text), (line, column)) = (text(cell.get_value()), cell.get_position()) else {
            continue;
        };
        if last.replace(line) != Some(line) {
            rows.push(Vec::new());
        }
        width = width.max(column as usize + 1);
        bytes += text.len();
        if bytes > MAX_UNPACKED || width > MAX_COLUMNS || width * rows.len() > MAX_CELLS {
            return Ok(None);
        }
        if let Some(row) = rows.last_mut() {
            row.resize(column as usize, String::new());
            row.push(text);
        }
    }
    Ok(Some(rows))
}

fn text(value: &DataRef<'_>) -> Option<String> {
    Some(match value {
        DataRef::Empty | DataRef::Error(_) => return None,
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(time) if time.is_datetime() => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
        }
        DataRef::DateTime(duration) => (duration.as_f64() * 86_400.0).to_string(),
    })
}
