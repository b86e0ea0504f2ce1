//! The list of features, and the words for each.
//!
//! A feature's position is a stored format, in each call's vector and reasons. A release may only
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

/// How a value is put into words. The text's `{}` stands for it.
enum Words {
    Percent(&'static str),
    /// A difference of two rates.
    Points(&'static str),
    Seconds(&'static str),
    Number(&'static str),
    /// One text for each whole value from 0.
    OneOf(&'static [&'static str]),
}

macro_rules! features {
    ($($name:ident: $theme:ident, $unit:ident($words:expr) $(, or $missing:literal)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($name),* }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn theme(self) -> Theme {
                match self { $(Self::$name => Theme::$theme),* }
            }

            fn words(self) -> (Words, &'static [&'static str]) {
                match self { $(Self::$name => (Words::$unit($words), &[$($missing)?])),* }
            }
        }
    };
}

features! {
    Memory: Memory, Percent("the memory's notes on similar sightings give {}"), or "the memory abstains";
    BaseRate: Kin, Percent("the base rate is {}");
    Frequency: Record, Percent("the frequency table gives this wallet {}");
    KinRate: Kin, Percent("wallets as familiar, as quick and funded alike move again about {} of the time");
    PeerRate: Kin, Percent("wallets like it, allowing for whom it pays, move again about {} of the time");
    Sightings: Record, Number("this wallet's earlier sightings number {}");
    WalletRate: Record, Percent("this wallet's rounds point to {}");
    LatestRate: Record, Percent("this wallet's latest rounds point to {}");
    SpeedRate: Record, Percent("the speed of this wallet's earlier moves points to {}");
    PairRate: Record, Percent("this wallet's rounds, above all with this recipient, point to {}");
    CoinRate: Record, Percent("this wallet's rounds, above all in this coin, point to {}");
    PaceRate: Record, Percent("this wallet's rounds, above all at this pace, point to {}");
    SizeRate: Record, Percent("this wallet's rounds, above all of this size, point to {}");
    FlowRate: Record, Percent("this wallet's rounds, above all when funded like this, point to {}");
    Pace: Pace, OneOf(&[
        "it last moved within 2 min",
        "it last moved 2 to 15 min ago",
        "it last moved 15 to 60 min ago",
        "it was quiet for over an hour",
        "no move of it was seen in the last 2 h",
    ]);
    Busy: Pace, Percent("about {} of its sightings come within 15 min of another move");
    SinceSighting: Pace, Seconds("its last sighting was {} ago"), or "it has no recent sighting";
    TypicalGap: Pace, Seconds("its sightings come about {} apart"), or "it has no recent sighting";
    GapSpread: Pace, Number("the gaps between its sightings vary by a factor of {}"),
        or "it has too few sightings to show a rhythm";
    SentLately: Pace, Number("its sightings run at about {} an hour");
    SinceMove: Pace, Seconds("its last transfer of any size was {} ago"), or "no move of it was seen in the last 2 h";
    Moves: Pace, Number("its transfers in the last 2 h number {}");
    Flow: Funding, OneOf(&[
        "no large transfer has just funded it",
        "it passes on all that it last received",
        "it passes on part of what it last received",
        "it sends more than it last received, or another coin",
    ]);
    SinceFunding: Funding, Seconds("a large transfer funded it {} ago"), or "no large transfer to it was seen";
    SharePassedOn: Funding, Percent("it sends {} of what it last received"), or "it was not just funded in this coin";
    Cover: Funding, Percent("large transfers had left it {} of this amount"), or "no large transfer to it was seen";
    HoldsAnotherCoin: Funding, OneOf(&["it is not known to hold another coin", "it still holds another coin"]);
    ReceivedLately: Funding, Number("large transfers to it run at about {} in 15 min");
    FunderRate: Funding, Percent("wallets with the same funder move again about {} of the time"),
        or "no round is known of a wallet with the same funder";
    SinceReceipt: Funding, Seconds("it last received a transfer {} ago"), or "it received nothing in the last 2 h";
    Receipts: Funding, Number("transfers to it in the last 2 h number {}");
    RecipientRate: Recipient, Percent("wallets that pay this recipient move again about {} of the time"),
        or "no round is known of a like wallet that paid this recipient";
    RecipientRounds: Recipient, Number("recent rounds that paid this recipient in this coin number {}");
    RecipientNewcomers: Recipient, Percent("about {} of this recipient's payers are new wallets"),
        or "no earlier large transfer to this recipient was seen";
    RecipientIdle: Recipient, Seconds("this recipient last had a large transfer {} ago"),
        or "no earlier large transfer to this recipient was seen";
    RecipientMoves: Recipient, Number("the recipient's own transfers in the last 2 h number {}");
    Recipients: Recipient, OneOf(&["it pays one recipient", "it pays a few recipients", "it pays many recipients"]);
    Sui: Amount, OneOf(&["the coin is not SUI", "the coin is SUI"]);
    Size: Amount, Number("the amount is {} times the threshold");
    SizeOverUsual: Amount, Percent("the amount is {} of this wallet's usual"), or "this wallet has no usual amount";
    Digits: Amount, Number("the amount's significant digits number {}");
    Round: Amount, OneOf(&["the amount is not a multiple of 10 coins", "the amount is a multiple of 10 coins"]);
    NearlyRound: Amount, OneOf(&["the amount is not near a round figure", "the amount is at or near a round figure"]);
    AmountLift: Amount, Points("senders of about this amount move again {} often than like wallets"),
        or "no round of about this amount is known";
    EndingLift: Amount, Points("senders of amounts that end like this move again {} often than like wallets"),
        or "no round is known of an amount that ends like this";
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

    /// A vector from an earlier release is shorter, and what it lacks is missing.
    pub fn read(self, features: &[f32]) -> Option<f32> {
        features.get(self as usize).copied().filter(|value| value.is_finite() && *value != MISSING)
    }

    /// Whether the words for this value name the other direction than `effect`, as in "less often (raises the odds)".
    pub(super) fn belies(self, value: f32, effect: f32) -> bool {
        matches!(self.words().0, Words::Points(_)) && value != MISSING && value * effect < 0.0
    }

    pub fn describe(self, value: f32) -> String {
        const UNKNOWN: &str = "a clue is missing";
        let (words, missing) = self.words();
        let (text, value) = match words {
            _ if value == MISSING => return missing.first().copied().unwrap_or(UNKNOWN).to_owned(),
            Words::OneOf(texts) => return texts.get(value as usize).copied().unwrap_or(UNKNOWN).to_owned(),
            Words::Percent(text) => (text, format!("{:.0}%", value * 100.0)),
            Words::Points(text) if value < 0.0 => (text, format!("{:.0} points less", value * -100.0)),
            Words::Points(text) => (text, format!("{:.0} points more", value * 100.0)),
            Words::Seconds(text) if value < 120.0 => (text, format!("{value:.0} s")),
            Words::Seconds(text) if value < 7_200.0 => (text, format!("{:.0} min", value / 60.0)),
            Words::Seconds(text) => (text, format!("{:.0} h", value / 3_600.0)),
            Words::Number(text) => (text, ((value * 10.0).round() / 10.0).to_string()),
        };
        text.replace("{}", &value)
    }
}
