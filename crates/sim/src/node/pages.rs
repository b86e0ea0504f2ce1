//! The frames of one List call, by the rules in Sui's protos.

use std::sync::Arc;

use sui_rpc::proto::sui::rpc::v2::{self as sui, QueryEndReason as Reason};
use tonic::Status;

use super::{Cut, ListSupport, faults::within, state::State};

/// An item, if any, with the watermark and the end.
pub(super) type Frame<T> = (Option<T>, sui::Watermark, Option<sui::QueryEnd>);

pub(super) struct Query {
    pub start: Option<u64>,
    /// Exclusive.
    pub end: Option<u64>,
    pub options: Option<sui::QueryOptions>,
    /// The method's page size when none is asked for, and its largest.
    pub sizes: (u32, u32),
}

/// A checkpoint's number, and how many of its items are behind the cursor.
type Place = (u64, u64);

impl State {
    /// `items` gives what the call lists of one checkpoint.
    pub(super) fn list<T>(
        &self,
        query: Query,
        items: impl Fn(Arc<sui::Checkpoint>) -> Vec<T>,
    ) -> Result<Vec<Result<Frame<T>, Status>>, Status> {
        let (faults, options) = (&self.faults.list, query.options.unwrap_or_default());
        match faults.support {
            ListSupport::Offered => {}
            ListSupport::Unimplemented => return Err(Status::unimplemented("")),
            ListSupport::IndexesDisabled => return Err(Status::unavailable("rpc indexes are disabled")),
        }
        let after = options.after.as_deref().map(place).transpose()?;
        let mut at = after.unwrap_or_default().max((query.start.unwrap_or(0), 0));
        if at.0 < self.floor().max(faults.index_floor) {
            return Err(Status::out_of_range(format!("checkpoint {} is pruned", at.0)));
        }
        let limit = options.limit.unwrap_or(query.sizes.0).min(faults.page_limit.unwrap_or(query.sizes.1));
        let indexed = self.height().saturating_sub(faults.index_lag);
        // The first frame has only a watermark, as any may.
        let (mut frames, mut listed, mut scanned) = (vec![(None, watermark(at), None)], 0, 0);
        let reason = 'scan: loop {
            let next = self.chain.after(at.0.saturating_sub(1)).map_or(u64::MAX, |(number, _)| number);
            if query.end.is_some_and(|end| next >= end && end <= indexed + 1) {
                break Reason::CheckpointBound;
            } else if next > indexed {
                break Reason::LedgerTip;
            } else if faults.scan_limit.is_some_and(|most| scanned >= most) {
                break Reason::ScanLimit;
            }
            (at, scanned) = (at.max((next, 0)), scanned + 1);
            let found = self.checkpoint(next).ok().filter(|_| !within(&faults.skipped, next)).map(&items);
            for item in found.into_iter().flatten().skip(at.1 as usize) {
                (at.1, listed) = (at.1 + 1, listed + 1);
                frames.push((Some(item), watermark(at), None));
                if listed >= limit {
                    break 'scan Reason::ItemLimit;
                }
            }
            at = (next + 1, 0);
        };
        let end = sui::QueryEnd::default().with_reason(reason);
        match frames.last_mut() {
            Some(last) if reason == Reason::ItemLimit => last.2 = Some(end),
            _ => frames.push((None, watermark(at), Some(end))),
        }
        let cut = faults.cut_after.filter(|(count, _)| *count < frames.len());
        let reset = cut.filter(|(_, how)| *how == Cut::Error).map(|_| Err(Status::internal("the stream was reset")));
        Ok(frames.into_iter().take(cut.map_or(usize::MAX, |(count, _)| count)).map(Ok).chain(reset).collect())
    }
}

fn watermark((checkpoint, passed): Place) -> sui::Watermark {
    let mut watermark = sui::Watermark::default();
    watermark.cursor = Some([checkpoint.to_be_bytes(), passed.to_be_bytes()].concat().into());
    watermark.checkpoint = checkpoint.checked_sub(1);
    watermark
}

fn place(cursor: &[u8]) -> Result<Place, Status> {
    match cursor.as_chunks() {
        ([checkpoint, passed], []) => Ok((u64::from_be_bytes(*checkpoint), u64::from_be_bytes(*passed))),
        _ => Err(Status::invalid_argument("invalid cursor")),
    }
}

/// tonic drops the frames that it has not flushed when an error follows them, so it gets a turn first.
pub(super) fn stream<T: Send + 'static, R: Send + 'static>(
    frames: Vec<Result<Frame<T>, Status>>,
    response: fn(Frame<T>) -> R,
) -> tonic::codegen::BoxStream<R> {
    Box::pin(async_stream::stream! {
        for frame in frames {
            if frame.is_err() {
                tokio::task::yield_now().await;
            }
            yield frame.map(response);
        }
    })
}
