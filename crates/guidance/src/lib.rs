//! Computes masks with llguidance, vLLM's second backend.
