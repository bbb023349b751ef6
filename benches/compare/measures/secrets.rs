//! What redaction costs a turn.

use std::fmt::Write;

use anyhow::{Result, ensure};
use reasonix_testkit::{Reply, Scratch};
use serde_json::json;

use super::{Bench, interleave};
use crate::project::generated;
use crate::session::{Session, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const SECRETS: usize = 1_000;
const ROUNDS: usize = 7;
const TURNS: usize = 15;

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let projects = Pair::against(project(SECRETS), project(0));
    let [read, command] = interleave(&projects, ROUNDS, |project| {
        let mut session = Session::quick(&bench.servers.ours, project)?;
        let mut job = session.start()?;
        let turns = (0..TURNS).map(|file| {
            let (path, name) =
                (format!("src/part0/group0/m{file}.py"), format!("handle_{file}_59"));
            let read =
                session.turn(&mut job, Reply::call("read_file", json!({"path": path})), &name)?;
            Ok([read, session.turn(&mut job, shell(&format!("cat {path}")), &name)?])
        });
        let times = medians(&turns.collect::<Result<Vec<_>>>()?);
        session.turn(&mut job, shell("tail -1 .env | cut -d= -f2"), "")?;
        let is_redacted = job.last_result().contains("[redacted:");
        ensure!(is_redacted == project.read(".env").contains("KEY"), "The secrets were not known.");
        session.finish(job).map(|_| times)
    })?;
    for (what, pair) in [("reads 9 KB of source", read), ("prints it with `cat`", command)] {
        let what = format!("A turn that {what}, with 1,000 known secrets and with none");
        tables.versus_reference(&what, Unit::Millis, pair, Target::Ratio(1.2));
    }
    Ok(())
}

fn project(secrets: usize) -> Scratch {
    let (mut rng, mut dotenv) = (fastrand::Rng::with_seed(1), String::from("MODE=development\n"));
    for number in 0..secrets {
        let value: String = (0..40).map(|_| rng.alphanumeric()).collect();
        let _ = writeln!(dotenv, "SERVICE_{number}_KEY={value}");
    }
    let project = generated(TURNS, 60);
    project.write(".env", dotenv);
    project
}
