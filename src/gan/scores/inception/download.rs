//! Fetching the weights from huggingface.co.

use super::Inception;
use super::weights::{FILE, MOST_BYTES, Weights};
use crate::error::{Cause, Error, Result};
use crate::formats::write_atomically;
use hf_hub::Cache;
use hf_hub::api::tokio::ApiBuilder;
use std::path::PathBuf;
use std::time::Duration;
use tokio::time::timeout;

/// A download fails when nothing has come for this long.
const PATIENCE: Duration = Duration::from_secs(60);
const ADVICE: &str = "fetch its model.safetensors from huggingface.co, and give --inception FOLDER";

impl Inception {
    /// The file of [`MODEL`](Self::MODEL) under `HF_HOME`, after downloading it from `HF_ENDPOINT`
    /// if neither this nor another client has. `progress` is told the bytes so far and their total.
    /// It blocks, so do not call it from an asynchronous task.
    ///
    /// # Errors
    /// [`Error::File`] if it cannot be had, or cannot be kept.
    pub fn download(progress: impl Fn(usize, usize)) -> Result<PathBuf> {
        let fault = |cause: String| Error::file(Self::MODEL.as_ref(), cause, ADVICE);
        if std::env::var("HF_HOME").is_err() && std::env::home_dir().is_none() {
            return Err(fault("there is no home folder to keep it in, and no HF_HOME".into()));
        }
        let cache = Cache::from_env();
        let folder = cache.path().with_file_name("assets").join("unspiral").join(Self::MODEL);
        let path = cache.model(Self::MODEL.into()).get(FILE).unwrap_or(folder.join(FILE));
        if path.is_file() {
            return Ok(path);
        }
        std::fs::create_dir_all(&folder).map_err(|cause| {
            Error::file(&folder, cause, "set HF_HOME to a folder that you can write to")
        })?;
        let bytes = fetch(progress).map_err(|cause| {
            // The client's own message says only that a request failed.
            let causes = std::iter::successors(cause.source(), |cause| cause.source());
            fault(format!("it could not be downloaded: {}", causes.last().unwrap_or(&*cause)))
        })?;
        Weights::new(&path, &bytes).map_err(|_| fault("the server sent something else".into()))?;
        write_atomically(&path, &bytes).map(|()| path)
    }
}

/// One plain request. `ApiRepo::download` first asks for a range and needs an ETag in the answer,
/// which caching mirrors leave out.
fn fetch(progress: impl Fn(usize, usize)) -> Result<Vec<u8>, Cause> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        // The weights are public, so the user's token stays at home.
        let api = ApiBuilder::from_env().with_token(None).build()?;
        let request = api.client().get(api.model(Inception::MODEL.into()).url(FILE));
        let mut response = timeout(PATIENCE, request.send()).await??.error_for_status()?;
        let (total, mut bytes) = (response.content_length().unwrap_or(0), Vec::new());
        while let Some(chunk) = timeout(PATIENCE, response.chunk()).await?? {
            bytes.extend_from_slice(&chunk);
            if total.max(bytes.len() as u64) > MOST_BYTES {
                return Err("it is too large to be Inception".into());
            }
            progress(bytes.len(), total as usize);
        }
        Ok(bytes)
    })
}
