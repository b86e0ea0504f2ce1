//! The scorecard and the leaderboard as tables.

use itertools::Itertools;
use rimba_api::v1::{GetLeaderboardResponse, GetScorecardResponse, Interval, RoundCounts, ScoreRow};

use super::table;

/// The newest days that the table lists.
const DAYS_SHOWN: usize = 14;

pub fn scorecard(card: &GetScorecardResponse) -> String {
    let headline = card.headline.clone().unwrap_or_default();
    let labels = headline.labels.unwrap_or_default();
    let mut parts = vec![
        format!("QUESTION: {} within {} min?\n", super::round::event_words(card.event()), card.within_minutes),
        format!("HEADLINE: stream {} with memory {}, on time", labels.stream, labels.memory),
    ];
    if headline.rows.is_empty() {
        parts.push(format!(" {}", headline.empty_reason));
    } else {
        parts.extend([counts(headline.counts), whole_period(&headline.rows)]);
    }
    parts.extend([format!("\nALL ROUNDS: {}", card.rows_label), counts(card.counts)]);
    if !card.rows.is_empty() {
        let days = card.rows.iter().filter(|row| !row.day.is_empty());
        parts.extend([whole_period(&card.rows), String::new(), briers("Brier by day", days, |row| &row.day)]);
        parts.extend([String::new(), briers("Brier by coin", card.coin_rows.iter(), |row| &row.coin)]);
        parts.push(
            "\nLower Brier and log loss are better. Intervals are 95%, and allow for one wallet's rounds being alike."
                .into(),
        );
    }
    if !card.ledger_head.is_empty() {
        parts.push(format!("Ledger head: {}", card.ledger_head));
    }
    parts.join("\n")
}

pub fn leaderboard(board: &GetLeaderboardResponse) -> String {
    let rows = board.standings.iter().map(|standing| {
        let rank = if standing.rank == 0 { "-".into() } else { standing.rank.to_string() };
        let model = if standing.model.is_empty() { String::new() } else { format!(" / {}", standing.model) };
        let name = format!("{}{model}{}", standing.forecaster, if standing.bot { " (bot)" } else { "" });
        // The gain is the difference with its sign turned. Subtracting from zero avoids a negative zero.
        let difference = standing.differences.first().cloned().unwrap_or_default();
        let range = difference.interval.map(|Interval { low, high }| Interval { low: 0.0 - high, high: 0.0 - low });
        vec![
            rank,
            name,
            standing.rounds.to_string(),
            format!("{:.4}", standing.brier),
            format!("{:.4}", standing.reference_brier),
            format!("{:+.4} {}", 0.0 - difference.brier_difference, interval(range, 4)),
            format!("{:+.3} {}", standing.skill, interval(standing.skill_interval, 3)),
        ]
    });
    let header = ["rank", "forecaster", "N", "Brier", "blend's on the same", "gain", "skill"];
    format!("{}\n\n{}", table(&header, rows), board.method)
}

fn counts(counts: Option<RoundCounts>) -> String {
    let RoundCounts { scored, void, pending, excluded, late, near_gap, unsettled, flood } = counts.unwrap_or_default();
    let mut text = format!(" {scored} scored, {pending} pending, {void} void, {excluded} excluded; {late} late");
    if near_gap > 0 {
        text += &format!("\n {near_gap} more are left out, since their window reaches a gap.");
    }
    if unsettled > 0 {
        text += &format!("\n {unsettled} more were answered early, and are scored once their window has passed.");
    }
    if flood > 0 {
        text += &format!("\n {flood} more are left out, since they are floods.");
    }
    text
}

fn whole_period(rows: &[ScoreRow]) -> String {
    // Old calls and the original's have no wallet rate.
    let baseline = if rows.iter().any(|row| row.forecaster == "wallet_rate") { "wallet_rate" } else { "frequency" };
    let less = format!("less {baseline}'s");
    let line = |row: &ScoreRow| {
        vec![
            row.subset.replace('_', " "),
            row.forecaster.clone(),
            row.rounds.to_string(),
            format!("{:.4} {}", row.brier, interval(row.brier_interval, 3)),
            paired(row, baseline).unwrap_or_default(),
            format!("{:.4}", row.log_loss),
            format!("{:+.3}", row.skill),
            format!("{:.4}", row.calibration_error),
            format!("{:.1}%", row.abstention_share * 100.0),
        ]
    };
    let header = ["subset", "forecaster", "N", "Brier", &less, "log loss", "skill", "calibration error", "abstained"];
    let whole = rows.iter().filter(|row| row.day.is_empty());
    let own = whole.clone().filter(|row| row.subset == "all").filter_map(|row| {
        Some(format!("\n {} less blend, on the rounds that both forecast: {}", row.forecaster, paired(row, "blend")?))
    });
    table(&header, whole.map(line)) + &own.collect::<String>()
}

/// With its own N, if the baseline did not forecast all of the row's rounds.
fn paired(row: &ScoreRow, baseline: &str) -> Option<String> {
    let paired = row.differences.iter().find(|difference| difference.baseline == baseline)?;
    let range = interval(paired.interval, 3);
    Some(format!("{:+.4} {range}{}", paired.brier_difference, fewer(paired.rounds, row.rounds)))
}

fn fewer(rounds: u32, than: u32) -> String {
    if rounds == than { String::new() } else { format!(" (N = {rounds})") }
}

/// One line for each group, with a column for each forecaster.
fn briers<'a>(title: &str, rows: impl Iterator<Item = &'a ScoreRow>, group: fn(&ScoreRow) -> &String) -> String {
    let mut rows: Vec<&ScoreRow> = rows.filter(|row| row.subset == "all").collect();
    rows.sort_by_key(|row| group(row));
    let forecasters: Vec<&str> = rows.iter().map(|row| row.forecaster.as_str()).unique().collect();
    let header = [&[title, "N"], &forecasters[..]].concat();
    let groups: Vec<&[&ScoreRow]> = rows.chunk_by(|a, b| group(a) == group(b)).collect();
    let line = |rows: &&[&ScoreRow]| {
        let brier = |name: &&str| {
            let row = rows.iter().find(|row| row.forecaster == *name);
            row.map(|row| format!("{:.4}{}", row.brier, fewer(row.rounds, rows[0].rounds))).unwrap_or_default()
        };
        [group(rows[0]).clone(), rows[0].rounds.to_string()].into_iter().chain(forecasters.iter().map(brier)).collect()
    };
    let hidden = groups.len().saturating_sub(DAYS_SHOWN);
    let more = if hidden > 0 { format!("\n and {hidden} before these; --json has them all") } else { String::new() };
    table(&header, groups[hidden..].iter().map(line)) + &more
}

fn interval(interval: Option<Interval>, places: usize) -> String {
    interval.map(|Interval { low, high }| format!("[{low:.places$}, {high:.places$}]")).unwrap_or_default()
}
