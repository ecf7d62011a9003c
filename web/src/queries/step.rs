//! Queries about one output and its steps.

use std::ops::Range;

use maskscope_analysis::{Explanation, MaskView, Origin, Session, StepView, Token, TokenId, TokenPage, TokenQuery};
use maskscope_case::Output;
use serde::{Deserialize, Serialize};

use super::{At, Failure, Pace, Query};
use crate::worker::Workspace;

/// Some of an output's tokens, to be drawn.
#[derive(Serialize, Deserialize)]
pub struct Strip {
    pub output: usize,
    pub range: Range<usize>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StripToken {
    pub index: usize,
    pub token: Token,
    pub origin: Option<Origin>,
}

impl Query for Strip {
    type Reply = Vec<StripToken>;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        let ids: Vec<_> = workspace.trace(self.output)?.token_ids.iter().take(self.range.end).copied().collect();
        let session = workspace.session()?;
        // Tokens are still worth showing where the masks are not modelled, and then they have no origins.
        let origins = session.origins(&ids).unwrap_or_default();
        let token = |(index, &id)| StripToken {
            index,
            token: session.token(id),
            origin: origins.get(index).cloned().flatten(),
        };
        Ok(ids.iter().enumerate().skip(self.range.start).map(token).collect())
    }
}

/// Where the grammar stands at a step, and why the output's token there is allowed or masked.
#[derive(Serialize, Deserialize)]
pub struct Explain(pub At);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    pub step: StepView,
    /// `None` after the output's last token.
    pub token: Option<Explanation>,
}

impl Query for Explain {
    type Reply = Explained;

    fn answer(self, workspace: &mut Workspace) -> Result<Explained, Failure> {
        let prefix = workspace.prefix(self.0)?;
        let trace = workspace.trace(self.0.output)?;
        let next = trace.token_ids.get(prefix.len()).copied();
        // The trace's own explanation has seen the text after the token, so it can name the whole key or value.
        let refusal = trace.explanation.clone().filter(|_| trace.refused_step() == Some(prefix.len()));
        let session = workspace.session()?;
        let token = next.map(|id| refusal.map_or_else(|| session.why(&prefix, id), Ok)).transpose()?;
        Ok(Explained { step: session.step(&prefix)?, token })
    }
}

/// Why any token is allowed or masked at a step.
#[derive(Serialize, Deserialize)]
pub struct Why(pub At, pub TokenId);

impl Query for Why {
    type Reply = Explanation;

    fn answer(self, workspace: &mut Workspace) -> Result<Explanation, Failure> {
        let prefix = workspace.prefix(self.0)?;
        Ok(workspace.session()?.why(&prefix, self.1)?)
    }
}

/// The mask at a step, with its bits summed into at most `cells` runs of ids.
#[derive(Serialize, Deserialize)]
pub struct Mask {
    pub at: At,
    pub cells: usize,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskMap {
    /// Without its bits.
    pub mask: MaskView,
    pub ids_per_cell: usize,
    /// How many tokens each cell allows.
    pub cells: Vec<u32>,
}

impl Query for Mask {
    type Reply = MaskMap;
    const PACE: Pace = Pace::First;

    fn answer(self, workspace: &mut Workspace) -> Result<MaskMap, Failure> {
        let prefix = workspace.prefix(self.at)?;
        let mut mask = workspace.session()?.mask(&prefix)?;
        let bits = std::mem::take(&mut mask.bits);
        let (ids_per_cell, cells) = if mask.size <= self.cells {
            (1, (0..mask.size).map(|id| u32::from(bits[id / 8] >> (id % 8) & 1)).collect())
        } else {
            let bytes = bits.len().div_ceil(self.cells.max(1));
            (bytes * 8, bits.chunks(bytes).map(|run| run.iter().map(|byte| byte.count_ones()).sum()).collect())
        };
        Ok(MaskMap { mask, ids_per_cell, cells })
    }
}

/// A window onto the vocabulary at a step.
#[derive(Serialize, Deserialize)]
pub struct Tokens(pub At, pub TokenQuery);

impl Query for Tokens {
    type Reply = TokenPage;
    const PACE: Pace = Pace::First;

    fn answer(self, workspace: &mut Workspace) -> Result<TokenPage, Failure> {
        let prefix = workspace.prefix(self.0)?;
        Ok(workspace.session()?.tokens(&prefix, &self.1)?)
    }
}

/// The output cut at a step and continued from there.
#[derive(Serialize, Deserialize)]
pub struct Extend(pub At, pub Extension);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Extension {
    Token(TokenId),
    /// The text that the grammar forces.
    Forced,
    /// The shortest way to a complete output.
    Finish,
    /// A random output from this seed.
    Sample(u64),
}

impl Query for Extend {
    /// The output, and its text.
    type Reply = (Output, String);

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        let mut ids = workspace.prefix(self.0)?;
        let session = workspace.session()?;
        let more = match self.1 {
            Extension::Token(id) if session.allows(&ids, id)? => vec![id],
            Extension::Token(_) => return Err(Failure::new("that token is masked at this step")),
            Extension::Forced => session.forced(&ids)?.token_ids(),
            Extension::Finish => session.finish(&ids)?.token_ids(),
            Extension::Sample(seed) => session.sample(&ids, seed)?.token_ids(),
        };
        ids.extend(more);
        Ok(output_of(session, &ids))
    }
}

/// Text survives a change of tokenizer, so it is preferred wherever it gives the same tokens back.
fn output_of(session: &Session, ids: &[TokenId]) -> (Output, String) {
    let bytes: Vec<_> = ids.iter().flat_map(|&id| session.vocabulary().bytes(id)).copied().collect();
    let text = String::from_utf8_lossy(&bytes).into_owned();
    match session.encode(&text).is_ok_and(|encoded| encoded == ids) {
        true => (Output::Text(text.clone()), text),
        false => (Output::TokenIds(ids.iter().map(|id| id.0).collect()), text),
    }
}
