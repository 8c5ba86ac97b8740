//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::Error;

/// How the names of unfinished files and folders start.
pub(crate) const UNFINISHED: &str = ".unfinished-";

pub(crate) fn parent(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// A link, a pipe or a device is written through, since a new file in its place would destroy it.
pub(crate) fn write(path: &Path, content: &str) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return fs::write(path, content);
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .make_in(parent(&path), |path| File::create_new(path))?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| Error::writing(path, error))
}

/// The same, unless the file holds that already. So a run that resumes touches nothing.
pub(crate) fn update(path: &Path, content: &str) -> Result<(), Error> {
    match fs::read(path).is_ok_and(|held| held == content.as_bytes()) {
        true => Ok(()),
        false => write(path, content),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{FileTypeExt, symlink};

    use super::*;

    #[test]
    fn a_link_and_a_pipe_stay_what_they_are() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, pipe] = ["file", "link", "pipe"].map(|it| folder.path().join(it));
        write(&file, "old").unwrap();
        symlink(&file, &link).unwrap();
        write(&link, "new").unwrap();
        assert!(link.is_symlink() && fs::read(&file).unwrap() == b"new");

        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| fs::read(&pipe).unwrap());
            write(&pipe, "piped").unwrap();
            assert_eq!(reader.join().unwrap(), b"piped");
        });
        assert!(pipe.metadata().unwrap().file_type().is_fifo());
    }
}
