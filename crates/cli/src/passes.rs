//! The flags that `compile`, `opt` and `report` share, and what they print.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::anyhow;
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{ArgAction, Args};
use wavelift::{GuardSettings, Log, Options, Recording, Target};

/// An input, and how to run passes on it.
#[derive(Args)]
pub struct Job {
    /// The file to read, or - for standard input
    #[arg(required_unless_present = "list_passes")]
    input: Option<PathBuf>,
    /// The processor, such as gfx942 or gfx1100
    #[arg(long, value_delimiter = ',')]
    mcpu: Vec<String>,
    /// The most threads to use [default: one for each core]
    #[arg(short, long)]
    pub jobs: Option<NonZeroUsize>,
    /// Check the code after every pass
    #[arg(long)]
    pub verify: bool,

    /// List the IR passes in the order in which `compile` runs them, and stop
    #[arg(long, help_heading = "Passes")]
    list_passes: bool,
    /// Print the code to standard error after these passes
    #[arg(long, help_heading = "Passes", value_name = "PASS", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(wavelift::pass_names()))]
    print_after: Vec<String>,
    /// Print the time that each pass took
    #[arg(long, help_heading = "Passes")]
    time_passes: bool,
    /// Print what each pass changed, and what the guard decided
    #[arg(long, help_heading = "Passes")]
    stats: bool,

    /// Whether a guarded pass is undone where it costs too many registers
    #[arg(long, help_heading = "Guard", alias = "amdgpu-enable-reg-pressure-guard", value_name = "BOOL")]
    #[arg(action = ArgAction::Set, default_value_t = GuardSettings::default().enabled)]
    guard: bool,
    /// By how much a guarded pass may raise the pressure
    #[arg(long, help_heading = "Guard", alias = "amdgpu-reg-pressure-max-increase", value_name = "PERCENT")]
    #[arg(default_value_t = GuardSettings::default().max_increase)]
    guard_max_increase: u32,
    /// The pressure from which that percentage applies
    #[arg(long, help_heading = "Guard", alias = "amdgpu-reg-pressure-min-baseline", value_name = "VGPRS")]
    #[arg(default_value_t = GuardSettings::default().min_baseline)]
    guard_min_baseline: u32,
}

/// What to leave out of the whole pipeline.
#[derive(Args)]
pub struct Pipeline {
    /// 0 runs only what right code needs; 1 to 3 are the same
    #[arg(short = 'O', help_heading = "Passes", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// Leave out these optional passes
    #[arg(long, help_heading = "Passes", value_name = "PASS", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(wavelift::optional_passes()))]
    disable_pass: Vec<String>,
}

impl Pipeline {
    pub fn apply(&self, options: &mut Options) {
        (options.optimise, options.disabled_passes) = (self.level > 0, self.disable_pass.clone());
    }
}

impl Job {
    /// The input; or None, having listed the passes, if that is all that was asked.
    pub fn input(&self) -> Option<&Path> {
        if self.list_passes {
            let note = |is_optional| if is_optional { "optional" } else { "required" };
            let lines = wavelift::IR_PASSES.iter().map(|pass| format!("{}  {pass}\n", note(pass.is_optional)));
            print!("{}", lines.collect::<String>());
            return None;
        }
        self.input.as_deref()
    }

    /// At least one, and all known.
    pub fn processors(&self) -> &[String] {
        match self.mcpu.iter().find_map(|processor| Target::parse(processor).err()) {
            Some(error) => wrong_usage(error),
            None if self.mcpu.is_empty() => wrong_usage("name the processor with --mcpu"),
            None => &self.mcpu,
        }
    }

    /// For the commands that take one at most. It is empty if none is named.
    pub fn processor(&self) -> &str {
        match &self.mcpu[..] {
            [] => "",
            [processor] => processor,
            _ => wrong_usage("only `compile` takes several processors"),
        }
    }

    pub fn options(&self) -> Options {
        self.processors();
        self.options_for(self.processor())
    }

    pub fn options_for(&self, processor: &str) -> Options {
        let mut options = Options::new(Target::parse(processor).unwrap_or_else(|error| wrong_usage(error)));
        (options.jobs, options.verify) = (self.jobs, self.verify);
        options.recording =
            Recording { times: self.time_passes, changes: self.stats, print_after: self.print_after.clone() };
        options.guard = GuardSettings {
            enabled: self.guard,
            max_increase: self.guard_max_increase,
            min_baseline: self.guard_min_baseline,
        };
        options
    }

    pub fn print(&self, log: &Log) {
        log.dumps.iter().for_each(|(pass, text)| eprintln!("; after {pass}\n{text}"));
        if self.time_passes {
            print_times(log);
        }
        if self.stats {
            print_changes(log);
        }
    }
}

fn print_times(log: &Log) {
    let total: Duration = log.passes.iter().map(|pass| pass.time).sum();
    eprintln!("{:>10} {:>6}  pass", "ms", "share");
    for (name, time) in log.passes.iter().map(|pass| (pass.name, pass.time)).chain([("total", total)]) {
        eprintln!("{:>10.3} {:>5.1}%  {name}", time.as_secs_f64() * 1e3, 100.0 * time.div_duration_f64(total));
    }
}

fn print_changes(log: &Log) {
    eprintln!("{:>9} {:>12}  pass", "functions", "instructions");
    for pass in log.passes.iter().filter(|pass| pass.functions_changed > 0) {
        eprintln!("{:>9} {:>+12}  {}", pass.functions_changed, pass.instructions_added, pass.name);
    }
    let (guarded, kept, undone) = (log.functions_guarded, log.changes_kept(), log.changes_undone());
    eprintln!("guard: {guarded} functions guarded, {kept} changes kept, {undone} changes undone");
    log.decisions.iter().for_each(|decision| eprintln!("  {}: {decision}", decision.function));
}

/// For the values whose meaning depends on the kind of input, which the parser of arguments cannot judge.
pub fn wrong_usage(message: impl Display) -> ! {
    clap::Error::raw(ErrorKind::InvalidValue, format!("{message}\n")).exit()
}

pub fn located(file: &Path, error: &wavelift::Error) -> anyhow::Error {
    match error.line {
        0 => anyhow!("{}: {error}", file.display()),
        line => anyhow!("{}:{line}: {error}", file.display()),
    }
}
