//! Markdown: the items of its lists, as one chain.

mod blocks;
mod title;

use tracewhy_input::{Place, ReadError};

use self::blocks::{Block, Kind, ListItem};
use crate::model::{Step, Workflow};
use crate::read::draft::Draft;
use crate::read::syntax::Syntax;
use crate::read::text::ParseState;
use crate::read::{WorkflowError, settings};

pub(in crate::read) fn read(text: &str, reading: &mut ParseState) -> Result<Workflow, ReadError> {
    let mut blocks = blocks::parse(text)?;
    let items = || blocks.iter().filter_map(Block::item);
    // Beside numbered steps, plain bullets list symptoms or links.
    let has_order = items().any(|item| item.is_ordered);
    let is_step = |item: &ListItem| item.is_ordered || item.is_task || !has_order;
    let first_step = blocks.iter().position(|it| it.item().is_some_and(is_step));
    let Some(first_step) = first_step else {
        return fenced(blocks, reading);
    };
    title::remove(&mut blocks, first_step);

    let mut draft = Draft::default();
    for block in blocks {
        match &block.kind {
            Kind::Item(item) if is_step(item) => {
                draft.step(step(&block, item, draft.steps.len() + 1)?, block.line)?;
            }
            _ => {
                let after = draft.steps.len();
                note(&mut draft, block, after);
            }
        }
    }
    draft.chain();
    draft.finish(1)
}

fn step(block: &Block, item: &ListItem, position: usize) -> Result<Step, ReadError> {
    let mut lines = item
        .code
        .iter()
        .flat_map(|code| code.lines())
        .map(str::trim);
    let text = match (&block.text, lines.find(|line| !line.is_empty())) {
        (text, _) if !text.is_empty() => text.clone(),
        (_, Some(command)) => format!("`{command}`"),
        (_, None) => return Err(WorkflowError::EmptyStep.at(block.line)),
    };
    let code =
        (item.code.iter().zip(1..)).map(|(it, n)| (format!("code.{n}"), settings::exact(it)));
    // The text does not show which lines a condition governs.
    let is_nested = item.outline.iter().any(|&depth| depth != 1);
    let outline = is_nested.then(|| {
        let depths = format!("{:?}", item.outline);
        ("indentation".to_owned(), settings::exact(&depths))
    });
    Ok(Step {
        key: position.to_string(),
        text,
        settings: code.chain(outline).collect(),
        ..Step::default()
    })
}

fn note(draft: &mut Draft, block: Block, after: usize) {
    if !block.text.is_empty() {
        draft.note(block.text, matches!(block.kind, Kind::Code(_)), after);
    }
    if let Kind::Item(item) = block.kind {
        for code in item.code {
            draft.note(code, true, after);
        }
    }
}

/// Reads a document without a list as its first block that holds a workflow.
fn fenced(mut blocks: Vec<Block>, reading: &mut ParseState) -> Result<Workflow, ReadError> {
    let syntaxes = blocks.iter().enumerate().filter_map(|(at, block)| {
        let Kind::Code(language) = &block.kind else {
            return None;
        };
        let named = Syntax::named(language);
        let syntax = Syntax::of(&block.text, named);
        let is_data = matches!(syntax, Syntax::Json | Syntax::Yaml);
        let fits = named.is_some() || language.is_empty() || !is_data;
        (fits && !matches!(syntax, Syntax::Markdown)).then_some((is_data, at, syntax))
    });
    // A drawing is surely the workflow, while data may be an example.
    let (_, at, syntax) = (syntaxes.min_by_key(|&(is_data, at, _)| (is_data, at)))
        .ok_or_else(|| WorkflowError::Foreign("the text has no list").at(1))?;
    let block = blocks.remove(at);
    let workflow = reading.embedded(&block.text, syntax, |line| block.line + line);
    let mut workflow = workflow.map_err(|mut error| {
        if let Some(Place::Line(line)) = &mut error.place {
            *line += block.line;
        }
        error
    })?;
    title::remove(&mut blocks, at);
    let mut around = Draft::default();
    for other in blocks {
        let steps = workflow.steps.len();
        let after = if other.line < block.line { 0 } else { steps };
        note(&mut around, other, after);
    }
    workflow.notes.extend(around.notes);
    Ok(workflow)
}
