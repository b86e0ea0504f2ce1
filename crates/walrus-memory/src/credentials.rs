//! The delegate key and the account that it is registered on.

use std::fmt;

use sui_crypto::ed25519::Ed25519PrivateKey;

use crate::Error;

/// A delegate key and its account. Neither `Debug` nor any error shows the key.
#[derive(Clone)]
pub struct Credentials {
    pub(crate) key: Ed25519PrivateKey,
    account_id: String,
    public_key: String,
}

impl Credentials {
    /// Reads a delegate key and an account's object id, ignoring white space around them.
    ///
    /// The key is `suiprivkey1…`, or 64 hex digits with or without `0x`. The account id is `0x`
    /// and 64 hex digits.
    pub fn new(delegate_key: &str, account_id: &str) -> Result<Self, Error> {
        let delegate_key = delegate_key.trim();
        let seed = hex_32(delegate_key.strip_prefix("0x").unwrap_or(delegate_key));
        // The decoder's own error is dropped, because it can quote part of the key.
        let key = seed
            .map(Ed25519PrivateKey::new)
            .or_else(|| Ed25519PrivateKey::from_suiprivkey(delegate_key).ok())
            .ok_or_else(|| {
                Error::invalid(
                    "delegate key",
                    "it must be an Ed25519 key, as `suiprivkey1…` or 64 hex digits; \
                     check that it was copied whole",
                )
            })?;

        // A malformed id is not quoted either: it may be the key, pasted in the wrong place.
        let id = account_id.trim().strip_prefix("0x").and_then(hex_32);
        let id = id.ok_or_else(|| {
            Error::invalid("account id", "it must be the account's object id, `0x` and 64 hex digits")
        })?;
        if Ed25519PrivateKey::new(id).public_key() == key.public_key() {
            return Err(Error::invalid(
                "account id",
                "it is the same as the delegate key; give the account's object id",
            ));
        }

        Ok(Self {
            account_id: format!("0x{}", const_hex::encode(id)),
            public_key: const_hex::encode(key.public_key().inner()),
            key,
        })
    }

    /// The account's object id, in lower case.
    pub fn account_id(&self) -> &str {
        &self.account_id
    }

    /// The delegate's public key, in hex.
    pub fn public_key(&self) -> &str {
        &self.public_key
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials")
            .field("account_id", &self.account_id)
            .field("public_key", &self.public_key)
            .finish_non_exhaustive()
    }
}

fn hex_32(digits: &str) -> Option<[u8; 32]> {
    const_hex::decode_to_array(digits).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account() -> String {
        format!("0x{}", "1b".repeat(32))
    }

    fn spellings() -> (String, String) {
        let bech32 = Ed25519PrivateKey::new([0x5a; 32]).to_suiprivkey().unwrap();
        ("5a".repeat(32), bech32)
    }

    #[test]
    fn every_spelling_gives_the_same_key() {
        let (hex, bech32) = spellings();
        let expected = Credentials::new(&hex, &account()).unwrap();
        for key in [format!("0x{hex}\n"), hex.to_uppercase(), format!(" {bech32}\r\n")] {
            let read = Credentials::new(&key, &format!(" {}\n", account())).unwrap();
            assert_eq!(read.public_key(), expected.public_key());
            assert_eq!(read.account_id(), account());
        }
    }

    #[test]
    fn errors_name_the_field_and_never_echo_the_key() {
        let (hex, bech32) = spellings();
        for (key, account, field) in [
            (&hex[..63], account(), "delegate key"),
            (&bech32[..bech32.len() - 1], account(), "delegate key"),
            ("", account(), "delegate key"),
            (&hex, bech32.clone(), "account id"),
            (&account(), hex.clone(), "account id"),
            (&bech32, format!("0x{hex}"), "account id"),
        ] {
            let error = Credentials::new(key, &account).unwrap_err();
            let shown = format!("{error} {error:?}");
            assert!(shown.contains(field), "{shown}");
            assert!(!shown.contains(&hex[..8]) && !shown.contains(&bech32[11..19]));
        }
    }

    #[test]
    fn debug_shows_only_the_public_parts() {
        let credentials = Credentials::new(&spellings().0, &account()).unwrap();
        let (account, public) = (account(), credentials.public_key());
        assert_eq!(
            format!("{credentials:?}"),
            format!("Credentials {{ account_id: {account:?}, public_key: {public:?}, .. }}")
        );
    }
}
