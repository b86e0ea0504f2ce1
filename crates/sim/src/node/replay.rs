//! The rows of a rounds CSV as a chain on which each recorded outcome comes out again.
//!
//! Only checkpoints with a sighting or a resolution are kept, numbered on from the first. A yes that
//! no sighting explains gets a dust transfer. A void round gets its gap, unless that would void an
//! answered round too; then, like a pending round that the chain outlasts, it is graded as any other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, anyhow, ensure};
use rimba_core::{
    Millis,
    chain::{Address, CoinType, Coins, Transfer},
    offline::{CsvClock, CsvRound},
    rounds::{Answer, ChainId, Question, RoundId},
};
use sha2::{Digest as _, Sha256};
use sui_sdk_types::Digest;

use super::{
    Block, Chain,
    block::{hash, payment},
    chain::Body,
    list::List,
    timeline::{self, Bound, Need},
};

/// Nobody watches this coin or gives it a floor, so it is a move under every rule and never a sighting.
const DUST: &str = "0xd057::dust::DUST";

/// A transfer as it enters the chain's id. Stores hold that id, so this must never change.
#[derive(serde::Serialize)]
struct Hashed<'a> {
    digest: &'a str,
    sender: Address,
    coin_type: &'a CoinType,
    amount: u128,
    recipients: &'a [Address],
}

impl<'a> From<&'a Transfer> for Hashed<'a> {
    fn from(Transfer { digest, sender, coin_type, amount, recipients, .. }: &'a Transfer) -> Self {
        Self { digest, sender: *sender, coin_type, amount: *amount, recipients }
    }
}

#[derive(Clone, Debug)]
pub struct Replay {
    /// Its id is [`ChainId::REPLAY_PREFIX`] and a hash of all that it serves.
    pub chain: Chain,
    /// The outcomes come out as recorded only under this question.
    pub question: Question,
    /// Each row's own id, by the id that its round has on this chain.
    pub round_ids: HashMap<RoundId, RoundId>,
    /// Each checkpoint that has sightings, in order, with their ids on this chain.
    pub sighted: Vec<(u64, Vec<RoundId>)>,
}

/// The digest of a row's sighting in a replay: its round id, if that is a digest already.
pub fn replay_digest(round_id: &RoundId) -> String {
    let id = round_id.as_str();
    let given = Digest::from_base58(id).ok().filter(|digest| digest.to_base58() == id);
    given.unwrap_or_else(|| Digest::new(Sha256::digest(id).into())).to_base58()
}

/// A recorded checkpoint, or the gap just before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    recorded: u64,
    served: bool,
}

fn served(recorded: u64) -> Slot {
    Slot { recorded, served: true }
}

impl Replay {
    /// `coins` are those that the reader of the chain watches.
    pub fn new(rows: &[CsvRound], coins: &Coins) -> anyhow::Result<Self> {
        let question = rows.first().context("there are no rounds to replay")?.question.clone();
        let mut round_ids = HashMap::new();
        let mut transfers: BTreeMap<u64, Vec<Transfer>> = BTreeMap::new();
        for row in rows {
            let transfer = sighting(row, &question, coins).map_err(|cause| cannot_replay(row, cause))?;
            if round_ids.insert(RoundId::new(&transfer.digest), row.round_id.clone()).is_some() {
                return Err(cannot_replay(row, "it is there twice; remove one"));
            }
            transfers.entry(row.checkpoint).or_default().push(transfer);
        }
        explain_outcomes(rows, &question, &mut transfers)?;

        let slots = slots(rows);
        let clock = CsvClock::new(rows);
        let estimates: Vec<Millis> = slots.iter().map(|slot| clock.time(slot.recorded).max(0)).collect();
        let times = timeline::fit(&estimates, bounds(rows, &slots, question.horizon.millis())).map_err(|row| {
            cannot_replay(&rows[row], "no checkpoint times give both its outcome and those of the rounds around it")
        })?;

        let first = slots[0].recorded.clamp(1, u64::MAX / 2);
        let (mut list, mut whole, mut sighted) = (List::default(), Sha256::new(), Vec::new());
        for ((number, slot), time) in (first..).zip(&slots).zip(times) {
            if !slot.served {
                list.holes.insert(number);
                continue;
            }
            let transfers = transfers.remove(&slot.recorded).unwrap_or_default();
            let ids = transfers.iter().map(|transfer| RoundId::new(&transfer.digest));
            let ids: Vec<RoundId> = ids.filter(|id| round_ids.contains_key(id)).collect();
            sighted.extend((!ids.is_empty()).then_some((number, ids)));
            whole.update(serde_json::to_vec(&(number, time, transfers.iter().map(Hashed::from).collect::<Vec<_>>()))?);
            list.push(transfers.iter().fold(Block::new(number, time), Block::transfer).into())?;
        }
        let id = ChainId(format!("{}{}", ChainId::REPLAY_PREFIX, const_hex::encode(&whole.finalize()[..8])));
        Ok(Self { chain: Chain { id, body: Body::List(list) }, question, round_ids, sighted })
    }
}

fn cannot_replay(row: &CsvRound, cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("round {} cannot be replayed: {cause}", row.round_id)
}

fn sighting(row: &CsvRound, question: &Question, coins: &Coins) -> anyhow::Result<Transfer> {
    ensure!(row.question == *question, "its horizon or move rule is not the first round's; replay each kind apart");
    let Transfer { sender, amount, .. } = row.transfer;
    let coin = row.sighting(coins)?.coin;
    ensure!(amount >= coin.threshold, "{amount} is under the threshold of {}, {}", coin.symbol, coin.threshold);
    ensure!(i128::try_from(amount).is_ok(), "{amount} is more than a chain can move");
    ensure!(sender != Address::ZERO, "its sender is the system's address");
    if let Some((_, resolved)) = row.resolution.filter(|(answer, _)| *answer != Answer::Void) {
        ensure!(resolved > row.checkpoint, "it resolves at {resolved}, not after its checkpoint {}", row.checkpoint);
    }
    // A file may name only the largest recipient, while its species says how many there were.
    let named = &row.transfer.recipients;
    let (least, most) = row.species.map_or((1, usize::MAX), |species| match species.recipients() {
        0 => (1, 1),
        1 => (2, 4),
        _ => (5, usize::MAX),
    });
    let made_up = (0..).map(|position| Address(hash([sender.fingerprint(), row.checkpoint, position])));
    let mut taken = BTreeSet::from([sender]);
    let recipients = named.iter().copied().chain(made_up).filter(|recipient| taken.insert(*recipient));
    let recipients = recipients.take(named.len().clamp(least, most)).collect();
    Ok(Transfer { digest: replay_digest(&row.round_id), ..payment(sender, coin.coin_type, amount, recipients) })
}

/// Adds the move behind each yes, and checks that no move stands against a no.
fn explain_outcomes(
    rows: &[CsvRound],
    question: &Question,
    transfers: &mut BTreeMap<u64, Vec<Transfer>>,
) -> anyhow::Result<()> {
    let counted = rows.iter().filter(|row| question.rule.counts(&row.transfer));
    let mut moves: BTreeSet<(Address, u64)> = counted.map(|row| (row.transfer.sender, row.checkpoint)).collect();
    let dust: CoinType = DUST.parse()?;
    for row in rows {
        let sender = row.transfer.sender;
        if let Some((Answer::Yes, at)) = row.resolution
            && moves.insert((sender, at))
        {
            let recipients = vec![Address(hash([sender.fingerprint(), at, u64::MAX]))];
            transfers.entry(at).or_default().push(payment(sender, dust.clone(), 1, recipients));
        }
    }
    for row in rows {
        let sender = row.transfer.sender;
        if let Some((Answer::No, at)) = row.resolution
            && let Some((_, moved)) = moves.range((sender, row.checkpoint + 1)..(sender, at)).next()
        {
            return Err(cannot_replay(row, format!("it ends no at checkpoint {at}, but its sender moves at {moved}")));
        }
    }
    Ok(())
}

/// Ascending, and never empty when there are rows.
fn slots(rows: &[CsvRound]) -> Vec<Slot> {
    let mut slots: BTreeSet<Slot> = rows.iter().map(|row| served(row.checkpoint)).collect();
    let mut gaps: BTreeSet<u64> = rows.iter().filter_map(gap).collect();
    for row in rows {
        if let Some((Answer::Yes | Answer::No, at)) = row.resolution {
            slots.insert(served(at));
            gaps.extract_if(row.checkpoint + 1..=at, |_| true).for_each(drop);
        }
    }
    slots.extend(gaps.into_iter().flat_map(|recorded| [Slot { recorded, served: false }, served(recorded)]));
    slots.into_iter().collect()
}

/// The first checkpoint of the gap that voided a round.
fn gap(row: &CsvRound) -> Option<u64> {
    row.resolution.filter(|(answer, at)| *answer == Answer::Void && *at > row.checkpoint).map(|(_, at)| at)
}

fn bounds(rows: &[CsvRound], slots: &[Slot], horizon: Millis) -> Vec<Bound> {
    let position = |slot: Slot| slots.binary_search(&slot).ok();
    let mut bounds = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let Some(sighted) = position(served(row.checkpoint)) else { continue };
        let open_at = |from: usize, need: Need| Bound { from, raised: sighted, by: -horizon, need, row: index };
        match row.resolution.map(|(answer, at)| (answer, position(served(at)))) {
            Some((Answer::Yes, Some(at))) => bounds.push(open_at(at, Need::Answer)),
            Some((Answer::No, Some(at))) => bounds.extend([
                Bound { from: sighted, raised: at, by: horizon + 1, need: Need::Answer, row: index },
                open_at(at - 1, Need::Place),
            ]),
            Some(_) => {
                let hole = gap(row).and_then(|recorded| position(Slot { recorded, served: false }));
                bounds.extend(hole.map(|hole| open_at(hole - 1, Need::Unanswered)));
            }
            None => bounds.push(open_at(slots.len() - 1, Need::Unanswered)),
        }
    }
    bounds
}
