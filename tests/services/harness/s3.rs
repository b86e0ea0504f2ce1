//! A real S3 server on loopback: SeaweedFS.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Redis, Rimba, eventually, skip};

const KEY: &str = "only-for-tests";

pub struct S3 {
    child: Child,
    pub endpoint: String,
    _folder: TempDir,
}

impl S3 {
    pub async fn start() -> Option<Self> {
        let (folder, port) = (TempDir::new().unwrap(), Redis::free_port());
        let mut command = Command::new("weed");
        command.args([
            "server",
            "-s3",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3.ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=100",
        ]);
        command.args([
            format!("-dir={}", folder.path().display()),
            format!("-s3.port={port}"),
            "-s3.port.iceberg=0".into(),
        ]);
        for name in [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc",
            "s3.port.grpc",
        ] {
            command.arg(format!("-{name}={}", Redis::free_port()));
        }
        command.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", KEY);
        let Ok(child) = command.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
            return skip("weed");
        };
        let s3 = Self { child, endpoint: format!("http://127.0.0.1:{port}"), _folder: folder };
        for path in ["bucket", "bucket/ready"] {
            let mut curl = curl();
            curl.args(["-m", "10", "-X", "PUT", "-d", &path[6..], &format!("{}/{path}", s3.endpoint)]);
            let put = async || curl.output().await.unwrap().status.success().then_some(());
            eventually("the S3 server", put).await;
        }
        Some(s3)
    }

    /// Copies a `file://` archive's segments into the bucket.
    #[allow(dead_code, reason = "only the benchmark does")]
    pub async fn upload(&self, folder: &Path) {
        let mut list = String::new();
        for stream in ["rounds", "sightings"] {
            for file in std::fs::read_dir(folder.join(stream)).unwrap() {
                let file = file.unwrap().path();
                list += &format!("upload-file = {file:?}\nurl = {}/bucket/rimba/{stream}/\n", self.endpoint);
            }
        }
        std::fs::write(folder.join("uploads"), list).unwrap();
        let mut curl = curl();
        curl.args(["--parallel", "--parallel-max", "8", "--config"]).arg(folder.join("uploads"));
        assert!(curl.output().await.unwrap().status.success());
    }

    pub fn archive(&self, command: Rimba) -> Rimba {
        Self::archive_at(&self.endpoint, command)
    }

    /// Static keys, so that the client asks nobody for any.
    pub fn archive_at(endpoint: &str, command: Rimba) -> Rimba {
        let keyed = command.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", KEY);
        keyed.env("AWS_ENDPOINT", endpoint).env("AWS_ALLOW_HTTP", "true").env("RIMBA_ARCHIVE_URL", "s3://bucket/rimba")
    }
}

fn curl() -> tokio::process::Command {
    let mut curl = tokio::process::Command::new("curl");
    curl.args(["-sf", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", &format!("{KEY}:{KEY}")]);
    curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
    curl
}

impl Drop for S3 {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
