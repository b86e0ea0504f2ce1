//! A starter model, in the ledger's first entry or in a file of its own.

use super::pb;
use prost::Message;
use rimba_core::{
    forecast::{Booster, FlatTree, Starter},
    rounds::Chance,
};

use super::parts::{self, Decoded, each, need};
use super::shared;

/// A starter as `rimba fit` writes it.
pub fn to_file(starter: &Starter) -> Vec<u8> {
    encode(starter).encode_to_vec()
}

pub fn from_file(bytes: &[u8]) -> Result<Starter, String> {
    let stored = pb::StoredStarter::decode(bytes).map_err(Into::into);
    stored.and_then(decode).map_err(|cause| format!("it is not a whole file from `rimba fit` ({cause})"))
}

/// The one that is built in. `docs/blend.md` says what it was fitted on.
pub fn built_in() -> Starter {
    from_file(include_bytes!("../../starter.bin")).expect("the built-in starter is valid")
}

pub(super) fn encode(starter: &Starter) -> pb::StoredStarter {
    let trees = |booster: &Booster| {
        let mut stored = pb::StoredTrees { average: booster.average, ..Default::default() };
        for (inputs, cuts, values) in booster.trees.iter().map(FlatTree::parts) {
            stored.inputs.extend(inputs.iter().copied().map(u32::from));
            stored.cuts.extend(cuts);
            stored.values.extend(values);
        }
        stored
    };
    pb::StoredStarter {
        question: Some(shared::question(&starter.question)),
        rounds: starter.rounds,
        last_checkpoint: starter.last_checkpoint,
        last_time: starter.last_time,
        boosters: starter.boosters.iter().map(trees).collect(),
    }
}

pub(super) fn decode(stored: pb::StoredStarter) -> Decoded<Starter> {
    let booster = |stored: pb::StoredTrees| {
        let inputs = each(stored.inputs, |input| Ok(u16::try_from(input)?))?;
        let is_whole = stored.cuts.len() == inputs.len() && stored.values.len() == 2 * inputs.len();
        let parts = inputs.chunks(16).zip(stored.cuts.chunks(16)).zip(stored.values.chunks(32));
        let trees: Option<_> =
            parts.map(|((inputs, cuts), values)| FlatTree::from_parts(inputs, cuts, values)).collect();
        let trees = need(trees.filter(|_| is_whole && stored.average.is_finite()), "trees")?;
        Ok(Booster { average: stored.average, trees })
    };
    // A starter has no trees for the chances that were added after it was fitted.
    let boosters = Some(each(stored.boosters, booster)?).filter(|boosters| boosters.len() > Chance::Forward15 as usize);
    Ok(Starter {
        question: parts::decode_question(need(stored.question, "question")?)?,
        rounds: stored.rounds,
        last_checkpoint: stored.last_checkpoint,
        last_time: stored.last_time,
        boosters: need(boosters, "trees for every chance")?,
    })
}
