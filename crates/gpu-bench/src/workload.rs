//! Turns cases into a tape of decoding steps, each with the mask that the matcher gives there.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use maskscope_analysis::{Backend, Overview, Session, Tokenizer};
use maskscope_case::Case;
use maskscope_gpu_bench::{Masks, WorkloadSummary};
use maskscope_matcher::State;
use maskscope_vocab::TokenId;

use crate::table::{MaskId, MaskStore};

/// Tool calls and JSON answers of everyday kinds, written by a model for this benchmark.
pub(crate) const BUNDLED: &str = include_str!("../workload.jsonl");

/// Cases are taken until the tape is this long.
const MAX_STEPS: usize = 16_384;

/// How many outputs are drawn from the grammar of a case that has none.
const SAMPLED_OUTPUTS: u64 = 4;

const RANDOM_MASKS: usize = 64;

pub(crate) struct Workload {
    pub(crate) summary: WorkloadSummary,
    /// The steps' masks, then the random ones.
    pub(crate) store: MaskStore,
    /// Each step's mask.
    pub(crate) tape: Vec<MaskId>,
    random: Vec<MaskId>,
    tokenizer: Tokenizer,
    scripts: Vec<Script>,
}

/// A case, and for each of its outputs the tokens and the prefix lengths at which the grammar applies.
struct Script {
    case: Case,
    outputs: Vec<(Vec<TokenId>, Range<usize>)>,
}

/// Matchers that have followed every output, but computed no mask yet.
pub(crate) struct Matchers {
    sessions: Vec<Session>,
    steps: Vec<Position>,
}

/// Where a step is: equal positions have equal masks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    case: usize,
    state: State,
}

impl Workload {
    /// Leaves out, and tells `note` of, each case that has no XGrammar masks.
    pub(crate) fn new(cases: Vec<Case>, tokenizer: Tokenizer, name: String, note: impl Fn(String)) -> Result<Self> {
        let (mut scripts, mut steps, mut vocab_size) = (Vec::new(), 0, None);
        for (case, number) in cases.into_iter().zip(1..) {
            if steps == MAX_STEPS {
                note(format!("the workload is full at {MAX_STEPS} steps; the cases from number {number} are left out"));
                break;
            }
            match Script::new(case, &tokenizer, &mut vocab_size, MAX_STEPS - steps) {
                Ok(script) => {
                    steps += script.steps();
                    scripts.push(script);
                }
                Err(error) => note(format!("case {number} is left out: {error}")),
            }
        }
        let vocab_size = vocab_size.filter(|_| steps > 0).context("no case has a grammar, so there are no masks")?;

        let (mut store, mut words) = (MaskStore::default(), vec![0; vocab_size.div_ceil(32)]);
        let mut matchers = Matchers::new(&scripts, &tokenizer)?;
        let mask = |step| matchers.fill_mask(matchers.position(step), &mut words).map(|()| store.intern(&words));
        let tape = (0..steps).map(mask).collect::<Result<Vec<_>>>()?;
        let (cases, distinct_masks) = (scripts.len(), store.len());
        let summary =
            WorkloadSummary { tokenizer: name, vocab_size, cases, steps, distinct_masks, densities: Vec::new() };

        let mut rng = fastrand::Rng::with_seed(0);
        let coin_flips = |_| {
            words.fill_with(|| rng.u32(..));
            store.intern(&words)
        };
        let random = (0..RANDOM_MASKS).map(coin_flips).collect();
        let mut workload = Self { summary, store, tape, random, tokenizer, scripts };
        let densities = [Masks::Few, Masks::Some, Masks::Many, Masks::Most];
        workload.summary.densities = densities.map(|density| (density, workload.pool(density).len())).into();
        Ok(workload)
    }

    pub(crate) fn mask_words(&self) -> usize {
        self.summary.vocab_size.div_ceil(32)
    }

    /// The masks of one kind, as often and in the order that they occur.
    pub(crate) fn pool(&self, masks: Masks) -> Vec<MaskId> {
        let density = |mask: &[u32]| {
            let allowed: u32 = mask.iter().map(|word| word.count_ones()).sum();
            Masks::of_share(f64::from(allowed) / self.summary.vocab_size as f64)
        };
        match masks {
            Masks::Mix => self.tape.clone(),
            Masks::Random => self.random.clone(),
            _ => {
                let densities: Vec<_> = self.store.iter().map(density).collect();
                self.tape.iter().copied().filter(|mask| densities[mask.0 as usize] == masks).collect()
            }
        }
    }

    pub(crate) fn matchers(&self) -> Result<Matchers> {
        Matchers::new(&self.scripts, &self.tokenizer)
    }
}

/// The step that each row is at in one of `launches`. The rows are spread evenly over a tape of `steps`, and between
/// them the launches cover it evenly too.
pub(crate) fn row_steps(steps: usize, rows: usize, launch: usize, launches: usize) -> impl Iterator<Item = usize> {
    let steps = steps as u64;
    (0..rows).map(move |row| match rows * launches {
        all if all as u64 <= steps => ((row * launches + launch) as u64 * steps / all as u64) as usize,
        _ => ((row as u64 * steps / rows as u64 + launch as u64) % steps) as usize,
    })
}

impl Script {
    fn new(case: Case, tokenizer: &Tokenizer, vocab_size: &mut Option<usize>, mut room: usize) -> Result<Self> {
        let mut session = Session::new(&case.request, &case.server, tokenizer)?;
        ensure!(session.matcher().is_some(), "{}", why_no_masks(session.overview()));
        let width = session.overview().vocabulary.size;
        let wanted = *vocab_size.get_or_insert(width);
        ensure!(width == wanted, "its masks have {width} tokens, and the first case's have {wanted}");

        // Each output, with the number of steps up to its end or its first refusal.
        let mut written = Vec::new();
        for output in &case.outputs {
            let trace = session.trace_output(output)?;
            written.push((trace.token_ids, trace.steps.len()));
        }
        for seed in (0..SAMPLED_OUTPUTS).filter(|_| case.outputs.is_empty()) {
            let tokens = session.sample(&[], seed)?.token_ids();
            let steps = session.trace(&tokens)?.steps.len();
            written.push((tokens, steps));
        }

        let mut outputs = Vec::new();
        for (tokens, end) in written {
            let mut start = 0;
            while start < end && session.state(&tokens[..start])?.is_none() {
                start += 1;
            }
            let constrained = start..end.min(start + room);
            room -= constrained.len();
            outputs.push((tokens, constrained));
        }
        Ok(Self { case, outputs })
    }

    fn steps(&self) -> usize {
        self.outputs.iter().map(|(_, steps)| steps.len()).sum()
    }
}

fn why_no_masks(overview: &Overview) -> &str {
    match overview.backend {
        Backend::Guidance => "vLLM gives it to llguidance, and only XGrammar's masks are timed",
        Backend::None | Backend::Error => &overview.summary,
        _ => overview.not_modelled.first().unwrap_or(&overview.summary),
    }
}

impl Matchers {
    fn new(scripts: &[Script], tokenizer: &Tokenizer) -> Result<Self> {
        let (mut sessions, mut steps) = (Vec::new(), Vec::new());
        for (case, script) in scripts.iter().enumerate() {
            let mut session = Session::new(&script.case.request, &script.case.server, tokenizer)?;
            for (tokens, constrained) in &script.outputs {
                for len in constrained.clone() {
                    let state = session.state(&tokens[..len])?.context("the grammar ended within an output")?;
                    steps.push(Position { case, state });
                }
            }
            sessions.push(session);
        }
        Ok(Self { sessions, steps })
    }

    pub(crate) fn position(&self, step: usize) -> Position {
        self.steps[step]
    }

    pub(crate) fn fill_mask(&mut self, position: Position, words: &mut [u32]) -> Result<()> {
        let matcher = self.sessions[position.case].matcher().context("a case lost its grammar")?;
        let (program, cache) = matcher.parts();
        Ok(program.fill_mask(cache, position.state, words)?)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use maskscope_analysis::Verdict;

    use super::*;

    #[test]
    fn rows_are_at_different_steps() {
        for (rows, launches) in [(1, 700), (4, 3), (256, 21), (1024, 8)] {
            for launch in 0..launches {
                let steps: HashSet<_> = row_steps(1272, rows, launch, launches).collect();
                assert!(steps.len() == rows && steps.iter().all(|&step| step < 1272));
            }
        }
    }

    #[test]
    fn every_bundled_output_is_a_valid_call_or_answer() {
        for document in maskscope_case::read_cases(BUNDLED).unwrap() {
            let case = document.unwrap().case().clone();
            let mut session = Session::new(&case.request, &case.server, &Tokenizer::bytes()).unwrap();
            for output in &case.outputs {
                let trace = session.trace_output(output).unwrap();
                assert_eq!((trace.verdict, trace.schema_valid), (Some(Verdict::Accepted), Some(true)), "{output:?}");
            }
        }
    }
}
