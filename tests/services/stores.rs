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

#[tokio::test]
async fn a_redis_that_is_full_or_a_replica_is_not_healthy() {
    let redis = Redis::start().await;
    let server = redis.rimba("up").args(&["--demo"]).start().await;
    for (fault, mend) in [
        (&["CONFIG", "SET", "maxmemory", "1"][..], &["CONFIG", "SET", "maxmemory", "0"][..]),
        (&["REPLICAOF", "127.0.0.1", "1"], &["REPLICAOF", "NO", "ONE"]),
    ] {
        redis.command::<()>(fault);
        eventually("unready", async || {
            server.get("/readyz").await.filter(|(_, why)| why.contains("cannot be written"))
        })
        .await;
        assert_eq!(server.metric("rimba_store_up").await, 0.0);
        redis.rimba("doctor").args(&["--demo"]).run().await.fails(1, "cannot be written");
        redis.command::<()>(mend);
        server.ready().await;
    }
}

fn released_store() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(repository().join("tests/fixtures/format-1-fitted/rimba.sqlite"), folder.path().join("rimba.sqlite"))
        .unwrap();
    folder
}

#[tokio::test]
async fn a_zeroed_page_stops_the_service_and_says_to_restore() {
    let folder = released_store();
    let file = std::fs::File::options().write(true).open(folder.path().join("rimba.sqlite")).unwrap();
    // The third page is the root of the ledger's table.
    file.write_all_at(&[0; 4_096], 2 * 4_096).unwrap();
    rimba(&["up", "--demo", "--data-dir", folder.path().to_str().unwrap()]).run().await.fails(1, "rimba restore");
}

#[test]
fn on_a_read_only_mount_verify_and_export_work_and_doctor_fails() {
    let folder = released_store();
    let mounted = |arguments: &[&str]| {
        let script = r#"mount --bind -o ro "$0" "$0" && exec "$@" --data-dir "$0" --chain-url http://127.0.0.1:1"#;
        let mut command = std::process::Command::new("unshare");
        command.args(["-rm", "sh", "-c", script]).arg(folder.path()).args(arguments).output().ok()
    };
    if !mounted(&["true"]).is_some_and(|ran| ran.status.success()) {
        return eprintln!("skipped: this machine lets no process make a mount of its own");
    }
    let rimba = env!("CARGO_BIN_EXE_rimba");
    for command in [&[rimba, "verify", "--sample", "0"][..], &[rimba, "export", "--csv"]] {
        let ran = mounted(command).unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    }
    assert!(
        String::from_utf8_lossy(&mounted(&[rimba, "doctor", "--demo"]).unwrap().stdout).contains("cannot be written")
    );
}
