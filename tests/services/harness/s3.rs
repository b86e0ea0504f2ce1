//! A real S3 server on loopback: SeaweedFS.

use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Redis, Rimba, eventually, skip};

const KEY: &str = "only-for-tests";

pub struct S3 {
    pub child: Child,
    endpoint: String,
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
            let mut curl = tokio::process::Command::new("curl");
            curl.args([
                "-sf",
                "--noproxy",
                "*",
                "-m",
                "10",
                "-X",
                "PUT",
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
                "-u",
                &format!("{KEY}:{KEY}"),
            ]);
            curl.args([
                "-H",
                "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                "-d",
                &path[6..],
                &format!("{}/{path}", s3.endpoint),
            ]);
            let put = async || curl.output().await.unwrap().status.success().then_some(());
            eventually("the S3 server", put).await;
        }
        Some(s3)
    }

    /// Static keys, so that the client asks nobody for any.
    pub fn archive(&self, command: Rimba) -> Rimba {
        let keyed = command.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", KEY);
        keyed
            .env("AWS_ENDPOINT", &self.endpoint)
            .env("AWS_ALLOW_HTTP", "true")
            .env("RIMBA_ARCHIVE_URL", "s3://bucket/rimba")
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
