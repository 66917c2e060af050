//! The part of `hip_runtime_api.h` that a launch needs, as of ROCm 6 and 7, and where its library is found.

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::Error;

/// A `hipError_t`, which is 0 for success.
pub type Status = c_int;
/// A module, a function, a stream or an address on the device.
pub type Handle = *mut c_void;

/// Values of `hipMemcpyKind`.
pub const HOST_TO_DEVICE: c_int = 1;
pub const DEVICE_TO_HOST: c_int = 2;

/// Only a development package has the name without a version.
const LIBRARY_NAMES: [&str; 3] = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"];
const DEFAULT_ROCM_PATH: &str = "/opt/rocm";

/// `hipDeviceProp_tR0600`.
#[repr(C, align(8))]
pub struct Properties {
    pub name: [u8; 256],
    before: [u8; 904],
    pub gcn_arch_name: [u8; 256],
    after: [u8; 56],
}

impl Properties {
    pub const EMPTY: Properties = Properties { name: [0; _], before: [0; _], gcn_arch_name: [0; _], after: [0; _] };
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case, reason = "these are HIP's names")]
        pub struct Runtime {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Runtime {
            fn resolve(library: &Library) -> Result<Runtime, libloading::Error> {
                Ok(Runtime { $($name: *unsafe { library.get(stringify!($name)) }?,)* })
            }
        }
    };
}

functions! {
    hipGetErrorString(Status) -> *const c_char;
    hipGetDeviceCount(*mut c_int) -> Status;
    hipGetDevicePropertiesR0600(*mut Properties, c_int) -> Status;
    hipMalloc(*mut Handle, usize) -> Status;
    hipFree(Handle) -> Status;
    hipMemset(Handle, c_int, usize) -> Status;
    hipMemcpy(*mut c_void, *const c_void, usize, c_int) -> Status;
    hipModuleLoadData(*mut Handle, *const c_void) -> Status;
    hipModuleUnload(Handle) -> Status;
    hipModuleGetFunction(*mut Handle, Handle, *const c_char) -> Status;
    hipModuleLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void
    ) -> Status;
    hipDeviceSynchronize() -> Status;
}

impl Runtime {
    /// Loads `library`, or else ROCm's: from `ROCM_PATH`, the system's directories or `/opt/rocm`, in that order.
    pub fn load(library: Option<&Path>) -> Result<Runtime, Error> {
        let chosen = std::env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
        let directories = chosen.into_iter().chain([PathBuf::new(), Path::new(DEFAULT_ROCM_PATH).join("lib")]);
        let usual = directories.flat_map(|directory| LIBRARY_NAMES.map(|name| directory.join(name)));
        let candidates: Vec<PathBuf> = library.map_or_else(|| usual.collect(), |path| vec![path.into()]);

        let cause = |error: libloading::Error| error.source().map_or_else(|| error.to_string(), ToString::to_string);
        let mut causes = Vec::new();
        for path in &candidates {
            // The runtime starts threads of its own, so it is never unloaded.
            match unsafe { Library::new(path.as_os_str()) }.map(|library| &*Box::leak(Box::new(library))) {
                Ok(library) => return Runtime::resolve(library).map_err(|error| Error::NoRuntime(cause(error))),
                Err(error) => causes.push((!path.exists(), cause(error))),
            }
        }
        // A library that is there and does not load says more than one that is absent.
        Err(Error::NoRuntime(causes.into_iter().min_by_key(|it| it.0).unwrap_or_default().1))
    }

    pub fn check(&self, call: &'static str, status: Status) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let text = unsafe { (self.hipGetErrorString)(status) };
        let cause = if text.is_null() { c"unknown error" } else { unsafe { CStr::from_ptr(text) } };
        Err(Error::Call { call, status, cause: cause.to_string_lossy().into() })
    }
}
