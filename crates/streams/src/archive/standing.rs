//! Who owns the archive, and how the store's ledger compares with it. Nothing here writes to the archive
//! but [`Archive::hold`].
//!
//! The archive's object `owner` names one store, by the id in that store's claim.

use object_store::path::Path;
use serde::{Deserialize, Serialize};

use super::{Archive, keep::COPIED, shelf::Listing};
use crate::{Error, Position, Stream};

const CLAIM: &str = "archive:claim";
pub(super) const OWNER: &str = "owner";
const TAKE_OVER: &str = "`rimba restore --take-over`";

/// What a store knows of its archive.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    /// Random. It is empty until the store has met an archive, and then never changes: a store that goes back
    /// to before a take-over is still the owner.
    pub id: String,
    /// The store came from `rimba restore`, so it becomes an owner only by a take-over.
    pub restored: bool,
    /// The archive was seen to hold this many of the store's entries.
    pub archived: u64,
}

impl Claim {
    pub fn fresh() -> Self {
        Self { id: format!("{:032x}", rand::random::<u128>()), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The store holds the archive's last entry, which is this one.
    Whole(Position),
    /// The store has lost entries, and the archive goes on from it up to this one.
    Behind(Position),
    /// The archive cannot be reached, or is not all there, for this reason.
    Away(String),
    /// The store is not archived until a person decides, for this reason.
    Apart(String),
}

impl Archive {
    /// Fails with [`Error::Refused`] if the archive is another ledger's, or the store is empty beside it.
    pub async fn check(&self) -> Result<Standing, Error> {
        let claim = self.claim().await?;
        if claim.restored && !self.is_ours().await? {
            return Ok(Standing::Apart(format!(
                "this store was restored, so it reads the archive and writes nothing to it. If it replaces the store \
                 that was archived, run {TAKE_OVER}"
            )));
        }
        // The store drops only what is archived, so the archive is asked second.
        let least = claim.archived.max(self.store.oldest(Stream::Rounds).await?.index.saturating_sub(1));
        let (owner, listing) = tokio::try_join!(self.owner(), self.rounds.list_near(least))?;
        let archived = self.rounds.end(&listing).await?;
        let is_anothers = owner.as_ref().is_some_and(|owner| *owner != claim.id);
        let is_all_there = match owner {
            Some(_) if is_anothers => true,
            Some(_) => archived.index >= least,
            None if claim.archived > 0 => false,
            // An archive from before there were owners, or a new one.
            None if least > 0 || self.store.get(COPIED).await?.is_some() => {
                archived.index >= least && self.bucket.get(&self.rounds.name(1)).await?.is_some()
            }
            None => true,
        };
        if !is_all_there {
            return Ok(Standing::Away(format!(
                "archive.url lacks what this store has archived: check it, and that its folder is mounted. To move to \
                 a new archive, copy the old one's files there, or run {TAKE_OVER} if the store has dropped nothing"
            )));
        }
        match self.compare(&listing, archived).await? {
            // A store that went back to before its claim is still repaired, though it cannot prove that it is the owner.
            Some(behind @ Standing::Behind(_)) if !is_anothers || claim.archived == 0 => return Ok(behind),
            Some(standing) if !is_anothers => return Ok(standing),
            Some(_) => {}
            None => self.check_is_same_ledger().await?,
        }
        let cause = if is_anothers {
            "another store owns the archive"
        } else {
            "the store and its archive have different entries"
        };
        Ok(Standing::Apart(format!(
            "{cause}, so this store keeps its own ledger and is not archived. To archive it, run {TAKE_OVER} on it. \
             To go on from the archive instead, run that on an empty store"
        )))
    }

    /// `None` if neither ledger is the start of the other.
    pub(super) async fn compare(&self, listing: &Listing, archived: Position) -> Result<Option<Standing>, Error> {
        let head = self.store.head(Stream::Rounds).await?;
        if archived.index <= head.index {
            return Ok(self.store.holds(Stream::Rounds, archived).await?.then_some(Standing::Whole(archived)));
        }
        if head == Position::START {
            return Err(Error::Refused(format!(
                "the store is empty, but the archive holds a ledger of {} entries. Run `rimba restore` with \
                 --take-over, or give a new ledger an archive.url of its own",
                archived.index
            )));
        }
        let is_prefix = self.rounds.entry(listing, head.index).await?.is_some_and(|entry| entry.position == head);
        Ok(is_prefix.then_some(Standing::Behind(archived)))
    }

    /// A ledger's first entry holds a random number, so it tells one ledger from another.
    pub(super) async fn check_is_same_ledger(&self) -> Result<(), Error> {
        let listing = self.rounds.list_through(1).await?;
        let Some(theirs) = self.rounds.entry(&listing, 1).await? else { return Ok(()) };
        if self.read(0, 1, self.store.read_stored(Stream::Rounds, 0, 1)).await?.first() != Some(&theirs) {
            return Err(Error::Refused(format!(
                "archive.url holds another ledger's archive: its segment {} is not this store's. Give each ledger an \
                 archive of its own",
                self.rounds.name(1)
            )));
        }
        Ok(())
    }

    /// Fails unless a new ledger may begin.
    pub(crate) async fn check_is_empty(&self) -> Result<(), Error> {
        let listing = self.rounds.list_from(1).await?;
        self.compare(&listing, self.rounds.end(&listing).await?).await.map(drop)
    }

    /// Whether a cursor that the store lacks will be there again once the store is repaired.
    pub async fn will_restore(&self, cursor: Position) -> Result<bool, Error> {
        if cursor.index <= self.store.head(Stream::Rounds).await?.index {
            return Ok(false);
        }
        Ok(matches!(self.check().await?, Standing::Behind(archived) if archived.index >= cursor.index))
    }

    /// Whether the archive names this store as its owner.
    pub async fn is_ours(&self) -> Result<bool, Error> {
        Ok(self.owner().await? == Some(self.claim().await?.id))
    }

    pub(super) async fn is_anothers(&self) -> Result<bool, Error> {
        let claim = self.claim().await?;
        Ok(!claim.restored && self.owner().await?.is_some_and(|owner| owner != claim.id))
    }

    /// Becomes the owner of an archive that has none.
    pub(super) async fn hold(&self) -> Result<(), Error> {
        let claim = self.identify().await?;
        if claim.archived == 0 && !claim.restored {
            self.bucket.create(&OWNER.into(), claim.id.into()).await?;
        }
        self.confirm_ours().await
    }

    /// Asked before each change, since a folder can be unmounted, or an archive taken over, at any moment.
    pub(super) async fn confirm_ours(&self) -> Result<(), Error> {
        let gone = || Error::Unavailable("the archive no longer names this store as its owner".into());
        self.is_ours().await?.then_some(()).ok_or_else(gone)
    }

    async fn owner(&self) -> Result<Option<String>, Error> {
        Ok(self.bucket.get(&Path::from(OWNER)).await?.map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
    }

    pub(super) async fn claim(&self) -> Result<Claim, Error> {
        parse(self.store.get(CLAIM).await?.as_deref())
    }

    /// Gives the store an id, if it has none.
    pub(super) async fn identify(&self) -> Result<Claim, Error> {
        self.change_claim(|claim| if claim.id.is_empty() { Claim::fresh() } else { claim }).await
    }

    pub(super) async fn change_claim(&self, change: impl Fn(Claim) -> Claim) -> Result<Claim, Error> {
        loop {
            let stored = self.store.get(CLAIM).await?;
            let claim = change(parse(stored.as_deref())?);
            let json = serde_json::to_vec(&claim).map_err(|cause| Error::Refused(cause.to_string()))?;
            if stored.as_ref() == Some(&json) || self.store.swap(CLAIM, stored.as_deref(), &json).await? {
                return Ok(claim);
            }
        }
    }
}

fn parse(stored: Option<&[u8]>) -> Result<Claim, Error> {
    stored.map_or(Ok(Claim::default()), serde_json::from_slice).map_err(|cause| {
        Error::Refused(format!("the key rimba:{CLAIM} is damaged ({cause}): delete it, and run {TAKE_OVER}"))
    })
}
