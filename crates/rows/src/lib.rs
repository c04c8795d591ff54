//! Reads and writes corpora, a row at a time.
