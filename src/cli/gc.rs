//! `reasonix gc`.

use std::time::Duration;

use anyhow::Result;
use reasonix_base::count;
use reasonix_jobs::Retention;
use reasonix_ui::terminal::PLAIN;
use reasonix_ui::units::bytes;

use super::Console;

impl Console {
    pub(super) fn gc(
        &mut self,
        days: Option<u32>,
        mebibytes: Option<u32>,
        dry_run: bool,
    ) -> Result<bool> {
        let retention = Retention {
            age: days.map_or(Retention::AUTOMATIC.age, |days| Duration::from_hours(24) * days),
            bytes: mebibytes.map_or(Retention::AUTOMATIC.bytes, |size| u64::from(size) << 20),
        };
        let store = self.service.store();
        let swept =
            store.sweep(retention, dry_run, |id| reasonix_control::settle(store, id, None))?;
        if self.json {
            return self.out.json(&swept).map(|()| true);
        }
        self.out.line(
            PLAIN,
            format!(
                "{} {} ({}). Kept {} ({}).",
                if dry_run { "Would remove" } else { "Removed" },
                count(swept.removed, "job"),
                bytes(swept.freed_bytes),
                swept.kept,
                bytes(swept.kept_bytes)
            ),
        )?;
        for id in swept.unapplied {
            self.out.line(
                PLAIN,
                format!("{id} holds unapplied work, and stays until you apply or undo it."),
            )?;
        }
        Ok(true)
    }
}
