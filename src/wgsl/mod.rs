//! Reading an optimizer kernel into an expression graph, with naga and no adapter.

mod interface;
mod reader;

pub use interface::check_layout;
pub use reader::read;

use crate::error::{Error, Result};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Parses and validates `source`.
///
/// # Errors
/// [`Error::Input`] with naga's diagnostic, if it is not valid WGSL.
pub fn parse(source: &str) -> Result<naga::Module> {
    let invalid = |why: String| Error::Input(format!("the shader does not compile: {why}"));
    let module = naga::front::wgsl::parse_str(source)
        .map_err(|error| invalid(error.emit_to_string(source)))?;
    let checked = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    checked.map_err(|error| invalid(error.emit_to_string(source)))?;
    Ok(module)
}
