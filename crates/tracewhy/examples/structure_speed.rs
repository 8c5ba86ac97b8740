//! Parses and scores pairs of workflows over and over, for `evals/workflow/speed.py` to time.
//!
//! Usage: `structure_speed ROUNDS < PAIRS`, where the input is a JSON list of pairs of texts.

use std::error::Error;

use tracewhy_text::{Models, Options};
use tracewhy_workflow::{Approvals, Entailment, Gate, Language};

struct Embedder(Models);

impl Language for Embedder {
    type Error = tracewhy_text::Error;

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Self::Error> {
        self.0.embed(texts)
    }

    fn tokens(&self, _: &[&str]) -> Result<Vec<Vec<f32>>, Self::Error> {
        unreachable!("the structural metrics use no tokens")
    }

    fn entail(&self, _: &[(&str, &str)]) -> Result<Vec<Entailment>, Self::Error> {
        unreachable!("the structural metrics use no entailment")
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let rounds: usize = std::env::args().nth(1).ok_or("give the rounds")?.parse()?;
    let texts: Vec<[String; 2]> = serde_json::from_reader(std::io::stdin().lock())?;
    let embedder = Embedder(Models::new(Options::default()));
    let gate = Gate {
        language: Some(&embedder),
        approvals: &Approvals::default(),
        calibration: None,
    };
    let mut sum = 0.0;
    for _ in 0..rounds {
        let parsed = texts
            .as_flattened()
            .iter()
            .map(|it| tracewhy_workflow::parse_workflow(it));
        let parsed = parsed.collect::<Result<Vec<_>, _>>()?;
        let pairs: Vec<_> = parsed
            .as_chunks::<2>()
            .0
            .iter()
            .map(|it| it.each_ref())
            .collect();
        sum += gate
            .structure(&pairs)?
            .iter()
            .map(|it| it.graph_f1[0])
            .sum::<f64>();
    }
    println!("{}", sum / (rounds * texts.len()) as f64);
    Ok(())
}
