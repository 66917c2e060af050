//! The command, as its users see it.

mod arrays;
mod batch;
mod directory;
#[cfg(target_os = "linux")]
mod hip;
mod html;
mod llc;
mod passes;
mod run;
