//! The configurations that are compared.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use reasonix_config::Config;
use reasonix_jobs::Tier;
use reasonix_service::Service;

use super::archive;

/// The name of the user's own configuration.
const DEFAULT: &str = "default";

pub(super) struct Setting {
    pub(super) name: String,
    pub(super) config: Config,
    /// The same for the same configuration, whatever its file is called and whatever its keys are.
    pub(super) key: String,
}

impl Setting {
    pub(super) fn model_id(&self) -> &str {
        &self.config.settings.model(Tier::Flash).id
    }
}

/// The project's configuration, and then the same with each of these files on top.
pub(super) fn load(service: &Service, project: &Path, files: &[PathBuf]) -> Result<Vec<Setting>> {
    let mut configs = vec![(DEFAULT.to_owned(), service.sources.load(Some(project))?)];
    for file in files {
        ensure!(file.is_file(), "--compare {}: there is no such config file.", file.display());
        let config = service.sources.load_with(Some(project), Some(&std::path::absolute(file)?))?;
        configs.push((file.file_stem().unwrap_or_default().to_string_lossy().into(), config));
    }
    // Each file may hold a key, which no setting's worker should read.
    let hidden: Vec<_> = configs.iter().flat_map(|(_, it)| it.settings.hidden.clone()).collect();

    let mut settings: Vec<Setting> = Vec::new();
    for (stem, mut config) in configs {
        config.ensure_trusted()?;
        config.settings.hidden.clear();
        let described = config.settings.redactor().apply(serde_json::to_string(&config.settings)?);
        let mut key = archive::key(&(described, config.max_cost, config.attempts))?;
        config.settings.hidden.clone_from(&hidden);

        // Twice the same configuration shows how far chance alone goes, so each gets its own runs.
        while settings.iter().any(|other| other.key == key) {
            key.push('+');
        }
        let mut name = stem;
        while settings.iter().any(|other| other.name == name) {
            name = format!("{name} ({})", settings.len() + 1);
        }
        settings.push(Setting { name, config, key });
    }
    Ok(settings)
}
