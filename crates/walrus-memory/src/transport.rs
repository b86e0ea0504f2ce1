//! One HTTP exchange: signed if need be, and bounded in time and size.

use chrono::{DateTime, Utc};
use reqwest::{
    Method, RequestBuilder,
    header::{CONTENT_TYPE, HeaderValue},
};
use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::{Client, Error, RemoteText, limits, refusal, signature::Signable};

/// A request to sign. The body is serialised once, so the bytes hashed are the bytes sent.
pub(crate) struct Call<'a> {
    method: Method,
    path: &'a str,
    body: Vec<u8>,
}

impl<'a> Call<'a> {
    pub fn get(path: &'a str) -> Self {
        Self { method: Method::GET, path, body: Vec::new() }
    }

    pub fn post(path: &'a str, body: &impl Serialize) -> Result<Self, Error> {
        let body = serde_json::to_vec(body).map_err(|error| Error::invalid("request", error.to_string()))?;
        limits::check_count("request", body.len(), limits::MAX_BODY_BYTES, "bytes")?;
        Ok(Self { method: Method::POST, path, body })
    }
}

impl Client {
    pub(crate) async fn within_timeout<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::time::timeout(self.timeout, work)
            .await
            .map_err(|_| Error::Timeout { url: self.url().to_owned(), after: self.timeout })?
    }

    pub(crate) async fn unsigned<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        let request = self.shared.http.get(format!("{}{path}", self.url()));
        self.exchange(path, request, None).await
    }

    pub(crate) async fn signed<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, Error> {
        self.within_timeout(async {
            let package_id = &self.handshake().await?.package_id;
            self.exchange(call.path, self.sign(call), Some(package_id)).await
        })
        .await
    }

    /// A signed call for which the relayer decrypts. `undecrypted` tells whether an answer casts
    /// doubt on the session, since a relayer may refuse one with a plain 200.
    pub(crate) async fn sealed<T: DeserializeOwned>(
        &self,
        call: Call<'_>,
        undecrypted: fn(&T) -> bool,
    ) -> Result<T, Error> {
        self.within_timeout(async {
            let package_id = &self.handshake().await?.package_id;
            let sessions = &self.shared.sessions;
            let session: HeaderValue = sessions.current(self.credentials(), package_id, self.now());
            let path = call.path;
            let request = self.sign(call).header("x-seal-session", &session);
            let outcome = self.exchange(path, request, Some(package_id)).await;
            if matches!(outcome, Err(Error::SessionExpired)) || outcome.as_ref().is_ok_and(undecrypted) {
                sessions.discard(&session);
            }
            outcome
        })
        .await
    }

    fn now(&self) -> DateTime<Utc> {
        (self.shared.clock)().into()
    }

    fn sign(&self, call: Call<'_>) -> RequestBuilder {
        let signable = Signable {
            unix_seconds: self.now().timestamp(),
            method: call.method.as_str(),
            path: call.path,
            body: &call.body,
            nonce: &Uuid::new_v4().to_string(),
        };
        let headers = signable.headers(self.credentials());
        let url = format!("{}{}", self.url(), call.path);
        let mut request = self.shared.http.request(call.method, url);
        for (name, value) in headers {
            request = request.header(name, value);
        }
        request.header(CONTENT_TYPE, "application/json").body(call.body)
    }

    /// `package_id` is given for signed requests, whose 401 is about the credentials.
    async fn exchange<T: DeserializeOwned>(
        &self,
        path: &str,
        request: RequestBuilder,
        package_id: Option<&str>,
    ) -> Result<T, Error> {
        let unreachable = |error| Error::Unreachable { url: self.url().to_owned(), reason: causes(error) };
        let mut response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let max = self.shared.max_answer_bytes;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if body.len() + chunk.len() > max {
                if status.is_success() {
                    return Err(Error::bad_answer(path, format!("it is over {max} bytes")));
                }
                break;
            }
            body.extend_from_slice(&chunk);
        }
        if !status.is_success() {
            return Err(refusal::read(self, package_id, &response, &body));
        }
        // The parser's message can quote the answer.
        serde_json::from_slice(&body).map_err(|error| {
            let detail = RemoteText::from(error.to_string());
            Error::bad_answer(path, format!("unexpected remote content ({})", detail.as_str()))
        })
    }
}

/// reqwest's own message leaves out the cause, such as a refused connection.
pub(crate) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let first: &dyn std::error::Error = &error;
    let chain = std::iter::successors(Some(first), |error| error.source());
    let messages: Vec<String> = chain.map(ToString::to_string).collect();
    crate::remote_text::printable(&messages.join(": "))
}
