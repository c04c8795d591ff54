//! Reads the text and layout out of a file's bytes.
