//! The checker's two shaders for one rule, and the block of numbers that each pass is given.

use super::symbol::{Printed, Symbol};
use crate::conformance::rig::LEAD;
use crate::conformance::{Case, inputs};
use crate::gpu::Blocks;
use crate::program::Method;
use crate::scalar::{Arithmetic, Bound, Real, Wgsl};

/// Elements of one workgroup, which has one record in the summary.
pub(super) const TILE: u32 = 2048;
/// Invocations in a workgroup. Each takes 32 elements, one for each bit of a mask.
const LANES: u32 = TILE / 32;
/// A share of 1, in the units of a record.
pub(super) const WHOLE: u32 = 1 << 20;
/// What stands for the share of an element that did not pass.
pub(super) const FAILED: u32 = u32::MAX / TILE;
/// Words of the summary before the failed element's values: a claim, the pass and the element.
pub(super) const WITNESS: usize = 3;
/// Words of a block before those of the buffers.
const HEAD: usize = 12;

/// The checker of one rule, as text.
#[derive(Debug)]
pub(super) struct Source {
    method: &'static Method,
    bound: Printed,
}

/// Where a pass stands in its batch.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) number: u32,
    /// Its first word in the summary.
    pub(super) record: u32,
    /// What each element adds to its tile's mark.
    pub(super) mark: u32,
}

impl Source {
    pub(super) fn new(method: &'static Method) -> Self {
        let count = method.buffers().len();
        let bound = Printed::new(|| {
            let coefficient =
                |k| Bound::within(Symbol::shared(2 * k), Symbol::shared(2 * k + 1).abs());
            let held = |position| Bound::within(Symbol::own(position), 0.0.into());
            let coefficients: Vec<Bound<Wgsl, Symbol>> =
                (0..method.coefficients.len()).map(coefficient).collect();
            let outputs =
                method.graph().evaluate(&coefficients, &Vec::from_iter((0..count).map(held)));
            let shares =
                written(method).zip(outputs).map(|(b, new)| new.share_of(Symbol::own(count + b)));
            shares.reduce(Real::larger_or_nan).unwrap_or(f64::NAN.into())
        });
        Self { method, bound }
    }

    /// The shader that fills every buffer before a case's first step.
    pub(super) fn start(&self) -> String {
        let values = self.each_written(|b, largest| match b.checked_sub(2) {
            None => "let kept_0 = start_parameter(element, mix32(step.buffers[0].xy, i));".into(),
            Some(_) => format!(
                "let kept_{b} = start_state(element, mix32(step.buffers[{b}].xy, i), {});",
                largest != inputs::largest_value(false).to_bits()
            ),
        });
        let stores = self.each_written(|b, _| format!("buffer_{b}[LEAD + i] = kept_{b};"));
        self.with(&format!(
            "fn visit(i: u32) -> vec2<u32> {{
    let element = mix32(step.traits, i);
{values}{stores}    buffer_1[LEAD + i] = {};
    return vec2(0u);
}}
fn set_back(i: u32) {{}}
fn testify(i: u32) {{}}",
            self.next_gradient()
        ))
    }

    /// The shader that checks a step, and readies the buffers for the next. It leaves an element
    /// that fails as it is, for `testify`.
    pub(super) fn check(&self) -> String {
        let count = self.method.buffers().len();
        let each = |line: &dyn Fn(usize) -> String| -> String {
            (0..count).map(|b| format!("    {}\n", line(b))).collect()
        };
        let loads = each(&|b| {
            format!(
                "let old_{b} = before[{b}u * step.stride + i]; let own_{b} = widen(old_{b});
    let new_{b} = buffer_{b}[LEAD + i]; let own_{} = widen(new_{b});",
                count + b
            )
        });
        let sizes = each(&|b| format!("size = max(size, max(old_{b} & SIZE, new_{b} & SIZE));"));
        let kept = self.each_written(|b, largest| {
            format!("let kept_{b} = carried(new_{b}, {largest}u); grown |= kept_{b} ^ new_{b};")
        });
        let set_back = self.each_written(|b, largest| {
            format!("buffer_{b}[LEAD + i] = carried(buffer_{b}[LEAD + i], {largest}u);")
        });
        let testify = each(&|b| {
            format!(
                "atomicStore(&records[{}], before[{b}u * step.stride + i]);
    atomicStore(&records[{}], buffer_{b}[LEAD + i]);",
                WITNESS + b,
                WITNESS + count + b
            )
        });
        self.with(&format!(
            "fn visit(i: u32) -> vec2<u32> {{
{loads}{}    var size = 0u;
{sizes}    let is_wrong = !is_within | (size >= INFINITY) | (old_1 != new_1);
    let element = mix32(step.traits, i);
    var grown = 0u;
{kept}    buffer_1[LEAD + i] = select({}, new_1, is_wrong);
    return vec2(units(share, is_wrong), u32((grown != 0u) & !is_wrong));
}}
fn set_back(i: u32) {{
{set_back}}}
fn testify(i: u32) {{
{testify}}}",
            self.bound.text,
            self.next_gradient()
        ))
    }

    /// A line for each buffer that the kernel writes, given the bits of its largest value.
    fn each_written(&self, line: impl Fn(usize, u32) -> String) -> String {
        let is_square = |b: usize| b > 1 && self.method.state[b - 2].is_square;
        let line = |b| format!("    {}\n", line(b, inputs::largest_value(is_square(b)).to_bits()));
        written(self.method).map(line).collect()
    }

    fn next_gradient(&self) -> String {
        let term = |b| format!("bitcast<vec2<f32>>(step.buffers[{b}].zw) * bitcast<f32>(kept_{b})");
        format!(
            "gradient(element, i, {})",
            Vec::from_iter(written(self.method).map(term)).join(" + ")
        )
    }

    fn with(&self, functions: &str) -> String {
        let (count, largest) = (self.method.buffers().len(), inputs::LARGEST_GRADIENT);
        let constants = [
            ("LEAD", LEAD as u32),
            ("TILE", TILE),
            ("LANES", LANES),
            ("WHOLE", WHOLE),
            ("FAILED", FAILED),
            ("CANCELLING", inputs::CANCELLING),
            ("LARGEST_GRADIENT", largest.to_bits()),
            ("LARGEST_SQUARE", (largest * largest).to_bits()),
        ];
        let constants =
            constants.map(|(name, value)| format!("const {name} = {value}u;\n")).concat();
        let shared: String =
            (0..self.bound.shared_count()).map(|n| format!("    shared_{n}: f64,\n")).collect();
        let buffer = |b: usize| {
            format!(
                "@group(0) @binding({}) var<storage, read_write> buffer_{b}: array<u32>;\n",
                3 + b
            )
        };
        format!(
            "enable wgpu_f64;
{constants}struct Step {{
    first: vec2<u32>,
    traits: vec2<u32>,
    len: u32,
    stride: u32,
    is_fresh: u32,
    number: u32,
    record: u32,
    mark: u32,
    // For each buffer, a key and the bits of its two cancelling weights.
    buffers: array<vec4<u32>, {count}>,
{shared}}}
{}{}{functions}\n",
            (0..count).map(buffer).collect::<String>(),
            include_str!("../../../shaders/checker.wgsl"),
        )
    }

    /// The slots of [`Blocks`] that one block fills.
    pub(super) fn slots(&self) -> usize {
        let words = HEAD + 4 * self.method.buffers().len() + 2 * self.bound.shared_count();
        words.div_ceil(Blocks::WORDS)
    }

    /// The `Step` of the pass that readies step `next` of `case`, and checks the one before it.
    pub(super) fn block(&self, case: &Case, next: u64, stride: u32, place: Place) -> Vec<u32> {
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let mut words = [halves(case.elements.start), halves(inputs::traits_key(case))].concat();
        words.extend([case.size() as u32, stride, (case.steps.start == 1).into()]);
        words.extend([place.number, place.record, place.mark]);
        words.resize(HEAD, 0);
        let mut weights = [0, 1].map(|output| inputs::cancelling_weights(case, next, output));
        weights.iter_mut().for_each(|weights| weights.insert(1, 0.0));
        for b in 0..self.method.buffers().len() {
            let key =
                if b == 1 { inputs::gradient_key(case, next) } else { inputs::start_key(case, b) };
            words.extend(halves(key));
            words.extend(weights.iter().map(|weights| weights[b].to_bits()));
        }
        if next > case.steps.start {
            let coefficients = case.spec.coefficients(next - 1).into_iter();
            let given: Vec<_> = coefficients.flat_map(|c| [c, Wgsl::representation(c)]).collect();
            let shared = self.bound.shared_values(&given);
            words.extend(shared.iter().flat_map(|value| halves(value.to_bits())));
        }
        words.resize(self.slots() * Blocks::WORDS, 0);
        words
    }
}

/// The positions of the parameters and the state.
fn written(method: &Method) -> impl Iterator<Item = usize> + use<> {
    (0..method.buffers().len()).filter(|&position| position != 1)
}
