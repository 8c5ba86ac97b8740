//! The folder of a recording: its lock, its manifest, and what a crash left in it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use tracewhy_input::recording::{
    self, ENDPOINTS, Encoding, Extent, MANIFEST, Name, SCHEMA, Signal, Tail, marker,
};
use tracewhy_io::private;

use super::file::{self, OpenFile};
use crate::Error;
use crate::ledger::Ledger;

/// A folder that no other recorder can have until this is dropped or the process dies.
pub(crate) struct Folder {
    path: PathBuf,
    last_number: u64,
    _locked_manifest: File,
}

impl Folder {
    pub(crate) fn claim(path: &Path, ledger: &Ledger) -> Result<Self, Error> {
        let failed = |cause| Error::Folder(path.into(), cause);
        create(path).map_err(failed)?;
        let mut manifest = private::options()
            .append(true)
            .create(true)
            .open(path.join(MANIFEST))
            .map_err(failed)?;
        manifest.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Held(path.into()),
            TryLockError::Error(cause) => failed(cause),
        })?;
        let is_new = manifest.metadata().map_err(failed)?.len() == 0;
        if is_new {
            let text = format!("{:#}\n", json!({ "schema": SCHEMA }));
            let written = manifest.write_all(text.as_bytes());
            written
                .and_then(|()| manifest.sync_all())
                .and_then(|()| sync(path))
                .inspect_err(|_| _ = manifest.set_len(0))
                .map_err(failed)?;
        } else if !recording::is_recording(path).map_err(Error::Version)? {
            return Err(Error::Foreign(path.join(MANIFEST)));
        }
        let mut folder = Self {
            path: path.into(),
            last_number: 0,
            _locked_manifest: manifest,
        };
        folder.withdraw();
        let entries = folder.recover(ledger).map_err(failed)?;
        if is_new && entries > 1 {
            ledger.warn(format!(
                "{}: it has other files, which commands will read along with the recording",
                path.display()
            ));
        }
        if folder.last_number > 0 {
            ledger.warn(format!(
                "{}: it already holds a recording, and commands will read the two as one; to keep them apart, choose another folder",
                path.display()
            ));
        }
        Ok(folder)
    }

    /// Closes the files that a crash left open, and returns how many entries the folder had.
    fn recover(&mut self, ledger: &Ledger) -> io::Result<usize> {
        let entries = fs::read_dir(&self.path)?.collect::<io::Result<Vec<_>>>()?;
        for entry in &entries {
            let text = entry.file_name().to_string_lossy().into_owned();
            let marked = Name::of_marker(&text);
            let number = marked.or(Name::parse(&text)).map(|name| name.number);
            self.last_number = self.last_number.max(number.unwrap_or_default());
            if let Some(name) = marked
                && let Err(error) = self.repair(name, ledger)
            {
                let path = self.path.join(name.to_string());
                let path = path.display();
                ledger.warn(format!("{path}: left open, and still readable: {error}"));
            }
        }
        Ok(entries.len())
    }

    fn repair(&self, name: Name, ledger: &Ledger) -> io::Result<()> {
        let path = self.path.join(name.to_string());
        if !path.try_exists()? {
            return fs::remove_file(marker(&path));
        }
        let Extent { whole, tail } = Extent::scan(&path)?;
        let mut file = File::options().read(true).write(true).open(&path)?;
        if tail == Some(Tail::Damaged) {
            let aside = self.path.join(format!(".{name}.damaged"));
            let mut copy = private::create(&aside)?;
            file.seek(SeekFrom::Start(whole))?;
            io::copy(&mut file, &mut copy)?;
            copy.sync_all()?;
            sync(&self.path)?;
            let (path, aside) = (path.display(), aside.display());
            ledger.warn(format!(
                "{path}: it is damaged from byte {whole}; that part is moved to {aside}"
            ));
        }
        file::close(&file, &path, whole)
    }

    /// Tells scripts where to send. The file appears whole, and goes when the recorder stops.
    pub(crate) fn publish(&self, endpoints: &[String]) -> io::Result<()> {
        let document = json!({
            "schema": "tracewhy.endpoints/1",
            "pid": std::process::id(),
            "endpoints": endpoints,
        });
        let draft = self.path.join(format!("{ENDPOINTS}.draft"));
        private::create(&draft)
            .and_then(|mut file| writeln!(file, "{document:#}"))
            .and_then(|()| fs::rename(&draft, self.path.join(ENDPOINTS)))
            .inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn withdraw(&self) {
        let _ = fs::remove_file(self.path.join(ENDPOINTS));
    }

    pub(super) fn begin(&mut self, signal: Signal, encoding: Encoding) -> io::Result<OpenFile> {
        self.last_number += 1;
        let name = Name {
            signal,
            encoding,
            number: self.last_number,
        };
        let file = OpenFile::create(self.path.join(name.to_string()))?;
        sync(&self.path)?;
        Ok(file)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.withdraw();
    }
}

/// Makes a folder and its parents, each of which is on disk only once its own parent is synced.
fn create(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = path
        .ancestors()
        .take_while(|folder| !folder.exists())
        .count();
    private::create_folder(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync)
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
