//! Graph files.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use tempfile::TempDir;
use tracewhy_blame::graph::{Edge, ErrorGraph, Node};
use tracewhy_blame::{holds_graph, read_graph};
use tracewhy_input::{Error, Input, open};

type Reading = Result<(ErrorGraph, Vec<String>), Error>;

/// Whether a folder of these files is taken for a graph, and what reading it gives.
fn load(files: &[&[u8]]) -> (bool, Reading) {
    let folder = TempDir::new().expect("a folder is made");
    for (index, bytes) in files.iter().enumerate() {
        fs::write(folder.path().join(format!("g{index}.json")), bytes).expect("it is written");
    }
    let Input::Recording(sources) = open(folder.path()).expect("it opens") else {
        panic!("not a recording")
    };
    (
        holds_graph(&sources).expect("the files open"),
        read_graph(&sources),
    )
}

#[track_caller]
fn read(text: &str) -> (ErrorGraph, Vec<String>) {
    let (is_graph, reading) = load(&[text.as_bytes()]);
    assert!(is_graph, "{text}");
    reading.expect("the graph is sound")
}

#[track_caller]
fn check_refused(text: &str, message: &str) {
    let (is_graph, reading) = load(&[text.as_bytes()]);
    let error = reading.expect_err("the graph is flawed");
    assert!(is_graph && error.is_bad_input() && error.hint().is_some());
    assert!(error.to_string().contains(message), "{error}");
}

#[test]
fn every_spelling_gives_the_same_graph() {
    let node = |id: &str, agent: &str, text: &str, error, cost| Node {
        id: id.into(),
        agent: agent.into(),
        text: text.into(),
        error,
        cost,
    };
    let expected = ErrorGraph {
        nodes: vec![
            node("2", "planner", "NaN", 0.5, 3.0),
            node("1", "", "", 1.0, 1.0),
        ],
        edges: vec![Edge {
            from: 0,
            to: 1,
            kind: "calls".into(),
        }],
        sink: Some(1),
    };
    for text in [
        r#"{"schema":"tracewhy.graph/1","sink":"1","edges":[{"from":"2","to":"1","type":"calls"}],
            "nodes":[{"id":"2","agent":"planner","text":"NaN","error":0.5,"cost":3},{"id":"1","error":1}]}"#,
        r#"{"directed":true,"graph":{"sink":1},"links":[{"source":2,"target":1.0,"kind":"calls","w":NaN}],
            "nodes":[{"id":2,"role":"planner","label":"NaN","err":"0.5","cost":3},{"id":1,"err":1,"cost":null}]}"#,
        r#"{"nodes":{"2":{"name":"planner","text":"NaN","error":0.5,"cost":3},"1":1},
            "edges":[[2,1,"calls"]],"sink":1}"#,
        "\u{feff}{\"graph\":{\"sink\":1,\"edges\":[[2,1,{\"type\":\"calls\"}]],\r\n\"nodes\":{\"2\":
            {\"agent\":\"planner\",\"text\":\"NaN\",\"error\":5e-1,\"cost\":3},\"1\":{\"error\":1}}}}",
    ] {
        assert_eq!(read(text), (expected.clone(), vec![]), "{text}");
    }
}

#[test]
fn an_amount_that_is_not_one_is_refused_with_its_place() {
    for value in [
        "NaN",
        "Infinity",
        "-Infinity",
        "\"NaN\"",
        "\"inf\"",
        "1e999",
        "-1",
        "true",
        "[1]",
    ] {
        for (key, rest) in [("error", ""), ("cost", r#","error":1"#)] {
            let text = format!(
                "{{\"edges\":[],\"nodes\":[\n{{\"id\":\"a\",\n\"{key}\":{value}{rest}}}]}}"
            );
            let shown = value.trim_matches('"');
            check_refused(
                &text,
                &format!("g0.json, line 3: the {key} of node `a` is `{shown}`"),
            );
        }
    }
    check_refused(r#"{"nodes":{"a":null},"edges":[]}"#, "node `a` is `null`");
}

#[test]
fn a_broken_graph_is_refused_with_its_place() {
    for (text, message) in [
        (
            "{\"nodes\":{\"a\":1},\"edges\":[[\"a\",\"a\"],\n[\"a\",\"b\"]]}",
            "line 2: edges[1] names `b`, which is not",
        ),
        (
            r#"{"nodes":{"a":1},"edges":[],"sink":"z"}"#,
            "the sink names `z`",
        ),
        (
            r#"{"nodes":{"a":1,"a":2},"edges":[]}"#,
            "two nodes have the id `a`",
        ),
        (
            r#"{"nodes":[{"id":1,"error":0},{"id":"1"}],"edges":[]}"#,
            "two nodes have the id `1`",
        ),
        (
            r#"{"nodes":{"a":{"error":0,"error":1}},"edges":[]}"#,
            "`error` is given twice",
        ),
        (
            r#"{"nodes":[{"error":1}],"edges":[]}"#,
            "nodes[0] has no id",
        ),
        (
            r#"{"nodes":["a","b"],"edges":[]}"#,
            "no node has an `error`",
        ),
        (
            r#"{"nodes":{"a":1},"edges":[{"from":"a"}]}"#,
            "edges[0] needs two ends",
        ),
        (r#"{"nodes":{"a":1},"arcs":[]}"#, "there are no `edges`"),
        (
            r#"{"schema":"tracewhy.graph/2","steps":[]}"#,
            "the schema is `tracewhy.graph/2`",
        ),
        (r#"{"directed":false,"nodes":[],"links":[]}"#, "undirected"),
        ("{\"nodes\":[\n{\"id\":\"a", "line 2: the file is cut off"),
        (r#"{"nodes":[],"edges":[]} {}"#, "trailing characters"),
    ] {
        check_refused(text, message);
    }
}

#[test]
fn what_is_assumed_is_said() {
    let (graph, warnings) = read(r#"{"nodes":[{"id":"a","error":1},{"id":"b"}],"edges":[]}"#);
    assert_eq!(graph.nodes[1].error, 0.0);
    assert!(warnings[0].ends_with("for 1 node without one, such as `b`"));
    assert!(warnings[1].contains("no edges"));
}

#[test]
fn other_json_is_not_a_graph() {
    for text in [
        r#"{"nodes":["plan"],"edges":[],"messages":[{"role":"user","content":"hi"}]}"#,
        r#"{"output":{"nodes":[],"edges":[]}}"#,
        r#"{"schema":"tracewhy.blame/1","nodes":[],"edges":[]}"#,
        r#"{"name":"nodes","links":[]}"#,
        r#"[{"nodes":[]}]"#,
        "nodes,edges\n1,2\n",
    ] {
        assert!(!load(&[text.as_bytes()]).0, "{text}");
    }
}

#[test]
fn several_graphs_are_not_read_as_one() {
    let graph = br#"{"nodes":[],"edges":[]}"#;
    let (is_graph, reading) = load(&[graph, graph]);
    assert!(is_graph && reading.unwrap_err().to_string().contains("holds 2 files"));
    assert!(!load(&[graph, b"{}"]).0);
}

#[test]
fn compressed_files_are_read_up_to_the_limit() {
    let padded = |spaces| {
        let mut file = GzEncoder::new(Vec::new(), Compression::none());
        write!(
            file,
            r#"{{"edges":[{}],"nodes":{{"a":1}}}}"#,
            " ".repeat(spaces)
        )
        .unwrap();
        load(&[&file.finish().unwrap()])
    };
    let (is_graph, reading) = padded(1 << 20);
    assert!(is_graph && reading.unwrap().0.nodes.len() == 1);
    let error = padded(64 << 20).1.unwrap_err();
    assert!(error.to_string().ends_with("limit of 64 MiB"), "{error}");
}

proptest! {
    #[test]
    fn damage_gives_a_sound_graph_or_an_error(at in 0..80_usize, byte: u8, cut: bool) {
        let mut text = br#"{"nodes":[{"id":"a","error":0.5},{"id":1,"error":1e30}],"edges":[["a",1]],"sink":1}"#.to_vec();
        text[at] = byte;
        text.truncate(if cut { at + 1 } else { usize::MAX });
        match load(&[&text]).1 {
            Ok((graph, _)) => {
                prop_assert!(graph.nodes.iter().all(|it| it.error.is_finite() && it.error >= 0.0));
                prop_assert!(graph.edges.iter().all(|it| it.from.max(it.to) < graph.nodes.len()));
            }
            Err(error) => prop_assert!(error.is_bad_input()),
        }
    }
}
