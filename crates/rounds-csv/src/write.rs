//! Rounds as CSV, one at a time.

use std::{io, sync::Arc};

use chrono::{DateTime, SecondsFormat};
use rimba_core::{
    Millis,
    forecast::{Feature, Forecaster},
    offline::{CsvRound, grading::Graded},
    rounds::{Answer, Call, Chance, Origin, Outcome, Round, Verdict},
    wallets::{Directory, Roles},
};

use crate::{
    column::{self, Column, Of},
    text,
};

type Cell = fn(&Call, Option<&Outcome>) -> String;

/// The original's columns, then ours. The outlook's follow them.
const COLUMNS: [(&str, Cell); 33] = [
    ("round_id", |call, _| call.round_id.as_str().into()),
    ("created_at", |call, _| time(call.sighting.time)),
    ("network_source", |call, _| call.labels.stream.into_str().into()),
    ("memory_source", |call, _| call.labels.memory.into_str().into()),
    ("checkpoint_seq", |call, _| call.sighting.checkpoint.to_string()),
    ("tx_digest", |call, _| call.sighting.transfer.digest.clone()),
    ("sender", |call, _| call.sighting.transfer.sender.to_hex()),
    ("recipient", |call, _| list(&call.sighting.transfer.recipients, |recipient| recipient.to_hex())),
    ("coin_type", |call, _| call.sighting.transfer.coin_type.to_string()),
    ("amount_raw", |call, _| call.sighting.transfer.amount.to_string()),
    ("species_sentence", |call, _| call.species.sentence()),
    ("sender_seen_before", |call, _| call.seen_before.to_string()),
    ("horizon_min", |call, _| call.question.horizon.minutes().to_string()),
    ("move_rule", |call, _| call.question.rule.to_string()),
    ("cited_note_ids", |call, _| list(&call.vote.neighbours.citations, |citation| citation.note_id.to_text())),
    ("cited_distances", |call, _| {
        list(&call.vote.neighbours.citations, |citation| format!("{:.4}", citation.distance(&call.vote.rule)))
    }),
    ("p_memory", |call, _| forecast(call, Forecaster::Memory)),
    ("call", |call, _| verdict(call.verdict()).into()),
    ("p_base", |call, _| forecast(call, Forecaster::BaseRate)),
    ("p_freq", |call, _| forecast(call, Forecaster::Frequency)),
    ("resolved_at", |_, outcome| resolved(outcome, |outcome| time(outcome.time))),
    ("resolving_checkpoint_seq", |_, outcome| resolved(outcome, |outcome| outcome.checkpoint.to_string())),
    ("resolving_digest", |_, outcome| resolved(outcome, |outcome| outcome.digest.clone())),
    ("outcome", |_, outcome| resolved(outcome, |outcome| answer(outcome.answer))),
    ("brier_memory", |call, outcome| brier(call, Forecaster::Memory, outcome)),
    ("brier_base", |call, outcome| brier(call, Forecaster::BaseRate, outcome)),
    ("brier_freq", |call, outcome| brier(call, Forecaster::Frequency, outcome)),
    ("p_blend", |call, _| forecast(call, Forecaster::Blend)),
    ("brier_blend", |call, outcome| brier(call, Forecaster::Blend, outcome)),
    ("written_at", |call, _| time(call.written_at)),
    ("late", |call, _| call.late.to_string()),
    ("resolving_source", |_, outcome| resolved(outcome, |outcome| outcome.source.into_str().into())),
    ("origin", |call, _| if call.origin == Origin::Sighting { "sighting" } else { "tracked" }.into()),
];

/// They follow the first outlook's. The lists go in the order of `recipient`.
const PARTIES: [&str; 6] = ["usd_value", "payer_name", "payer_kind", "payee_names", "payee_kinds", "payee_amounts_raw"];

const LATER_COLUMNS: [(&str, Cell); 3] = [
    ("p_wallet_rate", |call, _| forecast(call, Forecaster::WalletRate)),
    // A call with no wallet rate is from before floods were marked.
    ("flood", |call, _| call.forecasts.get(Forecaster::WalletRate).map(|_| call.flood.to_string()).unwrap_or_default()),
    ("threshold_raw", |call, _| call.sighting.coin.threshold.to_string()),
];

const ROLES: [&str; 3] = ["movement", "payee_hub", "source"];

type OutlookColumns = Vec<(Chance, Of)>;

/// Columns are only ever appended. So those of the first outlook stand in the middle, and later ones at the end.
fn outlook_columns() -> (OutlookColumns, OutlookColumns) {
    let (first, mut later): (Vec<_>, Vec<_>) = column::of_outlook()
        .partition(|(chance, of)| *chance <= Chance::Forward15 && *of != Of::Forecast(Forecaster::WalletRate));
    later.sort_by_key(|(chance, _)| *chance);
    (first, later)
}

/// Writes UTF-8 with commas. It holds a few kilobytes, however many rounds pass through.
pub struct Writer<W: io::Write> {
    out: csv::Writer<W>,
    features: &'static [Feature],
}

impl<W: io::Write> Writer<W> {
    /// Starts a file with its header. `features` adds the blend's.
    pub fn new(out: W, features: bool) -> io::Result<Self> {
        let (mut writer, (first, later)) = (Self::resume(out, features), outlook_columns());
        let named = |(chance, of): (Chance, Of)| Column::Chance(chance, of).name();
        let mut header: Vec<String> = COLUMNS.map(|(name, _)| name.into()).into();
        header.extend(first.into_iter().map(named));
        header.extend([Column::Routine, Column::GapWithinMin].map(Column::name));
        header.extend(PARTIES.map(String::from));
        header.extend(LATER_COLUMNS.map(|(name, _)| name.into()));
        header.extend(later.into_iter().map(named));
        header.extend(ROLES.map(String::from));
        header.push(Column::LedToFlood.name());
        header.extend(writer.features.iter().map(|feature| feature.column()));
        writer.out.write_record(header).map_err(io_error)?;
        Ok(writer)
    }

    /// Goes on with a file that has its header.
    pub fn resume(out: W, features: bool) -> Self {
        Self { out: csv::Writer::from_writer(out), features: if features { Feature::ALL } else { &[] } }
    }

    pub fn write(&mut self, round: &Round, names: &Directory) -> io::Result<()> {
        let (call, (first, later)) = (&round.call, outlook_columns());
        let plain = |(_, cell): (&str, Cell)| text::defuse(&cell(call, round.outcome.as_ref())).into_owned();
        let is_asked = |chance: Chance| {
            chance.is_asked(call.question.horizon) && (chance != Chance::Hub60 || call.outlook.has(chance))
        };
        let of_chance = |(chance, of): (Chance, Of)| match of {
            Of::Forecast(forecaster) => probability(call, chance, forecaster),
            Of::Outcome => round.grades.get(chance).filter(|_| is_asked(chance)).map(answer).unwrap_or_default(),
        };
        let mut cells: Vec<String> = COLUMNS.map(plain).into();
        cells.extend(first.into_iter().map(of_chance));
        // A call with no outlook is from before senders were marked.
        cells.push(if call.outlook.is_empty() { String::new() } else { call.routine.to_string() });
        cells.push(if round.grades.gap_within == 0 { String::new() } else { round.grades.gap_within.to_string() });
        cells.extend(parties(round, names));
        cells.extend(LATER_COLUMNS.map(plain));
        cells.extend(later.into_iter().map(of_chance));
        cells.extend(role_cells(&round.roles));
        cells.push(round.led_to_flood.to_string());
        cells.extend(self.features.iter().map(|feature| value(call, *feature)));
        self.out.write_record(cells).map_err(io_error)
    }

    /// Flushes, and hands the output back.
    pub fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

fn role_cells(roles: &Roles) -> [String; ROLES.len()] {
    let (hub, source) = (roles.payees.first().and_then(|(hub, _)| *hub), roles.source.map(|(source, _)| source));
    let [hub, source] = [hub, source].map(|address| address.map(|address| address.to_hex()));
    [roles.movement().map(|movement| movement.into_str().into()), hub, source].map(Option::unwrap_or_default)
}

fn value(call: &Call, feature: Feature) -> String {
    feature.read(&call.blend.features).map(|value| value.to_string()).unwrap_or_default()
}

fn parties(Round { call, roles, .. }: &Round, names: &Directory) -> [String; PARTIES.len()] {
    let transfer = &call.sighting.transfer;
    let (name, kind) = names.name_and_kind(&transfer.sender, roles.payer);
    let hub = |position: usize| roles.payees.get(position).and_then(|(hub, _)| *hub);
    let named = |(position, payee)| names.name_and_kind(payee, hub(position));
    let payees: Vec<_> = transfer.recipients.iter().enumerate().map(named).collect();
    let payees = if payees.iter().all(|(name, _)| name.is_empty()) { &[] } else { &payees[..] };
    [
        call.dollars(&names.coins).map(|dollars| format!("{dollars:.2}")).unwrap_or_default(),
        name,
        kind,
        list(payees, |(name, _)| name.replace(';', ",")),
        list(payees, |(_, kind)| kind.replace(';', ",")),
        list(&transfer.gains, u128::to_string),
    ]
    .map(|cell| text::defuse(&cell).into_owned())
}

/// Writes a backtest's forecasts beside each row's outcome. `features` adds the blend's.
pub fn write_backtest(
    out: impl io::Write,
    rows: &[CsvRound],
    calls: &[Arc<Call>],
    roles: &[Roles],
    graded: &[Graded],
    features: bool,
) -> io::Result<()> {
    let (mut writer, features) = (csv::Writer::from_writer(out), if features { Feature::ALL } else { &[] });
    let (first, later): (Vec<Chance>, Vec<Chance>) =
        Chance::OUTLOOK.iter().partition(|chance| **chance <= Chance::Forward15);
    let named = |chance: &Chance| Column::Chance(*chance, Of::Forecast(Forecaster::Blend)).name();
    let mut header: Vec<String> =
        ["round_id", "p_memory", "p_base", "p_freq", "p_blend", "outcome"].map(String::from).into();
    header.extend(first.iter().map(named));
    header.extend(LATER_COLUMNS.map(|(name, _)| name.into()));
    header.extend(later.iter().map(named));
    header.extend(ROLES.map(String::from));
    header.push(Column::LedToFlood.name());
    header.extend(features.iter().map(|feature| feature.column()));
    writer.write_record(header).map_err(io_error)?;
    for (((row, call), roles), graded) in rows.iter().zip(calls).zip(roles).zip(graded) {
        let blend = |chance: &Chance| probability(call, *chance, Forecaster::Blend);
        let mut cells = vec![text::defuse(row.round_id.as_str()).into_owned()];
        cells.extend(
            [Forecaster::Memory, Forecaster::BaseRate, Forecaster::Frequency, Forecaster::Blend]
                .map(|forecaster| forecast(call, forecaster)),
        );
        cells.push(row.resolution.map(|(outcome, _)| answer(outcome)).unwrap_or_default());
        cells.extend(first.iter().map(blend));
        cells.extend(LATER_COLUMNS.map(|(_, cell)| cell(call, None)));
        cells.extend(later.iter().map(blend));
        cells.extend(role_cells(roles));
        cells.push((graded.apart && !call.flood).to_string());
        cells.extend(features.iter().map(|feature| value(call, *feature)));
        writer.write_record(cells).map_err(io_error)?;
    }
    writer.flush()
}

/// The csv crate's own conversion hides the kind, by which a caller knows a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn time(millis: Millis) -> String {
    DateTime::from_timestamp_millis(millis)
        .map_or_else(|| millis.to_string(), |time| time.to_rfc3339_opts(SecondsFormat::Millis, true))
}

fn list<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(";")
}

fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Yes => "yes",
        Verdict::No => "no",
        Verdict::Abstain => "abstain",
    }
}

fn resolved(outcome: Option<&Outcome>, text: fn(&Outcome) -> String) -> String {
    outcome.map(text).unwrap_or_default()
}

fn answer(answer: Answer) -> String {
    answer.moved().map_or_else(|| "void".into(), |moved| u8::from(moved).to_string())
}

fn forecast(call: &Call, forecaster: Forecaster) -> String {
    probability(call, Chance::Main, forecaster)
}

fn probability(call: &Call, chance: Chance, forecaster: Forecaster) -> String {
    call.chance(chance, forecaster).map(|probability| probability.to_string()).unwrap_or_default()
}

fn brier(call: &Call, forecaster: Forecaster, outcome: Option<&Outcome>) -> String {
    let graded = call.forecasts.probability(forecaster).zip(outcome.and_then(|outcome| outcome.answer.moved()));
    graded
        .map(|(probability, moved)| format!("{:.6}", rimba_core::score::brier(probability.get(), moved)))
        .unwrap_or_default()
}
