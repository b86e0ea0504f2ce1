//! The pieces that entries of both streams share.

use super::pb;
use rimba_core::{
    chain::{Address, Coin, CoinType, Gap, Reading, Tip, Transfer, amount},
    memory::NoteId,
    rounds::{ChainId, Horizon, Move, Question},
};

pub(super) type Decoded<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) fn need<T>(value: Option<T>, name: &str) -> Decoded<T> {
    value.ok_or_else(|| format!("it has no valid {name}").into())
}

pub(super) fn each<S, T>(stored: Vec<S>, decode: impl FnMut(S) -> Decoded<T>) -> Decoded<Vec<T>> {
    stored.into_iter().map(decode).collect()
}

pub(super) fn encode_tip(tip: Tip) -> pb::StoredTip {
    pb::StoredTip { checkpoint: tip.checkpoint, time: tip.time, stream: tip.source.into_str().into() }
}

pub(super) fn decode_tip(stored: pb::StoredTip) -> Decoded<Tip> {
    Ok(Tip { checkpoint: stored.checkpoint, time: stored.time, source: stored.stream.parse()? })
}

pub(super) fn encode_gap(gap: &Gap) -> pb::StoredGap {
    pb::StoredGap { chain_id: gap.chain_id.0.clone(), first: gap.first, last: gap.last, reason: gap.reason.clone() }
}

pub(super) fn decode_gap(stored: pb::StoredGap) -> Gap {
    Gap { chain_id: ChainId(stored.chain_id), first: stored.first, last: stored.last, reason: stored.reason }
}

pub(super) fn encode_transfer(transfer: &Transfer) -> pb::StoredTransfer {
    pb::StoredTransfer {
        digest: transfer.digest.clone(),
        sender: transfer.sender.0.to_vec(),
        coin_type: transfer.coin_type.as_str().into(),
        amount: transfer.amount.to_string(),
        recipients: transfer.recipients.iter().map(|recipient| recipient.0.to_vec()).collect(),
        gains: transfer.gains.iter().map(u128::to_string).collect(),
    }
}

pub(super) fn decode_transfer(stored: pb::StoredTransfer) -> Decoded<Transfer> {
    let address = |bytes: Vec<u8>| need(bytes.try_into().ok().map(Address), "address");
    Ok(Transfer {
        digest: stored.digest,
        sender: address(stored.sender)?,
        coin_type: CoinType::from_canonical(&stored.coin_type),
        amount: amount::parse_raw(&stored.amount)?,
        recipients: each(stored.recipients, address)?,
        gains: each(stored.gains, |gain| Ok(amount::parse_raw(&gain)?))?,
    })
}

/// `transfer` is one that was stored with it.
pub(super) fn decode_reading(stored: u32, transfer: Option<&Transfer>) -> Decoded<Reading> {
    match stored {
        0 => Ok(Reading::of_unmarked(transfer)),
        _ => need(Reading::ALL.into_iter().find(|reading| *reading as u32 == stored), "reading"),
    }
}

pub(super) fn encode_sighting(transfer: &Transfer, coin: &Coin) -> pb::StoredSighting {
    pb::StoredSighting {
        transfer: Some(encode_transfer(transfer)),
        symbol: coin.symbol.as_str().into(),
        decimals: coin.decimals.into(),
        threshold: coin.threshold.to_string(),
    }
}

pub(super) fn decode_sighting(stored: pb::StoredSighting) -> Decoded<(Transfer, Coin)> {
    let transfer = decode_transfer(need(stored.transfer, "transfer")?)?;
    let coin = Coin::new(
        transfer.coin_type.clone(),
        stored.symbol.parse()?,
        stored.decimals,
        amount::parse_raw(&stored.threshold)?,
    )?;
    Ok((transfer, coin))
}

pub(super) fn decode_question(stored: rimba_api::v1::Question) -> Decoded<Question> {
    Ok(Question { horizon: Horizon::from_minutes(stored.horizon_minutes)?, rule: stored.move_rule.parse()? })
}

pub(super) fn encode_move(Move { transfer, coin }: &Move) -> pb::StoredSighting {
    let unwatched = || pb::StoredSighting { transfer: Some(encode_transfer(transfer)), ..Default::default() };
    coin.as_ref().map_or_else(unwatched, |coin| encode_sighting(transfer, coin))
}

pub(super) fn decode_move(stored: pb::StoredSighting) -> Decoded<Move> {
    if stored.symbol.is_empty() {
        return Ok(Move { transfer: decode_transfer(need(stored.transfer, "transfer")?)?, coin: None });
    }
    decode_sighting(stored).map(|(transfer, coin)| Move { transfer, coin: Some(coin) })
}

pub(super) fn encode_note_id(id: NoteId) -> Vec<u8> {
    match id {
        NoteId::Specimen(number) => number.to_be_bytes().into(),
        NoteId::Unique(id) => id.to_be_bytes().into(),
    }
}

pub(super) fn decode_note_id(bytes: Vec<u8>) -> Decoded<NoteId> {
    let unique = bytes[..].try_into().map(u64::from_be_bytes).map(NoteId::Unique);
    need(unique.or_else(|_| bytes[..].try_into().map(u32::from_be_bytes).map(NoteId::Specimen)).ok(), "note id")
}
