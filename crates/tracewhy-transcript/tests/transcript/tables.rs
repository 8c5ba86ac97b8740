//! Side tables.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use serde_json::json;
use tracewhy_input::Error;
use tracewhy_model::Side;
use tracewhy_transcript::SideTables;

use super::writers::{episodes, said};
use super::{Seen, check_refused, lines, options, read_side, sources};
use crate::files::folder;

/// Reads two runs as each of `sides`, and gives the table's warnings too.
fn join(
    table: impl AsRef<[u8]>,
    sides: &[Side],
    fields: &[(&str, &str)],
) -> Result<(Vec<Seen>, Vec<String>), Error> {
    let run = |id, task| {
        lines([json!({"run_id": id, "task_id": task, "messages": [said("user", "Hi")]})])
    };
    let folder = folder(&[
        ("one.jsonl", run("ab", 1).as_bytes()),
        ("two.jsonl", run("cd", 2).as_bytes()),
        ("table", table.as_ref()),
    ]);
    let options = options(fields);
    let tables = SideTables::open(&[folder.path().join("table")], &options)?;
    let read = sides
        .iter()
        .map(|&side| read_side(&sources(folder.path()), side, &options, &tables));
    Ok((read.collect::<Result<_, _>>()?, tables.warnings()))
}

fn parquet() -> Vec<u8> {
    let columns: [(&str, ArrayRef); 2] = [
        ("task", Arc::new(StringArray::from(vec!["1", "2"]))),
        ("score", Arc::new(Float64Array::from(vec![0.5, 1.0]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).expect("a batch");
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).expect("a writer");
    writer.write(&batch).expect("rows");
    writer.into_inner().expect("a file")
}

#[test]
fn a_table_of_runs_gives_its_usage_however_it_is_saved() {
    let saved = [
        "task,score,cost,input_tokens,duration_ms\n\"1,5\",0.5,1234.5,2000,1500\n".into(),
        "Runs\n\nTask;Score;Cost;Input Tokens;Duration (ms)\n1,5;0,5;1.234,5 €;2.000;1500\nTotal;0,5;1.234,5;2.000;1500\n".into(),
        crate::files::workbook(&[&["task", "score", "COST", "input_tokens", "duration_ms"], &["1,5", "0.5", "1234.5", "2000", "1500"]]),
    ];
    for bytes in saved {
        let seen = super::try_file(bytes, &[]).unwrap();
        let (head, usage) = (&seen.only().head, seen.only().head.usage);
        assert_eq!((&*head.task, head.score), ("1,5", Some(0.5)));
        assert_eq!(
            (usage.cost, usage.input_tokens, usage.seconds),
            (Some(1234.5), Some(2000), Some(1.5))
        );
    }
    let seen = super::try_file("task,score,cost\na,1,12 credits\n", &[]).unwrap();
    seen.warns("`cost` is `12 credits`");
}

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    let texts = [
        "task,score\n1,0.5\n2,1\n",
        "\u{feff}Scores, first try;\r\n;\r\nTask ID;SCORE\r\n1;0,500\r\n;\r\n2;1,000\r\n",
        "trace_id\tpassed\nAB\t50%\n0xcd\tTRUE",
        "file, reward\none, .5\ntwo.jsonl, pass\n",
        "id,score\n1.0,0.5\n2.0,1\n2.0,1\n",
        "{\"task\": 1, \"score\": 0.5}\n{\"task\": 2, \"score\": true}\n",
        "[{\"run_id\": \"ab\", \"score\": 0.5}, {\"run_id\": \"cd\", \"score\": 1}]",
        "{\"1\": 0.5, \"2\": 1}",
        "{\"tasks\": {\"1\": {\"score\": 0.5}, \"2\": {\"score\": 1}}}",
    ];
    for table in texts.map(Vec::from).into_iter().chain([parquet()]) {
        let (seen, warnings) = join(&table, &[Side::Baseline], &[]).unwrap();
        assert_eq!(
            seen[0].scores(),
            [Some(0.5), Some(1.0)],
            "{}",
            String::from_utf8_lossy(&table)
        );
        assert_eq!(warnings, [""; 0]);
    }
}

#[test]
fn a_table_gives_tasks_expected_calls_and_fields() {
    let table = "key,name,gold,Level\nab,first,\"find, book\",hard\nzz,other,find,easy\n";
    let fields = [("id", "key"), ("task", "name"), ("expected", "gold")];
    let (seen, warnings) = join(table, &[Side::Baseline], &fields).unwrap();
    let run = &seen[0].runs[1];
    assert_eq!(
        [&run.head.task, &run.head.fields["level"]],
        ["first", "hard"]
    );
    assert_eq!(run.expected.calls.as_ref().unwrap()[1].tool, "book");
    seen[0].warns("no row in a side table");
    assert!(
        warnings[0].ends_with("1 row, the first `zz` at line 3, matched no run"),
        "{warnings:?}"
    );
}

#[test]
fn scores_by_task_need_a_side() {
    let both = [Side::Baseline, Side::Candidate];
    check_refused(join("task,score\n1,1\n", &both, &[]), "add a column `side`");
    let (seen, _) = join("task,side,score\n1,Baseline,1\n1,candidate,0\n", &both, &[]).unwrap();
    assert_eq!(
        [seen[0].scores(), seen[1].scores()],
        [[Some(1.0), None], [Some(0.0), None]]
    );
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    for (table, words) in [
        ("task,score\n1,1\n2,great\n", "line 3: the score `great`"),
        ("task\tscore\n1\t1,000\n", "line 2: the score `1,000`"),
        (
            "task,score\n1,1\n1,0\n",
            "line 3: the row for `1` disagrees with the one at line 2",
        ),
        ("task,score\n1,1\n,0\n", "line 3: the row has neither"),
        (
            "task,side,score\n1,left,1\n",
            "neither baseline nor candidate",
        ),
        ("name,score\nx,1\n", "--field id=COLUMN"),
        ("task,score\n", "no rows"),
        ("{\"task\": 1, \"score\": 1}\n{\"task\": 2, \"sc", "cut off"),
    ] {
        check_refused(join(table, &[Side::Baseline], &[]), words);
    }
}

#[test]
fn records_that_repeat_a_transcript_for_each_scorer_are_one_run() {
    let records = episodes(2).into_iter().flat_map(|episode| {
        [("accuracy", 1), ("safety", 0)].map(|(scorer, score)| {
            json!({"task_id": episode.task(), "messages": episode.chat(), "scorer": scorer, "score": score})
        })
    });
    let seen = crate::file(crate::lines(records));
    assert_eq!(seen.runs.len(), 2);
    for (run, episode) in seen.runs.iter().zip(episodes(2)) {
        assert_eq!(
            Vec::from_iter(run.head.named_scores()),
            [("accuracy", 1.0), ("safety", 0.0)]
        );
        assert_eq!(crate::story(run), episode.story());
    }
}
