//! The configuration in force, and what it allows.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use reasonix_base::Hint;
use reasonix_control::Settings;
use reasonix_jobs::Tier;
use reasonix_llm::{Price, Prices};
use tracing::level_filters::LevelFilter;

use super::tiers::{KEY_VARIABLE, KeySource, ProviderTable};

/// The tiers, each with the name of its table and the key for its model.
pub const TIERS: [(Tier, &str, &str); 2] =
    [(Tier::Flash, "flash", "model_default"), (Tier::Pro, "pro", "model_pro")];

/// The configuration in force for one project.
#[derive(Clone)]
pub struct Config {
    pub settings: Settings,
    pub max_cost: f64,
    pub attempts: u32,
    pub verify: Option<String>,
    pub checks: Vec<String>,
    pub review_gate: bool,
    pub cancel_on_host_exit: bool,
    /// `None` until the user has said yes or no.
    pub share_conversation: Option<bool>,
    pub suggest_plans: bool,
    pub keep_host_cache: bool,
    pub log_level: LevelFilter,
    pub warnings: Vec<String>,
    /// Why no job may run, as when the project's file needs `reasonix trust`.
    pub(super) refusal: Option<String>,
    /// What `[reasonix]` says for both tiers, and what each one's table says. [`Self::settle`]
    /// puts these, and the prices, into the settings' models.
    pub(super) shared: ProviderTable,
    pub(super) flash: ProviderTable,
    pub(super) pro: ProviderTable,
    pub(super) prices: BTreeMap<String, Price>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            max_cost: 1.0,
            attempts: 1,
            verify: None,
            checks: vec!["auto".into()],
            review_gate: false,
            cancel_on_host_exit: false,
            share_conversation: None,
            suggest_plans: true,
            keep_host_cache: true,
            log_level: LevelFilter::INFO,
            warnings: Vec::new(),
            refusal: None,
            shared: ProviderTable::default(),
            flash: ProviderTable::default(),
            pro: ProviderTable::default(),
            prices: BTreeMap::new(),
        }
    }
}

impl Config {
    /// Whether workers get the host's conversation.
    pub fn shares_conversation(&self) -> bool {
        self.share_conversation == Some(true)
    }

    /// Refuses a configuration that commands may not run under.
    pub fn ensure_trusted(&self) -> Result<()> {
        self.refusal.as_ref().map_or(Ok(()), |reason| Err(Hint::Trust.because(reason).into()))
    }

    /// Refuses a configuration that cannot reach the model that jobs start on. A job that goes on
    /// to a tier with no key fails there, before anything is sent.
    pub fn ensure_key(&self) -> Result<()> {
        self.ensure_key_for(Tier::Flash)
    }

    pub fn ensure_key_for(&self, tier: Tier) -> Result<()> {
        let (model, own) = (self.settings.model(tier), self.provider(tier));
        if !model.lacks_key() {
            return Ok(());
        }
        // The key may be on a line that was ignored.
        let with_warnings = |text: String| [&[text], &self.warnings[..]].concat().join(" ");
        let advice = match own.key_over(&self.shared).and_then(KeySource::variable) {
            Some(name) => format!(
                "No API key: api_key_env names {name}, which is not set. Set it, or replace \
                 api_key_env with api_key, as several clients hide variables from their servers."
            ),
            None if own.is_apart_from(&self.shared) => format!(
                "No API key for {}. Set api_key or api_key_env in [reasonix.{}]: a key for \
                 another server is never sent there.",
                model.endpoint,
                TIERS[usize::from(tier == Tier::Pro)].1
            ),
            None => bail!(Hint::LogIn.because(with_warnings("No API key.".into()))),
        };
        bail!(with_warnings(advice))
    }

    /// The file or variable that a tier's key comes from, if it has one.
    pub fn key_source(&self, tier: Tier) -> Option<&str> {
        let key = self.provider(tier).key_over(&self.shared)?;
        key.value().map(|_| key.source())
    }

    /// The setting that would keep jobs from using a key saved as `api_key` under `[reasonix]`.
    pub fn overrides_saved_key(&self) -> Option<String> {
        if self.flash.key.is_some() || self.flash.is_apart_from(&self.shared) {
            return Some("[reasonix.flash]".into());
        }
        self.shared.key.as_ref()?.variable().map(|name| format!("api_key_env = {name:?}"))
    }

    /// The variables that `api_key_env` names.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        [&self.shared, &self.flash, &self.pro]
            .into_iter()
            .filter_map(|it| it.key.as_ref()?.variable())
    }

    /// Whether [`KEY_VARIABLE`] holds the key for the server in `[reasonix]`. It doesn't if
    /// `api_key_env` names another variable there, or names this one for a tier on another server.
    pub fn uses_key_variable(&self) -> bool {
        let named =
            |provider: &ProviderTable| Some(provider.key_variable.as_ref()? == KEY_VARIABLE);
        let is_claimed =
            |own: &ProviderTable| own.is_apart_from(&self.shared) && named(own) == Some(true);
        named(&self.shared).unwrap_or(!is_claimed(&self.flash) && !is_claimed(&self.pro))
    }

    fn provider(&self, tier: Tier) -> &ProviderTable {
        match tier {
            Tier::Flash => &self.flash,
            Tier::Pro => &self.pro,
        }
    }

    /// The table that a key in `[reasonix]`, or in a tier's own table, sets.
    pub(super) fn provider_mut(&mut self, tier: Option<Tier>) -> &mut ProviderTable {
        match tier {
            None => &mut self.shared,
            Some(Tier::Flash) => &mut self.flash,
            Some(Tier::Pro) => &mut self.pro,
        }
    }

    /// Completes each tier's model, once every source has been read.
    pub(super) fn settle(&mut self) -> Result<()> {
        for (tier, _, key) in TIERS {
            let own = self.provider(tier).clone();
            let model = self.settings.model_mut(tier);
            own.apply(&self.shared, model)?;
            model.prices = Prices::new(self.prices.clone());
            if let Some(current) = model.successor() {
                self.warnings.push(format!(
                    "DeepSeek has retired {}, so {current} is used. Update {key} in your config.",
                    model.id
                ));
                model.id = current.to_owned();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retired_model_is_replaced_with_a_warning_on_deepseeks_own_api_alone() {
        let updated = |base_url: Option<&str>| {
            let mut config = Config::default();
            config.shared.base_url = base_url.map(Into::into);
            config.settings.flash.id = "deepseek-chat".into();
            config.settings.pro.id = "deepseek-reasoner".into();
            config.settle().unwrap();
            ([config.settings.flash.id, config.settings.pro.id], config.warnings)
        };
        let (models, warnings) = updated(None);
        assert_eq!(models, ["deepseek-flash"; 2]);
        assert!(warnings[0].contains("deepseek-chat") && warnings[1].contains("model_pro"));

        let (models, warnings) = updated(Some("https://relay.test"));
        assert_eq!(models, ["deepseek-chat", "deepseek-reasoner"]);
        assert!(warnings.is_empty());
    }
}
