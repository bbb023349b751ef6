//! Which proxy a request goes through, by curl's reading of the environment.
//!
//! ureq's own reading prefers `ALL_PROXY` to `HTTPS_PROXY`, and doesn't let `example.com` in
//! `NO_PROXY` cover its subdomains.

use std::net::IpAddr;

use ureq::Proxy;

use super::endpoint::Endpoint;
use crate::error::Error;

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
    let [lower, upper] = if endpoint.is_https() {
        ["https_proxy", "HTTPS_PROXY"]
    } else {
        ["http_proxy", "HTTP_PROXY"]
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

#[cfg(test)]
mod tests {
    use super::*;

    fn via(url: &str, variables: &[(&str, &str)]) -> Result<Option<String>, Error> {
        let read = |name: &str| Some(variables.iter().find(|pair| pair.0 == name)?.1.to_owned());
        let proxy = choose(&Endpoint::new(url, None).unwrap(), read)?;
        Ok(proxy.map(|proxy| proxy.host().to_owned()))
    }

    #[test]
    fn the_schemes_own_variable_comes_first_and_loopback_goes_direct() {
        let set = [("ALL_PROXY", "socks5://all:1"), ("HTTPS_PROXY", "tls:1"), ("http_proxy", "")];
        assert_eq!(via("https://h.test", &set), Ok(Some("tls".into())));
        assert_eq!(via("http://h.test", &set), Ok(Some("all".into())));
        assert_eq!(via("https://127.0.0.1", &set), Ok(None));
    }

    #[test]
    fn no_proxy_covers_subdomains_ports_and_networks() {
        let is_direct =
            |url, list| via(url, &[("all_proxy", "p:1"), ("NO_PROXY", list)]) == Ok(None);
        for list in ["*", "x, h.test", ".H.test", "*.h.test", "api.h.test:443"] {
            assert!(is_direct("https://api.h.test", list), "{list}");
        }
        for list in [",", "pi.h.test", "api.h.test:80", "10.0.0.0/8"] {
            assert!(!is_direct("https://api.h.test", list), "{list}");
        }
        assert!(is_direct("http://10.1.2.3", "10.0.0.0/8"));
        assert!(!is_direct("http://10.1.2.3", "10.0.0.0/16"));
    }

    #[test]
    fn a_bad_proxy_is_an_error_and_not_a_direct_connection() {
        let bad = [("https_proxy", "gopher://p")];
        assert_eq!(via("https://h.test", &bad), Err(Error::InvalidProxy("https_proxy")));
    }
}
