//! Decimal numerals within bounds.

use crate::builder::{Builder, EMPTY, PART};
use crate::class::CharSet;
use crate::expr::{ExprId, MachineState};

/// The digits after the point that a bounded number may have.
pub(super) const DECIMALS: usize = 6;
pub(super) const LAST_FRACTION: u32 = 999_999;

/// The numerals from `low` up to `high`, with no leading zeros.
pub(super) fn naturals(builder: &mut Builder, low: u64, high: Option<u64>) -> ExprId {
    let (low, high) = (low.to_string(), high.map(|high| high.to_string()));
    let (nines, power) = ("9".repeat(low.len()), |length: usize| format!("1{}", "0".repeat(length - 1)));
    let longest = high.as_ref().map(String::len);
    let mut alternatives =
        vec![between(builder, &low, high.as_ref().filter(|_| longest == Some(low.len())).unwrap_or(&nines), false)];
    if longest.is_none_or(|longest| longest > low.len() + 1) {
        let [first, digit] =
            [b'1', b'0'].map(|from| builder.class(&CharSet::new(vec![(from.into(), b'9'.into())]), PART));
        let rest = builder.repeat(digit, low.len() as u32, longest.map(|longest| longest as u32 - 2), PART);
        alternatives.push(builder.sequence([first, rest], PART));
    }
    if let Some(high) = high.filter(|high| high.len() > low.len()) {
        alternatives.push(between(builder, &power(high.len()), &high, false));
    }
    builder.either(alternatives)
}

/// A point and one to six digits whose value in millionths is from `low` to `high`. For zero, they may be left out.
pub(super) fn fractions(builder: &mut Builder, low: u32, high: u32) -> ExprId {
    let digits = between(builder, &format!("{low:0DECIMALS$}"), &format!("{high:0DECIMALS$}"), true);
    let point = builder.literal(".", PART);
    let fraction = builder.sequence([point, digits], PART);
    if low == 0 { builder.choice([EMPTY, fraction], PART) } else { fraction }
}

/// The runs of digits from `low` to `high`, which have one length. With `short`, trailing zeros may be left out.
///
/// A state is a position and whether the digits so far are those of each bound.
fn between(builder: &mut Builder, low: &str, high: &str, short: bool) -> ExprId {
    let (low, high) = (low.as_bytes(), high.as_bytes());
    let mut found = vec![(0, true, true)];
    let mut states = Vec::new();
    while let Some(&(at, on_low, on_high)) = found.get(states.len()) {
        let may_stop = short && at > 0 && (!on_low || low[at..].iter().all(|&digit| digit == b'0'));
        let mut state = MachineState { accepting: at == low.len() || may_stop, ..MachineState::default() };
        if at < low.len() {
            let (first, last) = (if on_low { low[at] } else { b'0' }, if on_high { high[at] } else { b'9' });
            for digit in first..=last {
                let next = (at + 1, on_low && digit == first, on_high && digit == last);
                let target = found.iter().rposition(|&known| known == next).unwrap_or_else(|| {
                    found.push(next);
                    found.len() - 1
                }) as u32;
                match state.bytes.last_mut().filter(|edge| edge.1 == target) {
                    Some(edge) => edge.0 = *edge.0.start()..=digit,
                    None => state.bytes.push((digit..=digit, target)),
                }
            }
        }
        states.push(state);
    }
    builder.machine(states, PART)
}

/// The positive multiples of `step`. State 0 is the start, and state `1 + r` has the remainder `r`.
pub(super) fn multiples(builder: &mut Builder, step: u32) -> ExprId {
    let state = |remainder: u32, first_digit: u8| MachineState {
        accepting: remainder == 0 && first_digit == 0,
        bytes: (first_digit..10)
            .map(|digit| (b'0' + digit..=b'0' + digit, 1 + (remainder * 10 + u32::from(digit)) % step))
            .collect(),
        calls: Vec::new(),
    };
    let states = std::iter::once(state(0, 1)).chain((0..step).map(|remainder| state(remainder, 0)));
    builder.machine(states.collect(), PART)
}
