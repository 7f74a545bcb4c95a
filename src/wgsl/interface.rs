//! What a kernel's bindings mean. The host goes by binding numbers and byte offsets, never by
//! names, so the reader does too.

use crate::error::{Error, Result, ensure};
use crate::program::{Method, parameter_block};
use naga::{AddressSpace, ArraySize, GlobalVariable, Module, Scalar, StructMember, TypeInner};

/// What a global variable is bound to.
#[derive(Clone, Copy)]
pub(super) enum Resource<'a> {
    /// The parameter block, with its fields.
    Block(&'a [StructMember]),
    /// The buffer at this position among the rule's.
    Buffer(usize),
}

/// `None` for anything but a uniform struct at binding 0, or an f32 array at a later one.
pub(super) fn resource<'a>(module: &'a Module, variable: &GlobalVariable) -> Option<Resource<'a>> {
    let binding = variable.binding.as_ref().filter(|binding| binding.group == 0)?.binding as usize;
    match (binding, variable.space, &module.types[variable.ty].inner) {
        (0, AddressSpace::Uniform, TypeInner::Struct { members, .. }) => {
            Some(Resource::Block(members))
        }
        (
            1..,
            AddressSpace::Storage { .. },
            TypeInner::Array { base, size: ArraySize::Dynamic, .. },
        ) if module.types[*base].inner == TypeInner::Scalar(Scalar::F32) => {
            Some(Resource::Buffer(binding - 1))
        }
        _ => None,
    }
}

/// What the host puts where `field` lies: `None` for the length, or a coefficient's position.
///
/// It asks the host's own packing, with a different value for each.
pub(super) fn content(
    module: &Module,
    field: &StructMember,
    method: &Method,
) -> Result<Option<usize>> {
    const LEN: u32 = 77;
    let probes: Vec<f64> =
        (0..method.coefficients.len()).map(|position| 1.5 + position as f64).collect();
    let word = parameter_block(LEN, &probes).get(field.offset as usize / 4).copied();
    let found = match module.types[field.ty].inner {
        TypeInner::Scalar(Scalar::U32) => (word == Some(LEN)).then_some(None),
        TypeInner::Scalar(Scalar::F32) => {
            probes.iter().position(|&probe| word == Some((probe as f32).to_bits())).map(Some)
        }
        _ => None,
    };
    found.ok_or_else(|| {
        let (name, offset) = (field.name.as_deref().unwrap_or_default(), field.offset);
        Error::Rejected(format!("the host puts no value of the type of `{name}` at byte {offset}"))
    })
}

/// Checks that the parameter block has the host's fields, each with its name, type and offset, and
/// that the buffers are the rule's, in its order.
///
/// # Errors
/// [`Error::Rejected`] at the first difference.
pub fn check_layout(module: &Module, method: &Method) -> Result<()> {
    let (buffers, mut bound) = (method.buffers(), 0);
    for (_, variable) in
        module.global_variables.iter().filter(|(_, variable)| variable.binding.is_some())
    {
        let name = variable.name.as_deref().unwrap_or_default();
        match resource(module, variable) {
            Some(Resource::Block(fields)) => check_block(module, fields, method)?,
            Some(Resource::Buffer(i))
                if buffers.get(i).is_some_and(|own| own.replace('.', "_") == name) => {}
            _ => {
                return Err(Error::Rejected(format!(
                    "the host binds no `{name}` of that type there"
                )));
            }
        }
        bound += 1;
    }
    ensure!(
        bound == 1 + buffers.len(),
        Rejected,
        "the shader has {bound} bindings; the host has {}",
        1 + buffers.len()
    );
    Ok(())
}

fn check_block(module: &Module, fields: &[StructMember], method: &Method) -> Result<()> {
    for field in fields {
        let sent = content(module, field, method)?.map_or("len", |i| method.coefficients[i]);
        let (name, offset) = (field.name.as_deref().unwrap_or_default(), field.offset);
        ensure!(
            name == sent,
            Rejected,
            "the shader has `{name}` at byte {offset}, where the host puts `{sent}`"
        );
    }
    let (found, sent) = (fields.len(), 1 + method.coefficients.len());
    ensure!(
        found == sent,
        Rejected,
        "the parameter block has {found} fields; the host sends {sent}"
    );
    Ok(())
}
