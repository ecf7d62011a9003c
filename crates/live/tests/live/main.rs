//! The protocol and the evaluation, against a scripted server on a simulated clock.
//!
//! The command's tests cover comparisons, from exchanges recorded with real vLLM.

mod faults;
mod formats;
mod gate;
mod grading;
mod requests;
mod runs;
mod script;
