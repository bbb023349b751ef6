//! The tools that create, move, copy and delete.

use reasonix_workspace::{Before, Result};

use crate::Toolbox;
use crate::output::page::count;

impl Toolbox {
    pub(crate) fn create_directory(&self, path: &str, before: Before) -> Result<String> {
        let created = self.workspace.create_directory(path, before)?;
        Ok(if created { format!("Created {path}.") } else { format!("{path} already exists.") })
    }

    pub(crate) fn move_file(
        &self,
        source: &str,
        destination: &str,
        before: Before,
    ) -> Result<String> {
        let from = self.workspace.name(source);
        self.workspace.rename(source, destination, before)?;
        self.carry(from, destination);
        Ok(format!("Moved {source} to {destination}."))
    }

    pub(crate) fn copy_file(
        &self,
        source: &str,
        destination: &str,
        before: Before,
    ) -> Result<String> {
        let files = self.workspace.copy(source, destination, before)?;
        self.carry(self.workspace.name(source), destination);
        Ok(format!("Copied {source} to {destination} ({}).", count(files, "file")))
    }

    fn carry(&self, from: Result<String>, destination: &str) {
        if let (Ok(from), Ok(to)) = (from, self.workspace.name(destination)) {
            self.memory().carry(&from, &to);
        }
    }

    pub(crate) fn delete_file(&self, path: &str, before: Before) -> Result<String> {
        self.workspace.delete_file(path, before).map(|()| format!("Deleted {path}."))
    }

    pub(crate) fn delete_directory(
        &self,
        path: &str,
        recursive: bool,
        before: Before,
    ) -> Result<String> {
        let files = self.workspace.delete_directory(path, recursive, before)?;
        Ok(format!("Deleted {path} ({}).", count(files, "file")))
    }
}
