use std::path::Path;

use rimba_api::v1 as pb;
use rimba_runtime::Config;

use super::row;
use crate::score_rows;

#[test]
fn the_real_rounds_give_their_published_brier_scores() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/rounds.csv");
    if !path.exists() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", path.display());
        eprintln!("skipped: {} is missing", path.display());
        return;
    }
    let (rows, config) = (rimba_rounds_csv::read_file(path).unwrap(), Config::from_toml("").unwrap());
    let score = |request| score_rows(&rows, None, &request, &config.rules.coins, config.headline).unwrap();
    let scorecard = score(pb::GetScorecardRequest::default());
    let (all, headline) = (&scorecard.rows, &scorecard.headline.unwrap().rows);
    for (rows, day, subset, rounds, expected) in [
        (all, "2026-11-06", "all", 240, "0.2005 0.2460 0.2029"),
        (all, "2026-11-07", "all", 2_743, "0.1359 0.2342 0.1484"),
        (all, "", "all", 5_728, "0.1396 0.2242 0.1457"),
        (all, "", "never_seen", 2_751, "0.0859 0.1564 0.1564"),
        (all, "", "seen_before", 2_977, "0.1891 0.2868 0.1358"),
        (headline, "", "all", 2_380, "0.1353 0.2103 0.1341"),
        (headline, "", "never_seen", 1_205, "0.0672 0.1428 0.1428"),
    ] {
        let found = ["memory", "base_rate", "frequency"].map(|forecaster| row(rows, day, subset, forecaster));
        assert_eq!(found.map(|row| format!("{:.4}", row.brier)).join(" "), expected, "{day} {subset}");
        assert_eq!(found.map(|row| row.rounds), [rounds; 3]);
    }
    assert!(all.iter().all(|row| row.forecaster != "blend"));
    let filtered =
        score(pb::GetScorecardRequest { stream: "tatum".into(), memory: "walrus".into(), ..Default::default() });
    assert_eq!(&filtered.rows, headline);
}
