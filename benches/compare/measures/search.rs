//! `search_content` over 10,000 files, beside the baseline and ripgrep.

use anyhow::Result;
use reasonix_testkit::Reply;
use serde_json::json;

use super::{Bench, interleave, repeat};
use crate::project::{generated, time};
use crate::server::find_program;
use crate::session::{Session, shell};
use crate::table::{Pair, Tables, Target, Unit, median};

const SEARCHES: usize = 5;

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let project = generated(10_000, 20);
    // A regex, in any case, that matches one line in the whole tree.
    let query = |n: usize| (format!(r"def handle_{n}777_7\(\w+"), format!("m{n}777.py"));
    let ripgrep = find_program("rg");
    let mut ripgrep_times = Vec::new();
    let [search] = interleave(&bench.servers, 5, |server| {
        let mut session = Session::quick(server, &project)?;
        let mut job = session.start()?;
        // A command waits for our first snapshot, which has a row of its own.
        session.turn(&mut job, shell("echo ready"), "ready")?;
        let search = repeat(SEARCHES, |n| {
            let (pattern, file) = query(n + 1);
            if let Some(ripgrep) = &ripgrep {
                let mut command = project.command(ripgrep);
                ripgrep_times.push(time(command.args(["-in", &pattern, "."]), &file)?);
            }
            let arguments = json!({"pattern": pattern, "case_sensitive": false});
            session.turn(&mut job, Reply::call("search_content", arguments), &file)
        })?;
        session.finish(job).map(|_| [search])
    })?;
    let what = "`search_content` over 10,000 files";
    tables.versus_baseline(what, Unit::Millis, search, Target::Ratio(0.5));
    if ripgrep.is_none() {
        tables.note("The comparison with ripgrep was skipped: `rg` is not on the PATH.");
        return Ok(());
    }
    let pair = Pair::against(search.ours, median(ripgrep_times));
    tables.versus_reference(
        &format!("{what}, against ripgrep"),
        Unit::Millis,
        pair,
        Target::Ratio(1.2),
    );
    Ok(())
}
