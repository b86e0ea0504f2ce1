//! What the coin and question numbers of compact rounds stand for.

use rimba_core::{
    chain::CoinType,
    rounds::{Eras, Question},
};
use serde::{Deserialize, Serialize};

/// Both lists stay short, since only the configuration adds to them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Legend {
    coins: Vec<(CoinType, String)>,
    questions: Vec<Question>,
    /// That of the newest sighting.
    pub newest_question: Option<Question>,
    pub eras: Eras,
}

impl Legend {
    pub fn add_coin(&mut self, coin_type: &CoinType, symbol: &str) -> u32 {
        self.coin(coin_type).unwrap_or_else(|| {
            self.coins.push((coin_type.clone(), symbol.into()));
            self.coins.len() as u32 - 1
        })
    }

    pub fn add_question(&mut self, question: &Question) -> u32 {
        self.question(question).unwrap_or_else(|| {
            self.questions.push(question.clone());
            self.questions.len() as u32 - 1
        })
    }

    pub fn coin(&self, coin_type: &CoinType) -> Option<u32> {
        self.coins.iter().position(|(known, _)| known == coin_type).map(|number| number as u32)
    }

    pub fn question(&self, question: &Question) -> Option<u32> {
        self.questions.iter().position(|known| known == question).map(|number| number as u32)
    }

    pub fn symbol(&self, coin: u32) -> &str {
        self.coins.get(coin as usize).map_or("", |(_, symbol)| symbol)
    }
}
