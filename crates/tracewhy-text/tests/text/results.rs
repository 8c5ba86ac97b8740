//! What the models say, and that nothing but the text decides it.

use tracewhy_text::{Entailment, Models};

use crate::{MODELS, uncached};

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// From PyTorch. The pair is longer than 128 tokens, beyond which DeBERTa buckets distances.
#[test]
fn results_match_the_reference_implementation() {
    let text = "Drain the node before the upgrade";
    let vector = &MODELS.embed(&[text]).unwrap()[0];
    let tokens = &MODELS.tokens(&[text]).unwrap()[0];
    assert_eq!(tokens.len(), 6 * vector.len());
    let premise = format!("Stop the service. {}", "Then check the logs. ".repeat(60));
    let Entailment::Read {
        entailment,
        contradiction,
    } = MODELS.entail(&[(&premise, "Halt the database")]).unwrap()[0]
    else {
        panic!("the pair was refused");
    };
    let ours = [
        vector[0],
        vector[383],
        tokens[0],
        tokens[2303],
        entailment,
        contradiction,
    ];
    let theirs = [0.01696, -0.09267, 0.01797, -0.04942, 0.03217, 0.79968];
    for (ours, theirs) in ours.into_iter().zip(theirs) {
        assert!((ours - theirs).abs() < 5e-5, "{ours} is not {theirs}");
    }
    for row in tokens.chunks(vector.len()).chain([&vector[..]]) {
        assert!((dot(row, row) - 1.0).abs() < 1e-4);
    }
}

#[test]
fn a_result_does_not_depend_on_batch_order_or_threads() {
    let steps = (0..40).map(|n| format!("Wait for {n} jobs{}", " and more".repeat(n % 7)));
    let steps: Vec<_> = steps.chain([String::new(), "x ".repeat(300)]).collect();
    let texts: Vec<_> = steps.iter().map(String::as_str).collect();
    let pairs: Vec<_> = texts[20..].iter().map(|&text| (text, "")).collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build();
    let (vectors, tokens, readings) = pool.unwrap().install(|| {
        let (vectors, tokens) = (MODELS.embed(&texts), MODELS.tokens(&texts));
        (
            vectors.unwrap(),
            tokens.unwrap(),
            MODELS.entail(&pairs).unwrap(),
        )
    });
    let alone = Models::new(uncached());
    for (at, &text) in texts.iter().enumerate().rev() {
        assert_eq!(alone.tokens(&[text]).unwrap()[0], tokens[at]);
        assert_eq!(alone.embed(&[text, text]).unwrap()[1], vectors[at]);
    }
    for (&pair, reading) in pairs.iter().zip(readings).rev() {
        assert_eq!(alone.entail(&[pair]).unwrap(), [reading]);
    }
}

#[test]
fn a_pair_is_read_whole_or_not_at_all() {
    let words = |count| "go ".repeat(count);
    let (fits, over, huge) = (words(508), words(509), words(1_000_000));
    let pairs = [(&*over, "go"), (&fits, "go"), ("go", &huge)];
    assert!(matches!(
        MODELS.entail(&pairs).unwrap()[..],
        [
            Entailment::TooLong,
            Entailment::Read { .. },
            Entailment::TooLong
        ]
    ));
    assert_eq!(MODELS.tokens(&[&huge]).unwrap()[0].len(), 254 * 384);
}
