//! Reads the ledger entries that the store has dropped.
//!
//! They are in `rounds/`, unless another store has taken the archive over and set them aside. So the
//! segments to read are those whose hashes lead to the store's oldest entry, wherever they are.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use object_store::path::Path;
use tokio::time::Instant;

use super::{
    Archive,
    shelf::{File, LEDGER_SEGMENT, Listing, RUN, RUN_ENTRIES, SUFFIX, Segment, entry_of},
};
use crate::{Entry, Error, Position, Stream};

pub(super) const DISPLACED: &str = "displaced";
/// A take-over is noticed within this time.
const FRESH_FOR: Duration = Duration::from_secs(2);
/// Room for the runs of two readers.
const CACHED_ENTRIES: usize = 3 * RUN_ENTRIES as usize;

/// The segments that lead to the store's oldest entry.
pub(super) struct Lineage {
    oldest: Position,
    listing: Arc<Listing>,
    /// Those of them that were set aside.
    displaced: Listing,
    /// The entries before this one are in `rounds/`.
    base: Entry,
    found_at: Instant,
}

impl Archive {
    /// The ledger's entries after this one: what `stored` gives, unless the store has dropped them.
    pub(crate) async fn read(
        &self,
        after: u64,
        limit: usize,
        stored: impl Future<Output = Result<Vec<Entry>, Error>>,
    ) -> Result<Vec<Entry>, Error> {
        let segment = match self.cached(after + 1) {
            Some(segment) => segment,
            None => {
                let entries = stored.await?;
                if entries.first().is_none_or(|first| first.position.index == after + 1) {
                    return Ok(entries);
                }
                self.read_ahead(after + 1).await?
            }
        };
        Ok(segment.iter().skip_while(|entry| entry.position.index <= after).take(limit).cloned().collect())
    }

    /// The segment with this entry. Those after it are fetched beside it, for the reader's next call.
    async fn read_ahead(&self, index: u64) -> Result<Segment, Error> {
        let lineage = self.lineage(index).await?;
        let is_dropped = |file: &File| file.first < lineage.oldest.index;
        let mut files = lineage.listing.files_from(index).take_while(is_dropped).take(RUN).collect();
        let mut run = self.rounds.fetch_run(&mut files).await.into_iter();
        let first = run.next().transpose()?.map(|segment| self.cache(segment, &lineage));
        run.flatten().for_each(|segment| _ = self.cache(segment, &lineage));
        first.filter(|segment| entry_of(segment, index).is_some()).ok_or_else(|| self.lacks(&lineage.listing, index))
    }

    /// Fills in the ledger's entries that the store has dropped.
    pub(crate) async fn fill(&self, indexes: &[u64], found: &mut [Option<Entry>]) -> Result<(), Error> {
        let mut lacking: Vec<(u64, &mut Option<Entry>)> =
            indexes.iter().copied().zip(found).filter(|(index, found)| *index > 0 && found.is_none()).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let floor = self.store.oldest(Stream::Rounds).await?.index;
        lacking.retain_mut(|(index, found)| {
            **found = self.cached(*index).and_then(|segment| copy_of(&segment, *index));
            *index < floor && found.is_none()
        });
        lacking.sort_by_key(|(index, _)| *index);
        let Some(&(newest, _)) = lacking.last() else { return Ok(()) };
        let lineage = self.lineage(newest).await?;
        let mut files: Vec<File> = lacking.iter().filter_map(|(index, _)| lineage.listing.holding(*index)).collect();
        files.dedup_by_key(|file| file.first);
        let mut files = VecDeque::from(files);
        while !files.is_empty() {
            for segment in self.rounds.fetch_run(&mut files).await {
                let segment = self.cache(segment?, &lineage);
                lacking.retain_mut(|(index, found)| {
                    **found = copy_of(&segment, *index);
                    found.is_none()
                });
            }
        }
        lacking.first().map_or(Ok(()), |(index, _)| Err(self.lacks(&lineage.listing, *index)))
    }

    fn lacks(&self, listing: &Listing, index: u64) -> Error {
        match listing.holding(index) {
            Some(before) => {
                self.rounds.damaged(index, format_args!("the archive lacks the segment after {}", before.name))
            }
            None => not_there(index),
        }
    }

    fn cached(&self, index: u64) -> Option<Segment> {
        self.cache.lock().iter().find(|segment| entry_of(segment, index).is_some()).cloned()
    }

    /// Keeps the part of a segment that the store has dropped. The rest may be another store's.
    fn cache(&self, segment: Segment, lineage: &Lineage) -> Segment {
        let dropped: Segment =
            segment.iter().filter(|entry| entry.position.index < lineage.oldest.index).cloned().collect();
        let mut cache = self.cache.lock();
        cache.push_front(dropped.clone());
        while cache.iter().map(|segment| segment.len()).sum::<usize>() > CACHED_ENTRIES {
            cache.pop_back();
        }
        dropped
    }

    /// A lineage that reaches this entry.
    async fn lineage(&self, index: u64) -> Result<Arc<Lineage>, Error> {
        let known = self.lineage.lock().clone();
        if let Some(known) = &known
            && index < known.oldest.index
            && known.found_at.elapsed() < FRESH_FOR
        {
            return Ok(known.clone());
        }
        let oldest = self.store.read_stored(Stream::Rounds, 0, 1).await?.pop().ok_or_else(|| not_there(index))?;
        let (mut base, mut displaced) = match known.filter(|known| known.oldest == oldest.position) {
            Some(known) => (known.base.clone(), known.displaced.clone()),
            None => (oldest.clone(), Listing::default()),
        };
        let mut listing = self.rounds.list_through(base.position.index).await?;
        if !self.leads_to(&listing, &base).await? {
            self.rounds.forget_listing();
            listing = self.rounds.list_through(base.position.index).await?;
            let set_aside = self.bucket.list(DISPLACED, &DISPLACED.into()).await?;
            while !self.leads_to(&listing, &base).await? {
                let Some((name, segment)) = self.displaced_before(&set_aside, &base).await? else {
                    return Err(self.unrelated(&listing, base.position.index - 1).await?);
                };
                base = segment[0].clone();
                displaced.0.insert(base.position.index, name);
            }
        }
        if !displaced.0.is_empty() {
            let own = &mut Arc::make_mut(&mut listing).0;
            own.split_off(&base.position.index);
            own.extend(displaced.0.clone());
        }
        let lineage = Arc::new(Lineage { oldest: oldest.position, listing, displaced, base, found_at: Instant::now() });
        Ok(self.lineage.lock().insert(lineage).clone())
    }

    /// Why no segment has the store's entry with this number.
    async fn unrelated(&self, listing: &Listing, index: u64) -> Result<Error, Error> {
        let Some(file) = listing.holding(index) else { return Ok(not_there(index)) };
        let is_theirs =
            self.rounds.entry(listing, index).await?.is_some() || (file.next.is_none() && self.is_anothers().await?);
        Ok(match file.next {
            _ if is_theirs => Error::Refused(format!(
                "archive.url holds another ledger's archive: its segment {} does not lead to this store's entries. \
                 Give each ledger an archive of its own",
                file.name
            )),
            Some(_) => self.lacks(listing, index),
            None => not_there(index),
        })
    }

    /// Whether these segments hold the entry before this one.
    async fn leads_to(&self, listing: &Listing, entry: &Entry) -> Result<bool, Error> {
        if entry.position.index == 1 {
            return Ok(true);
        }
        match self.rounds.entry(listing, entry.position.index - 1).await {
            // Only what needs that very segment is to fail for it.
            Err(Error::Damaged { .. }) => Ok(true),
            before => Ok(before?.is_some_and(|before| entry.follows(before.position))),
        }
    }

    /// The displaced segment that holds the entry before this one. Each is named by its last cursor.
    async fn displaced_before(&self, names: &[Path], entry: &Entry) -> Result<Option<(Path, Segment)>, Error> {
        let before = entry.position.index - 1;
        for name in names {
            let cursor = name.as_ref().strip_prefix(DISPLACED).and_then(|rest| rest[1..].strip_suffix(SUFFIX));
            let last = cursor.and_then(|cursor| cursor.parse::<Position>().ok());
            if last.is_some_and(|last| (before..before + LEDGER_SEGMENT).contains(&last.index)) {
                let segment = self.rounds.fetch(&File { first: 0, name: name.clone(), next: None }).await?;
                if entry_of(&segment, before).is_some_and(|before| entry.follows(before.position)) {
                    return Ok(Some((name.clone(), segment)));
                }
            }
        }
        Ok(None)
    }
}

/// A copy, since a slice would keep the whole segment in memory.
fn copy_of(segment: &[Entry], index: u64) -> Option<Entry> {
    entry_of(segment, index).map(|entry| Entry { position: entry.position, payload: entry.payload.to_vec().into() })
}

fn not_there(index: u64) -> Error {
    Error::Unavailable(format!(
        "the archive has no segment with this ledger's entry {index}: check archive.url, and that its folder is mounted"
    ))
}
