//! Counter-based random numbers: a value depends on its key and position alone, so work can be
//! split over threads, devices and machines without changing it.

/// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
/// It needs only 32-bit integers, so `shaders/network/draw.wgsl` gives the same bits.
#[inline(always)]
pub fn threefry(key: u64, counter: [u32; 2]) -> [u32; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let (low, high) = (key as u32, (key >> 32) as u32);
    let keys = [low, high, low ^ high ^ 0x1BD1_1BDA];
    let (mut a, mut b) = (counter[0].wrapping_add(low), counter[1].wrapping_add(high));
    for group in 1..6 {
        for &rotation in &ROTATIONS[(group - 1) % 2] {
            a = a.wrapping_add(b);
            b = b.rotate_left(rotation) ^ a;
        }
        a = a.wrapping_add(keys[group % 3]);
        b = b.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32);
    }
    [a, b]
}

/// 64 random bits for position `index` under `key`: SplitMix64's output function, which is
/// several times cheaper than [`threefry`] and serves where only the host draws.
#[inline(always)]
pub fn mix(key: u64, index: u64) -> u64 {
    let z = key.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// 32 random bits for position `index` under `key`: two rounds of MurmurHash3's finalizer. It needs
/// only 32-bit integers, so `shaders/checker.wgsl` gives the same bits, at a fifth of
/// [`threefry`]'s cost.
#[inline(always)]
pub fn mix32(key: u64, index: u64) -> u32 {
    let finalize = |x: u32| {
        let x = (x ^ (x >> 16)).wrapping_mul(0x85EB_CA6B);
        let x = (x ^ (x >> 13)).wrapping_mul(0xC2B2_AE35);
        x ^ (x >> 16)
    };
    let high = ((key >> 32) as u32).wrapping_add(((index >> 32) as u32).wrapping_mul(0x9E37_79B9));
    finalize(finalize((index as u32).wrapping_add(key as u32)) ^ high)
}

/// Successive values of [`mix`] under one key.
#[derive(Clone, Debug)]
pub struct Sequence {
    key: u64,
    position: u64,
}

impl Sequence {
    /// The sequence numbered `stream` under `seed`.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { key: mix(mix(seed, 0), stream), position: 0 }
    }

    /// The next 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.position += 1;
        mix(self.key, self.position)
    }

    /// Uniform from `low` to `high`.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.bits() >> 11) as f64 / (1_u64 << 53) as f64)
    }

    /// Uniform in the logarithm, from `low` to `high`.
    pub fn log_uniform(&mut self, low: f64, high: f64) -> f64 {
        self.uniform(low.ln(), high.ln()).exp()
    }

    /// One of `choices`.
    pub fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[(self.bits() % N as u64) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threefry_gives_its_published_answers() {
        assert_eq!(threefry(0, [0, 0]), [0x6b20_0159, 0x99ba_4efe]);
        assert_eq!(threefry(u64::MAX, [u32::MAX; 2]), [0x1cb9_96fc, 0xbb00_2be7]);
        let digits_of_pi = threefry(0x0370_7344_1319_8a2e, [0x243f_6a88, 0x85a3_08d3]);
        assert_eq!(digits_of_pi, [0xc492_3a9c, 0x483d_f7a0]);
    }
}
