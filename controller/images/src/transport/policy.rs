//! Where the controller may be sent, by a spec, a redirect, a registry or DNS.

use std::net::{IpAddr, SocketAddr};

use caplv_crds::cluster::{is_off_limits, literal_address};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use crate::{Error, Result};

/// Asked before every request.
pub fn check_url(url: &Url, plain_allowed: bool) -> Result<()> {
    match url.scheme() {
        "https" => {}
        "http" if plain_allowed => {}
        other => {
            return Err(Error::Refused(format!(
                "the server points on to an address with {other}://, which is not secure"
            )));
        }
    }
    literal_address(url).map_or(Ok(()), check_address)
}

fn check_address(address: IpAddr) -> Result<()> {
    if is_off_limits(address) {
        return Err(Error::Refused(format!(
            "it leads to {address}, a link-local or cloud metadata address, which caplv never fetches from"
        )));
    }
    Ok(())
}

fn check_answer(addresses: Vec<SocketAddr>) -> Result<Addrs> {
    addresses.iter().try_for_each(|address| check_address(address.ip()))?;
    Ok(Box::new(addresses.into_iter()))
}

/// Checks the very addresses that are then dialled, so a second look-up cannot differ.
pub struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            Ok(check_answer(tokio::net::lookup_host((name.as_str(), 0)).await?.collect())?)
        })
    }
}

/// These make no connection and no look-up.
#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(url: &str, plain_allowed: bool) -> bool {
        check_url(&url.parse().unwrap(), plain_allowed).is_ok()
    }

    #[test]
    fn link_local_is_refused_in_every_spelling() {
        let spellings = "169.254.1.2 2851995906 0xa9.0xfe.1.2 0251.0376.1.2 169.254.258 [fe80::1] \
                         [febf::1] [::ffff:169.254.1.2] [64:ff9b::a9fe:102]";
        for host in spellings.split_whitespace() {
            assert!(!allowed(&format!("https://{host}/os"), true), "{host}");
        }
        for host in ["169.255.0.1", "10.0.0.1", "127.0.0.1", "[2001:db8::1]", "images.test"] {
            assert!(allowed(&format!("https://{host}/os"), false), "{host}");
        }
    }

    #[test]
    fn one_link_local_address_spoils_a_dns_answer() {
        let answer = |second: &str| {
            check_answer(["192.0.2.1:0", second].map(|text| text.parse().unwrap()).into())
        };
        assert_eq!(answer("192.0.2.2:0").map(Iterator::count), Ok(2));
        assert!(
            matches!(answer("169.254.1.2:0"), Err(Error::Refused(why)) if why.contains("169.254.1.2"))
        );
    }

    #[test]
    fn tls_is_given_up_only_where_that_is_allowed() {
        assert!(allowed("http://images.test/os", true));
        assert!(!allowed("http://images.test/os", false));
        assert!(!allowed("file:///os", true));
    }
}
