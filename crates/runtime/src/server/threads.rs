//! The threads that answer requests, apart from those that follow the streams.
//!
//! Predict is faster here. The allocator has a heap for each thread, so a request's many small allocations are not
//! scattered among a replica's state.

use tokio::runtime::{Builder, Handle, Runtime};

pub(super) struct Threads {
    pub handle: Handle,
    runtime: Option<Runtime>,
}

impl Threads {
    /// As many as the calling runtime has.
    pub(super) fn start() -> std::io::Result<Self> {
        let count = Handle::current().metrics().num_workers();
        let runtime = Builder::new_multi_thread().worker_threads(count).thread_name("requests").enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }
}

impl Drop for Threads {
    /// A plain drop would wait for the threads, which tokio forbids inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
