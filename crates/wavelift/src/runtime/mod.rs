//! Adds to a linked module what its front end leaves to the tool chain, in the forms that ROCm's runtime expects.

mod constructors;
mod device_libraries;
mod printf;

use wavelift_ir::{Attributes, Body, Denormals, Error, Function, Inst, Linkage, Module, Op, Param, Type, Visibility};
use wavelift_isa::Target;

pub use device_libraries::LibraryMath;

pub fn complete(module: &mut Module, target: &Target, math: LibraryMath) -> Result<(), Error> {
    device_libraries::define_controls(module, target, math);
    constructors::add_kernels(module);
    printf::lower(module)
}

/// An internal function, with a body that has its parameters and an empty entry block.
fn new_function(name: String, line: u32, params: &[Type], result: Type) -> (Function, Body) {
    let mut body = Body::default();
    body.add_block();
    body.params = (0..).zip(params).map(|(index, &ty)| body.create(Inst::new(Op::Param(index), ty), &[])).collect();
    let function = Function {
        name,
        line,
        linkage: Linkage::Internal,
        visibility: Visibility::Default,
        is_kernel: false,
        params: params.iter().copied().map(Param::new).collect(),
        result,
        attributes: Attributes {
            denormals_f32: Denormals::Dynamic,
            denormals_f16_f64: Denormals::Dynamic,
            ..Attributes::default()
        },
        body: None,
    };
    (function, body)
}
