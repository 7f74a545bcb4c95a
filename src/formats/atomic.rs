//! Writing a file whole or not at all.

use crate::error::{Error, Result};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const ADVICE: &str = "give a file in a folder that you can write to";

/// Writes `bytes` to `path`, which afterwards holds either all of them or what it held before.
///
/// # Errors
/// [`Error::File`] if the folder is missing, full or not writable.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_parts(path, &[bytes])
}

/// [`write_atomically`] for the bytes of `parts`, end to end.
pub(super) fn write_parts(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let fill = |mut file: &File| parts.iter().try_for_each(|part| file.write_all(part));
    let write = || match stage(path)? {
        Some((file, target)) => {
            fill(file.as_file())?;
            file.as_file().sync_all()?;
            Ok(file.persist(target).map(drop)?)
        }
        None => fill(&File::create(path)?),
    };
    write().map_err(|cause: io::Error| Error::file(path, cause, ADVICE))
}

/// Finds out whether `path` can be written, before the work that will fill it.
///
/// # Errors
/// As [`write_atomically`].
pub fn ensure_writable(path: &Path) -> Result<()> {
    stage(path).map(drop).map_err(|cause| Error::file(path, cause, ADVICE))
}

/// A temporary file, and the file beside it that it is to replace. A pipe or a device, such as
/// /dev/stdout, gets none: it is written to and never replaced.
fn stage(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok(None),
        _ => {}
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Opening it ourselves gives the file the usual permissions, not a temporary file's.
    let file = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(path), |at| File::create_new(at))?;
    Ok(Some((file, target)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_whole_and_a_missing_folder_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_atomically(&path, b"a longer first text").unwrap();
        write_atomically(&path, b"second").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"second");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        let error = write_atomically(&folder.path().join("missing/out"), b"").unwrap_err();
        assert!(error.to_string().contains("missing/out"));
    }
}
