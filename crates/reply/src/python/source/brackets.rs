//! Lists, tuples, dicts, sets and calls: their brackets, and the marks between their items.

use super::{Call, Kind, Open, Source, word};

/// Python's tokenizer refuses more open brackets.
const MAX_BRACKETS: usize = 200;

impl Source {
    pub(super) fn open(&mut self, kind: Kind) -> Option<()> {
        self.begin(Some(kind))?;
        let (start, is_mute) = (self.json.len(), self.is_mute());
        self.write(if matches!(kind, Kind::List | Kind::Round) { "[" } else { "{" });
        self.state.open.push(Open { kind, start, item: start, commas: 0, in_pair: false, has_pairs: false, is_mute });
        (self.state.open.len() <= MAX_BRACKETS).then_some(())
    }

    pub(super) fn open_call(&mut self, name: &str) -> Option<()> {
        self.open(Kind::Call)?;
        if let [_, Open { is_mute: false, start, .. }] = self.state.open[..] {
            let name_source = self.state.word_start..self.state.word_start + name.len();
            self.calls.push(Call { name_source, start: (self.at, start), end: (self.at, start) });
        }
        Some(())
    }

    pub(super) fn keyword(&mut self, name: &str) -> Option<()> {
        let state = &mut self.state;
        let is_name = word::is_identifier(name) && (self.is_lenient || !word::is_keyword(name));
        let open = state.open.last_mut().filter(|open| open.kind == Kind::Call && !open.in_pair);
        let Some(open) = open.filter(|_| is_name && !state.has_value) else { return self.mark('=', false) };
        let lead = if open.has_pairs { ", " } else { "" };
        (open.in_pair, open.has_pairs) = (true, true);
        state.repeats_key |= !open.is_mute && !self.keys.insert((open.start, name.to_owned()));
        self.write(&format!("{lead}\"{name}\": "));
        Some(())
    }

    pub(super) fn colon(&mut self) -> Option<()> {
        let state = &mut self.state;
        let is_key =
            |open: &&mut Open| open.kind == Kind::Curly && !open.in_pair && (open.has_pairs || open.commas == 0);
        let open = state.open.last_mut().filter(is_key).filter(|_| state.has_value)?;
        (open.in_pair, open.has_pairs, state.has_value) = (true, true, false);
        if !open.is_mute {
            let key = self.json[open.item..].to_owned();
            state.is_unfit |= key.starts_with(['[', '{']) || self.wants_calls && key.starts_with('-');
            if !key.starts_with('"') {
                self.json.replace_range(open.item.., &format!("\"{key}\""));
            }
            state.repeats_key |= !self.keys.insert((open.start, key));
            self.json.push_str(": ");
        }
        Some(())
    }

    pub(super) fn comma(&mut self) -> Option<()> {
        let state = &mut self.state;
        std::mem::take(&mut state.has_value).then_some(())?;
        let Some(open) = state.open.last_mut() else {
            state.is_unfit |= !state.is_past_first;
            return Some(());
        };
        open.commas += 1;
        (std::mem::take(&mut open.in_pair) || !open.has_pairs).then_some(())
    }

    pub(super) fn close(&mut self, closer: char) -> Option<()> {
        let open = self.state.open.pop()?;
        let has_value = std::mem::replace(&mut self.state.has_value, true);
        let is_complete = if open.in_pair { has_value } else { !has_value || !open.has_pairs };
        let is_set = open.kind == Kind::Curly && !open.has_pairs && (has_value || open.commas > 0);
        let (wanted, written) = match open.kind {
            Kind::List => (']', "]"),
            Kind::Round if has_value && open.commas == 0 => (')', ""),
            Kind::Round => (')', "]"),
            Kind::Curly => ('}', if is_set { "]" } else { "}" }),
            Kind::Call => (')', "}"),
        };
        self.state.has_set |= is_set;
        // What a trial would change, it could not take back. No parser sends arguments that end in such a bracket.
        if (is_set || written.is_empty()) && !open.is_mute && self.saved.is_none() {
            self.json.replace_range(open.start..=open.start, if is_set { "[" } else { "" });
        }
        self.write(written);
        if let Some(call) = self.calls.last_mut().filter(|call| call.start.1 == open.start && !open.is_mute) {
            call.end = (self.at + 1, self.json.len());
        }
        (closer == wanted && is_complete && self.state.is_negative.is_none()).then_some(())
    }
}
