use walrus_memory::cost;

use super::*;
use crate::relayer::Limits;

async fn limited(limits: Limits) -> (Relayer, Client) {
    let (relayer, client) = pair().await;
    relayer.set(|knobs| knobs.limits = Some(limits));
    (relayer, client)
}

/// The window that refuses a recall, and the seconds to wait.
async fn refusal(client: &Client) -> (String, u64) {
    let error = recall(client).await.unwrap_err();
    assert!(error.is_transient());
    let wait = error.retry_after().unwrap().as_secs();
    let Error::RateLimited { layer, .. } = error else { panic!("{error}") };
    (layer.unwrap(), wait)
}

#[tokio::test]
async fn the_published_costs_are_what_the_relayer_charges() {
    let (relayer, client) = pair().await;
    let mut total = 0;
    let mut charged = |points: u32| {
        total += u64::from(points);
        assert_eq!(relayer.counts().points, total);
    };
    client.health().await.unwrap();
    client.deployment().await.unwrap();
    charged(0);
    recall(&client).await.unwrap();
    charged(cost::RECALL);
    let id = client.remember(NAMESPACE, NOTE, None).await.unwrap();
    charged(cost::REMEMBER);
    let ids = client.remember_bulk(NAMESPACE, &[NOTE; 20], None).await.unwrap();
    charged(cost::REMEMBER_BULK);
    client.job_status(&id).await.unwrap();
    charged(cost::JOB_STATUS);
    client.job_statuses(&ids).await.unwrap();
    charged(cost::JOB_STATUS);
    client.stats(NAMESPACE).await.unwrap();
    charged(cost::STATS);
    client.restore(NAMESPACE, 10).await.unwrap();
    charged(cost::RESTORE);
}

#[tokio::test]
async fn writes_use_up_the_points_of_reads_until_the_window_slides() {
    let (relayer, client) = limited(Limits::default()).await;
    for _ in 0..3 {
        client.remember_bulk(NAMESPACE, &[NOTE], None).await.unwrap();
        relayer.advance_clock(seconds(19));
    }
    assert_eq!(refusal(&client).await, ("delegate_key".to_owned(), 60));
    relayer.advance_clock(seconds(3));
    for _ in 0..10 {
        recall(&client).await.unwrap();
    }
    refusal(&client).await;
    assert_eq!((relayer.counts().points, relayer.counts().rate_limited), (40, 2));
}

#[tokio::test]
async fn a_call_refused_by_a_later_window_still_spends_in_the_earlier_ones() {
    let limits = Limits { key_per_minute: 3, account_per_minute: 2, account_per_hour: 1 };
    let (relayer, client) = limited(limits).await;
    recall(&client).await.unwrap();
    for (layer, wait) in [("account_sustained", 300), ("account_burst", 60), ("delegate_key", 60)] {
        assert_eq!(refusal(&client).await, (layer.to_owned(), wait));
    }
    relayer.advance_clock(seconds(3599));
    assert_eq!(refusal(&client).await.0, "account_sustained");
    relayer.advance_clock(seconds(1));
    recall(&client).await.unwrap();
}

#[tokio::test]
async fn the_eleventh_restore_in_a_minute_is_refused_with_a_default_wait() {
    let (_relayer, client) = limited(Limits { key_per_minute: 60, ..Limits::default() }).await;
    for _ in 0..10 {
        client.restore(NAMESPACE, 1).await.unwrap();
    }
    let error = client.restore(NAMESPACE, 1).await.unwrap_err();
    assert!(matches!(error, Error::RateLimited { layer: None, .. }));
    assert_eq!(error.retry_after(), Some(seconds(60)));
}
