//! Snapshots of a service's fold, so that it need not read the whole ledger at each start.
//!
//! They are only a cache. One that is damaged, made by other code or other settings, or about
//! entries that the ledger does not hold, is ignored. They are kept in parts, so that neither the
//! service nor Redis ever handles one huge value.

use std::io::{self, Write};

use rimba_streams::{Error, Position, Store, Stream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

const PART: usize = 4 << 20;
/// Fewer entries than this are read again in well under a second.
const EVERY: u64 = 20_000;

#[derive(Serialize, Deserialize)]
struct Manifest {
    maker: u64,
    position: Position,
    bytes: usize,
    checksum: u64,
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
        let mut bytes = Vec::new();
        for part in 0..manifest.bytes.div_ceil(PART) {
            let Some(part) = self.store.get(&format!("{}:{part}", self.key)).await? else { return Ok(None) };
            bytes.extend(part);
        }
        let decode = move || (xxh3_64(&bytes) == manifest.checksum).then(|| postcard::from_bytes(&bytes).ok())?;
        Ok(tokio::task::spawn_blocking(decode).await.ok().flatten().map(|fold| (manifest.position, fold)))
    }

    /// Whether another replica has saved a snapshot recent enough for a ledger of this length.
    pub async fn is_recent(&self, now: u64) -> Result<bool, Error> {
        Ok(self.manifest().await?.is_some_and(|manifest| !Self::is_due(manifest.position.index, now)))
    }

    /// Takes what [`encode`] made of the fold at `position`.
    pub async fn save(&self, position: Position, Encoded(parts): Encoded) -> Result<(), Error> {
        let (mut checksum, mut bytes) = (Xxh3::new(), 0);
        for (number, part) in parts.into_iter().enumerate() {
            checksum.update(&part);
            bytes += part.len();
            self.store.put(&format!("{}:{number}", self.key), part).await?;
        }
        let manifest = Manifest { maker: self.maker, position, bytes, checksum: checksum.digest() };
        self.store
            .put(&self.key, postcard::to_stdvec(&manifest).map_err(|cause| Error::Refused(cause.to_string()))?)
            .await
    }

    async fn manifest(&self) -> Result<Option<Manifest>, Error> {
        let stored = self.store.get(&self.key).await?.and_then(|bytes| postcard::from_bytes::<Manifest>(&bytes).ok());
        let Some(manifest) = stored.filter(|manifest| manifest.maker == self.maker) else { return Ok(None) };
        Ok(self.store.holds(Stream::Rounds, manifest.position).await?.then_some(manifest))
    }
}

pub struct Encoded(Vec<Vec<u8>>);

/// Takes long on a large fold: call it off the async threads.
pub fn encode(fold: &impl Serialize) -> Result<Encoded, Error> {
    postcard::to_io(fold, Encoded(Vec::new()))
        .map_err(|cause| Error::Refused(format!("a snapshot cannot be encoded: {cause}")))
}

impl Write for Encoded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.last_mut().filter(|part| part.len() < PART) {
            Some(part) => part.write(&bytes[..bytes.len().min(PART - part.len())]),
            None => {
                self.0.push(Vec::with_capacity(PART));
                self.write(bytes)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
