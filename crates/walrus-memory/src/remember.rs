//! Handing texts to the relayer, which stores them in the background.

use serde::{Deserialize, Serialize};

use crate::{Client, Error, job::is_job_id, limits, transport::Call};

#[derive(Serialize)]
struct Item<'a> {
    text: &'a str,
    namespace: &'a str,
}

#[derive(Serialize)]
struct Bulk<'a> {
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Keyed<'a, T> {
    #[serde(flatten)]
    content: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<&'a str>,
}

#[derive(Deserialize)]
struct Accepted {
    job_id: String,
}

#[derive(Deserialize)]
struct BulkAccepted {
    job_ids: Vec<String>,
}

impl Client {
    /// Submits one text and returns its job's id. Costs [`cost::REMEMBER`](crate::cost::REMEMBER).
    ///
    /// Resending with the same `idempotency_key` gives the same job, and restarts it if it had
    /// failed. Keys are account-wide and never expire. Without one, each call stores a copy.
    pub async fn remember(&self, namespace: &str, text: &str, idempotency_key: Option<&str>) -> Result<String, Error> {
        const PATH: &str = "/api/remember";
        limits::check_namespace(namespace)?;
        limits::check_text("text", text)?;
        limits::check_key(idempotency_key)?;

        let body = Keyed { content: Item { text, namespace }, idempotency_key };
        let Accepted { job_id } = self.signed(Call::post(PATH, &body)?).await?;
        if !is_job_id(&job_id) {
            return Err(Error::bad_answer(PATH, "the job id is malformed"));
        }
        Ok(job_id)
    }

    /// Submits up to [`limits::MAX_BULK_ITEMS`] texts and returns a job id for each, in order.
    /// Costs [`cost::REMEMBER_BULK`](crate::cost::REMEMBER_BULK).
    ///
    /// The key applies by position, so a retry must repeat the same texts in the same order.
    /// Older relayers ignore it and store copies.
    pub async fn remember_bulk(
        &self,
        namespace: &str,
        texts: &[impl AsRef<str>],
        idempotency_key: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        const PATH: &str = "/api/remember/bulk";
        limits::check_namespace(namespace)?;
        limits::check_count("bulk write", texts.len(), limits::MAX_BULK_ITEMS, "texts")?;
        limits::check_key(idempotency_key)?;
        let mut items = Vec::with_capacity(texts.len());
        for text in texts {
            let text = text.as_ref();
            limits::check_text("text", text)?;
            items.push(Item { text, namespace });
        }

        let body = Keyed { content: Bulk { items }, idempotency_key };
        let BulkAccepted { job_ids } = self.signed(Call::post(PATH, &body)?).await?;
        if job_ids.len() != texts.len() {
            let reason = format!("it has {} job ids for {} texts", job_ids.len(), texts.len());
            return Err(Error::bad_answer(PATH, reason));
        }
        if !job_ids.iter().all(|id| is_job_id(id)) {
            return Err(Error::bad_answer(PATH, "a job id is malformed"));
        }
        Ok(job_ids)
    }
}
