//! The folder of a boot file, reached as a transient pool, so with libvirt's rights and no sudo.

use caplv_crds::value::Sha256;
use caplv_libvirt::{Client, Code, Pool, Result, ResultExt};

use crate::identity::derived_uuid;

pub fn path(root: &str, digest: Sha256) -> String {
    format!("{root}/{digest}")
}

fn own_pool(path: &str) -> Pool {
    let uuid = derived_uuid(&["boot", path]);
    Pool { name: format!("caplv-boot-{:016x}", uuid.as_u64_pair().1), uuid }
}

/// The pool of this folder, if it has one. Ours is started if a removal was cut short.
pub async fn reopen(libvirt: &Client, path: &str) -> Result<Option<Pool>> {
    let (own, pools) = (own_pool(path), libvirt.pools().await?);
    if let Some((_, active)) = pools.iter().find(|(pool, _)| *pool == own) {
        if !active {
            libvirt.create_directory_pool(&own, path).await?;
        }
        return Ok(Some(own));
    }
    // libvirt gives no folder to two pools.
    for (pool, _) in pools.into_iter().filter(|(_, active)| *active) {
        let description = libvirt.describe_pool(&pool).await.unless(&[Code::NO_POOL])?;
        if description.is_some_and(|description| description.directory() == Some(path)) {
            return Ok(Some(pool));
        }
    }
    Ok(None)
}

/// Makes the folder and its pool if they are missing.
pub async fn open(libvirt: &Client, path: &str) -> Result<Pool> {
    if let Some(pool) = reopen(libvirt, path).await? {
        return Ok(pool);
    }
    let own = own_pool(path);
    libvirt.create_directory_pool(&own, path).await.map(|()| own)
}

/// Touches only a folder that caplv made.
///
/// libvirt removes a pool's directory only while the pool is defined and inactive.
pub async fn remove_if_empty(libvirt: &Client, pool: &Pool, folder: &str) -> Result<()> {
    if *pool == own_pool(folder) && libvirt.volumes(pool).await?.is_empty() {
        libvirt.define_directory_pool(pool, folder).await?;
        libvirt.stop_pool(pool).await?;
        let removed = libvirt.delete_pool_directory(pool).await;
        libvirt.undefine_pool(pool).await.and(removed)?;
    }
    Ok(())
}
