//! The list of features.
//!
//! A feature's position and name are stored formats: its name in CSVs, and its position in each call's vector and reasons. A release may only
//! append to the list. Values are in plain units, since trees need no scaling.

/// Stands for a value that is not known. NaN would make a call unequal to itself.
pub const MISSING: f32 = f32::MIN;

/// Features that tell the same story, and so make one reason together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Memory,
    Kin,
    Record,
    Pace,
    Funding,
    Recipient,
    Amount,
}

impl Theme {
    pub const COUNT: usize = Self::Amount as usize + 1;
}

macro_rules! features {
    ($($(#[$about:meta])* $name:ident: $theme:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$about])* $name),* }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn theme(self) -> Theme {
                match self { $(Self::$name => Theme::$theme),* }
            }
        }
    };
}

features! {
    /// The memory's vote, unknown when it abstains.
    Memory: Memory,
    BaseRate: Kin,
    Frequency: Record,
    /// The YES rate of senders with the same familiarity, pace, funding and coin.
    KinRate: Kin,
    /// That rate, allowing for the recipient.
    PeerRate: Kin,
    /// The sender's earlier sightings.
    Sightings: Record,
    /// The sender's own YES rate. The next seven are that rate lately, by the speed of its moves,
    /// and with this recipient, coin, pace, size and funding.
    WalletRate: Record,
    LatestRate: Record,
    SpeedRate: Record,
    PairRate: Record,
    CoinRate: Record,
    PaceRate: Record,
    SizeRate: Record,
    FlowRate: Record,
    /// The species' pace.
    Pace: Pace,
    /// The share of its sightings that came within 15 minutes of another move.
    Busy: Pace,
    /// Seconds, as are all the times below.
    SinceSighting: Pace,
    TypicalGap: Pace,
    /// The factor by which a gap between its sightings usually differs from the typical one.
    GapSpread: Pace,
    /// About its sightings in the last hour.
    SentLately: Pace,
    /// Since its last transfer of any size.
    SinceMove: Pace,
    /// Its transfers of any size in the last 2 h.
    Moves: Pace,
    /// See [`crate::wallets::habit::Flow`].
    Flow: Funding,
    SinceFunding: Funding,
    SharePassedOn: Funding,
    /// What sightings have left it of this coin, over the amount.
    Cover: Funding,
    /// Whether sightings brought it more of another coin than they took out.
    HoldsAnotherCoin: Funding,
    /// About the sightings that paid it in the last 15 minutes.
    ReceivedLately: Funding,
    /// The YES rate of wallets that its last funder paid.
    FunderRate: Funding,
    /// Since it last received a transfer of any size.
    SinceReceipt: Funding,
    Receipts: Funding,
    /// The YES rate of wallets that paid this recipient.
    RecipientRate: Recipient,
    RecipientRounds: Recipient,
    /// The share of the recipient's payers that were at their first sighting.
    RecipientNewcomers: Recipient,
    /// Since a sighting last paid the recipient.
    RecipientIdle: Recipient,
    /// The recipient's own transfers of any size in the last 2 h.
    RecipientMoves: Recipient,
    Recipients: Recipient,
    Sui: Amount,
    /// In thresholds.
    Size: Amount,
    SizeOverUsual: Amount,
    /// The amount's significant digits.
    Digits: Amount,
    Round: Amount,
    NearlyRound: Amount,
    /// How much more often than their kin the senders of about this amount moved again.
    AmountLift: Amount,
    /// The same for amounts that end in the same digits.
    EndingLift: Amount,
    /// The sender's rounds that ended YES, and all its graded rounds.
    WalletYes: Record,
    WalletRounds: Record,
    /// How long its YES rounds waited for their move: typically, and the last time.
    TypicalWait: Record,
    LastWait: Record,
    /// The recipient's own sightings: how many, since the last, their typical gap, and how many lately.
    RecipientSightings: Recipient,
    RecipientSinceSighting: Recipient,
    RecipientTypicalGap: Recipient,
    RecipientSentLately: Recipient,
    /// About the sightings that paid the recipient in the last 15 minutes.
    RecipientReceived: Recipient,
    /// What sightings have left the recipient of this coin, over the amount.
    RecipientCover: Recipient,
    /// The recipient's sightings, over those that paid it.
    RecipientPassesOn: Recipient,
    /// The last payment that the recipient has not sent since, in thresholds.
    RecipientUnspent: Recipient,
    /// Whether the recipient is the wallet that last paid the sender.
    PaysBack: Recipient,
    /// 0 with no role, 1 for a deposit address and 2 for a hub, as learned with no names.
    RecipientRole: Recipient,
    Role: Record,
    /// Whether the sender passes on what it was paid.
    PassesOn: Funding,
    /// The different senders that lately paid the recipient most, up to 10.
    RecipientSenders: Recipient,
    /// The shares of the recipient's sightings that went to a hub, and that passed money on.
    RecipientToHubs: Recipient,
    RecipientPassedOn: Recipient,
}

pub const COUNT: usize = Feature::ALL.len();

impl Feature {
    /// For a wallet with no resolved round, each of these equals [`Self::PeerRate`].
    pub const WALLET_RATES: [Self; 8] = [
        Self::WalletRate,
        Self::LatestRate,
        Self::SpeedRate,
        Self::PairRate,
        Self::CoinRate,
        Self::PaceRate,
        Self::SizeRate,
        Self::FlowRate,
    ];

    /// They come from transfers of any size, which a rounds CSV does not list.
    pub const OF_SMALL_TRANSFERS: [Self; 5] =
        [Self::SinceMove, Self::Moves, Self::SinceReceipt, Self::Receipts, Self::RecipientMoves];

    /// Its column in a CSV, such as `f_wallet_rate`.
    pub fn column(self) -> String {
        let letter = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
        format!("f{}", format!("{self:?}").chars().map(letter).collect::<String>())
    }

    pub fn read(self, features: &[f32]) -> Option<f32> {
        read(features, self as usize)
    }
}

/// A vector from an earlier release is shorter, and what it lacks is missing.
pub fn read(features: &[f32], position: usize) -> Option<f32> {
    features.get(position).copied().filter(|value| value.is_finite() && *value != MISSING)
}
