//! An https front for the mock.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// How long one side is listened to before the other has its turn.
const TURN: Duration = Duration::from_millis(5);

/// Relays TLS connections to `plain` for as long as the test runs. Returns the port.
pub(super) fn front(plain: SocketAddr, certificate: &Path, key: &Path) -> u16 {
    #[allow(deprecated, reason = "it is the provider that the product is built with")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
    let config = ServerConfig::builder_with_provider(crypto).with_safe_default_protocol_versions();
    let key = PrivateKeyDer::from_pem_file(key).unwrap();
    let config =
        Arc::new(config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            thread::spawn(move || relay(StreamOwned::new(connection, socket), plain));
        }
    });
    port
}

fn relay(
    mut client: StreamOwned<ServerConnection, TcpStream>,
    plain: SocketAddr,
) -> io::Result<()> {
    let mut model = TcpStream::connect(plain)?;
    client.sock.set_read_timeout(Some(TURN))?;
    model.set_read_timeout(Some(TURN))?;
    loop {
        pass(&mut client, &mut model)?;
        pass(&mut model, &mut client)?;
    }
}

fn pass(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = [0; 16 * 1024];
    match from.read(&mut buffer) {
        Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
        Ok(length) => to.write_all(&buffer[..length]),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => Ok(()),
        Err(error) => Err(error),
    }
}
