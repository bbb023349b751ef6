//! What a proof costs in click: the runs of `verify`, and the time that crossed runs add.

use std::time::Instant;

use anyhow::{Result, ensure};
use reasonix_testkit::Reply;
use serde_json::json;

use super::Bench;
use crate::model::Model;
use crate::session::{Session, millis};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;
const TYPES: &str = "src/click/types.py";
const RIGHT: &str = "operator.ge if self.max_open else operator.gt";
const WRONG: &str = "operator.gt if self.max_open else operator.gt";

/// Each run adds a byte to a file that is in the real project only. Private copies show none of it.
const VERIFY: &str = "mkdir -p .tox; echo >> .tox/runs; python3 -m pytest -q";

const NEW_TEST: &str = "import click
import pytest


def test_open_maximum_is_refused():
    with pytest.raises(click.BadParameter):
        click.IntRange(0, 7, max_open=True).convert(7, None, None)
";

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let ([source, runs], [both, _]) = (fix(bench, false)?, fix(bench, true)?);
        rounds.push([source, runs, both]);
    }
    let [source, runs, both] = medians(&rounds);
    let what = "Runs of `verify` in a proven job that changes only source";
    tables.versus_reference(
        what,
        Unit::Count,
        Pair { ours: runs, other: None },
        Target::AtMost(2.0),
    );
    let what = "A proven job that adds a test too, beside that one, on click's whole suite";
    tables.versus_reference(what, Unit::Millis, Pair::against(both, source), Target::Ratio(2.0));
    Ok(())
}

/// The milliseconds of a whole job whose model takes no time, and its runs in the project.
fn fix(bench: &Bench, adds_test: bool) -> Result<[f64; 2]> {
    let project = bench.click.checkout()?;
    project.write(TYPES, project.read(TYPES).replace(RIGHT, WRONG)).commit("Add a bug");
    let mut edits =
        Reply::call("edit_file", json!({"path": TYPES, "search": WRONG, "replace": RIGHT}));
    if adds_test {
        edits = edits
            .and_call("write_file", json!({"path": "tests/test_open.py", "content": NEW_TEST}));
    }
    let mut session = Session::open(&bench.servers.ours, &project, Model::quick())?;

    let started = Instant::now();
    let mut job = session.start_with(json!({"verify": VERIFY}))?;
    session.turn(&mut job, edits, "")?;
    job.reply(Reply::text("Fixed."));
    let result = session.host.call("reasonix_get_result", json!({"job_id": job.id, "wait": 100}));
    let elapsed = millis(started.elapsed());

    ensure!(result["proof"] == "proven", "The fix was not proven: {}", result.text);
    let has_crossed = result["tests"]["fixed"].to_string().contains("test_open_maximum_is_refused");
    ensure!(has_crossed == adds_test, "The new test is misjudged: {}", result.text);
    Ok([elapsed, project.read(".tox/runs").len() as f64])
}
