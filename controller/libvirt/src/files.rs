//! Reads and removes files whose bytes cannot be trusted, and which only the daemon may open.
//!
//! A storage pool would probe them: a torn image header stops the pool, and a whole one makes the
//! daemon open the backing file that it names. A domain's raw disks are never probed, and its
//! NVRAM file is removed with it, so the files are named in a definition that never runs.

use bytes::Bytes;
use uuid::Uuid;

use crate::domain::handle;
use crate::wire::procedure;
use crate::xml::FileHolder;
use crate::{Client, Code, Result, ResultExt};

/// The most that the daemon reads in one call.
const MOST_BYTES: u32 = 4 << 20;

impl Client {
    /// [`Client::undefine_domain`] removes it again.
    pub async fn define_file_holder(&self, holder: &FileHolder) -> Result<()> {
        self.call(procedure::DOMAIN_DEFINE, (holder.to_xml().as_str(), 0)).await
    }

    /// The length of a readable file of this holder. `None` if there is no such file.
    pub async fn file_length(&self, holder: Uuid, path: &str) -> Result<Option<u64>> {
        let sizes =
            self.call::<(u64, u64)>(procedure::DOMAIN_BLOCK_INFO, (handle(holder), path, 0));
        Ok(sizes.await.unless(&[Code::SYSTEM])?.map(|(_allocation, capacity)| capacity))
    }

    /// Its last bytes, and never more than 4 MiB. `None` if there is no such file.
    pub async fn file_tail(&self, holder: Uuid, path: &str, bytes: u32) -> Result<Option<Bytes>> {
        let Some(length) = self.file_length(holder, path).await? else { return Ok(None) };
        let wanted = u32::try_from(length).unwrap_or(bytes).min(bytes).min(MOST_BYTES);
        if wanted == 0 {
            return Ok(Some(Bytes::new()));
        }
        let arguments = (handle(holder), path, length - u64::from(wanted), wanted, 0);
        self.call(procedure::DOMAIN_BLOCK_PEEK, arguments).await.map(Some)
    }
}
