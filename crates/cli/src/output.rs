//! Files that commands write.

use std::{
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::Context;

/// Refuses an `--out` that would replace the file being read.
pub fn check_apart(out: &Path, read: &Path) -> anyhow::Result<()> {
    let is_same = out.canonicalize().is_ok_and(|out| read.canonicalize().is_ok_and(|read| read == out));
    anyhow::ensure!(!is_same, "--out is the file being read; choose another name");
    Ok(())
}

/// Writes to standard output, or to a file that replaces an older one only once it is complete.
pub async fn write_whole<T>(
    path: Option<&Path>,
    write: impl AsyncFnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let buffered = async |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        let written = write(&mut out).await?;
        out.flush()?;
        anyhow::Ok(written)
    };
    let Some(path) = path.filter(|path| *path != Path::new("-")) else { return buffered(&mut std::io::stdout()).await };
    let unwritable = || format!("cannot write {}", path.display());
    // A pipe or a device is written to, not replaced.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return buffered(&mut std::fs::File::create(path).with_context(unwritable)?).await;
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(&target), |name| std::fs::File::create_new(name))
        .with_context(unwritable)?;
    let written = buffered(&mut file).await?;
    file.as_file().sync_all().with_context(unwritable)?;
    file.persist(target).with_context(unwritable)?;
    Ok(written)
}
