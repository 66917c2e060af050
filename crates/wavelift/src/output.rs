//! Puts the compiled functions and the module's variables together in the form that was asked for.

use std::collections::HashMap;
use std::fmt::Write;

use wavelift_finish::Finished;
use wavelift_ir::{Error, Lines, Location, Module};
use wavelift_isa::Target;
use wavelift_object::{self as object, Fixup, Half, LineTable, Row, SourceFile, Version};

use crate::profile::Profile;
use crate::symbols::{Symbols, visibility};
use crate::{Emit, Options};

pub struct CompiledFunction {
    /// Its index in the module.
    pub index: usize,
    pub code: Finished,
    /// What the fixups' symbol numbers stand for.
    pub symbols: Vec<wavelift_ir::Symbol>,
    pub calls_indirectly: bool,
    /// What it needs of the hardware. Only a kernel's is written.
    pub needs: object::Kernel,
    pub profile: Option<Profile>,
}

pub fn version(module: &Module) -> Version {
    Version::ALL.into_iter().find(|&version| Some(version as u8) == module.code_object_version).unwrap_or_default()
}

/// Gives the output, and the assembly text if that is wanted as well.
pub fn write(
    module: &Module,
    target: Target,
    functions: &[CompiledFunction],
    options: &Options,
) -> Result<(Vec<u8>, Option<String>), Error> {
    let mut symbols = Symbols::new(module, functions.iter().map(|function| function.index))?;
    let mut object = object::Module::new(target);
    object.version = version(module);
    if target.processor.generic_version != 0 && object.version != Version::V6 {
        let cause = format!("{} needs code object version 6, not {}", target.name(), object.version as u8);
        return Err(Error::new(0, cause));
    }
    for function in functions {
        let source = &module.functions[function.index];
        let fixup = |fixup: &wavelift_finish::Fixup| {
            let symbol = symbols.resolve(function.symbols[fixup.symbol as usize], &source.name, source.line)?;
            let half = if fixup.is_high_half { Half::High } else { Half::Low };
            Ok(Fixup { offset: fixup.offset, half, symbol, addend: fixup.addend })
        };
        object.functions.push(object::Function {
            name: source.name.clone(),
            visibility: visibility(source.linkage, source.visibility),
            code: function.code.code.clone(),
            fixups: function.code.fixups.iter().map(fixup).collect::<Result<_, Error>>()?,
            kernel: source.is_kernel.then(|| function.needs.clone()),
        });
    }
    object.data = symbols.into_data()?;
    if !module.aliases.is_empty() {
        let indices: HashMap<&str, usize> = object.data.iter().map(|data| data.name.as_str()).zip(0..).collect();
        let aliases = module.aliases.iter().filter_map(|(name, own)| Some((name.clone(), *indices.get(own.as_str())?)));
        object.aliases = aliases.collect();
    }
    object.printf = module.printf_formats.clone();
    object.lines = line_table(&module.lines, functions);

    let written = match options.emit {
        Emit::Hsaco => object.link(),
        Emit::Object => object.relocatable(),
        Emit::Assembly => assembly(&object, functions).map(String::into_bytes),
    };
    let text = options.with_assembly.then(|| assembly(&object, functions)).transpose();
    written.and_then(|bytes| Ok((bytes, text?))).map_err(|error| Error::new(line_of(module, &error), error.to_string()))
}

/// Code that has no location counts with the code before it, or at a function's start with the code after it.
fn line_table(lines: &Lines, functions: &[CompiledFunction]) -> LineTable {
    let rows = |function: &CompiledFunction| {
        let located = function.code.origins.iter().filter_map(|&(offset, line)| {
            lines.location(line).map(|Location { file, line, column }| Row { offset, file, line, column })
        });
        let mut rows: Vec<Row> = located.collect();
        rows.dedup_by_key(|row| (row.file, row.line, row.column));
        rows.iter_mut().take(1).for_each(|first| first.offset = 0);
        rows
    };
    let files = lines.files().iter().map(|it| SourceFile { directory: it.directory.clone(), name: it.name.clone() });
    LineTable { files: files.collect(), rows: functions.iter().map(rows).collect() }
}

fn assembly(object: &object::Module, functions: &[CompiledFunction]) -> Result<String, object::Error> {
    object.assembly(|index, text| {
        let fixups = &object.functions[index].fixups;
        let spell = |fixup: &wavelift_finish::Fixup| {
            object.fixup_text(&fixups[fixups.partition_point(|placed| placed.offset < fixup.offset)])
        };
        let rows = &object.lines.rows[index];
        let directive = |offset| {
            let row = rows[..rows.partition_point(|row| row.offset as usize <= offset)].last();
            row.filter(|row| row.offset as usize == offset).map(Row::to_string)
        };
        let labels = format!(".LBB{index}_");
        write!(text, "{}", functions[index].code.assembly(&object.target, &labels, spell, directive))
            .expect("our own code decodes");
    })
}

/// The line of the function that the error names.
fn line_of(module: &Module, error: &object::Error) -> u32 {
    let (object::Error::Limit { name, .. } | object::Error::Invalid { name, .. }) = error else { return 0 };
    module.functions.iter().find(|function| function.name == *name).map_or(0, |function| function.line)
}
