//! What jobs need of this machine.

use std::process::Command;

use reasonix_clients::ClientEnvironment;
use reasonix_sandbox::{Level, Mode};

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
pub(super) fn sandbox(level: &Level, mode: Mode) -> Check {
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

/// How a job's writes are told from the user's, on which undo rests.
pub(super) fn undo(level: &Level) -> Check {
    const IN_A_COPY: &str =
        "Commands work in a private copy, and what they change is carried over.";
    if level.watches_writes() {
        Check::passed("Exact. Each write of a command is seen before it happens.")
    } else if !level.is_confined() {
        Check::note(format!(
            "{IN_A_COPY} With no sandbox, a program can still write to the project itself. Undo \
             does not cover that, but the old versions are set aside."
        ))
    } else if cfg!(target_os = "linux") {
        Check::note(format!(
            "Writes cannot be watched here, as under WSL 2 with mirrored networking, inside another \
             sandbox, or where ptrace_scope is 2 or more. {IN_A_COPY} Undo stays exact."
        ))
    } else {
        Check::passed(format!("Exact. {IN_A_COPY}"))
    }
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
