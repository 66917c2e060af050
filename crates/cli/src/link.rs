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
    pub more_inputs: Vec<PathBuf>,
    /// A library, such as ocml.bc, from which to take only what is used
    #[arg(long, help_heading = "Linking", value_name = "LIBRARY")]
    link: Vec<PathBuf>,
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

impl Linking {
    /// Also gives the contents of the files: the inputs, then the libraries.
    pub fn compile(&self, first: &Path, mut options: Options) -> Result<(Compiled, Vec<Vec<u8>>)> {
        let (math, assumes) = (&mut options.library_math, |wanted| self.library_math.contains(&wanted));
        (math.finite_only, math.unsafe_math) = (assumes(Assumption::FiniteOnly), assumes(Assumption::UnsafeMath));
        math.denormals_are_zero = assumes(Assumption::DenormalsAreZero);
        math.approximate_sqrt = assumes(Assumption::ApproximateSqrt);

        let others = self.more_inputs.iter().chain(&self.link).map(PathBuf::as_path);
        let paths: Vec<&Path> = [first].into_iter().chain(others).collect();
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let contents = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
        let input =
            |at: usize| Input { name: &names[at], bytes: &contents[at], is_library: at > self.more_inputs.len() };
        let inputs: Vec<Input> = (0..paths.len()).map(input).collect();
        let compiled = wavelift::compile_linked(&inputs, &options);
        Ok((compiled.map_err(|error| located(paths[error.input as usize], &error))?, contents))
    }
}
