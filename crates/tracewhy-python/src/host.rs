//! Python objects in the places of commands and of workers.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tracewhy::cli::Workers;
use tracewhy::experiment::Function;

/// From an identity, and a function from JSON to whether it succeeded and its JSON or its error.
pub(crate) fn function((identity, function): (String, Py<PyAny>)) -> Function {
    Function::new(identity, move |input| {
        let called = Python::attach(|py| {
            function
                .call1(py, (input.to_string(),))?
                .extract::<(bool, String)>(py)
        });
        match called.map_err(|it| it.to_string())? {
            (true, returned) => serde_json::from_str(&returned).map_err(|it| it.to_string()),
            (false, cause) => Err(cause),
        }
    })
}

/// An object with the methods of [`Workers`].
#[derive(Debug)]
pub(crate) struct Cluster {
    object: Py<PyAny>,
    count: usize,
    /// What it raised, which is the error to show.
    raised: Mutex<Option<PyErr>>,
}

impl Cluster {
    pub(crate) fn new(object: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            count: object.getattr("count")?.extract()?,
            object: object.unbind(),
            raised: Mutex::default(),
        })
    }

    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> io::Result<T> {
        Python::attach(|py| call(self.object.bind(py))).map_err(|error| {
            *self.raised.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            io::Error::other("Python raised an exception")
        })
    }

    pub(crate) fn raised(&self) -> Option<PyErr> {
        self.raised
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }
}

impl Workers for Cluster {
    fn count(&self) -> usize {
        self.count
    }

    fn map(&self, tasks: Vec<Vec<u8>>, shards: usize) -> io::Result<(Vec<Vec<u8>>, usize)> {
        let (outputs, parcels): (Vec<PyBackedBytes>, _) =
            self.call(|it| it.call_method1("map", (tasks, shards))?.extract())?;
        Ok((outputs.iter().map(|it| it.to_vec()).collect(), parcels))
    }

    fn ask(&self, parcels: usize, shards: Range<usize>, request: Vec<u8>) -> io::Result<Vec<u8>> {
        let answer: PyBackedBytes = self.call(|it| {
            Ok(it
                .call_method1("ask", (parcels, shards.start, shards.end, request))?
                .extract()?)
        })?;
        Ok(answer.to_vec())
    }
}
