//! The one rule for a repeat, and for a loop.

use foldhash::HashMap;

use super::Call;

/// One repeat of a call is a retry, and this many are a loop.
pub const LOOP_REPEATS: usize = 2;

/// The calls that bring nothing new, each with the number of times that it has then been repeated.
///
/// A repeat has the arguments and the result of an earlier call. Where arguments are not recorded,
/// it must come straight after that call.
pub fn repeats<'a>(
    calls: impl IntoIterator<Item = &'a Call<'a>>,
) -> impl Iterator<Item = (&'a Call<'a>, usize)> {
    // Most requests are made once, and their results need not be hashed.
    let mut firsts = HashMap::<_, &Call<'_>>::default();
    let mut latest = HashMap::default();
    calls.into_iter().filter_map(move |call| {
        let first = *firsts.entry(call.request()).or_insert(call);
        if first.step == call.step {
            return None;
        }
        let key = |call: &Call<'_>| (first.step, call.strict_hash());
        latest.entry(key(first)).or_insert((first.step, 0));
        let count = match latest.get(&key(call)) {
            Some(&(step, count)) if call.text.is_some() || step + 1 == call.step => count + 1,
            _ => 0,
        };
        latest.insert(key(call), (call.step, count));
        (count > 0).then_some((call, count))
    })
}

#[cfg(test)]
mod tests {
    use tracewhy_model::run::{Action, Arguments, Reply, Run, Step, ToolCall};

    use super::*;
    use crate::index::IndexedRun;

    /// The step and the count of each repeat. Empty arguments are not recorded.
    fn found(calls: &[(&str, &str, &str)]) -> Vec<(usize, usize)> {
        let step = |&(tool, arguments, result): &(&str, &str, &str)| Step {
            position: 0,
            actor: String::new(),
            action: Action::Call(ToolCall {
                tool: tool.to_owned(),
                arguments: match arguments {
                    "" => Arguments::Unrecorded,
                    json => Arguments::Json(json.to_owned()),
                },
                reply: Reply::Text(result.to_owned()),
                ..ToolCall::default()
            }),
        };
        let run = Run {
            steps: calls.iter().map(step).collect(),
            ..Run::default()
        };
        let run = IndexedRun::new(&run);
        let repeats = repeats(&run.calls).map(|(call, count)| (call.step, count));
        repeats.collect()
    }

    #[test]
    fn each_call_has_its_own_count_and_a_new_result_is_no_repeat() {
        let (a, b) = (("get", "1", "x"), ("get", "2", "x"));
        assert_eq!(found(&[a, b, a, b, a]), [(2, 1), (3, 1), (4, 2)]);
        assert_eq!(found(&[a, ("get", "1", "y"), ("put", "1", "x")]), []);
    }

    #[test]
    fn a_generated_id_tells_arguments_apart_but_not_results() {
        let [a, b] = ["\"0123456789abcdef01\"", "\"fedcba9876543210fe\""];
        assert_eq!(found(&[("get", a, "ok"), ("get", b, "ok")]), []);
        assert_eq!(found(&[("get", "1", a), ("get", "1", b)]), [(1, 1)]);
        let [a, b] = ["mean 0.3075506185030708", "mean 1.3481977498318511"];
        assert_eq!(found(&[("get", "1", a), ("get", "1", b)]), []);
    }

    #[test]
    fn calls_without_recorded_arguments_repeat_only_in_a_row() {
        let (a, b) = (("get", "", ""), ("put", "", ""));
        assert_eq!(found(&[a, a, b, a, a, a]), [(1, 1), (4, 1), (5, 2)]);
    }
}
