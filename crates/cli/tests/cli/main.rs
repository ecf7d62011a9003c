//! The command, run as users run it.

mod audit;
mod diagnose;
mod drawing;
mod hub;
mod incidents;
mod limits;
mod link;
mod lint;
mod lint_team;
mod live;
mod mcp;
mod mutation;
mod opinion;
mod parse;
mod pasted;
mod support;
mod trace;
