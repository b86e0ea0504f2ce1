//! The List calls, which read a range of the chain's past a page at a time.
//!
//! A node may cut a page short at any point. Only a page that ends at the range's own bound
//! proves that the range was covered.

use std::ops::Range;

use rimba_core::chain::{Address, Checkpoint};
use sui_rpc::proto::sui::rpc::v2::{self as sui, QueryEndReason as Reason, transaction_literal::Predicate};
use tonic::{Response, Status, Streaming};

use crate::{Client, Decoder, Error, Transaction, Undecodable, decode, mask};

/// The most that a node gives in one page. One that allows fewer lowers the limit without a word.
pub const CHECKPOINTS_PER_PAGE: u64 = 50;
const TRANSACTIONS_PER_PAGE: u32 = 500;

/// Where the next page of the same range starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(Vec<u8>);

#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub end: PageEnd,
    /// How many messages the node sent, which is what a provider bills.
    pub messages: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PageEnd {
    /// The node has given all that it has in the range.
    Covered,
    /// The page is full, or the node has done enough work for one call.
    More(Cursor),
    /// The node's index has not reached the end of the range yet.
    IndexBehind,
    /// The call failed, or ended with no reason that we know. The items before that are good.
    Failed(Error),
}

impl Client {
    /// Checkpoints that cannot be decoded are left out, like any that the node skipped.
    pub async fn list_checkpoints(
        &self,
        range: Range<u64>,
        after: Option<Cursor>,
        decoder: &Decoder,
    ) -> Page<Checkpoint> {
        let mut request = sui::ListCheckpointsRequest::default().with_read_mask(mask::checkpoint());
        (request.start_checkpoint, request.end_checkpoint) = (Some(range.start), Some(range.end));
        request.options = Some(options(CHECKPOINTS_PER_PAGE as u32, after));
        let split = |frame: sui::ListCheckpointsResponse| {
            let checkpoint = frame.checkpoint.and_then(|sent| decoder.checkpoint(&sent).ok());
            Ok((checkpoint.filter(|checkpoint| range.contains(&checkpoint.number)), frame.watermark, frame.end))
        };
        self.page(self.rpc().ledger_client().list_checkpoints(request), split).await
    }

    /// The transactions that a wallet signed or was affected by, in a range of checkpoints, oldest first.
    pub async fn list_transactions(
        &self,
        wallet: Address,
        range: Range<u64>,
        after: Option<Cursor>,
    ) -> Page<Transaction> {
        let mut request = sui::ListTransactionsRequest::default().with_read_mask(mask::transaction());
        (request.start_checkpoint, request.end_checkpoint) = (Some(range.start), Some(range.end));
        let (mut signed, mut affected) = (sui::TransactionLiteral::default(), sui::TransactionLiteral::default());
        signed.predicate = Some(Predicate::Sender(sui::SenderFilter::default().with_address(wallet.to_hex())));
        affected.predicate =
            Some(Predicate::AffectedAddress(sui::AffectedAddressFilter::default().with_address(wallet.to_hex())));
        request.filter = Some(sui::TransactionFilter::any([signed, affected]));
        request.options = Some(options(TRANSACTIONS_PER_PAGE, after));
        let split = |frame: sui::ListTransactionsResponse| {
            Ok((frame.transaction.as_ref().map(decode::transaction).transpose()?, frame.watermark, frame.end))
        };
        self.page(self.rpc().ledger_client().list_transactions(request), split).await
    }

    async fn page<F, T>(
        &self,
        call: impl Future<Output = Result<Response<Streaming<F>>, Status>>,
        split: impl Fn(F) -> Result<(Option<T>, Option<sui::Watermark>, Option<sui::QueryEnd>), Undecodable>,
    ) -> Page<T> {
        let (mut items, mut messages, limit) = (Vec::new(), 0, self.limits.call);
        let read = async {
            let mut frames = self.within(limit, call).await?.into_inner();
            while let Some(frame) = self.within(limit, frames.message()).await? {
                messages += 1;
                let (item, watermark, end) = split(frame)?;
                items.extend(item);
                let cursor = watermark.and_then(|watermark| watermark.cursor);
                match (end.map(|end| end.reason()), cursor) {
                    (None, _) => {}
                    (Some(Reason::CheckpointBound), _) => return Ok(PageEnd::Covered),
                    (Some(Reason::LedgerTip), _) => return Ok(PageEnd::IndexBehind),
                    (Some(Reason::ItemLimit | Reason::ScanLimit), Some(cursor)) => {
                        return Ok(PageEnd::More(Cursor(cursor.into())));
                    }
                    _ => break,
                }
            }
            Err(Error::Unavailable("it ended a list without saying how far it got".into()))
        };
        let end = read.await.unwrap_or_else(PageEnd::Failed);
        Page { items, end, messages }
    }
}

fn options(limit: u32, after: Option<Cursor>) -> sui::QueryOptions {
    let mut options = sui::QueryOptions::default();
    (options.limit, options.after) = (Some(limit), after.map(|cursor| cursor.0.into()));
    options
}
