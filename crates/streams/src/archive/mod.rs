//! The archive: a tier behind the store, which readers do not see.
//!
//! It holds the whole ledger, and the sightings that the ledger's last entry goes on from. The store
//! always keeps one entry that the archive has too, which shows that they are of the same ledger.

mod keep;
mod mend;
mod segment;
mod shelf;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use object_store::{ObjectStore, ObjectStoreExt, path::Path};

use self::shelf::{Shelf, in_time};
use crate::{Entry, Error, Store, Stream};

pub struct Archive {
    objects: Arc<dyn ObjectStore>,
    /// The store without its archive.
    store: Store,
    rounds: Shelf,
    sightings: Shelf,
    /// How many of the ledger's entries the store keeps.
    keep: u64,
    /// The store was seen to have dropped the ledger's entries before this one.
    floor: AtomicU64,
}

impl Archive {
    pub(crate) fn open(store: Store, url: &str, keep: u64) -> Result<Self, Error> {
        let objects = shelf::open(url)?;
        let [sightings, rounds] = Stream::ALL.map(|stream| Shelf::new(objects.clone(), stream));
        Ok(Self { objects, store, rounds, sightings, keep, floor: AtomicU64::new(0) })
    }

    /// A value that is only a cache, and too large to keep in the store.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        in_time(async {
            match self.objects.get(&cached(key)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => Ok(Some(found?.bytes().await?.into())),
            }
        })
        .await
    }

    pub async fn put(&self, key: &str, value: Vec<u8>) -> Result<(), Error> {
        in_time(self.objects.put(&cached(key), value.into())).await.map(drop)
    }

    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        in_time(async {
            match self.objects.delete(&cached(key)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                deleted => deleted,
            }
        })
        .await
    }

    /// The ledger's entries after this one: what `stored` gives, unless the store has dropped them.
    pub(crate) async fn read(
        &self,
        after: u64,
        limit: usize,
        stored: impl Future<Output = Result<Vec<Entry>, Error>>,
    ) -> Result<Vec<Entry>, Error> {
        if after + 1 >= self.floor.load(Relaxed) {
            let entries = stored.await?;
            match entries.first().map(|first| first.position.index).filter(|first| *first > after + 1) {
                Some(floor) => self.floor.store(floor, Relaxed),
                None => return Ok(entries),
            }
        }
        let segment = self.rounds.holding(after + 1).await?;
        Ok(segment.iter().skip_while(|entry| entry.position.index <= after).take(limit).cloned().collect())
    }

    /// Fills in the ledger's entries that the store has dropped.
    pub(crate) async fn fill(&self, indexes: &[u64], found: &mut [Option<Entry>]) -> Result<(), Error> {
        let mut lacking: Vec<_> =
            indexes.iter().copied().zip(found).filter(|(index, found)| *index > 0 && found.is_none()).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let floor = self.store.oldest(Stream::Rounds).await?.index;
        lacking.sort_by_key(|(index, _)| *index);
        for (index, found) in lacking.into_iter().filter(|(index, _)| *index < floor) {
            *found = Some(self.rounds.entry(index).await?);
        }
        Ok(())
    }
}

fn cached(key: &str) -> Path {
    format!("cache/{}", key.replace(':', "-")).into()
}
