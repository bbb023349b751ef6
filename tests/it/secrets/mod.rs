//! A project's secrets stay on this machine, and the work goes on without them.

mod editing;
mod leaks;
mod random;

use reasonix_testkit::{MockModel, Reply, Request};

use crate::scenes::*;
use crate::support::*;

const KEY: &str = "pk_live_51Hq8ZkT2vB7mXw93LpR4cYd";
const PASSWORD: &str = "correct-horse-battery";

fn dotenv() -> String {
    format!("APP_ENV=development\nPAYMENT_KEY={KEY}\nexport DB_PASSWORD=\"{PASSWORD}\"\n")
}

/// A project with an ignored `.env`.
fn project(model: MockModel) -> World {
    let world = World::new(model);
    world.write(".gitignore", ".env\n*.log\n").commit("Ignore");
    world.write(".env", dotenv());
    world
}

fn scripted(replies: impl IntoIterator<Item = Reply>) -> World {
    project(MockModel::scripted(replies))
}

/// Every request that the provider got.
fn sent(world: &World) -> String {
    world.model.requests().iter().map(Request::body).collect()
}

/// Fails if the text has a secret, or its last 12 bytes.
#[track_caller]
fn assert_lacks(text: &str, secrets: &[&str]) {
    for secret in secrets {
        let end = &secret[secret.len().saturating_sub(12)..];
        let around = |at: usize| &text[text.floor_char_boundary(at.saturating_sub(200))..at];
        assert_eq!(text.find(end).map(around), None, "{secret} follows this");
    }
}

/// The marker that follows `lead` in the latest request.
fn marker_after(request: &Request, lead: &str) -> String {
    let texts = [request.task()].into_iter().chain(request.tool_results()).collect::<String>();
    let rest =
        texts.split_once(&format!("{lead}[redacted:")).unwrap_or_else(|| panic!("{texts}")).1;
    format!("[redacted:{}]", rest.split_once(']').unwrap().0)
}

/// All that a job has stored, apart from what undo and later checks need as it was.
fn stored(world: &World) -> String {
    let folders = [state_dir(world).join("jobs"), world.path(".reasonix")];
    let files = folders.iter().flat_map(|folder| files_in(folder));
    let files = files.filter(|(path, _)| {
        !path.iter().any(|part| ["changes", "scratch"].iter().any(|it| part == *it))
    });
    files.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned()).collect()
}
