//! Requests to the archive's folder or bucket, each with a time limit of its own.

use std::{ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::{Error as Failure, ObjectStore, ObjectStoreExt, PutMode, path::Path};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::Error;

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Bucket {
    objects: Arc<dyn ObjectStore>,
    /// What to check when a request is refused.
    access: &'static str,
    /// From the first to the last of the requests that have failed since one was answered.
    silence: Mutex<Option<Range<Instant>>>,
    answered_at: Mutex<Instant>,
    refused_at: Mutex<Option<Instant>>,
}

impl Bucket {
    pub fn open(url: &str) -> Result<Self, Error> {
        let (objects, access) = super::connect::connect(url)?;
        Ok(Self {
            objects,
            access,
            silence: Mutex::default(),
            answered_at: Mutex::new(Instant::now()),
            refused_at: Mutex::default(),
        })
    }

    pub async fn get(&self, name: &Path) -> Result<Option<Bytes>, Error> {
        self.ask(async {
            match self.objects.get(name).await {
                Err(Failure::NotFound { .. }) => Ok(None),
                found => found?.bytes().await.map(Some),
            }
        })
        .await
    }

    pub async fn put(&self, name: &Path, value: Bytes) -> Result<(), Error> {
        self.ask(self.objects.put(name, value.into())).await.map(drop)
    }

    /// Writes an object unless there is one of that name, and says whether it did.
    pub async fn create(&self, name: &Path, value: Bytes) -> Result<bool, Error> {
        self.ask(async {
            match self.objects.put_opts(name, value.into(), PutMode::Create.into()).await {
                Err(Failure::AlreadyExists { .. }) => Ok(false),
                put => put.map(|_| true),
            }
        })
        .await
    }

    pub async fn delete(&self, name: &Path) -> Result<(), Error> {
        self.ask(async {
            match self.objects.delete(name).await {
                Err(Failure::NotFound { .. }) => Ok(()),
                deleted => deleted,
            }
        })
        .await
    }

    /// The names in a folder that sort after this one. The time limit is for each page, not for all.
    pub async fn list(&self, folder: &str, after: &Path) -> Result<Vec<Path>, Error> {
        let (mut listing, mut names) = (self.objects.list_with_offset(Some(&folder.into()), after), Vec::new());
        while let Some(object) = self.ask(listing.try_next()).await? {
            names.push(object.location);
        }
        Ok(names)
    }

    /// Writes an object as a segment is written, tries to write over it, and deletes it.
    pub async fn try_write(&self) -> Result<(), Error> {
        let name = Path::from(format!("cache/doctor-{:016x}", rand::random::<u64>()));
        let failed = |what: &str, cause: Error| Error::Refused(format!("{what}: {cause}"));
        self.create(&name, "first".into()).await.map_err(|cause| {
            failed("it cannot be written, as with read-only keys or a server with no conditional writes", cause)
        })?;
        let overwritten = self.create(&name, "second".into()).await;
        self.delete(&name).await.map_err(|cause| failed("nothing can be deleted from it", cause))?;
        if overwritten? {
            let problem = "its server ignores conditional writes (If-None-Match), so a segment could be overwritten";
            return Err(Error::Refused(problem.into()));
        }
        Ok(())
    }

    /// For how long requests have been failing, with none answered in between.
    pub fn silence(&self) -> Duration {
        self.silence.lock().as_ref().map_or(Duration::ZERO, |silence| silence.end - silence.start)
    }

    /// Whether a request has failed since then for another reason than slowness.
    pub fn has_refused_since(&self, time: Instant) -> bool {
        *self.refused_at.lock() >= Some(time)
    }

    /// Counts a silence only from now on.
    pub fn forget_silence(&self) {
        *self.answered_at.lock() = Instant::now();
        *self.silence.lock() = None;
    }

    async fn ask<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T, Error> {
        let asked = Instant::now();
        let cause = match timeout(TIMEOUT, request).await {
            Ok(Ok(answer)) => {
                self.forget_silence();
                return Ok(answer);
            }
            Ok(Err(cause)) => {
                *self.refused_at.lock() = Some(Instant::now());
                format!("the archive failed ({cause}): check archive.url, and {}", self.access)
            }
            Err(_) => format!("the archive gave no answer within {TIMEOUT:?}"),
        };
        let start = asked.max(*self.answered_at.lock());
        self.silence.lock().get_or_insert(start..start).end = Instant::now();
        Err(Error::Unavailable(cause))
    }
}
