//! The expected values are those of scikit-learn 1.9.1 (`brier_score_loss`, `log_loss`,
//! `calibration_curve`) and statsmodels 0.15.0 (least squares on a constant, with
//! `cov_type="cluster"` and `use_t=True`) on the rounds of [`made_up`].

use super::{clustered::student_975, *};
use crate::{
    DAY,
    forecast::Forecaster::{self, BaseRate, Blend, Frequency},
    rounds::{Answer, Chance, Entrant, Labels, Memory, Outcome, RoundId, Source},
};

const PAIR: Labels = Labels { stream: Source::Tatum, memory: Memory::Walrus };

/// Those of the blend, the memory, the base rate and the frequency table. A negative one is left out.
fn listed(probabilities: [f64; 4], memory_abstains: bool) -> scored_round::PackedForecasts {
    let forecast = |(forecaster, probability)| {
        let abstains = memory_abstains && forecaster == Forecaster::Memory;
        Some(crate::forecast::Forecast {
            forecaster,
            probability: crate::forecast::Probability::new(probability).ok()?,
            abstains,
        })
    };
    (&Forecaster::ALL.iter().copied().zip(probabilities).filter_map(forecast).collect::<crate::forecast::Forecasts>())
        .into()
}

fn round(wallet: u32, blend: f64, moved: bool) -> ScoredRound {
    ScoredRound {
        time: 0,
        forecasts: listed([blend, 0.5, 0.5, 0.5], false),
        wallet,
        coin: 0,
        question: 0,
        labels: PAIR,
        answer: Some(if moved { Answer::Yes } else { Answer::No }),
        tracked: false,
        routine: false,
        flood: false,
        settled: u16::MAX,
        outlook: Default::default(),
        grades: Default::default(),
        horizon: Default::default(),
        seen_before: false,

        late: false,
        excluded: false,
        decided_early: false,
    }
}

fn made_up() -> Vec<ScoredRound> {
    let make = |i: u32| {
        let wallet = (i * i + i / 7) % 37;
        let percents = [wallet * 2 + i * 13 % 25, i * 29 % 100, 40, wallet * 2 + 10];
        ScoredRound {
            forecasts: listed(percents.map(|percent| (f64::from(percent) + 0.5) / 100.0), i < 30),
            time: i64::from(i) * DAY / 150,
            coin: i.is_multiple_of(4).into(),
            seen_before: !i.is_multiple_of(3),

            ..round(wallet, 0.0, i * 61 % 100 < wallet * 2 + 10)
        }
    };
    (0..400).map(make).collect()
}

#[track_caller]
fn assert_near(found: impl IntoIterator<Item = f64>, expected: &[f64]) {
    let found: Vec<f64> = found.into_iter().collect();
    let near = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-7);
    assert!(near, "{found:?} is not {expected:?}");
}

fn figures(estimate: Estimate) -> [f64; 3] {
    [estimate.value, estimate.interval.unwrap().low, estimate.interval.unwrap().high]
}

fn card(rounds: &[ScoredRound]) -> Scorecard {
    Scorecard::of((0..).zip(rounds), Chance::Main, &[])
}

fn bot(name: &str) -> Entrant {
    Entrant { bot: name.into(), model: String::new() }
}

fn whole(rounds: &[ScoredRound], forecaster: Forecaster) -> Score {
    card(rounds).get(Slice::Whole, Subset::All, forecaster).unwrap().clone()
}

#[test]
fn brier_scores_and_intervals_match_the_references_in_every_slice() {
    let scorecard = card(&made_up());
    for (slice, subset, sizes, expected) in [
        (Slice::Whole, Subset::All, (400, 37), [0.1856635, 0.15853993, 0.21278707]),
        (Slice::Whole, Subset::SeenBefore, (266, 36), [0.18097011, 0.14933864, 0.21260158]),
        (Slice::Day(1), Subset::All, (150, 35), [0.18389433, 0.14731204, 0.22047662]),
        (Slice::Coin(1), Subset::NeverSeen, (34, 24), [0.23857206, 0.15650391, 0.32064021]),
    ] {
        let score = scorecard.get(slice, subset, Blend).unwrap();
        assert_eq!((score.rounds, score.wallets), sizes);
        assert_near(figures(score.brier), &expected);
    }
}

#[test]
fn log_loss_skill_and_paired_differences_match_the_references() {
    let score = whole(&made_up(), Blend);
    assert_near(figures(score.log_loss), &[0.55791137, 0.49727701, 0.61854573]);
    assert_near(figures(score.skill.unwrap()), &[0.26433482, 0.14229872, 0.38637092]);
    let differences: Vec<_> = score.differences.iter().map(|paired| (paired.baseline, paired.brier)).collect();
    let [(BaseRate, base), (Frequency, frequency), (Forecaster::Memory, memory)] = differences[..] else {
        panic!("{score:?}")
    };
    assert_near(figures(base), &[-0.0667115, -0.10037383, -0.03304917]);
    assert_near(figures(frequency), &[0.003635, -0.00206801, 0.00933801]);
    assert_near(figures(memory), &[-0.1696615, -0.20997233, -0.12935067]);
}

#[test]
fn calibration_matches_the_reference() {
    let calibration = whole(&made_up(), Blend).calibration;
    let bins: Vec<Bin> = calibration.bins().collect();
    assert!(bins.iter().map(|bin| bin.rounds).eq([13, 38, 49, 53, 60, 59, 46, 47, 25, 10]));
    assert_near([0, 4, 9].map(|bin| bins[bin].yes_rate), &[0.07692308, 0.41666667, 0.9]);
    assert_near([0, 4, 9].map(|bin| bins[bin].mean_forecast), &[0.06730769, 0.44583333, 0.926]);
    assert_near([calibration.error()], &[0.054775]);
}

#[test]
fn students_t_matches_scipy_on_both_sides_of_the_table() {
    for (degrees, expected) in [(1, 12.706205), (10, 2.228139), (11, 2.200985), (30, 2.042272), (1000, 1.962339)] {
        assert!((student_975(degrees) - expected).abs() < 1e-5, "{degrees}");
    }
}

#[test]
fn certain_forecasts_have_finite_scores_and_their_own_bins() {
    assert_near([whole(&[round(0, 0.0, true), round(1, 0.0, false)], Blend).log_loss.value], &[18.02182669]);
    assert_eq!(whole(&[round(0, 1.0, true)], Blend).calibration.bins().last().unwrap().rounds, 1);
    assert_eq!(whole(&[ScoredRound { forecasts: listed([1.0; 4], false), ..round(0, 1.0, true) }], Blend).skill, None);
}

#[test]
fn repeating_a_wallets_rounds_does_not_narrow_the_interval() {
    let tenfold = made_up().repeat(10);
    assert_near(figures(whole(&tenfold, Blend).brier), &figures(whole(&made_up(), Blend).brier));
    assert_eq!(whole(&[round(7, 0.3, true), round(7, 0.9, true)], Blend).brier.interval, None);
}

#[test]
fn pending_and_void_rounds_are_counted_and_not_scored() {
    let yes = round(0, 0.8, true);
    let rounds = [
        ScoredRound { answer: None, ..yes },
        ScoredRound { answer: Some(Answer::Void), ..yes },
        ScoredRound { excluded: true, ..yes },
        ScoredRound { settled: 0, ..yes },
        ScoredRound { flood: true, ..yes },
        yes,
    ];
    assert_eq!(card(&rounds).counts, Counts { scored: 2, pending: 1, void: 1, near_gap: 0, unsettled: 1, flood: 1 });
    assert_eq!(whole(&rounds, Blend).rounds, 2);
    assert_eq!(card(&rounds[..2]).scores, []);
}

#[test]
fn each_forecaster_has_its_own_share_of_abstentions() {
    assert_near(
        [Blend, Forecaster::Memory, BaseRate, Frequency].map(|forecaster| whole(&made_up(), forecaster).abstained),
        &[0.0, 0.075, 0.0, 0.0],
    );
}

#[test]
fn a_round_without_some_forecaster_is_not_scored_for_it() {
    let scorecard = card(&[round(0, 0.8, true), ScoredRound { coin: 1, ..round(1, -1.0, true) }]);
    let rounds = |slice, forecaster| scorecard.get(slice, Subset::All, forecaster).map(|score| score.rounds);
    assert_eq!(
        [Slice::Whole, Slice::Coin(0), Slice::Coin(1)].map(|slice| rounds(slice, Blend)),
        [Some(1), Some(1), None]
    );
    assert_eq!(rounds(Slice::Whole, Frequency), Some(2));
    let blend = scorecard.get(Slice::Whole, Subset::All, Blend).unwrap();
    assert_near([blend.brier.value, blend.differences[0].brier.value], &[0.04, -0.21]);
}

#[test]
fn an_outcome_says_whether_the_round_was_early_and_on_its_own_stream() {
    let resolved = |time, source| {
        let mut round = ScoredRound { answer: None, ..round(0, 0.5, true) };
        let (round_id, digest) = (RoundId::default(), String::new());
        round.resolve(&Outcome {
            reading: Default::default(),
            round_id,
            call_entry: 1,
            answer: Answer::Yes,
            checkpoint: 2,
            time,
            digest,
            moved_by: None,
            source,
        });
        (round.decided_early, round.is_headline(PAIR))
    };
    assert_eq!(resolved(15_000, Source::Tatum), (true, true));
    assert_eq!(resolved(15_001, Source::Public), (false, false));
}

/// Half are easy: the blend says 1% and none moves. On the rest it says 50%, and half move.
fn contest() -> Vec<ScoredRound> {
    (0..400).map(|i| if i < 200 { round(i, 0.01, false) } else { round(i, 0.5, i % 2 == 0) }).collect()
}

fn place<'a>(leaderboard: &'a Leaderboard, name: &str) -> &'a Standing {
    leaderboard.standings.iter().find(|standing| standing.name == name).unwrap()
}

fn forecasts(rounds: &[ScoredRound], yes: f64, no: f64) -> Vec<(&ScoredRound, f64)> {
    rounds.iter().map(|round| (round, if round.happened(Chance::Main) == Some(true) { yes } else { no })).collect()
}

#[test]
fn a_gain_and_its_interval_match_the_reference() {
    let leaderboard = Leaderboard::of(&made_up(), [(&bot("idle"), [])]);
    assert_near(figures(place(&leaderboard, "memory").gain), &[-0.1696615, -0.20997233, -0.12935067]);
    assert_eq!(leaderboard.standings.len(), 4);
}

#[test]
fn neither_easy_rounds_nor_a_lucky_handful_beat_the_blend_and_real_skill_does() {
    let rounds = contest();
    let leaderboard = Leaderboard::of(
        &rounds,
        [
            (&bot("picker"), forecasts(&rounds[..200], 0.0, 0.0)),
            (&bot("lucky"), forecasts(&rounds[200..210], 1.0, 0.0)),
            (&bot("copy"), rounds.iter().map(|round| (round, round.forecasts.probability(Blend).unwrap())).collect()),
            (&bot("skilled"), forecasts(&rounds[200..], 0.6, 0.4)),
        ],
    );
    let rank = |name| place(&leaderboard, name).rank;
    assert_eq!(["skilled", "blend", "copy", "picker", "lucky"].map(rank), [Some(1), Some(2), Some(2), Some(2), None]);
    assert_near([place(&leaderboard, "picker").skill.unwrap().value], &[1.0]);
    assert_eq!(leaderboard.standings.last().unwrap().name, "lucky");
}

#[test]
fn rounds_decided_early_are_left_out_for_everyone() {
    let mut rounds = contest();
    rounds.iter_mut().for_each(|round| round.decided_early = round.happened(Chance::Main) == Some(true));
    let leaderboard = Leaderboard::of(&rounds, [(&bot("fast"), forecasts(&rounds, 1.0, 0.5))]);
    assert_eq!((leaderboard.rounds, leaderboard.decided_early), (300, 100));
    assert!(leaderboard.standings.iter().all(|standing| standing.rounds == 300));
    assert!(place(&leaderboard, "fast").gain.value < 0.0);
}
