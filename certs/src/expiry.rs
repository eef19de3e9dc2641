//! The end of a certificate's validity (RFC 5280, 4.1).

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use yasna::tags::{TAG_SEQUENCE, TAG_UTCTIME};

pub fn not_after(certificate: &[u8]) -> Option<Timestamp> {
    let signed_part = members(certificate)?.into_iter().next()?;
    let is_sequence = |der: &Vec<u8>| tagged(der).is_some_and(|value| value.tag() == TAG_SEQUENCE);
    // The validity follows the signature's algorithm and the issuer.
    let validity = members(&signed_part)?.into_iter().filter(is_sequence).nth(2)?;
    let end = tagged(members(&validity)?.last()?)?;
    let format = if end.tag() == TAG_UTCTIME { "%y%m%d%H%M%SZ" } else { "%4Y%m%d%H%M%SZ" };
    Offset::UTC.to_timestamp(DateTime::strptime(format, end.value()).ok()?).ok()
}

fn members(sequence: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(sequence, |reader| reader.collect_sequence_of(|member| member.read_der())).ok()
}

fn tagged(der: &[u8]) -> Option<yasna::models::TaggedDerValue> {
    yasna::parse_der(der, |reader| reader.read_tagged_der()).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_forms_of_a_time_are_read() {
        for year in [2031, 2050] {
            let mut parameters = rcgen::CertificateParams::default();
            parameters.not_after = rcgen::date_time_ymd(year, 3, 4);
            let made = parameters.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap();
            let expiry = super::not_after(made.der()).unwrap();
            assert_eq!(expiry.to_string(), format!("{year}-03-04T00:00:00Z"));
        }
        assert_eq!(super::not_after(b"\x30\x00"), None);
    }
}
