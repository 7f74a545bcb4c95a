//! What a GAN learns: the ring, or a set of images.

use crate::error::{Result, ensure};
use crate::formats::Images;
use crate::nn::{Layout, Shape};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The heights and widths that the models take.
const SIDES: RangeInclusive<usize> = 4..=256;

/// What a checkpoint keeps of a set of images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of images.
    pub count: usize,
    /// Their channels, height and width.
    pub shape: [usize; 3],
    /// One more than the largest label. Images without labels are one class.
    pub classes: usize,
    /// The CRC-32 of the pixels, and then of the labels as little-endian 32-bit words.
    pub checksum: u32,
}

/// The ring, or images. Two sets of images are equal if their [`Summary`] is.
#[derive(Clone, Default)]
pub struct Data {
    summary: Option<Summary>,
    /// Missing from a checkpoint's data until the images are given again.
    images: Option<Arc<Images>>,
}

impl Data {
    /// Eight Gaussians on a circle.
    pub const RING: Self = Self { summary: None, images: None };

    /// These images.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) unless there are some, with 1 or 3 channels and sides
    /// from 4 to 256.
    pub fn new(images: impl Into<Arc<Images>>) -> Result<Self> {
        let images = images.into();
        let (shape, labels) = (images.shape, images.labels.as_deref());
        check_shape(shape)?;
        let count = images.len();
        ensure!(
            (1..=u32::MAX as usize).contains(&count)
                && images.pixels.len() == count * shape.iter().product::<usize>()
                && labels.is_none_or(|labels| labels.len() == count),
            Input,
            "got {} bytes for images of {shape:?}; give at least one whole image, and a label for each or for none",
            images.pixels.len()
        );
        let (mut hasher, labels) = (crc32fast::Hasher::new(), labels.unwrap_or_default());
        hasher.update(&images.pixels);
        hasher.update(&Vec::from_iter(labels.iter().flat_map(|label| label.to_le_bytes())));
        let classes = labels.iter().max().map_or(1, |&most| most as usize + 1);
        let summary = Summary { count, shape, classes, checksum: hasher.finalize() };
        Ok(Self { summary: Some(summary), images: Some(images) })
    }

    /// The data that a checkpoint names.
    pub(super) fn named(summary: Option<Summary>) -> Result<Self> {
        summary.map(|summary| check_shape(summary.shape)).transpose()?;
        Ok(Self { summary, images: None })
    }

    /// The images' summary; `None` for the ring.
    pub fn summary(&self) -> Option<Summary> {
        self.summary
    }

    /// The images, if it holds them.
    pub fn images(&self) -> Option<&Arc<Images>> {
        self.images.as_ref()
    }

    /// The axes of one sample: `[2]` for the ring, and channels, height and width for images.
    pub fn axes(&self) -> Vec<usize> {
        self.summary.map_or(vec![2], |summary| summary.shape.into())
    }

    /// One example, as the networks see it.
    pub fn shape(&self) -> Shape {
        let image = |[channels, height, width]: [usize; 3]| Shape::image([height, width], channels);
        self.summary.map_or(Shape::flat(2), |summary| image(summary.shape))
    }

    pub(super) fn share(&self, layout: &mut Layout) {
        if let Some(images) = &self.images {
            layout.share(images.clone());
        }
    }
}

fn check_shape([channels, height, width]: [usize; 3]) -> Result<()> {
    let (least, most) = SIDES.into_inner();
    ensure!(
        [1, 3].contains(&channels),
        Input,
        "the images have {channels} channels; convert them to grey or to RGB"
    );
    ensure!(
        SIDES.contains(&height) && SIDES.contains(&width),
        Input,
        "the images are {width} x {height} pixels; resize them to between {least} and {most} a side, such as 32 x 32"
    );
    Ok(())
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.summary == other.summary
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Summary { count, shape: [channels, height, width], classes, checksum }) =
            self.summary
        else {
            return f.write_str("the ring");
        };
        let kind = if channels == 1 { "grey" } else { "colour" };
        write!(f, "{count} {kind} images of {width} x {height}")?;
        if classes > 1 {
            write!(f, " in {classes} classes")?;
        }
        write!(f, " (checksum {checksum:08x})")
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
