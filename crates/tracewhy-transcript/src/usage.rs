//! Usage that was not measured, which must not pass for none or for little.

use tracewhy_model::run::Usage;

use crate::setup;

/// `usage` without its zeros. No request is free of tokens: instrumentation writes 0 when a streamed
/// reply brings no usage, and a harness when it cannot price a model.
pub(crate) fn measured(usage: Usage) -> Usage {
    let input_tokens = usage.input_tokens.filter(|&tokens| tokens > 0);
    Usage {
        input_tokens,
        cached_tokens: (usage.cached_tokens).filter(|&tokens| tokens > 0 || input_tokens.is_some()),
        output_tokens: usage.output_tokens.filter(|&tokens| tokens > 0),
        cost: usage.cost.filter(|&cost| cost > 0.0),
        seconds: usage.seconds,
    }
}

pub(crate) fn has_tokens(usage: Usage) -> bool {
    let usage = measured(usage);
    usage.input_tokens.or(usage.output_tokens).is_some()
}

/// The sum over the model calls of a run. It is unknown if only some of them state their tokens.
pub(crate) fn of_calls(calls: impl IntoIterator<Item = Usage>) -> Usage {
    let calls = Vec::from_iter(calls);
    // Replies before the first that was measured are examples, or an earlier conversation.
    let mut own = calls.iter().skip_while(|call| **call == Usage::default());
    match own.clone().any(|call| has_tokens(*call)) && !own.all(|call| has_tokens(*call)) {
        true => Usage::default(),
        false => setup::total(calls),
    }
}
