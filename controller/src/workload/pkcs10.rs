//! Reads a certificate request (RFC 2986) of the one shape that kubelets send. Anything more is
//! an error, so that the signer cannot see in it what we did not. The API server has already
//! checked the signature.

use std::net::IpAddr;

use yasna::tags::{TAG_PRINTABLESTRING, TAG_UTF8STRING};
use yasna::{ASN1Error, ASN1ErrorKind, ASN1Result, BERReader, Tag};

const COMMON_NAME: [u64; 4] = [2, 5, 4, 3];
const ORGANIZATION: [u64; 4] = [2, 5, 4, 10];
const EXTENSION_REQUEST: [u64; 7] = [1, 2, 840, 113_549, 1, 9, 14];
const ALTERNATIVE_NAMES: [u64; 4] = [2, 5, 29, 17];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// From the common name `system:node:<name>`.
    pub node: String,
    pub names: Vec<AlternativeName>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AlternativeName {
    Dns(String),
    Ip(IpAddr),
}

/// What a kubelet asks to have certified. `None` if this is no kubelet's request.
pub fn kubelet_identity(text: &[u8]) -> Option<Identity> {
    // Readers differ in which blocks they pass over.
    let blocks = std::str::from_utf8(text).ok()?.matches("-----BEGIN").count();
    let block = pem::parse(text)
        .ok()
        .filter(|block| blocks == 1 && block.tag() == "CERTIFICATE REQUEST")?;
    let request = |reader: BERReader| {
        reader.read_sequence(|request| {
            let identity = read_information(request.next())?;
            let (_algorithm, _signature) = (request.next().read_der()?, request.next().read_der()?);
            Ok(identity)
        })
    };
    yasna::parse_der(block.contents(), request).ok()
}

fn read_information(reader: BERReader) -> ASN1Result<Identity> {
    reader.read_sequence(|information| {
        let _version = information.next().read_u8()?;
        let node = read_subject(information.next())?;
        let _key = information.next().read_der()?;
        let attributes =
            information.next().read_tagged_implicit(Tag::context(0), |attributes| {
                attributes.collect_set_of(read_attribute)
            })?;
        Ok(Identity { node, names: attributes.concat() })
    })
}

fn read_subject(reader: BERReader) -> ASN1Result<String> {
    let read_part = |part: BERReader| {
        part.read_sequence(|part| {
            let (kind, value) = (part.next().read_oid()?, part.next().read_tagged_der()?);
            require([TAG_PRINTABLESTRING, TAG_UTF8STRING].contains(&value.tag()))?;
            Ok((kind.into_components(), text(value.value())?))
        })
    };
    let mut parts = reader.collect_sequence_of(|set| set.collect_set_of(read_part))?.concat();
    parts.sort();
    let [(first, name), (second, organization)] = parts.as_slice() else { return Err(invalid()) };
    require(*first == COMMON_NAME && *second == ORGANIZATION && organization == "system:nodes")?;
    name.strip_prefix("system:node:").map(Into::into).ok_or_else(invalid)
}

fn read_attribute(reader: BERReader) -> ASN1Result<Vec<AlternativeName>> {
    reader.read_sequence(|attribute| {
        require(*attribute.next().read_oid()?.components() == EXTENSION_REQUEST)?;
        let lists =
            attribute.next().collect_set_of(|list| list.collect_sequence_of(read_extension))?;
        Ok(lists.concat().concat())
    })
}

fn read_extension(reader: BERReader) -> ASN1Result<Vec<AlternativeName>> {
    reader.read_sequence(|extension| {
        require(*extension.next().read_oid()?.components() == ALTERNATIVE_NAMES)?;
        let _critical = extension.read_optional(|critical| critical.read_bool())?;
        yasna::parse_der(&extension.next().read_bytes()?, |names| {
            names.collect_sequence_of(read_name)
        })
    })
}

fn read_name(reader: BERReader) -> ASN1Result<AlternativeName> {
    let (dns, ip) = (Tag::context(2), Tag::context(7));
    let tag = reader.lookahead_tag()?;
    require(tag == dns || tag == ip)?;
    let bytes = reader.read_tagged_implicit(tag, |name| name.read_bytes())?;
    if tag == dns {
        return text(&bytes).map(AlternativeName::Dns);
    }
    let v4 = <[u8; 4]>::try_from(bytes.as_slice()).map(IpAddr::from);
    let address = v4.or_else(|_| <[u8; 16]>::try_from(bytes.as_slice()).map(IpAddr::from));
    address.map(AlternativeName::Ip).map_err(|_| invalid())
}

fn text(bytes: &[u8]) -> ASN1Result<String> {
    std::str::from_utf8(bytes).map(Into::into).map_err(|_| invalid())
}

fn require(condition: bool) -> ASN1Result<()> {
    condition.then_some(()).ok_or_else(invalid)
}

fn invalid() -> ASN1Error {
    ASN1Error::new(ASN1ErrorKind::Invalid)
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, DistinguishedName, DnType, IsCa, KeyPair, SanType};

    use super::*;

    fn request(change: impl FnOnce(&mut CertificateParams)) -> String {
        let names = ["vm", "192.0.2.5", "2001:db8::5"].map(String::from);
        let mut parameters = CertificateParams::new(names).unwrap();
        parameters.distinguished_name = DistinguishedName::new();
        parameters.distinguished_name.push(DnType::OrganizationName, "system:nodes");
        parameters.distinguished_name.push(DnType::CommonName, "system:node:vm");
        change(&mut parameters);
        parameters.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap()
    }

    #[test]
    fn a_kubelets_request_gives_its_node_and_names() {
        let ip = |text: &str| AlternativeName::Ip(text.parse().unwrap());
        let names = vec![AlternativeName::Dns("vm".into()), ip("192.0.2.5"), ip("2001:db8::5")];
        assert_eq!(
            kubelet_identity(request(|_| {}).as_bytes()),
            Some(Identity { node: "vm".into(), names })
        );
    }

    #[test]
    fn a_request_with_anything_more_is_no_kubelets() {
        let subject = |kind, value: &str| request(|it| it.distinguished_name.push(kind, value));
        let name = |name| request(|it| it.subject_alt_names.push(name));
        for (what, text) in [
            ("a wrong group", subject(DnType::OrganizationName, "system:masters")),
            ("a user's name", subject(DnType::CommonName, "admin")),
            ("a further part", subject(DnType::OrganizationalUnitName, "more")),
            ("an email address", name(SanType::Rfc822Name("vm@example.com".try_into().unwrap()))),
            ("a URI", name(SanType::URI("spiffe://example.com/vm".try_into().unwrap()))),
            ("a further extension", request(|it| it.is_ca = IsCa::ExplicitNoCa)),
            ("two requests", request(|_| {}).repeat(2)),
            ("another label", request(|_| {}).replace(" REQUEST", "")),
        ] {
            assert_eq!(kubelet_identity(text.as_bytes()), None, "{what}");
        }
    }

    #[test]
    fn a_request_cut_short_is_refused() {
        let whole = pem::parse(request(|_| {})).unwrap();
        for length in 0..whole.contents().len() {
            let cut = pem::Pem::new(whole.tag(), &whole.contents()[..length]);
            assert_eq!(kubelet_identity(pem::encode(&cut).as_bytes()), None);
        }
    }
}
