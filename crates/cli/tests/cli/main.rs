//! The command, run as users run it.

mod drawing;
mod hub;
mod live;
mod support;
mod trace;
