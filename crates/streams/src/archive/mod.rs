//! The archive: a tier behind the store, which readers do not see.
//!
//! It holds the whole ledger, and the sightings that the ledger's last entry goes on from. One store
//! owns it. Nothing automatic replaces a ledger entry in either: the archive only extends a store that
//! is a prefix of it, and when the two differ, both are kept until a person decides.

mod bucket;
mod connect;
mod credits;
mod dropped;
mod keep;
mod repair;
mod segment;
mod shelf;
mod standing;
mod take_over;

use std::{collections::VecDeque, sync::Arc};

use object_store::path::Path;
use parking_lot::Mutex;

use self::{
    bucket::Bucket,
    dropped::Lineage,
    shelf::{Segment, Shelf},
};
pub use self::{credits::CREDITS, standing::Standing, take_over::TakenOver};
use crate::{Error, Store, Stream};

pub struct Archive {
    bucket: Arc<Bucket>,
    /// The store without its archive.
    store: Store,
    rounds: Shelf,
    sightings: Shelf,
    /// How many of the ledger's entries the store keeps.
    keep: u64,
    /// Held while a segment is on its way.
    writing: tokio::sync::Mutex<()>,
    lineage: Mutex<Option<Arc<Lineage>>>,
    /// The dropped entries that were read last, the newest of them first.
    cache: Mutex<VecDeque<Segment>>,
    saved_credits: Mutex<Vec<u8>>,
}

impl Archive {
    pub(crate) fn open(store: Store, url: &str, keep: u64) -> Result<Self, Error> {
        let bucket = Arc::new(Bucket::open(url)?);
        Ok(Self {
            rounds: Shelf::new(bucket.clone(), Stream::Rounds),
            sightings: Shelf::new(bucket.clone(), Stream::Sightings),
            bucket,
            store,
            keep,
            writing: Default::default(),
            lineage: Mutex::default(),
            cache: Mutex::default(),
            saved_credits: Mutex::default(),
        })
    }

    /// Fails unless the archive takes conditional writes and deletes. It leaves nothing behind.
    pub async fn try_write(&self) -> Result<(), Error> {
        self.bucket.try_write().await
    }

    /// A value that is only a cache, and too large to keep in the store.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.bucket.get(&cached(key)).await?.map(Into::into))
    }

    pub async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        self.confirm_ours().await?;
        self.bucket.put(&cached(key), value.into()).await
    }

    /// Leaves another store's archive as it is.
    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        if self.is_ours().await? { self.bucket.delete(&cached(key)).await } else { Ok(()) }
    }
}

fn cached(key: &str) -> Path {
    format!("cache/{}", key.replace(':', "-")).into()
}
