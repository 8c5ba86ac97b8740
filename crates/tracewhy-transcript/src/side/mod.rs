//! Tables that give runs what their logs lack: tasks, scores, expected calls and fields.

mod rows;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::Value;
use tracewhy_input::cell::excerpt;
use tracewhy_input::{Cause, Error, Source};
use tracewhy_model::{Side, counted, is_same_name};

use self::rows::Row;
use super::draft::Draft;
use super::error::RunError;
use super::notes::Note;
use super::roles::{Role, Roles, RunOptions};
use super::{labels, locked, outcome};

/// Tables about runs or tasks. They overrule the logs.
#[derive(Debug, Default)]
pub struct SideTables {
    tables: Vec<Table>,
    roles: Roles,
}

#[derive(Debug)]
struct Table {
    name: String,
    path: Option<PathBuf>,
    rows: Vec<Row>,
    notes: Vec<String>,
    uses: Vec<Mutex<Use>>,
    /// The rows about each run, and about each task.
    by_id: HashMap<String, Vec<usize>>,
    by_task: HashMap<String, Vec<usize>>,
}

/// Which runs a row was given to.
#[derive(Debug, Default)]
struct Use {
    /// How many of the baseline and of the candidate.
    runs: [u32; 2],
    /// Whether it was found by anything but a run's own id.
    is_loose: bool,
    /// The first and the last, in name order, of the tasks that it was found by.
    tasks: Option<[String; 2]>,
}

/// An id without the differences that spreadsheets and exporters bring in.
fn join_key(id: &str) -> String {
    let id = id.trim().to_lowercase().replace('\\', "/");
    let whole = id
        .strip_suffix(".0")
        .filter(|digits| digits.bytes().all(|b| b.is_ascii_digit()));
    whole.or(id.strip_prefix("0x")).unwrap_or(&id).into()
}

/// The names by which a table may know a file, longest first.
fn file_names(path: &Path) -> Vec<String> {
    let path = path.to_string_lossy().replace('\\', "/");
    let starts = [0]
        .into_iter()
        .chain(path.match_indices('/').map(|(at, _)| at + 1));
    let name = path.rfind('/').map_or(0, |at| at + 1);
    let dots = path[name..].rmatch_indices('.').map(|(at, _)| name + at);
    let ends: Vec<_> = [path.len()].into_iter().chain(dots).collect();
    starts
        .flat_map(|start| ends.iter().map(move |&end| start..end))
        .map(|range| path[range].into())
        .collect()
}

impl SideTables {
    /// Reads CSV, JSON, JSON lines, Parquet or .xlsx. A row that cannot be read is an error, since
    /// its runs would silently go without a score.
    pub fn open(paths: &[PathBuf], options: &RunOptions) -> Result<Self, Error> {
        let roles = Roles::new(options)?;
        let tables = paths
            .iter()
            .map(|path| Table::open(path, &roles))
            .collect::<Result<_, _>>()?;
        Ok(Self { tables, roles })
    }

    /// What the user should know of the joins. Ask once both sides are read.
    pub fn warnings(&self) -> Vec<String> {
        self.tables.iter().flat_map(Table::warnings).collect()
    }

    /// Whether a table has the column that the user named for `role`.
    pub(super) fn has_named(&self, role: Role) -> bool {
        self.roles.is_found(role)
    }

    /// Whether `source` is one of the tables, which may lie among the logs.
    pub(super) fn is_one(&self, source: &Source) -> bool {
        let mut paths = self.tables.iter().filter_map(|table| table.path.as_ref());
        paths.any(|path| {
            path.file_name() == source.shown.file_name()
                && fs::canonicalize(&source.shown).is_ok_and(|own| own == *path)
        })
    }

    /// Gives the run that is logged in `file` what the tables say of it.
    pub(super) fn join(&self, draft: &mut Draft, side: Side, file: &Path) {
        // Rows about runs go first, as they may give the task that other rows are about.
        let of_runs = self.tables.iter().filter(|table| !table.by_id.is_empty());
        let of_tasks = self.tables.iter().filter(|table| table.by_id.is_empty());
        let mut has_row = self.tables.is_empty();
        for table in of_runs.chain(of_tasks) {
            if let Some(row) = table.find(draft, side, file) {
                apply(row, draft);
                has_row = true;
            }
        }
        if !has_row {
            draft.note(Note::NoRow, "");
        }
    }

    /// Refuses joins that would give a wrong comparison.
    pub(super) fn check(&self) -> Result<(), Error> {
        for table in &self.tables {
            for (row, used) in table.rows.iter().zip(&table.uses) {
                let (used, key) = (locked(used), || excerpt(row.key()));
                let problem = match &used.tasks {
                    Some(tasks @ [first, last]) if first != last => RunError::AmbiguousRow {
                        key: key(),
                        tasks: tasks.clone(),
                    },
                    _ if row.has_score() && used.is_loose && !used.runs.contains(&0) => {
                        RunError::ScoreOnBothSides(key())
                    }
                    _ => continue,
                };
                return Err(Error::new(&table.name, Cause::from(problem).at(row.place)));
            }
        }
        Ok(())
    }
}

impl Table {
    fn open(path: &Path, roles: &Roles) -> Result<Self, Error> {
        let name = path.display().to_string();
        let (rows, notes) = rows::read(path, roles)?;
        let mut table = Self {
            rows,
            notes,
            path: fs::canonicalize(path).ok(),
            name,
            uses: Vec::new(),
            by_id: HashMap::new(),
            by_task: HashMap::new(),
        };
        let mut first_of = HashMap::new();
        let mut is_repeat = Vec::new();
        for row in &table.rows {
            let key = (
                join_key(&row.id),
                join_key(&row.task),
                join_key(&row.trial),
                row.side,
                &row.suite,
            );
            let first: &Row = first_of.entry(key).or_insert(row);
            if (&first.values, &first.fields) != (&row.values, &row.fields) {
                let problem = RunError::ConflictingRows {
                    key: excerpt(row.key()),
                    other: first.place.to_string(),
                };
                return Err(Error::new(&table.name, Cause::from(problem).at(row.place)));
            }
            is_repeat.push(!std::ptr::eq(first, row));
        }
        let mut is_repeat = is_repeat.into_iter();
        table.rows.retain(|_| is_repeat.next() == Some(false));
        for (index, row) in table.rows.iter().enumerate() {
            table.uses.push(Mutex::default());
            if !row.id.is_empty() {
                table
                    .by_id
                    .entry(join_key(&row.id))
                    .or_default()
                    .push(index);
            }
            // A lone column of ids may as well hold those of tasks.
            let task = if row.task.is_empty() {
                &row.id
            } else {
                &row.task
            };
            table.by_task.entry(join_key(task)).or_default().push(index);
        }
        Ok(table)
    }

    /// The row about a run: the one with its id, or its file's name, or else its task.
    fn find(&self, draft: &Draft, side: Side, file: &Path) -> Option<&Row> {
        let head = &draft.run.head;
        let agrees = |given: &str, own: &str| {
            given.is_empty() || own.is_empty() || join_key(given) == join_key(own)
        };
        let is_task =
            |task: &str| agrees(task, &head.task) || join_key(task) == join_key(&draft.local_task);
        let fits = |row: &Row| {
            let suite = |(name, suite): &(String, String)| {
                agrees(suite, head.fields.get(name).map_or("", |own| own))
            };
            row.side.is_none_or(|only| only == side) && row.suite.as_ref().is_none_or(suite)
        };
        // Of several rows that fit, the one that says most is meant; equals leave it open.
        let best = |rows: Option<&Vec<usize>>, also: &dyn Fn(&Row) -> bool| {
            let fitting = rows?
                .iter()
                .copied()
                .filter(|&index| fits(&self.rows[index]) && also(&self.rows[index]));
            let detail = |&index: &usize| {
                (
                    self.rows[index].side.is_some(),
                    !self.rows[index].trial.is_empty(),
                )
            };
            let fitting: Vec<_> = fitting.collect();
            let most = fitting.iter().map(detail).max()?;
            let mut best = fitting.into_iter().filter(|index| detail(index) == most);
            best.next().filter(|_| best.next().is_none())
        };
        let is_same_run = |row: &Row| is_task(&row.task) && agrees(&row.trial, &head.trial);
        let by_id = |id: &String| {
            let rows = self.by_id.get(&join_key(id));
            best(rows, &is_same_run)
                .or_else(|| best(rows.filter(|rows| rows.len() == 1), &|_| true))
        };
        let by_task = |task: &String| {
            let is_this = |row: &Row| {
                agrees(&row.trial, &head.trial)
                    && (row.id.is_empty() || row.task.is_empty() || head.id.is_empty())
            };
            best(self.by_task.get(&join_key(task)), &is_this)
        };
        let exact = [&head.id]
            .into_iter()
            .chain(&draft.other_ids)
            .find_map(by_id);
        let by_file =
            || (!self.by_id.is_empty()).then(|| file_names(file).iter().find_map(by_id))?;
        let of_run = exact.or_else(by_file);
        let index = of_run.or_else(|| {
            [&head.task, &draft.local_task]
                .into_iter()
                .find_map(by_task)
        })?;
        let mut used = locked(&self.uses[index]);
        used.runs[side as usize] += 1;
        used.is_loose |= exact.is_none();
        // A file may be named after its task, which is no more unique than the task's own id.
        let is_named_task =
            exact.is_none() && join_key(&self.rows[index].id) == join_key(&draft.local_task);
        if of_run.is_none() || is_named_task {
            let [first, last] = used
                .tasks
                .get_or_insert_with(|| [head.task.clone(), head.task.clone()]);
            *first = head.task.clone().min(std::mem::take(first));
            *last = head.task.clone().max(std::mem::take(last));
        }
        Some(&self.rows[index])
    }

    fn warnings(&self) -> Vec<String> {
        type Check = (fn(&Row, [u32; 2]) -> bool, &'static str);
        let checks: [Check; 3] = [
            (|_, runs| runs == [0, 0], "matched no run"),
            (
                |row, runs| row.has_score() && runs.iter().any(|&count| count > 1),
                "gave one score to several runs; a column `trial` tells repeats apart",
            ),
            (
                |row, runs| row.has_score() && !runs.contains(&0),
                "gave one score to both sides; a column `side` tells them apart",
            ),
        ];
        let warning = |(test, what): Check| {
            let rows = self
                .rows
                .iter()
                .zip(&self.uses)
                .filter(|(row, used)| test(row, locked(used).runs));
            let (first, _) = rows.clone().next()?;
            let (count, key) = (counted(rows.count() as u64, "row"), excerpt(first.key()));
            Some(format!(
                "{}: {count}, the first `{key}` at {}, {what}",
                self.name, first.place
            ))
        };
        let notes = self
            .notes
            .iter()
            .map(|note| format!("{}: {note}", self.name));
        notes
            .chain(checks.into_iter().filter_map(warning))
            .collect()
    }
}

fn apply(row: &Row, draft: &mut Draft) {
    let head = &draft.run.head;
    let is_same_task = [&head.task, &draft.local_task]
        .iter()
        .any(|own| join_key(own) == join_key(&row.task));
    if !row.task.is_empty() && !is_same_task {
        draft.set_task(
            row.suite.as_ref().map_or("", |(_, suite)| suite),
            row.task.clone(),
        );
    }
    if !row.trial.is_empty() {
        draft.run.head.trial = row.trial.clone();
    }
    if row.values.iter().any(|(role, _)| *role == Role::Score) {
        // The table overrules the log on whether the run succeeded, and on whether that is valid.
        let own = std::mem::take(&mut draft.run.head.measure);
        (draft.scores).retain(|score| score.name != own && !outcome::is_usual(&score.name));
        draft.run.head.is_invalid &= !row.has_score();
    }
    (draft.scores).retain(|score| {
        !row.fields
            .keys()
            .any(|name| is_same_name(name, &score.name))
    });
    draft.scores.splice(..0, row.scores.iter().cloned());
    for (role, value) in &row.values {
        labels::apply(draft, *role, "", value);
    }
    for (name, value) in &row.fields {
        draft.set_field(name, &Value::from(value.as_str()));
        draft.joined_fields.push(name.clone());
    }
}
