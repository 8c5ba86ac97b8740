//! A label in a sentence.

use tracewhy_model::counted;

use crate::injection::{Label, LabelVerdict, LabelledFault};

pub(super) fn summary(label: &Label) -> String {
    let verdict = match label.verdict {
        LabelVerdict::Attributed => "Attributed",
        LabelVerdict::UnexplainedImpact => "Unexplained impact",
        LabelVerdict::Absorbed => "Absorbed",
        LabelVerdict::Ineffective => "Ineffective",
    };
    let faults: Vec<_> = label.faults.iter().map(clause).collect();
    format!("{verdict}: {}.", faults.join("; "))
}

fn clause(it: &LabelledFault) -> String {
    let outcome = match (it.verdict, &it.path[..]) {
        (LabelVerdict::Attributed, [_, rest @ ..]) if !rest.is_empty() => {
            format!("reached users over {}", counted(rest.len() as u64, "hop"))
        }
        (LabelVerdict::Attributed, _) => "hurt the users who call it".to_owned(),
        (LabelVerdict::UnexplainedImpact, _) => {
            "shows there and users were hurt, but no verified path joins the two".to_owned()
        }
        (LabelVerdict::Absorbed, _) => "shows there, and did not reach users".to_owned(),
        (LabelVerdict::Ineffective, _) => "left no trace there".to_owned(),
    };
    format!(
        "{} at {} {outcome}",
        it.fault.fault_type.name, it.fault.service
    )
}
