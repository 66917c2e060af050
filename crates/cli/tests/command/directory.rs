//! Runs the command in a directory of its own that holds the examples.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

pub const WAVELIFT: &str = env!("CARGO_BIN_EXE_wavelift");

pub struct Directory(pub TempDir);

impl Directory {
    pub fn new() -> Directory {
        let directory = tempfile::tempdir().unwrap();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples")).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), directory.path().join(entry.file_name())).unwrap();
        }
        Directory(directory)
    }

    /// The exit status, and all that was printed. Words with a `=` at the start of `line` set the environment.
    pub fn wavelift(&self, line: &str) -> (i32, String) {
        let settings: Vec<_> = line.split(' ').map_while(|word| word.split_once('=')).collect();
        let mut command = Command::new(WAVELIFT);
        command.current_dir(&self.0).args(line.split(' ').skip(settings.len())).envs(settings);
        let output = command.env("STAND_IN_WAVELIFT", WAVELIFT).output().unwrap();
        (output.status.code().unwrap_or(-1), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let (status, printed) = self.wavelift(line);
        assert_eq!(status, 0, "{line}: {printed}");
        printed
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, cause: &str) {
        let outcome = self.wavelift(line);
        assert!(outcome.0 == status && outcome.1.contains(cause), "{line}: {outcome:?}");
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, contents)).unwrap();
    }
}
