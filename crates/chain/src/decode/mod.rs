//! From a node's messages to checkpoints and transfers.
//!
//! Every field is optional on the wire, and a missing one is an error, never a zero. Few
//! transactions are transfers or swaps, so addresses and coin types are parsed only for those that may be.

#[cfg(test)]
mod tests;

use prost_types::Timestamp;
use rimba_core::{
    Invalid, Millis,
    chain::{Address, BalanceChange, Checkpoint, Coins, Swap, Transfer, transfer},
    rounds::{ChainId, Source},
};
use sui_rpc::proto::sui::rpc::v2 as sui;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecodable {
    #[error("the node left out {0}")]
    Missing(&'static str),
    #[error("the node sent a bad value: {0}")]
    Invalid(#[from] Invalid),
    /// Some nodes answer so when their index lacks a transaction. It must not read as "nobody moved".
    #[error("the node sent user transactions with no balance changes at all")]
    NoBalanceChanges,
    #[error("the node answered with something other than what was asked for")]
    Mismatched,
}

/// A transaction's place on the chain, and what it moved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    pub digest: String,
    pub checkpoint: u64,
    pub time: Millis,
    /// Empty for a failed transaction.
    pub transfers: Vec<Transfer>,
    /// The same as release 0.1.0 read them, which took a gas refund off the amount.
    pub transfers_less_refund: Vec<Transfer>,
}

/// Decodes the checkpoints of one chain as one endpoint serves them.
#[derive(Clone, Debug)]
pub struct Decoder {
    chain_id: ChainId,
    source: Source,
    coins: Coins,
}

impl Decoder {
    /// `kind` is the endpoint's. The chain's id may overrule it: see [`ChainId::source`].
    pub fn new(chain_id: ChainId, kind: Source, coins: Coins) -> Self {
        Self { source: chain_id.source(kind), chain_id, coins }
    }

    pub fn source(&self) -> Source {
        self.source
    }

    /// The result's `node_time` is its own time.
    pub fn checkpoint(&self, sent: &sui::Checkpoint) -> Result<Checkpoint, Undecodable> {
        let time = millis(sent.summary.as_ref().and_then(|summary| summary.timestamp), "summary.timestamp")?;
        let number = sent.sequence_number.ok_or(Undecodable::Missing("sequence_number"))?;
        let mut checkpoint = Checkpoint::empty(self.chain_id.clone(), number, time, self.source);
        checkpoint.digest = text(&sent.digest, "digest")?.to_owned();
        // Every checkpoint has a system transaction at the least.
        if sent.transactions.is_empty() {
            return Err(Undecodable::Missing("transactions"));
        }
        for transaction in &sent.transactions {
            let Some(moved) = Moved::read(transaction)? else { continue };
            checkpoint.swaps.extend(Swap::read(moved.sender, &moved.changes, moved.gas, &self.coins));
            checkpoint.add_transaction(moved.transfers(moved.refund()), &self.coins);
        }
        check_rows(&sent.transactions)?;
        Ok(checkpoint)
    }
}

pub(crate) fn transaction(sent: &sui::ExecutedTransaction) -> Result<Transaction, Undecodable> {
    check_rows(std::slice::from_ref(sent))?;
    let moved = Moved::read(sent)?;
    Ok(Transaction {
        digest: text(&sent.digest, "digest")?.to_owned(),
        checkpoint: sent.checkpoint.ok_or(Undecodable::Missing("checkpoint"))?,
        time: millis(sent.timestamp, "timestamp")?,
        transfers: moved.iter().flat_map(|moved| moved.transfers(moved.refund())).collect(),
        transfers_less_refund: moved.iter().flat_map(|moved| moved.transfers(0)).collect(),
    })
}

/// One transaction may have no rows, since a gasless one can net to nothing; all of them may not.
fn check_rows(transactions: &[sui::ExecutedTransaction]) -> Result<(), Undecodable> {
    if transactions.iter().all(|transaction| transaction.balance_changes.is_empty()) {
        for transaction in transactions {
            if succeeded(transaction)? && sender(transaction)?.parse::<Address>()? != Address::ZERO {
                return Err(Undecodable::NoBalanceChanges);
            }
        }
    }
    Ok(())
}

/// The MIST that the signer paid for gas, less its storage rebate. It is 0 if a sponsor paid.
fn gas(sent: &sui::ExecutedTransaction) -> i128 {
    let paid = || {
        let gas = sent.effects.as_ref()?.gas_used.as_ref()?;
        let paid = i128::from(gas.computation_cost?) + i128::from(gas.storage_cost?) - i128::from(gas.storage_rebate?);
        let payer = sent.transaction.as_ref()?.gas_payment.as_ref()?.owner.as_deref()?;
        same_address(payer, sender(sent).ok()?).ok()?.then_some(paid)
    };
    paid().unwrap_or(0)
}

/// A successful transaction in which the signer lost something and someone gained something.
struct Moved<'a> {
    digest: &'a str,
    sender: Address,
    changes: Vec<BalanceChange>,
    gas: i128,
}

impl<'a> Moved<'a> {
    fn read(sent: &'a sui::ExecutedTransaction) -> Result<Option<Self>, Undecodable> {
        let (digest, sender, succeeded) =
            (text(&sent.digest, "a transaction's digest")?, sender(sent)?, succeeded(sent)?);
        let (mut signer_lost, mut gained) = (false, false);
        for row in &sent.balance_changes {
            let (owner, _, amount) = fields(row)?;
            signer_lost = signer_lost || (amount < 0 && same_address(owner, sender)?);
            gained |= amount > 0;
        }
        if !(succeeded && signer_lost && gained) {
            return Ok(None);
        }
        let changes = sent.balance_changes.iter().map(|row| {
            let (owner, coin_type, amount) = fields(row)?;
            Ok(BalanceChange { owner: owner.parse()?, coin_type: coin_type.parse()?, amount })
        });
        Ok(Some(Self {
            digest,
            sender: sender.parse()?,
            changes: changes.collect::<Result<_, Undecodable>>()?,
            gas: gas(sent),
        }))
    }

    /// The MIST by which the storage rebate exceeded the gas.
    fn refund(&self) -> u128 {
        self.gas.min(0).unsigned_abs()
    }

    fn transfers(&self, refund: u128) -> Vec<Transfer> {
        transfer::transfers(self.digest, self.sender, &self.changes, refund)
    }
}

fn fields(row: &sui::BalanceChange) -> Result<(&str, &str, i128), Undecodable> {
    let amount = text(&row.amount, "a balance change's amount")?;
    Ok((
        text(&row.address, "a balance change's address")?,
        text(&row.coin_type, "a balance change's coin_type")?,
        amount.parse().map_err(|_| Invalid::new(amount, "is not a whole amount"))?,
    ))
}

fn same_address(a: &str, b: &str) -> Result<bool, Invalid> {
    const AS_NODES_SPELL: usize = "0x".len() + 64;
    if a.len() == AS_NODES_SPELL && b.len() == AS_NODES_SPELL {
        Ok(a == b || a.eq_ignore_ascii_case(b))
    } else {
        Ok(a.parse::<Address>()? == b.parse()?)
    }
}

fn sender(sent: &sui::ExecutedTransaction) -> Result<&str, Undecodable> {
    let sender = sent.transaction.as_ref().and_then(|transaction| transaction.sender.as_deref());
    sender.ok_or(Undecodable::Missing("a transaction's sender"))
}

fn succeeded(sent: &sui::ExecutedTransaction) -> Result<bool, Undecodable> {
    let success = sent.effects.as_ref().and_then(|effects| effects.status.as_ref()?.success);
    success.ok_or(Undecodable::Missing("a transaction's status"))
}

pub(crate) fn text<'a>(field: &'a Option<String>, name: &'static str) -> Result<&'a str, Undecodable> {
    field.as_deref().filter(|text| !text.is_empty()).ok_or(Undecodable::Missing(name))
}

pub(crate) fn millis(field: Option<Timestamp>, name: &'static str) -> Result<Millis, Undecodable> {
    /// The end of the year 9999, where protobuf's timestamps end.
    const LAST_SECOND: i64 = 253_402_300_799;
    let Timestamp { seconds, nanos } = field.ok_or(Undecodable::Missing(name))?;
    if !(0..=LAST_SECOND).contains(&seconds) || !(0..1_000_000_000).contains(&nanos) {
        return Err(Invalid::new(&format!("{seconds} s {nanos} ns"), "is not a time").into());
    }
    Ok(seconds * 1_000 + Millis::from(nanos / 1_000_000))
}
