//! Writes files whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::Error;

pub(crate) fn write_whole(
    folder: &Path,
    name: &str,
    bytes: Result<Vec<u8>, impl std::error::Error>,
) -> Result<(), Error> {
    let path = folder.join(name);
    let write = || {
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        staged.write_all(&bytes.map_err(|error| io::Error::other(error.to_string()))?)?;
        staged.as_file().sync_all()?;
        staged.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|source| Error::Write { path: path.clone(), source })
}
