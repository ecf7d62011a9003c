//! The command, run as users run it.

mod live;
mod drawing;
mod hub;
mod support;
mod trace;
