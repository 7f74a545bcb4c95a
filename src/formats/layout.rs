//! How an array's values lie in a file, and reading them from there.

use crate::error::Cause;
use half::{bf16, f16};
use std::io::{self, Read};

/// The type of one stored number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Bf16,
    F16,
    F32,
    F64,
    /// With its bytes.
    Signed(usize),
    /// With its bytes.
    Unsigned(usize),
}

impl Number {
    pub fn width(self) -> usize {
        match self {
            Self::Bf16 | Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Signed(width) | Self::Unsigned(width) => width,
        }
    }
}

pub(super) struct Layout {
    pub shape: Vec<usize>,
    /// The type as the file spells it.
    pub name: String,
    pub number: Number,
    /// Whether a value is two numbers, the real part first.
    pub is_complex: bool,
    pub is_big_endian: bool,
    pub is_by_column: bool,
}

impl Layout {
    /// Reads an npy header, and leaves `source` at the first value.
    pub fn read(source: &mut impl Read) -> Result<Self, Cause> {
        // npyz allocates whatever a header's length claims. NumPy itself stops at 10,000 bytes.
        let mut start = [0; 12];
        source.read_exact(&mut start).map_err(|_| "it is truncated in its header")?;
        if start[6] > 1 && start[10..] != [0, 0] {
            return Err("its header claims to be over 64 KiB".into());
        }
        let header = npyz::NpyHeader::from_reader(start.chain(source))
            .map_err(|cause| format!("its header is truncated or damaged ({cause})"))?;
        let name = header.dtype().descr().replace('\'', "");
        let kind = name.trim_start_matches(['<', '>', '|']);
        let number = match kind.as_bytes() {
            b"f2" => Number::F16,
            b"f4" | b"c8" => Number::F32,
            b"f8" | b"c16" => Number::F64,
            &[b'i', width] => Number::Signed((width - b'0').into()),
            &[b'u' | b'b', width] => Number::Unsigned((width - b'0').into()),
            [b'O', ..] => return Err("it holds pickled Python objects, not numbers".into()),
            _ => return Err(format!("the type is {name}").into()),
        };
        let shape = header.shape().iter().map(|&axis| usize::try_from(axis));
        Ok(Self {
            shape: shape.collect::<Result<_, _>>()?,
            number,
            is_complex: kind.starts_with('c'),
            is_big_endian: name.starts_with('>'),
            is_by_column: header.order() == npyz::Order::Fortran,
            name,
        })
    }

    /// `None` if it overflows, which an empty axis does not hide.
    pub fn bytes(&self) -> Option<u64> {
        let width = self.number.width() << usize::from(self.is_complex);
        let whole =
            self.shape.iter().try_fold(width, |size, &axis| size.checked_mul(axis.max(1)))?;
        Some(if self.shape.contains(&0) { 0 } else { whole as u64 })
    }

    /// Appends the nearest f64 to each number in `bytes`.
    pub fn decode(&self, bytes: &mut [u8], numbers: &mut Vec<f64>) {
        fn each<const N: usize>(bytes: &[u8], to: &mut Vec<f64>, read: impl Fn([u8; N]) -> f64) {
            to.extend(bytes.as_chunks().0.iter().map(|&word| read(word)));
        }
        if self.is_big_endian {
            bytes.chunks_mut(self.number.width()).for_each(<[u8]>::reverse);
        }
        match self.number {
            Number::Bf16 => each(bytes, numbers, |word| bf16::from_le_bytes(word).into()),
            Number::F16 => each(bytes, numbers, |word| f16::from_le_bytes(word).into()),
            Number::F32 => each(bytes, numbers, |word| f32::from_le_bytes(word).into()),
            Number::F64 => each(bytes, numbers, f64::from_le_bytes),
            Number::Signed(1) => each(bytes, numbers, |word| i8::from_le_bytes(word).into()),
            Number::Signed(2) => each(bytes, numbers, |word| i16::from_le_bytes(word).into()),
            Number::Signed(4) => each(bytes, numbers, |word| i32::from_le_bytes(word).into()),
            Number::Signed(_) => each(bytes, numbers, |word| i64::from_le_bytes(word) as f64),
            Number::Unsigned(1) => each(bytes, numbers, |[byte]| byte.into()),
            Number::Unsigned(2) => each(bytes, numbers, |word| u16::from_le_bytes(word).into()),
            Number::Unsigned(4) => each(bytes, numbers, |word| u32::from_le_bytes(word).into()),
            Number::Unsigned(_) => each(bytes, numbers, |word| u64::from_le_bytes(word) as f64),
        }
    }

    /// Hands `take` the bytes of all values, a piece that fits the cache at a time.
    pub fn pieces(&self, source: &mut dyn Read, mut take: impl FnMut(&mut [u8])) -> io::Result<()> {
        let mut left = self.bytes().unwrap_or(0) as usize;
        let mut buffer = vec![0; left.min(1 << 18)];
        while left > 0 {
            let piece = &mut buffer[..left.min(1 << 18)];
            source.read_exact(piece)?;
            left -= piece.len();
            take(piece);
        }
        Ok(())
    }
}
