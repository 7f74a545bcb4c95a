//! Opening a user's file as what its first bytes say it is, whatever its name.

use super::archive::Archive;
use crate::error::Cause;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

/// The most that is read as text. The largest matrix takes 0.6 GiB as Matrix Market coordinates.
const LONGEST_TEXT: u64 = 1 << 30;
const GZIP: &[u8] = &[0x1f, 0x8b];

pub(super) enum Input {
    Arrays(Archive),
    Text(String),
}

/// The bytes of the file at `path`, unpacked if it is gzipped.
pub(super) fn unpacked(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    Ok(match file.fill_buf()?.starts_with(GZIP) {
        true => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        false => Box::new(file),
    })
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        let too_long = || "it is longer than the limit of 1 GiB".into();
        let found = path.metadata()?;
        // A pipe can be read only once, so it is not looked at first.
        if found.is_file() {
            let mut start = Vec::new();
            File::open(path)?.take(9).read_to_end(&mut start)?;
            if Archive::recognises(&start) {
                return Ok(Self::Arrays(Archive::open(File::open(path)?)?));
            }
            if found.len() > LONGEST_TEXT {
                return Err(too_long());
            }
        }
        let (mut source, mut bytes) = (unpacked(path)?, Vec::new());
        source.by_ref().take(1024).read_to_end(&mut bytes)?;
        let is_archive = Archive::recognises(&bytes);
        if !is_archive && encoding_rs::UTF_8.decode(&bytes).0.contains('\0') {
            return Err("it is neither text nor an npy, npz or safetensors file".into());
        }
        bytes.reserve(found.len() as usize);
        source.take(LONGEST_TEXT).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LONGEST_TEXT {
            return Err(too_long());
        }
        Ok(match is_archive {
            true => Self::Arrays(Archive::open(Cursor::new(bytes))?),
            false => Self::Text(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        })
    }
}
