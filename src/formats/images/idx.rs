//! IDX, the format of MNIST and Fashion-MNIST: two zeros, a type, the rank, the length of each
//! axis, then the values. Everything is big-endian.

use super::{Images, arrays, beside, name, within};
use crate::error::{Cause, Result};
use crate::formats::archive::{Accept, Array};
use crate::formats::input::unpacked;
use crate::formats::layout::{Layout, Number};
use std::io::Read;
use std::path::Path;

/// Whether `name` is like `train-images-idx3-ubyte`.
pub(super) fn is_images(name: &str) -> bool {
    name.contains("images") && (name.contains("idx") || name.contains("ubyte"))
}

/// What is left of `name` however a mirror spelled it.
pub(super) fn key(name: &str) -> String {
    name.replace(['.', '_'], "-")
}

pub(super) fn read(path: &Path) -> Result<Images> {
    let mut images = within(path, || {
        arrays::to_images(&array(path, &|layout| arrays::axes(layout).map(drop))?)
    })?;
    let own = key(&name(path));
    let wanted = own.replace("images", "labels").replace("idx3", "idx1").replace("idx4", "idx1");
    if wanted != own
        && let Some(labels) = beside(path, |name| key(name) == wanted)?
    {
        let count = images.len();
        let accept = |layout: &Layout| arrays::check_labels(layout, count);
        within(&labels, || arrays::label(&mut images, &array(&labels, &accept)?))?;
    }
    Ok(images)
}

fn array(path: &Path, accept: Accept) -> Result<Array, Cause> {
    let mut source = unpacked(path)?;
    let mut word = || {
        let mut word = [0; 4];
        source.read_exact(&mut word).map(|()| word).map_err(|_| "it is truncated in its header")
    };
    let [0, 0, code, rank] = word()? else { return Err("it is not an IDX file".into()) };
    let number = match code {
        0x08 => Number::Unsigned(1),
        0x09 => Number::Signed(1),
        0x0b => Number::Signed(2),
        0x0c => Number::Signed(4),
        0x0d => Number::F32,
        0x0e => Number::F64,
        _ => return Err(format!("{code:#04x} is not one of IDX's types").into()),
    };
    let shape = (0..rank).map(|_| word().map(|word| u32::from_be_bytes(word) as usize));
    let layout = Layout {
        shape: shape.collect::<Result<_, _>>()?,
        name: format!("{number:?}"),
        number,
        is_complex: false,
        is_big_endian: true,
        is_by_column: false,
    };
    accept(&layout)?;
    // Memory grows with what is there, not with what the header claims. Asking for one byte more
    // makes gzip compare its checksum.
    let mut bytes = Vec::new();
    let read = source.take(layout.bytes().unwrap_or(0) + 1).read_to_end(&mut bytes);
    read.map_err(|cause| format!("it is truncated or damaged ({cause})"))?;
    Array::in_memory(bytes, layout)
}
