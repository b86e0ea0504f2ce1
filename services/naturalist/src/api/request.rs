//! Puts a bot's request to write into the sightings stream, and waits for the ledger's answer.

use rimba_core::{
    chain::{BotAction, Input, Request},
    rounds::{Record, RoundId},
};
use rimba_ledger::InputEntry;
use rimba_runtime::api::field;
use rimba_runtime::{clock, observe::trace, server::access::Caller};
use rimba_streams::{Appended, Error, Stream};
use tokio::sync::oneshot;
use tonic::Status;

use super::Api;
use crate::state::Replica;

/// Forgets the request when its caller stops waiting.
struct Ticket<'a>(&'a Replica, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.tickets.lock().remove(&self.1);
    }
}

pub(super) fn no_checkpoint() -> Status {
    Status::unavailable("track needs a checkpoint to start from, and there is none yet or none since a gap; try again")
}

impl Api {
    pub(super) async fn request(
        &self,
        caller: &Caller,
        round_id: RoundId,
        action: BotAction,
    ) -> Result<Record, Status> {
        if self.replica.state.read().tip.is_none() {
            return Err(no_checkpoint());
        }
        let _waiting = caller.start_waiting()?;

        let (sender, answer) = oneshot::channel();
        let ticket = Ticket(&self.replica, rand::random_range(1..=u64::MAX));
        self.replica.tickets.lock().insert(ticket.1, sender);
        let input = Input::Request(Request { ticket: ticket.1, received_at: clock::now(), round_id, action });
        let entry = InputEntry { input, traceparent: trace::traceparent(&tracing::Span::current()) };
        caller.spend_write(entry.encode().len())?;
        self.append(entry).await.map_err(field::store_status)?;
        let answer = self.replica.context.shutdown.run_until_cancelled(answer).await;
        answer.and_then(Result::ok).ok_or_else(|| {
            Status::unavailable("this replica is stopping, and the request may still be recorded; send it again")
        })
    }

    async fn append(&self, entry: InputEntry) -> Result<(), Error> {
        let (store, payload) = (&self.replica.context.store, entry.encode());
        let _turn = self.requests.lock().await;
        let mut head = store.head(Stream::Sightings).await?;
        while let Appended::Conflict(moved) = store.append(Stream::Sightings, head, vec![payload.clone()]).await? {
            head = moved;
        }
        Ok(())
    }
}
