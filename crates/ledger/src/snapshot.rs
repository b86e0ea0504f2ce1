//! Snapshots of a service's fold, so that it need not read the whole ledger at each start.
//!
//! They are only a cache. One that is damaged, made by other code or other settings, or about
//! entries that the ledger does not hold, is ignored. They are kept in compressed parts, so that
//! neither the service nor Redis ever handles one huge value.
//!
//! Each snapshot is a new generation, with keys of its own. An index names the generation in use,
//! and is switched only once the new one is whole. So a crash, or two replicas that save at once,
//! cannot damage the snapshot in use.

use std::io::{self, BufReader, Cursor, Read, Write};

use rimba_streams::{Archive, Error, Position, Store, Stream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::{mpsc, oneshot};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// Bytes, before compression.
const PART: usize = 4 << 20;
/// A snapshot of more parts goes to the archive, if the store owns one, so that the store stays small.
const MOST_STORED_PARTS: usize = 12;
/// Fewer entries than this are read again in well under a second.
const EVERY: u64 = 20_000;

/// The parts of one snapshot.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Generation {
    /// Random. Zero stands for the parts that release 0.1.0 left, whose keys name no generation.
    id: u64,
    parts: usize,
    #[serde(default)]
    in_archive: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Manifest {
    maker: u64,
    position: Position,
    generation: Generation,
    checksum: u64,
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
        // Release 0.1.0 kept another manifest under this key. This many parts hold its largest fold.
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
        let maker = xxh3_64(format!("{} {settings:?}", env!("CARGO_PKG_VERSION")).as_bytes());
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
        let fold = self.read(manifest).await?;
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
    async fn read<T: DeserializeOwned + Send + 'static>(&self, manifest: Manifest) -> Result<Option<T>, Error> {
        let (mut parts, mut checksum) = (Vec::new(), Xxh3::new());
        for key in self.keys(manifest.generation) {
            let part = match self.archive_of(manifest.generation) {
                Some(archive) => archive.get(&key).await,
                None => self.store.get(&key).await,
            };
            let Some(part) = part? else { return Ok(None) };
            checksum.update(&part);
            parts.push(part);
        }
        if checksum.digest() != manifest.checksum {
            return Ok(None);
        }
        Ok(tokio::task::spawn_blocking(|| decode(parts)).await.ok().flatten())
    }

    /// Whether another replica has saved a snapshot recent enough for a ledger of this length.
    pub async fn is_recent(&self, now: u64) -> Result<bool, Error> {
        Ok(self.manifest().await?.is_some_and(|manifest| !Self::is_due(manifest.position.index, now)))
    }

    /// Takes what [`encode`] made of the fold at `position`.
    pub async fn save(&self, position: Position, Encoded { count, mut parts }: Encoded) -> Result<(), Error> {
        let in_archive = match self.store.archive() {
            Some(archive) if count > MOST_STORED_PARTS => archive.is_ours().await?,
            _ => false,
        };
        let generation = Generation { id: rand::random_range(1..=u64::MAX), parts: count, in_archive };
        let displaced = self.update(|index| index.to_delete.extend(index.draft.replace(generation))).await?;
        self.delete(displaced).await?;
        let mut checksum = Xxh3::new();
        for key in self.keys(generation) {
            let part = parts.recv().await.ok_or_else(|| unencodable("it ended early"))?;
            checksum.update(&part);
            match self.archive_of(generation) {
                Some(archive) => archive.put(&key, part).await?,
                None => self.store.put(&key, part).await?,
            }
        }
        let manifest = Manifest { maker: self.maker, position, generation, checksum: checksum.digest() };
        let switch = |index: &mut Index| match index.draft.take_if(|draft| *draft == generation) {
            Some(_) => index.to_delete.extend(index.current.replace(manifest).map(|old| old.generation)),
            None => index.to_delete.push(generation),
        };
        self.delete(self.update(switch).await?).await
    }

    fn archive_of(&self, generation: Generation) -> Option<&Archive> {
        self.store.archive().filter(|_| generation.in_archive)
    }

    fn keys(&self, Generation { id, parts, .. }: Generation) -> impl Iterator<Item = String> + use<> {
        let prefix = if id == 0 { self.key.clone() } else { format!("{}:{id:016x}", self.key) };
        (0..parts).map(move |part| format!("{prefix}:{part}"))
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
            for key in self.keys(generation) {
                match self.archive_of(generation) {
                    Some(archive) => archive.delete(&key).await?,
                    None => self.store.delete(&key).await?,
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

/// Frees each part once it is read, so that the fold and all its bytes are never in memory together.
fn decode<T: DeserializeOwned>(parts: Vec<Vec<u8>>) -> Option<T> {
    // Room for the longest text. Only the pages that are written to take up memory.
    let mut scratch = vec![0; parts.len() * PART];
    let joiner = Joiner { part: Cursor::default(), rest: parts.into_iter() };
    postcard::from_io((BufReader::new(joiner), &mut scratch)).ok().map(|(fold, _)| fold)
}

struct Joiner {
    part: Cursor<Vec<u8>>,
    rest: std::vec::IntoIter<Vec<u8>>,
}

impl Read for Joiner {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64
            && let Some(next) = self.rest.next()
        {
            self.part = Cursor::new(lz4_flex::block::decompress(&next, PART).map_err(io::Error::other)?);
        }
        self.part.read(buffer)
    }
}

/// A fold's parts, which may still be in the making.
pub struct Encoded {
    count: usize,
    parts: mpsc::Receiver<Vec<u8>>,
}

/// Takes long on a large fold: call it off the async threads.
pub fn encode(fold: &impl Serialize) -> Result<Encoded, Error> {
    let mut all = Vec::new();
    in_parts(fold, |part| {
        all.push(compress(part));
        true
    })?;
    let (sender, parts) = mpsc::channel(all.len());
    let count = all.into_iter().map_while(|part| sender.try_send(part).ok()).count();
    Ok(Encoded { count, parts })
}

/// As [`encode`], for a fold that nothing waits for. Each part is made only when it can be saved, so
/// they are never all in memory.
pub async fn encode_lazily(fold: impl Serialize + Send + 'static) -> Result<Encoded, Error> {
    let ((counted, count), (sender, parts)) = (oneshot::channel(), mpsc::channel(1));
    tokio::task::spawn_blocking(move || {
        let mut count = 0;
        in_parts(&fold, |_| {
            count += 1;
            true
        })?;
        _ = counted.send(count);
        in_parts(&fold, |part| sender.blocking_send(compress(part)).is_ok())
    });
    Ok(Encoded { count: count.await.map_err(unencodable)?, parts })
}

fn compress(part: &[u8]) -> Vec<u8> {
    // The copy leaves behind the room that was reserved for the worst case.
    lz4_flex::block::compress(part).as_slice().to_vec()
}

/// `take` says whether it wants more.
fn in_parts(fold: &impl Serialize, take: impl FnMut(&[u8]) -> bool) -> Result<(), Error> {
    let mut cutter = postcard::to_io(fold, Cutter { part: Vec::new(), take }).map_err(unencodable)?;
    (cutter.take)(&cutter.part);
    Ok(())
}

fn unencodable(cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("a snapshot cannot be encoded: {cause}"))
}

struct Cutter<F> {
    part: Vec<u8>,
    take: F,
}

impl<F: FnMut(&[u8]) -> bool> Write for Cutter<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART {
            if !(self.take)(&self.part) {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            self.part.clear();
        }
        self.part.write(&bytes[..bytes.len().min(PART - self.part.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
