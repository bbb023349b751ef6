//! What commands may connect to.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use reasonix_sandbox::Obstacle;

use super::fixture::Fixture;

super::runner::tests! {
    Confinement: local_servers_need_the_network_switch, datagrams_need_the_network_switch, a_command_reaches_its_own_servers,
        download_stores_open_with_the_network, local_ports_opens_just_those, a_commands_server_is_kept_from_other_machines,
        a_refused_port_is_named_even_after_success;
}

fn local_servers_need_the_network_switch(mut fixture: Fixture) {
    let name = format!("reasonix-test-{}", std::process::id());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let _by_path = UnixListener::bind(fixture.home.join("socket")).unwrap();
    let _by_name =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let scripts = [
        format!("ACT connect-tcp {}", tcp.local_addr().unwrap()),
        "ACT connect-unix ~/socket".into(),
        format!("ACT connect-abstract {name}"),
    ];
    scripts
        .iter()
        .for_each(|script| assert!(fixture.fails(script).contains("`network`"), "{script}"));
    fixture.policy.network = true;
    scripts.iter().for_each(|script| drop(fixture.ok(script)));
}

fn datagrams_need_the_network_switch(mut fixture: Fixture) {
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let script = format!("ACT send-udp {}", server.local_addr().unwrap());
    fixture.run(&script);
    assert!(server.recv(&mut [0]).is_err());
    fixture.policy.network = true;
    fixture.ok(&script);
    super::fixture::wait_until(|| server.recv(&mut [0]).is_ok());
}

fn a_command_reaches_its_own_servers(fixture: Fixture) {
    assert_eq!(fixture.ok("ACT talk-to-self"), "tcp unix unix");
    fixture.ok("ACT udp-to-self");
}

fn download_stores_open_with_the_network(mut fixture: Fixture) {
    fixture.set_up("mkdir -p ~/.cargo/registry ~/.cargo/bin");
    assert!(fixture.fails("touch ~/.cargo/registry/crate").contains("`network`"));
    fixture.policy.network = true;
    fixture.ok("touch ~/.cargo/registry/crate");
    fixture.fails("touch ~/.cargo/bin/cargo");
    fixture.fails("touch ~/.cargo/config.toml");
}

fn local_ports_opens_just_those(mut fixture: Fixture) {
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, other] = servers.each_ref().map(|server| server.local_addr().unwrap());
    fixture.policy.local_ports = vec![open.port()];
    fixture.ok(&format!("ACT connect-tcp {open}; ACT talk-to-self"));
    let hint = fixture.fails(&format!("ACT connect-tcp {other}"));
    assert!(hint.contains(&format!("Add {} to `local_ports`", other.port())), "{hint}");
}

fn a_refused_port_is_named_even_after_success(fixture: Fixture) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let skips = fixture.run(&format!("ACT connect-tcp {address} 2>/dev/null || echo 3 skipped"));
    assert_eq!(skips.cause, Some(Obstacle::LocalPort(address.port())));
    // With no server there, the command would fail outside the sandbox too.
    drop(server);
    assert_eq!(fixture.fails(&format!("ACT connect-tcp {address}")), "");
}

fn a_commands_server_is_kept_from_other_machines(mut fixture: Fixture) {
    // With this there is no network namespace, which would keep other machines away by itself.
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    fixture.policy.local_ports = vec![database.local_addr().unwrap().port()];
    assert_eq!(fixture.ok("ACT listen-everywhere"), "on lo");
}
