//! Turns a case into traces, graphs and findings.
