//! The two streams.

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}", self.key())]
pub enum Stream {
    Sightings,
    Rounds,
}

impl Stream {
    pub const ALL: [Self; 2] = [Self::Sightings, Self::Rounds];

    pub fn key(self) -> &'static str {
        match self {
            Self::Sightings => "rimba:sightings",
            Self::Rounds => "rimba:rounds",
        }
    }

    /// That of its table in the embedded store, and of its folder in the archive.
    pub(crate) fn name(self) -> &'static str {
        self.key().trim_start_matches("rimba:")
    }
}
