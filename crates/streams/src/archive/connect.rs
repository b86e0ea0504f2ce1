//! Turns `archive.url` and the cloud's usual variables into a client. Its errors name the variable at fault.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use object_store::{ObjectStore, local::LocalFileSystem, path::Path, prefix::PrefixStore};
use url::Url;

use crate::Error;

/// Also returns what to check when the archive refuses a request.
pub(super) fn connect(text: &str) -> Result<(Arc<dyn ObjectStore>, &'static str), Error> {
    let refused = |cause: &dyn Display| {
        Error::Refused(format!(
            "archive.url is not usable ({cause}): give file:///FOLDER, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX"
        ))
    };
    let url = Url::parse(text).map_err(|cause| refused(&cause))?;
    let (prefix, access) = match url.scheme() {
        "s3" => ("AWS_", "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION"),
        "gs" => ("GOOGLE_", "GOOGLE_SERVICE_ACCOUNT or GOOGLE_SERVICE_ACCOUNT_KEY"),
        "file" => {
            let folder = url.to_file_path().map_err(|()| refused(&"its path is not absolute"))?;
            let folder = Path::from_absolute_path(folder).map_err(|cause| refused(&cause))?;
            let files = PrefixStore::new(LocalFileSystem::new().with_fsync(true), folder);
            return Ok((Arc::new(files), "the folder's permissions"));
        }
        _ => return Err(refused(&"its scheme is not known")),
    };
    let variables = variables(prefix);
    check(&variables).map_err(Error::Refused)?;
    let settings = variables.iter().map(|(name, value)| (name.to_ascii_lowercase(), value));
    let (objects, folder) = object_store::parse_url_opts(&url, settings)
        .map_err(|cause| Error::Refused(format!("archive.url is not usable ({cause}): check it, and {access}")))?;
    Ok((Arc::new(PrefixStore::new(objects, folder)), access))
}

/// Trimmed, because a key that was read from a file often ends in a newline.
fn variables(prefix: &str) -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_str()?.trim().to_owned())))
        .filter(|(name, value)| name.starts_with(prefix) && !value.is_empty())
        .collect()
}

/// The client would fail on these only at its first request, and without naming the variable.
fn check(variables: &BTreeMap<String, String>) -> Result<(), String> {
    let allows_http = variables
        .get("AWS_ALLOW_HTTP")
        .is_some_and(|allowed| ["true", "1", "yes", "y", "on"].contains(&allowed.to_ascii_lowercase().as_str()));
    for (name, value) in variables {
        let problem = match name.as_str() {
            "AWS_ENDPOINT" | "AWS_ENDPOINT_URL" | "AWS_ENDPOINT_URL_S3" => {
                match Url::parse(value).as_ref().map(Url::scheme) {
                    Ok("http") if !allows_http => "has no TLS: set AWS_ALLOW_HTTP=true, or use https://",
                    Ok("http" | "https") => continue,
                    _ => "must be a URL that starts with https:// or http://",
                }
            }
            "AWS_ACCESS_KEY_ID"
            | "AWS_SECRET_ACCESS_KEY"
            | "AWS_SESSION_TOKEN"
            | "AWS_REGION"
            | "AWS_DEFAULT_REGION"
                if value.contains(char::is_control) =>
            {
                "must be one line"
            }
            "AWS_ACCESS_KEY_ID" if !variables.contains_key("AWS_SECRET_ACCESS_KEY") => {
                "is set without AWS_SECRET_ACCESS_KEY"
            }
            "AWS_SECRET_ACCESS_KEY" if !variables.contains_key("AWS_ACCESS_KEY_ID") => {
                "is set without AWS_ACCESS_KEY_ID"
            }
            "GOOGLE_SERVICE_ACCOUNT" if value.starts_with('{') => {
                "must be a file's path: give the JSON itself in GOOGLE_SERVICE_ACCOUNT_KEY"
            }
            _ => continue,
        };
        return Err(format!("the variable {name} {problem}"));
    }
    Ok(())
}
