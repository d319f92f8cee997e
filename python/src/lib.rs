//! `annal._native`: the table of operations, called by name with JSON. The package around it gives it types.

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use annal::hint::FrontEnd;
use annal::operations::{self, Call};
use annal::{Bytes, Caller, Error, ErrorCode, Json, Options, Workspace, WriteState};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

pyo3::create_exception!(
    _native,
    Failure,
    pyo3::exceptions::PyException,
    "Its argument is the error as JSON."
);

/// How soon a waiting call notices Ctrl-C, or that it is cancelled.
const PATIENCE: Duration = Duration::from_millis(50);

/// The process that first opened an engine. A fork of it has none of its threads, those of shared pools included.
static OWNER: AtomicU32 = AtomicU32::new(0);

fn is_forked() -> bool {
    ![0, std::process::id()].contains(&OWNER.load(Relaxed))
}

fn failure(error: Error) -> PyErr {
    let error = error.worded_for(FrontEnd::Python);
    Failure::new_err(
        Json::encode(&error).map_or_else(|_| error.to_string(), |json| json.to_string()),
    )
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs `work` on this thread, without the GIL. Giving up drops it, which stops a read.
fn wait<T: Send>(
    py: Python<'_>,
    cancel: Option<&Cancel>,
    work: impl Future<Output = annal::Result<T>> + Send,
) -> PyResult<T> {
    if is_forked() {
        let error = Error::new(ErrorCode::Closed, "this process was forked from one that had opened a store")
            .with_hint("start it with multiprocessing's `spawn` or `forkserver`, open the store only after the fork, or use `annal.connect`");
        return Err(failure(error));
    }
    let (mut work, waker) = (pin!(work), Waker::from(Arc::new(Unpark(std::thread::current()))));
    loop {
        let polled = py.detach(|| {
            // Taking the GIL back at each step would wait for whichever thread has it.
            let start = Instant::now();
            loop {
                match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                    Poll::Pending if start.elapsed() < PATIENCE => {
                        std::thread::park_timeout(PATIENCE)
                    }
                    polled => return polled,
                }
            }
        });
        if let Poll::Ready(outcome) = polled {
            return outcome.map_err(failure);
        }
        py.check_signals()?;
        if cancel.is_some_and(|it| it.0.load(Relaxed)) {
            return Err(failure(Error::new(ErrorCode::Closed, "the call was cancelled")));
        }
    }
}

/// Ends a call that another thread is making.
#[pyclass(frozen)]
#[derive(Default)]
struct Cancel(AtomicBool);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn set(&self) {
        self.0.store(true, Relaxed);
    }
}

#[pyclass(frozen, weakref)]
struct Store {
    engine: annal::Engine,
    /// That of its workspace.
    #[pyo3(get)]
    project: Option<String>,
}

/// The project, the user and the idempotency key.
type Scope = [Option<String>; 3];

impl Store {
    fn engine_for(&self, [project, user, key]: Scope) -> annal::Engine {
        let engine = project.iter().fold(self.engine.clone(), |it, project| it.in_project(project));
        let engine = user.iter().fold(engine, |it, user| it.for_user(user));
        key.iter().fold(engine, |it, key| it.with_idempotency_key(key))
    }
}

#[pymethods]
impl Store {
    #[new]
    fn open(
        py: Python<'_>,
        folder: PathBuf,
        workspace: Option<PathBuf>,
        caller: &str,
    ) -> PyResult<Self> {
        let _ = OWNER.compare_exchange(0, std::process::id(), Relaxed, Relaxed);
        wait(py, None, async {
            let workspace = workspace.map(Workspace::at).transpose()?;
            let project = workspace.as_ref().map_or(Ok(None), Workspace::project)?;
            let engine =
                annal::Engine::open_with(&folder, Options::default().read_config(&folder)?).await?;
            let engine = workspace
                .into_iter()
                .fold(engine.as_caller(Caller::new(caller)), |it, own| it.in_workspace(own));
            Ok(Self { engine, project })
        })
    }

    fn call(
        &self,
        py: Python<'_>,
        name: &str,
        request: &str,
        scope: Scope,
        file: Option<&[u8]>,
        cancel: Option<&Bound<'_, Cancel>>,
    ) -> PyResult<String> {
        wait(py, cancel.map(Bound::get), async {
            let (project, engine) = (scope[0].clone(), self.engine_for(scope));
            let call = Call {
                named_project: project,
                file: file.unwrap_or_default().into(),
                ..Call::new(engine)
            };
            Ok(operations::call(name, call, &request.parse()?).await?.to_string())
        })
    }

    /// `call` for `write_state`, with the values beside the request. In base64 they would take far longer.
    fn write_state(
        &self,
        py: Python<'_>,
        request: &str,
        values: Vec<Option<PyBackedBytes>>,
        scope: Scope,
        cancel: Option<&Bound<'_, Cancel>>,
    ) -> PyResult<String> {
        wait(py, cancel.map(Bound::get), async {
            let mut request: WriteState = operations::request("write_state", &request.parse()?)?;
            for (write, value) in request.writes.iter_mut().zip(&values) {
                write.value = value.as_ref().map(|it| Bytes(it.to_vec()));
            }
            Ok(Json::encode(&self.engine_for(scope).write_state(request).await?)?.to_string())
        })
    }

    /// The same for `read_state`, with the values beside the reply.
    fn read_state(
        &self,
        py: Python<'_>,
        request: &str,
        scope: Scope,
        cancel: Option<&Bound<'_, Cancel>>,
    ) -> PyResult<(String, Vec<Option<Vec<u8>>>)> {
        wait(py, cancel.map(Bound::get), async {
            let request = operations::request("read_state", &request.parse()?)?;
            let mut page = self.engine_for(scope).read_state(request).await?;
            let values = page.values.iter_mut().map(|it| Some(it.value.take()?.0)).collect();
            Ok((Json::encode(&page)?.to_string(), values))
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if is_forked() {
            return Ok(());
        }
        wait(py, None, async {
            self.engine.close().await;
            Ok(())
        })
    }
}

impl Drop for Store {
    /// Dropping the last handle waits for threads, which a fork does not have.
    fn drop(&mut self) {
        if is_forked() {
            std::mem::forget(self.engine.clone());
        }
    }
}

/// Runs the `annal` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| annal_command::run_with(arguments));
    (0..=2).find(|&code| ExitCode::from(code) == status).unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Cancel, Failure, Store, run_command};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
