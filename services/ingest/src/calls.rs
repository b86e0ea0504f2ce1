//! Every call to an endpoint goes through here, so that none escapes the meter or the chain check.

use std::{ops::Range, sync::Arc};

use rimba_chain::{
    CHECKPOINTS_PER_PAGE, Client, Cursor, Decoder, Error, Limits, Page, PageEnd, Streamed, Subscription,
};
use rimba_core::{Millis, chain::Checkpoint, rounds::Source};
use tokio::time::Instant;

use crate::{
    meter::Meter,
    pool::{EndpointPool, Link},
    trouble::Trouble,
};

/// Above mainnet's rate.
const MESSAGES_PER_SECOND: f64 = 5.0;
/// A node's queue and our receive window hold no more than this; then the node closes the stream.
const MOST_UNREAD: f64 = 1_000.0;

pub(crate) struct Live<'a> {
    pub link: Arc<Link>,
    subscription: Subscription,
    meter: Option<&'a Meter>,
    /// Since when messages may have been piling up. `None` while it is being read, and once it has ended.
    unread_since: Option<Instant>,
}

impl<'a> EndpointPool<'a> {
    /// Opens a stream. It asks again for the node's height, which tells what the last stream missed.
    pub async fn subscribe(&self, rank: usize) -> Result<Live<'a>, Trouble> {
        let link = self.connect(rank).await?;
        self.pacer(rank).count_call();
        self.pay(rank, 1).await?;
        let subscription = link.client.subscribe().await.map_err(quiet)?;
        Ok(Live { link, subscription, meter: self.meter(rank), unread_since: Some(Instant::now()) })
    }

    pub async fn fetch(&self, rank: usize, number: u64) -> Result<Checkpoint, Trouble> {
        let link = self.linked(rank).await?;
        if number < link.info.floor {
            return Err(Error::Lost.into());
        }
        self.take_turn(rank, &link).await?;
        let checkpoint = link.client.get_checkpoint(number, &link.decoder).await.map_err(|error| match error {
            Error::NotFound | Error::Undecodable(_) if number < link.info.objects_floor => Error::Lost,
            error => error,
        })?;
        self.pacer(rank).succeeded();
        Ok(checkpoint)
    }

    /// `None` if the endpoint has pruned the checkpoint.
    pub async fn time_of(&self, rank: usize, number: u64) -> Result<Option<Millis>, Trouble> {
        let link = self.linked(rank).await?;
        self.take_turn(rank, &link).await?;
        match link.client.checkpoint_time(number).await {
            Err(Error::NotFound | Error::Lost) => Ok(None),
            time => Ok(Some(time?)),
        }
    }

    /// One page of checkpoints. Tatum's price for List is not published, so each message is counted
    /// as a streamed one. A whole page is paid for first, and what did not come is given back.
    pub async fn list(
        &self,
        rank: usize,
        range: Range<u64>,
        after: Option<Cursor>,
    ) -> Result<Page<Checkpoint>, Trouble> {
        let link = self.linked(rank).await?;
        self.take_turn(rank, &link).await?;
        let prepaid = CHECKPOINTS_PER_PAGE.min(range.end - range.start) as u32 + 1;
        self.pay(rank, prepaid).await?;
        let page = link.client.list_checkpoints(range, after, &link.decoder).await;
        if let Some(meter) = self.meter(rank) {
            meter.correct(page.messages.cast_signed() - i64::from(prepaid));
        }
        if !matches!(page.end, PageEnd::Failed(_)) {
            self.pacer(rank).succeeded();
        }
        Ok(page)
    }

    pub async fn linked(&self, rank: usize) -> Result<Arc<Link>, Trouble> {
        match self.link(rank) {
            Some(link) => Ok(link),
            None => self.connect(rank).await,
        }
    }

    /// Waits until the endpoint may be called, and pays for the call.
    async fn take_turn(&self, rank: usize, link: &Link) -> Result<(), Trouble> {
        // A stand-in has no rate limit to respect.
        self.pacer(rank).turn(link.decoder.source().is_real()).await;
        self.pay(rank, 1).await
    }

    async fn connect(&self, rank: usize) -> Result<Arc<Link>, Trouble> {
        let (endpoint, chain) = (self.endpoint(rank), &self.ingest.config.chain);
        let limits =
            Limits { call: chain.call_timeout, silence: chain.max_silence, message_bytes: chain.max_message_bytes };
        let client = self.link(rank).map_or_else(|| Client::new(endpoint, limits), |link| Ok(link.client.clone()))?;
        self.pacer(rank).count_call();
        self.pay(rank, 1).await?;
        let info = client.service_info().await?;
        let decoder = Decoder::new(info.chain_id.clone(), endpoint.kind(), self.ingest.config.rules.coins.clone());
        self.admit(rank, Link { client, decoder, info })
    }

    /// The meter may have to wait for the store.
    async fn pay(&self, rank: usize, count: u32) -> Result<(), Trouble> {
        match self.meter(rank) {
            Some(meter) => self.ingest.clock.excluding(meter.spend(count)).await,
            None => Ok(()),
        }
    }

    fn meter(&self, rank: usize) -> Option<&'a Meter> {
        (self.endpoint(rank).kind() == Source::Tatum).then_some(&self.ingest.meter)
    }
}

impl Live<'_> {
    pub async fn next(&mut self) -> Result<Streamed, Trouble> {
        if let Some(meter) = self.meter {
            meter.spend(1).await?;
        }
        self.unread_since = None;
        let streamed = self.subscription.next(&self.link.decoder).await.map_err(quiet)?.ok_or(Trouble::Fruitless)?;
        self.unread_since = Some(Instant::now());
        Ok(streamed)
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        if let Some((meter, since)) = self.meter.zip(self.unread_since) {
            meter.correct((since.elapsed().as_secs_f64() * MESSAGES_PER_SECOND).ceil().min(MOST_UNREAD) as i64);
        }
    }
}

/// The node has just answered a call, so a stream that says nothing may only mean a halted chain.
fn quiet(error: Error) -> Trouble {
    match error {
        Error::Silent(limit) => Trouble::Quiet(limit),
        error => error.into(),
    }
}
