//! Layered configuration. It is read afresh for each job, so an edit needs no restart.

mod file;
mod keys;
mod trust;
mod value;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use reasonix_base::Redactor;
use reasonix_control::Settings;
use reasonix_jobs::Store;
use tracing::level_filters::LevelFilter;

use self::file::ConfigFile;
use self::value::Setting;
pub(crate) use self::value::expand_home;

const APPLICATION: &str = "reasonix-mcp-server";

/// Environment variables and the keys that they set.
const VARIABLES: [(&str, &str); 4] = [
    ("DEEPSEEK_API_KEY", "api_key"),
    ("DEEPSEEK_BASE_URL", "base_url"),
    ("REASONIX_WORKER_TIMEOUT", "worker_timeout_ms"),
    ("REASONIX_LOG_LEVEL", "server_log_level"),
];

/// The configuration in force for one project.
#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) settings: Settings,
    pub(crate) max_cost: f64,
    pub(crate) verify: Option<String>,
    pub(crate) review_gate: bool,
    pub(crate) cancel_on_host_exit: bool,
    pub(crate) log_level: LevelFilter,
    /// The file or variable that the key came from.
    pub(crate) key_source: Option<String>,
    pub(crate) warnings: Vec<String>,
    /// Why the project's file needs `reasonix trust`. Until then, none of it counts.
    distrust: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            max_cost: 1.0,
            verify: None,
            review_gate: false,
            cancel_on_host_exit: false,
            log_level: LevelFilter::INFO,
            key_source: None,
            warnings: Vec::new(),
            distrust: None,
        }
    }
}

impl Config {
    /// Refuses a configuration that commands may not run under.
    pub(crate) fn ensure_trusted(&self) -> Result<()> {
        self.distrust.as_ref().map_or(Ok(()), |reason| Err(anyhow!("{reason}")))
    }

    /// Refuses a configuration that cannot reach a model.
    pub(crate) fn ensure_key(&self) -> Result<()> {
        if self.settings.api_key.is_none() && !self.settings.endpoint()?.is_loopback() {
            let advice = "No API key. Run `reasonix register` in a terminal to save one, or set \
                DEEPSEEK_API_KEY. A saved key works at once, with no restart.";
            // The key may be on a line that was ignored.
            bail!([&[advice.to_owned()], &self.warnings[..]].concat().join(" "));
        }
        Ok(())
    }

    fn read_variables(&mut self, base: &Path) -> Result<()> {
        for (name, key) in VARIABLES {
            if let Some(text) = variable(name) {
                self.set(key, &Setting::new(&text.into(), name, base))
                    .map_err(|problem| anyhow!("The variable {name}: {problem}."))?;
            }
        }
        Ok(())
    }

    fn update_retired_models(&mut self) -> Result<()> {
        let endpoint = self.settings.endpoint()?;
        let tiers =
            [("model_default", &mut self.settings.flash), ("model_pro", &mut self.settings.pro)];
        for (key, model) in tiers {
            if let Some(current) = endpoint.current_model_id(&model.id) {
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

/// A variable's value, unless it is empty or a `${...}` that a client left unexpanded.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !is_placeholder(text))
}

fn is_placeholder(text: &str) -> bool {
    text.is_empty() || text.starts_with('$') || text == "sk-your-deepseek-api-key-here"
}

/// Where configuration and state are found.
#[derive(Clone, Debug)]
pub(crate) struct Sources {
    pub(crate) home: PathBuf,
    pub(crate) user_file: PathBuf,
    pub(crate) store: Store,
    /// From `--config`.
    explicit_file: Option<PathBuf>,
}

impl Sources {
    pub(crate) fn locate(explicit_file: Option<&Path>) -> Result<Self> {
        let xdg = Xdg::new().context("Cannot find your home directory. Set HOME")?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self {
            home: dunce::canonicalize(xdg.home_dir()).unwrap_or_else(|_| xdg.home_dir().to_owned()),
            user_file: xdg.config_dir().join(APPLICATION).join("config.toml"),
            store: Store::at(state.join(APPLICATION)),
            explicit_file: explicit_file.map(std::path::absolute).transpose()?,
        })
    }

    /// The configuration for a project, or for none.
    pub(crate) fn load(&self, project: Option<&Path>) -> Result<Config> {
        let base = project.unwrap_or(&self.home);
        let mut config = self.below_project(base)?;
        if let Some(project) = project
            && let Some(file) = ConfigFile::read(&project_file(project))?
        {
            let (proposed, loosened) = self.with_project_file(&config, &file, project)?;
            if loosened.is_empty() || trust::is_accepted(&self.store, project, &file) {
                config = proposed;
            } else {
                config.distrust = Some(trust::refusal(&file, &loosened));
            }
        }
        self.above_project(&mut config, base)?;
        config.update_retired_models()?;
        config.settings.hidden = (self.user_file.parent().map(Path::to_owned).into_iter())
            .chain(project.map(project_file))
            .chain(self.explicit_file.clone())
            .collect();
        Ok(config)
    }

    /// Accepts the project's file as it is now. Returns what that allows, or `None` with no file.
    pub(crate) fn trust(&self, project: &Path) -> Result<Option<Vec<String>>> {
        let Some(file) = ConfigFile::read(&project_file(project))? else { return Ok(None) };
        let (_, loosened) =
            self.with_project_file(&self.below_project(project)?, &file, project)?;
        trust::accept(&self.store, project, &file)?;
        Ok(Some(loosened))
    }

    /// Sets one key in the user's own file, and keeps the rest of it as it is.
    pub(crate) fn save(&self, key: &str, value: impl Into<toml_edit::Value>) -> Result<()> {
        file::set_key(&self.user_file, key, value.into())
    }

    /// Hides a project's key, or the variable's if the config is broken.
    pub(crate) fn redactor(&self, project: &Path) -> Redactor {
        let key = self.load(Some(project)).ok().and_then(|config| config.settings.api_key);
        Redactor::new(key.or_else(|| variable("DEEPSEEK_API_KEY")).as_deref())
    }

    /// The key that the user's own file holds.
    pub(crate) fn saved_key(&self) -> Result<Option<String>> {
        let mut config = Config::default();
        if let Some(file) = ConfigFile::read(&self.user_file)? {
            file.apply(&mut config, &self.home)?;
        }
        Ok(config.settings.api_key)
    }

    fn below_project(&self, base: &Path) -> Result<Config> {
        let mut config = Config::default();
        let shared = ConfigFile::read_shared(&project_file(&self.home))?;
        for file in shared.into_iter().chain(ConfigFile::read(&self.user_file)?) {
            file.apply(&mut config, base)?;
        }
        Ok(config)
    }

    fn above_project(&self, config: &mut Config, base: &Path) -> Result<()> {
        if let Some(path) = &self.explicit_file {
            let missing = || anyhow!("{} doesn't exist. Correct --config.", path.display());
            ConfigFile::read(path)?.ok_or_else(missing)?.apply(config, base)?;
        }
        config.read_variables(base)
    }

    /// The config with the project's file on top, and what that loosens beyond the user's choices.
    fn with_project_file(
        &self,
        below: &Config,
        file: &ConfigFile,
        project: &Path,
    ) -> Result<(Config, Vec<String>)> {
        let (mut proposed, mut own) = (below.clone(), below.clone());
        file.apply(&mut proposed, project)?;
        self.above_project(&mut own, project)?;
        let beyond_own = trust::loosened(&own, &proposed);
        let mut loosened = trust::loosened(below, &proposed);
        loosened.retain(|change| beyond_own.contains(change));
        Ok((proposed, loosened))
    }
}

/// A project's config file.
pub(crate) fn project_file(project: &Path) -> PathBuf {
    project.join(".reasonix").join("config.toml")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retired_model_is_replaced_with_a_warning_on_deepseeks_own_api_alone() {
        let updated = |base_url: &str| {
            let mut config = Config::default();
            config.settings.base_url = base_url.into();
            config.settings.flash.id = "deepseek-chat".into();
            config.settings.pro.id = "deepseek-reasoner".into();
            config.update_retired_models().unwrap();
            ([config.settings.flash.id, config.settings.pro.id], config.warnings)
        };
        let (models, warnings) = updated(&Settings::default().base_url);
        assert_eq!(models, ["deepseek-flash"; 2]);
        assert!(warnings[0].contains("deepseek-chat") && warnings[1].contains("model_pro"));

        let (models, warnings) = updated("https://relay.test");
        assert_eq!(models, ["deepseek-chat", "deepseek-reasoner"]);
        assert!(warnings.is_empty());
    }
}
