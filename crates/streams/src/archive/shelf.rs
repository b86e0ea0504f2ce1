//! One stream's segments in an object store. Each is named by its first entry's number, and is only
//! ever created, so two writers cannot make segments that overlap.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, local::LocalFileSystem, path::Path, prefix::PrefixStore};
use parking_lot::Mutex;
use url::Url;

use super::segment;
use crate::{Entry, Error, Position, Stream};

const TIMEOUT: Duration = Duration::from_secs(20);
const CACHED: usize = 4;
const SUFFIX: &str = ".segment.gz";

pub(super) type Segment = Arc<[Entry]>;

/// A cloud's keys, region and endpoint come from its usual variables, such as AWS_ACCESS_KEY_ID.
pub(super) fn open(text: &str) -> Result<Arc<dyn ObjectStore>, Error> {
    let refused = |cause: &dyn std::fmt::Display| {
        Error::Refused(format!(
            "archive.url is not usable ({cause}): give file:///FOLDER, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX"
        ))
    };
    let url = Url::parse(text).map_err(|cause| refused(&cause))?;
    let (objects, prefix): (Box<dyn ObjectStore>, Path) = match url.scheme() {
        "file" => {
            let folder = url.to_file_path().map_err(|()| refused(&"its path is not absolute"))?;
            (
                Box::new(LocalFileSystem::new().with_fsync(true)),
                Path::from_absolute_path(folder).map_err(|cause| refused(&cause))?,
            )
        }
        "s3" | "gs" => {
            let variables =
                std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            let settings = variables.filter(|(name, _)| name.starts_with("AWS_") || name.starts_with("GOOGLE_"));
            object_store::parse_url_opts(&url, settings.map(|(name, value)| (name.to_ascii_lowercase(), value)))
                .map_err(|cause| refused(&cause))?
        }
        _ => return Err(refused(&"its scheme is not known")),
    };
    Ok(Arc::new(PrefixStore::new(objects, prefix)))
}

pub(super) struct Shelf {
    objects: Arc<dyn ObjectStore>,
    pub stream: Stream,
    /// Each segment's first number, ascending, as last listed.
    listed: Mutex<Vec<u64>>,
    /// The segments that were read last, the newest of them first.
    cache: Mutex<VecDeque<Segment>>,
}

impl Shelf {
    pub fn new(objects: Arc<dyn ObjectStore>, stream: Stream) -> Self {
        Self { objects, stream, listed: Mutex::default(), cache: Mutex::default() }
    }

    fn folder(&self) -> &'static str {
        self.stream.key().trim_start_matches("rimba:")
    }

    pub fn name(&self, first: u64) -> Path {
        format!("{}/{first:020}{SUFFIX}", self.folder()).into()
    }

    /// The first number of every segment. The ledger's are many and never deleted, so only its newest are listed again.
    pub async fn list(&self) -> Result<Vec<u64>, Error> {
        let mut firsts = if self.stream == Stream::Rounds { self.listed.lock().clone() } else { Vec::new() };
        let newest = firsts.pop();
        firsts.extend(self.list_from(newest.unwrap_or(1)).await?);
        if newest.is_some_and(|newest| !firsts.contains(&newest)) {
            firsts = self.list_from(1).await?;
        }
        self.listed.lock().clone_from(&firsts);
        Ok(firsts)
    }

    async fn list_from(&self, first: u64) -> Result<Vec<u64>, Error> {
        let listing = self.objects.list_with_offset(Some(&self.folder().into()), &self.name(first - 1));
        let numbers = listing.try_filter_map(async |object| {
            Ok(object.location.filename().and_then(|name| name.strip_suffix(SUFFIX)?.parse::<u64>().ok()))
        });
        let mut firsts: Vec<u64> = in_time(numbers.try_collect()).await?;
        firsts.sort_unstable();
        Ok(firsts)
    }

    /// Where the stream's archive ends.
    pub async fn head(&self) -> Result<Position, Error> {
        let Some(&last) = self.list().await?.last() else { return Ok(Position::START) };
        Ok(end(&self.fetch(last).await?))
    }

    /// Reads a segment from the object store, never from the cache.
    pub async fn fetch(&self, first: u64) -> Result<Segment, Error> {
        let name = self.name(first);
        let file = in_time(async { self.objects.get(&name).await?.bytes().await }).await?;
        let decoded =
            tokio::task::spawn_blocking(move || segment::decode(&file, first)).await.map_err(Into::into).flatten();
        decoded
            .map(Into::into)
            .map_err(|cause| self.damaged(first, format_args!("the archive's segment {name} is damaged: {cause}")))
    }

    /// The segment with this entry.
    pub async fn holding(&self, index: u64) -> Result<Segment, Error> {
        let holds = |segment: &Segment| (segment[0].position.index..=end(segment).index).contains(&index);
        if let Some(cached) = self.cache.lock().iter().find(|segment| holds(segment)) {
            return Ok(cached.clone());
        }
        let mut firsts = self.listed.lock().clone();
        if firsts.last().is_none_or(|last| *last <= index) {
            firsts = self.list().await?;
        }
        let Some(&first) = firsts.iter().rfind(|first| **first <= index) else {
            return Err(Error::Unavailable(format!(
                "the archive has no segment with entry {index} of {}: check archive.url",
                self.stream
            )));
        };
        let segment = Some(self.fetch(first).await?).filter(holds);
        let segment = segment.ok_or_else(|| {
            self.damaged(index, format_args!("the archive lacks the segment after {}", self.name(first)))
        })?;
        let mut cache = self.cache.lock();
        cache.truncate(CACHED - 1);
        cache.push_front(segment.clone());
        Ok(segment)
    }

    pub async fn entry(&self, index: u64) -> Result<Entry, Error> {
        let segment = self.holding(index).await?;
        let Entry { position, payload } = &segment[(index - segment[0].position.index) as usize];
        // A copy, since a slice would keep the whole segment in memory.
        Ok(Entry { position: *position, payload: payload.to_vec().into() })
    }

    /// Writes a segment, and returns where the one with that name ends, which may be another writer's.
    pub async fn create(&self, entries: Vec<Entry>) -> Result<Position, Error> {
        let first = entries[0].position.index;
        let file = tokio::task::spawn_blocking(move || segment::encode(&entries)).await.map_err(Into::into).flatten();
        let file = file.map_err(|cause| Error::Unavailable(format!("a segment cannot be encoded: {cause}")))?;
        let put = async {
            match self.objects.put_opts(&self.name(first), file.into(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
                put => put.map(drop),
            }
        };
        in_time(put).await?;
        Ok(end(&self.fetch(first).await?))
    }

    pub async fn delete(&self, first: u64) -> Result<(), Error> {
        in_time(self.objects.delete(&self.name(first))).await
    }

    pub fn damaged(&self, index: u64, cause: impl std::fmt::Display) -> Error {
        Error::Damaged { stream: self.stream, index, cause: cause.to_string() }
    }
}

pub(super) fn end(entries: &[Entry]) -> Position {
    entries.last().map_or(Position::START, |entry| entry.position)
}

pub(super) async fn in_time<T>(request: impl Future<Output = object_store::Result<T>>) -> Result<T, Error> {
    let answer = tokio::time::timeout(TIMEOUT, request).await;
    let answer = answer.map_err(|_| Error::Unavailable(format!("the archive gave no answer within {TIMEOUT:?}")))?;
    answer.map_err(|cause| Error::Unavailable(format!("the archive failed: {cause}")))
}
