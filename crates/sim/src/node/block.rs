//! Builds the checkpoint that a node would send for some transfers.

use rimba_core::{
    Millis,
    chain::{Address, CoinType, Transfer},
};
use sha2::{Digest as _, Sha256};
use sui_rpc::proto::{sui::rpc::v2 as sui, timestamp_ms_to_proto};
use sui_sdk_types::Digest;

/// A checkpoint in the making. It starts with a system transaction, as real ones do.
#[derive(Clone, Debug)]
pub struct Block {
    salt: u64,
    number: u64,
    time: Millis,
    transactions: Vec<sui::ExecutedTransaction>,
}

impl Block {
    pub fn new(number: u64, time: Millis) -> Self {
        Self::salted(0, number, time)
    }

    /// The salt keeps the digests of different chains apart.
    pub(super) fn salted(salt: u64, number: u64, time: Millis) -> Self {
        Self { salt, number, time, transactions: Vec::new() }.signed("", Address::ZERO, Vec::new())
    }

    /// The digest of a block's transaction that was given none. The first one added has position 1.
    pub fn digest(number: u64, position: u32) -> String {
        digest(0, number, position)
    }

    /// A payment of SUI, in MIST.
    pub fn pay(self, sender: Address, recipient: Address, amount: u128) -> Self {
        let coin_type = CoinType::from_canonical(CoinType::SUI);
        self.transfer(&payment(sender, coin_type, amount, vec![recipient]))
    }

    /// A transaction that decodes to this transfer, if its recipients are distinct and none is the
    /// sender. An empty digest is made up.
    pub fn transfer(self, transfer: &Transfer) -> Self {
        let row = |owner: &Address, amount: String| balance_change(owner, transfer.coin_type.as_str(), amount);
        // Falling gains keep the recipients' order, and the sender's loss sets the amount.
        let count = transfer.recipients.len() as u128;
        let largest = transfer.amount.saturating_sub((0..count).sum()).max(count);
        let gains = std::iter::once(largest).chain((1..count).rev());
        let mut rows = vec![row(&transfer.sender, format!("-{}", transfer.amount))];
        rows.extend(transfer.recipients.iter().zip(gains).map(|(recipient, gain)| row(recipient, gain.to_string())));
        self.signed(&transfer.digest, transfer.sender, rows)
    }

    /// A transaction with these net changes, each of an owner in a coin, before any gas.
    pub fn changes(self, signer: Address, rows: &[(Address, &str, i128)]) -> Self {
        let rows = rows.iter().map(|(owner, coin_type, amount)| balance_change(owner, coin_type, amount.to_string()));
        self.signed("", signer, rows.collect())
    }

    /// Makes `payer` pay this many MIST for the last transaction's gas. Less than none is a rebate.
    pub fn with_gas(mut self, payer: Address, net: i64) -> Self {
        let Some(paid) = self.transactions.last_mut() else { return self };
        paid.transaction.get_or_insert_default().gas_payment.get_or_insert_default().owner = Some(payer.to_hex());
        let gas = paid.effects.get_or_insert_default().gas_used.get_or_insert_default();
        let (cost, rebate) = (net.max(0).unsigned_abs(), net.min(0).unsigned_abs());
        (gas.computation_cost, gas.storage_cost, gas.storage_rebate) = (Some(cost), Some(0), Some(rebate));
        let is_payers =
            |row: &mut sui::BalanceChange| row.address() == payer.to_hex() && row.coin_type() == CoinType::SUI;
        let before: i128 =
            paid.balance_changes.extract_if(.., is_payers).flat_map(|row| row.amount().parse::<i128>()).sum();
        let after = Some(before - i128::from(net)).filter(|after| *after != 0);
        paid.balance_changes.extend(after.map(|after| balance_change(&payer, CoinType::SUI, after.to_string())));
        self
    }

    /// A purchase of this much SUI, in MIST, from a pool, for this many millionths of a USDC.
    pub fn swap(self, signer: Address, sui: u128, usdc: u128) -> Self {
        let rows = vec![
            balance_change(&signer, CoinType::SUI, sui.to_string()),
            balance_change(&signer, CoinType::USDC, format!("-{usdc}")),
        ];
        self.signed("", signer, rows)
    }

    /// A transaction that only pays for its gas.
    pub fn gas_only(self, sender: Address) -> Self {
        self.signed("", sender, vec![balance_change(&sender, CoinType::SUI, "-1997880".into())])
    }

    fn signed(mut self, given: &str, sender: Address, rows: Vec<sui::BalanceChange>) -> Self {
        let position = self.transactions.len() as u32;
        let mut signed = sui::ExecutedTransaction::default();
        signed.digest = Some(if given.is_empty() { digest(self.salt, self.number, position) } else { given.into() });
        signed.transaction.get_or_insert_default().sender = Some(sender.to_hex());
        signed.effects.get_or_insert_default().status.get_or_insert_default().success = Some(true);
        signed.balance_changes = rows;
        self.transactions.push(signed);
        self
    }
}

impl From<Block> for sui::Checkpoint {
    fn from(block: Block) -> Self {
        let mut checkpoint = Self::default();
        checkpoint.sequence_number = Some(block.number);
        checkpoint.digest = Some(digest(block.salt, block.number, u32::MAX));
        checkpoint.summary.get_or_insert_default().timestamp = Some(timestamp_ms_to_proto(block.time.max(0) as u64));
        checkpoint.transactions = block.transactions;
        checkpoint
    }
}

/// A transfer that is in no block yet, and so has no digest or gains.
pub(super) fn payment(sender: Address, coin_type: CoinType, amount: u128, recipients: Vec<Address>) -> Transfer {
    Transfer { digest: String::new(), sender, coin_type, amount, recipients, gains: Vec::new() }
}

fn balance_change(owner: &Address, coin_type: &str, amount: String) -> sui::BalanceChange {
    sui::BalanceChange::default().with_address(owner.to_hex()).with_coin_type(coin_type).with_amount(amount)
}

pub(super) fn hash(words: [u64; 3]) -> [u8; 32] {
    Sha256::digest(words.map(u64::to_le_bytes).as_flattened()).into()
}

/// It carries its checkpoint's number, so a simulation finds a transaction with no index.
fn digest(salt: u64, number: u64, position: u32) -> String {
    let mut bytes = hash([salt, number, position.into()]);
    for (at, byte) in number.to_le_bytes().into_iter().enumerate() {
        bytes[24 + at] = bytes[at] ^ byte;
    }
    Digest::new(bytes).to_base58()
}

pub(super) fn checkpoint_of(digest: &Digest) -> u64 {
    let bytes = digest.inner();
    u64::from_le_bytes(std::array::from_fn(|at| bytes[at] ^ bytes[24 + at]))
}
