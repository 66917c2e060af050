//! The flags that add inputs and libraries to the first input, and the files that they name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use wavelift::{Compiled, Input, Options};

use crate::input::read;
use crate::passes::located;

#[derive(Args)]
pub struct Linking {
    /// More LLVM text or bitcode to link with the first
    #[arg(value_name = "MORE")]
    more_inputs: Vec<PathBuf>,
    /// A library, such as ocml.bc, from which to take only what is used
    #[arg(long, help_heading = "Linking", value_name = "LIBRARY")]
    pub link: Vec<PathBuf>,
    /// What the mathematical functions of AMD's device libraries may assume
    #[arg(long, help_heading = "Linking", value_name = "ASSUMPTION", value_delimiter = ',')]
    library_math: Vec<Assumption>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Assumption {
    FiniteOnly,
    UnsafeMath,
    DenormalsAreZero,
    ApproximateSqrt,
}

pub struct File<'a> {
    pub path: &'a Path,
    pub bytes: Vec<u8>,
}

impl<'a> File<'a> {
    pub fn read_all(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<File<'a>>> {
        paths.into_iter().map(|path| Ok(File { path, bytes: read(path)? })).collect()
    }
}

impl Linking {
    pub fn inputs<'a>(&'a self, first: &'a Path) -> Vec<&'a Path> {
        [first].into_iter().chain(self.more_inputs.iter().map(PathBuf::as_path)).collect()
    }

    pub fn libraries(&self) -> Result<Vec<File<'_>>> {
        File::read_all(self.link.iter().map(PathBuf::as_path))
    }

    pub fn compile(&self, inputs: &[File], libraries: &[File], mut options: Options) -> Result<Compiled> {
        let (math, assumes) = (&mut options.library_math, |wanted| self.library_math.contains(&wanted));
        (math.finite_only, math.unsafe_math) = (assumes(Assumption::FiniteOnly), assumes(Assumption::UnsafeMath));
        math.denormals_are_zero = assumes(Assumption::DenormalsAreZero);
        math.approximate_sqrt = assumes(Assumption::ApproximateSqrt);

        let files: Vec<&File> = inputs.iter().chain(libraries).collect();
        let names: Vec<_> = files.iter().map(|file| file.path.to_string_lossy()).collect();
        let input = |at: usize| Input { name: &names[at], bytes: &files[at].bytes, is_library: at >= inputs.len() };
        let linked: Vec<Input> = (0..files.len()).map(input).collect();
        wavelift::compile_linked(&linked, &options).map_err(|error| located(files[error.input as usize].path, &error))
    }
}
