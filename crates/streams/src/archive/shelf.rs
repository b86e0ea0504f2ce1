//! One stream's segments in the bucket. Each is named by its first entry's number, and is only
//! ever created, so two writers cannot make segments that overlap.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use futures::future::join_all;
use object_store::path::Path;
use parking_lot::Mutex;

use super::{bucket::Bucket, segment};
use crate::{Entry, Error, Position, Stream};

pub(super) const SUFFIX: &str = ".segment.gz";
/// The most entries in a stored segment of the ledger.
pub(super) const LEDGER_SEGMENT: u64 = 2_000;
/// Segments are fetched this many at once, or fewer if they would hold over `RUN_ENTRIES`.
pub(super) const RUN: usize = 64;
pub(super) const RUN_ENTRIES: u64 = 4_000;

pub(super) type Segment = Arc<[Entry]>;

/// Segments by their first entry's number.
#[derive(Clone, Default)]
pub(super) struct Listing(pub BTreeMap<u64, Path>);

/// A segment that is yet to be fetched.
pub(super) struct File {
    /// 0 where its name does not say.
    pub first: u64,
    pub name: Path,
    /// The next segment's first number.
    pub next: Option<u64>,
}

impl Listing {
    /// The segment that should hold this entry, and all after it.
    pub fn files_from(&self, index: u64) -> impl Iterator<Item = File> {
        let start = self.0.range(..=index).next_back().map_or(index, |(first, _)| *first);
        self.0.range(start..).map(|(&first, name)| File {
            first,
            name: name.clone(),
            next: self.0.range(first + 1..).next().map(|(next, _)| *next),
        })
    }

    pub fn holding(&self, index: u64) -> Option<File> {
        self.files_from(index).next().filter(|file| file.first <= index)
    }

    pub fn newest(&self) -> Option<File> {
        self.holding(u64::MAX - 1)
    }
}

pub(super) struct Shelf {
    bucket: Arc<Bucket>,
    pub stream: Stream,
    /// As last listed whole.
    listed: Mutex<Arc<Listing>>,
}

impl Shelf {
    pub fn new(bucket: Arc<Bucket>, stream: Stream) -> Self {
        Self { bucket, stream, listed: Mutex::default() }
    }

    pub fn name(&self, first: u64) -> Path {
        format!("{}/{first:020}{SUFFIX}", self.stream.name()).into()
    }

    /// The segments from the one with this number on.
    pub async fn list_from(&self, first: u64) -> Result<Listing, Error> {
        let names = self.bucket.list(self.stream.name(), &self.name(first.saturating_sub(1))).await?;
        let numbered = |name: Path| Some((name.filename()?.strip_suffix(SUFFIX)?.parse().ok()?, name));
        Ok(Listing(names.into_iter().filter_map(numbered).collect()))
    }

    /// The ledger's segments from the one with this entry on. All of a year's would take 58 pages.
    pub async fn list_near(&self, index: u64) -> Result<Listing, Error> {
        let near = self.list_from(index.saturating_sub(LEDGER_SEGMENT)).await?;
        if near.0.is_empty() && index > LEDGER_SEGMENT { self.list_from(1).await } else { Ok(near) }
    }

    /// Every segment up to the one with this entry. The listing is kept, and only extended.
    pub async fn list_through(&self, index: u64) -> Result<Arc<Listing>, Error> {
        let mut listed = self.listed.lock().clone();
        let newest = listed.newest().map_or(0, |newest| newest.first);
        if newest <= index {
            Arc::make_mut(&mut listed).0.extend(self.list_from(newest).await?.0);
            *self.listed.lock() = listed.clone();
        }
        Ok(listed)
    }

    /// For when segments may have been set aside.
    pub fn forget_listing(&self) {
        *self.listed.lock() = Arc::default();
    }

    /// Where the listed segments end.
    pub async fn end(&self, listing: &Listing) -> Result<Position, Error> {
        let Some(newest) = listing.newest() else { return Ok(Position::START) };
        Ok(end(&self.fetch(&newest).await?))
    }

    pub async fn entry(&self, listing: &Listing, index: u64) -> Result<Option<Entry>, Error> {
        let Some(file) = listing.holding(index) else { return Ok(None) };
        Ok(self.find(&file).await?.and_then(|segment| entry_of(&segment, index).cloned()))
    }

    pub async fn fetch(&self, file: &File) -> Result<Segment, Error> {
        self.find(file).await?.ok_or_else(|| Error::Unavailable(format!("the archive has no {}", file.name)))
    }

    /// `None` if it is gone since it was listed.
    pub async fn find(&self, File { first, name, .. }: &File) -> Result<Option<Segment>, Error> {
        let Some(bytes) = self.bucket.get(name).await? else { return Ok(None) };
        // The allocator holds on to what each thread has allocated, and a run of segments uses many threads.
        let buffer = segment::buffer(&bytes);
        let decoded =
            tokio::task::spawn_blocking(move || segment::decode(&bytes, buffer)).await.map_err(Into::into).flatten();
        match decoded {
            Ok(entries) if *first == 0 || entries[0].position.index == *first => Ok(Some(entries.into())),
            Ok(_) => Err(self.damaged(*first, format_args!("the archive's segment {name} has another's name"))),
            Err(cause) => Err(self.damaged(*first, format_args!("the archive's segment {name} is damaged: {cause}"))),
        }
    }

    /// Takes the first of these segments, as many as are fetched at once.
    pub async fn fetch_run(&self, files: &mut VecDeque<File>) -> Vec<Result<Segment, Error>> {
        let (mut run, mut entries) = (Vec::new(), 0);
        while let Some(file) = files.pop_front_if(|_| run.len() < RUN && entries < RUN_ENTRIES) {
            entries += file.next.map_or(1, |next| next - file.first);
            run.push(async move { self.fetch(&file).await });
        }
        join_all(run).await
    }

    /// Writes a segment, and returns where the one with that name ends, which may be another writer's.
    pub async fn create(&self, entries: Vec<Entry>) -> Result<Position, Error> {
        let first = entries[0].position.index;
        let bytes = tokio::task::spawn_blocking(move || segment::encode(&entries)).await.map_err(Into::into).flatten();
        let bytes = bytes.map_err(|cause| Error::Unavailable(format!("a segment cannot be encoded: {cause}")))?;
        let file = File { first, name: self.name(first), next: None };
        self.bucket.create(&file.name, bytes.into()).await?;
        Ok(end(&self.fetch(&file).await?))
    }

    pub fn damaged(&self, index: u64, cause: impl std::fmt::Display) -> Error {
        Error::Damaged { stream: self.stream, index, cause: cause.to_string() }
    }
}

pub(super) fn end(entries: &[Entry]) -> Position {
    entries.last().map_or(Position::START, |entry| entry.position)
}

pub(super) fn entry_of(segment: &[Entry], index: u64) -> Option<&Entry> {
    segment.get(index.checked_sub(segment.first()?.position.index)? as usize)
}
