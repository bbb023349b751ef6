//! Probes what the kernel permits. This runs in a helper, since the attempts change the process
//! that makes them.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::filter::Filter;
use super::processes::own_executable;
use super::{access, guard, namespaces, view};
use crate::level::{Level, Mechanism, is_switched_on};
use crate::policy::Mode;

const PROBE: &str = "--internal-probe-v2";
const PROBE_GUARD: &str = "--internal-probe-guard-v2";

pub(crate) fn probe(mode: Mode, temp: Option<&Path>) -> Level {
    let scratch = temp.and_then(|temp| tempfile::tempdir_in(temp).ok());
    let answer = own_executable().and_then(|mut helper| {
        helper.arg(if mode == Mode::Off { PROBE_GUARD } else { PROBE });
        helper.args(scratch.as_ref().map(|it| it.path())).stdin(Stdio::null()).output()
    });
    // The helper prints a line for each step that works, so the last is the best.
    let best = |text: &[u8]| {
        serde_json::Deserializer::from_slice(text).into_iter().map_while(|found| found.ok()).last()
    };
    match answer {
        Ok(answer) => {
            best(&answer.stdout).unwrap_or(unconfined("the sandbox's probe gave no answer"))
        }
        Err(error) => unconfined(&format!("the sandbox's probe could not start ({error})")),
    }
}

fn unconfined(why: &str) -> Level {
    Mechanism::Unconfined(why.into()).into()
}

pub(crate) fn run_mode_if_asked(mode: &OsStr) {
    let works = |level: &Level| drop(writeln!(io::stdout(), "{}", serde_json::json!(level)));
    if mode == PROBE {
        try_mechanisms(std::env::args_os().nth(2).map(PathBuf::from).as_deref(), works);
    } else if mode == PROBE_GUARD {
        // Installing a filter disables sudo for anyone but root, and `sandbox = "off"` is how users
        // keep sudo.
        works(&Level { guard: can_guard(), ..unconfined("") });
    } else {
        return;
    }
    std::process::exit(0);
}

/// This fails where a listener is in place already, as in another sandbox.
fn can_guard() -> bool {
    guard::can_inspect() && Filter::permissive(true).install().is_ok()
}

fn try_mechanisms(scratch: Option<&Path>, works: impl Fn(&Level)) {
    let _ = rustix::thread::set_no_new_privs(true);
    let guard = can_guard();
    if !guard && Filter::permissive(false).install().is_err() {
        return works(&unconfined("seccomp is not available on this kernel or processor"));
    }
    let landlock =
        if is_switched_on("REASONIX_NO_LANDLOCK") { 0 } else { access::landlock_version() };
    let mut level = Level { landlock, guard, ..Mechanism::Landlock.into() };
    if level.landlock == 0 {
        level.mechanism =
            Mechanism::Unconfined("this system allows neither Landlock nor user namespaces".into());
    }
    works(&level);
    // Some systems allow `unshare` and refuse only the mounts that follow.
    if !is_switched_on("REASONIX_NO_NAMESPACES")
        && let Ok(overlays) = namespaces::enter(false, || ()).and_then(|()| view::try_out(scratch))
    {
        works(&Level { mechanism: Mechanism::Namespaces, overlays, ..level });
    }
}
