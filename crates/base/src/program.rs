//! The name that the user calls this program by. Another product has a `reasonix` too, so some
//! people rename ours, and the commands that we suggest must then use that name.

use std::env;
use std::path::Path;
use std::sync::OnceLock;

static PROGRAM: OnceLock<String> = OnceLock::new();

/// Makes [`program`] the name that this process was started under. `main` calls it; tests don't.
pub fn adopt_program_name() {
    let path = env::args_os().next().unwrap_or_default();
    if let Some(name) = Path::new(&path).file_name().and_then(|name| name.to_str()) {
        PROGRAM.get_or_init(|| name.strip_suffix(env::consts::EXE_SUFFIX).unwrap_or(name).into());
    }
}

/// `reasonix`, unless the user has renamed it.
pub fn program() -> &'static str {
    PROGRAM.get().map_or("reasonix", String::as_str)
}
