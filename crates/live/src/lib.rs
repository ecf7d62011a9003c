//! Compares and grades tool calls on a live vLLM.
