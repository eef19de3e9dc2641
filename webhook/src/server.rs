//! HTTP/1.1 over TLS, for clients that may stall, flood, or be cut off by a shutdown.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const MOST_CONNECTIONS: usize = 512;
const LARGEST_HEAD: usize = 16 << 10;
/// For the handshake and the head of the first request.
const GREETING_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than the API server's 90 seconds. If we closed first, a review could be lost in flight.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// Longer than the API server waits for a review.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);

/// When a connection last brought a request.
type LastRequest = Arc<Mutex<Option<Instant>>>;

/// Serves until `stop`, then lets requests in progress finish.
pub(crate) async fn serve(
    listener: TcpListener,
    tls: ServerConfig,
    routes: Router,
    stop: &CancellationToken,
) {
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let tasks = TaskTracker::new();
    let mut open: Vec<(AbortHandle, LastRequest)> = Vec::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        make_room(&mut open);
        let connection = Connection {
            acceptor: acceptor.clone(),
            routes: routes.clone(),
            stop: stop.child_token(),
            last_request: LastRequest::default(),
        };
        let last_request = connection.last_request.clone();
        let task = tasks.spawn(async {
            if let Err(error) = connection.serve(stream).await {
                tracing::debug!(%error, "connection ended");
            }
        });
        open.push((task.abort_handle(), last_request));
    }
    drop(listener);
    tasks.close();
    if timeout(DRAIN_TIMEOUT, tasks.wait()).await.is_err() {
        tracing::warn!(connections = tasks.len(), "stopping with connections still open");
    }
}

/// At the limit, a new connection displaces the quietest one, so a flood locks nobody out.
fn make_room(open: &mut Vec<(AbortHandle, LastRequest)>) {
    open.retain(|(task, _)| !task.is_finished());
    if open.len() >= MOST_CONNECTIONS
        && let Some((index, _)) = open.iter().enumerate().min_by_key(|(_, (_, last))| *last.lock())
    {
        open.remove(index).0.abort();
    }
}

struct Connection {
    acceptor: TlsAcceptor,
    routes: Router,
    stop: CancellationToken,
    last_request: LastRequest,
}

impl Connection {
    async fn serve(self, stream: TcpStream) -> Result<(), axum::BoxError> {
        let greeting_deadline = Instant::now() + GREETING_TIMEOUT;
        stream.set_nodelay(true)?;
        let stream = timeout_at(greeting_deadline, self.acceptor.accept(stream)).await??;
        let routes = TowerToHyperService::new(self.routes);
        let service = service_fn(|request| {
            *self.last_request.lock() = Some(Instant::now());
            routes.call(request)
        });
        let mut connection = pin!(
            http1::Builder::new()
                .auto_date_header(false)
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE_TIMEOUT)
                .max_buf_size(LARGEST_HEAD)
                .serve_connection(TokioIo::new(stream), service)
        );
        let silent = async {
            sleep_until(greeting_deadline).await;
            if self.last_request.lock().is_some() {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            biased;
            ended = &mut connection => return Ok(ended?),
            () = silent => return Err("no request came".into()),
            () = self.stop.cancelled() => connection.as_mut().graceful_shutdown(),
        }
        Ok(connection.await?)
    }
}
