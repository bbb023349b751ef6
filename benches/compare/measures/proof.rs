//! What a proof costs in click: its time beside the suite's, its runs of `verify`, and its budget.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reasonix_testkit::{Reply, Scratch, ToolResult};
use serde_json::{Value, json};

use super::Bench;
use crate::model::Model;
use crate::project::time;
use crate::session::{Session, millis};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;
const TYPES: &str = "src/click/types.py";
const RIGHT: &str = "operator.ge if self.max_open else operator.gt";
const WRONG: &str = "operator.gt if self.max_open else operator.gt";

const SUITE: &str = "python3 -m pytest -q";
const ONE_FILE: &str = "python3 -m pytest -q tests/test_types.py";

const HUNKS: usize = 200;
/// Less than the probes of that many hunks need.
const BUDGET_MS: u32 = 20_000;

const NEW_TEST: &str = "import click
import pytest


def test_open_maximum_is_refused():
    with pytest.raises(click.BadParameter):
        click.IntRange(0, 7, max_open=True).convert(7, None, None)
";

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (narrow, result) = fix(bench, &with_bug(bench)?, ONE_FILE, None)?;
        let is_complete =
            result["checks"][0]["result"] == "passed" && result["unchecked"].is_null();
        ensure!(is_complete, "The suite did not pass, or lines are unchecked: {}", result.text);
        let project = bench.click.checkout()?;
        let mut suite = project.command("sh");
        let suite =
            time(suite.args(["-c", SUITE]).env("PYTHONPATH", bench.click.python_path()), "passed")?;

        let (source, _) = fix(bench, &with_bug(bench)?, SUITE, None)?;
        let test = json!({"path": "tests/test_open.py", "content": NEW_TEST});
        let (both, result) = fix(bench, &with_bug(bench)?, SUITE, Some(("write_file", test)))?;
        ensure!(
            result.text.contains("test_open_maximum_is_refused"),
            "No crossing: {}",
            result.text
        );
        rounds.push([narrow, suite, source, both]);
    }
    let [narrow, suite, source, both] = medians(&rounds);
    let what =
        "A proven one-hunk fix with `verify` as one test file, beside one run of click's suite";
    tables.versus_reference(what, Unit::Millis, Pair::against(narrow, suite), Target::Ratio(3.0));
    let what = "Runs of `verify` in that job, those in private copies included";
    tables.versus_reference(
        what,
        Unit::Count,
        Pair { ours: runs(bench)?, other: None },
        Target::None,
    );
    let what = "With the whole suite as `verify`: a fix that adds a test, beside one that doesn't";
    tables.versus_reference(what, Unit::Millis, Pair::against(both, source), Target::Ratio(2.0));
    let spent = many_hunks(bench, BUDGET_MS)? - many_hunks(bench, 0)?;
    let what = "What the suite and the probes add to a change of 200 hunks, beside their budget";
    // The margin is for the noise in a difference of two jobs.
    tables.versus_reference(
        what,
        Unit::Millis,
        Pair::against(spent, BUDGET_MS.into()),
        Target::Ratio(1.05),
    );
    Ok(())
}

fn with_bug(bench: &Bench) -> Result<Scratch> {
    let project = bench.click.checkout()?;
    project.write(TYPES, project.read(TYPES).replace(RIGHT, WRONG)).commit("Add a bug");
    Ok(project)
}

/// The milliseconds of a whole job whose model takes no time, and its result.
fn fix(
    bench: &Bench,
    project: &Scratch,
    verify: &str,
    also: Option<(&str, Value)>,
) -> Result<(f64, ToolResult)> {
    let mut session = Session::open(&bench.servers.ours, project, Model::quick())?;
    fix_in(&mut session, verify, also)
}

fn fix_in(
    session: &mut Session,
    verify: &str,
    also: Option<(&str, Value)>,
) -> Result<(f64, ToolResult)> {
    let mut edits =
        Reply::call("edit_file", json!({"path": TYPES, "search": WRONG, "replace": RIGHT}));
    if let Some((tool, arguments)) = also {
        edits = edits.and_call(tool, arguments);
    }
    let started = Instant::now();
    let mut job = session.start_with(json!({"verify": verify}))?;
    session.turn(&mut job, edits, "")?;
    job.reply(Reply::text("Fixed."));
    let result = session.host.call("reasonix_get_result", json!({"job_id": job.id, "wait": 100}));
    let elapsed = millis(started.elapsed());
    ensure!(result["proof"] == "proven", "The fix was not proven: {}", result.text);
    Ok((elapsed, result))
}

/// Each run adds a byte to a file in the package cache, which private copies share.
fn runs(bench: &Bench) -> Result<f64> {
    let project = with_bug(bench)?;
    let mut session = Session::open(&bench.servers.ours, &project, Model::quick())?;
    let verify =
        format!("mkdir -p $XDG_CACHE_HOME; echo >> $XDG_CACHE_HOME/verify-runs; {ONE_FILE}");
    fix_in(&mut session, &verify, None)?;
    let count = session.place.files().into_iter().find(|file| file.ends_with("verify-runs"));
    Ok(fs::metadata(count.context("No run was counted")?)?.len() as f64)
}

/// The fix, with an edit of each of 200 functions that no test calls.
fn many_hunks(bench: &Bench, budget_ms: u32) -> Result<f64> {
    let project = with_bug(bench)?;
    let functions: String =
        (0..HUNKS).map(|n| format!("def f{n}():\n    return 'old'\n\n\n")).collect();
    project.write("src/click/spare.py", functions).commit("Add functions");
    project.project_config(&format!("proof_budget_ms = {budget_ms}"));
    let edit = json!({"command": "sed -i s/old/new/ src/click/spare.py"});
    let (elapsed, result) = fix(bench, &project, ONE_FILE, Some(("run_command", edit)))?;
    ensure!(
        result["more"]["unchecked"].as_u64() >= Some(HUNKS as u64),
        "Not all listed: {}",
        result.text
    );
    Ok(elapsed)
}
