//! Why an endpoint cannot be used just now.

use std::time::Duration;

use rimba_chain::Error;
use rimba_core::rounds::ChainId;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Trouble {
    #[error(transparent)]
    Call(#[from] Error),
    #[error("the cap of {0} credits for this billing cycle is reached; tatum.credit_cap raises it")]
    Capped(u64),
    #[error("its credits cannot be counted: {0}")]
    Unmetered(String),
    #[error("it serves the chain {theirs}, and the store holds {ours}")]
    WrongChain { theirs: ChainId, ours: ChainId },
    #[error("it answers, but has sent no checkpoint for {0:?}")]
    Quiet(Duration),
    #[error("it ended the stream with no new checkpoint")]
    Fruitless,
    #[error("it is behind another endpoint, or its checkpoints cannot be read")]
    Outdone,
}

impl Trouble {
    /// Whether it will last until someone pays or changes a setting.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Call(Error::OutOfCredits | Error::KeyRefused(_))
                | Self::Capped(_)
                | Self::Unmetered(_)
                | Self::WrongChain { .. }
        )
    }

    /// Whether the endpoint serves our chain, and only has nothing new to say.
    pub fn is_reachable(&self) -> bool {
        matches!(self, Self::Quiet(_) | Self::Fruitless | Self::Outdone)
    }
}
