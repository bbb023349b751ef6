//! The loopback ports of other programs. A proxy on one of them would be the whole network to a job
//! that was given none.

use std::collections::BTreeSet;

/// Lists the TCP ports on which the user's programs listen. From macOS 27 on, the system's own table
/// shows a process only its own sockets.
#[cfg(target_os = "macos")]
pub(crate) const LSOF: [&str; 6] = ["/usr/sbin/lsof", "-blnPw", "-iTCP", "-sTCP:LISTEN", "-F", "n"];

/// The ports in the output of `lsof`, and those of the local proxies that `variables` name, since a
/// proxy may be root's or start later.
pub(crate) fn of_others(
    listing: &str,
    variables: impl Iterator<Item = (String, String)>,
) -> BTreeSet<u16> {
    let addresses = listing.lines().filter_map(|line| line.strip_prefix('n'));
    let listening = addresses.filter_map(|address| address.rsplit_once(':')?.1.parse().ok());
    let is_proxy = |name: &str| name.ends_with("_proxy") && !name.ends_with("no_proxy");
    let proxies = variables.filter(|(name, _)| is_proxy(&name.to_lowercase()));
    listening.chain(proxies.filter_map(|(_, url)| crate::hint::loopback_port(&url))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn servers_and_local_proxies_are_found() {
        let listing = "p501\nf7\nn*:5432\nf8\nn[::1]:631\np77\nf3\nn127.0.0.1:6379\n";
        let variables = [
            ("https_proxy", "http://me:pw@127.0.0.1:7890/"),
            ("ALL_PROXY", "socks5h://localhost:1080"),
            ("HTTP_PROXY", "http://proxy.example.com:8080"),
            ("no_proxy", "localhost:3000"),
        ];
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        assert_eq!(super::of_others(listing, variables), [631, 1080, 5432, 6379, 7890].into());
    }
}
