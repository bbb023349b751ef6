//! Layered configuration. It is read afresh for each job, so an edit needs no restart.

mod claude;
mod file;
mod ignore_files;
mod in_force;
mod keys;
mod tables;
mod tiers;
mod trust;
mod value;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use reasonix_control::Settings;
use reasonix_jobs::Store;
use reasonix_secrets::{ProjectRedactor, SecretRules};

use self::file::ConfigFile;
pub use self::in_force::{Config, TIERS};
pub use self::tiers::KEY_VARIABLE;
use self::trust::Asks;
use self::value::Setting;
pub use self::value::{expand_home, variable};

const APPLICATION: &str = "reasonix-mcp-server";

/// Environment variables and the keys that they set.
const VARIABLES: [(&str, &str); 4] = [
    ("DEEPSEEK_BASE_URL", "base_url"),
    (KEY_VARIABLE, "api_key"),
    ("REASONIX_WORKER_TIMEOUT", "worker_timeout_ms"),
    ("REASONIX_LOG_LEVEL", "server_log_level"),
];

/// Where configuration and state are found.
#[derive(Clone, Debug)]
pub struct Sources {
    pub home: PathBuf,
    pub user_file: PathBuf,
    pub store: Store,
    /// From `--config`.
    explicit_file: Option<PathBuf>,
    /// False where a person is kept waiting, so that a provider's limit is not waited out.
    pub may_wait: bool,
}

impl Sources {
    pub fn locate(explicit_file: Option<&Path>) -> Result<Self> {
        let xdg = Xdg::new().context("Cannot find your home directory. Set HOME")?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self {
            home: dunce::canonicalize(xdg.home_dir()).unwrap_or_else(|_| xdg.home_dir().to_owned()),
            user_file: xdg.config_dir().join(APPLICATION).join("config.toml"),
            store: Store::at(state.join(APPLICATION)),
            explicit_file: explicit_file.map(std::path::absolute).transpose()?,
            may_wait: true,
        })
    }

    /// The configuration for a project, or for none.
    pub fn load(&self, project: Option<&Path>) -> Result<Config> {
        self.load_with(project, None)
    }

    /// The configuration for work in these directories of a project. In a monorepo people open one
    /// package in their host, and that host's rules are then in the package's folder.
    pub fn load_in(&self, project: &Path, directories: &[&Path]) -> Result<Config> {
        let mut config = self.load(Some(project))?;
        let inside =
            directories.iter().filter_map(|directory| directory.strip_prefix(project).ok());
        let folders: BTreeSet<_> = inside.flat_map(Path::ancestors).collect();
        for folder in folders.into_iter().filter(|folder| !folder.as_os_str().is_empty()) {
            claude::add_deny_rules_in(&mut config, project, folder);
            config.settings.hide.ignore_files.extend(ignore_files::read_all(project, folder)?);
        }
        Ok(config)
    }

    /// [`Self::load`], with one more file of the user's over all the rest, the variables included.
    pub fn load_with(&self, project: Option<&Path>, last: Option<&Path>) -> Result<Config> {
        let base = project.unwrap_or(&self.home);
        let mut config = self.below_project(base)?;
        if let Some(project) = project
            && let Some(file) = ConfigFile::read(&project_file(project))?
        {
            let (proposed, asks) = self.with_project_file(&config, &file, project)?;
            if asks.are_granted(&self.store, project) {
                config = proposed;
            } else {
                config.refusal = Some(asks.refusal());
            }
        }
        self.above_project(&mut config, base)?;
        let last = last.map(std::path::absolute).transpose()?;
        if let Some(path) = &last {
            let missing = || anyhow!("{} doesn't exist.", path.display());
            ConfigFile::read(path)?.ok_or_else(missing)?.apply(&mut config, base)?;
        }
        config.settle()?;
        claude::add_deny_rules(&mut config, &self.home, project);
        config.settings.hide.ignore_files =
            project.map_or(Ok(Vec::new()), |it| ignore_files::read_all(it, Path::new("")))?;
        config.settings.hidden = (self.user_file.parent().map(Path::to_owned).into_iter())
            .chain(project.map(project_file))
            .chain(self.explicit_file.clone())
            .chain(last)
            .collect();
        if !self.may_wait {
            config.settings.timeouts = config.settings.timeouts.without_waiting();
        }
        Ok(config)
    }

    /// Accepts the project's file as it is now. Returns what that allows, or `None` with no file.
    pub fn trust(&self, project: &Path) -> Result<Option<Vec<String>>> {
        let Some(file) = ConfigFile::read(&project_file(project))? else { return Ok(None) };
        let (_, asks) = self.with_project_file(&self.below_project(project)?, &file, project)?;
        asks.grant(&self.store, project)?;
        Ok(Some(asks.shown))
    }

    /// Sets one key in the user's own file, and keeps the rest of it as it is.
    pub fn save(&self, key: &str, value: impl Into<toml_edit::Value>) -> Result<()> {
        file::set_key(&self.user_file, key, value.into())
    }

    /// Redacts the secrets of a project, in a text whose paths start at `cwd`. If the config is
    /// broken, it still knows the dotenv files and the variables.
    pub fn redactor(&self, project: &Path, cwd: &Path) -> ProjectRedactor {
        let settings =
            self.load_in(project, &[cwd]).map(|config| config.settings).unwrap_or_else(|_| {
                Settings {
                    other_keys: variable(KEY_VARIABLE).into_iter().collect(),
                    ..Settings::default()
                }
            });
        let rules = settings.secret_rules(&self.store, project);
        ProjectRedactor::new(SecretRules { cwd: cwd.to_owned(), ..rules })
    }

    /// The key that the user's own file holds.
    pub fn saved_key(&self) -> Result<Option<String>> {
        Ok(ConfigFile::read(&self.user_file)?.and_then(|file| file.api_key()))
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
        read_variables(config, base)
    }

    /// The config with the project's file on top, and what in that needs the user's consent.
    fn with_project_file<'a>(
        &self,
        below: &Config,
        file: &'a ConfigFile,
        project: &Path,
    ) -> Result<(Config, Asks<'a>)> {
        let (mut proposed, mut own) = (below.clone(), below.clone());
        file.apply(&mut proposed, project)?;
        // The conversation is the user's and not the project's, so not even trust can share it.
        if proposed.shares_conversation() && !below.shares_conversation() {
            proposed.share_conversation = below.share_conversation;
            proposed.warnings.push(format!(
                "{}: share_conversation is ignored, as only your own config can turn it on. Run \
                 `reasonix register --share-conversation`.",
                file.path.display()
            ));
        }
        self.above_project(&mut own, project)?;
        let asks = Asks::of(file, &proposed, [below, &own]);
        Ok((proposed, asks))
    }
}

fn read_variables(config: &mut Config, base: &Path) -> Result<()> {
    for (name, key) in VARIABLES {
        let Some((text, key)) = variable(name).zip(keys::find(key, None)) else { continue };
        if name == KEY_VARIABLE && !config.uses_key_variable() {
            config.settings.other_keys.push(text);
            continue;
        }
        (key.set)(config, &Setting::new(&text.into(), name, base))
            .map_err(|problem| anyhow!("The variable {name}: {} {problem}.", key.name))?;
    }
    Ok(())
}

/// A project's config file.
pub fn project_file(project: &Path) -> PathBuf {
    project.join(".reasonix").join("config.toml")
}
