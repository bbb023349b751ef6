//! What jobs need of this machine.

use std::process::Command;

use reasonix_clients::ClientEnvironment;
use reasonix_sandbox::Mode;

use super::check::{Check, sentence};

pub(super) fn git() -> Check {
    match Command::new("git").arg("--version").output() {
        Ok(ran) if ran.status.success() => {
            Check::passed(String::from_utf8_lossy(&ran.stdout).trim())
        }
        _ => Check::note("Not found. Jobs and undo work without it; install it for reviews."),
    }
}

/// Jobs mention a gap in the sandbox only where it mattered, so this is where it is said in full.
pub(super) fn sandbox(mode: Mode) -> Check {
    let level = reasonix_sandbox::probe(mode);
    let gaps = level.not_enforced().unwrap_or_default();
    if let Some(refusal) = level.refusal(mode) {
        return Check::failed(sentence(refusal));
    }
    let fix = match mode {
        _ if level.is_full() => "",
        Mode::Off => "Remove that setting to confine them.",
        _ if cfg!(target_os = "linux") && !level.has_mount_view() => {
            "Jobs repeat this only where it mattered. For the full sandbox, let this program use \
             unprivileged user namespaces."
        }
        _ => "",
    };
    let message = format!("{}. {} {gaps} {fix}", level.name(), level.enforced());
    Check::new(level.is_full().then_some(true), message.trim_end())
}

pub(super) fn clients(environment: &ClientEnvironment) -> Check {
    let all = match reasonix_clients::status(environment) {
        Ok(all) => all,
        Err(error) => return Check::note(format!("Unknown: {error}")),
    };
    let registered: Vec<_> = all.iter().filter(|it| it.registered).map(|it| it.client).collect();
    if registered.is_empty() {
        return Check::note(
            "None is registered, so no agent can delegate. Run `reasonix register`.",
        );
    }
    Check::passed(format!("{}.", registered.join(", ")))
}
