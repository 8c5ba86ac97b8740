//! `tracewhy._native`. It runs the commands themselves, so it has no logic of its own.

mod host;
mod waiting;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::sync::Arc;

    use pyo3::exceptions::{PyException, PyValueError};
    use pyo3::prelude::*;
    use pyo3::pybacked::PyBackedBytes;
    use tracewhy::cli::{self, Failure, Format, Host, guarded};
    use tracewhy_summary::shard;

    use crate::host::{Cluster, function};
    use crate::waiting::{raised, run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyclass(frozen)]
    struct Answer(cli::Answer);

    fn shown<T: Send>(
        py: Python<'_>,
        render: impl FnOnce() -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        py.detach(|| guarded(render)).map_err(|it| raised(py, it))
    }

    #[pymethods]
    impl Answer {
        fn json(&self, py: Python<'_>) -> PyResult<String> {
            shown(py, || self.0.json())
        }

        fn text(&self, py: Python<'_>, width: usize) -> PyResult<String> {
            shown(py, || Ok(self.0.text(width)))
        }

        fn html(&self, py: Python<'_>) -> PyResult<Option<String>> {
            shown(py, || self.0.render(Format::Html))
        }

        fn markdown(&self, py: Python<'_>) -> PyResult<Option<String>> {
            shown(py, || self.0.render(Format::Markdown))
        }

        #[getter]
        fn notes(&self) -> Vec<(&'static str, String)> {
            let notes = self.0.notes.iter();
            notes
                .map(|(label, text)| (*label, cli::safe_message(text)))
                .collect()
        }

        #[getter]
        fn status(&self) -> u8 {
            self.0.status
        }
    }

    #[pyfunction]
    #[pyo3(signature = (arguments, *, plan=None, system=None, scorer=None, workers=None))]
    fn answer(
        py: Python<'_>,
        arguments: Vec<OsString>,
        plan: Option<&str>,
        system: Option<(String, Py<PyAny>)>,
        scorer: Option<(String, Py<PyAny>)>,
        workers: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Answer> {
        let cluster = workers.map(Cluster::new).transpose()?.map(Arc::new);
        let host = Host {
            plan: plan
                .map(serde_json::from_str)
                .transpose()
                .map_err(|it| PyValueError::new_err(format!("plan: {it}")))?,
            system: system.map(function),
            scorer: scorer.map(function),
            workers: cluster.clone().map(|it| it as _),
            keeps_pages: true,
        };
        let answer = run(py, 0, move || cli::answer(arguments, &host));
        answer.map(Answer).map_err(|error| {
            let is_interrupt = !error.is_instance_of::<PyException>(py);
            cluster
                .and_then(|it| it.raised())
                .filter(|_| !is_interrupt)
                .unwrap_or(error)
        })
    }

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| cli::main(arguments))
    }

    #[pyfunction]
    fn remove_temporary_files() {
        tracewhy_io::temp::remove_all();
    }

    #[pyfunction]
    fn bundle_duckdb(program: OsString) {
        tracewhy_sql::bundle_duckdb(program);
    }

    /// A worker runs as many tasks as it has threads, so each of these three takes one.
    #[pyfunction]
    fn work(
        py: Python<'_>,
        arguments: Vec<OsString>,
        task: PyBackedBytes,
    ) -> PyResult<Vec<Vec<u8>>> {
        run(py, 1, move || cli::work(arguments, &task))
    }

    #[pyfunction]
    fn summarise(
        py: Python<'_>,
        request: PyBackedBytes,
        parcels: Vec<PyBackedBytes>,
    ) -> PyResult<Vec<u8>> {
        run(py, 1, move || {
            shard::answer(
                &request,
                &slices(&parcels),
                tracewhy::Options::default().memory,
            )
            .map_err(failed)
        })
    }

    #[pyfunction]
    fn merge(py: Python<'_>, answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
        run(py, 1, move || {
            shard::merge(&slices(&answers)).map_err(failed)
        })
    }

    fn slices(all: &[PyBackedBytes]) -> Vec<&[u8]> {
        all.iter().map(|it| &**it).collect()
    }

    fn failed(cause: std::io::Error) -> Failure {
        Failure::environment(format!("a worker cannot summarise its records: {cause}"))
    }
}
