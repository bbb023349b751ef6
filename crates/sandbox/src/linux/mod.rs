//! Linux: namespaces where they are permitted, Landlock, seccomp and a subreaper.

mod access;
mod filter;
mod guard;
mod mount;
mod namespaces;
mod processes;
mod view;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

pub(crate) use processes::{kill, own_executable, signal_tree, start_time};
use rustix::process::Signal;
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use self::filter::{Filter, Sockets};
use self::guard::{Duties, Guard};
use crate::command::Exit;
use crate::error::{Context, Result};
use crate::helper::Request;
use crate::level::{Kernel, Mechanism};
use crate::unix;
pub(crate) use crate::unix::spawn_intermediate;

const PROBE: &str = "--internal-probe-v1";

/// Asks a helper, since trying namespaces and seccomp changes the process that tries.
pub(crate) fn probe() -> Mechanism {
    let answer =
        own_executable().and_then(|mut helper| helper.arg(PROBE).stdin(Stdio::null()).output());
    // The helper prints a line for each step that works, so the last is the best.
    let best = |text: &[u8]| {
        serde_json::Deserializer::from_slice(text).into_iter().map_while(|found| found.ok()).last()
    };
    match answer {
        Ok(answer) => best(&answer.stdout)
            .unwrap_or(Mechanism::Unconfined("the sandbox's probe gave no answer".into())),
        Err(error) => {
            Mechanism::Unconfined(format!("the sandbox's probe could not start ({error})"))
        }
    }
}

pub(crate) fn run_mode_if_asked(mode: &OsStr) {
    if mode == PROBE {
        try_mechanisms(|found| drop(writeln!(io::stdout(), "{}", serde_json::json!(found))));
        std::process::exit(0);
    }
}

fn try_mechanisms(works: impl Fn(Mechanism)) {
    let install = |listen| {
        thread::set_no_new_privs(true).is_ok() && Filter::permissive(listen).install().is_ok()
    };
    let can_listen = install(true);
    if !can_listen && !install(false) {
        return works(Mechanism::Unconfined(
            "seccomp is not available on this kernel or processor".into(),
        ));
    }
    let kernel =
        Kernel { landlock: access::landlock_version(), guard: can_listen && guard::can_inspect() };
    works(match kernel.landlock {
        0 => {
            Mechanism::Unconfined("this system allows neither Landlock nor user namespaces".into())
        }
        _ => Mechanism::Landlock(kernel),
    });
    let forbidden = std::env::var_os("REASONIX_NO_NAMESPACES")
        .is_some_and(|value| !value.is_empty() && value != "0");
    // Some systems allow `unshare` and refuse only the mounts that follow.
    if !forbidden && namespaces::enter(false, || ()).and_then(|()| view::try_out()).is_ok() {
        works(Mechanism::Namespaces(kernel));
    }
}

pub(crate) fn run(request: &Request) -> Result<Exit> {
    unix::prepare_helper();
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
        .context("adopt orphans in", "the helper")?;
    let layout = &request.layout;
    let (ruleset, sockets, duties) = match request.mechanism {
        Mechanism::Namespaces(kernel) => {
            namespaces::enter(layout.network, || view::remove_work(request))?;
            let rules = view::build(request)?;
            let ruleset =
                (kernel.landlock > 0).then(|| access::behind_mounts(layout, &rules)).transpose()?;
            let needs_guard = kernel.guard && !layout.network && !kernel.scopes_unix_sockets();
            (ruleset, Sockets::Any, needs_guard.then(|| Duties::behind_mounts(layout, rules)))
        }
        Mechanism::Landlock(kernel) => {
            let rules = access::with_system_paths(layout, kernel);
            let sockets = match (layout.network, kernel.guard) {
                (true, _) => Sockets::Any,
                (false, true) => Sockets::UnixAndTcp,
                (false, false) => Sockets::Unix,
            };
            (
                Some(access::alone(layout, &rules)?),
                sockets,
                kernel.guard.then(|| Duties::all(layout, rules)),
            )
        }
        Mechanism::Seatbelt | Mechanism::Unconfined(_) => {
            return unix::supervise(unix::shell(request, &[])?, || ());
        }
    };

    let filter = Filter::new(sockets, &duties.as_ref().map(Duties::traps).unwrap_or_default());
    let (guard, handover) =
        duties.map(Guard::new).transpose().context("set up", "the guard")?.unzip();
    let mut ruleset = ruleset;
    let confine = move || {
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        thread::set_no_new_privs(true)?;
        drop_capabilities()?;
        ruleset
            .take()
            .map(|ruleset| ruleset.restrict_self())
            .transpose()
            .map_err(io::Error::other)?;
        filter
            .install()?
            .zip(handover.as_ref())
            .map_or(Ok(()), |(listener, handover)| handover.send(&listener))
    };
    let mut shell = unix::shell(request, &[])?;
    // SAFETY: the helper has a single thread until the shell is forked, so the child may do anything.
    unsafe { shell.pre_exec(confine) };
    unix::supervise(shell, || guard.into_iter().for_each(Guard::start))
}

/// Leaves root only what it needs to work on other users' files. With `no_new_privs`, exec gives nothing back.
fn drop_capabilities() -> io::Result<()> {
    let harmless = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::NET_BIND_SERVICE
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID;
    let kept = thread::capabilities(None)?.permitted & harmless;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(thread::set_capabilities(None, sets)?)
}
