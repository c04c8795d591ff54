//! ROUGE scores for every script.
