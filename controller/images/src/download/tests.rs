use std::sync::atomic::{AtomicUsize, Ordering};

use caplv_crds::cluster::Location;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;
use crate::credentials::Login;

const IMAGE: [u8; 1024] = [1; 1024];

/// Serves `body`, with no length, to whoever sends a login, and counts the requests.
async fn private_server(body: &'static [u8], requests: Arc<AtomicUsize>) -> Source {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/os", listener.local_addr().unwrap()).parse().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            requests.fetch_add(1, Ordering::SeqCst);
            let (mut lines, mut status) = (BufReader::new(&mut stream).lines(), 401);
            while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty())
            {
                status = if line.starts_with("authorization:") { 200 } else { status };
            }
            let head = format!("HTTP/1.0 {status} -\r\n\r\n");
            stream.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
        }
    });
    Source {
        location: Location::Web(url),
        sha256: Some(sha256(IMAGE)),
        secret_name: None,
        verify_tls: false,
    }
}

fn with_login(source: Source) -> Request {
    Request {
        namespace: "owner".into(),
        source,
        credentials: Credentials::Login(Login { username: "me".into(), password: "secret".into() }),
        kind: Kind::Disk,
        edition: String::new(),
    }
}

#[tokio::test]
async fn a_stream_that_a_hang_up_cut_short_is_worth_another_attempt() {
    let directory = tempfile::tempdir().unwrap();
    let request = with_login(private_server(crate::unpack::GZIP, Arc::default()).await);
    let download = Images::new(directory.path().into(), u64::MAX).fetch(request).await.unwrap();
    let cut_short = Error::Unavailable("its compressed stream is cut short".into());
    assert_eq!(download.digest().await, Err(cut_short));
}

#[tokio::test]
async fn the_cache_outlives_the_process_and_serves_only_the_namespace_that_filled_it() {
    let (directory, requests) = (tempfile::tempdir().unwrap(), Arc::<AtomicUsize>::default());
    let owner = with_login(private_server(&IMAGE, requests.clone()).await);
    let stranger =
        Request { namespace: "other".into(), credentials: Credentials::Anonymous, ..owner.clone() };
    let fetch = async |request: &Request| {
        let download =
            Images::new(directory.path().into(), u64::MAX).fetch(request.clone()).await?;
        // The sender goes once the file is in the cache.
        download.progress.clone().wait_for(|_| false).await.unwrap_err();
        download.digest().await
    };
    for _ in 0..2 {
        assert_eq!(fetch(&owner).await, Ok(sha256(IMAGE)));
        assert_eq!(requests.load(Ordering::SeqCst), 1);
    }
    assert!(fetch(&stranger).await.unwrap_err().to_string().contains("401"));
}
