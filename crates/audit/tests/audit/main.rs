//! Logs with planted faults, in each format.

mod formats;
mod judging;
mod planted;
