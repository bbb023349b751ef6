//! `reasonix setup` and `trust`.

use anyhow::Result;
use reasonix_base::program;
use reasonix_config::project_file;
use reasonix_service::setup::SetupReport;
use reasonix_ui::steps::Step;
use reasonix_ui::terminal::{BAD, BOLD, DOUBTFUL, GOOD, PLAIN, Terminal};

use super::{Console, render};

impl Console {
    pub(super) fn setup(&mut self, gate: Option<bool>) -> Result<bool> {
        let hooks_set = gate.map(|on| self.set_review_gate(on)).transpose()?.unwrap_or(true);
        // If commands still cannot run, the report says so.
        self.offer_sandbox_off()?;
        let report = self.service.setup();
        if self.json {
            self.out.json(&report)?;
        } else {
            checks(&mut self.out, &report)?;
        }
        if report.review_gate {
            self.warn_if_gate_has_no_hook()?;
        }
        if gate.is_some_and(|on| on != report.review_gate) && report.ready {
            let warning =
                "review_gate is also set in the project's config or in --config, which wins.";
            Terminal::stderr().warnings(&[warning.into()])?;
        }
        Ok(report.ready && hooks_set)
    }

    pub(super) fn trust(&mut self) -> Result<bool> {
        let project = self.service.directory(None)?.project;
        let allowed = self.service.sources.trust(&project)?;
        let path = project_file(&project).display().to_string();
        match allowed {
            _ if self.json => {
                let (trusted, allows) = (allowed.is_some(), allowed.unwrap_or_default());
                self.out.json(
                    &serde_json::json!({"path": path, "trusted": trusted, "allows": allows}),
                )?;
            }
            None => {
                self.out.line(PLAIN, format!("There is no {path}, so nothing needs your trust."))?
            }
            Some(allowed) => {
                self.out.line(PLAIN, format!("Trusted {path}, until it changes."))?;
                let sets: Vec<_> =
                    allowed.iter().map(|setting| format!("It sets {setting}")).collect();
                render::indented(&mut self.out, DOUBTFUL, &sets.join("\n"))?;
            }
        }
        Ok(true)
    }
}

fn checks(out: &mut Terminal, report: &SetupReport) -> std::io::Result<()> {
    for (name, check) in report.checks() {
        let mark = match check.ok {
            Some(true) => (GOOD, "ok    "),
            Some(false) => (BAD, "FAIL  "),
            None => (DOUBTFUL, "note  "),
        };
        out.hanging(16, &[mark, (BOLD, &format!("{name:<10}")), (PLAIN, &check.message)])?;
    }
    out.line(
        PLAIN,
        format!("\nThe review gate is {}.", if report.review_gate { "on" } else { "off" }),
    )?;
    if !report.ready {
        out.line(BAD.bold(), "Not ready.")?;
        let again = || Step::new("Fix what failed, then check again", "setup");
        out.steps([if report.needs_key() { Step::log_in() } else { again() }])
    } else if report.has_a_client() {
        out.line(GOOD.bold(), "Ready.")
    } else {
        out.line(DOUBTFUL.bold(), format!("Ready for `{} run`.", program()))?;
        out.steps([Step::new("To use it from your coding agent too", "register")])
    }
}
