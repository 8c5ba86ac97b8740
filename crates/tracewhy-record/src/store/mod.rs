//! The thread that writes requests, and syncs each group of them once.

mod file;
mod folder;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::sync::oneshot;
use tracewhy_input::recording::{Encoding, Signal};
use tracewhy_telemetry::Admitted;

use self::file::OpenFile;
use crate::RecordOptions;
use crate::ledger::Ledger;
use crate::refusal::{Reason, Refusal};

pub(crate) use self::folder::Folder;

/// One request, ready to be written.
pub(crate) struct Batch {
    pub(crate) signal: Signal,
    pub(crate) encoding: Encoding,
    /// A gzip member, whose checksum later tells a whole request from a torn one.
    pub(crate) member: Vec<u8>,
    pub(crate) records: u64,
    pub(crate) damaged: Option<(u64, String)>,
}

impl Batch {
    pub(crate) fn new(signal: Signal, encoding: Encoding, request: Admitted) -> io::Result<Self> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&request.stored)?;
        Ok(Self {
            signal,
            encoding,
            member: encoder.finish()?,
            records: request.records,
            damaged: request.damaged,
        })
    }
}

type Job = (Batch, oneshot::Sender<Result<(), Refusal>>);

/// The way to the writer. The server's budget bounds what waits in it.
pub(crate) struct Queue(Sender<Job>);

impl Queue {
    /// Succeeds once the batch is on disk.
    pub(crate) async fn store(&self, batch: Batch) -> Result<(), Refusal> {
        let (done, outcome) = oneshot::channel();
        // With the writer gone the job is dropped, which the next line sees.
        let _ = self.0.send((batch, done));
        let gone = |_| Err(Reason::Disk.because("the writer has stopped; restart the recorder"));
        outcome.await.unwrap_or_else(gone)
    }
}

/// Dropping it waits until every [`Queue`] is gone and the files are closed.
pub(crate) struct Store(Option<JoinHandle<()>>);

impl Store {
    pub(crate) fn start(
        folder: Folder,
        options: &RecordOptions,
        ledger: &Arc<Ledger>,
    ) -> io::Result<(Self, Queue)> {
        let (queue, jobs) = mpsc::channel();
        let writer = Writer {
            open: BTreeMap::new(),
            folder,
            rotate_size: options.rotate_size,
            rotate_age: options.rotate_age,
            ledger: Arc::clone(ledger),
        };
        let builder = thread::Builder::new().name("writer".into());
        let thread = builder.spawn(move || writer.run(&jobs))?;
        Ok((Self(Some(thread)), Queue(queue)))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

type Stream = (Signal, Encoding);

struct Writer {
    /// Before the folder, so that the files are closed before its lock is let go.
    open: BTreeMap<Stream, OpenFile>,
    folder: Folder,
    rotate_size: u64,
    rotate_age: Duration,
    ledger: Arc<Ledger>,
}

impl Writer {
    fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            let oldest = self.open.values().map(OpenFile::age).max();
            let patience = oldest.map_or(Duration::MAX, |age| self.rotate_age.saturating_sub(age));
            match jobs.recv_timeout(patience) {
                Ok(first) => self.commit([first].into_iter().chain(jobs.try_iter())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.open
                .retain(|_, file| file.length() < self.rotate_size && file.age() < self.rotate_age);
        }
    }

    /// Writes all that came while the last group was being synced.
    fn commit(&mut self, jobs: impl Iterator<Item = Job>) {
        let mut groups: BTreeMap<Stream, Vec<Job>> = BTreeMap::new();
        for job in jobs {
            let stream = (job.0.signal, job.0.encoding);
            groups.entry(stream).or_default().push(job);
        }
        for (stream, group) in groups {
            let members = group.iter().map(|(batch, _)| &batch.member[..]);
            let outcome = self.append(stream, members).map_err(|error| {
                Reason::Disk.because(format!(
                    "cannot write the recording: {}; it goes on once the disk has room",
                    tracewhy_io::describe(&error)
                ))
            });
            for (batch, done) in group {
                if outcome.is_ok() {
                    self.ledger.stored(&batch);
                }
                let _ = done.send(outcome.clone());
            }
        }
    }

    /// A file on which anything failed is closed: after a failed sync, the next proves nothing.
    fn append<'a>(
        &mut self,
        stream: Stream,
        members: impl Iterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        let mut file = match self.open.remove(&stream).filter(OpenFile::exists) {
            Some(file) => file,
            None => self.folder.begin(stream.0, stream.1)?,
        };
        file.append(members)?;
        self.open.insert(stream, file);
        Ok(())
    }
}
