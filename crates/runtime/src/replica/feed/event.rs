//! One event, encoded once for all its subscribers.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use crate::api::view;
use prost::{Message, bytes::Bytes};
use rimba_api::v1::{ChainStatus, Heartbeat, SubscribeCallsResponse};
use rimba_core::{
    Millis,
    chain::Gap,
    rounds::{Call, Record, Round},
    wallets::{Directory, Pages},
};
use rimba_ledger::LedgerEntry;
use rimba_streams::Position;
use tonic::Status;

/// What a subscriber can be told of.
pub(super) enum News {
    /// A call if it has no outcome, and otherwise a resolution.
    Round(Round),
    /// With the time of the last checkpoint before it.
    Gap(Gap, Option<Millis>),
}

impl News {
    /// `call` finds the call that an outcome is for, by its entry's number.
    pub fn of(
        position: Position,
        entry: &LedgerEntry,
        pages: &Pages,
        call: impl FnOnce(u64) -> Option<Arc<Call>>,
    ) -> Option<Self> {
        let round = |call, entry, outcome| {
            Self::Round(Round { roles: pages.roles_of_entry(entry), ..Round::new(call, outcome) })
        };
        match &entry.record {
            Record::Call(call) => Some(round(call.clone(), position.index, None)),
            Record::Outcome(outcome) => {
                Some(round(call(outcome.call_entry)?, outcome.call_entry, Some(outcome.clone())))
            }
            Record::Gap(gap) => Some(Self::Gap(gap.clone(), entry.progress.tip.map(|tip| tip.time))),
            _ => None,
        }
    }
}

/// A [`SubscribeCallsResponse`] whose event is encoded already. Protobuf writes a message within
/// another just as it writes bytes, so the two are the same on the wire.
#[derive(Clone, Message)]
pub(super) struct Delivery {
    #[prost(bytes = "bytes", tag = "1")]
    cursor: Bytes,
    #[prost(bytes = "bytes", optional, tag = "2")]
    call: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    resolution: Option<Bytes>,
    #[prost(message, optional, boxed, tag = "4")]
    heartbeat: Option<Box<Heartbeat>>,
    #[prost(bool, tag = "5")]
    replayed: bool,
    #[prost(message, optional, tag = "6")]
    chain: Option<ChainStatus>,
}

impl Delivery {
    fn at(cursor: Position) -> Self {
        Self { cursor: cursor.to_string().into(), ..Self::default() }
    }

    pub fn heartbeat(cursor: Position, chain: ChainStatus, warning: String) -> Self {
        let heartbeat = Heartbeat { chain: Some(chain.clone()), gap: None, warning };
        Self { heartbeat: Some(heartbeat.into()), chain: Some(chain), ..Self::at(cursor) }
    }

    pub fn decoded(self) -> Result<SubscribeCallsResponse, Status> {
        SubscribeCallsResponse::decode(&self.encode_to_vec()[..]).map_err(|cause| Status::internal(cause.to_string()))
    }
}

pub(super) struct Event {
    pub position: Position,
    pub arrived: Instant,
    pub news: News,
    /// As its first subscriber got it. A change of names empties the ring.
    shown: OnceLock<Delivery>,
}

impl Event {
    pub fn new(position: Position, news: News) -> Arc<Self> {
        Arc::new(Self { position, arrived: Instant::now(), news, shown: OnceLock::new() })
    }

    pub fn payees(&self) -> usize {
        let News::Round(Round { call, outcome, .. }) = &self.news else { return 0 };
        let moved = outcome.as_ref().and_then(|outcome| outcome.moved_by.as_ref());
        call.sighting.transfer.recipients.len() + moved.map_or(0, |moved| moved.transfer.recipients.len())
    }

    /// `wanted` are the payees to show even if they are small.
    pub fn deliver(&self, names: &Directory, wanted: &[usize], chain: ChainStatus, replayed: bool) -> Delivery {
        let shown = match &self.news {
            News::Round(round) => self.show(round, names, wanted),
            News::Gap(gap, before) => {
                let gap = Some(view::gap(gap, *before));
                let heartbeat = Heartbeat { chain: Some(chain.clone()), gap, warning: String::new() };
                Delivery { heartbeat: Some(heartbeat.into()), ..Delivery::at(self.position) }
            }
        };
        Delivery { replayed, chain: Some(chain), ..shown }
    }

    fn show(&self, round: &Round, names: &Directory, wanted: &[usize]) -> Delivery {
        let make = || {
            let at = Delivery::at(self.position);
            match round.outcome {
                None => Delivery { call: Some(encoded(view::call(&round.call, &round.roles, names, wanted))), ..at },
                Some(_) => Delivery { resolution: Some(encoded(view::round(round, names, wanted))), ..at },
            }
        };
        // A large message is not kept, or a ring full of them would fill the memory.
        if self.payees() > 16 { make() } else { self.shown.get_or_init(make).clone() }
    }
}

fn encoded(message: impl Message) -> Bytes {
    message.encode_to_vec().into()
}

#[cfg(test)]
mod tests {
    use prost_types::FileDescriptorSet;

    use super::*;

    /// A field that is added to the response must be added to [`Delivery`], or it would never be sent.
    #[test]
    fn a_delivery_has_every_field_of_the_response_under_its_tag() {
        let files = FileDescriptorSet::decode(rimba_api::DESCRIPTORS).unwrap().file;
        let response =
            files.iter().flat_map(|file| &file.message_type).find(|it| it.name() == "SubscribeCallsResponse");
        let fields: Vec<_> = response.unwrap().field.iter().map(|field| (field.name(), field.number())).collect();
        let ours = [("cursor", 1), ("call", 2), ("resolution", 3), ("heartbeat", 4), ("replayed", 5), ("chain", 6)];
        assert_eq!(fields, ours);
    }
}
