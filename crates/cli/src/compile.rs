//! `wavelift compile`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

use crate::batch;
use crate::input::STANDARD_STREAM;
use crate::link::{File, Linking};
use crate::output::write_files;
use crate::passes::{Job, Pipeline, wrong_usage};

#[derive(Args)]
#[command(mut_arg("mcpu", |mcpu| mcpu.help("The processors, such as gfx942 or gfx942,gfx1100")))]
#[command(mut_arg("more_inputs", |more| more.help("More inputs: linked into one output with -o, or else compiled apart")))]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    linking: Linking,
    /// The one output, into which all inputs are linked; - is standard output
    /// [default: NAME.hsaco for each input NAME.ll, or NAME.PROCESSOR.hsaco for several processors]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Put the outputs here, not beside their inputs
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    out_dir: Option<PathBuf>,
    /// What to write
    #[arg(long, default_value = "hsaco")]
    emit: Emit,
    #[command(flatten)]
    pipeline: Pipeline,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// A code object, ready to load
    Hsaco,
    /// A relocatable object
    Obj,
    /// Assembly text
    Asm,
}

/// One output, and what it is made from.
struct Task<'a> {
    inputs: &'a [&'a Path],
    processor: &'a str,
    output: PathBuf,
}

pub fn compile(arguments: &Arguments) -> Result<()> {
    let Arguments { job, linking, .. } = arguments;
    let Some(first) = job.input() else { return Ok(()) };
    let (emit, extension) = match arguments.emit {
        Emit::Hsaco => (wavelift::Emit::Hsaco, "hsaco"),
        Emit::Obj => (wavelift::Emit::Object, "o"),
        Emit::Asm => (wavelift::Emit::Assembly, "s"),
    };
    let inputs = linking.inputs(first);
    let tasks = plan(arguments, &inputs, extension);
    let libraries = linking.libraries()?;

    let results = batch::map(&tasks, job.jobs, |task, jobs| {
        let mut options = job.options_for(task.processor);
        (options.emit, options.jobs) = (emit, jobs);
        arguments.pipeline.apply(&mut options);
        let compiled = linking.compile(&File::read_all(task.inputs.iter().copied())?, &libraries, options)?;
        anyhow::Ok((compiled.bytes, compiled.log))
    });
    let mut files = Vec::new();
    for (task, result) in tasks.iter().zip(&results) {
        match result {
            Ok((bytes, log)) => {
                job.print(log);
                files.push((task.output.clone(), &bytes[..]));
            }
            Err(error) if tasks.len() == 1 => bail!("{error:#}"),
            Err(error) => eprintln!("error: {error:#} (for {})", task.processor),
        }
    }
    if files.len() < tasks.len() {
        bail!("{} of {} compiles failed, so no file was written", tasks.len() - files.len(), tasks.len());
    }
    if let Some(directory) = &arguments.out_dir {
        fs::create_dir_all(directory).with_context(|| format!("cannot create {}", directory.display()))?;
    }
    write_files(files)
}

/// Names the outputs. All wrong usage is found here, before any work starts.
fn plan<'a>(arguments: &'a Arguments, inputs: &'a [&'a Path], extension: &str) -> Vec<Task<'a>> {
    let processors = arguments.job.processors();
    if let Some(output) = &arguments.output {
        let [processor] = processors else { wrong_usage("-o names one output: for several processors use --out-dir") };
        return vec![Task { inputs, processor, output: output.clone() }];
    }
    if inputs.contains(&Path::new(STANDARD_STREAM)) {
        let ([_], [processor], None) = (inputs, processors, &arguments.out_dir) else {
            wrong_usage("standard input has no name to give to an output: name one with -o")
        };
        return vec![Task { inputs, processor, output: STANDARD_STREAM.into() }];
    }

    let task = |inputs: &'a [&'a Path], processor: &'a str| {
        let beside = inputs[0].with_extension(match processors.len() {
            1 => extension.into(),
            _ => format!("{}.{extension}", processor.replace(':', "_")),
        });
        let output = arguments.out_dir.as_ref().map(|directory| directory.join(beside.file_name().unwrap_or_default()));
        Task { inputs, processor, output: output.unwrap_or(beside) }
    };
    let tasks: Vec<Task> =
        inputs.chunks(1).flat_map(|input| processors.iter().map(move |processor| task(input, processor))).collect();
    refuse_collisions(&tasks, inputs.iter().copied().chain(arguments.linking.link.iter().map(PathBuf::as_path)));
    tasks
}

fn refuse_collisions<'a>(tasks: &[Task], files_read: impl Iterator<Item = &'a Path>) {
    let mut claims: HashMap<PathBuf, Option<&Task>> = files_read.map(|path| (identity(path), None)).collect();
    for task in tasks {
        let (output, source) = (task.output.display(), task.inputs[0].display());
        match claims.insert(identity(&task.output), Some(task)) {
            None => {}
            Some(None) => wrong_usage(format!("the output of {source} would replace the input {output}")),
            Some(Some(Task { inputs, processor, .. })) => wrong_usage(format!(
                "{output} would be the output of both {} for {processor} and {source} for {}",
                inputs[0].display(),
                task.processor
            )),
        }
    }
}

/// The same for all spellings of a path, also if the file is not there yet.
fn identity(path: &Path) -> PathBuf {
    let in_directory = || Some(Path::new(".").join(path).parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_directory).unwrap_or_else(|| path.into())
}
