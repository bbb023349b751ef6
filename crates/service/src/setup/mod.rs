//! The checks of `reasonix setup`.

mod check;
mod disk;
mod machine;
mod tier;

use std::thread;

use jiff::Timestamp;
use reasonix_clients::ClientEnvironment;
use reasonix_config::{Config, TIERS};
use reasonix_jobs::Tier;
use reasonix_jobs::spending::{LedgerEntry, LedgerItem};
use reasonix_sandbox::Mode;
use serde::Serialize;

use self::check::Check;
use self::tier::TierReport;
use crate::Service;

/// Whether jobs can run here. `apiKey`, `connectivity` and `ready` are the original's.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetupReport {
    config: Check,
    api_key: KeyCheck,
    connectivity: Check,
    models: Check,
    balance: Check,
    git: Check,
    sandbox: Check,
    undo: Check,
    disk: Check,
    clients: Check,
    pub review_gate: bool,
    pub ready: bool,
}

#[derive(Serialize)]
struct KeyCheck {
    #[serde(flatten)]
    check: Check,
    /// The flash tier's.
    source: Option<String>,
}

impl SetupReport {
    /// The checks, each with its name for people.
    pub fn checks(&self) -> [(&'static str, &Check); 10] {
        [
            ("config", &self.config),
            ("key", &self.api_key.check),
            ("endpoint", &self.connectivity),
            ("models", &self.models),
            ("balance", &self.balance),
            ("git", &self.git),
            ("sandbox", &self.sandbox),
            ("undo", &self.undo),
            ("disk", &self.disk),
            ("clients", &self.clients),
        ]
    }

    pub fn needs_key(&self) -> bool {
        self.api_key.check.ok == Some(false)
    }

    pub fn has_a_client(&self) -> bool {
        self.clients.ok == Some(true)
    }
}

impl Service {
    pub fn setup(&self) -> SetupReport {
        let loaded = self.config().and_then(|config| config.ensure_trusted().map(|()| config));
        let config = loaded.as_ref().ok();
        let [flash, pro] = config.map_or_else(|| [(); 2].map(|()| TierReport::skipped()), tiers);
        let project = self.project();
        for bill in flash.bills.into_iter().chain(pro.bills) {
            let line =
                LedgerEntry::new(Timestamp::now(), project.clone(), None, LedgerItem::Billed(bill));
            if let Err(error) = self.store().account(&line) {
                tracing::warn!("The cost of the check is not on record: {error}");
            }
        }
        let mode = config.map_or(Mode::Auto, |it| it.settings.sandbox);
        let level = reasonix_sandbox::probe(mode);
        let disk = disk::check(project.as_deref(), self.store().path(), &level);
        let (home, state) = (self.sources.home.clone(), self.store().path().into());
        let environment = ClientEnvironment::current(home.clone(), project.unwrap_or(home), state);
        let mut report = SetupReport {
            config: match &loaded {
                Ok(config) if config.warnings.is_empty() => Check::passed("Valid."),
                Ok(config) => Check::note(config.warnings.join(" ")),
                Err(error) => Check::failed(format!("{error:#}")),
            },
            api_key: KeyCheck {
                check: Check::of_both(flash.key, pro.key),
                source: config.and_then(|it| it.key_source(Tier::Flash)).map(Into::into),
            },
            connectivity: Check::of_both(flash.connectivity, pro.connectivity),
            models: Check::of_both(flash.model, pro.model),
            balance: Check::of_both(flash.balance, pro.balance),
            git: machine::git(),
            sandbox: machine::sandbox(&level, mode),
            undo: machine::undo(&level),
            disk,
            clients: machine::clients(&environment),
            review_gate: config.is_some_and(|config| config.review_gate),
            ready: false,
        };
        report.ready = report.checks().iter().all(|(_, check)| check.ok != Some(false));
        report
    }
}

/// Checks both tiers at once, or one for both if they are the same.
fn tiers(config: &Config) -> [TierReport; 2] {
    let [flash, pro] = TIERS.map(|(tier, _, key)| move || tier::check(config, tier, key));
    if config.settings.flash == config.settings.pro {
        let report = flash();
        return [TierReport { bills: Vec::new(), ..report.clone() }, report];
    }
    thread::scope(|scope| {
        let pro = scope.spawn(pro);
        [flash(), pro.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))]
    })
}
