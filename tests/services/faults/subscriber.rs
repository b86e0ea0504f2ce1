//! A subscriber that records all that it is sent, and knows which of it Redis may have lost.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rimba_api::v1::{naturalist_service_client::NaturalistServiceClient, subscribe_calls_response::Event, *};
use rimba_streams::Position;
use tokio::time::{sleep, timeout};

use crate::harness::*;

pub struct Sent {
    pub cursor: Position,
    /// `None` for a heartbeat.
    pub round: Option<Round>,
    /// Redis lost its entry before the archive had it, or while the archive was away.
    pub is_excused: bool,
}

#[derive(Default)]
pub struct Subscriber {
    pub addresses: Mutex<Vec<String>>,
    /// Everything, in the order in which it came.
    pub sent: Mutex<Vec<Sent>>,
    /// The same without what the ledger turned out to have lost.
    pub standing: Mutex<Vec<(Position, Option<Round>)>>,
    /// While Redis is losing its tail, whether a refusal is fair is not known yet.
    pub losing: tokio::sync::Mutex<()>,
}

impl Subscriber {
    /// Follows the calls, going from one naturalist to the other whenever its stream breaks or stalls.
    pub async fn resume_throughout(self: Arc<Self>) {
        for turn in 0.. {
            let address = self.addresses.lock()[turn % 2].clone();
            let cursor = self.standing.lock().last().map_or(Position::START, |(cursor, _)| *cursor);
            let open = async {
                Some(
                    NaturalistServiceClient::connect(address)
                        .await
                        .ok()?
                        .subscribe_calls(after(&cursor.to_string()))
                        .await,
                )
            };
            match timeout(Duration::from_secs(1), open).await.ok().flatten() {
                Some(Ok(stream)) => {
                    let mut stream = stream.into_inner();
                    while let Ok(Ok(Some(message))) = timeout(Duration::from_secs(1), stream.message()).await {
                        self.record(&message);
                    }
                }
                Some(Err(status)) if status.code() == tonic::Code::OutOfRange => {
                    drop(self.losing.lock().await);
                    let is_excused = self.sent.lock().iter().any(|sent| sent.cursor == cursor && sent.is_excused);
                    assert!(is_excused, "the cursor {cursor} was refused");
                    self.standing.lock().pop();
                    continue;
                }
                _ => {}
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn record(&self, message: &SubscribeCallsResponse) {
        let cursor: Position = message.cursor.parse().unwrap();
        let round = (!matches!(message.event, Some(Event::Heartbeat(_)))).then(|| round_of(message));
        let mut standing = self.standing.lock();
        if standing.last().is_none_or(|(last, _)| *last != cursor) {
            self.sent.lock().push(Sent { cursor, round: round.clone(), is_excused: false });
            standing.push((cursor, round));
        }
    }

    /// Excuses what it has been sent so far, from after the entry with this number.
    pub fn excuse_after(&self, index: u64) {
        self.sent.lock().iter_mut().for_each(|sent| sent.is_excused |= sent.cursor.index > index);
    }

    pub fn rounds(&self) -> Vec<Round> {
        self.standing.lock().iter().filter_map(|(_, round)| round.clone()).collect()
    }

    pub fn calls(&self) -> usize {
        self.standing
            .lock()
            .iter()
            .filter(|(_, round)| round.as_ref().is_some_and(|round| round.resolution.is_none()))
            .count()
    }
}
