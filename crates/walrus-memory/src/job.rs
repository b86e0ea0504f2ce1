//! Following a write until it is stored or has failed.

use std::fmt;

use serde::Deserialize;
use serde_json::json;

use crate::{Client, Error, RemoteText, limits, remote_text::printable, transport::Call};

/// Where one write stands.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct JobStatus {
    /// The id that the write returned.
    pub job_id: String,
    /// Its state.
    #[serde(rename = "status")]
    pub state: JobState,
    /// The Walrus blob, once there is one.
    pub blob_id: Option<String>,
    /// The last failure. On an unfinished job it means that the relayer is retrying: do not resend.
    pub error: Option<RemoteText>,
}

/// The state of a write.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
#[non_exhaustive]
pub enum JobState {
    /// Queued.
    Pending,
    /// Being embedded, encrypted or uploaded.
    Running,
    /// On Walrus, but not yet searchable.
    Uploaded,
    /// Stored and searchable. No other state means that.
    Done,
    /// Given up. The text must be sent again.
    Failed,
    /// The relayer knows no such job on this account.
    NotFound,
    /// A state that this client does not know. It counts as unfinished.
    Unknown(String),
}

impl JobState {
    /// Whether polling can stop.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::NotFound)
    }
}

impl From<String> for JobState {
    fn from(state: String) -> Self {
        match state.as_str() {
            "pending" => Self::Pending,
            "running" => Self::Running,
            "uploaded" => Self::Uploaded,
            "done" => Self::Done,
            "failed" => Self::Failed,
            "not_found" => Self::NotFound,
            other => Self::Unknown(printable(other)),
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Uploaded => "uploaded",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::NotFound => "not_found",
            Self::Unknown(state) => state,
        })
    }
}

#[derive(Deserialize)]
struct Statuses {
    results: Vec<JobStatus>,
}

/// Ids go into a path, which must reach the relayer exactly as it was signed.
pub(crate) fn is_job_id(id: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte);
    (1..=255).contains(&id.len()) && id.bytes().all(plain)
}

fn check_job_id(id: &str) -> Result<(), Error> {
    if is_job_id(id) {
        return Ok(());
    }
    let reason = format!("{:?} is not an id that a write returned", printable(id));
    Err(Error::invalid("job id", reason))
}

impl Client {
    /// Asks where one write stands. Costs [`cost::JOB_STATUS`](crate::cost::JOB_STATUS).
    pub async fn job_status(&self, job_id: &str) -> Result<JobStatus, Error> {
        check_job_id(job_id)?;
        let path = format!("/api/remember/{job_id}");
        let poll = async {
            // Done first, so that a 404 below can only be about the job.
            self.handshake().await?;
            match self.signed(Call::get(&path)).await {
                Err(Error::Rejected { status: 404, .. }) => {
                    Ok(JobStatus { job_id: job_id.to_owned(), state: JobState::NotFound, blob_id: None, error: None })
                }
                other => other,
            }
        };
        self.within_timeout(poll).await
    }

    /// Asks about up to [`limits::MAX_BULK_ITEMS`] writes of either kind. Costs
    /// [`cost::JOB_STATUS`](crate::cost::JOB_STATUS).
    ///
    /// The statuses are in the order asked. A job that the relayer leaves out is left out here.
    pub async fn job_statuses(&self, job_ids: &[impl AsRef<str>]) -> Result<Vec<JobStatus>, Error> {
        limits::check_count("status call", job_ids.len(), limits::MAX_BULK_ITEMS, "job ids")?;
        let ids: Vec<&str> = job_ids.iter().map(AsRef::as_ref).collect();
        ids.iter().try_for_each(|id| check_job_id(id))?;

        let call = Call::post("/api/remember/bulk/status", &json!({ "job_ids": ids }))?;
        let Statuses { results } = self.signed(call).await?;
        let status_of = |id: &&str| results.iter().find(|status| status.job_id == *id).cloned();
        Ok(ids.iter().filter_map(status_of).collect())
    }
}
