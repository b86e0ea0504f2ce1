//! Sui addresses, in every ordinary spelling.

use std::str::FromStr;

use derive_more::{Debug, Display};
use serde::{Deserialize, Serialize};

use crate::Invalid;

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[debug("{self}")]
#[display("{}", self.to_hex())]
pub struct Address(pub [u8; 32]);

impl Address {
    /// The sender of system transactions.
    pub const ZERO: Self = Self([0; 32]);

    /// A short key for tables, the same in every process and release.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }

    /// The spelling that nodes send: `0x` and 64 lower-case digits.
    pub fn to_hex(&self) -> String {
        const_hex::encode_prefixed(self.0)
    }
}

impl FromStr for Address {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = || Invalid::new(text, "is not a Sui address: give 0x and 1 to 64 hex digits");
        let trimmed = text.trim();
        let prefixed = trimmed.strip_prefix("0x").or_else(|| trimmed.strip_prefix("0X"));
        // Without the prefix, only the full length tells an address from a stray number or word.
        let digits = prefixed.or((trimmed.len() == 64).then_some(trimmed)).ok_or_else(invalid)?;
        if digits.is_empty() || digits.len() > 64 {
            return Err(invalid());
        }
        let mut padded = [b'0'; 64];
        padded[64 - digits.len()..].copy_from_slice(digits.as_bytes());
        const_hex::decode_to_array(padded).map(Self).map_err(|_| invalid())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ordinary_spelling_is_the_same_address() {
        let long = format!("{:0>64}", "ab2");
        let expected: Address = format!("0x{long}").parse().unwrap();
        for spelling in ["0xab2", "0XAB2", " 0x0ab2\n", &long] {
            assert_eq!(spelling.parse(), Ok(expected), "{spelling}");
        }
        assert_eq!(expected.to_string(), format!("0x{long}"));
    }

    #[test]
    fn other_text_is_refused() {
        let too_long = format!("0x{}", "1".repeat(65));
        let twice = format!("0x0x{}", "1".repeat(62));
        for text in ["", "0x", "ab2", "0xzz", "0x+1", "0xé", &too_long, &twice] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
