//! Appends any number of entries in one step, with no request larger than a rented Redis takes.
//!
//! Entries that do not fit one request are first written to a draft, which is a stream of its own. One
//! script then moves them over.

use redis::{ScriptInvocation, cmd};

use super::{
    Raw, Redis, id,
    scripts::{APPEND, APPEND_DRAFT},
};
use crate::{Entry, Error, Position, Stream, backend::Sightings};

/// An entry takes three arguments, and serverless ElastiCache takes 3,999 in a request.
const REQUEST_ENTRIES: usize = 1_300;
const REQUEST_BYTES: usize = 4 << 20;
/// A draft that its writer abandoned is gone after this many seconds.
const DRAFT_LIFE: i64 = 600;

impl Redis {
    /// `None` if the entries are written, and otherwise the stream's last entry, if it has one.
    pub(super) async fn append_entries(
        &self,
        stream: Stream,
        after: Position,
        entries: &[Entry],
        sightings: Sightings<'_>,
    ) -> Result<Option<Vec<Raw>>, Error> {
        let (input, drafted) = match sightings {
            Sightings::Hold(input) if one_request(entries) == entries.len() => (input, vec![]),
            Sightings::Hold(input) => (input, vec![entries]),
            Sightings::Become(sightings) => (Position::START, vec![entries, sightings]),
        };
        let mut script = if drafted.is_empty() { &APPEND } else { &APPEND_DRAFT }.prepare_invoke();
        script.key(self.key(stream.key()).await?).key(self.key(Stream::Sightings.key()).await?);
        script.arg(id(after.index)).arg(&after.hash[..]).arg(id(input.index)).arg(&input.hash[..]);
        if drafted.is_empty() {
            for entry in entries {
                script.arg(id(entry.position.index)).arg(&entry.position.hash[..]).arg(&entry.payload[..]);
            }
            return self.run_append(&script, input).await;
        }
        let mut drafts = Vec::new();
        let appended = async {
            for entries in drafted {
                let draft = self.key(&format!("rimba:draft:{:016x}", rand::random::<u64>())).await?;
                drafts.push(draft.clone());
                self.write_draft(&draft, entries).await?;
                script.key(draft).arg(entries.len());
            }
            self.run_append(&script, input).await
        };
        let appended = appended.await;
        _ = self.query::<()>(cmd("UNLINK").arg(drafts)).await;
        appended
    }

    async fn run_append(&self, script: &ScriptInvocation<'_>, input: Position) -> Result<Option<Vec<Raw>>, Error> {
        script.invoke_async(&mut self.connection().await?).await.map_err(|cause| match cause.code() {
            Some("DIVERGED") => Error::Diverged { stream: Stream::Sightings, position: input },
            _ => self.failure(cause),
        })
    }

    async fn write_draft(&self, draft: &str, mut entries: &[Entry]) -> Result<(), Error> {
        while let Some(some) = entries.split_off(..one_request(entries)).filter(|some| !some.is_empty()) {
            let mut pipeline = redis::pipe();
            for Entry { position, payload } in some {
                pipeline.cmd("XADD").arg(draft).arg(id(position.index));
                pipeline.arg("h").arg(&position.hash[..]).arg("e").arg(&payload[..]);
            }
            pipeline.cmd("EXPIRE").arg(draft).arg(DRAFT_LIFE);
            pipeline.exec_async(&mut self.connection().await?).await.map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }
}

/// How many of these entries fit one request. The first always does.
fn one_request(entries: &[Entry]) -> usize {
    let mut bytes = 0;
    let fits = |(place, entry): &(usize, &Entry)| {
        bytes += entry.payload.len();
        *place == 0 || bytes <= REQUEST_BYTES
    };
    entries.iter().take(REQUEST_ENTRIES).enumerate().take_while(fits).count()
}
