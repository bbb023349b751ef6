//! What commands may connect to.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use super::fixture::Fixture;

super::runner::tests! {
    Confinement: local_servers_need_the_network_switch, datagrams_need_the_network_switch, a_command_reaches_its_own_servers,
        download_stores_open_with_the_network;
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
}

fn download_stores_open_with_the_network(mut fixture: Fixture) {
    fixture.set_up("mkdir -p ~/.cargo/registry ~/.cargo/bin");
    assert!(fixture.fails("touch ~/.cargo/registry/crate").contains("`network`"));
    fixture.policy.network = true;
    fixture.ok("touch ~/.cargo/registry/crate");
    fixture.fails("touch ~/.cargo/bin/cargo");
    fixture.fails("touch ~/.cargo/config.toml");
}
