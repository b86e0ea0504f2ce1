//! Coin types, and the coins that are watched.

use std::{str::FromStr, sync::Arc};

use arrayvec::ArrayString;
use derive_more::Display;
use serde::{Deserialize, Serialize};
use sui_sdk_types::TypeTag;

use crate::Invalid;

/// A coin's whole Move type in one canonical spelling, so that equal text means the same coin.
#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CoinType(Arc<str>);

impl CoinType {
    /// Bytes. With the nesting limit, it bounds the parser's recursion.
    const MAX_LEN: usize = 16 * 1024;
    const MAX_NESTING: usize = 64;

    /// The coin that pays for gas.
    pub const SUI: &str = "0x0000000000000000000000000000000000000000000000000000000000000002::sui::SUI";

    /// Circle's own USDC, which is worth one dollar unless the config says otherwise.
    pub const USDC: &str = "0xdba34672e30cb065b1f93e3ab55318768fd6fef66c15942c9f7cb846e2f900e7::usdc::USDC";

    pub fn is_sui(&self) -> bool {
        self.as_str() == Self::SUI
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Takes text that [`Self::as_str`] gave, as the streams store it, without parsing it again.
    pub fn from_canonical(text: &str) -> Self {
        Self(text.into())
    }

    /// A short key for tables, the same in every process and release.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.0.as_bytes())
    }
}

impl FromStr for CoinType {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = || Invalid::new(text, "is not a coin type such as 0x2::sui::SUI");
        let trimmed = text.trim();
        if is_plain(trimmed) {
            return Ok(Self(trimmed.into()));
        }
        let nesting = trimmed.chars().scan(0usize, |depth, c| {
            *depth = (*depth + usize::from(c == '<')).saturating_sub(usize::from(c == '>'));
            Some(*depth)
        });
        if trimmed.len() > Self::MAX_LEN || nesting.max() > Some(Self::MAX_NESTING) {
            return Err(invalid());
        }
        // Move's `type_name` prints the package without its prefix.
        let spelled = match trimmed.split_once("::") {
            Some((package, rest)) => package
                .parse::<crate::chain::Address>()
                .map(|package| format!("{package}::{rest}"))
                .map_err(|_| invalid())?,
            None => trimmed.to_owned(),
        };
        let tag: TypeTag = spelled.parse().map_err(|_| invalid())?;
        Ok(Self(tag.to_string().replace(", ", ",").into()))
    }
}

/// Whether it is a canonical type with no arguments, as nearly all that nodes send are. Parsing
/// those was much of the cost of a checkpoint.
fn is_plain(text: &str) -> bool {
    let is_name = |name: &str| {
        name.len() <= 128
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let parts = || {
        let (package, names) = text.strip_prefix("0x")?.split_at_checked(64)?;
        let (module, name) = names.strip_prefix("::")?.split_once(':')?;
        Some((package, module, name.strip_prefix(':')?))
    };
    parts().is_some_and(|(package, module, name)| {
        package.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) && is_name(module) && is_name(name)
    })
}

/// The word for a coin in a species sentence.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Symbol(ArrayString<16>);

impl Symbol {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Symbol {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        ArrayString::from(text).ok().filter(|_| plain).map(Self).ok_or_else(|| {
            Invalid::new(text, "is not a symbol: give 1 to 16 letters, digits, dots, dashes or underscores")
        })
    }
}

/// A watched coin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coin {
    pub coin_type: CoinType,
    pub symbol: Symbol,
    pub decimals: u8,
    /// The least amount of a sighting, in base units.
    pub threshold: u128,
}

impl Coin {
    pub const MAX_DECIMALS: u8 = 30;

    pub fn new(coin_type: CoinType, symbol: Symbol, decimals: u32, threshold: u128) -> Result<Self, Invalid> {
        if decimals > Self::MAX_DECIMALS.into() {
            let problem = format!("decimals are too many: the most is {}", Self::MAX_DECIMALS);
            return Err(Invalid::new(&decimals.to_string(), problem));
        }
        if threshold == 0 {
            return Err(Invalid::new("0", "is not a threshold: give an amount above zero"));
        }
        Ok(Self { coin_type, symbol, decimals: decimals as u8, threshold })
    }

    /// An amount's size, in thresholds.
    pub fn multiple(&self, amount: u128) -> f64 {
        amount as f64 / self.threshold as f64
    }

    /// One whole coin, in base units.
    pub fn unit(&self) -> u128 {
        10u128.pow(self.decimals.into())
    }
}

/// The coins whose large transfers are sightings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coins {
    watched: Vec<Coin>,
    /// Dollars for one base unit. The last entry for a coin counts.
    fixed_prices: Vec<(CoinType, f64)>,
}

impl Coins {
    pub fn new(coins: Vec<Coin>) -> Result<Self, Invalid> {
        for (position, coin) in coins.iter().enumerate() {
            let same =
                |other: &Coin| other.coin_type == coin.coin_type || other.symbol.0.eq_ignore_ascii_case(&coin.symbol.0);
            if coins[..position].iter().any(same) {
                return Err(Invalid::new(coin.symbol.as_str(), "repeats an earlier coin's type or symbol"));
            }
        }
        Ok(Self { watched: coins, fixed_prices: vec![(CoinType::from_canonical(CoinType::USDC), 1e-6)] })
    }

    /// Stands for the coins and their thresholds, in any order.
    pub fn fingerprint(&self) -> u64 {
        let each =
            |coin: &Coin| xxhash_rust::xxh3::xxh3_64(format!("{}={}", coin.coin_type, coin.threshold).as_bytes());
        self.watched.iter().map(each).fold(0, u64::wrapping_add)
    }

    /// Fixes the dollars for one whole coin.
    pub fn fix_price(&mut self, coin: &Coin, dollars: f64) {
        self.fixed_prices.push((coin.coin_type.clone(), dollars / coin.unit() as f64));
    }

    /// Dollars for one base unit.
    pub fn fixed_price(&self, coin_type: &CoinType) -> Option<f64> {
        self.fixed_prices.iter().rfind(|(fixed, _)| fixed == coin_type).map(|(_, price)| *price)
    }

    /// Adds a coin that can then be found, and says whether it was new. A symbol finds its first coin.
    pub fn add(&mut self, coin: &Coin) -> bool {
        let is_new = self.get(&coin.coin_type).is_none();
        self.watched.extend(is_new.then(|| coin.clone()));
        is_new
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Coin> {
        self.watched.iter()
    }

    pub fn get(&self, coin_type: &CoinType) -> Option<&Coin> {
        self.iter().find(|coin| coin.coin_type == *coin_type)
    }

    /// Finds a coin by its symbol, in any case, or by its type, in any spelling.
    pub fn find(&self, text: &str) -> Result<&Coin, Invalid> {
        let name = text.trim();
        let as_spelled = |coin: &&Coin| coin.symbol.0.eq_ignore_ascii_case(name) || coin.coin_type.as_str() == name;
        self.iter().find(as_spelled).or_else(|| self.get(&name.parse().ok()?)).ok_or_else(|| {
            let watched: Vec<String> =
                self.iter().map(|coin| format!("{} ({})", coin.symbol, coin.coin_type)).collect();
            Invalid::new(text, format_args!("is not a watched coin; these are: {}", watched.join(", ")))
        })
    }
}

impl Default for Coins {
    fn default() -> Self {
        let coin = |coin_type: &str, symbol: &str, decimals: u32, threshold: u128| -> Result<Coin, Invalid> {
            Coin::new(coin_type.parse()?, symbol.parse()?, decimals, threshold)
        };

        let coins = [coin("0x2::sui::SUI", "SUI", 9, 282_910_000_000), coin(CoinType::USDC, "USDC", 6, 70_000_000)];
        coins.into_iter().collect::<Result<_, _>>().and_then(Self::new).expect("the built-in coins are valid")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coin_is_found_by_symbol_or_by_any_spelling_of_its_type() {
        let coins = Coins::default();
        let bare = format!("{:0>64}::sui::SUI", 2);
        for spelling in ["SUI", " sui ", "0x2::sui::SUI", "0X02::sui::SUI", &bare, &format!("0x{bare}")] {
            assert_eq!(coins.find(spelling).unwrap().symbol.as_str(), "SUI", "{spelling}");
        }
    }

    #[test]
    fn a_look_alike_is_refused_with_the_list_of_watched_coins() {
        let message = Coins::default().find("0xbad::sui::SUI").unwrap_err().to_string();
        assert!(message.contains("SUI (0x0000") && message.contains("USDC (0xdba3"), "{message}");
    }

    #[test]
    fn generic_arguments_compare_whatever_their_spacing_and_padding() {
        let short: CoinType = "0xa::lp::LP<0x2::sui::SUI, 0xb::b::B>".parse().unwrap();
        let long = format!("0x{:0>64}::lp::LP<0x{:0>64}::sui::SUI,0x{:0>64}::b::B>", "a", 2, "b");
        assert_eq!(short.as_str(), long);
        assert_eq!(long.parse(), Ok(short));
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!("0x1::a::A<".repeat(1_000).parse::<CoinType>().is_err());
    }
}
