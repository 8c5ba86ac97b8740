use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;

use tracewhy_io::temp::{TempDir, TempFile};
use tracewhy_io::{Lock, private, write};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn folder() -> TempDir {
    TempDir::with_prefix("test-").unwrap()
}

#[test]
fn a_file_keeps_its_mode() {
    let folder = folder();
    let file = folder.path().join("file");
    write(&file, b"old").unwrap();
    for kept in [0o600, 0o664, 0o755, 0o400] {
        fs::set_permissions(&file, Permissions::from_mode(kept)).unwrap();
        write(&file, b"new").unwrap();
        assert_eq!(
            (mode(&file), fs::read(&file).unwrap()),
            (kept, b"new".into())
        );
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_link_and_a_pipe_stay_what_they_are() {
    let folder = folder();
    let [file, link, pipe] = ["file", "link", "pipe"].map(|it| folder.path().join(it));
    symlink("file", &link).unwrap();
    for content in [b"old", b"new"] {
        write(&link, content).unwrap();
        assert!(link.is_symlink() && fs::read(&file).unwrap() == content);
    }
    let made = std::process::Command::new("mkfifo").arg(&pipe).status();
    assert!(made.unwrap().success());
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read(&pipe).unwrap());
        write(&pipe, b"piped").unwrap();
        assert_eq!(reader.join().unwrap(), b"piped");
    });
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
}

#[test]
fn an_open_file_is_written_at_its_position() {
    let folder = folder();
    let [log, link] = ["log", "link"].map(|it| folder.path().join(it));
    let mut open = File::create(&log).unwrap();
    let descriptor = format!("/dev/fd/{}", open.as_raw_fd());
    symlink(&descriptor, &link).unwrap();
    open.write_all(b"1").unwrap();
    write(Path::new(&descriptor), b"2").unwrap();
    write(&link, b"3").unwrap();
    open.write_all(b"4").unwrap();
    assert_eq!(fs::read(&log).unwrap(), b"1234");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_called_one() {
    let error = write(Path::new("/dev/full"), b"x").unwrap_err();
    assert!(tracewhy_io::describe(&error).starts_with("the disk is full"));
    assert!(tracewhy_io::says_disk_full(&error.to_string()));
}

#[test]
fn temporary_files_and_caches_are_private() {
    let (folder, file) = (folder(), TempFile::new().unwrap().into_temp_path());
    let entry = folder.path().join("cache/ab/entry");
    private::write_cached(&entry, b"x").unwrap();
    let modes: Vec<_> = entry
        .ancestors()
        .take(4)
        .chain([&*file])
        .map(mode)
        .collect();
    assert_eq!(modes, [0o600, 0o700, 0o700, 0o700, 0o600]);
    let paths = [folder.path().to_owned(), file.to_path_buf()];
    drop((folder, file));
    assert!(!paths.iter().any(|path| path.exists()));
}

#[test]
fn updates_under_the_lock_lose_nothing() {
    let folder = folder();
    let [file, link] = ["count", "link"].map(|it| folder.path().join(it));
    symlink(&file, &link).unwrap();
    std::thread::scope(|scope| {
        for path in [&file, &link].repeat(4) {
            scope.spawn(move || {
                for _ in 0..10 {
                    let _lock = Lock::acquire(path).unwrap();
                    let mut content = fs::read(path).unwrap_or_default();
                    content.push(b'x');
                    write(path, &content).unwrap();
                }
            });
        }
    });
    assert_eq!(fs::read(&file).unwrap().len(), 80);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
