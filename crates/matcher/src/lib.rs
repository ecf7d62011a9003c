//! Runs a grammar over a vocabulary and computes token masks.
