//! Decides which constraint vLLM builds for a request.
