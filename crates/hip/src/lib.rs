//! Runs a [`Launch`] on a real GPU, through a HIP runtime that is loaded only when [`Gpu::open`] is called.
//!
//! No GPU has run this. The command's tests run it on a stand-in for the runtime, built against HIP's headers.

#![allow(unsafe_code, reason = "this is the C boundary")]

mod runtime;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_void};
use std::path::Path;
use std::ptr::null_mut;

use runtime::{DEVICE_TO_HOST, HOST_TO_DEVICE, Handle, Properties, Runtime, Status};
use wavelift_sim::{Argument, Buffer, Launch};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load the HIP runtime of ROCm 6 or later: {0}")]
    NoRuntime(String),
    #[error("{call} failed: {cause} (error {status})")]
    Call { call: &'static str, status: i32, cause: String },
    /// The code object is malformed, or the launch does not suit it.
    #[error(transparent)]
    Input(#[from] wavelift_sim::Error),
}

macro_rules! call {
    ($runtime:expr, $name:ident($($argument:expr),*)) => {
        $runtime.check(stringify!($name), unsafe { ($runtime.$name)($($argument),*) })
    };
}

/// The first GPU that HIP sees. `HIP_VISIBLE_DEVICES` chooses which that is.
pub struct Gpu {
    runtime: Runtime,
    /// The name that it is sold by.
    pub name: String,
    /// Its processor and settings, such as `gfx942:sramecc+:xnack-`.
    pub target_id: String,
}

/// A module or an allocation, which is given back on every path.
struct Owned {
    handle: Handle,
    release: unsafe extern "C" fn(Handle) -> Status,
}

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { (self.release)(self.handle) };
    }
}

impl Gpu {
    /// `library` is the runtime's, if it is not where ROCm installs it.
    pub fn open(library: Option<&Path>) -> Result<Gpu, Error> {
        let (runtime, mut count, mut properties) = (Runtime::load(library)?, 0, Properties::EMPTY);
        // This is the call that says plainly that there is no GPU.
        call!(runtime, hipGetDeviceCount(&mut count))?;
        call!(runtime, hipGetDevicePropertiesR0600(&mut properties, 0))?;
        let text = |bytes: &[u8]| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into();
        Ok(Gpu { runtime, name: text(&properties.name), target_id: text(&properties.gcn_arch_name) })
    }

    /// Runs a kernel of the linked code object `code`, and gives each buffer as it is afterwards.
    pub fn run(&self, code: &[u8], launch: &Launch) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        // HIP is given no sizes, and reads as much of the code and of each argument as the code itself says.
        wavelift_sim::check(code, launch)?;
        let unsuitable = |cause: String| Error::Input(wavelift_sim::Error::Launch(cause));
        let name = CString::new(launch.kernel.as_str()).map_err(|error| unsuitable(error.to_string()))?;

        let (runtime, mut module, mut function) = (&self.runtime, null_mut(), null_mut());
        call!(runtime, hipModuleLoadData(&mut module, code.as_ptr().cast()))?;
        let module = Owned { handle: module, release: runtime.hipModuleUnload };
        call!(runtime, hipModuleGetFunction(&mut function, module.handle, name.as_ptr()))?;

        let allocations = launch.buffers.iter().map(|(name, buffer)| Ok((name, self.upload(buffer)?)));
        let allocations: BTreeMap<&String, Owned> = allocations.collect::<Result<_, Error>>()?;
        let value = |(index, argument): (usize, &Argument)| match argument {
            Argument::Bytes(bytes) => Ok(bytes.clone()),
            Argument::Pointer { buffer, offset } => {
                Ok((allocations[buffer].handle as u64).wrapping_add_signed(*offset).to_le_bytes().into())
            }
            Argument::Lds(_) => Err(unsuitable(format!("args[{index}]: HIP has no `__local` arguments"))),
        };
        let mut values: Vec<Vec<u8>> = launch.arguments.iter().enumerate().map(value).collect::<Result<_, _>>()?;
        let mut pointers: Vec<*mut c_void> = values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();

        let Launch { groups: [x, y, z], group_size: [width, height, depth], dynamic_lds: lds, .. } = *launch;
        let (stream, arguments, extra) = (null_mut(), pointers.as_mut_ptr(), null_mut());
        call!(runtime, hipModuleLaunchKernel(function, x, y, z, width, height, depth, lds, stream, arguments, extra))?;
        call!(runtime, hipDeviceSynchronize())?;

        let download = |(name, buffer): (&String, &Buffer)| {
            let (mut bytes, address) = (vec![0u8; buffer.size as usize], allocations[name].handle);
            call!(runtime, hipMemcpy(bytes.as_mut_ptr().cast(), address, bytes.len(), DEVICE_TO_HOST))?;
            Ok((name.clone(), bytes))
        };
        launch.buffers.iter().map(download).collect()
    }

    fn upload(&self, buffer: &Buffer) -> Result<Owned, Error> {
        // An allocation of no bytes would have no address.
        let (runtime, size, mut address) = (&self.runtime, buffer.size.max(1) as usize, null_mut());
        call!(runtime, hipMalloc(&mut address, size))?;
        let allocation = Owned { handle: address, release: runtime.hipFree };
        call!(runtime, hipMemset(address, 0, size))?;
        call!(runtime, hipMemcpy(address, buffer.contents.as_ptr().cast(), buffer.contents.len(), HOST_TO_DEVICE))?;
        Ok(allocation)
    }
}
