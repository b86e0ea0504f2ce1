//! One subscriber's stream.

use std::{sync::Arc, time::Duration};

use crate::api::field;
use futures::{StreamExt, stream::BoxStream};
use prometheus_client::metrics::gauge::Gauge;
use rimba_api::v1::{SubscribeCallsRequest, SubscribeCallsResponse};
use rimba_core::{Invalid, rounds::Record};
use rimba_ledger::{LedgerEntry, lookup};
use rimba_streams::{Error, Position, Stream};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::{Delivery, Event, Feed, News};
use crate::{
    api::filter::RoundFilter,
    server::access::{Caller, Slot},
};

const HEARTBEAT: Duration = Duration::from_secs(5);
/// An event that has waited this long for its subscriber is history.
const BEHIND: Duration = Duration::from_secs(30);
/// Events taken at a time, which bounds what a stalled subscriber holds.
const PAGE: usize = 64;
const PAGE_PAYEES: usize = 1_000;

type Subscription<T = Delivery> = BoxStream<'static, Result<T, Status>>;

/// Counts a subscriber for as long as its stream lives.
struct Presence {
    subscribers: Gauge,
    _slot: Slot,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.subscribers.dec();
    }
}

struct Page {
    events: Vec<Arc<Event>>,
    /// Where the cursor stands once they are sent.
    end: Position,
    from_store: bool,
}

impl Page {
    /// Ends it early if its events are large, since a stalled subscriber keeps its page.
    fn lightened(mut self) -> Self {
        let mut payees = 0;
        if let Some(last) = self.events.iter().position(|event| {
            payees += event.payees();
            payees > PAGE_PAYEES
        }) {
            self.end = self.events[last].position;
            self.events.truncate(last + 1);
        }
        self
    }
}

impl Feed {
    pub(super) async fn subscribe(
        &self,
        caller: &Caller,
        request: &SubscribeCallsRequest,
    ) -> Result<Subscription, Status> {
        let presence = Presence { _slot: caller.open_stream()?, subscribers: self.0.context.metrics.subscribers() };
        presence.subscribers.inc();
        self.open(request, Some(presence)).await
    }

    /// For the process's own use: it is not counted as a subscriber.
    pub async fn listen(
        &self,
        request: &SubscribeCallsRequest,
    ) -> Result<Subscription<SubscribeCallsResponse>, Status> {
        Ok(self.open(request, None).await?.map(|delivery| delivery?.decoded()).boxed())
    }

    async fn open(&self, request: &SubscribeCallsRequest, presence: Option<Presence>) -> Result<Subscription, Status> {
        let context = &self.0.context;

        let after = field::optional("after_cursor", &request.after_cursor, |text| {
            text.parse::<Position>().map_err(|problem| Invalid::new(text, problem))
        })?;
        let filter = RoundFilter::of_subscription(request, &self.coins().await?)?;
        let epoch = self.0.ring.read().epoch;
        let now = self.catch_up().await?;
        let mut cursor = after.unwrap_or(now);
        if !self.is_in_ledger(cursor).await? {
            return Err(Status::out_of_range(format!(
                "after_cursor: this ledger does not hold {cursor}. It is another ledger's, or the store lost its newest entries. \
                 The oldest cursor held is 0 and the newest is {now}"
            )));
        }
        let (feed, shutdown, mut changes) = (self.clone(), context.shutdown.clone(), self.changes());
        Ok(Box::pin(async_stream::try_stream! {
            let _presence = presence;
            let (beat, stopping) = (sleep(HEARTBEAT), shutdown.cancelled());
            tokio::pin!(beat, stopping);
            yield Delivery::heartbeat(cursor, feed.0.chain.status(), filter.warning(&feed.0.context.names.now()));
            loop {
                changes.mark_unchanged();
                let page = feed.page(cursor, epoch).await?.lightened();
                let idle = page.end == cursor;
                let names = feed.0.context.names.now();
                for event in &page.events {
                    let wanted = match &event.news {
                        News::Round(round) => filter.match_call(&round.call, &round.roles, &names),
                        News::Gap(..) => Some(Vec::new()),
                    };
                    let Some(wanted) = wanted else { continue };
                    let replayed = page.from_store || event.position.index <= now.index || event.arrived.elapsed() > BEHIND;
                    yield event.deliver(&names, &wanted, feed.0.chain.status(), replayed);
                }
                cursor = page.end;
                tokio::select! {
                    biased;
                    () = &mut stopping => break,
                    () = &mut beat => {}
                    () = std::future::ready(()), if !idle => continue,
                    _ = changes.changed() => continue,
                }
                beat.as_mut().reset(Instant::now() + HEARTBEAT);
                yield Delivery::heartbeat(cursor, feed.0.chain.status(), String::new());
            }
            Err(Status::unavailable("this replica is stopping; resume from your last cursor"))?;
        }))
    }

    /// Fails while the store or this replica is being put right, since a refusal for good would then be wrong.
    async fn is_in_ledger(&self, cursor: Position) -> Result<bool, Status> {
        let store = &self.0.context.store;
        let holds = async |position| store.holds(Stream::Rounds, position).await.map_err(field::store_status);
        if !holds(self.head()).await? {
            return Err(rebuilding());
        }
        if holds(cursor).await? {
            return Ok(true);
        }
        if let Some(archive) = store.archive()
            && archive.will_restore(cursor).await.map_err(field::store_status)?
        {
            return Err(rebuilding());
        }
        // The repair may have ended just now.
        holds(cursor).await
    }

    async fn page(&self, cursor: Position, epoch: u64) -> Result<Page, Status> {
        let floor = {
            let ring = self.0.ring.read();
            if ring.epoch != epoch {
                return Err(rebuilding());
            }
            if cursor.index >= ring.floor {
                let events: Vec<_> = ring.after(cursor.index).take(PAGE).cloned().collect();
                let end = events.get(PAGE - 1).map_or(ring.head, |last| last.position);
                let end = if end.index > cursor.index { end } else { cursor };
                return Ok(Page { events, end, from_store: false });
            }
            ring.floor
        };
        self.stored_page(cursor, floor).await.map_err(field::store_status)?.ok_or_else(rebuilding)
    }

    /// `None` if the store no longer continues from the cursor.
    async fn stored_page(&self, cursor: Position, floor: u64) -> Result<Option<Page>, Error> {
        let store = &self.0.context.store;
        let entries = store.read(Stream::Rounds, cursor.index, PAGE.min((floor - cursor.index) as usize)).await?;
        let Some(end) = entries.last().map(|last| last.position).filter(|_| entries[0].follows(cursor)) else {
            return Ok(None);
        };
        let records = LedgerEntry::decode_all(&entries)?;
        let resolved = records.iter().filter_map(|(_, entry)| {
            if let Record::Outcome(outcome) = &entry.record { Some(outcome.call_entry) } else { None }
        });
        let mut calls = lookup::calls(store, &resolved.collect::<Vec<_>>()).await?.into_iter();
        let book = self.book();
        let events = records.iter().filter_map(|(position, entry)| {
            Some(Event::new(*position, News::of(*position, entry, &book.pages, |_| calls.next())?))
        });
        Ok(Some(Page { events: events.collect(), end, from_store: true }))
    }
}

fn rebuilding() -> Status {
    Status::unavailable(
        "the store lost its newest entries and this replica is rebuilding; resume from your last cursor",
    )
}
