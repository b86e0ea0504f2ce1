//! Follows calls for as long as a bot runs.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use tonic::{
    Code, Status, Streaming,
    body::Body,
    client::GrpcService,
    codegen::{Body as HttpBody, Bytes, StdError},
};

use crate::v1::{
    Call, SubscribeCallsRequest, SubscribeCallsResponse, naturalist_service_client::NaturalistServiceClient,
    subscribe_calls_response::Event,
};

/// Three heartbeats.
const SILENCE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Subscribes, and subscribes again from the last cursor whenever the stream breaks or falls silent.
///
/// ```no_run
/// # use rimba_api::v1::{SubscribeCallsRequest, naturalist_service_client::NaturalistServiceClient};
/// # async fn bot() -> Result<(), Box<dyn std::error::Error>> {
/// let client = NaturalistServiceClient::connect("http://127.0.0.1:50051").await?;
/// let mut calls = rimba_api::follow(client, SubscribeCallsRequest::default()).cursor_file("bot.cursor")?;
/// loop {
///     if let Some(call) = calls.next().await?.live_call() {
///         println!("{} {:.2}", call.round_id, call.probability);
///     }
/// }
/// # }
/// ```
pub fn follow<T>(client: NaturalistServiceClient<T>, request: SubscribeCallsRequest) -> Follow<T> {
    Follow {
        client,
        request,
        stream: None,
        pause: FIRST_PAUSE,
        file: None,
        saved: String::new(),
        on_retry: Box::new(|_, _| {}),
    }
}

/// Replaces a file's text whole, so that a crash leaves the old text or the new. A symbolic link stays, and its
/// target is written. The file's folder must exist and be writable.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    // It is made first, since a link that leads to no file yet cannot be resolved.
    let existing = fs::File::options().append(true).create(true).open(path)?;
    let target = path.canonicalize()?;
    let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(existing.metadata()?.permissions())?;
    draft.as_file().sync_data()?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}

type OnRetry = Box<dyn FnMut(&Status, Duration) + Send>;

/// See [`follow`].
pub struct Follow<T> {
    client: NaturalistServiceClient<T>,
    /// Its cursor is that of the last message returned.
    request: SubscribeCallsRequest,
    stream: Option<Streaming<SubscribeCallsResponse>>,
    pause: Duration,
    file: Option<PathBuf>,
    saved: String,
    on_retry: OnRetry,
}

/// Why following cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FollowError {
    /// A refusal that asking again will not change, such as of a wrong key or a bad filter.
    #[error("{:?}: {}", .0.code(), .0.message())]
    Refused(Status),
    /// The ledger does not hold the cursor, which came from this file if there is one.
    #[error("{}. {}", .0.message(), way_on(.1.as_deref()))]
    CursorLost(Status, Option<PathBuf>),
    /// The cursor file cannot be read or written.
    #[error(
        "the cursor file {0} cannot be used: {1}. Its folder must exist and be writable: in a container, mount the \
         folder and not the file"
    )]
    CursorFile(PathBuf, io::Error),
}

fn way_on(cursor_file: Option<&Path>) -> String {
    match cursor_file {
        Some(file) => format!("Delete {} to go on from now, or put 0 in it to read the whole ledger", file.display()),
        None => "Give no cursor to go on from now, or 0 to read the whole ledger".into(),
    }
}

impl<T> Follow<T> {
    /// Keeps the cursor in a file. A cursor that is there already beats the request's.
    pub fn cursor_file(mut self, path: impl Into<PathBuf>) -> Result<Self, FollowError> {
        let path = path.into();
        // Written back at once, so that a file which cannot be kept is found before any event is handled.
        let open = || {
            let text = match fs::read_to_string(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
                text => text?,
            };
            replace_file(&path, &text).map(|()| text)
        };
        let text = open().map_err(|cause| FollowError::CursorFile(path.clone(), cause))?;
        let cursor = text.trim_start_matches('\u{feff}').trim();
        if !cursor.is_empty() {
            self.request.after_cursor = cursor.into();
        }
        Ok(Self { file: Some(path), ..self })
    }

    /// Hears of each break, and of the pause before the next try.
    pub fn on_retry(self, hear: impl FnMut(&Status, Duration) + Send + 'static) -> Self {
        Self { on_retry: Box::new(hear), ..self }
    }

    /// Records that the last message was handled. [`Self::next`] does so too, so call it only before you stop.
    pub fn save(&mut self) -> Result<(), FollowError> {
        let cursor = &self.request.after_cursor;
        let Some(path) = self.file.as_ref().filter(|_| *cursor != self.saved) else { return Ok(()) };
        replace_file(path, &format!("{cursor}\n")).map_err(|cause| FollowError::CursorFile(path.clone(), cause))?;
        self.saved.clone_from(cursor);
        Ok(())
    }
}

impl<T> Follow<T>
where
    T: GrpcService<Body, Error: Into<StdError>>,
    T::ResponseBody: HttpBody<Data = Bytes, Error: Into<StdError> + Send> + Send + 'static,
{
    /// The next message, heartbeats too. Asking for it says that the one before was handled, so after
    /// a crash a message may come twice, but none is skipped.
    pub async fn next(&mut self) -> Result<SubscribeCallsResponse, FollowError> {
        // Until the server has accepted a cursor, it is not worth keeping.
        if self.stream.is_some() {
            self.save()?;
        }
        loop {
            let heard = tokio::time::timeout(SILENCE, self.receive()).await;
            let status = match heard.unwrap_or_else(|_| Err(Status::unavailable("the server has fallen silent"))) {
                Ok(message) => {
                    (self.request.after_cursor, self.pause) = (message.cursor.clone(), FIRST_PAUSE);
                    return Ok(message);
                }
                Err(status) => status,
            };
            self.stream = None;
            match status.code() {
                Code::Unavailable
                | Code::Unknown
                | Code::Internal
                | Code::Cancelled
                | Code::DeadlineExceeded
                | Code::Aborted
                | Code::ResourceExhausted => (self.on_retry)(&status, self.pause),
                Code::OutOfRange if status.message().starts_with("after_cursor") => {
                    return Err(FollowError::CursorLost(status, self.file.clone()));
                }
                _ => return Err(FollowError::Refused(status)),
            }
            tokio::time::sleep(self.pause).await;
            self.pause = LONGEST_PAUSE.min(2 * self.pause);
        }
    }

    async fn receive(&mut self) -> Result<SubscribeCallsResponse, Status> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(self.client.subscribe_calls(self.request.clone()).await?.into_inner()),
        };
        stream.message().await?.ok_or_else(|| Status::unavailable("the stream ended"))
    }
}

impl SubscribeCallsResponse {
    /// The call, if this is one whose deadline the chain has not reached. It may be `replayed` and still be live.
    pub fn live_call(&self) -> Option<&Call> {
        let Some(Event::Call(call)) = &self.event else { return None };
        let now = self.chain.as_ref().and_then(|chain| chain.checkpoint_time);
        let [deadline, now] = [call.deadline, now].map(|time| time.map(|time| (time.seconds, time.nanos)));
        (deadline > now).then_some(call)
    }
}
