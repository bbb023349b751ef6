//! Small programs that the tests run, so that they need no python or netcat.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::{env, fs};

use reasonix_sandbox::ProcessId;

use super::fixture::Fixture;

/// Runs `act NAME ARGUMENT...` and exits.
pub(crate) fn act_if_asked() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let ["act", words @ ..] = &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        let result = act(words).inspect_err(|error| eprintln!("{}: {error}", words[0]));
        std::process::exit(result.is_err().into());
    }
}

fn act(words: &[&str]) -> io::Result<()> {
    match *words {
        ["level"] => super::runner::print_level(),
        ["connect-tcp", address] => drop(TcpStream::connect(address)?),
        ["connect-unix", path] => drop(UnixStream::connect(path)?),
        ["connect-abstract", name] => {
            drop(UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?)
        }
        ["send-udp", address] => drop(UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address)?),
        ["talk-to-self"] => {
            let server = TcpListener::bind("localhost:0")?;
            TcpStream::connect(server.local_addr()?)?.write_all(b"tcp")?;
            io::copy(&mut server.accept()?.0, &mut io::stdout())?;
            let path = env::temp_dir()
                .join("a-socket-with-a-name-as-long-as-those-that-real-programs-choose");
            for address in [
                SocketAddr::from_pathname(&path)?,
                SocketAddr::from_abstract_name(format!("own{}", std::process::id()))?,
            ] {
                let server = UnixListener::bind_addr(&address)?;
                UnixStream::connect_addr(&address)?.write_all(b" unix")?;
                io::copy(&mut server.accept()?.0, &mut io::stdout())?;
            }
        }
        ["open-pty"] => {
            use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
            let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
            unlockpt(&terminal)?;
            fs::write(ptsname(&terminal, [])?.to_str().unwrap(), "x")?;
        }
        ["serve", file] => {
            let server = TcpListener::bind("127.0.0.1:0")?;
            fs::write(file, server.local_addr()?.to_string())?;
            server.incoming().for_each(|_| println!("served"));
        }
        ["listen-everywhere"] => {
            // From a thread, whose id is not that of its process.
            let server = std::thread::spawn(|| TcpListener::bind("0.0.0.0:0")).join().unwrap()?;
            TcpStream::connect(("127.0.0.1", server.local_addr()?.port()))?;
            print!("on {}", device_of(&server));
        }
        ["udp-to-self"] => {
            let server = UdpSocket::bind("0.0.0.0:0")?;
            UdpSocket::bind("0.0.0.0:0")?
                .send_to(b"x", ("127.0.0.1", server.local_addr()?.port()))?;
            server.recv(&mut [0])?;
        }
        ["write-oddly"] => super::writes::write_oddly()?,
        ["unmount", path] => rustix::mount::unmount(path, rustix::mount::UnmountFlags::DETACH)?,
        ["worker", root, script] => {
            let mut fixture = Fixture::new(root.into());
            // A long path would get a short link in /tmp, which a killed worker leaves behind.
            fixture.policy.temp = fixture.root.join("t");
            let sandbox = fixture.sandbox();
            fixture.next(&sandbox, "setsid sleep 6000 &");
            fixture.next(&sandbox, script);
        }
        ["replaced", root] => {
            fs::remove_file(env::current_exe()?)?;
            print!("{}", Fixture::new(root.into()).ok("echo still here"));
        }
        ["introduce"] => {
            println!("{}", serde_json::json!(ProcessId::current()));
            io::copy(&mut io::stdin(), &mut io::stderr())?;
        }
        _ => panic!("no such actor: {words:?}"),
    }
    Ok(())
}

/// The one interface that a server answers on, if it is kept to one.
#[allow(unsafe_code, reason = "the standard library cannot read this option")]
fn device_of(server: &TcpListener) -> String {
    let (mut name, mut length) = ([0u8; libc::IFNAMSIZ], libc::IFNAMSIZ as libc::socklen_t);
    let (fd, option) = (server.as_raw_fd(), libc::SO_BINDTODEVICE);
    // SAFETY: the call writes at most `length` bytes, to `name`.
    unsafe {
        libc::getsockopt(fd, libc::SOL_SOCKET, option, name.as_mut_ptr().cast(), &mut length)
    };
    String::from_utf8_lossy(&name).trim_end_matches('\0').into()
}
