//! Page sizes and tokens, for lists that run from the newest item to the oldest.

use std::str::FromStr;

use derive_more::Display;
use rimba_core::Invalid;
use rimba_runtime::api::field;
use tonic::Status;

use crate::{replica::Replica, state::Fold};

pub fn size(asked: u32) -> Result<usize, Status> {
    match asked {
        0 => Ok(100),
        1..=1_000 => Ok(asked as usize),
        _ => Err(field::invalid("page_size", format_args!("is {asked}, and the limit is 1000"))),
    }
}

/// The item that starts the next page: its number, and a mark of its id that exposes a token from
/// another ledger or list. Every replica numbers the items alike.
#[derive(Clone, Copy, Display)]
#[display("{number}-{mark:x}")]
pub struct Token {
    pub number: u32,
    pub mark: u64,
}

impl Token {
    /// The number in a request's token, once `mark_of` that number is the token's.
    pub async fn check(
        text: &str,
        replica: &Replica,
        mark_of: impl Fn(&Fold, u32) -> Option<u64>,
    ) -> Result<Option<u32>, Status> {
        let Some(token) = field::optional("page_token", text, str::parse::<Self>)? else { return Ok(None) };
        let held = replica.find(|fold| mark_of(fold, token.number).filter(|mark| *mark == token.mark)).await?;
        if held.is_none() {
            let problem = "is not from this list: keep the filters the same, or start again without a token";
            return Err(field::invalid("page_token", Invalid::new(text, problem)));
        }
        Ok(Some(token.number))
    }
}

impl FromStr for Token {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let token = text.trim().split_once('-').and_then(|(number, mark)| {
            Some(Self { number: number.parse().ok()?, mark: u64::from_str_radix(mark, 16).ok()? })
        });
        token.ok_or_else(|| Invalid::new(text, "is not a page token: give the last response's next_page_token"))
    }
}
