//! From a node's messages to checkpoints and transfers.
//!
//! Every field is optional on the wire, and a missing one is an error, never a zero. Few
//! transactions are transfers or swaps, so addresses and coin types are parsed only for those that may be.

#[cfg(test)]
mod tests;

use prost_types::Timestamp;
use rimba_core::{
    Invalid, Millis,
    chain::{Address, BalanceChange, Checkpoint, Coins, Effects, Gas, Reading, Swap, Transfer},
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
    /// `None` if it failed, or plainly moved nothing.
    effects: Option<Effects>,
}

impl Transaction {
    pub fn transfers(&self, reading: Reading) -> Vec<Transfer> {
        self.effects.iter().flat_map(|effects| reading.transfers(effects)).collect()
    }
}

/// Decodes the checkpoints of one chain as one endpoint serves them.
#[derive(Clone, Debug)]
pub struct Decoder {
    chain_id: ChainId,
    source: Source,
    coins: Coins,
    thresholds: u64,
    reading: Reading,
}

impl Decoder {
    /// `kind` is the endpoint's. The chain's id may overrule it: see [`ChainId::source`].
    pub fn new(chain_id: ChainId, kind: Source, coins: Coins) -> Self {
        Self {
            source: chain_id.source(kind),
            chain_id,
            thresholds: coins.fingerprint(),
            coins,
            reading: Reading::default(),
        }
    }

    /// Reads transactions by an earlier rule.
    pub fn by(&self, reading: Reading) -> Self {
        Self { reading, ..self.clone() }
    }

    pub fn source(&self) -> Source {
        self.source
    }

    /// The result's `node_time` is its own time.
    pub fn checkpoint(&self, sent: &sui::Checkpoint) -> Result<Checkpoint, Undecodable> {
        let time = millis(sent.summary.as_ref().and_then(|summary| summary.timestamp), "summary.timestamp")?;
        let number = sent.sequence_number.ok_or(Undecodable::Missing("sequence_number"))?;
        let mut checkpoint = Checkpoint::empty(self.chain_id.clone(), number, time, self.source);
        (checkpoint.reading, checkpoint.thresholds) = (self.reading, self.thresholds);
        checkpoint.digest = text(&sent.digest, "digest")?.to_owned();
        // Every checkpoint has a system transaction at the least.
        if sent.transactions.is_empty() {
            return Err(Undecodable::Missing("transactions"));
        }
        for transaction in &sent.transactions {
            let Some(effects) = effects(transaction)? else { continue };
            checkpoint.swaps.extend(Swap::read(&effects, &self.coins));
            checkpoint.add_transaction(self.reading.transfers(&effects), &self.coins);
        }
        check_rows(&sent.transactions)?;
        Ok(checkpoint)
    }
}

pub(crate) fn transaction(sent: &sui::ExecutedTransaction) -> Result<Transaction, Undecodable> {
    check_rows(std::slice::from_ref(sent))?;
    Ok(Transaction {
        digest: text(&sent.digest, "digest")?.to_owned(),
        checkpoint: sent.checkpoint.ok_or(Undecodable::Missing("checkpoint"))?,
        time: millis(sent.timestamp, "timestamp")?,
        effects: effects(sent)?,
    })
}

/// A gasless transaction can net to nothing. But if no transaction has a row, none may have paid for gas.
fn check_rows(transactions: &[sui::ExecutedTransaction]) -> Result<(), Undecodable> {
    if transactions.iter().all(|transaction| transaction.balance_changes.is_empty()) {
        for transaction in transactions {
            let is_gasless = gas(transaction).is_some_and(|(_, net)| net == 0);
            if !is_gasless && succeeded(transaction)? && sender(transaction)?.parse::<Address>()? != Address::ZERO {
                return Err(Undecodable::NoBalanceChanges);
            }
        }
    }
    Ok(())
}

/// Who paid for gas, and how many MIST less the storage rebate. A gasless transaction may name no payer.
fn gas(sent: &sui::ExecutedTransaction) -> Option<(&str, i128)> {
    let used = sent.effects.as_ref()?.gas_used.as_ref()?;
    let net = i128::from(used.computation_cost?) + i128::from(used.storage_cost?) - i128::from(used.storage_rebate?);
    let payer = if net == 0 {
        sender(sent).ok()?
    } else {
        sent.transaction.as_ref()?.gas_payment.as_ref()?.owner.as_deref()?
    };
    Some((payer, net))
}

/// `None` if the transaction failed, or if nobody can have gained anything by it.
fn effects(sent: &sui::ExecutedTransaction) -> Result<Option<Effects>, Undecodable> {
    let (digest, signer, succeeded) = (text(&sent.digest, "a transaction's digest")?, sender(sent)?, succeeded(sent)?);
    let (gas, mut has_gain, mut has_others_row) = (gas(sent), false, false);
    for row in &sent.balance_changes {
        let (owner, _, amount) = fields(row)?;
        has_gain |= amount > 0;
        // The gas can hide its payer's gain, which then came from someone else.
        has_others_row |= gas.is_some_and(|(payer, _)| payer != owner);
    }
    if !succeeded || !(has_gain || has_others_row) {
        return Ok(None);
    }
    let changes = sent.balance_changes.iter().map(|row| {
        let (owner, coin_type, amount) = fields(row)?;
        Ok(BalanceChange { owner: owner.parse()?, coin_type: coin_type.parse()?, amount })
    });
    Ok(Some(Effects {
        digest: digest.to_owned(),
        signer: signer.parse()?,
        changes: changes.collect::<Result<_, Undecodable>>()?,
        gas: gas.map(|(payer, net)| payer.parse().map(|payer| Gas { payer, net })).transpose()?,
    }))
}

fn fields(row: &sui::BalanceChange) -> Result<(&str, &str, i128), Undecodable> {
    let amount = text(&row.amount, "a balance change's amount")?;
    Ok((
        text(&row.address, "a balance change's address")?,
        text(&row.coin_type, "a balance change's coin_type")?,
        amount.parse().map_err(|_| Invalid::new(amount, "is not a whole amount"))?,
    ))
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
