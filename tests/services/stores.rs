//! Stores as people rent and break them.

use std::os::unix::fs::FileExt;

use crate::harness::*;

#[tokio::test]
async fn a_plain_url_to_a_cluster_is_refused_with_the_url_to_use() {
    let redis = Redis::cluster().await;
    for command in ["doctor", "up"] {
        rimba(&[command, "--demo", "--redis-url", &redis.url.replace("+cluster", "")]).run().await.fails(1, &redis.url);
    }
    redis.rimba("doctor").args(&["--demo"]).run().await.ok();
}

#[tokio::test]
async fn a_user_who_may_not_run_info_works() {
    let (mut chain, redis) = (Script::simulated().await, Redis::start().await);
    redis.command::<()>(&["ACL", "SETUSER", "app", "on", ">word", "~*", "+@all", "-@dangerous"]);
    let url = redis.url.replace("//", "//app:word@");
    chain.up_with(rimba(&["up", "--redis-url", &url])).await.call(&chain.sight(1)).await;
    assert!(rimba(&["doctor", "--demo", "--redis-url", &url]).run().await.ok().contains("may not run INFO"));
}

async fn until_unwritable(server: &Server) {
    eventually("unready, with the gauge at 0", async || {
        let (_, why) = server.get("/readyz").await?;
        (why.contains("cannot be written") && server.metric("rimba_store_up").await == 0.0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_redis_that_is_full_or_a_replica_is_not_healthy() {
    let redis = Redis::start().await;
    let server = redis.rimba("up").args(&["--demo"]).start().await;
    for (fault, mend) in [
        (&["CONFIG", "SET", "maxmemory", "1"][..], &["CONFIG", "SET", "maxmemory", "0"][..]),
        (&["REPLICAOF", "127.0.0.1", "1"], &["REPLICAOF", "NO", "ONE"]),
    ] {
        redis.command::<()>(fault);
        until_unwritable(&server).await;
        redis.rimba("doctor").args(&["--demo"]).run().await.fails(1, "cannot be written");
        redis.command::<()>(mend);
        server.ready().await;
    }
}

#[tokio::test]
async fn a_zeroed_page_stops_the_service_and_says_to_restore() {
    let folder = fixture("format-1-fitted");
    let file = std::fs::File::options().write(true).open(folder.path().join("rimba.sqlite")).unwrap();
    // The third page is the root of the ledger's table.
    file.write_all_at(&[0; 4_096], 2 * 4_096).unwrap();
    rimba(&["up", "--demo", "--data-dir", folder.path().to_str().unwrap()]).run().await.fails(1, "rimba restore");
}

#[tokio::test]
async fn on_a_read_only_mount_verify_and_export_work_and_nothing_is_healthy() {
    let folder = fixture("format-1-fitted");
    let mounted = |arguments: &[&str]| rimba(arguments).mounted(&folder, r#"--bind -o ro "$0""#);
    let Some(verify) = mounted(&["verify", "--sample", "0", "--chain-url", NOWHERE]) else { return };
    verify.run().await.ok();
    mounted(&["export", "--csv"]).unwrap().run().await.ok();
    mounted(&["doctor", "--demo"]).unwrap().run().await.fails(1, "cannot be written");
    until_unwritable(&mounted(&["up", "--demo"]).unwrap().spawn().await).await;
}

#[tokio::test]
async fn a_full_disk_is_not_healthy_until_it_has_room_again() {
    let folder = tempfile::tempdir().unwrap();
    let Some(up) = rimba(&["up", "--demo"]).mounted(&folder, "-t tmpfs -o size=16m tmpfs") else { return };
    let server = up.start().await;
    let filler = format!("/proc/{}/root{}/filler", server.child.id(), folder.path().display());
    assert_eq!(std::fs::write(&filler, vec![0; 16 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    until_unwritable(&server).await;
    std::fs::remove_file(filler).unwrap();
    server.ready().await;
}
