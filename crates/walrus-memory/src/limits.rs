//! The relayer's limits on input. The client refuses what is past them, so it costs no points.

use crate::Error;

/// Bytes in a request's JSON body.
pub const MAX_BODY_BYTES: usize = 2 << 20;
/// Bytes in one text.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// Bytes in a namespace.
pub const MAX_NAMESPACE_BYTES: usize = 255;
/// Bytes in an idempotency key.
pub const MAX_KEY_BYTES: usize = 255;
/// Texts in a bulk write, and jobs in a bulk status call.
pub const MAX_BULK_ITEMS: usize = 20;
/// Hits in a recall.
pub const MAX_RECALL_HITS: usize = 100;

/// Checks a namespace as every call does, for callers that want to know at start-up.
pub fn check_namespace(namespace: &str) -> Result<(), Error> {
    check_count("namespace", namespace.len(), MAX_NAMESPACE_BYTES, "bytes")?;
    if namespace.contains('\0') {
        return Err(Error::invalid("namespace", "it must not contain NUL"));
    }
    Ok(())
}

pub(crate) fn check_text(field: &'static str, text: &str) -> Result<(), Error> {
    if text.trim().is_empty() {
        return Err(Error::invalid(field, "it must not be blank"));
    }
    check_count(field, text.len(), MAX_TEXT_BYTES, "bytes")
}

pub(crate) fn check_key(key: Option<&str>) -> Result<(), Error> {
    key.map_or(Ok(()), |key| check_count("idempotency key", key.len(), MAX_KEY_BYTES, "bytes"))
}

pub(crate) fn check_count(field: &'static str, count: usize, max: usize, unit: &str) -> Result<(), Error> {
    if (1..=max).contains(&count) {
        return Ok(());
    }
    let reason = format!("the relayer takes 1 to {max} {unit}, not {count}");
    Err(Error::invalid(field, reason))
}
