//! Integers and numbers, and their bounds.

use serde_json::Value;

use super::Compiler;
use super::digits::{self, DECIMALS, LAST_FRACTION};
use super::keywords::{Keyword, Keywords};
use super::pieces::Piece;
use crate::builder::{Builder, EMPTY, PART};
use crate::error::Failure;
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

const LARGEST_STEP: f64 = 1024.0;
/// With `multipleOf`, a range is written out value by value, and only if it is this narrow.
const WIDEST_STEPPED: i128 = 10_000;
const BOUNDS: [Keyword; 4] = [Keyword::Minimum, Keyword::ExclusiveMinimum, Keyword::Maximum, Keyword::ExclusiveMaximum];

#[derive(Default)]
pub(super) struct Integers {
    low: Option<i64>,
    high: Option<i64>,
    step: Option<u32>,
}

#[derive(Default)]
pub(super) struct Numbers {
    low: Option<Bound>,
    high: Option<Bound>,
}

/// A limit on how large a number may be. A lower bound is kept as the upper bound of the negated number.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Bound {
    value: f64,
    inclusive: bool,
}

/// A number that is not negative, in whole units and millionths. The order of the fields is its order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Magnitude {
    length: usize,
    whole: String,
    fraction: u32,
}

impl Compiler<'_, '_> {
    pub(super) fn read_integers(&mut self, keywords: &Keywords, place: Place) -> Result<Integers, Failure> {
        let mut integers = Integers::default();
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| BOUNDS.contains(keyword)) {
            let inward =
                i64::from(keyword == Keyword::ExclusiveMinimum) - i64::from(keyword == Keyword::ExclusiveMaximum);
            let bound = whole(value).and_then(|bound| bound.checked_add(inward));
            let bound =
                bound.ok_or_else(|| self.refuse(place, keyword, "must be a whole number that fits in 64 bits"))?;
            if is_lower(keyword) {
                integers.low = integers.low.max(Some(bound));
            } else {
                integers.high = Some(integers.high.map_or(bound, |high| high.min(bound)));
            }
        }
        let width = integers.low.zip(integers.high).map(|(low, high)| i128::from(high) - i128::from(low) + 1);
        if width.is_some_and(|width| width < 1) {
            return Err(self.empty_range(keywords, place));
        }
        let Some(step) = self.read_step(keywords, place)? else { return Ok(integers) };
        let range_fits = width.map_or(integers.low.or(integers.high).is_none(), |width| width <= WIDEST_STEPPED);
        if step.fract() == 0.0 && step <= LARGEST_STEP && range_fits {
            integers.step = Some(step as u32);
        } else if (1.0 / step).fract() != 0.0 {
            self.depart(place, Keyword::MultipleOf, Departure::MultipleOf);
        }
        if integers.stepped().is_some_and(|mut values| values.next().is_none()) {
            return Err(self.refuse(place, Keyword::MultipleOf, "has no multiple within the range"));
        }
        Ok(integers)
    }

    pub(super) fn read_numbers(&mut self, keywords: &Keywords, place: Place) -> Result<Numbers, Failure> {
        if self.read_step(keywords, place)?.is_some() {
            self.depart(place, Keyword::MultipleOf, Departure::MultipleOf);
        }
        let mut numbers = Numbers::default();
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| BOUNDS.contains(keyword)) {
            let value = value.as_f64().ok_or_else(|| self.refuse(place, keyword, "must be a number"))?;
            let (side, value) = if is_lower(keyword) { (&mut numbers.low, -value) } else { (&mut numbers.high, value) };
            let bound = Bound { value, inclusive: matches!(keyword, Keyword::Minimum | Keyword::Maximum) };
            *side = side.filter(|&other| other < bound).or(Some(bound));
            self.depart(place, keyword, Departure::NumberPrecision);
        }
        if let Some((low, high)) = numbers.low.zip(numbers.high)
            && !(low.admits(-high.value) && high.admits(-low.value))
        {
            return Err(self.empty_range(keywords, place));
        }
        Ok(numbers)
    }

    fn read_step(&mut self, keywords: &Keywords, place: Place) -> Result<Option<f64>, Failure> {
        if keywords.has(Keyword::MultipleOf) && self.meet(Quirk::NoMultipleOf, place, Keyword::MultipleOf) {
            self.depart(place, Keyword::MultipleOf, Departure::MultipleOf);
            return Ok(None);
        }
        let refusal = || self.refuse(place, Keyword::MultipleOf, "must be a number above 0");
        keywords
            .get(Keyword::MultipleOf)
            .map(|step| step.as_f64().filter(|&step| step > 0.0).ok_or_else(refusal))
            .transpose()
    }

    fn empty_range(&mut self, keywords: &Keywords, place: Place) -> Failure {
        let lower = keywords.first(&BOUNDS).map_or(Keyword::Minimum, |(keyword, _)| keyword);
        self.refuse(place, lower, "leaves no value below the upper bound")
    }

    pub(super) fn integers(&mut self, integers: &Integers, place: Place) -> Result<ExprId, Failure> {
        let builder = &mut *self.builder;
        let alternatives = match (integers.stepped(), integers) {
            (Some(values), _) => values.map(|value| builder.literal(value.to_string(), PART)).collect(),
            (_, Integers { step: Some(step), .. }) => {
                let positive = digits::multiples(builder, *step);
                vec![builder.literal("0", PART), positive, negated(builder, positive)]
            }
            (_, Integers { low: None, high: None, .. }) => return self.shared(Piece::Integer, place, Role::Integer),
            (_, &Integers { low, high, .. }) => {
                let mut alternatives = Vec::new();
                if high.is_none_or(|high| high >= 0) {
                    let low = low.unwrap_or(0).max(0).unsigned_abs();
                    alternatives.push(digits::naturals(builder, low, high.map(i64::unsigned_abs)));
                }
                if low.is_none_or(|low| low < 0) {
                    let nearest = high.unwrap_or(-1).min(-1).unsigned_abs();
                    let magnitudes = digits::naturals(builder, nearest, low.map(i64::unsigned_abs));
                    alternatives.push(negated(builder, magnitudes));
                }
                alternatives
            }
        };
        let range = builder.choice(alternatives, place.with(Role::Range));
        Ok(builder.label(range, place.with(Role::Integer)))
    }

    pub(super) fn numbers(&mut self, &Numbers { low, high }: &Numbers, place: Place) -> Result<ExprId, Failure> {
        if low.or(high).is_none() {
            return self.shared(Piece::Number, place, Role::Number);
        }
        let builder = &mut *self.builder;
        let mut alternatives = positives(builder, low, high);
        for magnitudes in positives(builder, high, low) {
            alternatives.push(negated(builder, magnitudes));
        }
        if [low, high].iter().flatten().all(|bound| bound.admits(0.0)) {
            let zero = [builder.literal("0", PART), digits::fractions(builder, 0, 0)];
            alternatives.push(builder.sequence(zero, PART));
            if low.is_none_or(|low| low.value > 0.0) {
                // Negative zero must have a fraction.
                let (start, digit) = (builder.literal("-0.", PART), zero[0]);
                let zeros = builder.repeat(digit, 1, Some(DECIMALS as u32), PART);
                alternatives.push(builder.sequence([start, zeros], PART));
            }
        }
        if alternatives.is_empty() {
            // A range with no value of six decimals is written as no text at all.
            alternatives.push(EMPTY);
        }
        let range = builder.choice(alternatives, place.with(Role::Range));
        Ok(builder.label(range, place.with(Role::Number)))
    }
}

fn is_lower(keyword: Keyword) -> bool {
    matches!(keyword, Keyword::Minimum | Keyword::ExclusiveMinimum)
}

fn whole(value: &Value) -> Option<i64> {
    let fits = |value: &f64| value.fract() == 0.0 && value.abs() < i64::MAX as f64;
    value.as_i64().or_else(|| value.as_f64().filter(fits).map(|value| value as i64))
}

fn negated(builder: &mut Builder, magnitudes: ExprId) -> ExprId {
    let minus = builder.literal("-", PART);
    builder.sequence([minus, magnitudes], PART)
}

impl Integers {
    fn stepped(&self) -> Option<impl Iterator<Item = i64>> {
        let step = i64::from(self.step?);
        Some((self.low?..=self.high?).filter(move |value| value % step == 0))
    }
}

impl Bound {
    fn admits(self, value: f64) -> bool {
        value < self.value || (self.inclusive && value == self.value)
    }
}

/// The numbers above zero within the bounds, of which `low` is negated.
fn positives(builder: &mut Builder, low: Option<Bound>, high: Option<Bound>) -> Vec<ExprId> {
    if high.is_some_and(|high| high.value <= 0.0) {
        return Vec::new();
    }
    let low = low.filter(|low| low.value < 0.0).unwrap_or(Bound { value: 0.0, inclusive: false });
    let first = Magnitude::nearest(low.value.abs(), |rounded| low.admits(-rounded), 1);
    let last = high.map(|high| Magnitude::nearest(high.value, |rounded| high.admits(rounded), -1));
    let mut with_whole = |whole: &str, from: u32, to: u32| {
        let parts = [builder.literal(whole, PART), digits::fractions(builder, from, to)];
        builder.sequence(parts, PART)
    };
    let mut alternatives = match &last {
        Some(last) if *last < first => return Vec::new(),
        Some(last) if last.whole == first.whole => {
            return vec![with_whole(&first.whole, first.fraction, last.fraction)];
        }
        Some(last) => vec![with_whole(&last.whole, 0, last.fraction)],
        None => Vec::new(),
    };
    alternatives.push(with_whole(&first.whole, first.fraction, LAST_FRACTION));
    // The whole numbers between the two ends are counted in 64 bits, and those past that are lost.
    let clamped = |magnitude: &Magnitude| magnitude.whole.parse::<i64>().unwrap_or(i64::MAX).unsigned_abs();
    let (from, to) = (clamped(&first) + 1, last.as_ref().map(|last| clamped(last) - 1));
    if from <= to.unwrap_or(i64::MAX.unsigned_abs()) {
        let parts = [digits::naturals(builder, from, to), digits::fractions(builder, 0, LAST_FRACTION)];
        alternatives.push(builder.sequence(parts, PART));
    }
    alternatives
}

impl Magnitude {
    /// Rounds a bound to six decimals, then moves one millionth `inward` unless the result is `admitted`.
    fn nearest(value: f64, admitted: impl Fn(f64) -> bool, inward: i8) -> Magnitude {
        let text = format!("{value:.DECIMALS$}");
        let mut digits: Vec<_> = format!("0{text}").bytes().filter(u8::is_ascii_digit).collect();
        if !admitted(text.parse().unwrap_or(value)) {
            let (limit, wrapped) = if inward > 0 { (b'9', b'0') } else { (b'0', b'9') };
            let carried =
                digits.iter_mut().rev().take_while(|digit| **digit == limit).map(|digit| *digit = wrapped).count();
            if let Some(digit) = digits.iter_mut().nth_back(carried) {
                *digit = digit.wrapping_add_signed(inward);
            }
        }
        let text: String = digits.into_iter().map(char::from).collect();
        let (whole, fraction) = text.split_at(text.len() - DECIMALS);
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0").to_owned();
        Magnitude { length: whole.len(), whole, fraction: fraction.parse().unwrap_or_default() }
    }
}
