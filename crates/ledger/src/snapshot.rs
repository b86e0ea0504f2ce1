//! Snapshots of a service's fold, so that it need not read the whole ledger at each start.
//!
//! They are only a cache. One that is damaged, made by other code or other settings, or about
//! entries that the ledger does not hold, is ignored. They are kept in compressed parts, so that
//! neither the service nor Redis ever handles one huge value.
//!
//! Each snapshot is a new generation, with keys of its own. An index names the generation in use,
//! and is switched only once the new one is whole. So a crash, or two replicas that save at once,
//! cannot damage the snapshot in use.

use std::io::{self, BufWriter, Write};

use bytes::Bytes;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use memmap2::MmapMut;
use rimba_core::{forecast::Forecaster, rounds::Chance};
use rimba_streams::{Archive, Error, Position, Store, Stream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::io::{StreamReader, SyncIoBridge};
use xxhash_rust::xxh3::xxh3_64;

/// Bytes, after compression.
const PART: usize = 4 << 20;
/// Further parts go to the archive, if the store owns one, so that the store stays small.
const STORED_PARTS: usize = 6;
/// Fewer entries than this are read again in well under a second.
const EVERY: u64 = 20_000;
/// Room for the texts of a fold while it is decoded. It is mapped, so only the pages that are written to take up
/// memory. The allocator would clear all of it.
const SCRATCH: usize = 256 << 20;

/// The parts of one snapshot.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Generation {
    /// Random. Zero stands for the parts from before there was an index, whose keys name no generation.
    id: u64,
    parts: usize,
    /// Whether it has parts in the archive.
    #[serde(default)]
    in_archive: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Manifest {
    maker: u64,
    position: Position,
    generation: Generation,
}

/// Every generation that may have parts in the store, so that none is ever left behind.
#[derive(Default, Serialize, Deserialize)]
struct Index {
    current: Option<Manifest>,
    /// The one being written. A later save takes its place, and it then never becomes current.
    draft: Option<Generation>,
    to_delete: Vec<Generation>,
}

impl Index {
    fn parse(stored: Option<&[u8]>) -> Self {
        // An older store has another manifest under this key. This many parts hold its largest fold.
        let released =
            |_| Self { to_delete: vec![Generation { id: 0, parts: 128, in_archive: false }], ..Self::default() };
        stored.map(|bytes| serde_json::from_slice(bytes).unwrap_or_else(released)).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Snapshots {
    store: Store,
    key: String,
    maker: u64,
}

impl Snapshots {
    /// `settings` are all that the fold depends on besides the ledger. Put a number among them,
    /// and raise it when the fold's types or meaning change.
    pub fn new(store: &Store, service: &str, settings: &impl std::fmt::Debug) -> Self {
        let code = (env!("CARGO_PKG_VERSION"), Chance::ALL, Forecaster::ALL);
        let maker = xxh3_64(format!("{code:?} {settings:?}").as_bytes());
        Self { store: store.clone(), key: format!("snapshot:{service}"), maker }
    }

    /// Whether the ledger has grown enough since the snapshot of entry `last`.
    pub fn is_due(last: u64, now: u64) -> bool {
        // Further apart as they grow, so that they cost each round the same at any size.
        now >= last + EVERY.max(last / 32)
    }

    /// The fold, and the position that it was taken at.
    pub async fn load<T: DeserializeOwned + Send + 'static>(&self) -> Result<Option<(Position, T)>, Error> {
        let Some(manifest) = self.manifest().await? else { return Ok(None) };
        let fold = self.read(manifest.generation).await?;
        if fold.is_none() {
            // While it is in use, it counts as recent and no other is saved. A start does not depend on this write.
            let retire = |index: &mut Index| {
                let damaged = index.current.take_if(|current| current.generation == manifest.generation);
                index.to_delete.extend(damaged.map(|damaged| damaged.generation));
            };
            _ = self.update(retire).await;
        }
        Ok(fold.map(|fold| (manifest.position, fold)))
    }

    /// `None` if it is damaged.
    async fn read<T: DeserializeOwned + Send + 'static>(&self, generation: Generation) -> Result<Option<T>, Error> {
        let mut parts = Vec::new();
        for part in 0..generation.parts {
            let found = match self.archive_of(generation).filter(|_| part >= STORED_PARTS) {
                Some(archive) => archive.get(&self.key(generation, part)).await?,
                None => self.store.get(&self.key(generation, part)).await?,
            };
            let Some(bytes) = found else { return Ok(None) };
            parts.push(io::Result::Ok(Bytes::from(bytes)));
        }
        // Each part is freed once it is read, so that the fold and all its bytes are never in memory together.
        let frame = FrameDecoder::new(SyncIoBridge::new(StreamReader::new(futures::stream::iter(parts))));
        let decode = || postcard::from_io((frame, &mut MmapMut::map_anon(SCRATCH).ok()?)).ok().map(|(fold, _)| fold);
        Ok(tokio::task::spawn_blocking(decode).await.ok().flatten())
    }

    /// Whether another replica has saved a snapshot recent enough for a ledger of this length.
    pub async fn is_recent(&self, now: u64) -> Result<bool, Error> {
        Ok(self.manifest().await?.is_some_and(|manifest| !Self::is_due(manifest.position.index, now)))
    }

    /// Takes the encoding of the fold at `position`.
    pub async fn save(&self, position: Position, mut encoded: impl AsyncRead + Unpin) -> Result<(), Error> {
        let mut generation = Generation { id: rand::random_range(1..=u64::MAX), parts: 0, in_archive: false };
        self.delete(self.update(|index| index.to_delete.extend(index.draft.replace(generation))).await?).await?;
        loop {
            let (mut bytes, key) = (Vec::new(), self.key(generation, generation.parts));
            if (&mut encoded).take(PART as u64).read_to_end(&mut bytes).await.map_err(unencodable)? == 0 {
                break;
            }
            if let Some(archive) = self.store.archive().filter(|_| generation.parts == STORED_PARTS) {
                generation.in_archive = archive.is_ours().await?;
            }
            // The index knows of a part before it is written.
            generation.parts += 1;
            let grow = |index: &mut Index| match &mut index.draft {
                Some(draft) if draft.id == generation.id => *draft = generation,
                _ => index.to_delete.push(generation),
            };
            self.update(grow).await?;
            match self.archive_of(generation) {
                Some(archive) => archive.put(&key, bytes).await?,
                None => self.store.put(&key, bytes).await?,
            }
        }
        let manifest = Manifest { maker: self.maker, position, generation };
        let switch = |index: &mut Index| match index.draft.take_if(|draft| *draft == generation) {
            Some(_) => index.to_delete.extend(index.current.replace(manifest).map(|old| old.generation)),
            None => index.to_delete.push(generation),
        };
        self.delete(self.update(switch).await?).await
    }

    fn archive_of(&self, generation: Generation) -> Option<&Archive> {
        self.store.archive().filter(|_| generation.in_archive)
    }

    fn key(&self, Generation { id, .. }: Generation, part: usize) -> String {
        if id == 0 { format!("{}:{part}", self.key) } else { format!("{}:{id:016x}:{part}", self.key) }
    }

    /// Changes the index in one step, and returns the generations that are then to be deleted.
    async fn update(&self, change: impl Fn(&mut Index)) -> Result<Vec<Generation>, Error> {
        loop {
            let stored = self.store.get(&self.key).await?;
            let mut index = Index::parse(stored.as_deref());
            change(&mut index);
            let changed = serde_json::to_vec(&index).map_err(|cause| Error::Refused(cause.to_string()))?;
            if self.store.swap(&self.key, stored.as_deref(), &changed).await? {
                return Ok(index.to_delete);
            }
        }
    }

    async fn delete(&self, generations: Vec<Generation>) -> Result<(), Error> {
        for generation in generations {
            for key in (0..generation.parts).map(|part| self.key(generation, part)) {
                self.store.delete(&key).await?;
                if let Some(archive) = self.archive_of(generation) {
                    archive.delete(&key).await?;
                }
            }
            // A displaced replica may have written more parts meanwhile, and listed them again.
            let unlist = |index: &mut Index| {
                let listed = index.to_delete.iter().position(|listed| *listed == generation);
                listed.into_iter().for_each(|position| _ = index.to_delete.remove(position));
            };
            self.update(unlist).await?;
        }
        Ok(())
    }

    async fn manifest(&self) -> Result<Option<Manifest>, Error> {
        let stored = Index::parse(self.store.get(&self.key).await?.as_deref()).current;
        let Some(manifest) = stored.filter(|manifest| manifest.maker == self.maker) else { return Ok(None) };
        Ok(self.store.holds(Stream::Rounds, manifest.position).await?.then_some(manifest))
    }
}

/// Holds a fold's encoding until it is saved. Writing never waits for the reader, and what is read is freed.
pub struct Spool(UnboundedSender<io::Result<Bytes>>);

impl Spool {
    pub fn open() -> (Self, impl AsyncRead + Unpin) {
        let (sender, receiver) = unbounded();
        (Self(sender), StreamReader::new(receiver))
    }

    /// Takes long on a large fold: call it off the async threads.
    pub fn encode(mut self, fold: &impl Serialize) -> Result<(), Error> {
        write(fold, &mut self)?.0.close_channel();
        Ok(())
    }
}

/// The reader of an unfinished encoding fails, so that a part never replaces a whole snapshot.
impl Drop for Spool {
    fn drop(&mut self) {
        _ = self.0.unbounded_send(Err(io::Error::other("the encoding stopped before its end")));
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A reader that has gone reports its own failure.
        _ = self.0.unbounded_send(Ok(Bytes::copy_from_slice(bytes)));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Encodes a fold that nothing waits for. Its bytes are made only as they are read, so they are never all in memory.
pub fn encode_lazily(fold: impl Serialize + Send + 'static) -> impl AsyncRead + Unpin {
    let (reader, writer) = tokio::io::duplex(1 << 20);
    tokio::task::spawn_blocking(move || write(&fold, SyncIoBridge::new(writer)).map(drop));
    reader
}

fn write<W: Write>(fold: &impl Serialize, out: W) -> Result<W, Error> {
    let info = FrameInfo::new().block_size(BlockSize::Max1MB).block_checksums(true);
    let frame = BufWriter::new(FrameEncoder::with_frame_info(info, out));
    let frame = postcard::to_io(fold, frame).map_err(unencodable)?.into_inner().map_err(unencodable)?;
    frame.finish().map_err(unencodable)
}

fn unencodable(cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("a snapshot cannot be encoded: {cause}"))
}
