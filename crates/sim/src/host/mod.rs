//! What the runtime does for a kernel that prints: it serves host calls, and reads the `printf` buffer afterwards.

mod calls;
mod format;
mod printf_buffer;

use wavelift_object::{ArgumentKind, LoadedKernel};

use crate::memory::Memory;
pub use calls::HostCalls;

/// What a launch printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub stdout: String,
    /// What a failed `assert` says.
    pub stderr: String,
}

/// Each buffer exists only if the kernel's metadata asks for it, as in ROCm.
#[derive(Default)]
pub struct Host {
    pub calls: Option<HostCalls>,
    pub printf_buffer: Option<u64>,
}

impl Host {
    pub fn new(kernel: &LoadedKernel, memory: &mut Memory) -> Result<Host, String> {
        let asks_for = |kind| kernel.metadata.arguments.iter().any(|argument| argument.kind == kind);
        let calls = asks_for(ArgumentKind::HiddenHostcallBuffer).then(|| HostCalls::new(memory)).transpose()?;
        let printf_buffer =
            asks_for(ArgumentKind::HiddenPrintfBuffer).then(|| printf_buffer::new(memory)).transpose()?;
        Ok(Host { calls, printf_buffer })
    }

    /// `formats` are those of the code object's metadata.
    pub fn printed(&self, memory: &Memory, formats: &[String]) -> Printed {
        let mut printed = self.calls.as_ref().map(HostCalls::printed).unwrap_or_default();
        if let Some(buffer) = self.printf_buffer.and_then(|address| memory.region(0, address).ok()) {
            printf_buffer::print(&buffer.bytes(), formats, &mut printed);
        }
        printed
    }
}
