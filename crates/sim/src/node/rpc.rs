//! The methods that RIMBA calls. The others answer UNIMPLEMENTED.

use std::sync::Arc;

use rimba_core::chain::{Address, Coins};
use sui_rpc::proto::sui::rpc::v2::transaction_literal::Predicate;
use sui_rpc::{
    merge::Merge,
    proto::{
        sui::rpc::v2::{
            self as sui, get_checkpoint_request::CheckpointId, ledger_service_server::LedgerService,
            subscription_service_server::SubscriptionService,
        },
        timestamp_ms_to_proto,
    },
};
use sui_sdk_types::Digest;
use tonic::{Request, Response, Status, codegen::BoxStream};

use super::{
    Cut,
    mask::{self, Mask},
    pages::{self, Query},
    state::{Shared, Step, not_found},
};

pub(super) struct Rpc(pub Arc<Shared>);

#[tonic::async_trait]
impl LedgerService for Rpc {
    async fn get_service_info(
        &self,
        _: Request<sui::GetServiceInfoRequest>,
    ) -> Result<Response<sui::GetServiceInfoResponse>, Status> {
        let state = self.0.lock();
        let newest = state.chain.after(state.height().saturating_sub(1));
        let mut info = sui::GetServiceInfoResponse::default();
        info.chain_id = Some(state.chain.id.0.clone());
        info.checkpoint_height = Some(state.height());
        info.timestamp = newest.map(|(_, time)| timestamp_ms_to_proto(time.max(0) as u64));
        info.lowest_available_checkpoint = Some(state.floor());
        info.lowest_available_checkpoint_objects = Some(state.floor());
        info.server = Some("rimba-stand-in".into());
        Ok(Response::new(info))
    }

    async fn get_checkpoint(
        &self,
        request: Request<sui::GetCheckpointRequest>,
    ) -> Result<Response<sui::GetCheckpointResponse>, Status> {
        let request = request.into_inner();
        let mask = Mask::new(request.read_mask)?;
        let checkpoint = {
            let mut state = self.0.lock();
            let number = match request.checkpoint_id {
                Some(CheckpointId::SequenceNumber(number)) => number,
                None => state.height(),
                Some(_) => return Err(Status::unimplemented("the stand-in finds checkpoints by number only")),
            };
            if let Some(left) = state.faults.not_found_calls.checked_sub(1) {
                state.faults.not_found_calls = left;
                return Err(not_found(number));
            }
            state.checkpoint(number)?
        };
        Ok(Response::new(sui::GetCheckpointResponse::default().with_checkpoint(mask.apply(checkpoint))))
    }

    async fn get_transaction(
        &self,
        request: Request<sui::GetTransactionRequest>,
    ) -> Result<Response<sui::GetTransactionResponse>, Status> {
        let sui::GetTransactionRequest { digest, read_mask, .. } = request.into_inner();
        let tree = mask::checked::<sui::ExecutedTransaction>(read_mask, &["digest"])?;
        let parsed = digest.as_ref().and_then(|digest| Digest::from_base58(digest).ok());
        let parsed = parsed.ok_or_else(|| Status::invalid_argument("invalid digest"))?;
        let missing = || Status::not_found(format!("Transaction {parsed} not found"));
        let checkpoint = {
            let state = self.0.lock();
            state.chain.checkpoint_of(&parsed).and_then(|number| state.checkpoint(number).ok()).ok_or_else(missing)?
        };
        let found = checkpoint.transactions.iter().find(|held| held.digest == digest).ok_or_else(missing)?;
        let transaction = placed(found, &checkpoint, &tree);
        Ok(Response::new(sui::GetTransactionResponse::default().with_transaction(transaction)))
    }

    async fn list_checkpoints(
        &self,
        request: Request<sui::ListCheckpointsRequest>,
    ) -> Result<Response<BoxStream<sui::ListCheckpointsResponse>>, Status> {
        let request = request.into_inner();
        if request.filter.is_some() {
            return Err(Status::unimplemented("the stand-in does not filter checkpoints"));
        }
        let mask = Mask::new(request.read_mask)?;
        let query = Query {
            start: request.start_checkpoint,
            end: request.end_checkpoint,
            options: request.options,
            sizes: (10, 50),
        };
        let frames = self.0.lock().list(query, |checkpoint| vec![mask.apply(checkpoint)])?;
        Ok(Response::new(pages::stream(frames, |(checkpoint, watermark, end)| {
            let mut frame = sui::ListCheckpointsResponse::default();
            (frame.checkpoint, frame.watermark, frame.end) = (checkpoint, Some(watermark), end);
            frame
        })))
    }

    async fn list_transactions(
        &self,
        request: Request<sui::ListTransactionsRequest>,
    ) -> Result<Response<BoxStream<sui::ListTransactionsResponse>>, Status> {
        let request = request.into_inner();
        let tree = mask::checked::<sui::ExecutedTransaction>(request.read_mask, &["digest"])?;
        let wanted = request.filter.as_ref().and_then(wallets);
        let wanted =
            wanted.ok_or_else(|| Status::unimplemented("the stand-in filters only by sender or affected address"))?;
        let signed = |checkpoint: Arc<sui::Checkpoint>| {
            let is_wanted = |held: &&sui::ExecutedTransaction| {
                wanted.iter().any(|&(wallet, is_affected)| match is_affected {
                    true => held.balance_changes.iter().any(|row| row.address().parse() == Ok(wallet)),
                    false => held.transaction().sender().parse() == Ok(wallet),
                })
            };
            checkpoint.transactions.iter().filter(is_wanted).map(|held| placed(held, &checkpoint, &tree)).collect()
        };
        let query = Query {
            start: request.start_checkpoint,
            end: request.end_checkpoint,
            options: request.options,
            sizes: (50, 500),
        };
        let frames = self.0.lock().list(query, signed)?;
        Ok(Response::new(pages::stream(frames, |(transaction, watermark, end)| {
            let mut frame = sui::ListTransactionsResponse::default();
            (frame.transaction, frame.watermark, frame.end) = (transaction, Some(watermark), end);
            frame
        })))
    }
}

/// A transaction on its own, which then says where it is on the chain.
fn placed(
    held: &sui::ExecutedTransaction,
    checkpoint: &sui::Checkpoint,
    tree: &sui_rpc::field::FieldMaskTree,
) -> sui::ExecutedTransaction {
    let mut placed = held.clone();
    placed.checkpoint = checkpoint.sequence_number;
    placed.timestamp = checkpoint.summary.as_ref().and_then(|summary| summary.timestamp);
    sui::ExecutedTransaction::merge_from(&placed, tree)
}

/// The wallet of each term, and whether it is asked for as affected and not as the sender.
fn wallets(filter: &sui::TransactionFilter) -> Option<Vec<(Address, bool)>> {
    let wallet = |term: &sui::TransactionTerm| match &term.literals[..] {
        [literal] if !literal.negated => match literal.predicate.as_ref()? {
            Predicate::Sender(sender) => Some((sender.address().parse().ok()?, false)),
            Predicate::AffectedAddress(affected) => Some((affected.address().parse().ok()?, true)),
            _ => None,
        },
        _ => None,
    };
    filter.terms.iter().map(wallet).collect()
}

/// It knows the built-in coins. A node that lacks List lacks this too.
#[tonic::async_trait]
impl sui::state_service_server::StateService for Rpc {
    async fn get_coin_info(
        &self,
        request: Request<sui::GetCoinInfoRequest>,
    ) -> Result<Response<sui::GetCoinInfoResponse>, Status> {
        if self.0.lock().faults.list.support != super::ListSupport::default() {
            return Err(Status::unimplemented(""));
        }
        let (coins, asked) = (Coins::default(), request.into_inner().coin_type.unwrap_or_default());
        let coin = asked.parse().ok().and_then(|coin_type| coins.get(&coin_type));
        let coin = coin.ok_or_else(|| Status::not_found(format!("Coin type {asked} not found")))?;
        let metadata = sui::CoinMetadata::default().with_decimals(coin.decimals.into());
        Ok(Response::new(sui::GetCoinInfoResponse::default().with_metadata(metadata)))
    }
}

#[tonic::async_trait]
impl SubscriptionService for Rpc {
    async fn subscribe_checkpoints(
        &self,
        request: Request<sui::SubscribeCheckpointsRequest>,
    ) -> Result<Response<BoxStream<sui::SubscribeCheckpointsResponse>>, Status> {
        let request = request.into_inner();
        if request.filter.is_some() {
            return Err(Status::unimplemented("the stand-in does not filter"));
        }
        let mask = Mask::new(request.read_mask)?;
        let shared = self.0.clone();
        let mut changed = shared.changed.subscribe();
        let mut cursor = shared.change(|state| state.open());
        shared.counts.send_modify(|counts| counts.streams += 1);
        let frames = async_stream::stream! {
            while !shared.stop.is_cancelled() {
                let step = shared.lock().step(&mut cursor);
                match step {
                    Step::Send(number, checkpoint) => {
                        let mut frame = sui::SubscribeCheckpointsResponse::default();
                        (frame.cursor, frame.checkpoint) = (Some(number), Some(mask.apply(checkpoint)));
                        shared.counts.send_modify(|counts| counts.streamed += 1);
                        yield Ok(frame);
                    }
                    Step::Wait => _ = shared.stop.run_until_cancelled(changed.changed()).await,
                    Step::End(Cut::Clean) => break,
                    Step::End(Cut::Error) => {
                        // tonic drops the frames that it has not flushed when an error follows them.
                        tokio::task::yield_now().await;
                        yield Err(Status::internal("the stream was reset"));
                        break;
                    }
                }
            }
        };
        Ok(Response::new(Box::pin(frames)))
    }
}
