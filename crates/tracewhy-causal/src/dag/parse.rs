//! The arrows of a DAG, from a line of text, DOT, Mermaid or a table of causes and effects.

use std::collections::HashSet;
use std::path::Path;

use tracewhy_command::Error;
use tracewhy_model::table::{Table, Values};
use tracewhy_workflow::model::{Node, Step, Workflow};

type Edges = Vec<[String; 2]>;

const HINT: &str = "write arrows as 'a -> b; b -> c', with 'a <-> b' for a hidden common cause, or name a DOT or Mermaid file";
/// Room for an arrow between any two nodes of the largest DAG.
const MOST_BYTES: usize = 4 << 20;
const LONGEST_NAME: usize = 1000;
const QUOTES: [char; 3] = ['"', '`', '\''];
const HEADERS: [&str; 4] = ["digraph", "strict digraph", "graph", "flowchart"];

fn malformed(what: String) -> Error {
    Error::bad_input(what, HINT)
}

/// Reads the arrows of a DAG. `given` is the DAG itself if it has an arrow, and else the path of a file.
pub fn read_dag(given: &str, table: &Table) -> Result<Edges, Error> {
    let is_inline = has_arrow(given) || given.contains(' ') && !Path::new(given).exists();
    let (place, edges) = match is_inline {
        true => ("--dag", parse(given.to_owned(), true, table)),
        false => (
            given,
            parse(
                tracewhy_input::read_text(Path::new(given), MOST_BYTES).map_err(Error::reading)?,
                false,
                table,
            ),
        ),
    };
    edges.map_err(|it| Error::bad_input(format!("{place}: {it}"), it.hint().unwrap_or(HINT)))
}

fn has_arrow(text: &str) -> bool {
    ["->", "<-", "→", "←", "==>"]
        .iter()
        .any(|it| text.contains(it))
}

/// The start of some text, for a message.
fn excerpt(text: &str) -> String {
    let text = tracewhy_io::mask::mask(text);
    let end = text.floor_char_boundary(80);
    format!(
        "{}{}",
        &text[..end],
        if end < text.len() { "…" } else { "" }
    )
}

fn parse(text: String, is_inline: bool, table: &Table) -> Result<Edges, Error> {
    let is_header = |line: &str| {
        let rests = HEADERS
            .iter()
            .filter_map(|it| line.trim_start().strip_prefix(it));
        line.starts_with("```")
            || rests.into_iter().any(|rest| {
                !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_')
                    && !rest.trim_start().starts_with(['-', '<'])
            })
    };
    let edges = match () {
        () if text.lines().any(is_header) => {
            let drawn = tracewhy_workflow::parse_workflow(&text)
                .map_err(|it| malformed(it.to_string().replacen("the workflow", "the graph", 1)));
            of_drawing(&drawn?, table)?
        }
        () if has_arrow(&text) || is_inline => inline(&text, table)?,
        () => of_table(text)?,
    };
    if edges.is_empty() {
        Err(malformed("it has no arrows".to_owned()))
    } else {
        Ok(edges)
    }
}

fn confounded(a: &str, b: &str) -> [[String; 2]; 2] {
    let cause = format!("({} ↔ {})", a.min(b), a.max(b));
    [a, b].map(|it| [cause.clone(), it.to_owned()])
}

/// Chains of `->`, `<-` and `<->`, parted by semicolons, commas or lines.
fn inline(text: &str, table: &Table) -> Result<Edges, Error> {
    let spellings = [
        ("<-->", "↔"),
        ("<->", "↔"),
        ("-->", "→"),
        ("->", "→"),
        ("<--", "←"),
        ("<-", "←"),
    ];
    let text = spellings
        .iter()
        .fold(text.to_owned(), |text, (written, arrow)| {
            text.replace(written, arrow)
        });
    let (is_arrow, mut edges) = (|it: char| "→←↔".contains(it), Edges::new());
    let mut unquoted = Vec::new();
    for chain in text
        .lines()
        .filter(|it| !it.trim_start().starts_with('#'))
        .flat_map(|it| it.split([';', ',']))
        .map(str::trim)
        .filter(|it| !it.is_empty())
    {
        let names = Vec::from_iter(
            chain
                .split(is_arrow)
                .map(|it| it.trim().trim_matches(QUOTES)),
        );
        if names.len() < 2 || names.iter().any(|it| it.is_empty() || it.contains("--")) {
            return Err(malformed(format!(
                "`{}` is not an arrow between two names",
                excerpt(chain)
            )));
        }
        for (nth, written) in chain.split(is_arrow).map(str::trim).enumerate() {
            if !(written.starts_with(QUOTES) && written.ends_with(QUOTES))
                || names[nth].contains(['"', '`'])
            {
                unquoted.push((names[nth], nth > 0 && nth + 1 < names.len()));
            }
        }
        for (arrow, pair) in chain.matches(is_arrow).zip(names.windows(2)) {
            match arrow {
                "→" => edges.push([pair[0], pair[1]].map(str::to_owned)),
                "←" => edges.push([pair[1], pair[0]].map(str::to_owned)),
                _ => edges.extend(confounded(pair[0], pair[1])),
            }
        }
    }
    let nodes = HashSet::from_iter(edges.iter().flatten().map(String::as_str));
    let mut seen = HashSet::new();
    for &(name, is_inner) in unquoted.iter().filter(|&&it| seen.insert(it)) {
        check_name(name, is_inner, &nodes, table)?;
    }
    Ok(edges)
}

/// Refuses a name that is really several, or a part of another notation. `is_inner` says that it has
/// an arrow on each side, as where a semicolon is missing.
fn check_name(
    name: &str,
    is_inner: bool,
    nodes: &HashSet<&str>,
    table: &Table,
) -> Result<(), Error> {
    if name.len() > LONGEST_NAME {
        return Err(malformed(format!(
            "`{}` is too long for a name",
            excerpt(name)
        )));
    }
    let (column, hint) = (
        table.column(name),
        "write each arrow out, as 'a -> b; a -> c', and put a name that really is so in double quotes",
    );
    let is_foreign =
        |mark: &char| "{}[]&".contains(*mark) && column.is_none_or(|it| !it.name.contains(*mark));
    if let Some(mark) = name.chars().find(is_foreign) {
        let what = format!(
            "`{}` is not one name, since it holds `{mark}`",
            excerpt(name)
        );
        return Err(Error::bad_input(what, hint));
    }
    let is_known = |part: &str| {
        let part = part.trim().trim_matches(QUOTES);
        table.column(part).is_some() || nodes.contains(part)
    };
    let is_two = |(at, _): (usize, &str)| {
        let known = [&name[..at], &name[at..]].map(is_known);
        known == [true; 2] || is_inner && known.contains(&true)
    };
    if column.is_none() && name.match_indices(char::is_whitespace).any(is_two) {
        let what = format!(
            "`{}` looks like two names, with a semicolon or an arrow missing",
            excerpt(name)
        );
        return Err(Error::bad_input(what, hint));
    }
    Ok(())
}

/// A node goes by its label, unless only its id is a column.
fn of_drawing(graph: &Workflow, table: &Table) -> Result<Edges, Error> {
    let name = |node| match node {
        Node::Step(at) => {
            let Step { text, key, .. } = &graph.steps[at];
            if table.column(text).is_none() && table.column(key).is_some() {
                key
            } else {
                &**text
            }
        }
        Node::Start => "start",
        Node::End => "end",
    };
    let mut edges = Edges::new();
    for edge in &graph.edges {
        let (from, to, marks) = (
            name(edge.from),
            name(edge.to),
            edge.label.as_deref().unwrap_or_default(),
        );
        let has = |any: &[&str]| any.iter().any(|it| marks.contains(it));
        match () {
            () if has(&["dir=both"]) => edges.extend(confounded(from, to)),
            () if has(&["(no arrow)", "dir=none"]) => {
                return Err(malformed(format!(
                    "the line between `{from}` and `{to}` has no direction"
                )));
            }
            () if has(&["dir=back"]) => edges.push([to, from].map(str::to_owned)),
            () => edges.push([from, to].map(str::to_owned)),
        }
    }
    Ok(edges)
}

/// A header, and then a cause and its effect in each row.
fn of_table(text: String) -> Result<Edges, Error> {
    let not_one = || {
        malformed(
            "the file has no arrows, and is no table with the columns `cause` and `effect`"
                .to_owned(),
        )
    };
    let table = tracewhy_input::table::parse_table(text).map_err(|_| not_one())?;
    // A row that was skipped would be an arrow less, and so another set to adjust for.
    if let Some(warning) = table.warnings.first() {
        return Err(malformed(
            warning.trim_start_matches("the table: ").to_owned(),
        ));
    }
    let names = |choices: [&str; 3]| match choices
        .iter()
        .find_map(|it| table.column(it))
        .map(|it| &it.values)
    {
        Some(Values::Labels { levels, codes }) => codes
            .iter()
            .map(|&it| Some(levels[it? as usize].clone()))
            .collect::<Option<Vec<_>>>(),
        _ => None,
    };
    let (causes, effects) = names(["cause", "from", "source"])
        .zip(names(["effect", "to", "target"]))
        .ok_or_else(not_one)?;
    Ok(causes.into_iter().zip(effects).map(Into::into).collect())
}
