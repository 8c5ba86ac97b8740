//! A scratch folder with the bundled examples, to run commands in.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::workflow::process::{Done, command, finish};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/workflow");

pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for example in fs::read_dir(EXAMPLES).unwrap().map(Result::unwrap) {
            fs::copy(example.path(), folder.0.path().join(example.file_name())).unwrap();
        }
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// `tracewhy workflow` with these words, and a cache of its own.
    pub(crate) fn command(&self, line: &str) -> Command {
        let words: Vec<_> = ["workflow"].into_iter().chain(line.split(' ')).collect();
        let mut command = command(self.0.path(), &words);
        command
            .env("TRACEWHY_CACHE", self.0.path().join("cache"))
            .env("A_KEY", "key");
        command
    }

    pub(crate) fn run(&self, line: &str) -> Done {
        finish(&mut self.command(line))
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str, status: i32) -> Value {
        let done = self.run(&format!("{line} --json"));
        assert_eq!(done.status, status, "{}{}", done.out, done.err);
        serde_json::from_str(&done.out).unwrap()
    }

    /// The command exits 2, and its error has these words.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, words: &str) {
        let done = self.run(line);
        assert!(
            done.status == 2 && done.err.contains(words),
            "{}: {}",
            done.status,
            done.err
        );
    }
}
