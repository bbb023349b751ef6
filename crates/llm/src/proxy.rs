//! Which proxy a request goes through, by curl's reading of the environment.
//!
//! ureq's own reading prefers `ALL_PROXY` to `HTTPS_PROXY`, and doesn't let `example.com` in
//! `NO_PROXY` cover its subdomains.

use std::net::IpAddr;

use ureq::Proxy;

use crate::{Endpoint, Error};

/// The proxy for this endpoint, given a way to read variables.
pub(crate) fn choose(
    endpoint: &Endpoint,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, Error> {
    let first_set = |names: &[&'static str]| {
        let values = names.iter().filter_map(|&name| Some((name, variable(name)?)));
        values.into_iter().find(|(_, value)| !value.trim().is_empty())
    };
    let exempt = first_set(&["no_proxy", "NO_PROXY"])
        .is_some_and(|(_, list)| list.split([',', ' ']).any(|entry| covers(entry, endpoint)));
    if exempt || endpoint.is_loopback() {
        return Ok(None);
    }
    let [lower, upper] = match endpoint.is_https() {
        true => ["https_proxy", "HTTPS_PROXY"],
        false => ["http_proxy", "HTTP_PROXY"],
    };
    first_set(&[lower, upper, "all_proxy", "ALL_PROXY"])
        .map(|(name, url)| Proxy::new(url.trim()).map_err(|_| Error::InvalidProxy(name)))
        .transpose()
}

/// Whether an entry of `NO_PROXY` covers the endpoint.
fn covers(entry: &str, endpoint: &Endpoint) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        return match (endpoint.ip(), network.parse(), bits.parse()) {
            (Some(ip), Ok(network), Ok(bits)) => is_in_network(ip, network, bits),
            _ => false,
        };
    }
    if let Ok(ip) = entry.trim_matches(['[', ']']).parse() {
        return endpoint.ip() == Some(ip);
    }
    if let Some((host, port)) = entry.rsplit_once(':') {
        return port.parse() == Ok(endpoint.port()) && covers(host, endpoint);
    }
    let domain = entry.trim_start_matches(['*', '.']).to_ascii_lowercase();
    entry == "*" || !domain.is_empty() && endpoint.is_under(&domain)
}

fn is_in_network(ip: IpAddr, network: IpAddr, bits: u32) -> bool {
    let shared_bits = match (ip, network) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return false,
    };
    shared_bits >= bits
}
