//! A command's arguments, including those of DeepSeek's own `bash`.

use std::time::Duration;

use crate::call::arguments::CallArguments;

/// A background command's log takes this many writes of up to 512 bytes: at most 8 MiB.
const MAX_LOG_WRITES: u32 = 16_384;

/// The script to run, and its time limit if the call sets one.
pub(crate) fn command(args: &mut CallArguments) -> Result<(String, Option<Duration>), String> {
    let mut command = args.text(&["command", "cmd", "script", "shell_command"])?;
    let directory = args.optional_text(&["workdir", "cwd", "working_directory"])?;
    if let Some(directory) = directory.filter(|it| !matches!(it.as_str(), "." | "./")) {
        command = in_directory(&directory, &command);
    }
    if args.flag(&["run_in_background", "background", "is_background"])? == Some(true) {
        command = in_background(&command)?;
    }
    Ok((command, timeout(args)?))
}

fn timeout(args: &mut CallArguments) -> Result<Option<Duration>, String> {
    let seconds = |number| Duration::from_secs(number as u64);
    let millis = |number| Duration::from_millis(number as u64);
    // With no unit given, some harnesses mean milliseconds and others seconds. We read over 3600,
    // or a round number such as 1000 or 1500, as milliseconds, and anything else, such as 1800, as
    // seconds.
    let either = |number: usize| {
        let is_millis = number > 3600 || (number >= 1000 && number.is_multiple_of(500));
        if is_millis { millis(number) } else { seconds(number) }
    };
    let named = args.number(&["timeoutSec", "timeout_secs", "timeout_seconds"])?.map(seconds);
    let in_millis = args.number(&["timeout_ms"])?.map(millis);
    Ok(named.or(in_millis).or(args.number(&["timeout"])?.map(either)))
}

/// The directory is for this command alone, so it is entered in a subshell.
fn in_directory(directory: &str, command: &str) -> String {
    if reasonix_base::shell::is_cmd() {
        format!("cd /d \"{}\" && {command}", directory.replace('"', ""))
    } else {
        format!("(cd -- '{}' || exit; {command}\n)", directory.replace('\'', r"'\''"))
    }
}

/// The start of the output goes to a log, through `dd` because `head` would hold it back in a buffer.
/// Any more goes on to the shell's own pipe, like that of a command behind `&`.
fn in_background(command: &str) -> Result<String, String> {
    if cfg!(windows) {
        return Err("on Windows a command cannot stay in the background".into());
    }
    let log = r#"background_log=$(mktemp "${TMPDIR:-/tmp}/output.XXXXXX")"#;
    let report = r#"echo "Started as process $!. Its output goes to $background_log" >&3"#;
    let keep = format!(r#"dd bs=512 count={MAX_LOG_WRITES} >"$background_log" 2>/dev/null"#);
    let rest = r#"[log full: the latest output now comes with each command's result]"#;
    Ok(format!(
        "{log}; {{ {{ ( {command}\n) 2>&1 3>&- & {report}; }} | {{ exec 4<&0; \
         {{ {keep}; read -r _ && echo \"{rest}\" >>\"$background_log\"; cat; }} <&4 & }}; }} 3>&1"
    ))
}
