//! Real servers for images, on loopback: nginx, docker-registry and MinIO. Those with TLS have
//! certificates from the lab's authority.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::authority;
use crate::paths::{cached, source, state};
use crate::process::{Daemon, free_port, run};

/// The one login that every server knows.
pub const USERNAME: &str = "reader";
pub const PASSWORD: &str = "swordfish";
/// The same password, for docker-registry.
const BCRYPT: &str = "$2b$04$ZoszNPiZMnz/VLdnBibCTefsSwP.ETN5u/xwqkNKBuWUx00RZ1enS";

/// A command that finds the servers' programs and trusts the lab's authority.
pub fn tool(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    let path = format!("{}:/usr/bin:/bin", cached("image-servers/bin").display());
    let trust = ["SSL_CERT_FILE", "CURL_CA_BUNDLE"].map(|name| (name, authority::certificate()));
    command.env_clear().env("PATH", path).envs(trust);
    command
}

/// A server and its directory, which go together.
struct Server {
    _daemon: Daemon,
    directory: TempDir,
    port: u16,
}

impl Server {
    async fn start(
        program: &str,
        prepare: impl FnOnce(&Path, u16, &mut Command) -> Result<()>,
    ) -> Result<Self> {
        let (directory, port) = (TempDir::new_in(state("tmp"))?, free_port());
        authority::issue(vec!["localhost".into()], directory.path())?;
        let mut command = tool(program);
        command.current_dir(&directory).env("HOME", directory.path());
        prepare(directory.path(), port, &mut command)?;
        let mut daemon = Daemon::start(&format!("{program}-{port}"), &mut command)?;
        daemon.ready_when(async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await?;
        Ok(Self { _daemon: daemon, directory, port })
    }

    fn address(&self) -> String {
        format!("localhost:{}", self.port)
    }
}

/// Serves each file at `NAME`, at `private/NAME` behind the login, and at `moved/NAME` by a redirect
/// to another origin that sends no length. It refuses HEAD.
pub struct Web(Server);

impl Web {
    pub async fn start() -> Result<Self> {
        let server = Server::start("nginx", |directory, port, command| {
            let config = fs::read_to_string(source("servers/nginx.conf"))?
                .replace("PORT", &port.to_string())
                .replace("OTHER", &free_port().to_string());
            fs::write(directory.join("nginx.conf"), config)?;
            fs::write(directory.join("logins"), format!("{USERNAME}:{{PLAIN}}{PASSWORD}\n"))?;
            fs::create_dir(directory.join("files"))?;
            command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(directory);
            Ok(())
        });
        server.await.map(Self)
    }

    /// Where to put the file that is served as `name`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.directory.path().join("files").join(name)
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}/{path}", self.0.address())
    }

    /// Each as `METHOD PATH STATUS USER`, with `-` for no user.
    pub fn requests(&self) -> Result<Vec<String>> {
        let log = fs::read_to_string(self.0.directory.path().join("access.log"))?;
        Ok(log.lines().map(Into::into).collect())
    }
}

/// How a registry lets clients in.
pub enum Gate<'a> {
    /// Anyone, and without TLS.
    Open,
    Basic,
    /// With a token that this server gives for the login.
    Token(&'a Web),
}

pub struct Registry {
    server: Server,
    plain: bool,
}

impl Registry {
    pub async fn start(gate: Gate<'_>) -> Result<Self> {
        let auth = match gate {
            Gate::Open => json!(null),
            Gate::Basic => json!({"htpasswd": {"realm": "lab", "path": "logins"}}),
            Gate::Token(web) => {
                let grant =
                    run(tool(source("servers/grant.sh")).current_dir(web.0.directory.path()))
                        .await?;
                fs::write(web.file("token"), grant)?;
                let signer = web.0.directory.path().join("grant.crt");
                json!({"token": {"realm": web.url("private/token"), "service": "lab", "issuer": "lab", "rootcertbundle": signer}})
            }
        };
        let plain = auth.is_null();
        let server = Server::start("docker-registry", |directory, port, command| {
            let mut config = json!({
                "version": "0.1",
                "storage": {"filesystem": {"rootdirectory": directory.join("storage")}},
                "http": {"addr": format!("127.0.0.1:{port}")},
            });
            if !plain {
                config["auth"] = auth;
                config["http"]["tls"] = json!({"certificate": "tls.crt", "key": "tls.key"});
            }
            fs::write(directory.join("config.json"), config.to_string())?;
            fs::write(directory.join("logins"), format!("{USERNAME}:{BCRYPT}\n"))?;
            command.args(["serve", "config.json"]);
            Ok(())
        });
        Ok(Self { server: server.await?, plain })
    }

    pub fn address(&self) -> String {
        self.server.address()
    }

    /// Pushes files of `directory` with oras, each as a layer, and returns the reference.
    pub async fn push(&self, tag: &str, directory: &Path, files: &[&str]) -> Result<String> {
        let reference = format!("{}/os:{tag}", self.address());
        let mut oras = tool("oras");
        oras.current_dir(directory).env("HOME", self.server.directory.path());
        oras.args([
            "push",
            &format!("--plain-http={}", self.plain),
            "-u",
            USERNAME,
            "-p",
            PASSWORD,
        ]);
        run(oras.arg(&reference).args(files)).await.map(|_| reference)
    }
}

/// MinIO, with the buckets `private` and `public`. The login is its access key.
pub struct Buckets {
    server: Server,
    region: &'static str,
}

impl Buckets {
    pub async fn start() -> Result<Self> {
        Self::in_region("us-east-1").await
    }

    pub async fn in_region(region: &'static str) -> Result<Self> {
        let server = Server::start("minio", |directory, port, command| {
            fs::copy(directory.join("tls.crt"), directory.join("public.crt"))?;
            fs::copy(directory.join("tls.key"), directory.join("private.key"))?;
            command.envs([
                ("MINIO_ROOT_USER", USERNAME),
                ("MINIO_ROOT_PASSWORD", PASSWORD),
                ("MINIO_SITE_REGION", region),
                ("MINIO_BROWSER", "off"),
                ("MINIO_UPDATE", "off"),
            ]);
            command
                .args(["server", "data", "--address", &format!("127.0.0.1:{port}"), "--certs-dir"])
                .arg(directory);
            Ok(())
        });
        let buckets = Self { server: server.await?, region };
        let read = json!({"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::public/*"});
        let policy = json!({"Version": "2012-10-17", "Statement": [read]}).to_string();
        for (path, body) in [("private", ""), ("public", ""), ("public?policy=", &policy)] {
            buckets.put(path, body).await?;
        }
        Ok(buckets)
    }

    pub fn endpoint(&self) -> String {
        self.server.address()
    }

    /// Stores a file at `BUCKET/KEY`, which is escaped as in a URL.
    pub async fn store(&self, path: &str, file: &Path) -> Result<()> {
        self.put(path, &format!("@{}", file.display())).await
    }

    /// The keys of a Secret with a temporary login.
    pub async fn session(&self) -> Result<Value> {
        let reply =
            self.request("sts", "", &["--data", "Action=AssumeRole&Version=2011-06-15"]).await?;
        let field = |name: &str| {
            let rest = reply.split_once(&format!("<{name}>")).context("MinIO gave no session")?.1;
            anyhow::Ok(rest.split('<').next())
        };
        Ok(
            json!({"accessKeyID": field("AccessKeyId")?, "secretAccessKey": field("SecretAccessKey")?,
            "sessionToken": field("SessionToken")?}),
        )
    }

    async fn put(&self, path: &str, data: &str) -> Result<()> {
        let kind = "Content-Type: application/octet-stream";
        let flags = ["--request", "PUT", "--header", kind, "--data-binary", data];
        self.request("s3", path, &flags).await.map(drop)
    }

    async fn request(&self, service: &str, path: &str, flags: &[&str]) -> Result<String> {
        let mut curl = tool("curl");
        // MinIO listens a moment before it serves.
        curl.args(["--silent", "--fail-with-body", "--retry", "5"]).args(flags);
        curl.args(["--aws-sigv4", &format!("aws:amz:{}:{service}", self.region)]);
        curl.args(["--user", &format!("{USERNAME}:{PASSWORD}")]);
        run(curl.arg(format!("https://{}/{path}", self.endpoint()))).await
    }
}
