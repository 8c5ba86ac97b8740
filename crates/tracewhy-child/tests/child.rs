//! Programs that behave, and programs that do not.
#![allow(clippy::unwrap_used)]

use std::io::Read;
use std::process::Command;
use std::time::Duration;

use tracewhy_child::{Error, Finished, Limits, run};

const LIMITS: Limits = Limits {
    time: Duration::from_secs(60),
    output: 1 << 20,
};

fn shell(script: &str, input: &[u8], limits: Limits) -> Result<Finished, Error> {
    let mut command = Command::new("sh");
    run(command.args(["-c", script]), input.to_vec(), limits)
}

#[test]
fn input_output_messages_and_status_all_arrive() {
    let input = vec![b'x'; 1 << 20];
    let done = shell("cat; echo ' oh ' >&2; exit 7", &input, LIMITS).unwrap();
    assert_eq!((done.status.code(), &*done.message), (Some(7), "oh"));
    assert!(done.output == input);
    assert!(shell("true", &input, LIMITS).unwrap().status.success());
}

#[test]
fn each_limit_has_its_error() {
    let time = Duration::from_millis(100);
    let slow = shell("sleep 600", b"", Limits { time, ..LIMITS });
    assert!(matches!(slow, Err(Error::TimedOut(_))));
    assert!(matches!(shell("yes", b"", LIMITS), Err(Error::Flooded(_))));
    let missing = run(&mut Command::new("./no such program"), Vec::new(), LIMITS);
    assert!(matches!(missing, Err(Error::Start(_))));
}

/// Reading a named pipe ends only once all who hold it open are gone.
#[test]
fn what_a_program_leaves_behind_is_ended() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let script = format!("exec 3> {}; echo up >&3; sleep 600 &", pipe.display());
    let reader = std::thread::spawn(move || {
        let mut text = String::new();
        let mut pipe = std::fs::File::open(pipe).unwrap();
        pipe.read_to_string(&mut text).map(|_| text).unwrap()
    });
    assert!(shell(&script, b"", LIMITS).unwrap().status.success());
    assert_eq!(reader.join().unwrap(), "up\n");
}
