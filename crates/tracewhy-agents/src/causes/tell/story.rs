//! A node in words: where it is, what kind it is, and what happens.

use std::collections::BTreeMap;

use tracewhy_model::FaultKind;

use crate::causes::diagnosis::Diagnosis;
use crate::causes::divergence_kind::DivergenceKind;
use crate::causes::witness::{QUOTED, Sighting, Witness};
use crate::index::text::excerpt;

/// A stop is placed at a tool if this share of the runs stop after it, and else at the agent.
const ONE_PLACE: f64 = 0.6;
/// A call is taken to be provoked if fewer than this share had their counterpart's arguments.
const SAME_ARGUMENTS: f64 = 0.25;
/// How many calls a quoted text must be the whole result of, as a share.
const ONE_TEXT: f64 = 0.8;

pub(in crate::causes) struct Story<'a> {
    pub sign: DivergenceKind,
    pub component: String,
    pub components: Vec<String>,
    pub kind: FaultKind,
    /// What happens, as a clause.
    pub finding: String,
    /// The most usual detail.
    pub detail: String,
    /// The one result that nearly all of its calls return.
    pub quoted: Option<String>,
    /// Whether it shows at several tools.
    pub is_spread: bool,
    pub sightings: Vec<(&'a Witness, &'a Sighting)>,
}

impl<'a> Story<'a> {
    pub(in crate::causes) fn new(diagnosis: &'a Diagnosis<'_>, index: usize, agent: &str) -> Self {
        let node = &diagnosis.nodes[index];
        let (sign, sightings) = (node.mark.key.sign, diagnosis.sightings(index));
        let name = |&(tool, _): &(u64, u64)| diagnosis.survey.name(tool).to_owned();
        let mut components: Vec<_> = node.tools.iter().map(name).collect();
        let is_scattered =
            (node.tools[0].1 as f64) < ONE_PLACE * node.mark.tests.exposed.runs as f64;
        if sign.kind() == FaultKind::EarlyStop && is_scattered {
            components = vec![agent.to_owned()];
        }
        let seen = || sightings.iter().map(|(_, sighting)| *sighting);
        let at_component = seen().filter(|it| it.tool == components[0]);
        let detail = commonest(at_component.map(|it| it.detail.as_str()))
            .or_else(|| commonest(seen().map(|it| it.detail.as_str())));
        let whole = commonest(
            seen()
                .filter(|it| it.is_whole)
                .filter_map(|it| it.result.as_deref()),
        );
        let quoted = whole.filter(|&(_, count)| count as f64 >= ONE_TEXT * sightings.len() as f64);
        let quoted = quoted.filter(|_| {
            matches!(
                sign,
                DivergenceKind::Returns | DivergenceKind::ReturnsUnseen | DivergenceKind::Fails
            )
        });
        let mut story = Self {
            sign,
            component: components[0].clone(),
            is_spread: components.len() > 1,
            components,
            kind: sign.kind(),
            finding: String::new(),
            detail: detail.map(|(text, _)| text.to_owned()).unwrap_or_default(),
            quoted: quoted.map(|(text, _)| text.to_owned()),
            sightings,
        };
        if story.is_provoked(node.mark.is_new()) {
            story.kind = FaultKind::BadArguments;
        }
        story.finding = story.clause(agent, node.mark.key.detail != 0);
        if sign == DivergenceKind::Replaces {
            story.components.push(story.detail.clone());
        }
        story
    }

    /// Whether a tool fails or finds nothing because of what it is given. One fixed message that
    /// the baseline never gets, and that names no argument, is the tool's own.
    fn is_provoked(&self, is_new: bool) -> bool {
        let seen = self.sightings.iter().map(|(_, sighting)| sighting);
        let compared: Vec<_> = seen.clone().filter_map(|it| it.same_arguments).collect();
        let same = compared.iter().filter(|&&same| same).count();
        let echoing = seen.filter(|it| it.echoes_argument).count();
        let is_about_arguments = match self.sign {
            DivergenceKind::Fails => !is_new || 2 * echoing > self.sightings.len(),
            DivergenceKind::Returns => !is_new,
            _ => false,
        };
        is_about_arguments && (same as f64) < SAME_ARGUMENTS * compared.len() as f64
    }

    /// The sighting to quote from.
    pub(super) fn typical(&self) -> Option<&'a Sighting> {
        let seen = || self.sightings.iter().map(|(_, sighting)| *sighting);
        let fits = |it: &&Sighting| it.tool == self.component && it.detail == self.detail;
        seen().find(fits).or_else(|| seen().next())
    }

    fn clause(&self, agent: &str, has_one_detail: bool) -> String {
        let tool = match self.components.len() {
            count if self.is_spread => format!("{} (or one of {} more)", self.component, count - 1),
            _ => self.component.clone(),
        };
        let detail = &self.detail;
        let result = self.typical().and_then(|it| it.result.as_deref());
        let text = quote(self.quoted.as_deref().or(result).unwrap_or(detail));
        let like = if self.quoted.is_some() {
            ""
        } else {
            "text like "
        };
        let among = if has_one_detail { "" } else { ", among others" };
        let after = match self.component == agent {
            true => String::new(),
            false => format!(" after {tool}"),
        };
        let provoked = match self.kind {
            FaultKind::BadArguments => " gets other arguments and",
            _ => "",
        };
        match self.sign {
            DivergenceKind::Limit => "the run hits a limit".to_owned(),
            DivergenceKind::Crash if detail.is_empty() => "the run crashes".to_owned(),
            DivergenceKind::Crash => format!("the run crashes with {}{among}", quote(detail)),
            DivergenceKind::GivesUp => {
                format!("the run ends with {tool}, leaving out steps that the baseline takes")
            }
            DivergenceKind::Replaces => format!("{tool} is called in place of {detail}"),
            DivergenceKind::StopsShort | DivergenceKind::Stops => {
                format!("the run ends{after} while the baseline goes on")
            }
            DivergenceKind::NeverCalls => format!("{tool} is not called"),
            DivergenceKind::CallsLess => format!("a call to {tool} is left out"),
            DivergenceKind::SkipsExpected => format!("an expected call to {tool} is left out"),
            DivergenceKind::Precedes => {
                format!("{tool} is called before {detail}{among}, and not after")
            }
            DivergenceKind::Repeats => format!("the same call to {tool} is repeated"),
            DivergenceKind::NewTool => {
                format!("{tool} is called where the baseline does without it")
            }
            DivergenceKind::CallsFarMore => format!("{tool} is called over and over"),
            DivergenceKind::CallsMore => format!("{tool} is called more often"),
            DivergenceKind::Unparsed => format!("{tool} gets arguments that are not JSON"),
            DivergenceKind::DropsArgument => format!("{tool} is called without {detail}"),
            DivergenceKind::ArgumentForm | DivergenceKind::ArgumentSetting => {
                format!("{tool} gets {detail}")
            }
            DivergenceKind::AddsArgument => format!("{tool} gets a further argument, {detail}"),
            DivergenceKind::UnfoundedArgument => {
                format!(
                    "{tool} gets a value for {detail}{among} that nothing earlier in the run gave"
                )
            }
            DivergenceKind::UnexpectedArguments => {
                format!("{tool} gets other arguments than are expected")
            }
            DivergenceKind::ArgumentDiffers => {
                format!("{tool} gets another value for {detail}{among}")
            }
            DivergenceKind::Fails if result.is_none_or(str::is_empty) => {
                format!("{tool}{provoked} fails")
            }
            DivergenceKind::Fails => format!("{tool}{provoked} fails with {like}{text}"),
            DivergenceKind::Unanswered => format!("{tool} returns no result"),
            DivergenceKind::Returns | DivergenceKind::ReturnsUnseen if detail.is_empty() => {
                format!("{tool}{provoked} returns nothing")
            }
            DivergenceKind::Returns | DivergenceKind::ReturnsUnseen => {
                format!("{tool}{provoked} returns {like}{text}")
            }
            DivergenceKind::LacksField => format!("{tool} returns no {detail}{among}"),
            DivergenceKind::Shrinks => format!("{tool} returns less for the same call"),
            DivergenceKind::Grows => format!("{tool} returns more for the same call"),
            DivergenceKind::Strays => {
                format!("{tool} returns a result without the {detail} that it is given")
            }
            DivergenceKind::ResultDiffers => {
                format!("{tool} returns something else for the same call")
            }
            DivergenceKind::NoAnswer => "the run ends without an answer".to_owned(),
            DivergenceKind::Answers => format!("the answer is {}", quote(detail)),
            DivergenceKind::OmitsExpected => "the answer lacks what is expected".to_owned(),
            DivergenceKind::UnfoundedAnswer => {
                "the answer has a value that nothing in the run gave".to_owned()
            }
            DivergenceKind::OmitsResults => {
                "the answer lacks the values that the baseline's takes from results".to_owned()
            }
            DivergenceKind::OnlyAnswerDiffers => {
                "the answer differs, after the same calls and results".to_owned()
            }
            DivergenceKind::AnswerDiffers => "the answer differs".to_owned(),
        }
    }
}

pub(super) fn quote(text: &str) -> String {
    format!("\"{}\"", excerpt(text, QUOTED))
}

/// The most frequent item with its count; of equals, the least.
fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count)
}
