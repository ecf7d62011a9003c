//! Reads pasted text, case files and permalinks.
